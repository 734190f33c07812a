"""Translate Cypher's comparisons, with three-valued logic, to SQL.

jsonb equality matches Cypher's when one operand is a known scalar. jsonb order matches Cypher's
only among numbers, so the store's SQL functions handle the other cases.
"""

from boltproxy.planner.sql import speculation
from boltproxy.planner.sql.tree import Placeholder, Sql, build_call, format_sql, join_sql
from boltproxy.planner.sql.typed_expression import (
    ITEM_TYPES,
    LIST_TYPES,
    NATIVE_TYPES,
    NULL,
    SCALAR_TYPES,
    NotTranslatableError,
    SqlType,
    TypedExpression,
    build_boolean,
)
from boltproxy.store.sources.table_names import (
    BOOLEAN_KEY_PREFIX,
    NUMBER_KEY_PREFIX,
    STRING_KEY_PREFIX,
    TableNames,
)

_ID_COMPARED_TYPES = {*LIST_TYPES, SqlType.PATH}
_NUMERIC_TYPES = (SqlType.INTEGER, SqlType.NUMBER)
# Fails for any value but a finite number. It reads a nonzero number only once; -0.0 sorts
# immediately before zero.
_NUMBER_SORT_KEY = (
    "coalesce(nullif(({0})::numeric, 0),"
    " CASE ({0})::text WHEN '0.00' THEN -1e-400 ELSE ({0})::numeric END)"
)
# Like the store's ``sort_key``, except that all finite numbers share one key, between the keys of
# the infinities.
_TYPE_SORT_KEY = (
    f"(CASE jsonb_typeof({{0}}) WHEN 'number' THEN '{NUMBER_KEY_PREFIX}1'"
    f" WHEN 'string' THEN '{STRING_KEY_PREFIX}' || {{1}} WHEN 'boolean' THEN "
    f"'{BOOLEAN_KEY_PREFIX}' || {{1}}"
    ' ELSE {2}({3}, true) END) COLLATE "C"'
)
STRING_PREDICATES = {
    "STARTS WITH": "starts_with({0}, {1})",
    "ENDS WITH": "(right({0}, length({1})) = {1})",
    "CONTAINS": "(strpos({0}, {1}) > 0)",
}


def translate_comparison(
    operator: str, left: TypedExpression, right: TypedExpression, tables: TableNames
) -> TypedExpression:
    if operator == "IN":
        return _translate_in(left, right, tables)
    if operator in STRING_PREDICATES:
        # Only a bind parameter is guaranteed not to contain the escape terminator.
        if (
            operator != "STARTS WITH"
            and left.sql_type is not SqlType.STRING
            and right.inline_json is None
        ):
            raise NotTranslatableError
        return build_boolean(
            STRING_PREDICATES[operator],
            _build_collated_text(left),
            right.require_type(SqlType.STRING),
        )
    if operator not in ("=", "<>", "<", "<=", ">", ">="):
        raise NotTranslatableError
    if SqlType.NULL in (left.sql_type, right.sql_type):
        return NULL
    if operator == "=":
        return _translate_equality(left, right, tables)
    if operator == "<>":
        return build_boolean("(NOT {})", _translate_equality(left, right, tables).sql)
    if operator.startswith(">"):
        left, right = right, left
    return _translate_less_than(left, right, operator.replace(">", "<"), tables)


def build_index_key(value: Sql, tables: TableNames) -> Sql:
    return format_sql('{}({}) COLLATE "C"', tables.qualify_name("index_key"), value)


def build_sort_keys(expression: TypedExpression, tables: TableNames) -> list[Sql]:
    """Return SQL expressions whose order is the Cypher order of `expression`."""
    if expression.sql_type is SqlType.STRING:
        return [_build_collated_text(expression)]
    if expression.sql_type in NATIVE_TYPES or expression.sql_type in LIST_TYPES:
        return [expression.sql]
    # A column is cheap to read again, so speculation does not benefit it.
    if expression.inline_json and (scalar_type := _infer_scalar_type(expression)):
        return [_build_scalar_sort_key(expression, scalar_type)]
    value = expression.comparable_json
    return [
        format_sql(
            _TYPE_SORT_KEY,
            value,
            expression.plain_text,
            tables.qualify_name("compound_key"),
            expression.json,
        ),
        format_sql(
            "CASE jsonb_typeof({}) WHEN 'number' THEN {} END",
            value,
            _build_scalar_sort_key(expression, SqlType.NUMBER),
        ),
    ]


def _infer_scalar_type(expression: TypedExpression) -> SqlType | None:
    """Return NUMBER or STRING if `expression` has that type, or can be speculated to have it."""
    if expression.sql_type in _NUMERIC_TYPES:
        return SqlType.NUMBER
    return (
        SqlType.STRING
        if expression.sql_type is SqlType.STRING
        else speculation.get_uniform_type(expression)
    )


