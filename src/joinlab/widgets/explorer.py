"""Controls over a query. Spark's planner answers each move; a real run follows behind it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from joinlab import units
from joinlab.charts import bars
from joinlab.charts.choice import plan_choice
from joinlab.cluster.jobs import Cancelled
from joinlab.cluster.planner import read_plan
from joinlab.cluster.session import Query, fresh, settings_stamp, with_hint
from joinlab.cluster.settings import Conf
from joinlab.cluster.shape import largest_heap, reshape
from joinlab.compare.model import Variant
from joinlab.errors import LabError
from joinlab.explain import Explanation, explain
from joinlab.runs.model import Executors, Run
from joinlab.widgets.controls import BUILT_IN, Controls, Setting
from joinlab.widgets.history import History, Key
from joinlab.widgets.latest import Latest, Ticket
from joinlab.widgets.view import View

if TYPE_CHECKING:
    from joinlab.lab import Lab

_THRESHOLD, _AQE = "spark.sql.autoBroadcastJoinThreshold", "spark.sql.adaptive.enabled"
_SETTLE_SECONDS = 0.35  # a slider on its way somewhere should start no jobs
_TIMEOUT_PER_SCALE = 120


class Explorer:
    """Live charts of one query under moving settings.

    `query` is SQL, a DataFrame, or a function that returns either (or a Variant, to add settings).
    The function gets the list of kept `columns`, and one keyword for each of `sliders`.
    `controls` picks from threshold, executor_memory, columns, hint, aqe and collector.
    `charts` picks from shuffle, broadcast, spill, gc, top_task and time.
    Other keywords say where a control starts, as in threshold="1m".
    """

    def __init__(
        self,
        lab: "Lab",
        query: Query | Callable[..., Query | Variant],
        conf: Conf | None = None,
        *,
        columns: Sequence[str] | None = None,
        sliders: Mapping[str, Sequence[Any]] | None = None,
        controls: Sequence[str] = BUILT_IN,
        charts: Sequence[str] = ("shuffle", "broadcast", "gc", "time"),
        **start: Any,
    ) -> None:
        self._lab, self._query, self._conf = lab, query, dict(conf or {})
        self._sliders = dict(sliders or {})
        if not callable(query) and (columns or sliders):
            raise LabError("To move columns or sliders, pass a function that builds the query.")
        if callable(query) and not (columns or sliders):
            columns = lab.spark.table("products").columns[1:]
        if unknown := [name for name in controls if name not in BUILT_IN]:
            raise LabError(f"{unknown[0]!r} is not one of the controls: {', '.join(BUILT_IN)}.")
        self._columns = tuple(columns or ())
        session = fresh(lab.spark, "SELECT 1", self._conf).sparkSession
        now = {
            "threshold": session.conf.get(_THRESHOLD),
            "executor_memory": f"{lab.executors.heap_bytes}b",
            "columns": self._columns,
            "aqe": str(session.conf.get(_AQE)).lower() == "true",
            "collector": lab.executors.collector,
        }
        self.controls = Controls(
            self._parse(now | start),
            [name for name in controls if name != "columns" or columns],
            self._columns,
            self._sliders,
            largest_heap(lab.executors),
        )
        self.view = View(self.controls.view())
        self.explanation: Explanation | None = None
        self._history = History(self.controls.shown, bars.measures(charts))
        self._current: Key | None = None
        self._drawing = threading.RLock()
        self._planner, self._runner = Latest(self.view.fail), Latest(self.view.fail)
        self.controls.on_change(self._moved)
        self.view.again.on_click(lambda _: self._moved(again=True))
        # In the cell, so that a mistake in the query raises there.
        self._plan(self.controls.setting)

    @property
    def runs(self) -> list[Run]:
        """Every setting measured so far, the most recently visited last."""
        return list(self._history.runs.values())

    def measure(self, **values: Any) -> Run:
        """Moves the controls, waits for the run, and returns it."""
        self.controls.set(self._parse(values))
        self._runner.submit(None)
        self._planner.submit(None)
        self._planner.idle.wait()
        setting = self.controls.setting
        key = self._key(setting)
        self._plan(setting)
        if key not in self._history.runs:
            with self._lab.cluster.borrow(self._shape(setting)):
                self._run(key, threading.Event())
        self._show_runs(key)
        return self._history.runs[key]

    def _ipython_display_(self) -> None:
        self.view.show()
        self._moved()

    def _parse(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Values as a person writes them, as the controls hold them."""
        parsers: dict[str, Callable[[Any], Any]] = {
            "threshold": lambda value: max(-1, units.parse_size(value)),
            "executor_memory": lambda value: reshape(self._lab.executors, value, None).heap_bytes,
            "collector": lambda value: reshape(self._lab.executors, None, value).collector,
            "hint": lambda value: str(value or "").upper(),
            "columns": lambda value: [value] if isinstance(value, str) else value,
        }
        return {k: parsers[k](v) if k in parsers else v for k, v in values.items()}

    def _key(self, setting: Setting) -> Key:
        return setting, f"{self._lab.options} {settings_stamp(self._lab.spark)}"

    def _shape(self, setting: Setting) -> Executors:
        return replace(
            self._lab.executors,
            heap_bytes=setting["executor_memory"],
            collector=setting["collector"],
        )

    def _frame(self, setting: Setting) -> DataFrame:
        query: Any = self._query
        if callable(query):
            kept = [list(setting["columns"])] if self._columns else []
            query = query(*kept, **{name: setting[name] for name in self._sliders})
        variant = query if isinstance(query, Variant) else Variant(query)
        conf = {
            **self._conf,
            _THRESHOLD: setting["threshold"],
            _AQE: setting["aqe"],
            **variant.conf,
        }
        df = fresh(self._lab.spark, variant.query, conf)
        return with_hint(df, setting["hint"]) if setting["hint"] else df

    def _moved(self, again: bool = False) -> None:
        self._runner.submit(None)
        self._planner.submit(partial(self._respond, self.controls.setting, again))

    def _respond(self, setting: Setting, again: bool, ticket: Ticket) -> None:
        key = self._key(setting)
        known = key in self._history.runs and not again
        if not known:
            self.view.say("Planning …", 0)
        try:
            self._plan(setting)
        except Exception:
            self.view.draw("plan", ())  # the last setting's plan would pass for this one's
            raise
        if not ticket.stale:
            self._runner.submit(None if known else partial(self._run_when_free, key))
            if known or self._current:
                self._show_runs(key if known else None)

    def _plan(self, setting: Setting) -> None:
        self.explanation = explain(read_plan(self._frame(setting)))
        self.view.draw("plan", plan_choice(self.explanation))
        self.view.fail(None)

    def _run_when_free(self, key: Key, ticket: Ticket) -> None:
        cluster, setting = self._lab.cluster, key[0]
        while ticket.renew():
            self.view.say("Waiting for the cluster …", 0)
            try:
                with cluster.turns.widget(
                    ticket.cancel,
                    lambda: cluster.pool.request(self._shape(setting)),
                    _SETTLE_SECONDS,
                ):
                    key = self._key(setting)  # a cell may have changed the session meanwhile
                    self._run(key, ticket.cancel)
            except Cancelled:
                continue
            if not ticket.stale:
                self._show_runs(key)
            return

    def _run(self, key: Key, cancel: threading.Event) -> None:
        cluster, setting = self._lab.cluster, key[0]
        self.view.say(
            f"Getting executors with {units.mebibytes(setting['executor_memory'])} ready …", 0
        )
        cluster.warm_up(cancel)

        def report(done: int, tasks: int) -> None:
            step = f"{done} of {tasks} tasks done" if done < tasks else "the driver is at work"
            self.view.say(f"Measuring: {step} …", done / (tasks or 1))

        timeout = _TIMEOUT_PER_SCALE * max(1, self._lab.options["scale"])
        run = cluster.measure(self._frame(setting), "explorer", timeout, cancel, report)
        with self._drawing:
            self._history.add(key, run)

    def _show_runs(self, current: Key | None) -> None:
        with self._drawing:
            self._current = current
            run = self._history.visit(current) if current else None
            self.view.draw("runs", self._history.chart(current))
            if run:
                self.view.say(f"Measured: {run.label} has these settings.")
                self.view.save()
