"""Detect an equi-join between a scan and its input rows that no index serves.

A nested loop join costs the product of the two sizes, and a hash join only their sum.
"""

from itertools import dropwhile, takewhile
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import (
    collect_variable_names,
    get_leading_labels,
    is_row_independent,
    is_volatile,
    replace_variable,
)
from boltproxy.planner.settings import PlannerSettings


class EquiJoin(NamedTuple):
    node: str
    scan: ops.OperatorSequence  # the scan and its label filters
    equality: ops.Filter
    build_key: ast.Expression  # the operand that reads only `node`
    probe_key: ast.Expression  # the operand that reads the input rows


def find_leading_join(operators: ops.OperatorSequence) -> EquiJoin | None:
    """Return the equi-join that `operators` start with, or None."""
    scan = operators[0] if operators else None
    if type(scan) is not ops.ScanNodes or (scan.seek and not is_row_independent(scan.seek)):
        return None
    for operator in takewhile(lambda candidate: type(candidate) is ops.Filter, operators[1:]):
        match operator:
            case ops.Filter(ast.Binary("=", left, right)):
                if is_volatile(operator) or ops.has_subquery(operator):
                    continue
                for build_key, probe_key in (left, right), (right, left):
                    if _is_build_key(build_key, scan.node) and _is_probe_key(probe_key, scan.node):
                        labeled_scan = operators[
                            : 1 + len(get_leading_labels(list(operators[1:]), scan.node))
                        ]
                        return EquiJoin(scan.node, labeled_scan, operator, build_key, probe_key)
    return None


def is_filter_only_join(operators: ops.OperatorSequence) -> bool:
    """Return whether `operators` are a join's unindexed scan followed only by filters."""
    match operators:
        case ops.ScanNodes(seek=None), *rest:
            return (
                all(type(candidate) is ops.Filter for candidate in rest)
                and find_leading_join(operators) is not None
            )
    return False


def is_large_nested_loop_join(operators: ops.OperatorSequence, settings: PlannerSettings) -> bool:
    """Return whether `operators`, as a correlated subquery, would form a large product."""
    operators = tuple(dropwhile(lambda operator: type(operator) is ops.Bind, operators))
    match operators:
        case ops.ScanNodes(seek=None) as scan, *_:
            return (
                scan.rows >= settings.min_hash_join_rows
                and find_leading_join(operators) is not None
            )
    return False


def can_stop_early(operators: ops.OperatorSequence) -> bool:
    """Return whether a LIMIT can stop `operators` before the first has produced all its rows."""
    match tuple(dropwhile(ops.is_row_wise, operators)):
        case ops.Slice(limit=ast.Expression()), *_:
            return not any(map(ops.has_writes, operators))
    return False


def _is_build_key(build_key: ast.Expression, node: str) -> bool:

    return node in collect_variable_names(build_key) and is_row_independent(
        replace_variable(build_key, ast.Variable(node), ast.Literal(None))
    )


def _is_probe_key(probe_key: ast.Expression, node: str) -> bool:
    return node not in collect_variable_names(probe_key) and not is_row_independent(probe_key)
