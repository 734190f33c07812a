"""Operators for variable-length patterns and shortest paths."""
