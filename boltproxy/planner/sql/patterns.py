"""Translate the operators that read the graph."""

from contextlib import suppress

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import AsEntity
from boltproxy.planner.sql.comparisons import build_index_key
from boltproxy.planner.sql.expressions import (
    build_label_predicate,
    build_property_access,
    translate_expression,
)
from boltproxy.planner.sql.select_builder import SelectBuilder
from boltproxy.planner.sql.tree import FENCE_OFFSET, Select, Sql, format_sql, join_sql
from boltproxy.planner.sql.typed_expression import NotTranslatableError, SqlType, TypedExpression
from boltproxy.postgres.quoting import quote_literal
from boltproxy.store.sources.table_names import (
    MAX_INDEX_KEY_LENGTH,
    build_hop_type_predicate,
    build_index_predicate,
)

_MAX_CODE_POINT = 0x10FFFF
_INCLUSIVE_OPERATORS = {"=": "=", "<": "<=", "<=": "<=", ">": ">=", ">=": ">="}


def translate_node_scan(builder: SelectBuilder, operator: ops.ScanNodes) -> None:
    row = _add_scan(builder, operator.node, SqlType.NODE, operator.seek)
    if operator.label is not None:
        builder.add_condition(
            format_sql("{}.labels @> ARRAY[{}]", row, quote_literal(operator.label))
        )
        builder.implied += (build_label_predicate(SqlType.NODE, row, operator.label),)
    elif isinstance(operator.seek, ops.IndexSeek):
        builder.implied += (
            build_label_predicate(SqlType.NODE, row, operator.seek.index.labels[0]),
        )


def translate_relationship_scan(builder: SelectBuilder, operator: ops.ScanRelationships) -> None:
    row = _add_scan(builder, operator.relationship, SqlType.RELATIONSHIP, operator.seek)
    if operator.types:
        builder.add_condition(
            format_sql("{}.type IN ({})", row, join_sql(", ", map(quote_literal, operator.types)))
        )


def translate_endpoints(builder: SelectBuilder, operator: ops.Endpoints) -> None:
    relationship = translate_expression(builder, operator.relationship).require_type(
        SqlType.RELATIONSHIP
    )
    row = builder.ensure_row_alias(TypedExpression(SqlType.RELATIONSHIP, relationship))
    builder.add_condition(f"{row}.id IS NOT NULL")
    left, right = f"{row}.source", f"{row}.target"
    if operator.direction is ast.Direction.LEFT:
        left, right = right, left
    elif operator.direction is ast.Direction.EITHER:
        both_directions = "(SELECT {0} AS c0, {1} AS c1 UNION ALL SELECT {1}, {0} WHERE {0} <> {1})"
        endpoints_alias = builder.join_source(format_sql(both_directions, left, right), "ends")
        left, right = f"{endpoints_alias}.c0", f"{endpoints_alias}.c1"
    builder.define_variable(operator.left, TypedExpression(SqlType.NODE, left))
    builder.define_variable(operator.right, TypedExpression(SqlType.NODE, right))


def translate_expand(
    builder: SelectBuilder, operator: ops.Expand, next_operator: ops.LogicalOperator | None
) -> None:
    start = translate_expression(builder, operator.start).require_type(SqlType.NODE)
    end = _find_bound_end(builder, operator, next_operator)

    def build_hop_select(start_column: str, end_column: str, *conditions: Sql) -> Select:
        where = [format_sql("{} = {}", start_column, start), *conditions]
        if operator.types:
            where.append(build_hop_type_predicate(operator.types))
        if end:
            where.append(format_sql("{} = {}", end_column, end))
        return Select(
            ["*", f"{end_column} AS far"],
            [builder.get_table_name(SqlType.RELATIONSHIP)],
            where,
            offset=FENCE_OFFSET,
        )

    source: Sql
    if operator.direction is ast.Direction.RIGHT:
        source = build_hop_select("source", "target")
    elif operator.direction is ast.Direction.LEFT:
        source = build_hop_select("target", "source")
    else:
        incoming = build_hop_select("target", "source", "source <> target")
        source = format_sql("(({}) UNION ALL ({}))", build_hop_select("source", "target"), incoming)
    row = builder.join_source(source, "r", lookup_key=start)
    if operator.has_low_locality and operator.rows >= builder.context.settings.min_uncached_rows:
        builder.context.low_locality_ids.add(f"{row}.far")
    _define_row(builder, operator.relationship, SqlType.RELATIONSHIP, row)
    builder.define_variable(operator.end, TypedExpression(SqlType.NODE, f"{row}.far"))


