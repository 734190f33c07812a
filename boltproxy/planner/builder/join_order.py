"""Choose the start point and the join order of a pattern graph.

Each promising start is expanded greedily along the edge with the lowest estimated cardinality, and
the order with the lowest total cost is chosen. Each condition is applied as early as possible.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from boltproxy.catalog.statistics import EntityKind, LabelSet
from boltproxy.cypher import ast
from boltproxy.planner.builder.block import PlanBlock, iter_unconditional_subqueries
from boltproxy.planner.builder.index_seeks import AccessPath, choose_best_seek
from boltproxy.planner.builder.pattern_graph import (
    HopEdge,
    PatternCondition,
    PatternEdge,
    PatternGraph,
    QuantifiedEdge,
    iter_label_conditions,
)
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import (
    AsEntity,
    build_node_reference,
    collect_variable_names,
    is_volatile,
)

_MAX_START_CANDIDATES = 3
_ESTIMATED_ITERATIONS = 4  # of a variable-length pattern with no small upper bound
_SCAN_COST = 0.2  # per scanned row, where a lookup by key costs 1


def plan_traversal(
    block: PlanBlock,
    graph: PatternGraph,
    bound: set[str],
    *,
    shortest_first: bool = False,
    allow_reversal: bool = False,
) -> float:
    """Add the operators that match `graph` from the `bound` variables, and return their cost.

    With `allow_reversal`, they may start at an index seek and expand back to the bound variables.
    """
    known_labels = block.context.labels
    for name, label in iter_label_conditions(graph.conditions):
        known_labels[name] = known_labels.get(name, frozenset()) | {label}
    order = _JoinOrder(
        block.create_child({}),
        graph,
        graph.names - bound,
        list(graph.edges),
        list(graph.conditions),
        shortest_first,
    )
    for name in dict.fromkeys(graph.nodes):
        if name in bound and not any(name in (edge.left, edge.right) for edge in graph.edges):
            order.block.add_filter(ast.IsNull(build_node_reference(name), negated=True))
    order.apply_ready_conditions()
    order = order.find_cheapest_order(allow_reversal)
    for name in graph.derived:
        order.bind_derived_variables(name)
    for condition in order.conditions:
        order.block.add_filter(condition.expression)
    known_labels |= order.inferred_labels
    block.operators += order.block.operators
    block.rows = order.block.rows
    return order.cost


def build_var_expand(
    block: PlanBlock, quantified: QuantifiedEdge, end: str, backwards: bool
) -> ops.VarExpand:
    """Return the operator that expands `loop` from its left node, or `backwards` from its right."""
    edges = quantified.body.edges
    nodes = [edges[0].left, *(edge.right for edge in edges)]
    relationships = [edge.relationship for edge in edges]
    if backwards:
        nodes.reverse()
        relationships.reverse()
    body = PlanBlock(block.context)
    block.context.labels[nodes[0]] = _infer_intermediate_labels(block, quantified)
    plan_traversal(body, quantified.body, {nodes[0]})
    upper = quantified.quantifier.upper
    iteration_count = _ESTIMATED_ITERATIONS if upper is None else min(upper, _ESTIMATED_ITERATIONS)
    return ops.VarExpand(
        build_node_reference(quantified.right if backwards else quantified.left),
        end,
        quantified.relationship,
        quantified.nodes,
        nodes[0],
        tuple(body.operators),
        tuple(map(ast.Variable, relationships)),
        tuple(map(ast.Variable, nodes[1:])),
        quantified.quantifier.lower,
        upper,
        backwards,
        rows=sum(max(body.rows, 1.0) ** iteration for iteration in range(iteration_count + 1)),
    )


def _infer_intermediate_labels(block: PlanBlock, quantified: QuantifiedEdge) -> LabelSet:
    return block.context.estimator.infer_end_labels(quantified.types, ast.Direction.EITHER)


@dataclass(frozen=True, slots=True)
class _StartPoint:
    operator: ops.ScanNodes | ops.ScanRelationships
    rows_read: float  # per input row
    used_conditions: tuple[ast.Expression, ...] = ()

    @property
    def name(self) -> str:
        return (
            self.operator.node
            if isinstance(self.operator, ops.ScanNodes)
            else self.operator.relationship
        )


@dataclass(slots=True)
class _JoinOrder:
    """A partial join order for a pattern graph."""

    block: PlanBlock
    graph: PatternGraph
    unbound: set[str]
    edges: list[PatternEdge]
    conditions: list[PatternCondition]
    shortest_first: bool
    cost: float = 0.0
    inferred_labels: Mapping[str, LabelSet] = field(default_factory=dict)  # for unlabeled nodes

    def find_cheapest_order(self, allow_reversal: bool) -> _JoinOrder:
        order, settings = self._copy(), self.block.context.settings
        order.expand_bound_edges()
        allow_reversal = (
            allow_reversal
            and self.block.rows <= settings.max_reversal_input_rows
            and order.cost >= settings.min_replan_cost
        )
        starts = self.list_starts() if allow_reversal else []
        unique_starts = (
            start for start in starts if start.operator.seek and start.rows_read <= 1.0
        )
        reversals = (self.add_start(start)._complete_order() for start in unique_starts)
        order = order._complete_order()
        cheaper = (
            reversal
            for reversal in reversals
            if reversal.cost * settings.min_reversal_speedup < order.cost
        )
        return min(cheaper, key=lambda reversal: reversal.cost, default=order)

    def _complete_order(self) -> _JoinOrder:
        order = self
        while starts := order.list_starts():
            order = min((order.add_start(start) for start in starts), key=lambda trial: trial.cost)
        return order

    def _copy(self) -> _JoinOrder:
        block = replace(self.block, operators=list(self.block.operators))
        return replace(self, block=block, unbound=set(self.unbound), edges=list(self.edges))

    def list_starts(self) -> list[_StartPoint]:
        candidates = [
            self._build_node_start(name)
            for name in dict.fromkeys(self.graph.nodes)
            if name in self.unbound
        ]
        candidates += (
            self._build_relationship_start(edge) for edge in self.edges if isinstance(edge, HopEdge)
        )
        candidates.sort(
            key=lambda start: (
                start.rows_read * self._estimate_selectivity(start.name, start.used_conditions)
            )
        )
        return candidates[:_MAX_START_CANDIDATES]

    def add_start(self, start: _StartPoint) -> _JoinOrder:
        order = self._copy()
        block = order.block
        rows_read = block.rows * start.rows_read
        # A relationship scan must still fetch both endpoints.
        is_relationship_scan = isinstance(start.operator, ops.ScanRelationships)
        order.cost += (
            rows_read * (1.0 if start.operator.seek else _SCAN_COST)
            + rows_read * is_relationship_scan
        )
        if start.operator.seek and ops.has_subquery(start.operator.seek):
            start = order._bind_seek_subqueries(start)
        block.add_operator(start.operator, rows_read)
        order.unbound.remove(start.name)
        order.apply_ready_conditions(start.used_conditions)
        order.expand_bound_edges()
        return order

    def _bind_seek_subqueries(self, start: _StartPoint) -> _StartPoint:
        """Bind the subqueries in the seek of `start` first, and share them with the conditions.

        Bind parameters are evaluated synchronously, so they cannot contain subqueries.
        """
        variables: dict[ast.SyntaxNode, ast.Variable] = {}

        def bind_subqueries(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
            if not (isinstance(part, ast.Expression) and ops.has_subquery(part)):
                return None
            for subquery in iter_unconditional_subqueries(part):
                variables[subquery] = variables.get(subquery) or self.block.bind_to_variable(
                    subquery
                )
            if ops.has_subquery(rest := ast.rewrite_tree(part, variables.get)):
                variables[part] = self.block.bind_to_variable(rest)
            return variables.get(part, rest)

        operator = ast.rewrite_tree(start.operator, bind_subqueries)
        self.conditions = [
            replace(condition, expression=ast.rewrite_tree(condition.expression, variables.get))
            for condition in self.conditions
        ]
        return _StartPoint(
            operator,
            start.rows_read,
            tuple(
                ast.rewrite_tree(condition, variables.get) for condition in start.used_conditions
            ),
        )

    def expand_bound_edges(self) -> None:
        """Expand edges while any has a bound variable."""
        while expansions := [
            expansion for edge in self.edges for expansion in self._list_expansions(edge)
        ]:
            _, edge, backwards = min(expansions, key=lambda expansion: expansion[0])
            self.edges.remove(edge)
            self._expand_edge(edge, backwards)
            self.apply_ready_conditions()

    def apply_ready_conditions(self, used_conditions: tuple[ast.Expression, ...] = ()) -> None:
        """Apply the conditions whose variables are all bound."""
        pending = []
        for condition in self.conditions:
            missing = condition.names & self.unbound
            if not all(map(self._can_derive, missing)) or is_volatile(condition.expression):
                pending.append(condition)
                continue
            for name in sorted(missing):
                self.bind_derived_variables(name)
            if condition.expression in used_conditions:
                self.block.add_operator(ops.Filter(condition.expression))
            else:
                self.block.add_filter(condition.expression)
        self.conditions = pending

    def bind_derived_variables(self, name: str) -> None:
        if name in self.unbound:
            self.unbound.remove(name)
            self.block.add_operator(ops.Bind(name, self.graph.derived[name]))

    def _can_derive(self, name: str) -> bool:
        value = self.graph.derived.get(name)
        return value is not None and self.unbound.isdisjoint(collect_variable_names(value))

    def _get_labels(self, name: str) -> LabelSet:
        return self.inferred_labels.get(name) or self.block.context.labels.get(name, frozenset())

    def _estimate_selectivity(
        self, name: str, used_conditions: tuple[ast.Expression, ...] = ()
    ) -> float:
        return math.prod(
            self.block.context.estimator.estimate_selectivity(condition.expression)
            for condition in self.conditions
            if condition.names & self.unbound == {name}
            and condition.expression not in used_conditions
        )

    def _choose_seek(self, name: str, entity: EntityKind, labels: list[str]) -> AccessPath | None:
        estimator = self.block.context.estimator
        return choose_best_seek(name, entity, labels, self.conditions, self.unbound, estimator)

    def _build_node_start(self, name: str) -> _StartPoint:
        estimator = self.block.context.estimator
        labels = [
            label for subject, label in iter_label_conditions(self.conditions) if subject == name
        ]
        implied = self.block.context.declarations.expand_ancestors(labels)
        if access := self._choose_seek(name, EntityKind.NODE, [*implied]):
            return _StartPoint(
                ops.ScanNodes(name, seek=access.seek), access.rows, access.used_conditions
            )
        rarest = min(
            labels,
            key=lambda label: estimator.estimate_node_count(frozenset([label])),
            default=None,
        )
        return _StartPoint(
            ops.ScanNodes(name, rarest), estimator.estimate_node_count(frozenset(labels))
        )

    def _build_relationship_start(self, hop: HopEdge) -> _StartPoint:
        name, types = hop.relationship, hop.types
        covering = [
            index.labels[0]
            for index in self.block.context.estimator.catalog.indexes
            if index.entity is EntityKind.RELATIONSHIP and len(index.labels) == 1
            if types and set(types) <= set(index.covered_labels)
        ]
        if access := self._choose_seek(name, EntityKind.RELATIONSHIP, covering):
            operator = ops.ScanRelationships(name, types, access.seek)
            return _StartPoint(operator, access.rows, access.used_conditions)
        rows_read = self.block.context.estimator.estimate_relationship_count(types)
        return _StartPoint(ops.ScanRelationships(name, types), rows_read)

    def _list_expansions(self, edge: PatternEdge) -> list[tuple[float, PatternEdge, bool]]:
        """Return (estimated rows, `edge`, backwards) for each bound endpoint of `edge`."""
        if edge.relationship not in self.unbound:
            return [(0.0, edge, False)]
        if isinstance(edge, QuantifiedEdge):
            needed = {name for condition in edge.body.conditions for name in condition.names}
            if needed & self.unbound:
                return []
        expansions: list[tuple[float, PatternEdge, bool]] = []
        for start, end, backwards in (
            (edge.left, edge.right, False),
            (edge.right, edge.left, True),
        ):
            if start in self.unbound:
                continue
            if isinstance(edge, HopEdge):
                fan_out = self._estimate_degree(edge, backwards)
            else:
                fan_out = build_var_expand(self.block, edge, end, backwards).rows
            if end in self.unbound:
                expansions.append((fan_out * self._estimate_selectivity(end), edge, backwards))
            else:
                expansions.append((fan_out / self._estimate_node_count(end), edge, backwards))
        return expansions

    def _estimate_degree(self, hop: HopEdge, backwards: bool) -> float:
        left, right = self._get_labels(hop.left), self._get_labels(hop.right)
        estimator = self.block.context.estimator
        if backwards:
            return estimator.estimate_degree(right, hop.types, hop.direction.reverse(), left)
        return estimator.estimate_degree(left, hop.types, hop.direction, right)

    def _infer_end_labels(self, edge: PatternEdge, backwards: bool) -> LabelSet:
        if isinstance(edge, QuantifiedEdge):
            return _infer_intermediate_labels(self.block, edge)
        direction = edge.direction.reverse() if backwards else edge.direction
        return self.block.context.estimator.infer_end_labels(edge.types, direction)

    def _estimate_node_count(self, name: str) -> float:
        return self.block.context.estimator.estimate_node_count(self._get_labels(name))

    def _expand_edge(self, edge: PatternEdge, backwards: bool) -> None:
        block = self.block
        start, end = (edge.right, edge.left) if backwards else (edge.left, edge.right)
        revisits: list[tuple[str, str]] = []

        def bind_end_node(node: str) -> str:
            if node in self.unbound:
                self.unbound.remove(node)
                return node
            revisits.append((block.context.generate_name(), node))
            return revisits[-1][0]

        if end in self.unbound and not self._get_labels(end):
            self.inferred_labels = {
                **self.inferred_labels,
                end: self._infer_end_labels(edge, backwards),
            }
        if isinstance(edge, QuantifiedEdge):
            operator = build_var_expand(block, edge, bind_end_node(end), backwards)
            block.add_operator(
                replace(operator, shortest_first=self.shortest_first), block.rows * operator.rows
            )
            self.unbound.remove(edge.nodes)
        elif edge.relationship in self.unbound:
            direction = edge.direction.reverse() if backwards else edge.direction
            rows = block.rows * self._estimate_degree(edge, backwards)
            has_low_locality = rows < self._estimate_node_count(end)
            expand = ops.Expand(
                build_node_reference(start),
                edge.relationship,
                bind_end_node(end),
                edge.types,
                direction,
                has_low_locality,
            )
            self.cost += block.rows
            block.add_operator(expand, rows)
        else:
            relationship = AsEntity(EntityKind.RELATIONSHIP, ast.Variable(edge.relationship))
            block.add_operator(
                ops.Endpoints(
                    relationship, bind_end_node(start), bind_end_node(end), edge.direction
                )
            )
            if edge.types and not self._is_scanned(edge.relationship):
                types = ast.LabelOr(tuple(map(ast.Label, edge.types)))
                block.add_filter(ast.HasLabels(ast.Variable(edge.relationship), types))
        expanded_rows = block.rows
        self.unbound.discard(edge.relationship)
        for actual, expected in revisits:
            equality = ast.Binary("=", ast.Variable(actual), build_node_reference(expected))
            block.add_operator(
                ops.Filter(equality), block.rows / self._estimate_node_count(expected)
            )
        # With both endpoints bound, an index returns only the relationships between them.
        self.cost += expanded_rows if isinstance(edge, QuantifiedEdge) else block.rows

    def _is_scanned(self, relationship: str) -> bool:
        return any(
            isinstance(operator, ops.ScanRelationships) and operator.relationship == relationship
            for operator in self.block.operators
        )
