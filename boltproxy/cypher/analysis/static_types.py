"""Static types: the set of runtime types that an expression may have.

A check fails only if no member of the set can pass it. Members have the names that Neo4j uses in
its messages. `T` means any type, and is also the type of null.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from boltproxy.values.types import CypherType, normalize_type

StaticType = frozenset[str]

_STATIC_NAMES = {
    "BOOLEAN": "Boolean",
    "FLOAT": "Float",
    "INTEGER": "Integer",
    "MAP": "Map",
    "NODE": "Node",
    "PATH": "Path",
    "RELATIONSHIP": "Relationship",
    "POINT": "Point",
    "STRING": "String",
    "DURATION": "Duration",
    "DATE": "Date",
    "ZONED TIME": "Time",
    "LOCAL TIME": "LocalTime",
    "LOCAL DATETIME": "LocalDateTime",
    "ZONED DATETIME": "DateTime",
}
_PRINT_ORDER = {name: rank for rank, name in enumerate(_STATIC_NAMES.values())}


@lru_cache(maxsize=1024)
def make_list_type(element: StaticType) -> StaticType:
    return frozenset(f"List<{member}>" for member in element)


ANY = frozenset({"T"})
BOOLEAN = frozenset({"Boolean"})
STRING = frozenset({"String"})
INTEGER = frozenset({"Integer"})
FLOAT = frozenset({"Float"})
MAP = frozenset({"Map"})
NODE = frozenset({"Node"})
RELATIONSHIP = frozenset({"Relationship"})
PATH = frozenset({"Path"})
POINT = frozenset({"Point"})
DURATION = frozenset({"Duration"})
INSTANT = frozenset({"Date", "Time", "LocalTime", "LocalDateTime", "DateTime"})
TEMPORAL = INSTANT | DURATION
LIST = make_list_type(ANY)
NUMBER = INTEGER | FLOAT
ENTITY = NODE | RELATIONSHIP
MAP_LIKE = MAP | ENTITY
SCALAR = BOOLEAN | NUMBER | STRING | POINT | TEMPORAL
STORABLE = SCALAR | make_list_type(SCALAR)
ALL_TYPES = SCALAR | MAP_LIKE | PATH | LIST


def is_list(member: str) -> bool:
    return member.endswith(">")


@lru_cache(maxsize=1024)
def get_element_type(source: StaticType) -> StaticType:
    """Return the element type of `source`.

    UNWIND and FOREACH treat a non-list value as a one-element list.
    """
    return union_types(
        frozenset({_get_element_name(member) if is_list(member) else member}) for member in source
    )


def union_types(alternatives: Iterable[StaticType]) -> StaticType:
    members = frozenset[str]().union(*alternatives)
    return ANY if "T" in members else members


def infer_common_type(items: Sequence[StaticType]) -> StaticType:
    """Return the element type of a list whose items have the types `items`."""
    members = union_types(items)
    if members and members <= MAP_LIKE and members not in (NODE, RELATIONSHIP):
        return MAP_LIKE
    return members if len(items) == 1 or len(members) == 1 or members == NUMBER else ANY


@lru_cache(maxsize=4096)
def narrow_type(actual: StaticType, expected: StaticType) -> StaticType:
    """Return the members of `actual` that are assignable to `expected`; empty on a conflict."""
    if "T" in actual:
        return expected
    return frozenset(
        member
        for member in actual
        if any(_is_assignable(member, expected_member) for expected_member in expected)
    )


@cache
def convert_cypher_type(signature_type: CypherType) -> StaticType:
    return union_types(
        make_list_type(convert_cypher_type(part.members[0]))
        if part.name == "LIST"
        else frozenset({_STATIC_NAMES.get(part.name, "T")})
        for part in normalize_type(signature_type).alternatives
    )


@cache
def get_accepted_types(parameter_type: CypherType) -> StaticType:
    """Return the static types that a parameter of `parameter_type` accepts.

    A node or relationship is accepted as a map. List elements are checked at runtime.
    """
    members = frozenset(
        "List<T>" if is_list(member) else member for member in convert_cypher_type(parameter_type)
    )
    return members | ENTITY if "Map" in members else members


def describe_type(static_type: StaticType) -> str:
    if static_type == STORABLE:
        return "a property value"
    *others, last = sorted(static_type, key=lambda name: (_PRINT_ORDER.get(name, 99), name))
    return f"{', '.join(others)} or {last}" if others else last


def _get_element_name(member: str) -> str:
    return member.removeprefix("List<")[:-1]


def _is_assignable(member: str, expected_member: str) -> bool:
    if is_list(member) and is_list(expected_member):
        return _is_assignable(_get_element_name(member), _get_element_name(expected_member))
    return (
        member == expected_member
        or "T" in (member, expected_member)
        or (member, expected_member) == ("Integer", "Float")
    )