def _find_bound_end(
    builder: SelectBuilder, operator: ops.Expand, next_operator: ops.LogicalOperator | None
) -> Sql | None:
    """Return the end node that `next_operator` requires, or None.

    With both endpoints known, the cost of the index lookup is independent of the degree.
    """
    match next_operator:
        case ops.Filter(
            ast.Binary("=", ast.Variable(operator.end), AsEntity(_, ast.Variable(name)) as target)
        ) if name not in (operator.end, operator.relationship):
            with suppress(NotTranslatableError):
                return translate_expression(builder, target).require_type(SqlType.NODE)
    return None


def _add_scan(builder: SelectBuilder, name: str, sql_type: SqlType, seek: ops.Seek | None) -> str:
    table, alias_prefix = builder.get_table_name(sql_type), sql_type.value[0]
    row = builder.context.generate_alias(alias_prefix)
    conditions = _translate_seek(builder, row, seek) if seek else []
    if conditions and builder.sources:
        lookup = Select(["*"], [f"{table} AS {row}"], conditions, offset=FENCE_OFFSET)
        row = builder.join_source(lookup, alias_prefix)
    else:
        builder.sources.append(f"{'CROSS JOIN ' if builder.sources else ''}{table} AS {row}")
        builder.where += conditions
        if isinstance(seek, ops.IndexSeek):
            key = build_property_access(row, seek.index.keys[0])
            builder.index_order = {
                key.sql: build_index_key(key.comparable_json, builder.context.tables)
            }
    _define_row(builder, name, sql_type, row)
    return row


def _translate_seek(builder: SelectBuilder, row: str, seek: ops.Seek) -> list[Sql]:
    if isinstance(seek, ops.IdSeek):
        ids = translate_expression(builder, seek.ids)
        if ids.sql_type is SqlType.LIST:
            template = "{}.id = ANY (ARRAY(SELECT jsonb_array_elements_text({})::int8))"
            return [format_sql(template, row, ids.sql)]
        return [format_sql("{}.id = {}", row, ids.require_type(SqlType.INTEGER))]
    conditions: list[Sql] = [build_index_predicate(seek.index, row)]
    for bound in seek.bounds:
        try:
            conditions.append(_translate_key_bound(builder, row, bound))
        except NotTranslatableError:
            # An untranslatable bind parameter stays untranslatable, so omit its bound. Any other
            # value can be computed in Python first, and the seek runs as a separate statement.
            if not builder.context.is_bind_parameter(bound.value):
                raise
    return conditions


def _translate_key_bound(builder: SelectBuilder, row: str, bound: ops.KeyBound) -> Sql:
    """Return an indexable condition for `bound`. Keys are truncated, so it is always inclusive."""
    tables = builder.context.tables
    key = build_index_key(build_property_access(row, bound.key).comparable_json, tables)
    value = translate_expression(builder, bound.value)
    if bound.operator == "IN":
        if value.sql_type not in (SqlType.LIST, SqlType.COLLECTED):
            raise NotTranslatableError
        template = "{} = ANY (ARRAY(SELECT {} FROM jsonb_array_elements({}) AS item))"
        return format_sql(template, key, build_index_key("item", tables), value.sql)
    bound_key = format_sql("(SELECT {})", build_index_key(value.comparable_json, tables))
    if bound.operator == "STARTS WITH":
        upper_bound = format_sql(
            f"to_jsonb({{}} || repeat(U&'\\+{_MAX_CODE_POINT:06X}', {MAX_INDEX_KEY_LENGTH}))",
            value.require_type(SqlType.STRING),
        )
        return format_sql(
            "{} BETWEEN {} AND (SELECT {})", key, bound_key, build_index_key(upper_bound, tables)
        )
    return format_sql("{} {} {}", key, _INCLUSIVE_OPERATORS[bound.operator], bound_key)


def _define_row(builder: SelectBuilder, name: str, sql_type: SqlType, row: str) -> None:
    builder.define_variable(name, TypedExpression(sql_type, f"{row}.id"))
    builder.row_aliases[sql_type, f"{row}.id"] = row
