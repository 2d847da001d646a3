"""Owns the Spark cluster. No other package touches py4j."""