def _build_scalar_sort_key(expression: TypedExpression, scalar_type: SqlType) -> Sql:
    """Return a sort key for `expression` that fails unless its value has `scalar_type`."""
    if scalar_type is SqlType.STRING:
        return _build_collated_text(speculation.cast_to_expected_type(expression))
    return (
        expression.sql
        if expression.sql_type is SqlType.INTEGER
        else format_sql(_NUMBER_SORT_KEY, expression.comparable_json)
    )


def _translate_equality(
    left: TypedExpression, right: TypedExpression, tables: TableNames
) -> TypedExpression:
    if left.sql_type is right.sql_type and (
        left.sql_type in NATIVE_TYPES or left.sql_type in _ID_COMPARED_TYPES
    ):
        return build_boolean("({} = {})", left.sql, right.sql)
    if left.sql_type in SCALAR_TYPES or right.sql_type in SCALAR_TYPES:
        return build_boolean("({} = {})", left.comparable_json, right.comparable_json)
    if (scalar_type := _infer_scalar_type(left)) and scalar_type is _infer_scalar_type(right):
        if scalar_type is SqlType.STRING:
            return build_boolean(
                "({} = {})",
                _build_scalar_sort_key(left, scalar_type),
                _build_scalar_sort_key(right, scalar_type),
            )
        return build_boolean(
            "(({})::numeric = ({})::numeric)", left.comparable_json, right.comparable_json
        )
    # The index keys enable a hash join, and most rows then skip the slower function.
    return build_boolean(
        "({} = {} AND {})",
        build_index_key(left.comparable_json, tables),
        build_index_key(right.comparable_json, tables),
        build_call(tables.qualify_name("equal"), left.json, right.json),
    )


def _translate_less_than(
    left: TypedExpression, right: TypedExpression, operator: str, tables: TableNames
) -> TypedExpression:
    if (scalar_type := _infer_scalar_type(left)) and scalar_type is _infer_scalar_type(right):
        return build_boolean(
            "({} {} {})",
            _build_scalar_sort_key(left, scalar_type),
            operator,
            _build_scalar_sort_key(right, scalar_type),
        )
    if SqlType.STRING in (left.sql_type, right.sql_type):
        return build_boolean(
            "({} {} {})", _build_collated_text(left), operator, _build_collated_text(right)
        )
    general = build_call(tables.qualify_name("less"), left.json, right.json, str(operator == "<="))
    native = format_sql("({} {} {})", left.comparable_json, operator, right.comparable_json)
    untyped_operands = [
        expression.comparable_json
        for expression in (left, right)
        if expression.sql_type not in _NUMERIC_TYPES
    ]
    guards = [format_sql("jsonb_typeof({}) = 'number'", value) for value in untyped_operands]
    guards.append(
        format_sql("{} <> {}", left.comparable_json, right.comparable_json)
    )  # -0.0 equals 0, but sorts before it
    return build_boolean(
        "CASE WHEN {} THEN {} ELSE {} END", join_sql(" AND ", guards), native, general
    )


def _build_collated_text(expression: TypedExpression) -> Sql:
    """Return a string's text with order-preserving escapes, or NULL for any other value."""
    if expression.sql_type is SqlType.STRING:
        return format_sql('({} COLLATE "C")', expression.sql)
    return format_sql(
        "(CASE jsonb_typeof({0}) WHEN 'string' THEN {1} ELSE {0} ->> 'string' END COLLATE \"C\")",
        expression.comparable_json,
        expression.plain_text,
    )


def _translate_in(
    item: TypedExpression, items: TypedExpression, tables: TableNames
) -> TypedExpression:
    if items.sql_type in ITEM_TYPES:
        entity = item.require_type(ITEM_TYPES[items.sql_type])
        if isinstance(items.sql, Placeholder):  # PostgreSQL hashes a subquery, but not an array
            template = "CASE WHEN {1} IS NOT NULL THEN {0} IN (SELECT unnest({1})) END"
            return build_boolean(template, entity, items.sql)
        return build_boolean("({} = ANY ({}))", entity, items.sql)
    if items.sql_type not in (SqlType.LIST, SqlType.COLLECTED):
        raise NotTranslatableError
    membership = format_sql("{} IN (SELECT jsonb_array_elements({}))", item.json, items.sql)
    if item.sql_type not in SCALAR_TYPES:  # NaN is not equal to itself
        membership = format_sql(
            "{0} AND {1}({2}, {2})", membership, tables.qualify_name("equal"), item.json
        )
    return build_boolean("CASE WHEN {} IS NOT NULL THEN {} END", items.sql, membership)
