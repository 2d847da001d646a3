from joinlab.teach.skeleton import parse

PLAN = """\
== Physical Plan ==
AdaptiveSparkPlan isFinalPlan=false
+- *(5) Project [id#1L, city#7]
   +- *(5) SortMergeJoin [id#1L], [id#6L], Inner
      :- *(2) Sort [id#1L ASC NULLS FIRST], false, 0
      :  +- Exchange hashpartitioning(id#1L, 16), ENSURE_REQUIREMENTS, [plan_id=906]
      :     +- *(1) Filter (isnotnull(id#1L) AND isnotnull(day#2))
      :        +- *(1) ColumnarToRow
      :           +- FileScan parquet spark_catalog.default.orders[id#1L] Location: [file:/a]
      +- *(4) Project [id#6L, city#7]
         +- *(4) Filter (isnotnull(city#7) AND (city#7 = Leeds))
            +- FileScan parquet spark_catalog.default.stores[id#6L,city#7] Location: [file:/b]
"""


def test_clutter_goes_and_each_operator_stays_under_its_parent():
    assert repr(parse(PLAN)).splitlines() == [
        "SortMergeJoin [id], [id], Inner",
        "   Sort [id]",
        "      Exchange hashpartitioning(id, 16)",
        "         Scan orders",
        "   Filter (isnotnull(city) AND (city = Leeds))",
        "      Scan stores",
    ]


def test_count_matches_whole_names():
    assert [parse(PLAN).count(name) for name in ("Sort", "Scan", "Project")] == [1, 2, 0]


def test_plans_are_equal_when_only_their_ids_differ():
    assert parse(PLAN) == parse(PLAN.replace("#1L", "#91L").replace("906", "7"))
    assert parse(PLAN) != parse(PLAN.replace("Leeds", "York"))
