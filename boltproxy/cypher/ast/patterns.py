"""Graph patterns, and the expressions that contain a pattern or a subquery."""

from enum import Enum

from boltproxy.cypher.ast.base import Expression, Query, SyntaxNode, define_node
from boltproxy.cypher.ast.expressions import LabelExpression, MapLiteral, Parameter, Variable


class Direction(Enum):
    RIGHT = "->"
    LEFT = "<-"
    EITHER = "-"

    def reverse(self) -> Direction:
        if self is Direction.EITHER:
            return self
        return Direction.LEFT if self is Direction.RIGHT else Direction.RIGHT


@define_node
class Quantifier(SyntaxNode):
    """``*2..5``, ``{2,5}``, ``+`` or ``*``, with the default lower bound filled in."""

    lower: int
    upper: int | None  # None: unbounded, with no implicit limit


@define_node
class NodePattern(SyntaxNode):
    variable: Variable | None = None
    labels: LabelExpression | None = None
    properties: MapLiteral | Parameter | None = None
    where: Expression | None = None


@define_node
class RelationshipPattern(SyntaxNode):
    """A relationship pattern, whose span covers the whole arrow."""

    direction: Direction
    variable: Variable | None = None
    types: LabelExpression | None = None
    properties: MapLiteral | Parameter | None = None
    where: Expression | None = None
    length: Quantifier | None = None  # -[*1..3]->
    quantifier: Quantifier | None = None  # -[]->{1,3}


@define_node
class Selector(SyntaxNode):
    """A path selector: which paths to keep for each pair of endpoints.

    `ANY SHORTEST` is SHORTEST 1, `ALL SHORTEST` is GROUPS 1, and plain `ALL` has no node.
    """

    kind: str  # ANY SHORTEST GROUPS, or the function: shortestPath allShortestPaths
    count: int = 1


@define_node
class PathPattern(SyntaxNode):
    """A path's elements in source order. A group may be adjacent to a node or another group."""

    elements: tuple[PathPart, ...]
    variable: Variable | None = None
    selector: Selector | None = None


@define_node
class PathGroup(SyntaxNode):
    """A path in parentheses: ``((a)-->(b) WHERE a.x < b.x){1,3}``."""

    path: PathPattern
    where: Expression | None
    quantifier: Quantifier | None


PathPart = NodePattern | RelationshipPattern | PathGroup


@define_node
class PatternPredicate(Expression):
    """A pattern used as a predicate, as in `WHERE (a)-->(b)` or `exists((a)-->(b))`."""

    pattern: PathPattern


@define_node
class ShortestPathExpression(Expression):
    """``shortestPath(...)`` or ``allShortestPaths(...)`` outside MATCH."""

    pattern: PathPattern


@define_node
class PatternComprehension(Expression):
    pattern: PathPattern
    where: Expression | None
    projection: Expression


@define_node
class Subquery(Expression):
    """An EXISTS, COUNT or COLLECT subquery. A pattern-only body is parsed as one MATCH."""

    kind: str  # EXISTS COUNT COLLECT
    query: Query
