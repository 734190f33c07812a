"""Count the relationships of each start node instead of grouping one row per relationship."""

from dataclasses import replace
from itertools import takewhile

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import (
    collect_variable_names,
    is_volatile,
)
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, suffix_rule


@suffix_rule(ops.Expand, ops.Apply)
def push_down_count(
    operators: ops.OperatorSequence, parent: ast.SyntaxNode, plan: AnalyzedPlan
) -> ops.OperatorSequence | None:
    """If the last hop is only counted, count it per input row and sum those counts."""
    first, *rest = operators
    optional = isinstance(first, ops.Apply)
    match first:
        case ops.Expand() as expand:
            filters = list(takewhile(lambda operator: type(operator) is ops.Filter, rest))
            del rest[: len(filters)]
        case ops.Apply((ops.Expand() as expand, *filters), optional=True) if all(
            type(operator) is ops.Filter for operator in filters
        ):
            pass
        case _:
            return None
    expanded_names = {expand.relationship, expand.end}
    binds = list(takewhile(lambda operator: type(operator) is ops.Bind, rest))
    match rest[len(binds) :]:
        case [ops.Aggregate(keys, aggregations) as grouping, *remaining] if keys and aggregations:
            pass
        case _:
            return None
    if (
        expand.rows < plan.settings.min_count_pushdown_hops
        or any(
            expanded_names & collect_variable_names(node) or is_volatile(node)
            for node in (*binds, *keys)
        )
        or not all(
            ops.is_row_count(aggregation, expanded_names, None) for aggregation in aggregations
        )
        or (optional and not all(aggregation.arguments for aggregation in aggregations))
    ):
        return None
    hop_count = ast.Variable(f"{expand.relationship}@count")
    totals = tuple(
        ops.Aggregation(aggregation.name, "sum", (hop_count,), is_count_sum=True)
        for aggregation in aggregations
    )
    nonzero_filter = ops.Filter(ast.Binary(">", hop_count, ast.Literal(0)), rows=expand.rows)
    return (
        ops.Bind(
            hop_count.name, ops.SubqueryExpression("COUNT", (expand, *filters)), rows=expand.rows
        ),
        *([] if optional else [nonzero_filter]),
        *binds,
        replace(grouping, aggregations=totals),
        *remaining,
    )
