"""The operators that only optimizer rules introduce. Each is an algorithm, not a Cypher concept."""

from dataclasses import field
from typing import ClassVar

from boltproxy.catalog.statistics import LabelSet
from boltproxy.cypher import ast
from boltproxy.cypher.ast.base import define_node
from boltproxy.planner.logical.operators import LogicalOperator, OperatorSequence, VarExpand


@define_node
class Choose[O](LogicalOperator):
    """Runs `primary` on the output of `guard`, or `fallback` on the input if `guard` declines it.

    A guard is an operator whose preconditions can be checked only at run time. Both alternatives
    produce the same rows, so a traversal visits only `fallback`. `O` is the logical operator type
    in a logical plan, and the physical one in a physical plan.
    """

    guard: LogicalOperator | O = field(compare=False)
    primary: tuple[O, ...] = field(compare=False)
    fallback: tuple[O, ...]


@define_node
class PruningVarExpand(LogicalOperator):
    """Binds the list of the ids of the nodes at which `var_expand` can end."""

    ids: str
    var_expand: VarExpand
    target: ast.Expression | None = None  # the only relevant end node; others may be omitted
    is_count_only: bool = False  # the next operator only counts the ids, and accepts any sequence


@define_node
class CountGuard(LogicalOperator):
    """A guard that binds one count to all `names`, without reading the counted entities."""

    names: tuple[str, ...]


@define_node
class CountFromCatalog(CountGuard):
    """Counts the nodes with the `source` labels or, given `types`, their relationships."""

    source: LabelSet
    types: tuple[str, ...] | None = None
    target: LabelSet = frozenset()
    distinct: bool = False  # if set, the count is not summed over the input rows


@define_node
class CountReachable(CountGuard):
    """Counts the distinct `ids` of nodes with `labels`, reached by `types` in `direction`."""

    ids: ast.Variable
    labels: LabelSet
    types: tuple[str, ...]
    direction: ast.Direction


@define_node
class DegreeTable(LogicalOperator):
    """Binds a table of the matching relationship count per node for `DegreeLookup`, or null."""

    name: str
    labels: LabelSet  # of the end nodes
    types: tuple[str, ...]
    direction: ast.Direction
    estimated_hops: int  # the hops that would be counted without the table
    max_slots: int  # the largest id range for which a table is beneficial


@define_node
class Similarity(LogicalOperator):
    """Binds the result of `function` on ``entity.key`` and `other`, or its deferred error."""

    name: str
    function: str
    entity: ast.Variable
    is_relationship: bool
    key: str
    digest: ast.Variable
    other: ast.Expression
    is_swapped: bool  # ``other`` is the first argument


@define_node
class FetchEntities(LogicalOperator):
    """Binds the required properties of `entity`, of which the row may contain only the id."""

    name: str
    entity: ast.Variable
    is_relationship: bool


@define_node
class VectorTopK(LogicalOperator):
    """A guard that binds the `id` and the `scorer` result of each entity, highest score first."""

    PROBE_LIMIT: ClassVar = "@enough"

    id: str
    names: tuple[str, ...]  # the entities' label, or their types
    drops_nulls: bool  # a filter drops the entities that have no vector
    scorer: Similarity = field(compare=False)  # not a subquery, so excluded from traversal
    min_score: ast.Expression | None  # a filter drops all lower scores
    limit_terms: tuple[ast.Expression, ...]  # their sum is k
    probe: OperatorSequence  # produces a row if the candidates exceed PROBE_LIMIT
