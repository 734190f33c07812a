"""Add one logical operator to a SELECT builder, or raise `NotTranslatableError`."""

from itertools import zip_longest

from boltproxy.planner.logical import operators as ops
from boltproxy.planner.sql import patterns, variable_length
from boltproxy.planner.sql.aggregation import translate_aggregate
from boltproxy.planner.sql.comparisons import build_sort_keys
from boltproxy.planner.sql.expressions import translate_condition, translate_expression
from boltproxy.planner.sql.select_builder import SelectBuilder, SortKey
from boltproxy.planner.sql.tree import FENCE_OFFSET, Select, format_sql, join_sql
from boltproxy.planner.sql.typed_expression import (
    ITEM_TYPES,
    NotTranslatableError,
    SqlType,
    TypedExpression,
    unify_types,
)


def translate_operators(builder: SelectBuilder, operators: ops.OperatorSequence) -> None:
    for operator, next_operator in zip_longest(operators, operators[1:]):
        if translate_operator(builder, operator, next_operator):
            raise NotTranslatableError


def translate_operator(
    builder: SelectBuilder, operator: ops.LogicalOperator, next_operator: ops.LogicalOperator | None
) -> list[ops.Bind]:
    """Add `operator` to `builder`, and return the operators that complete it in Python."""
    match operator:
        case ops.Filter():
            builder.add_condition(translate_condition(builder, operator.condition))
        case ops.Bind():
            _translate_bind(builder, operator)
        case ops.ScanNodes():
            patterns.translate_node_scan(builder, operator)
        case ops.Expand():
            patterns.translate_expand(builder, operator, next_operator)
        case ops.Aggregate():
            return translate_aggregate(builder, operator)
        case ops.Sort():
            _translate_sort(builder, operator)
        case ops.Slice(drain=False):
            _translate_slice(builder, operator)
        case ops.ScanRelationships():
            patterns.translate_relationship_scan(builder, operator)
        case ops.Endpoints():
            patterns.translate_endpoints(builder, operator)
        case ops.VarExpand():
            variable_length.translate_var_expand(builder, operator)
        case ops.Unwind():
            _translate_unwind(builder, operator)
        case ops.Apply(unit=False):
            _translate_apply(builder, operator)
        case ops.Union():
            _translate_union(builder, operator)
        case _:
            raise NotTranslatableError
    return []


def _translate_bind(builder: SelectBuilder, operator: ops.Bind) -> None:
    expression = translate_expression(builder, operator.value)
    if ops.has_subquery(operator.value):
        # Use a separate column, or the subquery would run once per reference.
        subquery = Select([format_sql("{} AS c0", expression.sql)], offset=FENCE_OFFSET)
        builder.define_from_columns(builder.join_source(subquery, "s"), {operator.name: expression})
    else:
        builder.define_variable(operator.name, expression)


def _translate_sort(builder: SelectBuilder, operator: ops.Sort) -> None:
    order: list[SortKey] = []
    for item in operator.keys:
        expression = translate_expression(builder, item.expression)
        keys = build_sort_keys(expression, builder.context.tables)
        if not order and expression.sql in builder.index_order:
            keys.insert(0, builder.index_order[expression.sql])
        order += [SortKey(key, item.descending) for key in keys]
    builder.order = order


def _translate_slice(builder: SelectBuilder, operator: ops.Slice) -> None:
    skip, limit = (
        translate_expression(builder, count).require_type(SqlType.INTEGER) if count else None
        for count in (operator.skip, operator.limit)
    )
    snapshot = builder.copy()
    sliced = builder.build_select(
        [
            *(expression.sql for expression in snapshot.scope.values()),
            *(sort_key.key for sort_key in snapshot.order),
        ]
    )
    sliced.offset, sliced.limit = skip, limit
    alias = builder.reset_source(sliced)
    builder.define_from_columns(alias, snapshot.scope)
    builder.order = snapshot.remap_order(alias, len(snapshot.scope))


def _translate_unwind(builder: SelectBuilder, operator: ops.Unwind) -> None:
    items = translate_expression(builder, operator.source)
    if items.sql_type in ITEM_TYPES:
        function, sql_type = "unnest", ITEM_TYPES[items.sql_type]
    elif items.sql_type in (SqlType.LIST, SqlType.COLLECTED):
        function, sql_type = "jsonb_array_elements", SqlType.VALUE
    else:
        raise NotTranslatableError
    numbered = format_sql("{}({}) WITH ORDINALITY AS item (c0, c1)", function, items.sql)
    alias = builder.join_source(Select(["*"], [numbered], offset=FENCE_OFFSET), "s")
    builder.define_variable(operator.name, TypedExpression(sql_type, f"{alias}.c0"))
    if builder.order:
        builder.order = [*builder.order, SortKey(f"{alias}.c1")]
    builder.has_implicit_order = True


def _translate_apply(builder: SelectBuilder, operator: ops.Apply) -> None:
    is_decorrelated = builder.can_decorrelate(operator.operators)
    child = builder.build_subquery(operator.operators, is_decorrelated=is_decorrelated)
    expressions = {name: child.scope[name] for name in operator.names if name in child.scope}
    rows = child.build_select(
        [
            *(expression.sql for expression in expressions.values()),
            *(sort_key.key for sort_key in child.order),
        ]
    )
    if not is_decorrelated:
        rows.offset = FENCE_OFFSET
    alias = builder.join_source(rows, "s", optional=operator.optional)
    builder.define_from_columns(alias, expressions)
    if builder.order:
        builder.order = builder.order + child.remap_order(alias, len(expressions))
    builder.has_implicit_order |= child.is_ordered


def _translate_union(builder: SelectBuilder, operator: ops.Union) -> None:
    children = [builder.build_subquery(branch.operators) for branch in operator.branches]
    results = [
        [child.resolve_variable(result.name) for result in branch.results]
        for child, branch in zip(children, operator.branches, strict=True)
    ]
    columns = [unify_types(list(expressions)) for expressions in zip(*results, strict=True)]
    if any(sql_type is SqlType.RESULT for sql_type, _ in columns) or builder.order:
        raise NotTranslatableError
    branch_selects = (
        format_sql("({})", child.build_select(values[index] for _, values in columns))
        for index, child in enumerate(children)
    )
    alias = builder.join_source(format_sql("({})", join_sql(" UNION ALL ", branch_selects)), "s")
    for index, (name, (sql_type, _)) in enumerate(zip(operator.names, columns, strict=True)):
        builder.define_variable(name, TypedExpression(sql_type, f"{alias}.c{index}"))
    builder.has_implicit_order |= any(child.is_ordered for child in children)
