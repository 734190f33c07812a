"""Parse atoms: literals, variables, function calls and bracketed expressions.

Keywords are not reserved, so a keyword starts its construct only if the following tokens match.
"""

import math
from collections.abc import Callable

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import clauses, expressions, labels, literals, patterns
from boltproxy.cypher.parser.cursor import TokenCursor

_CONSTANTS = {
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "INF": math.inf,
    "INFINITY": math.inf,
    "NAN": math.nan,
}
_TRIM_SIDES = ("BOTH", "LEADING", "TRAILING")


def parse_atom(cursor: TokenCursor) -> ast.Expression:
    if (parse := _ATOM_PARSERS.get(cursor.tag)) and (expression := parse(cursor)) is not None:
        return expression
    if not cursor.is_at_name():
        raise cursor.build_mismatch_error("an expression")
    offset = 1
    while (next_tag := cursor.peek_tag(offset)) == "." and cursor.is_at_name(offset + 1):
        offset += 2
    if next_tag == "(":
        return _parse_function_call(cursor)
    if next_tag == "{" and offset == 1:
        return _parse_map_projection(cursor)
    token = cursor.consume_token()
    if token.tag in _CONSTANTS:
        return ast.Literal(_CONSTANTS[token.tag], span=token.span)
    return ast.Variable(token.value, span=token.span)


def parse_map_literal(cursor: TokenCursor) -> ast.MapLiteral:
    start = cursor.index
    cursor.expect_token("{")
    return ast.MapLiteral(
        cursor.parse_list(_parse_map_entry, "}"), span=cursor.get_span_since(start)
    )


def _parse_map_entry(cursor: TokenCursor) -> ast.MapEntry:
    start = cursor.index
    key = cursor.parse_name()
    cursor.expect_token(":")
    return ast.MapEntry(
        key, expressions.parse_expression(cursor), span=cursor.get_span_since(start)
    )


def _parse_map_projection(cursor: TokenCursor) -> ast.MapProjection:
    start = cursor.index
    subject = cursor.parse_variable()
    cursor.consume_token()

    def parse_entry(cursor: TokenCursor) -> ast.MapEntry | None:
        entry_start = cursor.index
        if cursor.accept_sequence(".", "*"):
            return None
        if cursor.accept_token("."):
            key = cursor.parse_name()
            span = cursor.get_span_since(entry_start)
            return ast.MapEntry(key, ast.Property(subject, key, span=span), span=span)
        if cursor.peek_tag() == ":":
            return _parse_map_entry(cursor)
        key = cursor.parse_name()
        return ast.MapEntry(key, ast.Variable(key.text, span=key.span), span=key.span)

    selectors = cursor.parse_list(parse_entry, "}")
    entries = tuple(selector for selector in selectors if selector is not None)
    return ast.MapProjection(
        subject, entries, len(entries) < len(selectors), span=cursor.get_span_since(start)
    )


def _parse_string_literal(cursor: TokenCursor) -> ast.Literal:
    token = cursor.consume_token()
    return ast.Literal(token.value, span=token.span)


def _parse_parenthesized_atom(cursor: TokenCursor) -> ast.Expression:
    may_be_path = cursor.peek_tag() == ":" or patterns.is_path_start(cursor, cursor.index)
    if may_be_path and (path := cursor.try_parse(patterns.parse_simple_path)):
        return ast.PatternPredicate(path, span=path.span)
    cursor.consume_token()
    inner = expressions.parse_expression(cursor)
    cursor.expect_token(")")
    return inner


def _parse_bracketed_atom(cursor: TokenCursor) -> ast.Expression:
    start = cursor.index
    comprehension: ast.Expression | None = None
    if cursor.peek_tag(2) == "IN" and cursor.is_at_name(1):
        comprehension = cursor.try_parse(_parse_list_comprehension)
    elif patterns.is_path_start(cursor, start + (3 if cursor.peek_tag(2) == "=" else 1)):
        comprehension = cursor.try_parse(_parse_pattern_comprehension)
    if comprehension:
        return comprehension
    cursor.consume_token()
    return ast.ListLiteral(
        cursor.parse_list(expressions.parse_expression, "]"), span=cursor.get_span_since(start)
    )


