"""A private SPARK_HOME for one cluster, and the janitor that clears up after it.

A local cluster writes into SPARK_HOME, which for a pip install is site-packages.
"""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pyspark
from filelock import FileLock, Timeout

from joinlab.cache import cache_dir
from joinlab.errors import LabError

# Reads the driver's process id, then waits for the pipe to close, which it does however Python
# ends. The driver leads a process group that holds the executors too.
_JANITOR = """
read driver && { read _; kill -9 "-$driver"; }
rm -rf "$1" || { sleep 1; rm -rf "$1"; }
"""
_LOCK = "in-use.lock"


class Home:
    def __init__(self) -> None:
        homes = cache_dir() / "clusters"
        try:
            homes.mkdir(parents=True, exist_ok=True)
            with FileLock(homes / "sweep.lock"):
                _sweep(homes)
                self.path = Path(tempfile.mkdtemp(dir=homes))  # readable by its owner alone
                self._lock = FileLock(self.path / _LOCK, thread_local=False)
                self._lock.acquire()
        except OSError as error:
            raise LabError(
                f"Cannot write to {homes}: {error.strerror}. "
                "Set JOINLAB_CACHE to a folder that you can write to."
            ) from None
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "joinlab-janitor", str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            bufsize=0,
        )
        for name in ("bin", "jars", "python"):
            (self.path / name).symlink_to(Path(pyspark.__file__).parent / name)
        for name in ("conf", "events", "tmp", "warehouse"):
            (self.path / name).mkdir()
        (self.path / "RELEASE").touch()  # tells Spark's scripts that this is no source checkout

    @property
    def log(self) -> Path:
        return self.path / "driver.log"

    def watch(self, driver_pid: int) -> None:
        assert self._janitor.stdin
        self._janitor.stdin.write(f"{driver_pid}\n".encode())

    def close(self) -> None:
        """Ends the cluster's processes and deletes the folder."""
        self._lock.release()
        assert self._janitor.stdin
        self._janitor.stdin.close()
        self._janitor.wait()


def _sweep(homes: Path) -> None:
    """Deletes homes whose janitor never ran, as after a power cut."""
    for home in homes.glob("tmp*"):
        with suppress(Timeout, OSError), FileLock(home / _LOCK, blocking=False):
            shutil.rmtree(home, ignore_errors=True)
