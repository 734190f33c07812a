"""`apoc.convert.*`: JSON conversion and lenient casts."""

import json
import math
from collections.abc import Mapping

import msgspec

from boltproxy.errors import CypherArgumentError, UnsupportedFeatureError
from boltproxy.procedures.apoc.convention import Map, function
from boltproxy.procedures.apoc.lists import deduplicate_items
from boltproxy.values import Node, Path, Point, Relationship, Value
from boltproxy.values.formatting import describe_value, format_literal, to_string
from boltproxy.values.subscripts import get_properties, get_property
from boltproxy.values.types import ANY, LIST, MAP, STRING, convert_to_list


@function("convert.toJson", STRING, value=ANY)
def to_json(value: Value) -> str:
    """Serialize the value as JSON."""
    return msgspec.json.encode(_to_json_value(value)).decode()


@function("convert.fromJsonMap", MAP, map=STRING, path=(STRING, ""))
def parse_json_map(text: str, path: str) -> Value:
    """Parse a JSON object into a map."""
    return _parse_json(text, path, dict, "object")


@function("convert.fromJsonList", LIST, list=STRING, path=(STRING, ""))
def parse_json_list(text: str, path: str) -> Value:
    """Parse a JSON array into a list."""
    return _parse_json(text, path, list, "array")


@function("convert.toMap", MAP, map=ANY)
def to_map(value: Value) -> Map | None:
    """Convert a map, node or relationship to a map. Any other value returns null."""
    return get_properties(value) if type(value) in (dict, Node, Relationship) else None


@function("convert.toList", LIST, value=ANY)
def to_list(value: Value) -> list[Value] | None:
    """Convert a value to a list.

    A path becomes its alternating nodes and relationships, and a scalar a one-element list.
    """
    if type(value) is Path:
        hops = zip(value.relationships, value.nodes[1:], strict=True)
        return [value.nodes[0], *(element for hop in hops for element in hop)]
    return None if value is None else convert_to_list(value)


@function("convert.toSet", LIST, list=ANY)
def to_set(value: Value) -> list[Value] | None:
    """Convert a value to a list as apoc.convert.toList does, and remove duplicates."""
    items = to_list(value)
    return items and deduplicate_items(items)


def _parse_json(text: str, path: str, expected_type: type, json_type_name: str) -> Value:
    if path not in ("", "$"):
        raise UnsupportedFeatureError(
            f"JSON paths in apoc.convert (path={path!r}). Omit `path`, and access the result by "
            "key or index."
        )
    try:
        value = json.loads(text, parse_int=_parse_integer, strict=False)
        msgspec.json.encode(value)  # rejects unpaired surrogates, which are invalid in strings
    except (ValueError, RecursionError) as error:
        raise CypherArgumentError(
            f"Can't convert {describe_value(text)} from JSON: {error}"
        ) from None
    if value is not None and type(value) is not expected_type:
        raise CypherArgumentError(
            f"Can't convert {describe_value(text)}: it is not a JSON {json_type_name}"
        )
    return value


def _parse_integer(digits: str) -> int | float:
    number = int(digits)
    return number if -(2**63) <= number < 2**63 else float(digits)


def _to_json_value(value: Value) -> Value:
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return (
                msgspec.Raw(format_literal(value))
                if math.isfinite(value)
                else format_literal(value)
            )
        case list() | bytes():
            return list(map(_to_json_value, convert_to_list(value)))
        case dict():
            return {key: _to_json_value(item) for key, item in value.items()}
        case Point():
            return _convert_point(value)
        case Node():
            return _build_entity_json({"type": "node", "labels": sorted(value.labels)}, value)
        case Path():
            nodes = {node.id: node for node in value.nodes}
            return [
                _to_json_value(element)
                if type(element) is Node
                else _convert_relationship(element, nodes)
                for element in to_list(value) or ()
            ]
        case Relationship():
            raise UnsupportedFeatureError(
                "a relationship outside a path as JSON. Pass properties(r) or a path"
            )
    return to_string(value)


def _convert_relationship(relationship: Relationship, nodes: Mapping[int, Node]) -> Map:
    endpoints = {
        "start": _to_json_value(nodes[relationship.source]),
        "end": _to_json_value(nodes[relationship.target]),
    }
    return _build_entity_json(
        {"type": "relationship", "label": relationship.type, **endpoints}, relationship
    )


def _build_entity_json(header: Map, entity: Node | Relationship) -> Map:
    fields = {"id": str(entity.id), **header, "properties": _to_json_value(entity.properties)}
    return {key: value for key, value in fields.items() if value}


def _convert_point(point: Point) -> Map:
    crs = get_property(point, "crs")
    axes = ("latitude", "longitude", "height") if crs.startswith("wgs") else ("x", "y", "z")
    present_axes = axes if crs.endswith("3d") else axes[:2]
    coordinates = {axis: _to_json_value(get_property(point, axis)) for axis in present_axes}
    return {"crs": crs} | dict.fromkeys(axes) | coordinates
