"""Convert between Cypher values and the extension's JSON. No I/O is performed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from boltproxy.engine.ontological.errors import UnsupportedByExtensionError
from boltproxy.engine.ontological.ontology import Ontology
from boltproxy.values import Node, Path, Relationship, Value
from boltproxy.values.formatting import describe_value

# These mark an object as a node or relationship.
RESERVED_KEYS = frozenset({"_id", "_type", "_src", "_dst"})

_INT64_RANGE = range(-(2**63), 2**63)


def encode_parameters(parameters: Mapping[str, Value]) -> bytes:
    for name, value in parameters.items():
        pending = [value]
        while pending:
            element = pending.pop()
            if type(element) is list:
                pending += element
            elif type(element) is dict and RESERVED_KEYS.isdisjoint(element):
                pending += *element, *element.values()
            elif not _is_json_encodable(element):
                reason = f"the extension's JSON cannot carry {describe_value(element)}"
                raise UnsupportedByExtensionError(f"the parameter ${name}", reason)
    return msgspec.json.encode(parameters)


def decode_value(value: Any, ontology: Ontology) -> Value:
    value_type = type(value)
    if value_type is list:
        return [decode_value(item, ontology) for item in value]
    if value_type is dict:
        if "_id" in value and "_type" in value:
            return _decode_entity(value, ontology)
        return {key: decode_value(item, ontology) for key, item in value.items()}
    return float(value) if value_type is int and value not in _INT64_RANGE else value


def decode_property(type_: str, key: str, value: Any, ontology: Ontology) -> Value:
    """Decode the `value` of property `key` on `type_`.

    PostgreSQL's JSON encodes an integral float as an integer, and a vector as a string.
    """
    if type(value) is str and (type_, key) in ontology.vector_properties:
        return msgspec.json.decode(value, type=list[float])
    if type(value) is int and (type_, key) in ontology.float_properties:
        return float(value)
    return decode_value(value, ontology)


def build_path(
    start: int, relationships: Sequence[Relationship], nodes: Mapping[int, Node]
) -> Path:
    node_ids = [start]
    for relationship in relationships:
        node_ids.append(
            relationship.target if relationship.source == node_ids[-1] else relationship.source
        )
    return Path(tuple(nodes[id] for id in node_ids), tuple(relationships))


def _decode_entity(fields: dict[str, Any], ontology: Ontology) -> Node | Relationship:
    type_ = fields["_type"]
    properties = {
        key: decode_property(type_, key, value, ontology)
        for key, value in fields.items()
        if value is not None and key not in RESERVED_KEYS
    }
    if "_src" in fields:
        return Relationship(fields["_id"], type_, fields["_src"], fields["_dst"], properties)
    return Node(fields["_id"], ontology.declarations.expand_ancestors([type_]), properties)


def _is_json_encodable(value: Value) -> bool:
    if type(value) is float:
        return math.isfinite(value) and str(value) != "-0.0"
    if type(value) is str:
        return "\0" not in value
    return value is None or type(value) in (bool, int)
