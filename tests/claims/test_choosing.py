"""What is said about how Spark picks a strategy, and about Hive, checked against Spark."""

import pytest
from pyspark.sql import functions as F

from joinlab.teach.choosing import choice

pytestmark = pytest.mark.cluster

NO_BROADCASTS = {"spark.sql.autoBroadcastJoinThreshold": -1}


def test_sort_merge_skips_the_shuffle_and_sort_of_a_side_that_is_already_arranged(lab, spark):
    stores, others = spark.table("stores"), spark.range(200).selectExpr("int(id) AS store_id")
    conf = NO_BROADCASTS | {"spark.sql.adaptive.enabled": False}

    def shuffles_and_sorts(left):
        run = lab.run(left.join(others, "store_id"), conf)
        assert run.strategies == ["SMJ"]
        added = [op for op in run.final_plan.find("Exchange") if "ENSURE_REQUIREMENTS" in op.detail]
        return len(added), len(run.final_plan.find("Sort"))

    assert shuffles_and_sorts(stores) == (2, 2)
    # The arranged side's own repartition and sort stay, and the join adds none on top of them.
    arranged = stores.repartition(16, "store_id").sortWithinPartitions("store_id")
    assert shuffles_and_sorts(arranged) == (1, 2)


def test_the_broadcast_function_and_the_hint_method_ask_for_the_same_thing(lab, spark):
    orders, stores = spark.table("orders"), spark.table("stores")
    marked = (stores, F.broadcast(stores), stores.hint("broadcast"), stores.hint("MapJoin"))
    chosen = [choice(lab.why(orders.join(side, "store_id"), NO_BROADCASTS)) for side in marked]
    assert chosen == ["SMJ", "BHJ right", "BHJ right", "BHJ right"]


def test_a_nested_loop_obeys_a_broadcast_hint_on_the_preserved_side(lab):
    query = (
        "SELECT /*+ BROADCAST(o) */ * FROM orders o LEFT JOIN stores s ON o.store_id {} s.store_id"
    )
    assert choice(lab.why(query.format("="))) == "BHJ right"
    assert choice(lab.why(query.format("<"))) == "BNLJ left"


def test_a_hint_with_no_table_steers_the_enclosing_join(lab):
    inner = "SELECT /*+ SHUFFLE_HASH */ * FROM stores"
    assert choice(lab.why(f"SELECT * FROM orders JOIN ({inner}) USING (store_id)")) == "SHJ right"


def test_broadcast_variables_and_broadcast_joins_share_one_transport(spark):
    joined = spark.range(5).join(F.broadcast(spark.range(3)), "id")
    joined.collect()
    plan = joined._jdf.queryExecution().executedPlan().finalPhysicalPlan()
    while plan.nodeName() != "BroadcastQueryStage":
        plan = plan.plan() if plan.nodeName() == "ResultQueryStage" else plan.children().last()
    variable = spark.sparkContext.broadcast({1: "one"})
    carriers = (plan.executeBroadcast(), variable._jbroadcast)
    assert [each.getClass().getSimpleName() for each in carriers] == ["TorrentBroadcast"] * 2
    variable.destroy()


@pytest.mark.parametrize(
    ("key", "default"),
    [
        ("hive.auto.convert.join", "true"),
        ("hive.mapjoin.smalltable.filesize", "25000000"),
        ("hive.auto.convert.join.noconditionaltask.size", "10000000"),
        ("hive.ignore.mapjoin.hint", "true"),
    ],
)
def test_hive_map_join_defaults(spark, key, default):
    """Read from the Hive 2.3 classes that ship with Spark."""
    setting = spark._jvm.org.apache.hadoop.hive.conf.HiveConf.getConfVars(key)
    assert setting.getDefaultValue() == default
