"""Translate a Cypher expression to a typed SQL expression, or raise `NotTranslatableError`."""

from dataclasses import replace

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.planner.logical import internal_expressions
from boltproxy.planner.logical.inheritance import InheritedLabelExpression
from boltproxy.planner.logical.operators import SubqueryExpression
from boltproxy.planner.sql import speculation
from boltproxy.planner.sql.comparisons import STRING_PREDICATES, translate_comparison
from boltproxy.planner.sql.select_builder import SelectBuilder
from boltproxy.planner.sql.tree import (
    FENCE_OFFSET,
    Select,
    Sql,
    build_call,
    estimate_length,
    format_sql,
    join_sql,
)
from boltproxy.planner.sql.typed_expression import (
    ITEM_TYPES,
    LIST_TYPES,
    STORABLE_TYPES,
    NotTranslatableError,
    SqlType,
    TypedExpression,
    build_boolean,
    build_id_array,
    unify_types,
)
from boltproxy.postgres.quoting import quote_literal
from boltproxy.values.graph import NODE_ID_PREFIX, RELATIONSHIP_ID_PREFIX

_ENTITY_SQL_TYPES = {EntityKind.NODE: SqlType.NODE, EntityKind.RELATIONSHIP: SqlType.RELATIONSHIP}
_MAX_EXPRESSION_LENGTH = 200_000  # characters
_MAX_UNROLLED_IN_ITEMS = 10  # the longest list for which IN is expanded to OR
_PATH_LENGTH = "(cardinality({0}) / 2)"

# Maps a function name and the type of its only argument, {0}, to the result type and template.
# {row} is the alias of an entity's row.
_FUNCTIONS: dict[tuple[str, SqlType], tuple[SqlType, str]] = {
    ("id", SqlType.NODE): (SqlType.INTEGER, "{0}"),
    ("id", SqlType.RELATIONSHIP): (SqlType.INTEGER, "{0}"),
    ("elementid", SqlType.NODE): (SqlType.STRING, f"('{NODE_ID_PREFIX}' || {{0}})"),
    ("elementid", SqlType.RELATIONSHIP): (SqlType.STRING, f"('{RELATIONSHIP_ID_PREFIX}' || {{0}})"),
    ("labels", SqlType.NODE): (SqlType.LIST, "to_jsonb({row}.labels)"),
    ("type", SqlType.RELATIONSHIP): (SqlType.STRING, "{row}.type"),
    ("size", SqlType.LIST): (SqlType.INTEGER, "jsonb_array_length({0})::int8"),
    ("size", SqlType.COLLECTED): (SqlType.INTEGER, "jsonb_array_length({0})::int8"),
    ("size", SqlType.RESULT): (SqlType.INTEGER, "jsonb_array_length({0})::int8"),
    ("size", SqlType.NODES): (SqlType.INTEGER, "cardinality({0})::int8"),
    ("size", SqlType.RELATIONSHIPS): (SqlType.INTEGER, "cardinality({0})::int8"),
    ("length", SqlType.PATH): (SqlType.INTEGER, f"{_PATH_LENGTH}::int8"),
    ("nodes", SqlType.PATH): (SqlType.NODES, f"({{0}})[:{_PATH_LENGTH} + 1]"),
    ("relationships", SqlType.PATH): (SqlType.RELATIONSHIPS, f"({{0}})[{_PATH_LENGTH} + 2:]"),
}


def translate_expression(builder: SelectBuilder, expression: ast.Expression) -> TypedExpression:
    translated = _dispatch_expression(builder, expression)
    if estimate_length(translated.sql) > _MAX_EXPRESSION_LENGTH:
        raise NotTranslatableError
    return translated


