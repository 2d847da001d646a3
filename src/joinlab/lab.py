"""The Lab: what a notebook holds on to."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING, Any

from pyspark.sql import SparkSession

from joinlab.cluster.core import Cluster
from joinlab.cluster.launch import check_options
from joinlab.cluster.session import Query, fresh, original_of
from joinlab.cluster.settings import Conf, as_text
from joinlab.cluster.shape import reshape
from joinlab.compare.measure import checked_rows, compare, with_oracle
from joinlab.compare.model import Comparison, Variant
from joinlab.compare.named import Named, named
from joinlab.data.catalog import register_tables
from joinlab.data.schema import check_scale
from joinlab.data.store import ensure_dataset
from joinlab.errors import LabError
from joinlab.progress import progress
from joinlab.runs.model import Executors, Run

if TYPE_CHECKING:
    from joinlab.explain import Explanation
    from joinlab.widgets.explorer import Explorer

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
    """A running cluster with the star schema in its catalog. `joinlab.start()` makes it."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._launch(options)

    def _launch(self, options: dict[str, Any]) -> None:
        self.dataset = ensure_dataset(options["scale"])
        with progress() as report:
            report(0.1, "Starting Spark")
            self.cluster = Cluster(options["executors"], options["cores"], options["conf"])
            try:
                report(0.6, "Starting the executors and registering the tables")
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

    @property
    def executors(self) -> Executors:
        """How many there are, with their real heap. `spark.executor.memory` does not follow it."""
        return self.cluster.shape

    @property
    def ui_url(self) -> str | None:
        return self.spark.sparkContext.uiWebUrl

    def run(
        self,
        query: Query,
        conf: Conf | None = None,
        *,
        label: str = "query",
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> Run:
        """Runs the query once, afresh, and measures it. `conf` holds for this run only.

        Every column of every row is computed and then dropped. A failure comes back as `error`.
        """
        df = fresh(self.spark, query, conf)
        with self.cluster.borrow(self.executors):
            run = self.cluster.measure(df, label, timeout)
        return replace(run, origin=(df, original_of(query)))

    def compare(
        self,
        variants: str | Mapping[str, Query | Variant] = "star",
        conf: Conf | None = None,
        *,
        title: str | None = None,
        repeats: int = 3,
        executor_memory: str | int | None = None,
        collector: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> Comparison:
        """Checks that the variants return the same rows, warms them up and times them in turn.

        Give a dict from label to query, or the name of one of the course's comparisons.
        `conf`, `executor_memory` and `collector` hold for this comparison only.
        """
        spec = named(variants) if isinstance(variants, str) else Named.of(variants)
        shape = reshape(
            self.executors, executor_memory or spec.executor_memory, collector or spec.collector
        )
        with progress() as report:
            chosen = spec.with_conf(conf or {})
            result = compare(
                self.cluster, title or spec.title, chosen, shape, repeats, timeout, report
            )
            if isinstance(variants, str):
                report(1, "Checking the rows against DuckDB")
                result = with_oracle(result, self.cluster, self.dataset, spec.reference_sql)
        return result

    def same_rows(self, first: Query, second: Query, conf: Conf | None = None) -> bool:
        """Whether two queries return the same rows, in any order. Neither result is collected."""
        frames = {
            "first": fresh(self.spark, first, conf),
            "second": fresh(self.spark, second, conf),
        }
        peers = [df.schema for df in frames.values()]
        with self.cluster.borrow(self.executors):
            return len({checked_rows(self.cluster, df, peers, n) for n, df in frames.items()}) == 1

    def why(self, query: Query | Run, conf: Conf | None = None) -> "Explanation":
        """Explains Spark's choice for each join, without running anything.

        Given a Run from `lab.run`, it adds the built sizes and what adaptive execution changed.
        """
        from joinlab.cluster.planner import read_plan
        from joinlab.explain import explain

        if not isinstance(query, Run):
            return explain(read_plan(fresh(self.spark, query, conf), original_of(query)))
        if conf:
            raise LabError("A Run has its own settings. To try others, pass its query with conf=.")
        if (
            not query.origin
            or query.origin[0].sparkSession.sparkContext is not self.spark.sparkContext
        ):
            raise LabError("This Run is not from the running cluster. Pass its query instead.")
        return explain(read_plan(*query.origin), run=query)

    def explore(
        self, query: "Query | Callable[..., Query | Variant]", **options: Any
    ) -> "Explorer":
        """Controls that move live charts. `Explorer` lists the options."""
        from joinlab.widgets.explorer import Explorer

        return Explorer(self, query, **options)

    def resize(
        self, executor_memory: str | int | None = None, collector: str | None = None
    ) -> Executors:
        """Replaces the executor JVMs. `spark` and every DataFrame stay valid."""
        self.cluster.resize(reshape(self.executors, executor_memory, collector))
        return self.executors

    def restart(
        self,
        *,
        executors: int | None = None,
        cores: int | None = None,
        scale: float | None = None,
        conf: Conf | None = None,
    ) -> "Lab":
        """Starts a new cluster, keeping the options not given. Take `lab.spark` again after it."""
        options = self.options | _given(executors=executors, cores=cores, scale=scale, conf=conf)
        # A mistake in the options must not cost the learner the cluster that they have.
        check_scale(options["scale"])
        check_options(options["executors"], options["cores"], options["conf"])
        if self.cluster.alive:
            self.cluster.check_keys(options["conf"])
        self.stop()
        self._launch(options)
        return self

    def stop(self) -> None:
        self.cluster.stop()

    def __repr__(self) -> str:
        if not self.cluster.alive:
            return "Join Lab, stopped"
        return f"Join Lab on Spark {self.spark.version}: {self.executors}"

    def _repr_html_(self) -> str:
        url = self.ui_url if self.cluster.alive else None
        link = f' · <a href="{escape(url)}" target="_blank">open the Spark UI</a>' if url else ""
        return f"<p>{escape(repr(self))}{link}</p>"
