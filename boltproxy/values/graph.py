"""Nodes, relationships and paths. Entities are compared by id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True, eq=False)
class Node:
    id: int
    labels: tuple[str, ...]
    properties: dict[str, Any]
    deleted: bool = False  # deleted by the running query, which may still reference it

    @property
    def element_id(self) -> str:
        return format_node_element_id(self.id)

    def __eq__(self, other: object) -> bool:
        return type(other) is Node and other.id == self.id

    def __hash__(self) -> int:
        return self.id


@dataclass(slots=True, eq=False)
class Relationship:
    id: int
    type: str
    source: int
    target: int
    properties: dict[str, Any]
    deleted: bool = False
    virtual_endpoints: tuple[Node, Node] | None = None  # set if created by a procedure, not stored

    @property
    def element_id(self) -> str:
        return f"{RELATIONSHIP_ID_PREFIX}{self.id}"

    def __eq__(self, other: object) -> bool:
        return type(other) is Relationship and other.id == self.id

    def __hash__(self) -> int:
        return ~self.id


@dataclass(frozen=True, slots=True)
class Path:
    """A path in which `relationships[i]` joins `nodes[i]` and `nodes[i + 1]`, in any direction."""

    nodes: tuple[Node, ...]
    relationships: tuple[Relationship, ...]


Entity = Node | Relationship

# Neo4j element ids have three parts, and some clients split them to extract the last one.
NODE_ID_PREFIX = "4:boltproxy:"
RELATIONSHIP_ID_PREFIX = "5:boltproxy:"


def create_virtual_relationship(
    id_: int, type_: str, source: Node, target: Node, properties: dict[str, Any]
) -> Relationship:
    return Relationship(id_, type_, source.id, target.id, properties, False, (source, target))


def format_node_element_id(node_id: int) -> str:
    return f"{NODE_ID_PREFIX}{node_id}"


def map_entities(value: Any, transform: Callable[[Entity], Entity]) -> Any:
    """Return a copy of `value` with `transform` applied to each entity, at any depth."""
    value_type = type(value)
    if value_type is dict:
        return {key: map_entities(item, transform) for key, item in value.items()}
    if value_type is list or value_type is tuple:
        return value_type([map_entities(item, transform) for item in value])
    if value_type is Path:
        return Path(
            map_entities(value.nodes, transform), map_entities(value.relationships, transform)
        )
    return transform(value) if value_type is Node or value_type is Relationship else value
