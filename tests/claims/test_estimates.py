"""Claims about the broadcast threshold, size estimates and settings that no lesson runs."""

import shutil

import pytest
from pyspark.sql import functions as F

pytestmark = pytest.mark.cluster

THRESHOLD = "spark.sql.autoBroadcastJoinThreshold"


@pytest.fixture
def plan_with(lab, spark):
    """The join of a side with a table far too large to broadcast."""
    return lambda side, conf=None: lab.why(spark.range(10**10).join(side, "id"), conf).joins[0]


@pytest.fixture(scope="module")
def notes(spark, tmp_path_factory):
    """Files with one string column of a single letter, and one of a thousand."""
    path = str(tmp_path_factory.mktemp("estimates") / "notes")
    columns = "id", "'x' AS short", "repeat('x', 1000) AS long"
    spark.range(20_000, numPartitions=1).selectExpr(*columns).write.parquet(path)
    return spark.read.parquet(path)


def test_the_threshold_counts_bytes_not_rows(spark, plan_with):
    wide = spark.range(100_000).select("id", *((F.col("id") + n).alias(f"c{n}") for n in range(40)))
    assert plan_with(spark.range(1_000_000)).strategy == "BHJ"
    assert plan_with(wide).strategy == "SMJ"


def test_a_higher_threshold_or_a_hint_broadcasts_a_larger_table(spark, plan_with):
    side = spark.range(4_000_000)
    assert plan_with(side).strategy == "SMJ"
    assert plan_with(side, {THRESHOLD: "40MB"}).strategy == "BHJ"
    assert plan_with(F.broadcast(side)).strategy == "BHJ"


def test_a_long_string_column_is_estimated_like_a_short_one(lab, spark, notes):
    probe = spark.range(10)
    short, long = (
        lab.why(lab.run(probe.join(F.broadcast(notes.select("id", name)), "id"))).joins[0].right
        for name in ("short", "long")
    )
    assert short.estimate == long.estimate < short.on_disk
    assert long.built > 5 * short.built


def test_files_read_by_path_have_a_size_without_analyze(notes, plan_with):
    join = plan_with(notes)
    assert (join.strategy, join.right.estimate) == ("BHJ", join.right.on_disk)


def test_stale_statistics_hide_new_files_until_the_next_analyze(spark, plan_with, tmp_path):
    folder = tmp_path / "growing"
    spark.range(1000, numPartitions=1).write.saveAsTable("growing", path=str(folder))
    try:
        spark.sql("ANALYZE TABLE growing COMPUTE STATISTICS NOSCAN")
        first = plan_with(spark.table("growing")).right.estimate
        shutil.copy(next(folder.glob("*.parquet")), folder / "more.parquet")
        spark.catalog.refreshTable("growing")
        assert plan_with(spark.table("growing")).right.estimate == first
        spark.sql("ANALYZE TABLE growing COMPUTE STATISTICS NOSCAN")
        assert plan_with(spark.table("growing")).right.estimate == 2 * first
    finally:
        spark.sql("DROP TABLE growing")


def test_the_analyzed_plans_size_does_not_predict_a_broadcast(lab, spark):
    orders = spark.table("orders")
    analyzed = int(str(orders._jdf.queryExecution().analyzed().stats().sizeInBytes()))
    why = lab.why(
        spark.range(10**10)
        .withColumnRenamed("id", "order_id")
        .join(orders, "order_id")
        .select("order_id")
    )
    assert analyzed > why.threshold
    assert (why.joins[0].strategy, why.joins[0].build_side) == ("BHJ", "right")


def test_the_default_threshold_does_not_read_back_as_a_number(spark):
    assert spark.newSession().conf.get(THRESHOLD) == "10485760b"


def test_the_adaptive_log_level_does_not_tune_the_threshold(lab, spark):
    query = spark.range(50_000).join(spark.range(40_000), "id")
    loud = {"spark.sql.adaptive.enabled": True, "spark.sql.adaptive.logLevel": "INFO"}
    strategies = [lab.run(query, loud | {THRESHOLD: size}).strategies for size in ("300k", "320k")]
    assert strategies == [["SMJ"], ["BHJ"]]  # either side of the estimate, 320,000 bytes


def test_broadcasts_are_torrents_with_nothing_set(spark):
    context = spark.sparkContext
    assert not [key for key, _ in context.getConf().getAll() if key.startswith("spark.broadcast.")]
    sent = context._jsc.broadcast("anything")
    assert sent.getClass().getSimpleName() == "TorrentBroadcast"
    sent.destroy()


def test_get_persistent_rdds_does_not_list_broadcasts(lab, spark):
    context = spark.sparkContext
    before = set(context._jsc.getPersistentRDDs())
    run = lab.run(spark.range(100).join(F.broadcast(spark.range(10)), "id"))
    assert run.broadcast_bytes > 0
    assert set(context._jsc.getPersistentRDDs()) <= before
    assert not hasattr(context, "getPersistentRDDs")
