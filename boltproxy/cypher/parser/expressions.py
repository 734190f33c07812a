"""Parse operators by precedence climbing. `atoms` parses their operands."""

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import atoms, labels, types
from boltproxy.cypher.parser.cursor import TokenCursor

_OR, _XOR, _AND, _NOT, _COMPARISON, _PREDICATE, _SUM, _PRODUCT, _POWER = range(1, 10)

_COMPARISONS = ("=", "<>", "!=", "<", "<=", ">", ">=")
_PRECEDENCE = {
    "OR": _OR,
    "XOR": _XOR,
    "AND": _AND,
    **dict.fromkeys(_COMPARISONS, _COMPARISON),
    **dict.fromkeys(("=~", "STARTS", "ENDS", "CONTAINS", "IN", "IS", "::"), _PREDICATE),
    **dict.fromkeys(("+", "-", "||"), _SUM),
    **dict.fromkeys(("*", "/", "%"), _PRODUCT),
    "^": _POWER,
}
_POSTFIX_TAGS = frozenset({".", "[", ":", "IS"})
_EXPRESSION_START_TAGS = frozenset({"string", "number", "$", "(", "[", "{", "+", "-"})
NORMAL_FORMS = ("NFC", "NFD", "NFKC", "NFKD")
_TAGS_AFTER_IS = frozenset({"NULL", "NOT", "TYPED", "::", "NORMALIZED", *NORMAL_FORMS})

# The middle operand of a < b < c appears twice in the tree, so each nesting level doubles its size.
_MAX_NESTED_COMPARISON_CHAINS = 6


def parse_expression(cursor: TokenCursor, min_precedence: int = _OR) -> ast.Expression:
    """Parse an expression whose operators have at least `min_precedence`."""
    start = cursor.index
    cursor.enter_nesting()
    left: ast.Expression
    if cursor.tag == "NOT" and min_precedence <= _NOT and is_before_expression(cursor):
        cursor.consume_token()
        left = ast.Unary("NOT", parse_expression(cursor, _NOT), span=cursor.get_span_since(start))
        max_precedence = _AND
    else:
        left = _parse_signed_operand(cursor) if cursor.tag in ("+", "-") else parse_postfix(cursor)
        max_precedence = _POWER
    while min_precedence <= (precedence := _PRECEDENCE.get(cursor.tag, 0)) <= max_precedence:
        if precedence >= _SUM:
            cursor.chained_operator_count += 1
            operator = cursor.consume_token().tag
            right = parse_expression(cursor, precedence + 1)
            left = ast.Binary(operator, left, right, span=cursor.get_span_since(start))
            max_precedence = precedence
            continue
        if precedence == _PREDICATE:
            left = _parse_predicate(cursor, left, start)
        elif precedence == _COMPARISON:
            left = _parse_comparisons(cursor, left, start)
        else:
            operator = cursor.tag
            operands = [left]
            while cursor.accept_token(operator):
                operands.append(parse_expression(cursor, precedence + 1))
            left = ast.Logical(operator, tuple(operands), span=cursor.get_span_since(start))
        max_precedence = precedence - 1
    cursor.nesting_depth -= 1
    return left


def parse_optional_where(cursor: TokenCursor) -> ast.Expression | None:
    return parse_expression(cursor) if cursor.accept_token("WHERE") else None


def is_before_expression(cursor: TokenCursor) -> bool:
    """Return whether the current word is a keyword before an expression, not a variable."""
    if cursor.peek_tag() == "AS" and cursor.is_at_name(2) and cursor.peek_tag(2) != "AS":
        return False
    return cursor.peek_tag() in _EXPRESSION_START_TAGS or cursor.is_at_name(1)


def parse_postfix(cursor: TokenCursor) -> ast.Expression:
    """Parse an atom and the property lookups, subscripts and label predicates after it."""
    start = cursor.index
    subject = atoms.parse_atom(cursor)
    while (tag := cursor.tag) in _POSTFIX_TAGS:
        if tag == ".":
            cursor.consume_token()
            subject = ast.Property(subject, cursor.parse_name(), span=cursor.get_span_since(start))
        elif tag == "[":
            subject = _parse_subscript(cursor, subject, start)
        elif tag == ":" or cursor.peek_tag() not in _TAGS_AFTER_IS:
            subject = ast.HasLabels(
                subject, labels.parse_label_expression(cursor), span=cursor.get_span_since(start)
            )
        else:
            break
        cursor.chained_operator_count += 1
    return subject


