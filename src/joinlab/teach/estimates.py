"""Pictures of what Spark believes about the right side of a join, and of what is so."""

from collections.abc import Mapping
from math import log2

from joinlab import units
from joinlab.charts import svg, theme
from joinlab.charts.picture import Picture
from joinlab.charts.svg import Block
from joinlab.errors import LabError
from joinlab.explain import Explanation
from joinlab.explain.model import JoinExplanation

_WIDTH = theme.WIDTH - 2 * svg.MARGIN
_LEFT, _RIGHT, _ROW = 240, 610, 26  # the plot's edges, and the height of a row
_LEAST, _MOST = 2**5, 2**32
_TICKS = {units.KIB: "1 KiB", 2**15: "32 KiB", units.MIB: "1 MiB", 2**25: "32 MiB", 2**30: "1 GiB"}
# Projections scale Spark's stand-in for an unknown size, so it is not always 8 EiB exactly.
_UNKNOWN = 2**55


def _only_join(label: str, explanation: Explanation) -> JoinExplanation:
    if len(explanation.joins) != 1:
        raise LabError(f"{label!r} has {len(explanation.joins)} joins. Pass a query with one.")
    return explanation.joins[0]


def _x(size: int) -> float:
    share = log2(max(_LEAST, min(size, _MOST)) / _LEAST) / log2(_MOST / _LEAST)
    return _LEFT + share * (_RIGHT - _LEFT)


def _estimate_row(label: str, join: JoinExplanation, threshold: int) -> Block:
    size = join.right.estimate
    x, colour = _x(size), theme.COLOURS[join.strategy]
    # The figure goes on the side away from the threshold, where the plot has room for it.
    on_left = x > _RIGHT - 50 or (size <= threshold and x > _LEFT + 70)
    text_x, anchor = (x - 11, "end") if on_left else (x + 11, "start")
    plan = f"{join.strategy}, builds the {join.build_side}" if join.build_side else join.strategy
    parts = [
        svg.text(_LEFT - 10, 17, label, anchor="end"),
        f'<circle cx="{x:g}" cy="13" r="6" fill="{colour}"/>',
        svg.text(text_x, 17, "unknown" if size > _UNKNOWN else units.size(size), anchor=anchor),
        svg.box(_RIGHT + 20, 3, _WIDTH - _RIGHT - 20, 20, fill=colour, stroke=colour, opacity=0.2),
        svg.text(_RIGHT + 28, 17, plan),
    ]
    return Block("".join(parts), _WIDTH, _ROW)


def estimate_chart(plans: Mapping[str, Explanation], title: str) -> Picture:
    """One row for each plan from `lab.why`: its right side's estimate, and the join that it got."""
    thresholds = {explanation.threshold for explanation in plans.values()}
    if len(thresholds) != 1:
        raise LabError("Pass one or more plans that were all made with the same threshold.")
    threshold, top = thresholds.pop(), 20
    edge, bottom = _x(threshold), top + _ROW * len(plans)
    note = "automatic broadcast is off" if threshold < 0 else f"threshold {units.size(threshold)}"
    blue = theme.COLOURS["BHJ"]
    parts = [
        svg.box(_LEFT, top, edge - _LEFT, bottom - top, fill=blue, stroke="none", opacity=0.1),
        svg.line((edge, top - 4), (edge, bottom), colour=theme.MUTED, width=1),
        svg.text(edge, 11, note, size=11, anchor="middle"),
        svg.text(_RIGHT + 28, 11, "Spark's plan", size=11),
        svg.line((_LEFT, bottom), (_RIGHT, bottom), colour=theme.RULE),
    ]
    for size, name in _TICKS.items():
        parts.append(svg.line((_x(size), bottom), (_x(size), bottom + 4)))
        parts.append(svg.text(_x(size), bottom + 16, name, size=11, anchor="middle"))
    for index, (label, explanation) in enumerate(plans.items()):
        row = _estimate_row(label, _only_join(label, explanation), threshold)
        parts.append(row.at(0, top + _ROW * index))
    subtitle = "Spark's estimate for the right side of the join, on a log scale. Nothing was run."
    return Picture(
        title, [svg.heading(title, subtitle), Block("".join(parts), _WIDTH, bottom + 20)]
    )


def _three_sizes(label: str, explanation: Explanation) -> tuple[int, int, int]:
    side = _only_join(label, explanation).build
    if side is None or side.on_disk is None or side.built is None:
        raise LabError(
            f"{label!r} has no built size. Pass lab.why(run) for a run that broadcast one table."
        )
    return side.on_disk, side.estimate, side.built


def size_chart(plans: Mapping[str, Explanation], title: str) -> Picture:
    """The build side of each `lab.why(run)`: on disk, as estimated and as built, to one scale."""
    sizes = {label: _three_sizes(label, explanation) for label, explanation in plans.items()}
    largest = max((max(three) for three in sizes.values()), default=1)
    kinds = {"on disk": theme.RULE, "estimated": theme.NEUTRAL, "built": theme.COLOURS["BHJ"]}
    blocks = [svg.heading(title, "The broadcast side of each run. All bars are to one scale.")]
    for label, three in sizes.items():
        parts = [svg.text(0, 32, label, size=13, bold=True)]
        for index, ((kind, colour), size) in enumerate(zip(kinds.items(), three, strict=True)):
            y, length = 19 * index, max(1, 420 * size / largest)
            ratio = f", {size / three[1]:.1f}× the estimate" if kind == "built" else ""
            parts += [
                svg.text(160, y + 13, kind, colour=theme.MUTED, anchor="end"),
                f'<rect x="168" y="{y + 1}" width="{length:g}" height="15" fill="{colour}"/>',
                svg.text(174 + length, y + 13, units.size(size) + ratio),
            ]
        blocks.append(Block("".join(parts), _WIDTH, 62))
    return Picture(title, blocks)
