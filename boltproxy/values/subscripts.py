"""Property access, subscripts and slices: `v.key`, `v[i]` and `v[i..j]`."""

from boltproxy.errors import CypherTypeError, StatusError
from boltproxy.status import Status
from boltproxy.values import Entity, Node, Point, Relationship, Value, spatial, temporal
from boltproxy.values.arithmetic import truncate_to_integer
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import LIST_TYPES, NUMBER_TYPES, TEMPORAL_TYPES, convert_to_list


def get_property(value: Value, key: str) -> Value:
    value_type = type(value)
    if value_type is Node or value_type is Relationship:
        if value.deleted:
            raise build_deleted_entity_error(value)
        return value.properties.get(key)
    if value_type is dict:
        return value.get(key)
    if value is None:
        return None
    if value_type is Point:
        return spatial.get_component(value, key)
    if value_type in TEMPORAL_TYPES:
        return temporal.get_component(value, key)
    raise _build_map_expected_error(value)


def get_properties(value: Value) -> dict[str, Value] | None:
    """Return `value` if it is a map or null, or a snapshot of its properties if it is an entity."""
    value_type = type(value)
    if value_type is dict or value is None:
        return value  # type: ignore[no-any-return]
    if value_type is not Node and value_type is not Relationship:
        raise _build_map_expected_error(value)
    if not value.deleted:
        return dict(value.properties)
    if value_type is Node:
        return {}
    raise build_deleted_entity_error(value)


def get_element(container: Value, index: Value) -> Value:
    if container is None or index is None:
        return None
    if type(container) in LIST_TYPES:
        if type(index) is not int:
            raise CypherTypeError(f"A list index must be an INTEGER, not {describe_value(index)}")
        return (
            convert_to_list(container)[index] if -len(container) <= index < len(container) else None
        )
    if type(container) not in (dict, Node, Relationship):
        raise CypherTypeError(f"{describe_value(container)} is not a collection or a map")
    if type(index) is not str:
        raise CypherTypeError(f"A map key must be a STRING, not {describe_value(index)}")
    return get_property(container, index)


def slice_list(items: Value, start: Value, end: Value) -> list[Value] | None:
    if items is None or start is None or end is None:
        return None
    return convert_to_list(items)[_to_slice_bound(start) : _to_slice_bound(end)]


def build_deleted_entity_error(entity: Entity) -> StatusError:
    return StatusError(
        f"{type(entity).__name__} with id {entity.id} has been deleted in this transaction",
        status=Status.ENTITY_NOT_FOUND,
    )


def _to_slice_bound(value: Value) -> int:
    if type(value) not in NUMBER_TYPES:
        raise CypherTypeError(f"A slice bound must be a number, not {describe_value(value)}")
    return truncate_to_integer(value)


def _build_map_expected_error(value: Value) -> CypherTypeError:
    return CypherTypeError(f"Type mismatch: expected a map but was {describe_value(value)}")