def _dispatch_expression(builder: SelectBuilder, expression: ast.Expression) -> TypedExpression:
    if isinstance(expression, ast.Variable):
        return builder.resolve_variable(expression.name)
    if builder.context.is_bind_parameter(expression):
        return builder.context.bind_parameter(expression)

    def translate_operand(operand: ast.Expression) -> TypedExpression:
        return translate_expression(builder, operand)

    property_types = builder.context.property_types
    match expression:
        case ast.Property(subject, key):
            value = build_property_access(
                builder.ensure_row_alias(translate_operand(subject)), key.text
            )
            return (
                replace(value, type_estimate=property_types.get(key.text))
                if property_types
                else value
            )
        case ast.Binary("IN", item, ast.ListLiteral(items) as list_literal) if len(
            items
        ) <= _MAX_UNROLLED_IN_ITEMS and not builder.context.is_bind_parameter(list_literal):
            predicates = (
                translate_condition(builder, ast.Binary("=", item, element)) for element in items
            )
            return build_boolean("({})", join_sql(" OR ", predicates))
        case ast.Binary(operator, left, right) if property_types:
            return _translate_speculative_binary(
                builder, operator, translate_operand(left), translate_operand(right)
            )
        case ast.Unary("-", operand) if property_types:
            return speculation.translate_function("-", translate_operand(operand))
        case ast.Binary(operator, left, right):
            return translate_comparison(
                operator, translate_operand(left), translate_operand(right), builder.context.tables
            )
        case ast.HasLabels(subject, labels):
            entity = translate_operand(subject)
            predicate = _translate_label_expression(
                builder, entity.sql_type, builder.ensure_row_alias(entity), labels
            )
            return TypedExpression(SqlType.BOOLEAN, predicate)
        case internal_expressions.AsEntity(entity_kind, operand):
            return TypedExpression(
                _ENTITY_SQL_TYPES[entity_kind],
                translate_operand(operand).require_type(_ENTITY_SQL_TYPES[entity_kind]),
            )
        case ast.Logical(operator, operands):
            first, *rest = (translate_condition(builder, operand) for operand in operands)
            if operator != "XOR":
                return build_boolean("({})", join_sql(f" {operator} ", (first, *rest)))
            for operand_sql in rest:
                first = format_sql("({} <> {})", first, operand_sql)
            return TypedExpression(SqlType.BOOLEAN, first)
        case ast.Unary("NOT", operand):
            return build_boolean("(NOT {})", translate_condition(builder, operand))
        case ast.IsNull(operand, negated):
            value = translate_operand(operand)
            return build_boolean(
                "({} IS NOT NULL)" if negated else "({} IS NULL)", value.inline_json or value.sql
            )
        case ast.FunctionCall(name, arguments):
            return _translate_function(
                builder, name.text.lower(), list(map(translate_operand, arguments))
            )
        case ast.Case():
            return _translate_case(builder, expression)
        case SubqueryExpression():
            return _translate_subquery(builder, expression)
        case internal_expressions.DisjointRelationships(left, right):
            return _translate_disjointness_test(translate_operand(left), translate_operand(right))
        case internal_expressions.PathConstructor():
            return _translate_path(builder, expression)
        case internal_expressions.EmbeddingDigest(subject, name):
            marker = build_property_access(
                builder.ensure_row_alias(translate_operand(subject)), name
            ).comparable_json
            return TypedExpression(SqlType.STRING, format_sql("({} ->> 'embedding')", marker))
        case internal_expressions.DegreeLookup(table, node):
            # The subquery makes PostgreSQL parse the table once. A subscript must fit in 32 bits.
            slot = "nullif((SELECT {}::int4[])[least({}, 2147483647)], -1)::int8"
            degree = format_sql(
                slot,
                translate_operand(table).require_type(SqlType.STRING),
                translate_operand(node).require_type(SqlType.NODE),
            )
            return TypedExpression(SqlType.INTEGER, degree)
        case internal_expressions.EndpointId(relationship, is_source):
            row = builder.ensure_row_alias(
                TypedExpression(
                    SqlType.RELATIONSHIP,
                    translate_operand(relationship).require_type(SqlType.RELATIONSHIP),
                )
            )
            return TypedExpression(
                SqlType.INTEGER, f"{row}.source" if is_source else f"{row}.target"
            )
        case internal_expressions.EntityId(operand, None, False):
            return TypedExpression(
                SqlType.INTEGER, translate_operand(operand).require_type(SqlType.INTEGER)
            )
    raise NotTranslatableError


def translate_condition(builder: SelectBuilder, expression: ast.Expression) -> Sql:
    return speculation.cast_to_expected_type(
        translate_expression(builder, expression)
    ).require_type(SqlType.BOOLEAN)


