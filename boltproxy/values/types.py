"""Cypher types, as used in signatures, type predicates and constraints."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from boltproxy.values import (
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
    Node,
    Path,
    Point,
    Relationship,
    Time,
    Value,
)


@dataclass(frozen=True, slots=True)
class CypherType:
    """A type such as `LIST<INTEGER NOT NULL>`, with its normalized name."""

    name: str
    members: tuple[CypherType, ...] = ()  # a LIST's element type, or a UNION's alternatives
    nullable: bool = True

    def __or__(self, other: CypherType) -> CypherType:
        members = dict.fromkeys((*self.alternatives, *other.alternatives))
        return CypherType("UNION", tuple(members), self.nullable or other.nullable)

    @property
    def alternatives(self) -> tuple[CypherType, ...]:
        return self.members if self.name == "UNION" else (self,)

    def as_not_null(self) -> CypherType:
        return replace(self, nullable=False)

    def __str__(self) -> str:
        if self.name == "UNION":
            members = (member if self.nullable else member.as_not_null() for member in self.members)
            return " | ".join(map(str, members))
        text = f"LIST<{self.members[0]}>" if self.name == "LIST" else self.name
        return text if self.nullable or self.name == "NOTHING" else f"{text} NOT NULL"


def build_list_type(element: CypherType) -> CypherType:
    return CypherType("LIST", (element,))


ANY = CypherType("ANY")
NOTHING = CypherType("NOTHING", nullable=False)
NULL = CypherType("NULL")
BOOLEAN = CypherType("BOOLEAN")
STRING = CypherType("STRING")
INTEGER = CypherType("INTEGER")
FLOAT = CypherType("FLOAT")
DATE = CypherType("DATE")
LOCAL_TIME = CypherType("LOCAL TIME")
ZONED_TIME = CypherType("ZONED TIME")
LOCAL_DATETIME = CypherType("LOCAL DATETIME")
ZONED_DATETIME = CypherType("ZONED DATETIME")
DURATION = CypherType("DURATION")
POINT = CypherType("POINT")
NODE = CypherType("NODE")
RELATIONSHIP = CypherType("RELATIONSHIP")
MAP = CypherType("MAP")
PATH = CypherType("PATH")
PROPERTY_VALUE = CypherType("PROPERTY VALUE")
LIST = build_list_type(ANY)
NUMBER = INTEGER | FLOAT

LIST_TYPES = (list, bytes)  # a byte array behaves as a list of integers
NUMBER_TYPES = (int, float)
TEMPORAL_TYPES = (Date, LocalTime, Time, LocalDateTime, DateTime, Duration)

_SIMPLE_TYPES: dict[type, CypherType] = {
    bool: BOOLEAN,
    str: STRING,
    int: INTEGER,
    float: FLOAT,
    Date: DATE,
    LocalTime: LOCAL_TIME,
    Time: ZONED_TIME,
    LocalDateTime: LOCAL_DATETIME,
    DateTime: ZONED_DATETIME,
    Duration: DURATION,
    Point: POINT,
    Node: NODE,
    Relationship: RELATIONSHIP,
    dict: MAP,
    Path: PATH,
}
_NOT_NULL_TYPES = {
    python_type: cypher_type.as_not_null() for python_type, cypher_type in _SIMPLE_TYPES.items()
}
# As scalars or list elements.
STORABLE_TYPES = frozenset(_SIMPLE_TYPES) - {Node, Relationship, dict, Path}
_STORABLE_CYPHER_TYPES = [
    cypher_type
    for python_type, cypher_type in _SIMPLE_TYPES.items()
    if python_type in STORABLE_TYPES
]
# The order in which a union's members are printed.
_DISPLAY_RANKS = {
    member.name: rank
    for rank, member in enumerate(
        (NOTHING, NULL, *_STORABLE_CYPHER_TYPES, NODE, RELATIONSHIP, MAP, LIST, PATH, ANY)
    )
}


def convert_to_list(value: Value) -> list[Value]:
    """Coerce `value` to a list. Bytes become signed integers, and a scalar a one-element list."""
    if type(value) is list:
        return value
    return memoryview(value).cast("b").tolist() if type(value) is bytes else [value]


def build_union_type(members: Iterable[CypherType]) -> CypherType:
    """Return the normalized union of `members`."""
    normalized = [normalize_type(member) for member in members]
    nullable = any(member.nullable for member in normalized)
    parts = {part.as_not_null() for member in normalized for part in member.alternatives}
    parts -= {NOTHING, NULL.as_not_null()}
    maximal_types = [
        replace(part, nullable=nullable)
        for part in sorted(parts, key=_get_display_sort_key)
        if not any(other != part and _is_subtype(part, other) for other in parts)
    ]
    if len(maximal_types) > 1:
        return CypherType("UNION", tuple(maximal_types), nullable)
    return maximal_types[0] if maximal_types else NULL if nullable else NOTHING


@lru_cache(maxsize=1024)
def normalize_type(cypher_type: CypherType) -> CypherType:
    """Return the normal form of `cypher_type`.

    Unions are flattened and sorted, and no member is a subtype of another.
    """
    match cypher_type.name:
        case "UNION":
            merged = build_union_type(cypher_type.members)
            return merged if cypher_type.nullable else _exclude_null(merged)
        case "PROPERTY VALUE":
            lists = [
                build_list_type(element.as_not_null())
                for element in (*_STORABLE_CYPHER_TYPES, NUMBER)
            ]
            return normalize_type(
                CypherType("UNION", (*_STORABLE_CYPHER_TYPES, *lists), cypher_type.nullable)
            )
        case "LIST":
            return replace(cypher_type, members=(normalize_type(cypher_type.members[0]),))
        case "NULL" if cypher_type.nullable:
            return NULL
        case "NULL" | "NOTHING":
            return NOTHING
    return cypher_type


def infer_value_type(value: Value) -> CypherType:
    """Return the narrowest type that contains `value`."""
    if value is None:
        return NULL
    if type(value) in LIST_TYPES:
        return _infer_list_type(frozenset(map(infer_value_type, value)))
    return _NOT_NULL_TYPES[type(value)]


def is_instance_of(value: Value, expected: CypherType) -> bool:
    """Evaluate `value IS :: expected`."""
    return _is_subtype(infer_value_type(value), normalize_type(expected))


@lru_cache(maxsize=1024)
def get_python_types(expected: CypherType) -> frozenset[type]:
    """Return the Python classes of the non-null values of `expected`, ignoring element types."""
    names = {part.name for part in normalize_type(expected).alternatives}
    classes = {**_SIMPLE_TYPES, list: LIST, bytes: ANY}
    return frozenset(
        python_type
        for python_type, cypher_type in classes.items()
        if names & {cypher_type.name, "ANY"}
    )


@lru_cache(maxsize=1024)
def _infer_list_type(elements: frozenset[CypherType]) -> CypherType:
    return build_list_type(build_union_type(elements)).as_not_null()


def _is_subtype(subtype: CypherType, supertype: CypherType) -> bool:
    if subtype.nullable and not supertype.nullable:
        return False
    if subtype.name in ("NOTHING", "NULL") or supertype.name == "ANY":
        return True
    if subtype.name == "UNION":
        return all(_is_subtype(member, supertype) for member in subtype.members)
    if supertype.name == "UNION":
        return any(_is_subtype(subtype, member) for member in supertype.members)
    return subtype.name == supertype.name and all(
        map(_is_subtype, subtype.members, supertype.members, strict=False)
    )


def _exclude_null(normalized: CypherType) -> CypherType:
    return build_union_type(part.as_not_null() for part in normalized.alternatives)


def _get_display_sort_key(normalized: CypherType) -> tuple[Value, ...]:
    members = [_get_display_sort_key(member) for member in normalized.members]
    # Unions sort after all other types.
    rank = _DISPLAY_RANKS.get(normalized.name, len(_DISPLAY_RANKS))
    return rank, len(members), members, normalized.nullable
