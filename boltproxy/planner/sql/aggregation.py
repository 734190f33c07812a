"""Translate grouping and aggregation.

An aggregate that SQL could compute incorrectly for some value, such as a sum over a property, is
split: PostgreSQL collects each group's values, and Python aggregates them.
"""

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import ListAggregate
from boltproxy.planner.sql.expressions import translate_expression
from boltproxy.planner.sql.select_builder import SelectBuilder, SortKey
from boltproxy.planner.sql.speculation import FAIL_TEMPLATE, cast_to_expected_type, get_uniform_type
from boltproxy.planner.sql.tree import (
    FENCE_OFFSET,
    PARALLEL_FENCE_OFFSET,
    Sql,
    format_sql,
    join_sql,
)
from boltproxy.planner.sql.typed_expression import (
    LIST_TYPES,
    NotTranslatableError,
    SqlType,
    TypedExpression,
)

_MIN_MAX_FUNCTIONS = ("min", "max")
_SINGLE_REFERENCE_FUNCTIONS = ("count", *_MIN_MAX_FUNCTIONS)
# Speculative. It fails for a float, which gives the total a nonzero scale, and where a running
# total could overflow, which in Cypher produces a float.
_SUM_OF_INTEGERS = (
    "CASE WHEN scale(sum({0})) = 0 AND sum(abs({0}))::int8 >= 0 THEN sum({0})::int8"
    f" ELSE coalesce({FAIL_TEMPLATE.format('sum({0})')}, 0) END"
)


def translate_aggregate(builder: SelectBuilder, operator: ops.Aggregate) -> list[ops.Bind]:
    """Add `operator` to `builder`, and return the row operators that finish its aggregates."""
    keys = {key.name: _translate_key(builder, key) for key in operator.keys}
    inputs = {
        aggregation.name: _translate_input(builder, aggregation)
        for aggregation in operator.aggregations
        if aggregation.arguments
    }
    if any(len(aggregation.arguments) > 1 for aggregation in operator.aggregations):
        raise NotTranslatableError
    if any(
        expression.sql_type is SqlType.RESULT for expression in (*keys.values(), *inputs.values())
    ):
        raise NotTranslatableError

    # Select the inputs as columns first: SQL assigns an aggregate over only outer columns to the
    # outer query.
    expressions = keys | inputs
    columns = [expression.sql for expression in expressions.values()]
    if is_ordered := builder.is_ordered and _is_order_sensitive(operator):
        order = format_sql("ORDER BY {}", join_sql(", ", (key.sql for key in builder.order)))
        columns.append(format_sql("row_number() OVER ({})", order if builder.order else ""))
    builder.order, builder.has_implicit_order = [], False
    ungrouped = builder.build_select(columns)
    if not all(
        aggregation.function in _SINGLE_REFERENCE_FUNCTIONS or aggregation.is_count_sum
        for aggregation in operator.aggregations
    ):
        ungrouped.offset = PARALLEL_FENCE_OFFSET  # prevents recomputing an input for each reference
    input_alias = builder.reset_source(ungrouped)
    input_columns = {
        name: expression.with_column(f"{input_alias}.c{i}")
        for i, (name, expression) in enumerate(expressions.items())
    }
    position = f"{input_alias}.c{len(expressions)}" if is_ordered else None

    results = {name: input_columns[name] for name in keys}
    can_speculate = bool(builder.context.property_types)
    residual_binds = []
    for aggregation in operator.aggregations:
        if expression := _translate_aggregation(
            aggregation, input_columns.get(aggregation.name), position, can_speculate
        ):
            results[aggregation.name] = expression
        else:
            values = ast.Variable(f"{aggregation.name}@values")
            collected = _build_collect_call(
                "json_agg", input_columns[aggregation.name].json, position, "'[]'"
            )
            results[values.name] = TypedExpression(SqlType.RESULT, collected)
            residual_binds.append(
                ops.Bind(
                    aggregation.name,
                    ListAggregate(aggregation.function, values, aggregation.distinct),
                )
            )
            builder.context.defined.add(aggregation.name)
    first_position = [f"min({position})"] if is_ordered and keys else []
    groups = builder.build_select(
        [*(expression.sql for expression in results.values()), *first_position]
    )
    groups.group = [input_columns[name].sql for name in keys] or ["()"]
    if ops.has_subquery(operator):
        groups.offset = FENCE_OFFSET  # prevents copying the subquery into a later filter
    alias = builder.reset_source(groups)
    builder.define_from_columns(alias, results)
    if first_position:
        builder.order = [SortKey(f"{alias}.c{len(results)}")]
    return residual_binds


def _is_order_sensitive(operator: ops.Aggregate) -> bool:
    return bool(operator.keys) or any(
        aggregation.function != "count" for aggregation in operator.aggregations
    )


def _translate_key(builder: SelectBuilder, key: ast.Variable) -> TypedExpression:
    """Translate `key`, as text if possible: it is faster than jsonb to hash, store and sort."""
    expression = builder.resolve_variable(key.name)
    return (
        cast_to_expected_type(expression)
        if get_uniform_type(expression) is SqlType.STRING
        else expression
    )


def _translate_input(builder: SelectBuilder, aggregation: ops.Aggregation) -> TypedExpression:
    expression = translate_expression(builder, aggregation.arguments[0])
    return (
        cast_to_expected_type(expression)
        if aggregation.function in _MIN_MAX_FUNCTIONS and _is_integer(expression)
        else expression
    )


def _is_integer(expression: TypedExpression) -> bool:
    """Return whether `expression` is known or expected to be an integer."""
    return expression.sql_type is SqlType.INTEGER or (
        expression.type_estimate is not None and expression.type_estimate.type == "INTEGER"
    )


def _translate_aggregation(
    aggregation: ops.Aggregation,
    value: TypedExpression | None,
    position: str | None,
    can_speculate: bool,
) -> TypedExpression | None:
    if value is None:
        return TypedExpression(SqlType.INTEGER, "count(*)")
    function, distinct = aggregation.function, "DISTINCT " if aggregation.distinct else ""
    if function == "count":
        return TypedExpression(SqlType.INTEGER, format_sql("count({}{})", distinct, value.sql))
    if aggregation.is_count_sum:  # a float8 sum is updated in place, and is exact up to 2^53
        return TypedExpression(
            SqlType.INTEGER, format_sql("coalesce(sum({}::float8), 0)::int8", value.sql)
        )
    if function == "sum" and can_speculate and not distinct and _is_integer(value):
        return TypedExpression(
            SqlType.INTEGER, format_sql(_SUM_OF_INTEGERS, format_sql("{}::numeric", value.sql))
        )
    if function in _MIN_MAX_FUNCTIONS and value.sql_type is SqlType.INTEGER:
        return TypedExpression(SqlType.INTEGER, format_sql("{}({})", function, value.sql))
    if function != "collect" or (distinct and position):
        return None
    if value.sql_type in LIST_TYPES:
        ids = _build_collect_call("array_agg", value.sql, position, "'{}'", distinct)
        return TypedExpression(LIST_TYPES[value.sql_type], ids)
    return TypedExpression(
        SqlType.COLLECTED, _build_collect_call("jsonb_agg", value.json, position, "'[]'", distinct)
    )


def _build_collect_call(
    function: str, value: Sql, position: str | None, empty: str, distinct: str = ""
) -> Sql:
    order = f" ORDER BY {position}" if position else ""
    template = "coalesce({0}({1}{2}{3}) FILTER (WHERE {2} IS NOT NULL), {4})"
    return format_sql(template, function, distinct, value, order, empty)
