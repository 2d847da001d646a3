"""A running cluster, and the one way to measure a query on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from pyspark.sql import DataFrame

from joinlab.cluster import launch, settings
from joinlab.cluster.cells import guard_cells
from joinlab.cluster.executors import ExecutorPool, write_options
from joinlab.cluster.home import Home
from joinlab.cluster.jobs import Cancelled, Jobs, Outcome, Progress
from joinlab.cluster.session import fresh
from joinlab.cluster.settings import Conf
from joinlab.cluster.turns import Turns
from joinlab.errors import LabError
from joinlab.runs.eventlog import read_events
from joinlab.runs.failures import explain_failure
from joinlab.runs.model import Executors, Run

T = TypeVar("T")

_COLLECT_GARBAGE = "java_method('java.lang.System', 'gc')"
# Scans, a shuffle, a sort and both kinds of join, with only a tiny broadcast left behind.
_WARM_UP = """
SELECT /*+ MERGE(p), BROADCAST(s) */ *
FROM (SELECT * FROM default.orders WHERE order_id % 16 = 0) o
JOIN (SELECT * FROM default.products WHERE category_id <= 3) p USING (sku)
JOIN default.stores s USING (store_id)
"""


class Cluster:
    def __init__(self, executors: int, cores: int, conf: Conf | None) -> None:
        launch.refuse_second_session()
        text = settings.as_text(conf)
        shape = launch.check_options(executors, cores, text)
        self.shape = shape
        """The learner's executors. A widget or an experiment may borrow another shape."""
        # The event log lists a query's settings only where they differ from those at launch.
        self._settings = launch.SQL_SETTINGS | _sql_settings(text)
        self.home = Home()
        self._stopped = False
        self._warm: frozenset[str] = frozenset()
        try:
            write_options(launch.options_file(self.home), shape)
            self.spark = launch.launch(self.home, shape, text)
            context: Any = self.spark.sparkContext
            self._driver = context._gateway.proc
            self.pool = ExecutorPool(self.spark, launch.options_file(self.home), shape)
            self._jobs = Jobs(self.spark, self.home.path / "events")
        except BaseException:
            launch.forget()
            self.home.close()
            raise
        self.turns = Turns(self._restore)
        self._unguard = guard_cells(self.turns)

    @property
    def alive(self) -> bool:
        context: Any = self.spark.sparkContext
        return not self._stopped and self._driver.poll() is None and context._jsc is not None

    def check(self) -> None:
        if not self.alive:
            raise LabError(
                "The cluster has stopped. Run `lab = joinlab.start()` and `spark = lab.spark`, "
                "then the cells that made your DataFrames."
            )

    def check_keys(self, conf: Conf) -> None:
        settings.check_keys(self.spark._jvm, conf)

    def stop(self) -> None:
        if not self._stopped:
            self._stopped = True
            self._unguard()
            self._jobs.close()
            launch.forget()
            self.home.close()
            self._driver.wait()

    def resize(self, shape: Executors) -> None:
        self.check()
        with self.turns.learner():
            self.shape = shape
            self.pool.request(shape)
            self.pool.ready()

    @contextmanager
    def borrow(self, shape: Executors) -> Iterator[None]:
        """The learner's turn, on executors of that shape."""
        self.check()
        with self.turns.learner():
            try:
                self.pool.request(shape)
                yield
            finally:
                self._restore()

    def perform(
        self,
        action: Callable[[], T],
        label: str,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
        progress: Progress | None = None,
    ) -> Outcome[T]:
        """Runs a Spark action on idle, empty executors. The caller must have the turn."""
        self.check()
        cancel = cancel or threading.Event()
        self.pool.drain(cancel)
        self.pool.ready(cancel)
        if self.pool.drop_broadcasts():
            # Or this query would be charged for collecting the last one's hash table.
            slots = self.pool.shape.count * self.pool.shape.cores
            collect = self.spark.range(slots, numPartitions=slots).selectExpr(_COLLECT_GARBAGE)
            self._jobs.run(collect.collect, "collect garbage", None, cancel)
        if cancel.is_set():
            raise Cancelled
        outcome = self._jobs.run(action, label, timeout, cancel, progress)
        self.check()
        return outcome

    def measure(
        self,
        df: DataFrame,
        label: str,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
        progress: Progress | None = None,
    ) -> Run:
        """Computes every column of every row of a `fresh` DataFrame, and keeps none of them."""
        shape = self.pool.shape
        write = df.write.format("noop").mode("overwrite").save
        outcome = self.perform(write, label, timeout, cancel, progress)
        runs = read_events(self._jobs.events(outcome), outcome.group)
        if not runs:
            raise LabError(f"Spark did not run the query: {outcome.cause}")
        own = _sql_settings(runs[0].settings)
        run = replace(
            runs[0], label=label, executors=shape, settings=self._settings | own, origin=(df, None)
        )
        if outcome.timed_out:
            return replace(
                run,
                error=f"The query timed out: it was still running after {timeout:g} s, so the lab "
                "stopped it. Pass a larger timeout= to wait longer.",
            )
        if outcome.error:
            run = replace(run, error_detail=f"{run.error_detail or ''}\n{outcome.error}".strip())
            return replace(run, error=explain_failure(run))
        return run

    def warm_up(self, cancel: threading.Event | None = None) -> None:
        """Lets new executors load and compile the code that every join needs. Idle otherwise."""
        executors = self.pool.ready(cancel)
        if executors != self._warm:
            with suppress(LabError):  # the learner may have dropped one of its tables
                df = fresh(self.spark, _WARM_UP, {"spark.sql.adaptive.enabled": False})
                self.measure(df, "warm-up", cancel=cancel)
            self._warm = executors

    def _restore(self) -> None:
        if self.alive:
            self.pool.request(self.shape)


def _sql_settings(conf: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in conf.items() if key.startswith("spark.sql.")}
