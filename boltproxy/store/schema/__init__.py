"""DDL for indexes, constraints and declared types."""
