"""A Comparison on one card."""

from joinlab.charts import bars, svg, theme
from joinlab.charts.run import provenance
from joinlab.compare.model import Comparison


def comparison_card(comparison: Comparison) -> str:
    runs = comparison.runs
    optional = (bars.BROADCAST, bars.SPILL, bars.TOP_TASK)
    measures = [bars.WALL, bars.SHUFFLE, *(m for m in optional if any(map(m.value, runs))), bars.GC]
    repeats = max(len(run.timings) for run in runs)
    method = (
        f"Bars show the median of {repeats} repeats after a warm-up, and dots show each repeat."
        if repeats > 1
        else "Bars show one run after a warm-up."
    )
    rows = [measures] if len(measures) <= 4 else [measures[:3], measures[3:]]
    trouble = ("differ", " failed. ")
    blocks = [
        svg.heading(comparison.title, f"{provenance(runs[0])}. {method}"),
        *(bars.run_bars(runs, row) for row in rows),
        svg.legend(bars.legend_of(runs)),
        *(
            svg.paragraph(
                line, colour=theme.ALARM if any(w in line for w in trouble) else theme.INK
            )
            for line in comparison.verdicts()
        ),
    ]
    return svg.card(blocks, comparison.title, gap=7)
