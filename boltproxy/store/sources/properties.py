"""Neo4j's rules for property values and token names, and the catalog's type names."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import countOf

from boltproxy.errors import CypherTypeError, StatusError
from boltproxy.status import Status
from boltproxy.values import Date, DateTime, Duration, LocalDateTime, LocalTime, Point, Time, Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.map_columns import iter_map_values

# These names are part of the storage format: the change log stores them, and the SQL function
# type_name returns them.
SCALAR_TYPES: dict[type, str] = {
    bool: "BOOLEAN",
    int: "INTEGER",
    float: "FLOAT",
    str: "STRING",
    Date: "DATE",
    LocalTime: "LOCAL TIME",
    Time: "ZONED TIME",
    LocalDateTime: "LOCAL DATETIME",
    DateTime: "ZONED DATETIME",
    Duration: "DURATION",
    Point: "POINT",
}
EMPTY_LIST_TYPE = "LIST<NOTHING>"
VECTOR_TYPES = frozenset({"LIST<FLOAT>", "LIST<INTEGER>"})
SEARCHABLE_TYPES = VECTOR_TYPES | {"STRING", "LIST<STRING>", EMPTY_LIST_TYPE}

_MAX_LABEL_BYTES = 2000  # a label must fit in an index entry


def to_storable(value: Value) -> Value:
    """Validate the non-null `value` and return it as it is stored in a property."""
    value_type = type(value)
    if value_type in SCALAR_TYPES or value_type is bytes:
        return value
    if value_type is not list:
        raise _build_non_primitive_error(value)
    if countOf(map(type, value), float) == len(value):  # fast path for embeddings
        return value
    item_types = set(map(type, value))
    if not item_types.issubset(SCALAR_TYPES):
        invalid_item = next(item for item in value if type(item) not in SCALAR_TYPES)
        if invalid_item is None:
            raise _build_collection_error("null values")
        if type(invalid_item) in (list, bytes):
            raise _build_collection_error("collections")
        raise _build_non_primitive_error(invalid_item)
    if item_types == {int, float}:
        return list(map(float, value))
    if len(item_types) > 1:
        raise _build_collection_error(
            " and ".join(sorted(SCALAR_TYPES[k] for k in item_types)) + " values"
        )
    if Point in item_types and len({point.srid for point in value}) > 1:
        raise _build_collection_error("point values with different CRS")
    return value


def has_only_plain_entries(maps: Sequence[Mapping[str, Value]]) -> bool:
    """Return whether `maps` can be stored unchanged: all keys are valid and all values scalar."""
    are_scalars = SCALAR_TYPES.keys() >= set(map(type, iter_map_values(maps)))
    return are_scalars and all(map(_is_valid_name, set().union(*maps)))


def to_storable_map(properties: Mapping[str, Value]) -> dict[str, Value]:
    """Validate `properties` and return the map to store for a new entity, without nulls."""
    stored = {}
    for key, value in properties.items():
        if value is not None:
            check_key(key)
            stored[key] = to_storable(value)
    return stored


def get_type_name(value: Value) -> str:
    """Return the catalog's type name for the storable `value`."""
    if name := SCALAR_TYPES.get(type(value)):
        return name
    return f"LIST<{SCALAR_TYPES[type(value[0])]}>" if value else EMPTY_LIST_TYPE


@lru_cache(maxsize=4096)
def check_key(name: str) -> None:
    if not _is_valid_name(name):
        raise StatusError(
            f"'{name}' is not a valid token name. "
            "Token names cannot be empty or contain any null-bytes.",
            status=Status.TOKEN_NAME_ERROR,
        )


@lru_cache(maxsize=4096)
def check_label(name: str) -> None:
    """Check a label or a relationship type."""
    check_key(name)
    if len(name.encode(errors="replace")) > _MAX_LABEL_BYTES:
        raise StatusError(
            f"The label or type '{name[:40]}...' is longer than {_MAX_LABEL_BYTES} bytes.",
            status=Status.TOKEN_NAME_ERROR,
        )


def _is_valid_name(text: str) -> bool:
    return bool(text) and "\0" not in text


def _build_non_primitive_error(value: Value) -> CypherTypeError:
    return CypherTypeError(
        "Property values can only be of primitive types or arrays thereof. "
        f"Encountered: {describe_value(value)}."
    )


def _build_collection_error(contents: str) -> CypherTypeError:
    return CypherTypeError(f"Collections containing {contents} can not be stored in properties.")
