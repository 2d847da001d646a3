"""The explorer's behaviour, driven through its widgets with no browser."""

import time

import pytest

from joinlab import LabError, Variant, units

pytestmark = pytest.mark.cluster

STAR = "SELECT * FROM returns r JOIN dates d ON r.returned_on = d.order_date"
ENDLESS = (
    "SELECT /*+ BROADCAST(stores) */ count(*) "
    "FROM range(0, 1000000000000, 1, 4) JOIN stores ON id % 1000 = store_id"
)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def settled(explorer, number):
    eventually(lambda: f"run {number} has these settings" in explorer.view.status.value)


def test_a_move_is_planned_then_measured_and_a_known_setting_is_not_run_again(lab):
    explorer = lab.explore(STAR, aqe=False)
    first = explorer.measure()
    assert first.strategies == ["BHJ"]

    explorer.controls.widgets["threshold"].value = -1
    settled(explorer, 2)
    assert "Plan choice: SMJ" in explorer.view.plan.value
    assert explorer.runs[-1].strategies == ["SMJ"]

    explorer.controls.widgets["threshold"].value = 10 * units.MIB
    settled(explorer, 1)
    assert explorer.runs[-1] is first and len(explorer.runs) == 2


@pytest.mark.parametrize(
    ("hint", "written", "planned"),
    [
        ("shuffle_hash", "BROADCAST(d)", ("SHJ", "right")),
        ("merge", "BROADCAST(d)", ("SMJ", None)),
        ("broadcast", "MERGE(d)", ("BHJ", "right")),
        ("merge", "BROADCAST(r)", ("SMJ", None)),
    ],
)
def test_the_hint_control_works_on_sql_and_replaces_a_written_hint(lab, hint, written, planned):
    join = lab.explore(STAR.replace("*", f"/*+ {written} */ *"), hint=hint).explanation.joins[0]
    assert (join.strategy, join.build_side) == planned


def test_the_latest_setting_wins_and_the_stale_job_is_cancelled(lab):
    explorer = lab.explore(
        lambda size: ENDLESS if size == "endless" else STAR, sliders={"size": ["a", "endless", "b"]}
    )
    explorer.controls.widgets["size"].value = "endless"
    eventually(lambda: "tasks done" in explorer.view.status.value)
    explorer.controls.widgets["size"].value = "b"
    settled(explorer, 1)
    assert [run.error for run in explorer.runs] == [None]
    assert "size b" in explorer.view.runs.value


def test_the_learner_takes_over_and_gets_none_of_the_widgets_settings(lab):
    explorer = lab.explore(
        lambda size: ENDLESS if size else STAR, sliders={"size": [0, 1]}, threshold=-1
    )
    explorer.controls.widgets["size"].value = 1
    eventually(lambda: "tasks done" in explorer.view.status.value)
    try:
        run = lab.run(STAR)
        assert run.error is None and run.strategies == ["BHJ"]
    finally:
        explorer.measure(size=0)


def test_a_changed_session_setting_is_measured_anew(lab, spark):
    explorer = lab.explore(STAR, threshold=-1, aqe=False)
    before = explorer.measure()
    spark.conf.set("spark.sql.shuffle.partitions", 3)
    try:
        after = explorer.measure()
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", 16)
    assert len(before.tasks) - len(after.tasks) == 13


def test_a_callbacks_error_appears_in_the_widget_as_text_and_then_clears(lab):
    def query(n):
        if n == 1:
            raise ValueError("<b>no such thing</b>")
        return Variant(STAR, {"spark.sql.shuffle.partitions": 2})

    explorer = lab.explore(query, sliders={"n": [0, 1]})
    explorer.controls.widgets["n"].value = 1
    eventually(lambda: explorer.view.error.value)
    assert "ValueError: &lt;b&gt;no such thing" in explorer.view.error.value
    assert explorer.view.plan.value == ""
    explorer.controls.widgets["n"].value = 0
    settled(explorer, 1)
    assert explorer.view.error.value == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["brand"]}, "pass a function"),
        ({"controls": ["treshold"]}, "not one of the controls"),
        ({"charts": ["heat"]}, "not one of the charts"),
        ({"hint": "fastest"}, "not a choice for hint"),
        ({"executor_memory": "1m"}, "must be from 480"),
        ({"treshold": "1m"}, "no control 'treshold'"),
    ],
)
def test_bad_options_are_named(lab, options, message):
    with pytest.raises(LabError, match=message):
        lab.explore(STAR, **options)
