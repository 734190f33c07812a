"""Planner-generated expressions that have no Cypher syntax."""

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.cypher.ast.base import define_node
from boltproxy.cypher.functions import get_overloads
from boltproxy.planner.logical.operators import Filter, LogicalOperator, SubqueryExpression

# The row variables in which LOAD CSV stores the results of these functions.
CSV_FUNCTIONS = {"file": "@file", "linenumber": "@line"}


@define_node
class ResolvedVariable(ast.Expression):
    """A variable that already has its plan name, inside an unresolved expression."""

    name: str


@define_node
class AsEntity(ast.Expression):
    """The value of `operand`, which must be null or an entity of type `kind`."""

    kind: EntityKind
    operand: ast.Expression


@define_node
class EntityId(ast.Expression):
    """The id that an ``id()`` or ``elementId()`` value denotes, or with `is_list` a list of ids."""

    operand: ast.Expression
    prefix: str | None = None  # of an element id
    is_list: bool = False


@define_node
class EndpointId(ast.Expression):
    relationship: ast.Expression
    is_source: bool


@define_node
class EmbeddingDigest(ast.Expression):
    """The digest of the embedding in a property, or null if it is absent or unavailable."""

    entity: ast.Variable
    key: str


@define_node
class DegreeLookup(ast.Expression):
    """A node's count in a degree table. Null if it has no entry, or outside PostgreSQL."""

    table: ast.Variable
    node: ast.Expression


@define_node
class RegionBound(ast.Expression):
    """A point that sorts before all points in a region, or with `is_upper` after them.

    The region is a box between two corners, or with `is_circle` a center and a radius. The value is
    null if the region is invalid.
    """

    first: ast.Expression
    second: ast.Expression
    is_circle: bool
    is_upper: bool


@define_node
class DeferredResult(ast.Expression):
    """The result that an earlier operator stored in `variable`: a value, or an error to raise."""

    variable: ast.Variable


@define_node
class VirtualEndpoint(ast.Expression):
    """An endpoint of a virtual relationship, or null for a stored relationship."""

    relationship: ast.Expression
    is_source: bool


@define_node
class LabelNames(ast.Expression):
    """The operand of ``$(...)`` as a list of valid names."""

    operand: ast.Expression


@define_node
class DisjointRelationships(ast.Expression):
    """Whether two relationships, or lists of relationships, have none in common."""

    left: ast.Variable
    right: ast.Variable


@define_node
class PathSegment(ast.SyntaxNode):
    """One relationship and the node after it, or a variable-length pattern's two lists."""

    relationships: ast.Variable
    nodes: ast.Variable
    is_variable_length: bool


@define_node
class PathConstructor(ast.Expression):
    start: ast.Variable
    segments: tuple[PathSegment, ...]
    ids_only: bool = False  # only the ids of its entities are read


@define_node
class ListAggregate(ast.Expression):
    """An aggregate function applied to a list that PostgreSQL collected."""

    function: str
    values: ast.Variable
    distinct: bool


def build_node_reference(name: str) -> ast.Expression:
    return AsEntity(EntityKind.NODE, ast.Variable(name))


def build_function_call(function: str, *arguments: ast.Expression) -> ast.FunctionCall:
    return ast.FunctionCall(ast.Name(function), arguments)


def collect_variable_names(node: ast.SyntaxNode) -> set[str]:
    """Return the names of all variables that are read at or below `node`."""
    return {child.name for child in ast.walk_tree(node) if type(child) is ast.Variable}


def get_leading_labels(operators: list[LogicalOperator], node: str) -> list[str]:
    """Return the labels that the leading single-label filters in `operators` require of `node`."""
    labels = []
    for operator in operators:
        match operator:
            case Filter(ast.HasLabels(ast.Variable(name), ast.Label(label))) if name == node:
                labels.append(label)
            case _:
                break
    return labels


def is_row_independent(node: ast.SyntaxNode) -> bool:
    """Return whether `node` reads nothing from the row that it is evaluated for."""
    return not any(
        isinstance(child, ast.Variable | ast.CaseSubject | SubqueryExpression)
        or (type(child) is ast.FunctionCall and child.name.text.lower() in CSV_FUNCTIONS)
        for child in ast.walk_tree(node)
    )


def is_volatile(node: ast.SyntaxNode) -> bool:
    """Return whether two evaluations of `node` can produce different values."""
    return any(
        type(child) is ast.FunctionCall
        and any(overload.volatile for overload in get_overloads(child.name.text))
        for child in ast.walk_tree(node)
    )


def replace_variable[S: ast.SyntaxNode](
    node: S, variable: ast.Variable, replacement: ast.Expression
) -> S:
    return ast.rewrite_tree(node, lambda part: replacement if part == variable else None)
