"""The star schema and the named queries on it."""
