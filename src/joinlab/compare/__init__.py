"""Fair comparisons of several ways to write one query."""
