"""The IN operator for a long list that many rows are tested against."""

from boltproxy.values import Node, Relationship, Value
from boltproxy.values.operators import BINARY_OPERATORS

MIN_HASHED_LIST_LENGTH = 32

_scan_list = BINARY_OPERATORS["IN"]
# For two values of one of these types, Python's equality matches Cypher's.
_HASHABLE_TYPES = (int, str, Node, Relationship)


class InListCache:
    """Converts a list to a set when it is seen twice in a row and its items have one type."""

    __slots__ = ("_hashed", "_last_list")

    def __init__(self) -> None:
        self._last_list: Value = None
        self._hashed: tuple[Value, type | None, set[Value]] = None, None, set()

    def is_in(self, value: Value, items: Value) -> Value:
        if type(items) is list and len(items) >= MIN_HASHED_LIST_LENGTH:
            if items is self._last_list and items is not self._hashed[0]:
                self._hashed = items, *_to_typed_set(items)
            self._last_list = items
            source, item_type, members = self._hashed
            if source is items and type(value) is item_type:
                return value in members
        return _scan_list(value, items)


def _to_typed_set(items: list[Value]) -> tuple[type | None, set[Value]]:
    first, *others = set(map(type, items))
    return (first, set(items)) if first in _HASHABLE_TYPES and not others else (None, set())