def parse_case_condition(cursor: TokenCursor) -> ast.Expression:
    """Parse one alternative after WHEN in a CASE that has a subject."""
    start = cursor.index
    subject = ast.CaseSubject(span=cursor.span)
    if cursor.tag in _COMPARISONS:
        operator = _parse_comparison_operator(cursor)
        right = parse_expression(cursor, _PREDICATE)
    elif (
        cursor.tag in ("=~", "::")
        or (cursor.tag in ("STARTS", "ENDS") and cursor.peek_tag() == "WITH")
        or (cursor.tag == "IS" and cursor.peek_tag() in _TAGS_AFTER_IS)
    ):
        return _parse_predicate(cursor, subject, start)
    else:
        operator, right = "=", parse_expression(cursor)
    return ast.Binary(operator, subject, right, span=cursor.get_span_since(start))


def _parse_signed_operand(cursor: TokenCursor) -> ast.Expression:
    if cursor.tag == "-" and cursor.peek_tag() == "number":
        return parse_postfix(cursor)
    start = cursor.index
    return ast.Unary(
        cursor.consume_token().tag, parse_postfix(cursor), span=cursor.get_span_since(start)
    )


def _parse_subscript(cursor: TokenCursor, subject: ast.Expression, start: int) -> ast.Expression:
    cursor.consume_token()
    start_index = None if cursor.tag == ".." else parse_expression(cursor)
    if cursor.expect_token("]", "..") == "]" and start_index is not None:
        return ast.Subscript(subject, start_index, span=cursor.get_span_since(start))
    end_index = None if cursor.tag == "]" else parse_expression(cursor)
    cursor.expect_token("]")
    return ast.Slice(subject, start_index, end_index, span=cursor.get_span_since(start))


def _parse_comparisons(cursor: TokenCursor, left: ast.Expression, start: int) -> ast.Expression:
    comparisons: list[ast.Expression] = []
    first_start = start
    while True:
        operator = _parse_comparison_operator(cursor)
        right_start, chain_count = cursor.index, cursor.chained_comparison_count
        right = parse_expression(cursor, _PREDICATE)
        comparisons.append(ast.Binary(operator, left, right, span=cursor.get_span_since(start)))
        if cursor.tag not in _COMPARISONS:
            break
        if cursor.chained_comparison_count - chain_count > _MAX_NESTED_COMPARISON_CHAINS:
            raise ParseError(
                f"More than {_MAX_NESTED_COMPARISON_CHAINS} chained comparisons are nested in this "
                "comparison; rewrite it with AND",
                span=right.span,
            )
        cursor.chained_comparison_count += 1
        left, start = right, right_start
    if len(comparisons) == 1:
        return comparisons[0]
    return ast.Logical("AND", tuple(comparisons), span=cursor.get_span_since(first_start))


def _parse_comparison_operator(cursor: TokenCursor) -> str:
    if cursor.tag == "!=":
        raise ParseError(
            "Unknown operation '!=' (you probably meant to use '<>', "
            "which is the operator for inequality testing)",
            span=cursor.span,
            suggestions=["<>"],
        )
    return cursor.consume_token().tag


def _parse_predicate(cursor: TokenCursor, left: ast.Expression, start: int) -> ast.Expression:
    operator = cursor.consume_token().tag
    if operator == "::":
        return ast.IsTyped(left, types.parse_type(cursor), span=cursor.get_span_since(start))
    if operator == "IS":
        return _parse_is_predicate(cursor, left, start)
    if operator in ("STARTS", "ENDS"):
        operator += " " + cursor.expect_token("WITH")
    return ast.Binary(
        operator, left, parse_expression(cursor, _SUM), span=cursor.get_span_since(start)
    )


def _parse_is_predicate(cursor: TokenCursor, operand: ast.Expression, start: int) -> ast.Expression:
    negated = cursor.accept_token("NOT")
    if form := cursor.accept_any_token(*NORMAL_FORMS):
        keyword = cursor.expect_token("NORMALIZED")
    else:
        keyword = cursor.expect_token("NULL", "TYPED", "::", "NORMALIZED")
    if keyword == "NULL":
        return ast.IsNull(operand, negated, span=cursor.get_span_since(start))
    if keyword == "NORMALIZED":
        return ast.IsNormalized(operand, form or "NFC", negated, span=cursor.get_span_since(start))
    return ast.IsTyped(
        operand, types.parse_type(cursor), negated, span=cursor.get_span_since(start)
    )
