"""`joinlab open` against a real Jupyter server. Needs no Java."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import requests

from joinlab.course import first_lesson

JOINLAB = Path(sys.executable).with_name("joinlab")
TOKEN = "token-of-this-test"


class Server:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def get(self, path, token=TOKEN):
        with requests.Session() as session:
            session.trust_env = False  # a proxy must not capture loopback
            headers = {"Authorization": f"token {token}"}
            return session.get(f"http://127.0.0.1:{self.port}{path}", headers=headers, timeout=60)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    stale = home / "data/kernels/python3/kernel.json"
    stale.parent.mkdir(parents=True)
    stale.write_text(json.dumps({"argv": ["/old/python"], "display_name": "Old", "language": ""}))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {
        "JUPYTER_TOKEN": TOKEN,
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_PREFER_ENV_PATH": "0",
    }
    command = [JOINLAB, "open", home / "mon cours d'été", "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 120
            while not listening(process):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield Server(process, port)
        finally:
            process.terminate()


def listening(process):
    connections = psutil.Process(process.pid).net_connections()
    return [tuple(each.laddr) for each in connections if each.status == psutil.CONN_LISTEN]


def test_listens_on_loopback_and_wants_the_token(server):
    assert server.get("/api/contents").status_code == 200
    assert server.get("/api/contents", token="wrong").status_code == 403
    assert listening(server.process) == [("127.0.0.1", server.port)]


def test_opens_on_lesson_1_with_its_outputs_trusted(server):
    assert server.get("/").url.rstrip("?").endswith(f"/lab/tree/{first_lesson()}")
    cells = server.get(f"/api/contents/{first_lesson()}").json()["content"]["cells"]
    assert {cell["metadata"]["trusted"] for cell in cells if cell["cell_type"] == "code"} == {True}


def test_the_kernel_is_this_environments(server):
    kernel = server.get("/api/kernelspecs").json()["kernelspecs"]["python3"]
    assert kernel["spec"]["argv"][0] in ("python", sys.executable)  # Jupyter reads them alike


def test_asks_nothing_of_the_internet(server):
    settings = server.get("/lab/api/settings/@jupyterlab/apputils-extension:notification").json()
    assert settings["schema"]["properties"]["fetchNews"]["default"] == "false"
    assert '"news": {"disabled": true}' in server.get("/lab").text
    assert server.get("/lab/api/update").json() == {"notification": None}


def test_a_bad_port_is_refused_before_anything_is_copied(tmp_path):
    command = [JOINLAB, "open", tmp_path / "course", "--port", "70000"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "70000 is not a port" in done.stderr
    assert not (tmp_path / "course").exists()
