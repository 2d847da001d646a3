"""The rewrites against what one would do without them, on an ordinary local[2] session.

    python benchmarks/rewrites.py salted --rows 4000000
    python benchmarks/rewrites.py range --rows 1000000 --ranges 2000
    python benchmarks/rewrites.py budget --rows 500000 [--page-size 1m]

Times are medians after a warm-up, and include the call itself, with any pass that it makes.
"""

import argparse
import json
import os
import statistics
import tempfile
import time

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from joinlab.rewrites import broadcast_budget, range_join, salted_join

PARTITIONS = 16


def start(folder, page_size):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.memory": "2g",
        "spark.sql.warehouse.dir": folder,
        "spark.sql.shuffle.partitions": PARTITIONS,
        "spark.sql.adaptive.enabled": "false",
    }
    if page_size:
        settings["spark.buffer.pageSize"] = page_size
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def stored(df, name):
    df.write.saveAsTable(name)
    return df.sparkSession.table(name)


def race(variants, repeats):
    """Runs the variants in turn, so that a warming JVM favours none of them."""
    seconds, tasks, digests = {name: [] for name in variants}, {}, set()
    for _ in range(repeats + 1):
        for name, make in variants.items():
            began = time.perf_counter()
            df = make()
            by_task = df.groupBy(F.spark_partition_id()).agg(F.count("*"), F.sum(F.hash("*")))
            found = by_task.collect()
            seconds[name].append(time.perf_counter() - began)
            tasks[name] = max(row[1] for row in found)
            digests.add((sum(row[1] for row in found), sum(row[2] for row in found)))
    assert len(digests) == 1, "the variants returned different rows"
    for name, taken in seconds.items():
        median = round(statistics.median(taken[1:]), 2)
        yield {"variant": name, "seconds": median, "largest task's rows": tasks[name]}


def salted_by_hand(facts, names):
    hot = [row.k for row in facts.groupBy("k").count().orderBy(F.desc("count")).take(1)]
    is_hot, salts = F.col("k").isin(hot), 8 * PARTITIONS
    spread = facts.withColumn("salt", F.when(is_hot, F.pmod(F.hash("id"), salts)).otherwise(0))
    copies = F.sequence(F.lit(0), F.when(is_hot, salts - 1).otherwise(0))
    return spread.join(names.withColumn("salt", F.explode(copies)), ["k", "salt"]).drop("salt")


def salted(spark, options):
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
    keys = options.rows // 8
    key = f"IF(id % 5 > 0, 0, pmod(hash(id), {keys})) AS k"
    facts = stored(spark.range(options.rows).selectExpr(key, "id", "id % 997 AS amount"), "facts")
    names = stored(spark.range(keys).selectExpr("int(id) AS k", "string(id) AS name"), "names")
    variants = {
        "plain join": lambda: facts.join(names, "k"),
        "count, then salt by hand": lambda: salted_by_hand(facts, names),
        "salted_join": lambda: salted_join(facts, names, "k"),
        "salted_join, keys given": lambda: salted_join(
            facts, names, "k", hot_keys=[0], hot_side="left"
        ),
    }
    return race(variants, options.repeats)


def ranges(spark, options):
    step = 10**9 // options.ranges
    points = stored(spark.range(options.rows).selectExpr("pmod(xxhash64(id), 1000000000) x"), "p")
    bands = spark.range(0, 10**9, step).selectExpr("id AS lo", f"id + {step - 1} AS hi")
    if options.enormous:
        bands = bands.union(spark.sql(f"SELECT {-(2**63)}, {2**63 - 1}"))
    bands = stored(bands, "bands")
    inside = F.col("x").between(F.col("lo"), F.col("hi"))
    variants = {
        "nested loop": lambda: points.join(bands, inside, options.how),
        "range_join": lambda: range_join(points, bands, "x", "lo", "hi", options.how),
    }
    return race(variants, options.repeats)


def budget(spark, options):
    keys = {"dense integer": "id", "sparse integer": "id * 1000003", "string": "concat('k-', id)"}
    shapes = {"narrow": ["id"], "wide": [f"repeat('x', id % {9 + i}) s{i}" for i in range(16)]}
    for kind, key in keys.items():
        for shape, others in shapes.items():
            df = spark.range(options.rows).selectExpr(f"{key} AS k", *others)
            began = time.perf_counter()
            predicted = broadcast_budget(df, "k").built_bytes
            between = time.perf_counter()
            joined = spark.range(1).selectExpr(f"{key} AS k").join(F.broadcast(df), "k")
            joined.collect()
            yield {
                "table": f"{kind}, {shape}",
                "budget": predicted,
                "data size": data_size(joined._jdf.queryExecution().executedPlan()),
                "budget seconds": round(between - began, 2),
                "broadcast seconds": round(time.perf_counter() - between, 2),
            }


def data_size(node):
    if node.nodeName() == "BroadcastExchange":
        return node.metrics().apply("dataSize").value()
    return sum(data_size(node.children().apply(i)) for i in range(node.children().size()))


def main():
    benchmarks = {"salted": salted, "range": ranges, "budget": budget}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--ranges", type=int, default=2000)
    parser.add_argument("--enormous", action="store_true", help="add a range that spans all longs")
    parser.add_argument("--how", choices=["inner", "left"], default="inner", help="for range")
    parser.add_argument("--page-size", help="spark.buffer.pageSize; unset by default")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true", help="one result on each line")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, start(folder, options.page_size) as spark:
        results = list(benchmarks[options.benchmark](spark, options))
    as_table = pd.DataFrame(results).to_string(index=False)
    print("\n".join(map(json.dumps, results)) if options.json else as_table)


if __name__ == "__main__":
    main()
