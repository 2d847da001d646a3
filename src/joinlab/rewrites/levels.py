"""Choosing bucket widths from the lengths of the ranges. Arithmetic only: no Spark."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

ORDINARY_BUCKETS = 8  # a range of up to this many bucket widths never needs a wider level
SPARE_COPIES = 10_000  # or one for each range, if that is more


@dataclass(frozen=True)
class Level:
    """One grid of buckets. It takes the ranges up to `longest` that no narrower level took."""

    width: float
    longest: float
    lanes: int = 1  # wide buckets hold many points, so each is split among this many tasks


def plan_levels(lengths: Mapping[int, int], width: float | None, max_lanes: int) -> list[Level]:
    """Levels of growing width. `lengths[e]` counts the ranges of length 2**(e-1) to 2**e.

    Every point is looked up once in each level, so a few long ranges are rather copied into many
    narrow buckets, while the spare copies last, than given a level of their own.
    """
    if not lengths:
        return [Level(width or 1.0, 0.0)]
    classes, total = sorted(lengths.items()), sum(lengths.values())
    # Not the median: short ranges in wide buckets meet many points that they do not contain.
    running = accumulate(n for _, n in classes)
    quartile = next(e for (e, _), seen in zip(classes, running, strict=True) if 4 * seen >= total)
    width = width or 2.0 ** (quartile - 1)

    allowance = max(total, SPARE_COPIES)
    spare = float(allowance)
    longest: dict[float, float] = {}
    copies: dict[float, float] = {}
    for exponent, n in classes:
        length = 2.0**exponent
        if length > ORDINARY_BUCKETS * width:
            if n * length / width <= spare and length / width <= SPARE_COPIES:
                spare -= n * length / width
            else:
                width = length / 2
        longest[width] = length
        copies[width] = copies.get(width, 0) + n * (length / width + 2)
    return [
        Level(w, longest[w], max(1, min(max_lanes, int(allowance / copies[w]))) if i else 1)
        for i, w in enumerate(longest)
    ]
