"""Writes the star schema as Parquet, with DuckDB."""

import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import duckdb

from joinlab.data.schema import Schema, Table
from joinlab.progress import progress

_GENERATING = "Generating the shop's data. This happens once."
QUIET = "SET enable_progress_bar = false"  # DuckDB draws its own on standard output
_PARQUET = "FORMAT parquet, COMPRESSION snappy"


def generate(schema: Schema, scale: float, folder: Path) -> dict[str, str]:
    """Fills `folder` with a subfolder for each table, and returns each table's columns as DDL."""
    pieces = [
        (table, index, ids)
        for table in schema.tables.values()
        if not table.copy_of
        for index, ids in enumerate(table.id_ranges(scale))
    ]
    copies = [table for table in schema.tables.values() if table.copy_of]
    variables = {"seed": schema.seed, "orders": schema.tables["orders"].rows_at(scale)}

    def write(table: Table, index: int, ids: range) -> None:
        (folder / table.name).mkdir(exist_ok=True)
        with db.cursor() as cursor:
            _set(cursor, {**variables, "first": ids.start, "stop": ids.stop})
            target = folder / table.name / f"part-{index:03}.parquet"
            cursor.execute(f"COPY ({table.sql}\n) TO {literal(target)} ({_PARQUET})")

    with (
        duckdb.connect(config={"temp_directory": str(folder / "spill")}) as db,
        progress() as report,
    ):
        _set(db, {**variables, "first": 0, "stop": 0})
        db.execute(schema.macros)
        pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
        try:
            report(0, _GENERATING)
            for count, done in enumerate(as_completed([pool.submit(write, *p) for p in pieces]), 1):
                done.result()
                report(count / (len(pieces) + len(copies)), _GENERATING)
        finally:
            pool.shutdown(cancel_futures=True)
        for table in copies:
            db.execute(
                f"COPY (FROM {parquet(folder / str(table.copy_of))}) "
                f"TO {literal(folder / table.name)} "
                f"({_PARQUET}, PARTITION_BY ({table.partition_by}))"
            )
        return {name: _columns(db, folder / name) for name in schema.tables}


def literal(path: Path) -> str:
    return str(duckdb.ConstantExpression(str(path)))


def parquet(folder: Path) -> str:
    """DuckDB's SQL for reading one table's folder."""
    files = ", ".join(literal(path) for path in sorted(folder.rglob("*.parquet")))
    return f"read_parquet([{files}])"


def _set(db: duckdb.DuckDBPyConnection, variables: dict[str, int]) -> None:
    db.execute(QUIET)
    for name, value in variables.items():
        db.execute(f'SET VARIABLE "{name}" = {value}')


def _columns(db: duckdb.DuckDBPyConnection, folder: Path) -> str:
    described = db.execute(f"DESCRIBE FROM {parquet(folder)}").fetchall()
    return ", ".join(f"{name} {kind.replace('VARCHAR', 'STRING')}" for name, kind, *_ in described)
