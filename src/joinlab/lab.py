"""The Lab: what a notebook holds on to."""

import threading
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from pyspark.sql import SparkSession

from joinlab.cluster.core import Cluster
from joinlab.cluster.session import Query, fresh
from joinlab.cluster.settings import Conf, as_text
from joinlab.cluster.shape import reshape
from joinlab.data.catalog import register_tables
from joinlab.data.store import ensure_dataset
from joinlab.errors import LabError
from joinlab.runs.model import Executors, Run

DEFAULT_TIMEOUT = 600.0
_DEFAULTS: dict[str, Any] = {"executors": 2, "cores": 1, "scale": 1, "conf": {}}

_current: "Lab | None" = None
_starting = threading.Lock()


def start(
    *,
    executors: int | None = None,
    cores: int | None = None,
    scale: float | None = None,
    conf: Conf | None = None,
) -> "Lab":
    """Starts a cluster with the star schema in its catalog, or returns the one that is running.

    The defaults are two executors of one core each, and scale 1: two million orders.
    """
    global _current
    asked = _given(executors=executors, cores=cores, scale=scale, conf=conf)
    with _starting:
        if _current is None:
            _current = Lab(_DEFAULTS | asked)
        elif not _current.cluster.alive:
            _current.restart(**asked)
        elif changed := {k: v for k, v in asked.items() if _current.options[k] != v}:
            arguments = ", ".join(f"{name}={value!r}" for name, value in changed.items())
            raise LabError(
                f"The lab is already running with other settings. Use lab.restart({arguments})."
            )
        return _current


def _given(**options: Any) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    return given | {"conf": as_text(given["conf"])} if "conf" in given else given


class Lab:
    def __init__(self, options: dict[str, Any]) -> None:
        self._launch(options)

    def _launch(self, options: dict[str, Any]) -> None:
        self.dataset = ensure_dataset(options["scale"])
        self.cluster = Cluster(options["executors"], options["cores"], options["conf"])
        try:
            register_tables(self.spark, self.dataset, self.cluster.home.path / "warehouse")
            self.cluster.pool.ready()
        except BaseException:
            self.cluster.stop()
            raise
        self.options = options

    @property
    def spark(self) -> SparkSession:
        self.cluster.check()
        return self.cluster.spark

    def run(self, query: Query, conf: Conf | None = None, *, label: str = "query", timeout: float | None = DEFAULT_TIMEOUT) -> Run:
        df = fresh(self.spark, query, conf)
        with self.cluster.borrow(self.cluster.shape):
            return self.cluster.measure(df, label, timeout)

    def resize(self, executor_memory: str | int | None = None, collector: str | None = None) -> Executors:
        self.cluster.resize(reshape(self.cluster.shape, executor_memory, collector))
        return self.cluster.shape

    def stop(self) -> None:
        self.cluster.stop()
