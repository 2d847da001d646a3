"""Fresh copies of a query, each in a private session with settings of its own.

A DataFrame remembers its physical plan, and that plan remembers its shuffles and broadcasts. A copy
is planned again and shares none of them, and the learner's session is left as it was.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.errors import ParseException, PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.classic.dataframe import DataFrame as ClassicDataFrame

from joinlab.cluster import settings
from joinlab.cluster.settings import Conf
from joinlab.errors import LabError

Query = str | DataFrame

# A file scan reads these from the session that resolved it, not from the one that plans it.
_SCAN_SETTINGS = ("spark.sql.files.", "spark.sql.sources.", "spark.sql.parquet.")
# The side that each join type can build, where it has no choice.
_FORCED_SIDE = {"LeftOuter": 1, "LeftSemi": 1, "LeftAnti": 1, "RightOuter": 0}
# The grammar for a query alone takes no semicolon, nor the comments after one.
_FINAL_SEMICOLON = re.compile(r";(?>[;\s]|--[^\n]*|/\*.*?\*/)*\Z", re.DOTALL)

# PySpark prints each analysis error as a line of JSON, JVM stack included, before it raises it.
for _name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_name).disabled = True


class _PrivateSession(SparkSession):
    """Wraps a JVM session without making it the active one, as SparkSession() would."""

    def __init__(self, parent: SparkSession) -> None:
        self.__dict__.update(_sc=parent._sc, _jsc=parent._jsc, _jvm=parent._jvm)
        self._jsparkSession = parent._jsparkSession.cloneSession()


def fresh(spark: SparkSession, query: Query, conf: Conf | None = None) -> DataFrame:
    """The query, not yet planned, in a copy of its session that has `conf` applied."""
    if isinstance(query, DataFrame):
        if query.sparkSession._sc is not spark._sc:
            raise LabError(
                "This DataFrame belongs to a cluster that has stopped. "
                "Run the cells that made it again, from `spark = lab.spark`."
            )
        spark = query.sparkSession
    elif not isinstance(query, str):
        raise LabError(f"A query is SQL text or a Spark DataFrame, not {type(query).__name__}.")
    session = _PrivateSession(spark)
    settings.apply(spark._jvm, session._jsparkSession, conf or {})
    try:
        if isinstance(query, str):
            with active(spark._jvm, session._jsparkSession):
                return _frame(session, _parse(session, query))
        plan = query._jdf.queryExecution().commandExecuted()
        if any(key.startswith(_SCAN_SETTINGS) for key in conf or {}):
            plan = _transform(spark._jvm, plan, lambda node: _rebind_scan(node, session))
        return _frame(session, plan)
    except PySparkException as error:
        # After ';\n' Spark appends the whole unresolved plan.
        message = str(error).split("\nJVM stacktrace:")[0].split(";\n")[0]
        raise LabError(message.strip()) from None


@contextmanager
def active(jvm: Any, session: Any) -> Iterator[None]:
    """Parsing and size estimates read the settings of the thread's active session."""
    sessions = getattr(jvm, "org.apache.spark.sql.classic.SparkSession")
    before = sessions.getActiveSession()
    sessions.setActiveSession(session)
    try:
        yield
    finally:
        if before.isDefined():
            sessions.setActiveSession(before.get())
        else:
            sessions.clearActiveSession()


def original_of(query: Query) -> DataFrame | None:
    """Analysis drops unknown hints, so a DataFrame's are found only in the one that was given."""
    return None if isinstance(query, str) else query


def settings_stamp(spark: SparkSession) -> str:
    """Changes when any of the session's settings does."""
    return str(spark._jsparkSession.conf().getAll().toString())


def with_hint(df: DataFrame, hint: str) -> DataFrame:
    """Replaces the query's strategy hints with one on every join, on the side it would build."""
    jvm: Any = df.sparkSession._jvm
    logical = jvm.org.apache.spark.sql.catalyst.plans.logical
    to_seq = jvm.PythonUtils.toSeq
    name = "SHUFFLE_MERGE" if hint == "MERGE" else hint
    info = logical.HintInfo(jvm.scala.Some(getattr(getattr(logical, f"{name}$"), "MODULE$")))

    def hinted(node: Any) -> Any:
        if node.nodeName() == "ResolvedHint":
            return node.child()
        if node.nodeName() != "Join":
            return node
        sides = [node.left(), node.right()]
        side = _FORCED_SIDE.get(node.joinType().toString())
        if side is None:
            left, right = (int(str(child.stats().sizeInBytes())) for child in sides)
            side = int(right <= left)
        sides[side] = logical.ResolvedHint(sides[side], info)
        return node.withNewChildren(to_seq(sides))

    return _frame(df.sparkSession, _transform(jvm, df._jdf.queryExecution().analyzed(), hinted))


def _parse(session: SparkSession, sql: str) -> Any:
    """The parsed plan of a query. Building a DataFrame from a command would run it."""
    parser = session._jsparkSession.sessionState().sqlParser()
    plan = parser.parsePlan(sql)

    def is_query(text: str) -> bool:
        try:
            return bool(parser.parseQuery(text).nodeName() == plan.nodeName())
        except ParseException:
            return False

    if not (is_query(sql) or is_query(_FINAL_SEMICOLON.sub("", sql))):
        raise LabError(
            "The lab takes queries only, because it may run them many times. "
            "Pass the SELECT alone, and run other statements with spark.sql()."
        )
    return plan


def _frame(session: SparkSession, plan: Any) -> DataFrame:
    dataset = getattr(session._jvm, "org.apache.spark.sql.classic.Dataset")
    return ClassicDataFrame(dataset.ofRows(session._jsparkSession, plan), session)


def _transform(jvm: Any, node: Any, rule: Callable[[Any], Any]) -> Any:
    """Catalyst's transformUp, which takes a Scala function that py4j cannot supply."""
    children = node.children()
    changed = [_transform(jvm, children.apply(i), rule) for i in range(children.size())]
    if changed:
        # withNewChildren keeps children that equal the old ones, as a rebound scan does.
        node = node.withNewChildrenInternal(jvm.PythonUtils.toSeq(changed).toIndexedSeq())
    return rule(node)


def _rebind_scan(node: Any, session: SparkSession) -> Any:
    if node.nodeName() != "LogicalRelation":
        return node
    files = node.relation()
    if files.getClass().getSimpleName() != "HadoopFsRelation":
        return node
    files = files.copy(*_fields(files), session._jsparkSession)
    return node.copy(files, *_fields(node)[1:])


def _fields(case_class: Any) -> list[Any]:
    return [case_class.productElement(i) for i in range(case_class.productArity())]
