"""Replaces the executor JVMs under a live session."""

import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from pyspark.sql import SparkSession

from joinlab import units
from joinlab.cluster.jobs import Cancelled
from joinlab.cluster.shape import jvm_options
from joinlab.errors import LabError
from joinlab.runs.model import Executors

_START_SECONDS = 90
_LARGE_PIECES = 4 * units.MIB  # compressed, so tens of MiB once built
_PIECE = re.compile(r"broadcast_(\d+)\w* -> .*,(\d+),(\d+)\)$", re.MULTILINE)
_DRAIN_SECONDS = 8  # longer than Spark's task reaper takes


class ExecutorPool:
    def __init__(self, spark: SparkSession, options: Path, shape: Executors) -> None:
        context: Any = spark.sparkContext
        self._context = context._jsc.sc()
        self._driver = psutil.Process(context._gateway.proc.pid)
        # The usual way there is SparkEnv, whose methods name a class that PySpark does not ship,
        # so py4j cannot call any of them.
        scheduler = self._context.dagScheduler()
        field = scheduler.getClass().getDeclaredField("blockManagerMaster")
        field.setAccessible(True)
        self.blocks = field.get(scheduler)
        self._options = options
        self._retired: set[str] = set()
        self._lock = threading.Lock()
        self.shape = shape

    def request(self, shape: Executors) -> None:
        """Asks for that shape. From the moment this returns, no task runs on any other."""
        with self._lock:
            if shape != self.shape:
                write_options(self._options, shape)
                self.shape = shape
                self._replace()

    def ready(self, cancel: threading.Event | None = None) -> frozenset[str]:
        """Waits until every executor is up, and returns their ids."""
        started = time.monotonic()
        while len(live := self._live()) < self.shape.count:
            if cancel and cancel.is_set():
                raise Cancelled
            if time.monotonic() - started > _START_SECONDS:
                raise LabError(
                    f"The executors did not start within {_START_SECONDS} s ({self.shape}). "
                    "Close other notebooks to free memory, or ask lab.resize() for less."
                )
            time.sleep(0.03)
        return frozenset(live)

    def drain(self, cancel: threading.Event) -> None:
        """Waits for the tasks that a cancelled or failed query left running."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._busy() and time.monotonic() < deadline and not cancel.wait(0.05):
            pass

    def drop_broadcasts(self) -> bool:
        """Clears earlier queries' broadcasts, and says whether they were large.

        Executors would keep them until the driver happens to collect its garbage. The driver's
        copy stays, so a DataFrame that needs one again simply fetches it.
        """
        live = self._live()
        pieces = [
            tuple(map(int, found))
            for status in self.blocks.getStorageStatus()
            if status.blockManagerId().executorId() in live
            for found in _PIECE.findall(status.blocks().mkString("\n"))
        ]
        large = sum(memory + disk for _, memory, disk in pieces) > _LARGE_PIECES * len(live)
        for broadcast in {piece[0] for piece in pieces}:
            self.blocks.removeBroadcast(broadcast, False, large)  # waits only if it matters
        return large

    def _live(self) -> set[str]:
        return set(self._context.getExecutorIds().mkString(" ").split()) - self._retired

    def _busy(self) -> bool:
        running = self._context.taskScheduler().runningTasksByExecutors()
        return any(running.contains(name) and running.apply(name) for name in self._live())

    def _replace(self) -> None:
        processes = self._driver.children()
        for name in self._live():
            self._retired.add(name)
            self._context.killAndReplaceExecutor(name)
        # Spark cannot retire an executor that is still starting, on the options before these.
        for process in processes:
            with suppress(psutil.Error, ValueError):
                command = process.cmdline()
                name = command[command.index("--executor-id") + 1]
                if name not in self._retired:
                    self._retired.add(name)
                    process.kill()


def write_options(path: Path, shape: Executors) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(jvm_options(shape), encoding="utf-8")
    draft.replace(path)
