"""What is said about skew, salting and adaptive execution, checked against Spark."""

import pytest
from pyspark.errors import AnalysisException, NumberFormatException
from pyspark.sql import functions as F

from joinlab.teach.skew import spread

pytestmark = pytest.mark.cluster

AQE = "spark.sql.adaptive."
NO_BROADCASTS = {"spark.sql.autoBroadcastJoinThreshold": -1}
SPLITTING = NO_BROADCASTS | {
    f"{AQE}skewJoin.skewedPartitionThresholdInBytes": "16k",
    f"{AQE}advisoryPartitionSizeInBytes": "16k",
}


@pytest.fixture
def facts(spark):
    """40,000 rows from four map tasks, nine in ten of them with key 1."""
    return spark.range(0, 40_000, 1, 4).selectExpr("id", "if(id % 10 = 0, id % 997, 1) AS key")


@pytest.fixture
def keys(spark):
    return spark.range(0, 1000, 1, 1).selectExpr("id AS key", "id % 7 AS kind")


@pytest.fixture
def own_session(spark):
    """For settings that `conf=` would refuse, or that must be read back."""
    return spark.newSession()


def was_split(run):
    return any("skew=true" in join.name for join in run.final_plan.find("SortMergeJoin"))


def test_select_star_cannot_union_a_salted_half_with_an_unsalted_one(spark, facts, keys):
    halves = """
        SELECT {columns}
        FROM (SELECT *, id % 4 AS salt FROM {{facts}} WHERE key = 1) f
        JOIN (SELECT *, explode(sequence(0, 3)) AS salt FROM {{keys}} WHERE key = 1) k
          ON f.key = k.key AND f.salt = k.salt
        UNION ALL
        SELECT {columns} FROM {{facts}} f JOIN {{keys}} k ON f.key = k.key WHERE f.key != 1
    """
    with pytest.raises(AnalysisException, match="NUM_COLUMNS_MISMATCH"):
        spark.sql(halves.format(columns="*"), facts=facts, keys=keys)
    assert (
        spark.sql(halves.format(columns="f.id, k.kind"), facts=facts, keys=keys).count() == 40_000
    )


def test_a_salt_glued_to_a_numeric_key_fails_in_ansi_mode_and_multiplies_rows_without(own_session):
    glued = """
        SELECT s.id
        FROM (SELECT id, id % 10 AS salt FROM range(1, 3, 1, 1)) s
        JOIN (SELECT id, explode(sequence(0, 9)) AS salt FROM range(1, 3, 1, 1)) p
          ON CASE WHEN s.id = 1 THEN concat(s.id, '_', s.salt) ELSE s.id END
           = CASE WHEN p.id = 1 THEN concat(p.id, '_', p.salt) ELSE p.id END
    """
    with pytest.raises(NumberFormatException, match="CAST_INVALID_INPUT"):
        own_session.sql(glued).collect()
    own_session.conf.set("spark.sql.ansi.enabled", False)
    assert sorted(row.id for row in own_session.sql(glued).collect()) == [1] + [2] * 10


def test_hives_skew_join_settings_are_accepted_and_change_nothing(lab, own_session):
    query = """
        SELECT /*+ MERGE(k) */ *
        FROM (SELECT 1 + id div 9000 AS key FROM range(10000)) f JOIN range(100) k ON key = k.id
    """

    def outcome():
        run = lab.run(own_session.sql(query), {f"{AQE}enabled": False})
        return [op.name for op in run.final_plan.walk()], run.max_task_rows

    before = outcome()
    own_session.conf.set("hive.optimize.skewjoin", "true")
    own_session.conf.set("hive.skewjoin.key", "100")
    assert outcome() == before
    assert before[1] > 9000


def test_spark_can_spread_the_null_keys_of_a_left_join(lab, facts, keys):
    join = facts.withColumn("key", F.nullif("key", F.lit(1))).join(keys, "key", "left")
    conf = NO_BROADCASTS | {f"{AQE}enabled": False}
    assert lab.run(join, conf).max_task_rows > 36_000
    spreading = {"spark.sql.shuffle.spreadNullJoinKeys.enabled": True}
    assert lab.run(join, conf | spreading).max_task_rows < 6000


def test_the_old_name_for_the_advisory_size_still_sets_it(lab, facts, keys):
    conf = NO_BROADCASTS | {f"{AQE}skewJoin.skewedPartitionThresholdInBytes": "16k"}
    old_name = {f"{AQE}shuffle.targetPostShuffleInputSize": "16k"}
    assert not was_split(lab.run(facts.join(keys, "key"), conf))
    assert was_split(lab.run(facts.join(keys, "key"), conf | old_name))


def test_aqe_does_not_split_a_shuffle_that_the_query_asked_for(lab, facts, keys):
    assert was_split(lab.run(facts.join(keys, "key"), SPLITTING))
    assert not was_split(lab.run(facts.repartition(16, "key").join(keys, "key"), SPLITTING))


def test_aqe_does_not_merge_a_partition_count_that_the_query_spelt_out(lab, facts, keys):
    assert spread(lab.run(facts.join(keys, "key"), NO_BROADCASTS)).tasks < 16
    assert (
        spread(lab.run(facts.repartition(16, "key").join(keys, "key"), NO_BROADCASTS)).tasks == 16
    )


@pytest.mark.parametrize(("hint", "strategy"), [("merge", "SMJ"), ("shuffle_hash", "SHJ")])
def test_a_shuffle_hint_stops_aqe_from_broadcasting(lab, facts, keys, hint, strategy):
    conf = NO_BROADCASTS | {f"{AQE}autoBroadcastJoinThreshold": "100k"}
    assert lab.run(facts.join(keys, "key"), conf).strategies == ["BHJ"]
    assert lab.run(facts.join(keys.hint(hint), "key"), conf).strategies == [strategy]


def test_explain_cost_shows_estimates_and_describe_extended_shows_statistics(spark):
    spark.range(0, 100, 1, 1).write.saveAsTable("described")
    try:
        spark.sql("ANALYZE TABLE described COMPUTE STATISTICS")
        details = {
            row.col_name: row.data_type for row in spark.sql("DESC EXTENDED described").collect()
        }
        assert details["Statistics"].endswith("100 rows")
        assert "sizeInBytes=" in spark.sql("EXPLAIN COST SELECT * FROM described").first().plan
    finally:
        spark.sql("DROP TABLE described")