def _translate_speculative_binary(
    builder: SelectBuilder, operator: str, left: TypedExpression, right: TypedExpression
) -> TypedExpression:
    if operator in ("+", "-", "*", "/", "%"):
        return speculation.translate_arithmetic(operator, left, right)
    if operator == "IN":
        right = speculation.cast_to_expected_type(right)
    elif operator == "=" or operator in STRING_PREDICATES:
        # Not a bind parameter, so it may contain any character.
        if operator != "=" and right.inline_json is None:
            left = speculation.cast_to_expected_type(left)
        left = speculation.relax_lowercase_guard(left, right)
    return translate_comparison(operator, left, right, builder.context.tables)


def build_property_access(row: str, key: str) -> TypedExpression:
    inline = format_sql("({}.properties -> {})", row, quote_literal(key))
    full_value = format_sql(
        "CASE WHEN {0}.embeddings IS NULL OR jsonb_typeof({1}) <> 'object' THEN {1}"
        " ELSE coalesce({0}.embeddings -> {2}, {1}) END",
        row,
        inline,
        quote_literal(key),
    )
    return TypedExpression(
        SqlType.VALUE,
        full_value,
        inline,
        format_sql("({}.properties ->> {})", row, quote_literal(key)),
    )


def build_label_predicate(sql_type: SqlType, row: str, label: str) -> Sql:
    """Return a label predicate that cannot use the label index, so it never replaces a seek."""
    template = "({1} = ANY ({0}.labels))" if sql_type is SqlType.NODE else "({0}.type = {1})"
    return format_sql(template, row, quote_literal(label))


def _translate_label_expression(
    builder: SelectBuilder, sql_type: SqlType, row: str, labels: ast.LabelExpression
) -> Sql:
    stored_labels = (
        f"{row}.labels" if sql_type is SqlType.NODE else f"nullif(ARRAY[{row}.type], '{{NULL}}')"
    )
    match labels:
        case ast.Label(name):
            return build_label_predicate(sql_type, row, name)
        case InheritedLabelExpression(predicate):
            if sql_type is not SqlType.NODE:
                raise NotTranslatableError
            return _translate_label_expression(builder, sql_type, row, predicate)
        case ast.LabelNot(operand):
            return format_sql(
                "(NOT {})", _translate_label_expression(builder, sql_type, row, operand)
            )
        case ast.LabelAnd(operands) | ast.LabelOr(operands):
            predicates = (
                _translate_label_expression(builder, sql_type, row, operand) for operand in operands
            )
            separator = " AND " if isinstance(labels, ast.LabelAnd) else " OR "
            return format_sql("({})", join_sql(separator, predicates))
        case ast.DynamicLabel(names, any_of):
            required_labels = translate_expression(builder, names).require_type(SqlType.LIST)
            template = "({} {} ARRAY(SELECT jsonb_array_elements_text({})))"
            return format_sql(template, stored_labels, "&&" if any_of else "@>", required_labels)
    return format_sql("(cardinality({}) > 0)", stored_labels)


def _translate_function(
    builder: SelectBuilder, name: str, arguments: list[TypedExpression]
) -> TypedExpression:
    if name == "coalesce":
        sql_type, values = unify_types(arguments)
        return TypedExpression(sql_type, build_call("coalesce", *values))
    if len(arguments) != 1:
        raise NotTranslatableError
    if (name, arguments[0].sql_type) not in _FUNCTIONS:
        if builder.context.property_types:
            return speculation.translate_function(name, arguments[0])
        raise NotTranslatableError
    sql_type, template = _FUNCTIONS[name, arguments[0].sql_type]
    if "{row}" in template:
        return TypedExpression(
            sql_type, template.format(row=builder.ensure_row_alias(arguments[0]))
        )
    return TypedExpression(sql_type, format_sql(template, arguments[0].sql))


