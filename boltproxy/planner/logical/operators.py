"""The logical operators of a plan. Each consumes and produces rows that map variables to values.

Every variable of a plan has a unique name, so there is no shadowing or scoping. An operator names a
variable that it defines with a ``str``, and one that it reads with an `ast.Variable`. Operators are
`ast.SyntaxNode` nodes, so a plan can be traversed like any AST.
"""

from dataclasses import field

from boltproxy.catalog.statistics import Index
from boltproxy.cypher import ast
from boltproxy.cypher.ast.base import define_node


@define_node
class LogicalOperator(ast.SyntaxNode):
    rows: float = field(default=1.0, compare=False, kw_only=True)  # estimated output rows


OperatorSequence = tuple[LogicalOperator, ...]


@define_node
class SubqueryExpression(ast.Expression):
    """A subquery inside an expression. FIRST is the first value of `result`, or null."""

    kind: str  # EXISTS COUNT COLLECT FIRST
    operators: OperatorSequence
    result: ast.Variable | None = None


@define_node
class KeyBound(ast.SyntaxNode):
    key: str
    operator: str  # = < <= > >= IN, STARTS WITH
    value: ast.Expression


@define_node
class IndexSeek(ast.SyntaxNode):
    """Narrows a scan. It may return false positives, so its source filters stay in the plan."""

    index: Index
    bounds: tuple[KeyBound, ...]


@define_node
class IdSeek(ast.SyntaxNode):
    ids: ast.Expression


Seek = IndexSeek | IdSeek


@define_node
class ScanNodes(LogicalOperator):
    node: str
    label: str | None = None
    seek: Seek | None = None


@define_node
class ScanRelationships(LogicalOperator):
    relationship: str
    types: tuple[str, ...] = ()  # empty matches any type
    seek: Seek | None = None


@define_node
class Endpoints(LogicalOperator):
    """Binds a relationship's endpoints, in both orientations if `direction` is undirected."""

    relationship: ast.Expression
    left: str
    right: str
    direction: ast.Direction


@define_node
class Expand(LogicalOperator):
    start: ast.Expression
    relationship: str
    end: str
    types: tuple[str, ...]
    direction: ast.Direction
    has_low_locality: bool = field(default=False, compare=False)  # its end nodes rarely repeat


@define_node
class VarExpand(LogicalOperator):
    """Iterates `body` from `start`, never traversing the same relationship twice.

    `relationships` and `nodes` (including both endpoints) are lists in pattern order, which is the
    reverse of traversal order if `backwards`.
    """

    start: ast.Expression
    end: str
    relationships: str
    nodes: str
    entry: str  # the start node of each iteration
    body: OperatorSequence
    iteration_relationships: tuple[ast.Variable, ...]  # per iteration, in traversal order
    iteration_nodes: tuple[ast.Variable, ...]
    lower: int
    upper: int | None
    backwards: bool = False
    shortest_first: bool = False
    ends_only: bool = False  # one path per input row and end node is sufficient


@define_node
class ShortestPaths(LogicalOperator):
    """Keeps the shortest of the paths that `search` finds between two bound nodes.

    If `reverse` is set, `search` starts with a single-relationship `VarExpand`, and `reverse` is
    that operator from the other endpoint. `has_path_predicates` means that later operators may
    reject a path.
    """

    start: ast.Expression
    end: ast.Expression
    search: OperatorSequence
    length: ast.Expression
    selector: ast.Selector
    reverse: VarExpand | None
    has_path_predicates: bool


@define_node
class Filter(LogicalOperator):
    condition: ast.Expression


@define_node
class Bind(LogicalOperator):
    name: str
    value: ast.Expression


@define_node
class Unwind(LogicalOperator):
    name: str
    source: ast.Expression


@define_node
class LoadCsv(LogicalOperator):
    name: str
    url: ast.Expression
    headers: bool
    terminator: str


@define_node
class CallProcedure(LogicalOperator):
    procedure: str
    arguments: tuple[ast.Expression, ...]
    yields: tuple[tuple[str, str], ...]  # column, name
    writes: bool
    sets_property: bool = False  # copied from the procedure's signature
    ranked_by: str | None = None  # the score column of a search, also from its signature
    limit_terms: tuple[ast.Expression, ...] = ()  # their sum is the number of hits used, plus ties


@define_node
class Aggregation(ast.SyntaxNode):
    name: str
    function: str  # in lower case
    arguments: tuple[ast.Expression, ...]  # empty for count(*)
    distinct: bool = False
    is_count_sum: bool = False  # a sum that cannot overflow


@define_node
class Aggregate(LogicalOperator):
    """Produces one row per group, in order of first appearance. DISTINCT has only `keys`."""

    keys: tuple[ast.Variable, ...]
    aggregations: tuple[Aggregation, ...] = ()


