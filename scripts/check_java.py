"""Prints why Spark has no Java and exits 1, or prints nothing. Needs nothing installed."""

import sys
from pathlib import Path
from types import ModuleType

# Stand-ins for the two packages, whose __init__ files may import what is not installed yet.
for name in ("joinlab", "joinlab.cluster"):
    sys.modules[name] = ModuleType(name)
    sys.modules[name].__path__ = [str(Path(__file__).parents[1].joinpath("src", *name.split(".")))]

from joinlab.cluster.java import find_java  # noqa: E402
from joinlab.errors import LabError  # noqa: E402

try:
    find_java()
except LabError as error:
    print(error)
    sys.exit(1)
