"""Sizes, counts and times, written the same way everywhere."""

import re

import humanize

from joinlab.errors import LabError

KIB, MIB, GIB = 2**10, 2**20, 2**30
_SIZE = re.compile(r"(\d+)\s*([kmgtp]?)(?:i?b)?", re.IGNORECASE)


def size(n_bytes: float) -> str:
    """1536 -> '1.5 KiB'. Binary units, as in the Spark UI."""
    return humanize.naturalsize(n_bytes, binary=True, gnu=False).replace(" Bytes", " B")


def mebibytes(n_bytes: float) -> str:
    """Heaps are always in MiB, so that 576 and 1024 compare at a glance."""
    return f"{n_bytes / MIB:.0f} MiB"


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value < 10 else f"{value:.1f} s"


def parse_size(text: str | int) -> int:
    """Bytes in one of Spark's size strings ('650m', '10MB', '-1'), where k means 1024."""
    written = str(text).strip()
    match = _SIZE.fullmatch(written.removeprefix("-"))
    if not match:
        raise LabError(f"{text!r} is not a size. Write a whole number and a unit, such as '650m'.")
    magnitude: int = int(match[1]) * 1024 ** " kmgtp".index(match[2].lower() or " ")
    return -magnitude if written.startswith("-") else magnitude
