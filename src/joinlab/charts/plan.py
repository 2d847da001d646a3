"""A physical plan as a picture. Rows flow downwards, as they do in the Spark UI."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from joinlab import units
from joinlab.charts import svg, theme
from joinlab.charts.svg import Block
from joinlab.runs.plan import Operator

# Wrappers and bookkeeping: they move no data and drop no rows.
_HIDDEN = re.compile(
    "WholeStageCodegen|InputAdapter|ColumnarToRow|RowToColumnar|Project|AdaptiveSparkPlan"
    "|.*QueryStage|OverwriteByExpression"
)
_PASS_ROWS_ON = ("Sort", "BroadcastExchange")
_BOX, _STEP, _GUTTER = 36, 54, 14


@dataclass(frozen=True)
class _Node:
    operator: Operator
    children: tuple["_Node", ...]

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1

    @property
    def level(self) -> int:
        return 1 + max((child.level for child in self.children), default=-1)

    @property
    def rows(self) -> int | None:
        if self.operator.kind == "AQEShuffleRead":  # after a skew split, some rows are read twice
            return self.children[0].operator.metric("records read")
        if self.operator.kind in _PASS_ROWS_ON and self.children:
            return self.children[0].rows
        return self.operator.rows


def _visible(operator: Operator) -> _Node:
    if _HIDDEN.fullmatch(operator.kind) and len(operator.children) == 1:
        return _visible(operator.children[0])
    return _Node(operator, tuple(_visible(child) for child in operator.children))


def _size(operator: Operator, metric: str) -> str:
    return units.size(operator.metric(metric) or 0)


def _spilled(operator: Operator) -> str:
    return f", spilled {_size(operator, 'spill size')}" if operator.metric("spill size") else ""


def _scan(operator: Operator) -> str:
    if not (listed := re.search(r"\[(.*?)\]", operator.text)):
        return ""
    more = re.search(r"(\d+) more fields?", listed[1])
    count = len([name for name in listed[1].split(",") if name]) + (int(more[1]) - 1 if more else 0)
    files = operator.metric("size of files read")
    return f"{count} column{'s' * (count != 1)}" + (
        f", files of {units.size(files)}" if files else ""
    )


def _shuffle(operator: Operator) -> str:
    keys = re.search(r"partitioning\((.*), \d+\)", operator.text)
    return f"shuffles {_size(operator, 'shuffle bytes written')}" + (
        f" by {keys[1]}" if keys else ""
    )


def _adaptive_read(operator: Operator) -> str:
    count = operator.metric("number of partitions") or 0
    return f"{operator.text.partition(' ')[2]}: {count} partition{'s' * (count != 1)}"


def _join(operator: Operator) -> str:
    join = operator.join
    assert join
    return join.join_type + (f", builds the {join.build_side} side" if join.build_side else "")


def _aggregate(operator: Operator) -> str:
    keys = re.search(r"keys?=\[(.*?)\]", operator.text)
    step = "subtotals" if "partial_" in operator.text else "totals"
    return step + (f" by {keys[1]}" if keys and keys[1] else "") + _spilled(operator)


def _sort(operator: Operator) -> str:
    keys = re.sub(r"^Sort \[| (ASC|DESC) NULLS \w+|\], \w+, \d+$", "", operator.text)
    return f"by {keys}{_spilled(operator)}"


_CAPTIONS: dict[str, Callable[[Operator], str]] = {
    "Scan": _scan,
    "Exchange": _shuffle,
    "BroadcastExchange": lambda op: f"{_size(op, 'data size')} to each executor",
    "ReusedExchange": lambda op: "shares an earlier exchange",
    "Subquery": lambda op: "runs first, and hands over its result",
    "AQEShuffleRead": _adaptive_read,
    "HashAggregate": _aggregate,
    "ObjectHashAggregate": _aggregate,
    "SortAggregate": _aggregate,
    "Sort": _sort,
}


def title_of(operator: Operator) -> str:
    """'Scan parquet spark_catalog.default.orders' becomes 'Scan orders'."""
    return re.sub(r"^Scan \w+ (?:\w+\.\w+\.)(?=\S)", "Scan ", operator.name)


def _box(operator: Operator, x: float, y: float, width: float) -> str:
    join = operator.join
    if join:
        colour = theme.COLOURS[join.strategy]
        frame = svg.box(x, y, width, _BOX, fill=colour, stroke=colour, opacity=0.2, line=2)
    elif operator.kind.endswith("Exchange"):
        frame = svg.box(x, y, width, _BOX, fill="white", stroke=theme.INK, line=1.6)
    else:
        frame = svg.box(x, y, width, _BOX)
    describe = _join if join else _CAPTIONS.get(operator.kind)
    caption = describe(operator) if describe else operator.text.partition(" ")[2]
    title = "".join(svg.wrap(title_of(operator), width, 12.5, max_lines=1))
    fits = int((width - 8) / 5.5)
    caption = caption if len(caption) <= fits else caption[: fits - 1] + "…"
    middle = x + width / 2
    return (
        frame
        + svg.text(middle, y + 15, title, bold=True, anchor="middle")
        + svg.text(middle, y + 29, caption, size=11, colour=theme.MUTED, anchor="middle")
    )


def plan_picture(plan: Operator) -> Block:
    root = _visible(plan)
    full = theme.WIDTH - 2 * svg.MARGIN
    column = max(full / root.leaves, 197)
    width = min(column - _GUTTER, 290)
    parts: list[str] = []

    def draw(node: _Node, left: float, level: int) -> float:
        """Draws the subtree over the columns from `left`, and returns the middle of its root."""
        middles, y = [], level * _STEP
        for child in node.children:
            middles.append(draw(child, left, level - 1))
            left += child.leaves * column
        middle = (middles[0] + middles[-1]) / 2 if middles else left + column / 2
        for index, (child, x) in enumerate(zip(node.children, middles, strict=True)):
            top = y - _STEP + _BOX
            if abs(x - middle) < width / 2:
                parts.append(svg.line((x, top), (x, y)))
            else:
                edge = middle + (width / 2 if x > middle else -width / 2)
                parts.append(svg.line((x, top), (x, y + _BOX / 2), (edge, y + _BOX / 2)))
            if child.rows is not None:
                outward = -1 if index == 0 and len(middles) > 1 else 1
                parts.append(_rows(child.rows, x, top, outward))
        parts.append(_box(node.operator, middle - width / 2, y, width))
        return middle

    middle, bottom = draw(root, 0, root.level), root.level * _STEP + _BOX
    if root.rows is not None:
        parts += [
            svg.line((middle, bottom), (middle, bottom + 16)),
            _rows(root.rows, middle, bottom, 1),
        ]
    return Block("".join(parts), column * root.leaves, bottom + 16)


def _rows(count: int, x: float, top: float, side: int) -> str:
    words = f"{count:,} row{'s' * (count != 1)}"
    return svg.text(x + 6 * side, top + 13, words, size=11, anchor="start" if side > 0 else "end")
