"""Plan choice: each join's size estimates against the broadcast threshold."""

import altair as alt

from joinlab import units
from joinlab.charts import svg, theme, vega
from joinlab.charts.svg import Block
from joinlab.explain import Explanation

_TICKS = [2**10, 2**15, 2**20, 2**25, 2**30]
_LEAST, _MOST = 2**8, 2**32
_TICK_TEXT = (
    "datum.value >= 1073741824 ? datum.value / 1073741824 + ' GiB' : "
    "datum.value >= 1048576 ? datum.value / 1048576 + ' MiB' : datum.value / 1024 + ' KiB'"
)
_MOST_JOINS = 6


def _on_axis(size: int) -> int:
    return max(_LEAST, min(size, _MOST))


def plan_choice(explanation: Explanation) -> list[Block]:
    joins, threshold = explanation.joins[:_MOST_JOINS], explanation.threshold
    if not joins:
        return [svg.paragraph("Plan choice: this query has no join.", bold=True)]
    points = [
        {
            "side": f"{side.name}|{index}{which}",
            "estimate": _on_axis(side.estimate),
            "text": units.size(side.estimate) if side.estimate < 2**62 else "unknown or huge",
            "flip": side.estimate > 2**28 or 2**12 < side.estimate <= threshold,
            "colour": theme.COLOURS[join.strategy],
            "fill": theme.COLOURS[join.strategy] if side == join.candidate else "white",
        }
        for index, join in enumerate(joins)
        for which, side in enumerate((join.left, join.right))
    ]
    x = alt.X(
        "estimate:Q",
        scale=alt.Scale(type="log", base=2, domain=[_LEAST, _MOST], nice=False),
        axis=alt.Axis(values=_TICKS, labelExpr=_TICK_TEXT),
        title="Spark's size estimate, on a log scale. A filled dot is the side it would broadcast.",
    )
    names = alt.Axis(
        ticks=False,
        domain=False,
        labelExpr="split(datum.label, '|')[0]",
        minExtent=90,
        labelLimit=130,
    )
    sides = alt.Chart(vega.rows(points)).encode(
        x=x, y=alt.Y("side:N", sort=None, title=None, axis=names)
    )
    limit = {"estimate": _on_axis(threshold), "least": _LEAST}
    edge = alt.Chart(vega.rows([limit])).encode(x=x)
    note = "automatic broadcast is off" if threshold < 0 else f"threshold {units.size(threshold)}"
    layers = [
        edge.mark_rect(color=theme.COLOURS["BHJ"], opacity=0.1).encode(x2="least:Q"),
        edge.mark_rule(color=theme.INK, strokeDash=[4, 3]),
        edge.mark_text(text=note, y=-6, align="left" if threshold < 2**11 else "center"),
        sides.mark_point(size=130, strokeWidth=2, opacity=1).encode(
            stroke=alt.Stroke("colour:N", scale=None), fill=alt.Fill("fill:N", scale=None)
        ),
        sides.mark_text(
            align=alt.ExprRef("datum.flip ? 'right' : 'left'"),
            dx=alt.ExprRef("datum.flip ? -11 : 11"),
        ).encode(text="text:N"),
    ]
    strategies = " + ".join(join.strategy for join in explanation.joins)
    return [
        svg.paragraph(f"Plan choice: {strategies}", size=16, bold=True),
        *(
            svg.paragraph(
                join.reason if len(joins) == 1 else f"{join.title}: {join.reason}", size=12.5
            )
            for join in joins
        ),
        vega.render(alt.LayerChart(layer=layers, width=650, height=alt.Step(22))),
    ]
