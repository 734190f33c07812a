"""Type speculation: SQL that assumes a stored value's type, and gives Cypher's result or fails.

Arithmetic and most functions have different semantics per type, so no translation is correct for
every value. The catalog reports a property's most frequent type. Each template here accepts only
that type, and raises a data exception for any other type or on overflow. The statement is then
discarded and the operators run in Python.

Order and equality have a translation for every value, but it reads a property several times, and
each read costs more than scanning the row. They speculate only on keys whose values all have one
type.
"""

from dataclasses import replace

from boltproxy.planner.sql.tree import Sql, format_sql
from boltproxy.planner.sql.typed_expression import NotTranslatableError, SqlType, TypedExpression

# Fails unless the value is null. It is not constant, so it is evaluated only when reached. The
# message contains only the value's length, because PostgreSQL may log it.
FAIL_TEMPLATE = "('unexpected ' || length(({0})::text))::int8"

_INTEGER_CAST = f"CASE scale(({{0}})::numeric) WHEN 0 THEN ({{0}})::int8 ELSE {FAIL_TEMPLATE} END"
_FLOAT_CAST = (
    "CASE WHEN scale(({0})::numeric) > 0 AND ({0} <> '0' OR ({0})::text = '0.0')"
    f" THEN ({{0}})::float8 ELSE {FAIL_TEMPLATE} END"
)
_STRING_CAST = f"CASE jsonb_typeof({{0}}) WHEN 'string' THEN {{1}} ELSE {FAIL_TEMPLATE}::text END"
_LIST_CAST = f"CASE jsonb_typeof({{0}}) WHEN 'array' THEN {{0}} ELSE to_jsonb({FAIL_TEMPLATE}) END"
# The store's float encoding. It fails for the values that the store encodes specially.
_FLOAT_AS_JSON = (
    "CASE WHEN abs({0}) < 9e15 AND ({0} <> 0 OR ({0})::text = '0')"
    f" THEN to_jsonb(({{0}})::text::numeric + 0.0) ELSE to_jsonb({FAIL_TEMPLATE}) END"
)
_IS_ASCII = "octet_length({0}) = length({0})"

_UNIFORM_SQL_TYPES = {"INTEGER": SqlType.NUMBER, "FLOAT": SqlType.NUMBER, "STRING": SqlType.STRING}

_STRING_FUNCTIONS = {
    "size": (SqlType.INTEGER, "length({0})::int8"),
    "tostring": (SqlType.STRING, "{0}"),
    "tolower": (
        SqlType.STRING,
        f'CASE WHEN {_IS_ASCII} THEN lower(({{0}}) COLLATE "C") ELSE {FAIL_TEMPLATE}::text END',
    ),
    "toupper": (
        SqlType.STRING,
        f'CASE WHEN {_IS_ASCII} THEN upper(({{0}}) COLLATE "C") ELSE {FAIL_TEMPLATE}::text END',
    ),
    "tointeger": (
        SqlType.INTEGER,
        f"CASE WHEN {{0}} ~ '^-?[0-9]+$' THEN ({{0}})::int8 ELSE {FAIL_TEMPLATE} END",
    ),
    "tofloat": (
        SqlType.NUMBER,
        f"CASE WHEN {{0}} ~ '^-?[0-9]+([.][0-9]+)?$' THEN ({{0}})::float8 ELSE {FAIL_TEMPLATE} END",
    ),
}
_INTEGER_FUNCTIONS = {
    "abs": (SqlType.INTEGER, "abs({0})"),
    "-": (SqlType.INTEGER, "(- {0})"),
    "tointeger": (SqlType.INTEGER, "{0}"),
    "tofloat": (SqlType.NUMBER, "({0})::float8"),
    "tostring": (SqlType.STRING, "({0})::text"),
}
_FLOAT_FUNCTIONS = {
    "abs": (SqlType.NUMBER, "abs({0})"),
    "-": (SqlType.NUMBER, "(- {0})"),
    "tointeger": (SqlType.INTEGER, "trunc({0})::int8"),
    "tofloat": (SqlType.NUMBER, "{0}"),
}
_LIST_FUNCTIONS = {"size": (SqlType.INTEGER, "jsonb_array_length({0})::int8")}
_FUNCTIONS = {
    SqlType.STRING: _STRING_FUNCTIONS,
    SqlType.INTEGER: _INTEGER_FUNCTIONS,
    SqlType.NUMBER: _FLOAT_FUNCTIONS,
    SqlType.LIST: _LIST_FUNCTIONS,
}


