"""Parse label expressions, which test a node's labels or a relationship's type."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import expressions
from boltproxy.cypher.parser.cursor import TokenCursor
from boltproxy.errors import Span

_LABEL_START_TAGS = frozenset("!%($:")
_INVALID_TAGS_AFTER_LABEL = frozenset({".", "(", "[", "{", ":", "WHEN"})
_LABEL_OPERATOR_TAGS = frozenset("|&:")


def parse_label_expression(
    cursor: TokenCursor, *, allow_bar_colon: bool = False
) -> ast.LabelExpression:
    """Parse a label expression, starting at its colon or IS.

    `allow_bar_colon` permits `:A|:B`, the legacy syntax for `:A|B`.
    """
    prefix_tag = cursor.consume_token().tag
    if cursor.is_at_name() and cursor.peek_tag() not in _LABEL_OPERATOR_TAGS:
        return _parse_primary_label(cursor)
    start = cursor.index
    labels = _parse_disjunction(cursor)
    token_indexes = _list_label_token_indexes(cursor, start)
    colon_indexes = [index for index in token_indexes if cursor.tags[index] == ":"]
    if not colon_indexes:
        return labels
    symbols = {cursor.tags[index] for index in token_indexes} & {"|", "&", "!", "%"}
    for index in colon_indexes:
        if cursor.tags[index - 1] == "|":
            if not allow_bar_colon or symbols != {"|"} or prefix_tag == "IS":
                raise build_bar_colon_error(cursor.tokens[index - 1].span)
        elif symbols or prefix_tag == "IS":
            symbol_description = "label expression symbols ('|', '&', '!', and '%')"
            raise ParseError(
                f"Mixing {symbol_description if symbols else 'the IS keyword'} with colon (':') "
                "between labels "
                "is not allowed. Replace the colon with '&'.",
                span=cursor.tokens[index].span,
                suggestions=["&"],
            )
    return labels


def build_bar_colon_error(span: Span) -> ParseError:
    return ParseError(
        "Label expressions are not allowed to contain '|:'. "
        "Separate alternatives with '|' only, as in `:A|B`.",
        span=span,
        suggestions=["|"],
    )


def find_bar_colon(cursor: TokenCursor, start: int) -> Span | None:
    """Return the span of `|:` in the label expression parsed since `start`, or None."""
    for index in _list_label_token_indexes(cursor, start):
        if cursor.tags[index : index + 2] == ["|", ":"]:
            return cursor.tokens[index].span
    return None


def parse_assigned_label(cursor: TokenCursor) -> ast.Label | ast.DynamicLabel:
    """Parse a label in SET or REMOVE."""
    if cursor.tag == "$" and cursor.peek_tag() != "(":
        cursor.consume_token()
        raise cursor.build_mismatch_error("(")
    if cursor.tag != "$" and not cursor.is_at_name():
        raise cursor.build_mismatch_error("an identifier", "$")
    return cast(ast.Label | ast.DynamicLabel, _parse_primary_label(cursor))


def accept_bar(cursor: TokenCursor) -> bool:
    """Consume a `|` between alternative labels or types, and return whether there was one."""
    return cursor.index not in cursor.separator_indexes and cursor.accept_token("|")


@contextmanager
def reserve_separator_bar(cursor: TokenCursor) -> Iterator[None]:
    """Prevent label expressions from consuming the last `|` of `[x IN xs WHERE x:A|B | x.k]`."""
    bar_indexes = [index for index in cursor.iter_current_level() if cursor.tags[index] == "|"]
    outer_separator_indexes = cursor.separator_indexes
    cursor.separator_indexes = frozenset(
        bar_index
        for bar_index in bar_indexes
        if bar_index == bar_indexes[-1] or not _is_before_label(cursor, bar_index - cursor.index)
    )
    yield
    cursor.separator_indexes = outer_separator_indexes


def _is_before_label(cursor: TokenCursor, offset: int) -> bool:
    if cursor.is_at_name(offset + 1):
        return cursor.peek_tag(offset + 2) not in _INVALID_TAGS_AFTER_LABEL
    return cursor.peek_tag(offset + 1) in _LABEL_START_TAGS


def _list_label_token_indexes(cursor: TokenCursor, start: int) -> list[int]:
    """Return the indexes of the tokens consumed since `start`, except inside dynamic labels."""
    token_indexes = []
    index = start
    while index < cursor.index:
        token_indexes.append(index)
        if cursor.tags[index] == "$":
            index = cursor.bracket_pairs[cursor.tags.index("(", index)]
        index += 1
    return token_indexes


def _parse_disjunction(cursor: TokenCursor) -> ast.LabelExpression:
    start = cursor.index
    operands = [_parse_conjunction(cursor)]
    while accept_bar(cursor):
        cursor.accept_token(":")
        operands.append(_parse_conjunction(cursor))
    if len(operands) == 1:
        return operands[0]
    return ast.LabelOr(tuple(operands), span=cursor.get_span_since(start))


def _parse_conjunction(cursor: TokenCursor) -> ast.LabelExpression:
    start = cursor.index
    operands = [_parse_primary_label(cursor)]
    uses_colons = cursor.tag == ":"
    while cursor.accept_any_token("&", ":"):
        operands.append(_parse_primary_label(cursor))
    if len(operands) == 1:
        return operands[0]
    return ast.LabelAnd(tuple(operands), uses_colons, span=cursor.get_span_since(start))


def _parse_primary_label(cursor: TokenCursor) -> ast.LabelExpression:
    if cursor.is_at_name():
        token = cursor.consume_token()
        return ast.Label(token.value, span=token.span)
    start = cursor.index
    cursor.enter_nesting()
    label: ast.LabelExpression
    if cursor.accept_token("%"):
        label = ast.AnyLabel(span=cursor.get_span_since(start))
    elif cursor.accept_token("!"):
        label = ast.LabelNot(_parse_primary_label(cursor), span=cursor.get_span_since(start))
    elif cursor.accept_token("("):
        label = _parse_disjunction(cursor)
        cursor.expect_token(")")
    elif cursor.accept_token("$"):
        quantifier = cursor.accept_any_token("ANY", "ALL")
        cursor.expect_token("(")
        names = expressions.parse_expression(cursor)
        cursor.expect_token(")")
        label = ast.DynamicLabel(names, quantifier == "ANY", span=cursor.get_span_since(start))
    else:
        raise cursor.build_mismatch_error("an identifier", "$", "%", "(", "!")
    cursor.nesting_depth -= 1
    return label