def _translate_case(builder: SelectBuilder, case: ast.Case) -> TypedExpression:
    def substitute_subject(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
        if isinstance(part, ast.Case) and part.subject:
            raise NotTranslatableError
        return case.subject if isinstance(part, ast.CaseSubject) else None

    conditions = [
        translate_expression(
            builder, ast.rewrite_tree(branch.condition, substitute_subject)
        ).require_type(SqlType.BOOLEAN)
        for branch in case.branches
    ]
    result_expressions = [branch.result for branch in case.branches] + [
        case.default or ast.Literal(None)
    ]
    sql_type, (*results, default) = unify_types(
        [translate_expression(builder, result) for result in result_expressions]
    )
    branches = (
        format_sql("WHEN {} THEN {}", *pair) for pair in zip(conditions, results, strict=True)
    )
    return TypedExpression(
        sql_type, format_sql("CASE {} ELSE {} END", join_sql(" ", branches), default)
    )


def _translate_subquery(builder: SelectBuilder, subquery: SubqueryExpression) -> TypedExpression:
    is_decorrelated = subquery.kind == "EXISTS" and builder.can_decorrelate(subquery.operators)
    inner = builder.build_subquery(subquery.operators, is_decorrelated=is_decorrelated)
    if subquery.result is None:
        rows = inner.build_select(())
        if subquery.kind == "COUNT":
            source = format_sql("({}) AS {}", rows, builder.context.generate_alias("s"))
            return TypedExpression(
                SqlType.INTEGER, format_sql("({})", Select(["count(*)"], [source]))
            )
        if not is_decorrelated:
            rows.offset = FENCE_OFFSET
        return build_boolean("EXISTS ({})", rows)
    value = inner.resolve_variable(subquery.result.name)
    if subquery.kind == "FIRST":
        first = inner.build_select([value.sql])
        first.limit = "1"
        return TypedExpression(value.sql_type, format_sql("({})", first))
    if value.sql_type in LIST_TYPES:
        return TypedExpression(
            LIST_TYPES[value.sql_type], format_sql("ARRAY({})", inner.build_select([value.sql]))
        )
    if value.sql_type not in STORABLE_TYPES:
        raise NotTranslatableError
    return TypedExpression(
        SqlType.RESULT, format_sql("to_jsonb(ARRAY({}))", inner.build_select([value.json]))
    )


def _translate_path(
    builder: SelectBuilder, path: internal_expressions.PathConstructor
) -> TypedExpression:
    nodes = [
        build_id_array(
            SqlType.NODES, [translate_expression(builder, path.start).require_type(SqlType.NODE)]
        )
    ]
    relationships = []
    for segment in path.segments:
        segment_relationships, segment_nodes = (
            translate_expression(builder, segment.relationships),
            translate_expression(builder, segment.nodes),
        )
        if not segment.is_variable_length:
            nodes.append(build_id_array(SqlType.NODES, [segment_nodes.require_type(SqlType.NODE)]))
            segment_relationships = build_id_array(
                SqlType.RELATIONSHIPS, [segment_relationships.require_type(SqlType.RELATIONSHIP)]
            )
        elif segment_nodes.ids is None:
            nodes.append(
                TypedExpression(
                    SqlType.NODES, format_sql("({})[2:]", segment_nodes.require_type(SqlType.NODES))
                )
            )
        else:
            nodes.append(build_id_array(SqlType.NODES, segment_nodes.ids[1:]))
        relationships.append(segment_relationships)
    lists = nodes + relationships
    if all(id_list.ids is not None for id_list in lists):
        return build_id_array(SqlType.PATH, (id_ for id_list in lists for id_ in id_list.ids or ()))
    arrays = [id_list.sql for id_list in nodes] + [
        id_list.require_type(SqlType.RELATIONSHIPS) for id_list in relationships
    ]
    return TypedExpression(SqlType.PATH, format_sql("({})", join_sql(" || ", arrays)))


def _translate_disjointness_test(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    if left.sql_type in ITEM_TYPES:
        left, right = right, left
    if left.sql_type in ITEM_TYPES:
        return build_boolean("(NOT {} && {})", left.sql, right.require_type(SqlType.RELATIONSHIPS))
    if right.sql_type in ITEM_TYPES:
        return build_boolean("({} <> ALL ({}))", left.require_type(SqlType.RELATIONSHIP), right.sql)
    return build_boolean(
        "({} <> {})",
        left.require_type(SqlType.RELATIONSHIP),
        right.require_type(SqlType.RELATIONSHIP),
    )
