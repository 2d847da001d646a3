"""The explorer's runs so far, with the one that matches the controls picked out."""

from collections.abc import Sequence

from joinlab.charts import bars, svg
from joinlab.charts.svg import Block
from joinlab.runs.model import Run


def history(
    runs: Sequence[Run], current: Run | None, in_common: str, measures: Sequence[bars.Measure]
) -> list[Block]:
    if not runs:
        return []
    shared = f"All with {in_common}. " if in_common else ""
    note = f"{shared}Each row is one live run, so read small differences in time as noise."
    return [
        svg.heading("Measured runs", note),
        bars.run_bars(runs, measures, current.label if current else ""),
        *bars.footnotes(runs),
    ]