def _parse_list_comprehension(cursor: TokenCursor) -> ast.ListComprehension:
    start = cursor.index
    cursor.consume_token()
    with labels.reserve_separator_bar(cursor):
        variable, source = parse_iteration(cursor)
        where = expressions.parse_optional_where(cursor)
    projection = None
    if cursor.expect_token("|", "]") == "|":
        projection = expressions.parse_expression(cursor)
        cursor.expect_token("]")
    return ast.ListComprehension(
        variable, source, where, projection, span=cursor.get_span_since(start)
    )


def _parse_pattern_comprehension(cursor: TokenCursor) -> ast.PatternComprehension:
    start = cursor.index
    cursor.consume_token()
    path = patterns.parse_simple_path(cursor)
    with labels.reserve_separator_bar(cursor):
        where = expressions.parse_optional_where(cursor)
    cursor.expect_token("|")
    projection = expressions.parse_expression(cursor)
    cursor.expect_token("]")
    return ast.PatternComprehension(path, where, projection, span=cursor.get_span_since(start))


def parse_iteration(cursor: TokenCursor) -> tuple[ast.Variable, ast.Expression]:
    variable = cursor.parse_variable()
    cursor.expect_token("IN")
    return variable, expressions.parse_expression(cursor)


def _parse_quantifier_predicate(cursor: TokenCursor) -> ast.Quantified | None:
    if cursor.peek_tag() != "(" or cursor.peek_tag(3) != "IN":
        return None
    start = cursor.index
    quantifier = cursor.consume_token().tag.lower()
    cursor.consume_token()
    variable, source = parse_iteration(cursor)
    if cursor.expect_token("WHERE", ")") == ")":
        raise ParseError(
            f"{quantifier}(...) requires a WHERE predicate", span=cursor.get_span_since(start)
        )
    where = expressions.parse_expression(cursor)
    cursor.expect_token(")")
    return ast.Quantified(quantifier, variable, source, where, span=cursor.get_span_since(start))


def _parse_reduce(cursor: TokenCursor) -> ast.Reduce | None:
    if cursor.peek_tag() != "(":
        return None
    start = cursor.index
    cursor.accept_sequence("REDUCE", "(")
    accumulator = cursor.parse_variable()
    cursor.expect_token("=")
    initial = expressions.parse_expression(cursor)
    cursor.expect_token(",")
    with labels.reserve_separator_bar(cursor):
        variable, source = parse_iteration(cursor)
    cursor.expect_token("|")
    step = expressions.parse_expression(cursor)
    cursor.expect_token(")")
    return ast.Reduce(
        accumulator, initial, variable, source, step, span=cursor.get_span_since(start)
    )


def _parse_case(cursor: TokenCursor) -> ast.Case:
    start = cursor.index
    cursor.consume_token()
    is_searched_case = cursor.tag == "WHEN" and cursor.peek_tag() not in ("WHEN", ".")
    subject = None if is_searched_case else expressions.parse_expression(cursor)
    branches = [_parse_when(cursor, is_searched_case)]
    while cursor.tag == "WHEN":
        branches.append(_parse_when(cursor, is_searched_case))
    default = None
    if cursor.expect_token("WHEN", "ELSE", "END") == "ELSE":
        default = expressions.parse_expression(cursor)
        cursor.expect_token("END")
    return ast.Case(subject, tuple(branches), default, span=cursor.get_span_since(start))


def _parse_when(cursor: TokenCursor, is_searched_case: bool) -> ast.When:
    start = cursor.index
    cursor.expect_token("WHEN")
    if is_searched_case:
        condition = expressions.parse_expression(cursor)
    else:
        condition, *others = cursor.parse_separated_items(expressions.parse_case_condition)
        if others:
            condition = ast.Logical(
                "OR", (condition, *others), span=cursor.get_span_since(start + 1)
            )
    cursor.expect_token("THEN")
    return ast.When(
        condition, expressions.parse_expression(cursor), span=cursor.get_span_since(start)
    )


def _parse_count(cursor: TokenCursor) -> ast.Expression | None:
    start = cursor.index
    if cursor.accept_sequence("COUNT", "(", "*", ")"):
        return ast.CountStar(span=cursor.get_span_since(start))
    return _parse_subquery(cursor)


