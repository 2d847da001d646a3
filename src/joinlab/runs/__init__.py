"""What a query did, read from Spark's event log. Needs no Java."""
