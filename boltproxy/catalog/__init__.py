"""Immutable descriptions of a graph's schema, statistics and declared types. No I/O."""
