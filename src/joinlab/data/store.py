"""Keeps one generated copy of the data for each scale, shared by every kernel."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from joinlab.cache import cache_dir
from joinlab.data.schema import check_scale, load_schema
from joinlab.errors import LabError

_MANIFEST = "manifest.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Dataset:
    folder: Path
    columns: dict[str, str]
    """Each table's columns, as Spark DDL."""
    files: dict[str, int]
    """The size of each Parquet file, by its path inside `folder`."""

    def table_bytes(self, table: str) -> int:
        return sum(size for name, size in self.files.items() if name.startswith(f"{table}/"))


def ensure_dataset(scale: float = 1) -> Dataset:
    """The data at that scale, generated first if it is missing, unfinished or damaged."""
    check_scale(scale)
    folder = cache_dir() / "data" / f"{load_schema().fingerprint}-x{scale:g}"
    if dataset := _open(folder):
        return dataset
    import duckdb

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            # Another kernel may have done the work while this one waited for the lock.
            return _open(folder) or _build(folder, scale)
    except (OSError, duckdb.IOException) as error:
        raise LabError(
            f"Cannot write the data to {folder.parent}: {error}. "
            "Free some space, or set JOINLAB_CACHE to another folder."
        ) from None


def _open(folder: Path) -> Dataset | None:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        whole = manifest["version"] == _FORMAT_VERSION and manifest["files"] == _sizes(folder)
        return Dataset(folder, manifest["columns"], manifest["files"]) if whole else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _build(folder: Path, scale: float) -> Dataset:
    from joinlab.data.generate import generate

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    dataset = Dataset(folder, generate(load_schema(), scale, folder), _sizes(folder))
    # Written last: a folder without it is an interrupted attempt, and is built again.
    manifest = {"version": _FORMAT_VERSION, "columns": dataset.columns, "files": dataset.files}
    (folder / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    return dataset


def _sizes(folder: Path) -> dict[str, int]:
    return {
        path.relative_to(folder).as_posix(): path.stat().st_size
        for path in sorted(folder.rglob("*.parquet"))
    }
