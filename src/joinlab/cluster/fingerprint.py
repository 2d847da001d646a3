"""Boils a result down to a few numbers on the executors, so that results of any size compare."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T


@dataclass(frozen=True)
class Fingerprint:
    """Equal for results with the same rows, the same number of times, in any order."""

    rows: int
    columns: int
    checksum: int


def fingerprint(df: DataFrame) -> Fingerprint:
    fields = df.schema.fields
    # A rewrite may put the same columns in another order, so they are taken by name.
    order = sorted(range(len(fields)), key=lambda index: fields[index].name.lower())
    renamed = df.toDF(*(f"c{index}" for index in range(len(fields))))
    parts = []
    for index in order:
        value = _comparable(F.col(f"c{index}"), fields[index].dataType)
        parts += [value, value.isNull()]  # the hash skips nulls, so (1, NULL) would be (NULL, 1)
    row_hash = F.xxhash64(F.lit(0), *parts).cast("decimal(20, 0)")
    rows, checksum = renamed.agg(F.count("*"), F.sum(row_hash)).collect()[0]
    return Fingerprint(rows, len(fields), int(checksum or 0))


def _comparable(value: Column, kind: T.DataType) -> Column:
    if isinstance(kind, T.DoubleType):
        # A sum of doubles depends on the order of its rows, and so on the join strategy.
        return F.when(value.isNotNull(), F.format_string("%.8e", value + 0.0))
    if isinstance(kind, T.IntegralType):
        return value.cast("long")
    if isinstance(kind, T.MapType | T.ArrayType | T.StructType | T.VariantType):
        return F.to_json(value, {"ignoreNullFields": "false"})
    return value
