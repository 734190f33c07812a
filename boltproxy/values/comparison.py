"""Cypher's four comparisons: equality, comparability, orderability and equivalence.

`=` and `<` may return null. ORDER BY and DISTINCT never do, so each has its own key function. In
Neo4j, both `-0.0 = 0.0` and `-0.0 < 0.0` are true.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from itertools import starmap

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
    temporal,
)
from boltproxy.values.types import LIST_TYPES, NUMBER_TYPES, TEMPORAL_TYPES, convert_to_list

type SortKey = tuple[Value, ...]

# Values of different types sort in this order.
_TYPE_ORDER = (
    (dict,),
    (Node,),
    (Relationship,),
    LIST_TYPES,
    (Path,),
    (Point,),
    (DateTime,),
    (LocalDateTime,),
    (Date,),
    (Time,),
    (LocalTime,),
    (Duration,),
    (str,),
    (bool,),
    NUMBER_TYPES,
    (type(None),),
)
_TYPE_RANKS: dict[type, int] = {
    value_type: rank for rank, value_types in enumerate(_TYPE_ORDER) for value_type in value_types
}
_UNORDERED_TYPES = (Point, Duration)  # sortable by ORDER BY, but not comparable with `<`


def is_equal(left: Value, right: Value) -> bool | None:
    value_type = type(left)
    if value_type is type(right) and (value_type is str or value_type is int):
        return left == right  # type: ignore[no-any-return]
    if left is None or right is None:
        return None
    if _TYPE_RANKS[value_type] != _TYPE_RANKS[type(right)]:
        return False
    if value_type in LIST_TYPES:
        return len(left) == len(right) and _is_pairwise_equal(_zip_elements(left, right))
    if value_type is dict:
        return left.keys() == right.keys() and _is_pairwise_equal(
            (left[key], right[key]) for key in left
        )
    return bool(left == right)


def is_in(value: Value, items: Iterable[Value]) -> bool | None:
    if type(value) is str and type(items) is list:  # Python's string equality matches Cypher's
        return value in items or (None if None in items else False)
    result: bool | None = False
    for item in items:
        equal = is_equal(value, item)
        if equal:
            return True
        if equal is None:
            result = None
    return result


def is_less(left: Value, right: Value) -> bool | None:
    value_type = type(left)
    if value_type is type(right) and (value_type is int or value_type is str):
        return left < right  # type: ignore[no-any-return]
    if value_type in NUMBER_TYPES and type(right) in NUMBER_TYPES and (left or right):
        return bool(left < right)
    sign = None if value_type in _UNORDERED_TYPES else _compare_values(left, right)
    return None if sign is None else sign < 0


def is_less_or_equal(left: Value, right: Value) -> bool | None:
    value_type = type(left)
    if value_type is type(right) and (value_type is int or value_type is str):
        return left <= right  # type: ignore[no-any-return]
    if value_type in NUMBER_TYPES and type(right) in NUMBER_TYPES and (left or right):
        return bool(left <= right)
    sign = _compare_values(left, right)
    return None if sign is None else sign <= 0


def get_sort_key(value: Value) -> SortKey:
    """Return a key that makes Python sort `value` as ORDER BY does."""
    value_type = type(value)
    if value_type is str or value_type is int:
        return _TYPE_RANKS[value_type], value
    return _TYPE_RANKS[value_type], *_SORT_KEY_FUNCTIONS.get(
        value_type, temporal.get_temporal_sort_key
    )(value)


def get_group_key(value: Value) -> Hashable:
    """Return a key that is equal for values that DISTINCT and grouping treat as equivalent.

    All NaNs are equivalent, as in openCypher and SQL. In Neo4j this depends on the plan.
    """
    value_type = type(value)
    if value_type is str or value_type is int:
        return value  # type: ignore[no-any-return]
    if value_type is Node or value_type is Relationship:
        return _TYPE_RANKS[value_type], value.id
    if value_type is bool:
        return _TYPE_RANKS[value_type], value
    if value_type in LIST_TYPES:
        return _TYPE_RANKS[value_type], *map(get_group_key, convert_to_list(value))
    if value_type is dict:
        return frozenset(zip(value, map(get_group_key, value.values()), strict=True))
    if value_type is float and value != value:
        return math.nan  # a singleton, which a dict matches by identity
    return value  # type: ignore[no-any-return]


def can_compare_natively(values: Iterable[Value]) -> bool:
    """Return whether Python sorts and groups `values` as Cypher does, without key functions."""
    return set(map(type, values)) in ({int}, {str})


def _zip_elements(left: Value, right: Value) -> Iterable[tuple[Value, Value]]:
    return zip(convert_to_list(left), convert_to_list(right), strict=False)


def _is_pairwise_equal(pairs: Iterable[tuple[Value, Value]]) -> bool | None:
    result: bool | None = True
    for equal in starmap(is_equal, pairs):
        if equal is None:
            result = None
        elif not equal:
            return False
    return result


def _compare_values(left: Value, right: Value) -> int | None:
    """Return a negative, zero or positive result, or None if the operands are incomparable."""
    value_type = type(left)
    if left is None or _TYPE_RANKS[value_type] != _TYPE_RANKS[type(right)]:
        return None
    if value_type in LIST_TYPES:
        return _compare_lexicographically(_zip_elements(left, right), len(left) - len(right))
    if value_type is dict:
        if left.keys() != right.keys():
            return _compare_keys(get_sort_key(left), get_sort_key(right))
        return _compare_lexicographically(((left[key], right[key]) for key in sorted(left)), 0)
    if value_type in _UNORDERED_TYPES:
        return 0 if left == right else None
    if value_type in TEMPORAL_TYPES:
        return _compare_keys(
            temporal.get_temporal_sort_key(left), temporal.get_temporal_sort_key(right)
        )
    if value_type in NUMBER_TYPES and (math.isnan(left) or math.isnan(right)):
        return None
    return _compare_keys(get_sort_key(left), get_sort_key(right))


def _compare_lexicographically(pairs: Iterable[tuple[Value, Value]], default: int) -> int | None:
    return next((sign for sign in starmap(_compare_values, pairs) if sign != 0), default)


def _compare_keys(left: SortKey, right: SortKey) -> int:
    return (left > right) - (left < right)


def _get_float_sort_key(number: float) -> SortKey:
    """Sort NaN directly after infinity, and -0.0 directly after all negative numbers."""
    if number != number:
        return math.inf, 1
    if number == 0 and math.copysign(1, number) < 0:
        return -math.ulp(0), 1
    return (number,)


def _get_map_sort_key(entries: dict[str, Value]) -> SortKey:
    keys = sorted(entries)
    return len(keys), keys, [get_sort_key(entries[key]) for key in keys]


_SORT_KEY_FUNCTIONS: dict[type, Callable[[Value], Iterable[Value]]] = {
    type(None): lambda _: (),
    bool: lambda flag: (flag,),
    float: _get_float_sort_key,
    dict: _get_map_sort_key,
    Node: lambda node: (node.id,),
    Relationship: lambda relationship: (relationship.id,),
    Path: lambda path: (
        path.nodes[0].id,
        *(relationship.id for relationship in path.relationships),
    ),
    Point: lambda point: (point.srid, *map(_get_float_sort_key, point.coordinates)),
    **dict.fromkeys(LIST_TYPES, lambda items: map(get_sort_key, convert_to_list(items))),
}
