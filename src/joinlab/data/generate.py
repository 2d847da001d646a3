"""Writes the star schema as Parquet, with DuckDB."""

import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import duckdb
from tqdm import tqdm

from joinlab.data.schema import Schema, Table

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
        tqdm(
            total=len(pieces) + len(copies),
            desc="Generating the shop's data (once)",
            bar_format="{l_bar}{bar:30}| {elapsed}",
        ) as progress,
    ):
        _set(db, {**variables, "first": 0, "stop": 0})
        db.execute(schema.macros)
        pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
        try:
            for done in as_completed([pool.submit(write, *piece) for piece in pieces]):
                done.result()
                progress.update()
        finally:
            pool.shutdown(cancel_futures=True)
        for table in copies:
            db.execute(
                f"COPY (FROM {parquet(folder / str(table.copy_of))}) "
                f"TO {literal(folder / table.name)} "
                f"({_PARQUET}, PARTITION_BY ({table.partition_by}))"
            )
            progress.update()
        return {name: _columns(db, folder / name) for name in schema.tables}


def literal(path: Path) -> str:
    return str(duckdb.ConstantExpression(str(path)))


def parquet(folder: Path) -> str:
    """DuckDB's SQL for reading one table's folder."""
    files = ", ".join(literal(path) for path in sorted(folder.rglob("*.parquet")))
    return f"read_parquet([{files}])"


def _set(db: duckdb.DuckDBPyConnection, variables: dict[str, int]) -> None:
    for name, value in variables.items():
        db.execute(f'SET VARIABLE "{name}" = {value}')


def _columns(db: duckdb.DuckDBPyConnection, folder: Path) -> str:
    described = db.execute(f"DESCRIBE FROM {parquet(folder)}").fetchall()
    return ", ".join(f"{name} {kind.replace('VARCHAR', 'STRING')}" for name, kind, *_ in described)
