"""Replace per-node relationship counts after a scan by lookups in an in-memory degree table.

The table may lack any node, or be unavailable, so each subquery remains as a fallback. The
choice is made per node inside one SQL statement, so it is a ``coalesce`` and not a `Choose`.
"""

from dataclasses import replace
from functools import partial
from itertools import takewhile

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.internal_expressions import (
    DegreeLookup,
    build_function_call,
    build_node_reference,
    get_leading_labels,
)
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan
from boltproxy.planner.settings import PlannerSettings

_SLOTS_PER_NODE = 10  # this many table slots cost as much as one index lookup


def look_up_degrees(plan: AnalyzedPlan) -> ops.Branch | None:
    """Rewrite the counts of many hops from a node to degree table lookups.

    `plan` must start with a full scan: a seek may return far fewer rows than estimated.
    """
    match plan.root.operators:
        case (ops.ScanNodes(seek=None) as scan, *rest) if not _can_stop_early(rest):
            pass
        case _:
            return None
    tables: dict[ops.Expand, rule_operators.DegreeTable] = {}

    def replace_count(rows: float, part: ast.SyntaxNode) -> ast.Expression | None:
        match part:
            case ops.SubqueryExpression("COUNT", (ops.Expand(start) as expand, *filters)) if (
                start == build_node_reference(scan.node)
            ):
                labels, hop_count = (
                    get_leading_labels(filters, expand.end),
                    int(max(expand.rows, rows)),
                )
                if hop_count >= plan.settings.min_count_pushdown_hops and len(labels) == len(
                    filters
                ):
                    name, slot_count = (
                        f"{expand.end}@table",
                        hop_count + int(_SLOTS_PER_NODE * scan.rows),
                    )
                    tables[expand] = rule_operators.DegreeTable(
                        name,
                        frozenset(labels),
                        expand.types,
                        expand.direction,
                        hop_count,
                        slot_count,
                    )
                    return build_function_call("coalesce", ast.Variable(f"{name}@own"), part)
        return part if type(part) is ops.SubqueryExpression else None

    per_node_operators = takewhile(lambda operator: type(operator) in (ops.Filter, ops.Bind), rest)
    head = [
        ast.rewrite_tree(operator, partial(replace_count, previous.rows))
        if ops.has_subquery(operator)
        else operator
        for previous, operator in zip(plan.root.operators, per_node_operators, strict=False)
    ]
    if not tables:
        return None
    # Directly after the scan, a table is guaranteed to be sent once, not once per row.
    lookups = (
        ops.Bind(
            f"{table.name}@own",
            DegreeLookup(ast.Variable(table.name), build_node_reference(scan.node)),
            rows=scan.rows,
        )
        for table in tables.values()
    )
    operators = _inline_summed_count(scan, (*head, *rest[len(head) :]), plan.settings)
    return replace(plan.root, operators=(*tables.values(), scan, *lookups, *operators))


def _inline_summed_count(
    scan: ops.ScanNodes, operators: ops.OperatorSequence, settings: PlannerSettings
) -> ops.OperatorSequence:
    """Where counts are only summed, filter out groups with a zero sum instead of nodes.

    Each count is then referenced once and needs no column, which would cost as much as the lookup.
    """
    filters = tuple(takewhile(lambda operator: type(operator) is ops.Filter, operators))
    match operators[len(filters) :]:
        case ops.Bind(name, count), ops.Filter(
            ast.Binary(">", count_variable)
        ) as nonzero_filter, *rest if (
            count_variable == ast.Variable(name)
            and nonzero_filter.rows >= scan.rows * settings.min_average_degree
        ):
            keys = tuple(takewhile(partial(_is_property_bind, scan.node), rest))
        case _:
            return operators
    match rest[len(keys) :]:
        case ops.Aggregate(_, (total,)) as grouping, *remaining if (
            total.is_count_sum and total.arguments == (count_variable,)
        ):
            inlined_aggregate = replace(
                grouping, aggregations=(replace(total, arguments=(count,)),)
            )
            is_nonzero = ast.Binary(">", ast.Variable(total.name), ast.Literal(0))
            return (
                *filters,
                *keys,
                inlined_aggregate,
                ops.Filter(is_nonzero, rows=grouping.rows),
                *remaining,
            )
    return operators


def _is_property_bind(node: str, operator: ops.LogicalOperator) -> bool:
    match operator:
        case ops.Bind(_, ast.Property(ast.Variable(name))):
            return name == node
    return False


def _can_stop_early(operators: list[ops.LogicalOperator]) -> bool:
    streaming = takewhile(
        lambda operator: type(operator) not in (ops.Aggregate, ops.Sort), operators
    )
    return any(type(operator) is ops.Slice for operator in streaming)
