"""Boils a result down to a few numbers on the executors, so that results of any size compare."""

from collections.abc import Sequence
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


def fingerprint(df: DataFrame, peers: Sequence[T.StructType]) -> Fingerprint:
    """`peers` are the schemas of all the results that this one will be compared with."""
    width = len(df.schema)
    schemas = [df.schema, *(schema for schema in peers if len(schema) == width)]
    # A rewrite may put the same columns in another order. Columns named otherwise go by position.
    names = [[name.lower() for name in schema.names] for schema in schemas]
    by_name = all(sorted(listed) == sorted(names[0]) for listed in names)
    orders = [sorted(range(width), key=listed.__getitem__ if by_name else int) for listed in names]
    parts = []
    for indexes in zip(*orders, strict=True):
        kinds = {schema[i].dataType for schema, i in zip(schemas, indexes, strict=True)}
        value = _comparable(F.col(f"c{indexes[0]}"), kinds)
        parts += [value, value.isNull()]  # the hash skips nulls, so (1, NULL) would be (NULL, 1)
    row_hash = F.xxhash64(F.lit(0), *parts).cast("decimal(20, 0)")
    renamed = df.toDF(*(f"c{index}" for index in range(width)))
    rows, checksum = renamed.agg(F.count("*"), F.sum(row_hash)).collect()[0]
    return Fingerprint(rows, width, int(checksum or 0))


def _comparable(value: Column, kinds: set[T.DataType]) -> Column:
    """The value in a form that hashes alike for each of the types that the variants give it."""
    numbers = all(isinstance(kind, T.NumericType) for kind in kinds)
    if numbers and kinds & {T.DoubleType(), T.FloatType()}:
        # The last digits of a sum of doubles depend on the order of the rows, and so on the join.
        return F.when(value.isNotNull(), F.format_string("%.11e", value.cast("double") + 0.0))
    if any(isinstance(k, T.MapType | T.ArrayType | T.StructType | T.VariantType) for k in kinds):
        return F.to_json(F.struct(value.alias("value")), {"ignoreNullFields": "false"})
    if len(kinds) == 1:
        return value
    text = value.cast("string")
    return F.regexp_replace(text, r"\.0*$|(\.\d*?[1-9])0+$", "$1") if numbers else text
