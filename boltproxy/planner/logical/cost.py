"""Estimate the total number of rows that a plan's operators process."""

import math

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators


def estimate_cost(part: ast.SyntaxNode) -> float:
    """Return the cost of the operators below `part`.

    A LIMIT reduces the cost of the streaming operators before it.
    """
    cost, fraction = 0.0, 1.0
    children = ast.get_children(part)
    for index, child in reversed(list(enumerate(children))):
        if not isinstance(child, ops.LogicalOperator):
            cost += estimate_cost(child)
            continue
        if _is_blocking(child):
            fraction = 1.0
        cost += fraction * (child.rows + estimate_cost(child))
        if index and isinstance(previous := children[index - 1], ops.LogicalOperator):
            fraction *= min(1.0, _get_max_input_rows(child) / max(previous.rows, 1.0))
    return cost


def _is_blocking(operator: ops.LogicalOperator) -> bool:
    """Return whether `operator` consumes all its input before it produces a row.

    A rule's `Choose` costs as much as its fallback, which ends with an aggregation or a sort.
    """
    blocking_types = ops.Aggregate, ops.Sort, ops.InTransactions, rule_operators.Choose
    return isinstance(operator, blocking_types) or ops.has_writes(operator)


def _get_max_input_rows(operator: ops.LogicalOperator) -> float:
    """Return the maximum number of rows that `operator` consumes.

    Only literal SKIP and LIMIT values count, because one estimate serves all parameter values.
    """
    match operator:
        case ops.Slice(skip, ops.RowCount(_, ast.Literal(int(limit))), drain=False):
            match skip:
                case None:
                    return limit
                case ops.RowCount(_, ast.Literal(int(skipped))):
                    return skipped + limit
    return math.inf
