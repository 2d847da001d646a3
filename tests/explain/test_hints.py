"""Each way in which a hint is lost, and hints that must not be reported."""

import pytest
from pyspark.sql import functions as F

pytestmark = pytest.mark.cluster

JOIN = "* FROM large l JOIN medium m ON l.k = m.k"
LOST = [
    (f"SELECT /*+ BROADCAST(medium) */ {JOIN}", "BROADCAST(medium)", "alias", "BROADCAST(m)"),
    (f"SELECT /*+ BROADCAST(x) */ {JOIN}", "BROADCAST(x)", "unknown table", "l, m"),
    (f"SELECT /*+ BRODCAST(m) */ {JOIN}", "BRODCAST(m)", "unknown hint", "nearest is BROADCAST"),
    (f"SELECT /*+ NO_BROADCAST(m) */ {JOIN}", "NO_BROADCAST(m)", "unknown hint", "MERGE"),
    (f"SELECT /*+ MERGE(m), MAPJOIN(m) */ {JOIN}", "MAPJOIN(m)", "overridden", "MERGE"),
    (f"SELECT /*+ MERGE(l), SHUFFLE_HASH(m) */ {JOIN}", "SHUFFLE_HASH(m)", "outranked", "MERGE"),
    (f"SELECT /*+ SHUFFLE_HASH(l, m) */ {JOIN}", "SHUFFLE_HASH(l)", "outranked", "only one"),
    (
        "SELECT /*+ BROADCAST(medium) */ * FROM large JOIN (SELECT k FROM medium) m USING (k)",
        "BROADCAST(medium)",
        "out of reach",
        "Move the hint",
    ),
    (
        "SELECT /*+ BROADCAST(m) */ * FROM large l RIGHT JOIN medium m ON l.k = m.k",
        "BROADCAST(m)",
        "join type",
        "keeps the unmatched rows of medium",
    ),
    (
        "SELECT /*+ MERGE(m) */ * FROM large l JOIN medium m ON l.k < m.k",
        "MERGE(m)",
        "no equality",
        "needs an equality",
    ),
    (
        "SELECT /*+ BROADCAST(m) */ * FROM large l JOIN medium m "
        "ON lower(l.s) COLLATE UTF8_LCASE = lower(m.s) COLLATE UTF8_LCASE",
        "BROADCAST(m)",
        "key type",
        "collation",
    ),
    (
        "SELECT /*+ BROADCAST(large) */ * FROM large WHERE k IN (SELECT k FROM medium)",
        "BROADCAST(large)",
        "no join",
        "there is none",
    ),
    (
        "WITH c AS (SELECT /*+ BROADCAST(m) */ k FROM medium m) "
        "SELECT * FROM large JOIN c USING (k)",
        "BROADCAST(m)",
        "no join",
        "CTE",
    ),
    (
        "SELECT * FROM large JOIN (SELECT /*+ BROADCAST(m) */ k FROM medium m "
        "UNION ALL SELECT k FROM large) USING (k)",
        "BROADCAST(m)",
        "no join",
        "UNION",
    ),
    (
        "SELECT * FROM large JOIN medium USING (k) "
        "WHERE k > (SELECT /*+ BROADCAST(s) */ max(k) FROM small s)",
        "BROADCAST(s)",
        "no join",
        "did not become one",
    ),
]
OBEYED = [
    f"SELECT /*+ broadcastjoin(M) */ {JOIN}",
    f"SELECT /*+ BROADCAST(m), MAPJOIN(m), REPARTITION(3) */ {JOIN}",
    f"SELECT /*+ MERGE(l, m) */ {JOIN}",
    "SELECT /*+ BROADCAST(`a b`) */ * FROM large JOIN medium `a b` USING (k)",
    "SELECT /*+ MERGE(default.stores) */ * FROM orders JOIN default.stores USING (store_id)",
    "SELECT * FROM large JOIN (SELECT /*+ BROADCAST(m) */ k FROM medium m) USING (k)",
    "SELECT * FROM large WHERE k IN (SELECT /*+ BROADCAST(medium) */ k FROM medium)",
    "SELECT * FROM large WHERE k NOT IN (SELECT /*+ BROADCAST */ k FROM medium)",
    "WITH c AS (SELECT k FROM medium) "
    "SELECT /*+ BROADCAST(c), SHUFFLE_HASH(d) */ * FROM large JOIN c USING (k) JOIN c d USING (k)",
    "SELECT /*+ MERGE(v) */ * FROM large JOIN VALUES (1) v(k) USING (k)",
]


@pytest.mark.parametrize(("sql", "hint", "cause", "says"), LOST, ids=[case[2] for case in LOST])
def test_a_lost_hint_is_reported_with_its_cause(why, sql, hint, cause, says):
    [ignored] = why(sql).ignored_hints
    assert (ignored.hint, ignored.cause) == (hint, cause)
    assert says in ignored.why


@pytest.mark.parametrize("sql", OBEYED)
def test_an_obeyed_hint_is_not_reported(why, sql):
    explanation = why(sql)
    assert any(join.left.hint or join.right.hint for join in explanation.joins)
    assert explanation.ignored_hints == ()


def test_hints_can_be_switched_off(why):
    explanation = why(
        f"SELECT /*+ BROADCAST(m) */ {JOIN}", {"spark.sql.optimizer.disableHints": True}
    )
    assert [hint.cause for hint in explanation.ignored_hints] == ["disabled"]
    assert [change.add_hint for change in explanation.joins[0].ruled_out["BHJ"].changes] == [None]


def test_a_dataframe_made_from_sql_keeps_its_lost_hints(session, why):
    df = session.sql(f"SELECT /*+ BROADCAST(medium) */ {JOIN}")
    assert [hint.cause for hint in why(df).ignored_hints] == ["alias"]


def test_dataframe_hints(session, why):
    large, medium = session.table("large"), session.table("medium")
    causes = {
        "join type": F.broadcast(medium).join(large, "k", "left"),
        "overridden": large.join(medium.hint("broadcast").hint("merge"), "k"),
        "no join": large.join(medium, "k").hint("broadcast"),
        "unknown hint": large.join(medium, "k").hint("brodcast"),
    }
    for cause, df in causes.items():
        assert [hint.cause for hint in why(df).ignored_hints] == [cause]
    advice = why(large.join(medium, "k")).joins[0].ruled_out["BHJ"].changes[0]
    assert advice.text == 'add .hint("broadcast") to medium'
