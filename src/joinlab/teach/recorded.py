"""Runs that take too long to repeat in a lesson. scripts/record_gc_curve.py writes them."""

from joinlab.course import ROOT
from joinlab.errors import LabError
from joinlab.runs.model import Run
from joinlab.runs.store import load_run

FOLDER = ROOT / "datasets" / "recorded"


def recorded(curve: str) -> list[Run]:
    """Every run of one recorded curve."""
    curves = sorted({path.parent.name for path in FOLDER.glob("*/*.json")})
    if curve not in curves:
        raise LabError(f"{curve!r} is not one of the recorded curves: {', '.join(curves)}.")
    return [load_run(path) for path in sorted((FOLDER / curve).glob("*.json"))]
