"""The live controls."""
