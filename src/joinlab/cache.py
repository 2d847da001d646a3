"""Where Join Lab keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    chosen = os.environ.get("JOINLAB_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("joinlab")
