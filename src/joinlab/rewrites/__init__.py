"""Join rewrites to take to work. They need a SparkSession, and no lab."""

from joinlab.rewrites.budget import Budget, broadcast_budget
from joinlab.rewrites.ranges import range_join
from joinlab.rewrites.salted import salted_join

__all__ = ["Budget", "broadcast_budget", "range_join", "salted_join"]