def cast_to_expected_type(expression: TypedExpression) -> TypedExpression:
    """Cast `expression` to its estimated type. A NUMBER becomes a float, with `float_sql` set."""
    expected_type = (
        "FLOAT"
        if expression.sql_type is SqlType.NUMBER
        else expression.type_estimate and expression.type_estimate.type
    )
    if expression.float_sql or not expected_type:
        return expression
    value = expression.comparable_json
    match expected_type:
        case "INTEGER":
            return TypedExpression(SqlType.INTEGER, format_sql(_INTEGER_CAST, value))
        case "FLOAT":
            return _build_typed_expression(SqlType.NUMBER, format_sql(_FLOAT_CAST, value))
        case "STRING":
            return TypedExpression(
                SqlType.STRING, format_sql(_STRING_CAST, value, expression.plain_text)
            )
        case "BOOLEAN":
            return TypedExpression(SqlType.BOOLEAN, format_sql("({})::boolean", value))
    return (
        TypedExpression(SqlType.LIST, format_sql(_LIST_CAST, value))
        if expected_type.startswith("LIST")
        else expression
    )


def get_uniform_type(expression: TypedExpression) -> SqlType | None:
    """Return NUMBER or STRING if the catalog has no other type for `expression`, else None."""
    return (
        _UNIFORM_SQL_TYPES.get(expression.type_estimate.type)
        if expression.type_estimate and expression.type_estimate.is_uniform
        else None
    )


def translate_function(name: str, argument: TypedExpression) -> TypedExpression:
    argument = cast_to_expected_type(argument)
    if name not in _FUNCTIONS.get(argument.sql_type, ()):
        raise NotTranslatableError
    sql_type, template = _FUNCTIONS[argument.sql_type][name]
    result = _build_typed_expression(
        sql_type, format_sql(template, argument.float_sql or argument.sql)
    )
    return replace(result, original_text=argument.sql) if name == "tolower" else result


def translate_arithmetic(
    operator: str, left: TypedExpression, right: TypedExpression
) -> TypedExpression:
    left, right = cast_to_expected_type(left), cast_to_expected_type(right)
    sql_types = {left.sql_type, right.sql_type}
    if sql_types == {SqlType.STRING} and operator == "+":
        return TypedExpression(SqlType.STRING, format_sql("({} || {})", left.sql, right.sql))
    if sql_types == {SqlType.INTEGER} and operator in ("+", "-", "*", "/", "%"):
        return TypedExpression(
            SqlType.INTEGER, format_sql("({} {} {})", left.sql, operator, right.sql)
        )
    if sql_types <= {SqlType.INTEGER, SqlType.NUMBER} and operator in ("+", "-", "*", "/"):
        operands = left.float_sql or left.sql, operator, right.float_sql or right.sql
        return _build_typed_expression(SqlType.NUMBER, format_sql("({} {} {})", *operands))
    raise NotTranslatableError


def relax_lowercase_guard(text: TypedExpression, search_text: TypedExpression) -> TypedExpression:
    """Relax the ASCII guard of a lowercased `text` that is only searched for `search_text`.

    Only two non-ASCII letters have a lowercase form that contains ASCII.
    """
    if text.original_text is None or search_text.sql_type is not SqlType.STRING:
        return text
    template = (
        f"CASE WHEN {_IS_ASCII} OR (octet_length({{1}}) = length({{1}})"
        " AND strpos({0}, U&'\\0130') + strpos({0}, U&'\\212A') = 0)"
        f' THEN lower(({{0}}) COLLATE "C") ELSE {FAIL_TEMPLATE}::text END'
    )
    return TypedExpression(
        SqlType.STRING, format_sql(template, text.original_text, search_text.sql)
    )


def _build_typed_expression(sql_type: SqlType, sql: Sql) -> TypedExpression:
    if sql_type is SqlType.NUMBER:
        return TypedExpression(sql_type, format_sql(_FLOAT_AS_JSON, sql), float_sql=sql)
    return TypedExpression(sql_type, sql)
