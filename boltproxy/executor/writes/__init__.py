"""Operators that write: CREATE, MERGE, SET, REMOVE, DELETE and inner transactions."""
