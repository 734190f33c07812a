"""Parse queries and their clauses. Analysis checks the order of clauses."""

from collections.abc import Callable

from boltproxy.cypher import ast
from boltproxy.cypher.index_types import INDEX_TYPES
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import atoms, calls, expressions, labels, literals, patterns, updates
from boltproxy.cypher.parser.cursor import TokenCursor

_CLAUSE_KEYWORDS = (
    *("MATCH", "OPTIONAL MATCH", "WITH", "UNWIND", "RETURN", "CALL", "CREATE", "MERGE", "SET"),
    *("REMOVE", "DELETE", "DETACH DELETE", "FOREACH", "INSERT", "LOAD CSV", "FINISH", "USE"),
)
REST_OF_CLAUSE = "the rest of the clause"
_IS_DESCENDING = {"ASC": False, "ASCENDING": False, "DESC": True, "DESCENDING": True}
_INDEX_HINTS = ("INDEX", *(name for name, type_ in INDEX_TYPES.items() if type_.has_postgres_index))


def parse_query(cursor: TokenCursor) -> ast.Query:
    start = cursor.index
    cursor.enter_nesting()
    parts = [_parse_single_query(cursor)]
    distinct = False
    while cursor.tag == "UNION":
        span = cursor.consume_token().span
        is_distinct_union = cursor.accept_any_token("ALL", "DISTINCT") != "ALL"
        if len(parts) > 1 and is_distinct_union != distinct:
            raise ParseError("Invalid combination of UNION and UNION ALL", span=span)
        distinct = is_distinct_union
        parts.append(_parse_single_query(cursor))
    cursor.nesting_depth -= 1
    return ast.Query(tuple(parts), distinct, span=cursor.get_span_since(start))


def parse_pattern_query(cursor: TokenCursor) -> ast.Query:
    """Parse the short form of a subquery, which omits MATCH."""
    start = cursor.index
    cursor.enter_nesting()
    paths = cursor.parse_separated_items(patterns.parse_path)
    where = expressions.parse_optional_where(cursor)
    cursor.nesting_depth -= 1
    span = cursor.get_span_since(start)
    return ast.Query(
        (ast.SingleQuery((ast.Match(paths, where, span=span),), span=span),), span=span
    )


def expect_query_end(cursor: TokenCursor, closing_tag: str) -> None:
    """Consume `closing_tag`, which ends a sequence of clauses."""
    if not cursor.accept_token(closing_tag):
        raise cursor.build_mismatch_error(REST_OF_CLAUSE, *_CLAUSE_KEYWORDS, "UNION", closing_tag)


def parse_projection(cursor: TokenCursor) -> ast.Projection:
    start = cursor.index
    distinct = cursor.tag == "DISTINCT" and (
        cursor.peek_tag() == "*" or expressions.is_before_expression(cursor)
    )
    if distinct:
        cursor.consume_token()
    star = cursor.accept_token("*")
    items = (
        cursor.parse_separated_items(_parse_projection_item)
        if not star or cursor.accept_token(",")
        else ()
    )
    return parse_projection_modifiers(cursor, start, items, star=star, distinct=distinct)


def parse_projection_modifiers(
    cursor: TokenCursor,
    start: int,
    items: tuple[ast.ProjectionItem, ...],
    *,
    star: bool,
    distinct: bool = False,
) -> ast.Projection:
    """Parse the ORDER BY, SKIP and LIMIT after `items`, and return the whole projection."""
    order: tuple[ast.SortItem, ...] = ()
    if cursor.accept_token("ORDER"):
        cursor.expect_token("BY")
        order = cursor.parse_separated_items(_parse_sort_item)
    skip = (
        expressions.parse_expression(cursor) if cursor.accept_any_token("SKIP", "OFFSET") else None
    )
    limit = expressions.parse_expression(cursor) if cursor.accept_token("LIMIT") else None
    return ast.Projection(
        items, star, distinct, order, skip, limit, span=cursor.get_span_since(start)
    )


