"""Operators that process a column of vectors at a time."""
