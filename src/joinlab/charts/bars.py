"""Runs side by side: one row for each run, one panel for each measure."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil

import altair as alt

from joinlab import units
from joinlab.charts import svg, theme, vega
from joinlab.charts.svg import Block
from joinlab.errors import LabError
from joinlab.runs.model import Run


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    """'bytes' picks KiB, MiB or GiB to suit the values."""
    value: Callable[[Run], float]
    text: Callable[[float], str]


WALL = Measure("Wall time", "seconds", lambda run: run.seconds, units.seconds)
SHUFFLE = Measure("Shuffled", "bytes", lambda run: run.shuffle_bytes, units.size)
BROADCAST = Measure("Broadcast", "bytes", lambda run: run.broadcast_bytes, units.size)
SPILL = Measure("Spilled", "bytes", lambda run: run.spill_bytes, units.size)
GC = Measure("GC time", "% of task time", lambda run: 100 * run.gc_share, "{:.0f}%".format)
TOP_TASK = Measure("Largest task", "shuffle rows", lambda run: run.max_task_rows, "{:,.0f}".format)

_MEASURES = {
    "time": WALL,
    "shuffle": SHUFFLE,
    "broadcast": BROADCAST,
    "spill": SPILL,
    "gc": GC,
    "top_task": TOP_TASK,
}

_LABEL_ROOM, _NAME_ROOM, _NARROWEST = 58, 420, 150


def colour_of(run: Run) -> str:
    """The colour of the run's strategy. Grey if it used none, or more than one."""
    strategies = set(run.strategies)
    return theme.COLOURS[strategies.pop()] if len(strategies) == 1 else theme.NEUTRAL


def measures(names: Iterable[str]) -> list[Measure]:
    try:
        return [_MEASURES[name] for name in names]
    except KeyError as unknown:
        raise LabError(f"{unknown} is not one of the charts: {', '.join(_MEASURES)}.") from None


def footnotes(runs: Sequence[Run]) -> list[Block]:
    """What goes under the bars: the key to the colours, and the cause of each failure."""
    failures = [f"{run.label}: failed. {run.error}" for run in runs if run.error]
    return [legend(runs), *(svg.paragraph(line, colour=theme.ALARM) for line in failures)]


def legend(runs: Sequence[Run]) -> Block:
    used = {colour_of(run) for run in runs}
    names = {f"ran as {name}": colour for name, colour in theme.COLOURS.items()}
    names["a mix of strategies, or no join"] = theme.NEUTRAL
    return svg.legend({name: colour for name, colour in names.items() if colour in used})


def _panel(
    runs: Sequence[Run], measure: Measure, width: float, first: bool, current: str | None
) -> alt.LayerChart:
    values = [0 if run.error else measure.value(run) for run in runs]
    timed = measure is WALL
    tips = [max(run.timings) if timed and v else v for run, v in zip(runs, values, strict=True)]
    per, unit = vega.byte_unit(max(tips)) if measure.unit == "bytes" else (1, measure.unit)
    # A share of 3% must not look like a full bar.
    top = max(max(tips) / per, 25 if measure is GC else 0) or 1
    records = [
        {
            "run": run.label,
            "value": value / per,
            "tip": tip / per,
            "text": ("failed" if first else "") if run.error else measure.text(value),
            "ink": theme.ALARM if run.error else theme.INK,
            "colour": colour_of(run),
            "opacity": 1 if current in (None, run.label) else 0.5,
            "repeats": list(run.timings) if timed and value and len(run.timings) > 1 else [],
            "says": f"{measure.title}, {run.label}: {run.error or measure.text(value)}",
        }
        for run, value, tip in zip(runs, values, tips, strict=True)
    ]
    names = alt.Axis(
        ticks=False, domain=False, labelLimit=_NAME_ROOM, labelPadding=6, labelFontSize=12
    )
    base = alt.Chart(vega.rows(records)).encode(
        y=alt.Y("run:N", sort=None, title=None, axis=names if first else None)
    )
    scale = alt.Scale(domain=[0, top * width / (width - _LABEL_ROOM)], nice=False)
    number = f"format(datum.value, '{'~s' if top >= 10_000 else '~f'}')"
    axis = alt.Axis(tickCount=3, labelExpr=number, title=unit)
    layers = [
        base.mark_bar(height=16).encode(
            x=alt.X("value:Q", scale=scale, axis=axis),
            color=alt.Color("colour:N", scale=None),
            opacity=alt.Opacity("opacity:Q", scale=None),
            description="says:N",
        ),
        base.mark_text(align="left", dx=5, aria=False).encode(
            x="tip:Q", text="text:N", color=alt.Color("ink:N", scale=None)
        ),
    ]
    if any(record["repeats"] for record in records):
        layers.append(
            base.transform_flatten(["repeats"])
            .mark_circle(color=theme.INK, size=18, opacity=0.9, aria=False)
            .encode(x="repeats:Q")
        )
    return alt.LayerChart(layer=layers, title=measure.title, width=width, height=alt.Step(24))


def run_bars(runs: Sequence[Run], measures: Sequence[Measure], current: str | None = None) -> Block:
    """`current` is the label of the run to pick out; the others are drawn paler."""
    names = min(_NAME_ROOM, max(len(run.label) for run in runs) * 6.1) + 12
    room = theme.WIDTH - 40 - names
    across = min(len(measures), int(room // _NARROWEST))
    across = ceil(len(measures) / ceil(len(measures) / across))  # rows of even length
    panels = [
        _panel(runs, measure, room / across - 18, index % across == 0, current)
        for index, measure in enumerate(measures)
    ]
    return vega.render(alt.ConcatChart(concat=panels, columns=across))
