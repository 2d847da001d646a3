"""How long `lab.why` takes on a warm lab, from SQL text to the finished explanation.

    python benchmarks/why.py [--repeats 50]

Exits with 1 if a median is over the 150 ms within which the explorer still feels live.
"""

import argparse
import statistics
import sys
import time

import joinlab
from joinlab.data.schema import DATASETS

BUDGET_MS = 150
WARM_UP = 10
QUERIES = {
    "star": (DATASETS / "queries" / "star" / "bhj.sql").read_text(encoding="utf-8"),
    "four dimensions": """
        SELECT s.region, p.brand, d.month, c.segment, sum(o.amount)
        FROM orders o
        JOIN stores s ON o.store_id = s.store_id
        JOIN products p ON o.sku = p.sku
        JOIN dates d ON o.order_date = d.order_date
        JOIN customers c ON o.customer_id = c.customer_id
        GROUP BY ALL""",
}


def milliseconds(lab, sql, repeat):
    # A new threshold each time, as when a slider moves.
    conf = {"spark.sql.autoBroadcastJoinThreshold": 2 ** (10 + repeat % 16)}
    start = time.perf_counter()
    lab.why(sql, conf)
    return 1000 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=50)
    repeats = parser.parse_args().repeats
    lab = joinlab.start()
    medians = []
    print(f"{'query':<18}{'first':>8}{'median':>8}{'90%':>8}  (ms)")
    for name, sql in QUERIES.items():
        times = [milliseconds(lab, sql, repeat) for repeat in range(WARM_UP + repeats)]
        warm = sorted(times[WARM_UP:])
        medians.append(statistics.median(warm))
        print(f"{name:<18}{times[0]:>8.0f}{medians[-1]:>8.0f}{warm[len(warm) * 9 // 10]:>8.0f}")
    lab.stop()
    return max(medians) > BUDGET_MS


if __name__ == "__main__":
    sys.exit(main())
