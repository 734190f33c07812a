"""The generator's type system, which restricts it to queries with deterministic results."""

from enum import Enum, auto
from typing import NamedTuple


class GeneratedType(Enum):
    """The type of a generated value. Every type is nullable."""

    INTEGER = auto()  # small, so arithmetic never overflows
    STRING = auto()
    BOOLEAN = auto()
    MIXED = auto()  # any storable value, but no two that are equal and distinguishable
    ANY = auto()  # also NaN, and equal pairs such as 1 and 1.0, of which grouping keeps either
    NODE = auto()
    RELATIONSHIP = auto()
    PATH = auto()
    ANY_SHORTEST_PATH = auto()  # one of several shortest paths: only its length is deterministic


class ListType(NamedTuple):
    item: GeneratedType
    ordered: bool = True


INTEGER, STRING, BOOLEAN, MIXED, ANY, NODE, RELATIONSHIP, PATH, ANY_SHORTEST_PATH = GeneratedType

EXACT_TYPES = (INTEGER, STRING, BOOLEAN, MIXED)
STORABLE_TYPES = (*EXACT_TYPES, ANY)
ENTITY_TYPES = (NODE, RELATIONSHIP)


def get_item_type(value_type):
    return value_type.item if isinstance(value_type, ListType) else value_type


def is_bag(value_type):
    return isinstance(value_type, ListType) and not value_type.ordered


def can_group(value_type):
    return get_item_type(value_type) not in (ANY, ANY_SHORTEST_PATH) and not is_bag(value_type)
