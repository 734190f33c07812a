"""Bind parameters of a statement: the SQL type that their values share, and their encoding."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.planner.sql.typed_expression import LIST_TYPES, SqlType
from boltproxy.store.sources.encoding import encode_value, is_embedding
from boltproxy.values import Node, Relationship, Value

# The store escapes the first two characters. An escape sequence ends in the third, so a substring
# search could match it there.
_RESERVED_CHARACTERS = re.compile("[\0\1\2\ud800-\udfff]")
_MAX_REPEATED_ITEMS = 2_000_000
_SQL_TYPES = {
    bool: SqlType.BOOLEAN,
    int: SqlType.INTEGER,
    Node: SqlType.NODE,
    Relationship: SqlType.RELATIONSHIP,
}


class BindParameter(NamedTuple):
    """An expression over the statement's input, bound as a value of `sql_type`."""

    expression: ast.Expression
    sql_type: SqlType


def infer_sql_type(values: list[Value], ids_only: bool = False) -> SqlType | None:
    """Return the SQL type that can represent all `values`, or None.

    With `ids_only`, entities need not be read back, so virtual ones are allowed.
    """
    types = set(map(type, values))
    if type(None) in types:
        types.remove(type(None))
        values = [value for value in values if value is not None]
    if not types:
        return SqlType.NULL
    if len(types) == 1:
        (value_type,) = types
        if (
            value_type in (Node, Relationship)
            and not ids_only
            and not _has_only_stored_entities(values)
        ):
            return None
        if value_type in _SQL_TYPES:
            return _SQL_TYPES[value_type]
        if value_type is str and not _RESERVED_CHARACTERS.search("".join(values)):
            return SqlType.STRING
        if value_type is list and _has_too_many_repeated_items(values):
            return None
        if value_type is list and (sql_type := _infer_list_type(values)):
            return sql_type
    if types <= {int, float} and all(map(math.isfinite, values)):
        return SqlType.NUMBER
    return SqlType.VALUE if all(map(encode_value, values)) else None


def _has_too_many_repeated_items(lists: list[list[Value]]) -> bool:
    """Return whether many rows share a long list, which would be sent once per row."""
    item_count = sum(map(len, lists))
    if item_count <= _MAX_REPEATED_ITEMS:
        return False
    return (
        item_count - sum({id(items): len(items) for items in lists}.values()) > _MAX_REPEATED_ITEMS
    )


def _has_only_stored_entities(entities: list[Value]) -> bool:
    """Return whether none of `entities` is virtual. Virtual entities have negative ids."""
    return all(entity.id >= 0 for entity in entities)


def _infer_list_type(lists: list[list[Value]]) -> SqlType | None:
    types = {type(item) for items in lists for item in items}
    if types in ({Node}, {Relationship}) and all(map(_has_only_stored_entities, lists)):
        return LIST_TYPES[_SQL_TYPES[types.pop()]]
    if not any(map(is_embedding, lists)) and all(map(encode_value, lists)):
        return SqlType.LIST
    return None


def get_encoder(sql_type: SqlType) -> Callable[[Value], str]:
    """Return the function that encodes a non-null value as PostgreSQL input of `sql_type`."""
    return _ENCODERS.get(sql_type, _encode_json)


def _encode_json(value: Value) -> str:
    if type(value) is int:  # fast path for the most common key type in a batch
        return str(value)
    encoded = encode_value(value)
    assert encoded, "the inferred SQL type guarantees that the value can be encoded"
    return encoded.decode()


def _encode_id(entity: Node | Relationship) -> str:
    return str(entity.id)


def _encode_ids(entities: list[Node | Relationship]) -> str:
    return f"{{{','.join(map(_encode_id, entities))}}}"


_ENCODERS: dict[SqlType, Callable[[Value], str]] = {
    SqlType.BOOLEAN: str,
    SqlType.INTEGER: str,
    SqlType.STRING: str,
    SqlType.NODE: _encode_id,
    SqlType.RELATIONSHIP: _encode_id,
    SqlType.NODES: _encode_ids,
    SqlType.RELATIONSHIPS: _encode_ids,
}
