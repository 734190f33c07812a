"""Parse CALL of a procedure or a subquery."""

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import clauses, expressions
from boltproxy.cypher.parser.cursor import TokenCursor

_BATCH_OPTIONS = {"OF": "OF ROWS", "ON": "ON ERROR", "REPORT": "REPORT STATUS"}


def parse_call(cursor: TokenCursor) -> ast.Clause:
    start = cursor.index
    optional = cursor.accept_token("OPTIONAL")
    cursor.consume_token()
    if cursor.tag in ("(", "{"):
        return _parse_call_subquery(cursor, start, optional)
    name = cursor.parse_qualified_name()
    arguments = (
        cursor.parse_list(expressions.parse_expression, ")") if cursor.accept_token("(") else None
    )
    yields = where = None
    star = cursor.accept_sequence("YIELD", "*")
    if not star and cursor.accept_token("YIELD"):
        yields = cursor.parse_separated_items(clauses.parse_yield_item)
        where = expressions.parse_optional_where(cursor)
    return ast.CallProcedure(
        name, arguments, yields, star, where, optional, span=cursor.get_span_since(start)
    )


def _parse_call_subquery(cursor: TokenCursor, start: int, optional: bool) -> ast.CallSubquery:
    imports: tuple[ast.Variable, ...] | None = None
    if star := cursor.accept_sequence("(", "*", ")"):
        imports = ()
    elif cursor.accept_token("("):
        imports = cursor.parse_list(TokenCursor.parse_variable, ")")
    cursor.expect_token("{")
    body = clauses.parse_query(cursor)
    clauses.expect_query_end(cursor, "}")
    transactions = _parse_in_transactions(cursor) if cursor.tag == "IN" else None
    return ast.CallSubquery(
        body, imports, star, optional, transactions, span=cursor.get_span_since(start)
    )


def _parse_in_transactions(cursor: TokenCursor) -> ast.InTransactions:
    start = cursor.index
    cursor.consume_token()
    concurrency = rows = status = None
    if cursor.tag not in ("TRANSACTIONS", "CONCURRENT"):
        if cursor.is_at_name() and cursor.peek_tag() not in ("CONCURRENT", "(", "."):
            raise cursor.build_mismatch_error("TRANSACTIONS", "CONCURRENT")
        concurrency = expressions.parse_expression(cursor)
    if concurrent := concurrency is not None or cursor.tag == "CONCURRENT":
        cursor.expect_token("CONCURRENT")
    cursor.expect_token("TRANSACTIONS")
    on_error = "FAIL"
    seen_options = set()
    while (option := cursor.tag) in _BATCH_OPTIONS:
        if option in seen_options:
            raise ParseError(f"Duplicated {_BATCH_OPTIONS[option]} parameters", span=cursor.span)
        seen_options.add(cursor.consume_token().tag)
        if option == "OF":
            rows = expressions.parse_expression(cursor)
            cursor.expect_token("ROW", "ROWS")
        elif option == "ON":
            cursor.expect_token("ERROR")
            on_error = cursor.expect_token("CONTINUE", "BREAK", "FAIL")
        else:
            cursor.expect_token("STATUS")
            cursor.expect_token("AS")
            status = cursor.parse_variable()
    return ast.InTransactions(
        rows, on_error, status, concurrent, concurrency, span=cursor.get_span_since(start)
    )