def parse_yield_item(cursor: TokenCursor) -> ast.YieldItem:
    start = cursor.index
    column = cursor.parse_name()
    variable = (
        cursor.parse_variable()
        if cursor.accept_token("AS")
        else ast.Variable(column.text, span=column.span)
    )
    return ast.YieldItem(column, variable, span=cursor.get_span_since(start))


def parse_use(cursor: TokenCursor) -> ast.Use:
    start = cursor.index
    cursor.consume_token()
    name_follows = cursor.peek_tag() == "(" or (
        cursor.is_at_name(1) and cursor.peek_tag() not in _CLAUSE_PARSERS
    )
    if cursor.tag == "GRAPH" and name_follows:
        cursor.consume_token()
    parenthesis_count = 0
    while cursor.accept_token("("):
        parenthesis_count += 1
    database = cursor.parse_qualified_name()
    if cursor.tag == "(":
        raise ParseError(
            "Dynamic graph lookup not allowed here. "
            "This feature is only available on composite databases.",
            span=database.span,
        )
    for _ in range(parenthesis_count):
        cursor.expect_token(")")
    return ast.Use(database, span=cursor.get_span_since(start))


def _parse_single_query(cursor: TokenCursor) -> ast.SingleQuery:
    start = cursor.index
    return ast.SingleQuery(_parse_clauses(cursor), span=cursor.get_span_since(start))


def _parse_clauses(cursor: TokenCursor) -> tuple[ast.Clause, ...]:
    clauses = []
    while parse_clause := _CLAUSE_PARSERS.get(cursor.tag):
        clauses.append(parse_clause(cursor))
    if not clauses:
        raise cursor.build_mismatch_error(*_CLAUSE_KEYWORDS)
    return tuple(clauses)


def _parse_projection_item(cursor: TokenCursor) -> ast.ProjectionItem:
    start = cursor.index
    expression = expressions.parse_expression(cursor)
    if cursor.accept_token("AS"):
        alias = cursor.expect_identifier("a variable name").value
        return ast.ProjectionItem(
            expression, alias, aliased=True, span=cursor.get_span_since(start)
        )
    span = cursor.get_span_since(start)
    if isinstance(expression, ast.Variable):
        return ast.ProjectionItem(expression, expression.name, span=span)
    return ast.ProjectionItem(expression, cursor.text[span.start : span.end], span=span)


def _parse_sort_item(cursor: TokenCursor) -> ast.SortItem:
    start = cursor.index
    expression = expressions.parse_expression(cursor)
    descending = cursor.tag in _IS_DESCENDING and _IS_DESCENDING[cursor.consume_token().tag]
    return ast.SortItem(expression, descending, span=cursor.get_span_since(start))


def _parse_with(cursor: TokenCursor) -> ast.With:
    start = cursor.index
    cursor.consume_token()
    projection = parse_projection(cursor)
    return ast.With(
        projection, expressions.parse_optional_where(cursor), span=cursor.get_span_since(start)
    )


def _parse_standalone_modifiers(cursor: TokenCursor) -> ast.With:
    projection = parse_projection_modifiers(cursor, cursor.index, (), star=True)
    return ast.With(projection, span=projection.span)


def _parse_return(cursor: TokenCursor) -> ast.Return:
    start = cursor.index
    cursor.consume_token()
    return ast.Return(parse_projection(cursor), span=cursor.get_span_since(start))


def _parse_finish(cursor: TokenCursor) -> ast.Finish:
    return ast.Finish(span=cursor.consume_token().span)


def _parse_optional_clause(cursor: TokenCursor) -> ast.Clause:
    return calls.parse_call(cursor) if cursor.peek_tag() == "CALL" else _parse_match(cursor)


def _parse_match(cursor: TokenCursor) -> ast.Match:
    start = cursor.index
    optional = cursor.accept_token("OPTIONAL")
    cursor.expect_token("MATCH", "CALL")
    if cursor.tag in ("REPEATABLE", "DIFFERENT") and cursor.peek_tag() != "=":
        raise ParseError(
            f"Match modes such as `{cursor.tag} {cursor.peek_tag()}` are not supported yet.",
            span=cursor.span,
        )
    paths = cursor.parse_separated_items(patterns.parse_path)
    hints = []
    while cursor.tag == "USING":
        hints.append(_parse_hint(cursor))
    where = expressions.parse_optional_where(cursor)
    return ast.Match(paths, where, optional, tuple(hints), span=cursor.get_span_since(start))


