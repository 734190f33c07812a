"""Find the end nodes of a variable-length pattern without enumerating its paths."""

from dataclasses import replace
from itertools import takewhile

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.internal_expressions import (
    AsEntity,
    EntityId,
    collect_variable_names,
    get_leading_labels,
    is_volatile,
)
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, suffix_rule

_MAX_ENUMERATED_HOPS = 2  # up to this depth, enumerating paths is as fast as a BFS
_DUPLICATE_INSENSITIVE_AGGREGATES = ("min", "max")


@suffix_rule(ops.VarExpand)
def prune_var_expand(
    operators: ops.OperatorSequence, parent: ast.SyntaxNode, plan: AnalyzedPlan
) -> ops.OperatorSequence | None:
    """If no later operator distinguishes paths, produce only their distinct end nodes."""
    var_expand, *rest = operators
    assert isinstance(var_expand, ops.VarExpand)
    is_existence_check = isinstance(parent, ops.SubqueryExpression) and parent.kind == "EXISTS"
    if (
        plan.required.get_requirements(var_expand.relationships)
        or plan.required.get_requirements(var_expand.nodes)
        or not _is_duplicate_insensitive(tuple(rest), is_existence_check)
    ):
        return None
    if pruned := _build_pruning_expand(var_expand, rest):
        return pruned
    # The first path may decide an EXISTS, long before all paths are enumerated.
    return None if is_existence_check else (replace(var_expand, ends_only=True), *rest)


def _build_pruning_expand(
    var_expand: ops.VarExpand, rest: list[ops.LogicalOperator]
) -> ops.OperatorSequence | None:
    expand, *conditions = var_expand.body
    if (
        not isinstance(expand, ops.Expand)
        or var_expand.lower > 1
        or (var_expand.upper is not None and var_expand.upper <= _MAX_ENUMERATED_HOPS)
    ):
        return None
    # An undirected search may traverse a relationship in either direction, so its conditions may
    # reference only the relationship.
    allowed_names = {expand.relationship}
    if expand.direction is not ast.Direction.EITHER:
        allowed_names |= {var_expand.entry, expand.end}
    if not all(
        type(condition) is ops.Filter and collect_variable_names(condition) <= allowed_names
        for condition in conditions
    ):
        return None
    ids = ast.Variable(f"{var_expand.end}@ids")
    end_scan = ops.ScanNodes(
        var_expand.end, seek=ops.IdSeek(EntityId(ids, is_list=True)), rows=var_expand.rows
    )
    search = rule_operators.PruningVarExpand(ids.name, var_expand, rows=var_expand.rows)
    labels = get_leading_labels(rest, var_expand.end)
    match rest[len(labels) :]:
        case [
            ops.Aggregate((), (ops.Aggregation(name, "count", (argument,), True),)),
            *remaining,
        ] if argument == ast.Variable(var_expand.end) and (var_expand.lower or not labels):
            count = rule_operators.CountReachable(
                (name,), ids, frozenset(labels), expand.types, expand.direction
            )
            choose = rule_operators.Choose(count, (), (end_scan, *rest[: len(labels) + 1]))
            return replace(search, is_count_only=True), choose, *remaining
    match rest:
        case [ops.Filter(ast.Binary("=", ast.Variable(var_expand.end), AsEntity() as target)), *_]:
            if var_expand.end not in collect_variable_names(target):
                search = replace(search, target=target)
    return search, end_scan, *rest


def _is_duplicate_insensitive(operators: ops.OperatorSequence, is_existence_check: bool) -> bool:
    """Return whether duplicate input rows leave the result of `operators` unchanged."""
    row_wise_prefix = tuple(
        takewhile(
            lambda operator: ops.is_row_wise(operator) and not is_volatile(operator), operators
        )
    )
    match operators[len(row_wise_prefix) :]:
        case (ops.Aggregate(_, aggregations), *_):
            return all(
                aggregation.distinct or aggregation.function in _DUPLICATE_INSENSITIVE_AGGREGATES
                for aggregation in aggregations
            )
        case ():
            return is_existence_check
    return False
