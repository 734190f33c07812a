"""Plan WITH and RETURN."""

from dataclasses import replace

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.cypher.analysis import contains_aggregate, is_aggregate
from boltproxy.planner.builder.block import (
    ColumnVariables,
    ComputedExpressions,
    ListEstimate,
    PlanBlock,
)
from boltproxy.planner.builder.index_seeks import iter_usable_indexes
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import collect_variable_names

_HAS_OWN_AGGREGATES = (ast.Subquery, ast.PatternComprehension)


def plan_projection(
    block: PlanBlock, projection: ast.Projection, where: ast.Expression | None = None
) -> ColumnVariables:
    computed: ComputedExpressions = {}
    if any(contains_aggregate(item.expression) for item in projection.items):
        computed = _plan_aggregation(block, projection)
    columns: ColumnVariables = {}
    unbound: dict[str, ast.Expression] = {}
    for item in projection.items:
        value = block.resolve_expression(item.expression, computed)
        if isinstance(value, ast.Variable):
            columns[item.name] = value.name
        else:
            columns[item.name] = block.context.generate_name(item.name)
            unbound[columns[item.name]] = value

    def bind_columns(names: set[str]) -> None:
        for name in [name for name in unbound if name in names]:
            block.add_operator(ops.Bind(name, block.bind_subqueries(unbound.pop(name))))

    if projection.distinct:
        bind_columns(set(unbound))
        keys = tuple(map(ast.Variable, dict.fromkeys(columns.values())))
        block.add_operator(ops.Aggregate(keys), _estimate_group_count(block.rows))

    # ORDER BY and WHERE see the new names, and the old names that are not shadowed.
    computed |= {item.expression: ast.Variable(columns[item.name]) for item in projection.items}
    shadowed = {name for name in columns if block.scope.get(name, columns[name]) != columns[name]}
    computed = {
        part: variable
        for part, variable in computed.items()
        if contains_aggregate(part)
        or (collect_variable_names(part) and shadowed.isdisjoint(collect_variable_names(part)))
    }
    block.scope |= columns
    skip, limit = (
        count and ops.RowCount(clause, block.resolve_expression(count))
        for clause, count in (("SKIP", projection.skip), ("LIMIT", projection.limit))
    )
    order = tuple(block.resolve_expression(item, computed) for item in projection.order)
    limited_rows = _estimate_limited_rows(block.rows, projection.limit)
    if order:
        if limit:
            _use_index_order(block, order[0].expression, unbound)
            if block.rows > limited_rows * block.context.settings.rows_per_lookup:
                order = tuple(_inline_sort_property(item, unbound) for item in order)
        bind_columns({name for item in order for name in collect_variable_names(item)})
        block.add_operator(ops.Sort(order, tuple(filter(None, (skip, limit))) if limit else ()))
    if skip or limit:
        drain = any(map(ops.has_writes, block.operators))
        block.add_operator(ops.Slice(skip, limit, drain), limited_rows)
    # Columns that the sort does not need are computed only for the remaining rows.
    bind_columns(set(unbound))
    block.add_filter(where and block.resolve_expression(where, computed))
    block.scope = block.imported | columns
    return columns


def _plan_aggregation(block: PlanBlock, projection: ast.Projection) -> ComputedExpressions:
    """Add an `Aggregate`, and return the variables that contain its keys and aggregates."""
    computed: ComputedExpressions = {}
    for item in projection.items:
        if not contains_aggregate(item.expression) and item.expression not in computed:
            key = block.bind_subqueries(block.resolve_expression(item.expression))
            computed[item.expression] = block.bind_to_variable(key, item.name)
    keys = tuple(dict.fromkeys(computed.values()))
    aggregations = []
    pending: list[ast.SyntaxNode] = [*projection.order, *reversed(projection.items)]
    while pending:
        part = pending.pop()
        if not isinstance(part, ast.Expression) or not is_aggregate(part):
            if not isinstance(part, _HAS_OWN_AGGREGATES):
                pending += ast.get_children(part)
        elif part not in computed:
            aggregations.append(_build_aggregation(block, part))
            computed[part] = ast.Variable(aggregations[-1].name)
    group_count = _estimate_group_count(block.rows) if keys else 1.0
    for aggregation in aggregations:
        if aggregation.function == "collect":
            block.context.list_estimates[aggregation.name] = _estimate_list(
                block, aggregation.arguments[0], group_count
            )
    block.add_operator(ops.Aggregate(keys, tuple(aggregations)), group_count)
    return computed


def _estimate_list(block: PlanBlock, item: ast.Expression, group_count: float) -> ListEstimate:
    labels = block.context.labels.get(item.name) if type(item) is ast.Variable else None
    return ListEstimate(block.rows / max(group_count, 1.0), labels or frozenset())


def _build_aggregation(block: PlanBlock, aggregate: ast.SyntaxNode) -> ops.Aggregation:
    if not isinstance(aggregate, ast.FunctionCall):
        return ops.Aggregation(block.context.generate_name("count"), "count", ())
    function = aggregate.name.text.lower()
    resolved = (
        block.bind_subqueries(block.resolve_expression(argument))
        for argument in aggregate.arguments
    )
    arguments = tuple(
        block.bind_to_variable(argument) if type(argument) is ops.SubqueryExpression else argument
        for argument in resolved
    )
    return ops.Aggregation(
        block.context.generate_name(function), function, arguments, aggregate.distinct
    )


def _inline_sort_property(item: ast.SortItem, unbound: dict[str, ast.Expression]) -> ast.SortItem:
    """Sort by a property instead of its column, so that the column is computed after LIMIT."""

    def inline_property(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
        match type(part) is ast.Variable and unbound.get(part.name):
            case ast.Property(ast.Variable()) as value:
                return value
        return part if type(part) is ops.SubqueryExpression else None

    return ast.rewrite_tree(item, inline_property)


def _use_index_order(
    block: PlanBlock, key: ast.Expression, unbound: dict[str, ast.Expression]
) -> None:
    """For a LIMIT ordered by ``n.key``, replace the label scan by an index scan on that key."""
    if isinstance(key, ast.Variable):
        key = unbound.get(key.name, key)
    match block.operators, key:
        case [ops.ScanNodes(node, str(label), None) as scan, *rest], ast.Property(subject, name):
            if subject != ast.Variable(node) or not all(
                type(operator) is ops.Filter for operator in rest
            ):
                return
            for index in iter_usable_indexes(block.context.estimator, EntityKind.NODE, [label]):
                if index.keys[0] == name.text:
                    block.operators[0] = replace(scan, label=None, seek=ops.IndexSeek(index, ()))


def _estimate_group_count(rows: float) -> float:
    return min(rows, float(rows**0.75))


def _estimate_limited_rows(rows: float, limit: ast.Expression | None) -> float:
    match limit:
        case None:
            return rows
        case ast.Literal(int(count)):
            return min(rows, count)
    return min(rows, 100.0)
