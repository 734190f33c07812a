"""Expand an OR into a union of branches when each disjunct has its own access path.

``WHERE a.name = $x OR b.name = $x`` can be evaluated only when both endpoints are bound, so a
single join order enumerates every match of the pattern. Two branches each start at the few nodes
that have the name.
"""

from dataclasses import replace
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.planner.builder.block import PlanBlock
from boltproxy.planner.builder.join_order import plan_traversal
from boltproxy.planner.builder.pattern_graph import PatternCondition, PatternGraph
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import build_function_call

_MAX_DISJUNCTS = 4


class _OrExpansion(NamedTuple):
    union: ops.Union
    cost: float


def plan_first_pattern(block: PlanBlock, graph: PatternGraph) -> None:
    """Plan `graph` as `plan_traversal` does, or as an OR expansion if that is cheaper.

    Valid only for a query's first pattern, whose row order is unspecified.
    """
    unexpanded = block.create_child()
    cost = plan_traversal(unexpanded, graph, set())
    if cost >= block.context.settings.min_replan_cost:
        for condition in graph.conditions:
            if (
                expansion := _expand_disjunction(block, graph, condition)
            ) and expansion.cost < cost:
                block.add_operator(expansion.union, expansion.union.rows)
                return
    block.operators += unexpanded.operators
    block.rows = unexpanded.rows


def _expand_disjunction(
    block: PlanBlock, graph: PatternGraph, condition: PatternCondition
) -> _OrExpansion | None:
    if not (disjuncts := _split_disjuncts(condition)) or not condition.names.isdisjoint(
        graph.derived
    ):
        return None
    names = tuple(sorted(graph.names.intersection(block.scope.values())))
    other_conditions = [other for other in graph.conditions if other is not condition]
    branches, rows, cost = [], 0.0, 0.0
    for conditions in disjuncts:
        branch = block.create_child()
        cost += plan_traversal(
            branch, replace(graph, conditions=other_conditions + conditions), set()
        )
        branches.append(ops.Branch(tuple(branch.operators), tuple(map(ast.Variable, names))))
        rows += branch.rows
    return _OrExpansion(ops.Union(names, tuple(branches), rows=rows), cost)


def _split_disjuncts(condition: PatternCondition) -> list[list[PatternCondition]]:
    """Return, for each disjunct, the conditions that it is true and no earlier one is.

    Returns an empty list unless `condition` is an OR of equality lookups on several variables.
    """
    match condition.expression:
        case ast.Logical("OR", disjuncts) if (
            len(condition.names) > 1
            and len(disjuncts) <= _MAX_DISJUNCTS
            and all(map(_is_equality_lookup, disjuncts))
        ):
            return [
                PatternCondition.split(
                    ast.Logical("AND", (disjunct, *map(_build_is_not_true, disjuncts[:index])))
                )
                for index, disjunct in enumerate(disjuncts)
            ]
    return []


def _is_equality_lookup(disjunct: ast.Expression) -> bool:
    """Return whether `disjunct` compares a property with a constant, which cannot fail."""
    match disjunct:
        case ast.Binary("=", ast.Property(ast.Variable()), ast.Literal() | ast.Parameter()):
            return True
    return False


def _build_is_not_true(disjunct: ast.Expression) -> ast.Expression:
    return ast.Unary("NOT", build_function_call("coalesce", disjunct, ast.Literal(False)))
