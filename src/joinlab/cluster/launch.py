"""Starts Spark's standalone cluster: master and workers inside the driver, executors apart."""

import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from joinlab import units
from joinlab.cluster import settings
from joinlab.cluster.home import Home
from joinlab.cluster.java import find_java
from joinlab.cluster.shape import default_shape, reshape
from joinlab.errors import LabError
from joinlab.runs.model import Executors

# Scaled down for a laptop. Every other SQL setting is Spark's own default.
SQL_SETTINGS = {
    "spark.sql.shuffle.partitions": "16",
    "spark.sql.files.minPartitionNum": "8",
}
_DEFAULTS = {
    **SQL_SETTINGS,
    "spark.app.name": "Join Lab",
    "spark.driver.memory": "1g",
    "spark.task.maxFailures": "1",  # a retry would only run out of memory again
    # A cancelled nested loop may never look at its kill flag. Its executor is then replaced.
    "spark.task.reaper.enabled": "true",
    "spark.task.reaper.pollingInterval": "1s",
    "spark.task.reaper.killTimeout": "4s",
    "spark.task.reaper.threadDump": "false",
    # With isolation each private session gets a class loader, and compiles its code all over again.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.locality.wait": "0",  # everything is on one machine
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",
    "spark.ui.showConsoleProgress": "false",
    "spark.ui.killEnabled": "false",
    "spark.ui.retainedJobs": "200",
    "spark.ui.retainedStages": "400",
    "spark.sql.ui.retainedExecutions": "100",
    "spark.port.maxRetries": "100",
}
# The lab cannot work, or would not be private, with other values.
_FIXED = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.authenticate": "true",
    "spark.deploy.maxExecutorRetries": "-1",
    "spark.scheduler.minRegisteredResourcesRatio": "0",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}
_DERIVED = {
    "spark.master",
    "spark.executor.cores",
    "spark.authenticate.secret",
    "spark.eventLog.dir",
    "spark.sql.warehouse.dir",
    "spark.local.dir",
}
_JVM_FLAGS = "-XX:-UsePerfData -Djava.net.preferIPv4Stack=true"
# The driver plans, and runs little code often enough to repay the optimizing compiler.
_DRIVER_FLAGS = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=160m -Xms256m"
_LOGGING = """\
rootLogger = WARN, console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss} %p %c{1}: %m%n%ex
"""
# Left over from another install, these would point Spark elsewhere or override the heap.
_FOREIGN = ("SPARK_", "PYSPARK_", "HADOOP_", "YARN_", "_JAVA_OPTIONS", "JAVA_TOOL_", "JDK_JAVA_")


def options_file(home: Home) -> Path:
    """Each executor reads its heap and collector from here as it starts."""
    return home.path / "conf" / "executor.options"


def refuse_second_session() -> None:
    if SparkContext._active_spark_context is not None:
        raise LabError(
            "This kernel already has a Spark session that the lab did not start. "
            "Call its stop(), or restart the kernel, and then call joinlab.start() first."
        )


def check_options(executors: int, cores: int, conf: dict[str, str]) -> Executors:
    """The executors that these options ask for."""
    for key, value in conf.items():
        if key in _DERIVED or _FIXED.get(key, value) != value:
            raise LabError(f"The lab sets {key} itself. Leave it out of conf.")
    shape = reshape(default_shape(executors, cores), conf.get("spark.executor.memory"), None)
    page = conf.get("spark.buffer.pageSize")
    return replace(shape, page_bytes=units.parse_size(page)) if page else shape


def launch(home: Home, shape: Executors, conf: dict[str, str]) -> SparkSession:
    properties = _properties(home, shape, conf)
    # In a file, since other accounts can read a command line, and this holds the secret.
    (home.path / "conf" / "spark-defaults.conf").write_text(
        "".join(f"{_escape(key)}={_escape(value)}\n" for key, value in properties.items()),
        encoding="utf-8",
    )
    (home.path / "conf" / "log4j2.properties").write_text(_LOGGING, encoding="utf-8")
    with _environment(home), home.log.open("wb") as log:
        try:
            gateway = launch_gateway(  # type: ignore[no-untyped-call]
                popen_kwargs={"stdout": log, "stderr": log, "start_new_session": True}
            )
            home.watch(gateway.proc.pid)
            settings.check_keys(gateway.jvm, conf)
            SparkContext._gateway, SparkContext._jvm = gateway, gateway.jvm
            return SparkSession(SparkContext(conf=SparkConf()))
        except (PySparkException, Py4JError) as error:
            said = home.log.read_text(errors="replace").splitlines() or str(error).splitlines()
            cause = " ".join(
                [line for line in said if not re.match(r"\t|\S+ WARN |WARNING", line)][-2:]
            )
            raise LabError(f"Spark did not start: {cause} Try `joinlab doctor`.") from None


def forget() -> None:
    """Clears PySpark's record of a cluster, so that another can start in this process."""
    if SparkContext._gateway is not None:
        SparkContext._gateway.close()
    if (context := SparkContext._active_spark_context) is not None:
        context._jsc = None
        if server := context._accumulatorServer:
            server.shutdown()
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
    SparkSession._instantiatedSession = SparkSession._activeSession = None


def _properties(home: Home, shape: Executors, conf: dict[str, str]) -> dict[str, str]:
    properties = {
        **_DEFAULTS,
        **conf,
        **_FIXED,
        "spark.master": f"local-cluster[{shape.count},{shape.cores},1024]",
        "spark.executor.cores": str(shape.cores),
        "spark.authenticate.secret": secrets.token_hex(32),
        "spark.eventLog.dir": (home.path / "events").as_uri(),
        "spark.sql.warehouse.dir": str(home.path / "warehouse"),
        "spark.local.dir": str(home.path / "tmp"),
    }
    properties["spark.default.parallelism"] = conf.get(
        "spark.default.parallelism", str(shape.count * shape.cores)
    )
    properties["spark.executor.memory"] = "1g"  # only what the workers book: see options_file
    properties["spark.buffer.pageSize"] = f"{shape.page_bytes}b"
    common = f"{_JVM_FLAGS} {_quote(f'-Djava.io.tmpdir={home.path}/tmp')}"
    for role, flags in (
        ("driver", _DRIVER_FLAGS),
        ("executor", _quote(f"-XX:VMOptionsFile={options_file(home)}")),
    ):
        key = f"spark.{role}.extraJavaOptions"
        properties[key] = f"{common} {flags} {conf.get(key, '')}"
    return properties


def _quote(flag: str) -> str:
    return '"' + flag.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")


@contextmanager
def _environment(home: Home) -> Iterator[None]:
    """PySpark takes these from os.environ alone, so they are set for the launch and put back."""
    ours = {
        "JAVA_HOME": str(find_java().home),
        "SPARK_HOME": str(home.path),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONDONTWRITEBYTECODE": "1",
        "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    }
    before = dict(os.environ)
    for name in before:
        if name.startswith(_FOREIGN):
            del os.environ[name]
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
