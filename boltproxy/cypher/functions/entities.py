"""Functions of nodes, relationships and paths."""

from boltproxy.cypher.functions.registry import FunctionOverload, function, register_overload
from boltproxy.cypher.signatures import Field
from boltproxy.values import Entity, Node, Path, Relationship, Value
from boltproxy.values.subscripts import build_deleted_entity_error, get_properties
from boltproxy.values.types import INTEGER, MAP, NODE, PATH, RELATIONSHIP, STRING, build_list_type

_ENTITY_INPUT = (Field("input", NODE | RELATIONSHIP),)
_MAP_LIKE_INPUT = (Field("input", NODE | RELATIONSHIP | MAP),)
_RELATIONSHIP_INPUT = (Field("input", RELATIONSHIP),)
_PATH_INPUT = (Field("input", PATH),)

# A relationship stores only the ids of its endpoints, so the evaluator must fetch the nodes.
register_overload(
    FunctionOverload(
        "startNode", _RELATIONSHIP_INPUT, NODE, None, "The start node of a relationship."
    )
)
register_overload(
    FunctionOverload("endNode", _RELATIONSHIP_INPUT, NODE, None, "The end node of a relationship.")
)


@function("id", _ENTITY_INPUT, INTEGER)
def get_entity_id(entity: Entity) -> int:
    """The integer id of a node or relationship."""
    return entity.id


@function("elementId", _ENTITY_INPUT, STRING)
def get_element_id(entity: Entity) -> str:
    """The string id of a node or relationship."""
    return entity.element_id


@function("labels", [Field("input", NODE)], build_list_type(STRING), category="List")
def list_labels(node: Node) -> list[str]:
    """The node's labels."""
    if node.deleted:
        raise build_deleted_entity_error(node)
    return list(node.labels)


@function("type", _RELATIONSHIP_INPUT, STRING)
def get_relationship_type(relationship: Relationship) -> str:
    """The relationship's type."""
    return relationship.type


@function("properties", _MAP_LIKE_INPUT, MAP)
def get_property_map(value: Value) -> Value:
    """The properties of a node or relationship, as a map."""
    return get_properties(value)


@function("keys", _MAP_LIKE_INPUT, build_list_type(STRING), category="List")
def list_keys(value: Value) -> list[str]:
    """The property keys of a node or relationship, or the keys of a map."""
    return list(get_property_map(value))


@function("length", _PATH_INPUT, INTEGER)
def get_path_length(path: Path) -> int:
    """The number of relationships in the path."""
    return len(path.relationships)


@function("nodes", _PATH_INPUT, build_list_type(NODE), category="List")
def list_path_nodes(path: Path) -> list[Node]:
    """The path's nodes, in order."""
    return list(path.nodes)


@function("relationships", _PATH_INPUT, build_list_type(RELATIONSHIP), category="List")
def list_path_relationships(path: Path) -> list[Relationship]:
    """The path's relationships, in order."""
    return list(path.relationships)
