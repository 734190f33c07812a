"""Functions on nodes, relationships and paths. Those that read the graph expand to subqueries."""

from boltproxy.cypher import ast
from boltproxy.cypher.functions.registry import FunctionOverload, register_overload
from boltproxy.cypher.parser import parse_statement
from boltproxy.cypher.signatures import Field
from boltproxy.errors import Span, UnsupportedFeatureError
from boltproxy.procedures.apoc.convention import Map, function
from boltproxy.procedures.apoc.conversions import to_list, to_map
from boltproxy.procedures.apoc.cypher_fragments import parse_relationship_filter
from boltproxy.values import Node, Path, Relationship, Value
from boltproxy.values.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    NODE,
    PATH,
    RELATIONSHIP,
    STRING,
    build_list_type,
)


@function("any.properties", MAP, nulls="keys", object=ANY, keys=(build_list_type(STRING), None))
def get_properties(value: Value, keys: list[str] | None) -> Map | None:
    """Return all or selected properties of a map, node or relationship."""
    all_properties = to_map(value)
    return all_properties and {
        key: item for key, item in all_properties.items() if keys is None or key in keys
    }


@function("any.property", ANY, object=ANY, key=STRING)
def get_property_value(value: Value, key: str) -> Value:
    """Return one property of a map, node or relationship."""
    return (to_map(value) or {}).get(key)


@function("node.id", INTEGER, node=NODE)
@function("rel.id", INTEGER, rel=RELATIONSHIP)
def get_entity_id(entity: Node | Relationship) -> int:
    """Return the id of the entity."""
    return entity.id


@function("node.labels", LIST, node=NODE)
def list_labels(node: Node) -> list[str]:
    """Return the labels of the node."""
    return list(node.labels)


@function("rel.type", STRING, rel=RELATIONSHIP)
def get_relationship_type(relationship: Relationship) -> str:
    """Return the type of the relationship."""
    return relationship.type


@function("label.exists", BOOLEAN, node=ANY, label=STRING)
def has_label(value: Value, name: str) -> bool:
    """Return whether a node has this label, or a relationship has this type."""
    if type(value) is Node:
        return name in value.labels
    return type(value) is Relationship and value.type == name


@function("path.elements", LIST, path=PATH)
def list_path_elements(path: Path) -> list[Value] | None:
    """Return the alternating nodes and relationships of the path."""
    return to_list(path)


@function("path.slice", PATH, path=PATH, offset=(INTEGER, 0), length=(INTEGER, -1))
def slice_path(path: Path, offset: int, length: int) -> Path:
    """Return the subpath that starts at `offset` and has `length` relationships."""
    start = min(max(offset, 0), len(path.relationships))
    relationships = path.relationships[start:][: None if length == -1 else max(length, 0)]
    return Path(path.nodes[start : start + len(relationships) + 1], relationships)


def _register_subquery_function(
    name: str, keyword: str, description: str, arrow: str = "", nodes: tuple[str, ...] = ("node",)
) -> None:
    """Register the function `name`, which expands to a COUNT or EXISTS subquery.

    The subquery matches the relationships of one node, or those between two `nodes`.
    """
    returns, separator = (INTEGER, " + ") if keyword == "COUNT" else (BOOLEAN, " OR ")

    def expand_call(call: ast.FunctionCall) -> ast.Expression:
        match call.arguments[len(nodes) :]:
            case ():
                types = ""
            case (ast.Literal(str() as types),):
                pass
            case _:
                raise UnsupportedFeatureError(
                    f"computed relationship types in {name}. Pass the types as a string literal.",
                    span=call.span,
                )
        first, *second = nodes
        patterns = (
            f"({first}){hop}({''.join(second)})" for hop in parse_relationship_filter(arrow + types)
        )
        text = separator.join(f"{keyword} {{ {pattern} }}" for pattern in patterns)
        text = f"CASE WHEN {first} IS NOT NULL THEN {text} END"
        return _instantiate_template(
            text, dict(zip(nodes, call.arguments, strict=False)), call.span
        )

    parameters = (*(Field(node, NODE) for node in nodes), Field("relTypes", STRING, ""))
    register_overload(
        FunctionOverload(name, parameters, returns, None, description, "", expansion=expand_call)
    )


def _instantiate_template(
    text: str, arguments: dict[str, ast.Expression], span: Span
) -> ast.Expression:
    """Parse the expression `text` and substitute `arguments` for its variables by name."""
    for name, argument in arguments.items():
        if type(argument) is not ast.Variable:  # a pattern accepts only a variable
            text = f"[{name} IN [${name}] | {text}][0]"

    def substitute_argument(node: ast.SyntaxNode) -> ast.SyntaxNode | None:
        if type(node) is ast.Parameter:
            return arguments[node.name]
        if type(node) is not ast.Variable:
            return None
        argument = arguments.get(node.name)
        return (
            argument if type(argument) is ast.Variable else ast.Variable(f"@{node.name}", span=span)
        )

    syntax_nodes = ast.walk_tree(parse_statement(f"RETURN {text}"))
    item = next(
        syntax_node for syntax_node in syntax_nodes if type(syntax_node) is ast.ProjectionItem
    )
    return ast.rewrite_tree(item.expression, substitute_argument)


_register_subquery_function("apoc.node.degree", "COUNT", "Count the relationships of a node.")
_register_subquery_function("apoc.node.degree.in", "COUNT", "Count incoming relationships.", "<")
_register_subquery_function("apoc.node.degree.out", "COUNT", "Count outgoing relationships.", ">")
_register_subquery_function(
    "apoc.node.relationship.exists", "EXISTS", "Return whether a node has a relationship."
)
_register_subquery_function(
    "apoc.nodes.connected",
    "EXISTS",
    "Return whether a relationship connects two nodes.",
    nodes=("startNode", "endNode"),
)
