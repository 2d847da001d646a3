import pytest

from joinlab.errors import LabError
from joinlab.teach.estimates import estimate_chart, size_chart
from joinlab.teach.sweep import sweep

pytestmark = pytest.mark.cluster

QUERY = "SELECT * FROM range(100000) a JOIN range(1024) b USING (id)"


def test_a_sweep_measures_each_plan_for_all_the_thresholds_that_give_it(lab):
    swept = sweep(lab, {"a <query>": QUERY}, ["-1", "4k", "8k", "16k"])
    off, low, exact, high = swept["a <query>"].values()
    assert (off.strategies, exact.strategies) == (["SMJ"], ["BHJ"])
    assert off is low and exact is high
    assert "a &lt;query&gt;" in swept._repr_svg_()


def test_the_estimate_chart_gives_the_right_side_and_the_plan(lab):
    drawn = estimate_chart({"small": lab.why(QUERY)}, "Title")._repr_svg_()
    assert ">8.0 KiB<" in drawn and "BHJ, builds the right" in drawn


def test_plans_that_cannot_be_drawn_are_refused(lab):
    why, off = lab.why(QUERY), lab.why(QUERY, {"spark.sql.autoBroadcastJoinThreshold": -1})
    with pytest.raises(LabError, match="same threshold"):
        estimate_chart({"a": why, "b": off}, "Title")
    with pytest.raises(LabError, match="0 joins"):
        estimate_chart({"a": lab.why("SELECT 1")}, "Title")
    with pytest.raises(LabError, match="no built size"):
        size_chart({"a": why}, "Title")
    with pytest.raises(LabError, match="at least one"):
        sweep(lab, {}, ["1m"])
