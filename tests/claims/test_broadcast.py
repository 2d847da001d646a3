"""What a broadcast is made of, and what it costs."""

import json
from urllib.request import ProxyHandler, build_opener

import pytest
from pyspark.sql import functions as F

from joinlab.units import MIB

pytestmark = pytest.mark.cluster

STATIC = {"spark.sql.adaptive.enabled": False, "spark.sql.shuffle.partitions": 2}


def broadcast_of(lab, dimension):
    """A run that joins ten rows to the whole of `dimension`, on its `id`."""
    facts = lab.spark.range(10, numPartitions=2).select(F.col("id").cast(dimension.dtypes[0][1]))
    run = lab.run(facts.join(F.broadcast(dimension), "id"), STATIC)
    assert run.error is None
    return run


def executor_summaries(lab):
    """What the Spark UI's Executors tab shows."""
    url = f"{lab.ui_url}/api/v1/applications/{lab.spark.sparkContext.applicationId}/executors"
    with build_opener(ProxyHandler({})).open(url) as response:
        return [summary for summary in json.load(response) if summary["id"] != "driver"]


@pytest.mark.parametrize(
    ("types", "relation"),
    [
        (["bigint"], "LongHashedRelation"),
        (["int", "int"], "LongHashedRelation"),
        (["bigint", "bigint"], "UnsafeHashedRelation"),
        (["string"], "UnsafeHashedRelation"),
    ],
)
def test_integer_keys_that_fit_in_a_long_get_their_own_hash_table(spark, capsys, types, relation):
    keys = [(F.col("id") + n).cast(kind).alias(f"k{n}") for n, kind in enumerate(types)]
    left, right = (spark.range(10, numPartitions=1).select(keys) for _ in range(2))
    joined = left.join(F.broadcast(right), left.columns)
    joined.collect()
    joined.explain("codegen")
    code = capsys.readouterr().out
    assert [name for name in ("LongHashedRelation", "UnsafeHashedRelation") if name in code] == [
        relation
    ]


def test_execution_and_storage_share_sixty_percent_of_the_heap_less_300_mib(lab):
    # Java keeps a survivor space out of the heap that it reports, so Spark sees a little less.
    most = 0.6 * (lab.executors.heap_bytes - 300 * MIB)
    lab.run("SELECT * FROM stores")
    pools = [summary["maxMemory"] for summary in executor_summaries(lab)]
    assert pools and all(0.9 * most < pool <= most for pool in pools)


def test_the_match_rate_changes_neither_the_broadcast_nor_the_shuffle(lab, spark):
    dimension = spark.range(50_000, numPartitions=2)

    def moved(first_key):
        facts = spark.range(first_key, first_key + 50_000, numPartitions=2)
        bhj, smj = (
            lab.run(facts.join(dimension.hint(hint), "id"), STATIC)
            for hint in ("broadcast", "merge")
        )
        matches = bhj.final_plan.find("BroadcastHashJoin")[0].rows
        return (
            matches,
            bhj.broadcast_bytes,
            smj.final_plan.total("Exchange", "shuffle records written"),
        )

    # From 1, since two identical sides would share one shuffle.
    (many, *cost_of_many), (few, *cost_of_few) = moved(1), moved(49_990)
    assert (many, few) == (49_999, 10)
    assert cost_of_many == cost_of_few and all(cost_of_few)


def test_two_hundred_columns_take_eight_bytes_each_and_pruning_saves_them(lab, spark):
    rows = 20_000
    wide = spark.range(rows, numPartitions=2).selectExpr(
        "id", *(f"CAST((id + {n}) % 2 AS TINYINT) AS c{n}" for n in range(199))
    )
    whole = broadcast_of(lab, wide).broadcast_bytes
    assert whole >= rows * 200 * 8
    assert broadcast_of(lab, wide.select(wide.columns[:4])).broadcast_bytes < whole / 10


def test_half_a_million_rows_of_two_columns_cannot_fit_in_5_mb(lab, spark):
    narrow = spark.range(500_000, numPartitions=2).selectExpr("id", "id % 2 = 0 AS even")
    assert broadcast_of(lab, narrow).broadcast_bytes >= 500_000 * 24