@define_node
class Sort(LogicalOperator):
    keys: tuple[ast.SortItem, ...]
    limit_terms: tuple[ast.Expression, ...] = ()  # their sum bounds the rows that are consumed
    is_presorted: bool = False  # the rows arrive in the order of the first key


@define_node
class Slice(LogicalOperator):
    skip: ast.Expression | None
    limit: ast.Expression | None
    drain: bool = False  # earlier operators write, so they must run to completion


@define_node
class RowCount(ast.Expression):
    """The operand of SKIP or LIMIT, which must be a non-negative integer."""

    clause: str
    operand: ast.Expression


@define_node
class Branch(ast.SyntaxNode):
    operators: OperatorSequence
    results: tuple[ast.Variable, ...]


@define_node
class Union(LogicalOperator):
    names: tuple[str, ...]
    branches: tuple[Branch, ...]


@define_node
class Apply(LogicalOperator):
    """Runs `operators` independently for each input row, and produces their rows."""

    operators: OperatorSequence
    names: tuple[str, ...]  # the variables that it defines for later operators
    optional: bool = False  # a row with no match is kept, with nulls
    unit: bool = False  # runs only for its writes: each input row is kept once


@define_node
class InTransactions(LogicalOperator):
    call: Apply
    size: ast.Expression
    on_error: str
    status: str | None
    after_reads: bool  # earlier operators read the graph, so they must finish first


@define_node
class NewNode(ast.SyntaxNode):
    name: str
    labels: tuple[ast.Expression, ...]  # each a literal name, or `LabelNames`
    properties: ast.Expression | None


@define_node
class NewRelationship(ast.SyntaxNode):
    name: str
    type: ast.Expression
    source: ast.Expression
    target: ast.Expression
    properties: ast.Expression | None


@define_node
class Create(LogicalOperator):
    elements: tuple[NewNode | NewRelationship, ...]


@define_node
class PropertyChange(ast.SyntaxNode):
    """Sets keys of one entity. All the values are computed before any is stored."""

    subject: ast.Expression
    keys: tuple[ast.Expression, ...]
    values: tuple[ast.Expression, ...]


@define_node
class MapChange(ast.SyntaxNode):
    subject: ast.Expression
    value: ast.Expression
    replace: bool


@define_node
class LabelChange(ast.SyntaxNode):
    subject: ast.Expression
    labels: tuple[ast.Expression, ...]
    remove: bool


UpdateItem = PropertyChange | MapChange | LabelChange


@define_node
class Update(LogicalOperator):
    changes: tuple[UpdateItem, ...]


@define_node
class Merge(LogicalOperator):
    """Matches a pattern or creates it.

    With `is_isolated`, what one row creates can match only rows with the same `bound_nodes` and
    `values`.
    """

    match: OperatorSequence
    create: Create
    bound_nodes: tuple[ast.Expression, ...]  # the pattern's nodes that are already bound
    values: tuple[ast.Variable, ...]  # its property values and dynamic labels
    on_create: tuple[UpdateItem, ...]
    on_match: tuple[UpdateItem, ...]
    is_isolated: bool
    is_symmetric: bool  # the two endpoints are interchangeable
    recomputed_binds: tuple[Bind, ...]  # the values that ON CREATE or ON MATCH may change


@define_node
class Delete(LogicalOperator):
    targets: tuple[ast.Expression, ...]
    detach: bool


# These operators can execute only as SQL.
READ_OPERATORS = (ScanNodes, ScanRelationships, Expand, Endpoints)


def is_row_wise(operator: LogicalOperator) -> bool:
    """Return whether the result of `operator` is independent of how its input is batched."""
    if isinstance(operator, Apply | Union):
        return not has_writes(operator)
    if isinstance(operator, VarExpand):
        return not operator.shortest_first
    return isinstance(operator, (*READ_OPERATORS, Filter, Bind, Unwind))


def is_row_count(
    aggregation: Aggregation, non_null_names: set[str], unique_name: str | None
) -> bool:
    """Return whether `aggregation` counts every row.

    No variable in `non_null_names` is null, and `unique_name` has a different value in each row.
    """
    match aggregation:
        case Aggregation(_, "count", ()):
            return True
        case Aggregation(_, "count", (ast.Variable(name),), distinct):
            return name == unique_name or (name in non_null_names and not distinct)
    return False


def has_subquery(node: ast.SyntaxNode) -> bool:
    return any(type(child) is SubqueryExpression for child in ast.walk_tree(node))


def has_reads(node: ast.SyntaxNode) -> bool:
    return any(isinstance(child, READ_OPERATORS) for child in ast.walk_tree(node))


def has_writes(node: ast.SyntaxNode) -> bool:
    return any(
        isinstance(child, Create | Update | Delete)
        or (type(child) is CallProcedure and child.writes)
        for child in ast.walk_tree(node)
    )