def _parse_subquery(cursor: TokenCursor) -> ast.Subquery | None:
    if cursor.peek_tag() != "{":
        return None
    is_at_map_key = (
        cursor.is_at_name(2)
        and cursor.peek_tag(2) != "FINISH"
        and cursor.peek_tag(3) in (":", ",", "}")
    )
    if is_at_map_key or cursor.peek_tag(2) in (".", "}"):
        return None  # a map projection of a variable named, for example, count
    start = cursor.index
    kind = cursor.consume_token().tag
    cursor.consume_token()
    if kind != "COLLECT" and patterns.is_at_pattern(cursor):
        query = clauses.parse_pattern_query(cursor)
    else:
        query = clauses.parse_query(cursor)
    clauses.expect_query_end(cursor, "}")
    return ast.Subquery(kind, query, span=cursor.get_span_since(start))


def _parse_shortest_path(cursor: TokenCursor) -> ast.ShortestPathExpression | None:
    if cursor.peek_tag() != "(":
        return None
    path = patterns.parse_path(cursor)
    return ast.ShortestPathExpression(path, span=path.span)


def _parse_function_call(cursor: TokenCursor) -> ast.FunctionCall:
    start = cursor.index
    name = cursor.parse_qualified_name()
    cursor.consume_token()
    distinct = cursor.tag == "DISTINCT" and expressions.is_before_expression(cursor)
    if distinct or (
        cursor.tag == "ALL"
        and cursor.peek_tag() not in ("(", "[", "{", "+", "-")
        and expressions.is_before_expression(cursor)
    ):
        cursor.consume_token()
    arguments = cursor.parse_list(expressions.parse_expression, ")")
    return ast.FunctionCall(name, arguments, distinct, span=cursor.get_span_since(start))


def _try_parse_trim(cursor: TokenCursor) -> ast.FunctionCall | None:
    return cursor.try_parse(_parse_trim_from) if cursor.peek_tag() == "(" else None


def _parse_trim_from(cursor: TokenCursor) -> ast.FunctionCall:
    start = cursor.index
    name = cursor.parse_name()
    cursor.consume_token()
    span = cursor.span
    side = cursor.accept_any_token(*_TRIM_SIDES) or "BOTH"
    arguments: list[ast.Expression] = [ast.Literal(side, span=span)]
    if cursor.tag != "FROM":
        arguments.append(expressions.parse_expression(cursor))
    cursor.expect_token("FROM")
    arguments.append(expressions.parse_expression(cursor))
    cursor.expect_token(")")
    return ast.FunctionCall(name, tuple(arguments), span=cursor.get_span_since(start))


def _parse_normalize(cursor: TokenCursor) -> ast.FunctionCall | None:
    if cursor.peek_tag() != "(" or cursor.peek_tag(2) == ")":
        return None
    start = cursor.index
    name = cursor.parse_name()
    cursor.consume_token()
    arguments = [expressions.parse_expression(cursor)]
    if cursor.accept_token(","):
        if cursor.tag not in expressions.NORMAL_FORMS:
            raise ParseError(
                f"Invalid normal form, expected NFC, NFD, NFKC, NFKD, but got {cursor.tag}",
                span=cursor.span,
            )
        form = cursor.consume_token()
        arguments.append(ast.Literal(form.tag, span=form.span))
    cursor.expect_token(")")
    return ast.FunctionCall(name, tuple(arguments), span=cursor.get_span_since(start))


# Keyed by the first token. A parser returns None if its keyword is used as an identifier.
_ATOM_PARSERS: dict[str, Callable[[TokenCursor], ast.Expression | None]] = {
    "string": _parse_string_literal,
    "number": literals.parse_number,
    "-": literals.parse_number,
    "$": literals.parse_parameter,
    "{": parse_map_literal,
    "(": _parse_parenthesized_atom,
    "[": _parse_bracketed_atom,
    "CASE": lambda cursor: cursor.try_parse(_parse_case),
    "COUNT": _parse_count,
    "EXISTS": _parse_subquery,
    "COLLECT": _parse_subquery,
    "REDUCE": _parse_reduce,
    "TRIM": _try_parse_trim,
    "NORMALIZE": _parse_normalize,
    **dict.fromkeys(("ALL", "ANY", "NONE", "SINGLE"), _parse_quantifier_predicate),
    **dict.fromkeys(("SHORTESTPATH", "ALLSHORTESTPATHS"), _parse_shortest_path),
}
