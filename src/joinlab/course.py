"""Where the course's own files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL = _PACKAGE / "material"  # see [tool.hatch.build] in pyproject.toml

# The folder that holds datasets/ and notebooks/: inside the installed package, or the checkout.
ROOT: Path = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1]
