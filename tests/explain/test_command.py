"""`joinlab why`, as a process of its own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.cluster


def why(tmp_path, sql):
    (tmp_path / "query.sql").write_text(sql, encoding="utf-8-sig")
    command = [sys.executable, "-m", "joinlab", "why", tmp_path / "query.sql"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_file_is_explained(tmp_path):
    sql = "-- café\nSELECT /*+ MERGE(stores) */ * FROM orders JOIN stores s USING (store_id);\n"
    done = why(tmp_path, sql)
    assert (done.returncode, done.stderr) == (0, "")
    assert "BHJ (broadcast hash join)" in done.stdout and "The alias s hides" in done.stdout


def test_a_query_that_does_not_parse_gets_its_position_and_no_stack(tmp_path):
    done = why(tmp_path, "SELECT *\nFROM orders JOIN")
    assert done.returncode == 1 and "line 2, pos" in done.stderr
    assert "Traceback" not in done.stderr and "\tat " not in done.stderr
