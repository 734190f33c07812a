"""The structures of graph, temporal and spatial values, in each Bolt version's format.

The server can send all of them. A client may send only the temporal and spatial ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.packstream.errors import MalformedInputError
from boltproxy.status import Status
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
from boltproxy.values.graph import format_node_element_id
from boltproxy.values.spatial import build_point
from boltproxy.values.temporal.decomposition import build_local_datetime
from boltproxy.values.temporal.durations import build_exact_duration
from boltproxy.values.temporal.gregorian import (
    MAX_DAY,
    MIN_DAY,
    NANOS_PER_DAY,
    NANOS_PER_SECOND,
)
from boltproxy.values.temporal.zones import (
    Zone,
    build_datetime_from_epoch_seconds,
    build_datetime_from_local_seconds,
    parse_zone,
)

NODE, RELATIONSHIP, UNBOUND_RELATIONSHIP, PATH = b"NRrP"
DATE, TIME, LOCAL_TIME, LOCAL_DATETIME, DURATION = b"DTtdE"
DATETIME, DATETIME_IN_ZONE, LEGACY_DATETIME, LEGACY_DATETIME_IN_ZONE = b"IiFf"
POINT_2D, POINT_3D, VECTOR = b"XYV"


@dataclass(frozen=True, slots=True)
class StructureFormat:
    """The structure encodings that differ between Bolt versions."""

    element_ids: bool = True
    utc_datetimes: bool = True  # if false, a datetime's seconds are in local time


@dataclass(frozen=True, slots=True)
class Structure:
    """An uninterpreted PackStream structure."""

    tag: int
    fields: Sequence[Value]


_TagAndFields = tuple[int, Sequence[Value]]


def _encode_node(node: Node, structure_format: StructureFormat) -> _TagAndFields:
    if structure_format.element_ids:
        return NODE, (node.id, node.labels, node.properties, format_node_element_id(node.id))
    return NODE, (node.id, node.labels, node.properties)


def _encode_relationship(
    relationship: Relationship, structure_format: StructureFormat
) -> _TagAndFields:
    source, target = relationship.source, relationship.target
    fields = [relationship.id, source, target, relationship.type, relationship.properties]
    if structure_format.element_ids:
        fields += (
            relationship.element_id,
            format_node_element_id(source),
            format_node_element_id(target),
        )
    return RELATIONSHIP, fields


def _encode_unbound_relationship(
    relationship: Relationship, structure_format: StructureFormat
) -> Structure:
    fields = [relationship.id, relationship.type, relationship.properties]
    if structure_format.element_ids:
        fields.append(relationship.element_id)
    return Structure(UNBOUND_RELATIONSHIP, fields)


def _encode_path(path: Path, structure_format: StructureFormat) -> _TagAndFields:
    """Encode each entity once, then the indices: relationships from 1, negative if reversed."""
    nodes = {path.nodes[0]: 0}
    relationships: dict[Relationship, int] = {}
    indices: list[int] = []
    for relationship, node in zip(path.relationships, path.nodes[1:], strict=True):
        number = relationships.setdefault(relationship, len(relationships) + 1)
        indices.append(number if relationship.target == node.id else -number)
        indices.append(nodes.setdefault(node, len(nodes)))
    return PATH, (
        list(nodes),
        [
            _encode_unbound_relationship(relationship, structure_format)
            for relationship in relationships
        ],
        indices,
    )


def _encode_datetime(value: DateTime, structure_format: StructureFormat) -> _TagAndFields:
    if structure_format.utc_datetimes:
        seconds, with_offset, with_zone = value.seconds, DATETIME, DATETIME_IN_ZONE
    else:
        seconds = value.seconds + value.offset
        with_offset, with_zone = LEGACY_DATETIME, LEGACY_DATETIME_IN_ZONE
    if value.zone is None:
        return with_offset, (seconds, value.nanoseconds, value.offset)
    return with_zone, (seconds, value.nanoseconds, value.zone)


def _encode_point(point: Point, _: StructureFormat) -> _TagAndFields:
    tag = POINT_2D if len(point.coordinates) == 2 else POINT_3D
    return tag, (point.srid, *map(float, point.coordinates))


STRUCTURE_ENCODERS: dict[type, Callable[[Value, StructureFormat], _TagAndFields]] = {
    Node: _encode_node,
    Relationship: _encode_relationship,
    Path: _encode_path,
    Date: lambda value, _: (DATE, (value.days,)),
    Time: lambda value, _: (TIME, (value.nanoseconds, value.offset)),
    LocalTime: lambda value, _: (LOCAL_TIME, (value.nanoseconds,)),
    LocalDateTime: lambda value, _: (LOCAL_DATETIME, (value.seconds, value.nanoseconds)),
    DateTime: _encode_datetime,
    Duration: lambda value, _: (
        DURATION,
        (value.months, value.days, value.seconds, value.nanoseconds),
    ),
    Point: _encode_point,
    Structure: lambda value, _: (value.tag, value.fields),
}

_DAYS = range(MIN_DAY, MAX_DAY + 1)
_TIME_OF_DAY = range(NANOS_PER_DAY)
_OFFSET = range(-18 * 3600, 18 * 3600 + 1)


class _StructureSchema(NamedTuple):
    name: str
    build: Callable[..., Value]
    fields: dict[str, type | range]  # the allowed type or range of each field


def _decode_local_datetime(seconds: int, nanoseconds: int) -> LocalDateTime:
    return build_local_datetime(days=0, nanoseconds=seconds * NANOS_PER_SECOND + nanoseconds)


def _decode_datetime(
    build_datetime: Callable[[int, int, Zone], DateTime], seconds: int, nanoseconds: int, zone: Zone
) -> DateTime:
    carry, nanoseconds = divmod(nanoseconds, NANOS_PER_SECOND)
    return build_datetime(
        seconds + carry, nanoseconds, parse_zone(zone) if isinstance(zone, str) else zone
    )


def _decode_duration(months: int, days: int, seconds: int, nanoseconds: int) -> Duration:
    return build_exact_duration(months, days, seconds * NANOS_PER_SECOND + nanoseconds)


def _decode_point(srid: int, *coordinates: float) -> Point:
    return build_point(srid, coordinates)


_SECONDS_FIELDS: dict[str, type | range] = {"seconds": int, "nanoseconds": int}
_OFFSET_FIELDS = _SECONDS_FIELDS | {"offset": _OFFSET}
_ZONE_FIELDS = _SECONDS_FIELDS | {"zone": str}
_POINT_2D_FIELDS: dict[str, type | range] = {"srid": int, "x": float, "y": float}
_SCHEMAS = {
    DATE: _StructureSchema("Date", Date, {"days": _DAYS}),
    TIME: _StructureSchema("Time", Time, {"nanoseconds": _TIME_OF_DAY, "offset": _OFFSET}),
    LOCAL_TIME: _StructureSchema("LocalTime", LocalTime, {"nanoseconds": _TIME_OF_DAY}),
    LOCAL_DATETIME: _StructureSchema("LocalDateTime", _decode_local_datetime, _SECONDS_FIELDS),
    DURATION: _StructureSchema(
        "Duration", _decode_duration, {"months": int, "days": int, **_SECONDS_FIELDS}
    ),
    POINT_2D: _StructureSchema("Point", _decode_point, _POINT_2D_FIELDS),
    POINT_3D: _StructureSchema("Point", _decode_point, _POINT_2D_FIELDS | {"z": float}),
}
_UTC_SCHEMAS = _SCHEMAS | {
    DATETIME: _StructureSchema(
        "DateTime", partial(_decode_datetime, build_datetime_from_epoch_seconds), _OFFSET_FIELDS
    ),
    DATETIME_IN_ZONE: _StructureSchema(
        "DateTime", partial(_decode_datetime, build_datetime_from_epoch_seconds), _ZONE_FIELDS
    ),
}
_LEGACY_SCHEMAS = _SCHEMAS | {
    LEGACY_DATETIME: _StructureSchema(
        "DateTime", partial(_decode_datetime, build_datetime_from_local_seconds), _OFFSET_FIELDS
    ),
    LEGACY_DATETIME_IN_ZONE: _StructureSchema(
        "DateTime", partial(_decode_datetime, build_datetime_from_local_seconds), _ZONE_FIELDS
    ),
}
_UNSUPPORTED_PARAMETERS = {
    NODE: "a node as a parameter: pass its element id",
    RELATIONSHIP: "a relationship as a parameter: pass its element id",
    UNBOUND_RELATIONSHIP: "a relationship as a parameter: pass its element id",
    PATH: "a path as a parameter: pass the element ids of its nodes and relationships",
    VECTOR: "the VECTOR type, which Neo4j 5 does not support either: pass a list of numbers",
}


def decode_parameter(structure_format: StructureFormat, tag: int, fields: list[Value]) -> Value:
    """Validate a structure that a client sent, and return the value that it encodes."""
    schema = (_UTC_SCHEMAS if structure_format.utc_datetimes else _LEGACY_SCHEMAS).get(tag)
    if schema is None:
        if tag in _UNSUPPORTED_PARAMETERS:
            raise UnsupportedFeatureError(_UNSUPPORTED_PARAMETERS[tag])
        raise MalformedInputError(
            f"0x{tag:02X} is not a structure tag in the negotiated Bolt version"
        )
    if len(fields) != len(schema.fields):
        raise MalformedInputError(
            f"A {schema.name} structure requires {len(schema.fields)} fields, got {len(fields)}",
            status=Status.REQUEST_INVALID_FORMAT,
        )
    for value, (name, allowed) in zip(fields, schema.fields.items(), strict=True):
        if type(value) is not (int if isinstance(allowed, range) else allowed):
            raise MalformedInputError(
                f"The field `{name}` of a {schema.name} has the wrong type: expected "
                f"{'int' if isinstance(allowed, range) else allowed.__name__}, got "
                f"{type(value).__name__}"
            )
        if isinstance(allowed, range) and value not in allowed:
            raise MalformedInputError(
                f"The field `{name}` of a {schema.name} is out of range: expected {allowed.start} "
                f"to {allowed.stop - 1}, got {value}"
            )
    try:
        return schema.build(*fields)
    except StatusError as error:
        raise MalformedInputError(f"Invalid {schema.name}: {error.message}") from None
