"""The explorer's runs so far, and the chart of them."""

from collections.abc import Sequence
from dataclasses import replace

from joinlab.charts import bars, svg
from joinlab.charts.svg import Block
from joinlab.runs.model import Run
from joinlab.widgets.controls import Setting

_SHOWN = 8

# A run stands for the controls, and for the session's own settings as they were.
Key = tuple[Setting, str]


class History:
    def __init__(self, controls: Sequence[str], measures: Sequence[bars.Measure]) -> None:
        self._controls, self._measures = controls, measures
        self._numbers: dict[Key, int] = {}
        self.runs: dict[Key, Run] = {}
        """The most recently visited is last."""

    def add(self, key: Key, run: Run) -> None:
        number = self._numbers.setdefault(key, len(self._numbers) + 1)
        self.runs[key] = replace(run, label=f"run {number}")

    def visit(self, key: Key) -> Run:
        self.runs[key] = self.runs.pop(key)
        return self.runs[key]

    def chart(self, current: Key | None) -> list[Block]:
        """The latest few, each named by the controls that differ, with `current` picked out."""
        keys = sorted(list(self.runs)[-_SHOWN:], key=self._numbers.__getitem__)
        if not keys:
            return []
        varied = [name for name in self._controls if len({key[0][name] for key in keys}) > 1]
        labels = {
            key: f"{self._numbers[key]}. {key[0].describe(varied or self._controls[:1])}"
            for key in keys
        }
        runs = [replace(self.runs[key], label=labels[key]) for key in keys]
        shared = keys[0][0].describe(name for name in self._controls if name not in varied)
        note = "Each row is one live run, so read small differences in time as noise."
        return [
            svg.heading("Measured runs", f"All with {shared}. {note}" if shared else note),
            bars.run_bars(runs, self._measures, labels[current] if current else ""),
            *bars.footnotes(runs),
        ]
