"""Cypher values: their types, equality, ordering and operators.

Null, booleans, integers, floats, strings, bytes, lists and maps are Python's `None`, `bool`, `int`,
`float`, `str`, `bytes`, `list` and `dict`. Python's `==` differs from Cypher's (`True == 1`), so
compare with `boltproxy.values.comparison`.
"""

from typing import Any

from boltproxy.values.graph import Entity, Node, Path, Relationship
from boltproxy.values.spatial import Point
from boltproxy.values.temporal import Date, DateTime, Duration, LocalDateTime, LocalTime, Time

# Cypher is dynamically typed, and code dispatches on `type(value)`, which does not narrow a union.
type Value = Any

__all__ = [
    "Date",
    "DateTime",
    "Duration",
    "Entity",
    "LocalDateTime",
    "LocalTime",
    "Node",
    "Path",
    "Point",
    "Relationship",
    "Time",
    "Value",
]
