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
from joinlab.charts.history import history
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
from joinlab.widgets.latest import Latest, Ticket
from joinlab.widgets.view import View

if TYPE_CHECKING:
    from joinlab.lab import Lab

_THRESHOLD, _AQE = "spark.sql.autoBroadcastJoinThreshold", "spark.sql.adaptive.enabled"
_SETTLE_SECONDS = 0.35  # a slider on its way somewhere should start no jobs
_TIMEOUT_PER_SCALE = 120
_RUNS_SHOWN = 8

# A run stands for the controls and the session's own settings as they were.
_Key = tuple[Setting, str]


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
        self._measures = bars.measures(charts)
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
        self._runs: dict[_Key, Run] = {}
        self._numbers: dict[_Key, int] = {}
        self._drawing = threading.RLock()
        self._planner, self._runner = Latest(self.view.fail), Latest(self.view.fail)
        self.controls.on_change(self._moved)
        self.view.again.on_click(lambda _: self._moved(again=True))
        self._plan(
            self.controls.setting
        )  # in the cell, so that a mistake in the query raises there

    @property
    def runs(self) -> list[Run]:
        """Every setting measured so far, the most recently visited last."""
        return list(self._runs.values())

    def measure(self, **values: Any) -> Run:
        """Moves the controls, waits for the run, and returns it."""
        self.controls.set(self._parse(values))
        self._runner.submit(None)
        self._planner.submit(None)
        self._planner.idle.wait()
        setting = self.controls.setting
        key = self._key(setting)
        self._plan(setting)
        if key not in self._runs:
            with self._lab.cluster.borrow(self._shape(setting)):
                self._run(key, threading.Event())
        self._show_runs(key)
        return self._runs[key]

    def _ipython_display_(self) -> None:
        self.view.show()
        self._moved()

    def _parse(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Values as a person writes them, as the controls hold them."""
        parsers: dict[str, Callable[[Any], Any]] = {
            "threshold": lambda value: max(-1, units.parse_size(value)),
            "executor_memory": lambda value: reshape(self._lab.executors, value, None).heap_bytes,
            "collector": lambda value: reshape(self._lab.executors, None, value).collector,
            "hint": lambda value: value and str(value).upper(),
            "columns": lambda value: [value] if isinstance(value, str) else value,
        }
        return {k: parsers[k](v) if k in parsers else v for k, v in values.items()}

    def _key(self, setting: Setting) -> _Key:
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
        known = key in self._runs and not again
        if not known:
            self.view.say("Planning …", 0)
        try:
            self._plan(setting)
        except Exception:
            self.view.draw("plan", ())  # the last setting's plan would pass for this one's
            raise
        if not ticket.stale:
            self._show_runs(key if known else None)
            if not known:
                self._runner.submit(partial(self._run_when_free, key))

    def _plan(self, setting: Setting) -> None:
        self.explanation = explain(read_plan(self._frame(setting)))
        self.view.draw("plan", plan_choice(self.explanation))
        self.view.fail(None)

    def _run_when_free(self, key: _Key, ticket: Ticket) -> None:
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

    def _run(self, key: _Key, cancel: threading.Event) -> None:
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
            number = self._numbers.setdefault(key, len(self._numbers) + 1)
            self._runs[key] = replace(run, label=f"run {number}")

    def _show_runs(self, current: _Key | None) -> None:
        with self._drawing:
            if current:
                self._runs[current] = self._runs.pop(current)  # so that it is among those shown
            keys = sorted(list(self._runs)[-_RUNS_SHOWN:], key=self._numbers.__getitem__)
            names = self.controls.shown
            varied = [name for name in names if len({key[0][name] for key in keys}) > 1]
            runs = [
                replace(
                    self._runs[key],
                    label=f"{self._numbers[key]}. {key[0].describe(varied or names[:1])}",
                )
                for key in keys
            ]
            fixed = (
                keys[0][0].describe(name for name in names if name not in varied) if keys else ""
            )
            now = runs[keys.index(current)] if current else None
            self.view.draw("runs", history(runs, now, fixed, self._measures))
            if now:
                self.view.say(
                    f"Measured: {self._runs[keys[runs.index(now)]].label} has these settings."
                )
                self.view.save()