def _parse_hint(cursor: TokenCursor) -> ast.Hint:
    start = cursor.index
    cursor.consume_token()
    kind = cursor.expect_token(*_INDEX_HINTS, "SCAN", "JOIN")
    if kind == "JOIN":
        cursor.expect_token("ON")
        return ast.Hint(
            kind,
            cursor.parse_separated_items(TokenCursor.parse_variable),
            span=cursor.get_span_since(start),
        )
    if kind not in ("INDEX", "SCAN"):
        kind = cursor.expect_token("INDEX")
    if kind == "INDEX" and cursor.peek_tag() != ":":
        cursor.accept_token("SEEK")
    variable = cursor.parse_variable()
    cursor.expect_token(":")
    label = cursor.parse_name()
    keys: tuple[ast.Name, ...] = ()
    if kind == "INDEX":
        cursor.expect_token("(")
        keys = cursor.parse_separated_items(TokenCursor.parse_name)
        cursor.expect_token(")")
    return ast.Hint(kind, (variable,), label, keys, span=cursor.get_span_since(start))


def _parse_unwind(cursor: TokenCursor) -> ast.Unwind:
    start = cursor.index
    cursor.consume_token()
    source = expressions.parse_expression(cursor)
    cursor.expect_token("AS")
    return ast.Unwind(source, cursor.parse_variable(), span=cursor.get_span_since(start))


def _parse_load_csv(cursor: TokenCursor) -> ast.LoadCsv:
    start = cursor.index
    cursor.consume_token()
    cursor.expect_token("CSV")
    if headers := cursor.expect_token("WITH", "FROM") == "WITH":
        cursor.expect_token("HEADERS")
        cursor.expect_token("FROM")
    url = expressions.parse_expression(cursor)
    cursor.expect_token("AS")
    variable = cursor.parse_variable()
    terminator = None
    if cursor.accept_token("FIELDTERMINATOR"):
        span = cursor.span
        if len(terminator := literals.parse_string(cursor)) != 1:
            raise ParseError(
                f"CSV field terminator can only be one character wide, got {terminator[:100]!r}",
                span=span,
            )
    return ast.LoadCsv(url, variable, headers, terminator, span=cursor.get_span_since(start))


def _parse_foreach(cursor: TokenCursor) -> ast.Foreach:
    start = cursor.index
    cursor.enter_nesting()
    cursor.consume_token()
    cursor.expect_token("(")
    with labels.reserve_separator_bar(cursor):
        variable, source = atoms.parse_iteration(cursor)
    cursor.expect_token("|")
    body = _parse_clauses(cursor)
    expect_query_end(cursor, ")")
    cursor.nesting_depth -= 1
    return ast.Foreach(variable, source, body, span=cursor.get_span_since(start))


_CLAUSE_PARSERS: dict[str, Callable[[TokenCursor], ast.Clause]] = {
    "USE": parse_use,
    "MATCH": _parse_match,
    "OPTIONAL": _parse_optional_clause,
    "UNWIND": _parse_unwind,
    "LOAD": _parse_load_csv,
    "WITH": _parse_with,
    "RETURN": _parse_return,
    "FINISH": _parse_finish,
    "CALL": calls.parse_call,
    "FOREACH": _parse_foreach,
    "MERGE": updates.parse_merge,
    **dict.fromkeys(("ORDER", "SKIP", "OFFSET", "LIMIT"), _parse_standalone_modifiers),
    **dict.fromkeys(("CREATE", "INSERT"), updates.parse_create),
    **dict.fromkeys(("SET", "REMOVE"), updates.parse_set_or_remove),
    **dict.fromkeys(("DELETE", "DETACH", "NODETACH"), updates.parse_delete),
}
