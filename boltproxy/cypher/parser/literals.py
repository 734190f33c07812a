"""Parse numbers, strings and parameters."""

import math
import re

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser.cursor import TokenCursor
from boltproxy.errors import Span

_DECIMAL = re.compile(r"0|[1-9](?:_?[0-9])*")
_PREFIXED = re.compile(r"0x(?:_?[0-9a-fA-F])+|0o(?:_?[0-7])+")
_DIGITS = "[0-9](?:_?[0-9])*"
_EXPONENT = f"[eE][+-]?{_DIGITS}"
_FLOAT = re.compile(rf"(?:{_DIGITS})?\.{_DIGITS}(?:{_EXPONENT})?|{_DIGITS}{_EXPONENT}")
_REMOVED_SYNTAXES = (
    ("octal", re.compile(r"0((?:_?[0-7])+)"), "0o"),
    ("hex", re.compile(r"0X((?:_?[0-9a-fA-F])+)"), "0x"),
)
_PARAMETER_NUMBER = re.compile(r"0|[1-9]\w*")
_MAX_DECIMAL_LENGTH = 40  # including underscores; Python's int() rejects thousands of digits


def parse_number(cursor: TokenCursor) -> ast.Literal:
    """Parse a number including its minus sign, so that the minimum integer is in range."""
    start = cursor.index
    sign = -1 if cursor.accept_token("-") else 1
    if cursor.tag != "number":
        raise cursor.build_mismatch_error("a number")
    lexeme = cursor.consume_token().value
    span = cursor.get_span_since(start)
    if _DECIMAL.fullmatch(lexeme):
        return ast.Literal(
            _check_integer_range(sign * int(lexeme[:_MAX_DECIMAL_LENGTH].rstrip("_")), span),
            span=span,
        )
    if _PREFIXED.fullmatch(lexeme):
        return ast.Literal(_check_integer_range(sign * int(lexeme, 0), span), span=span)
    if not _FLOAT.fullmatch(lexeme):
        raise _build_invalid_number_error(lexeme, span)
    if math.isinf(value := float(lexeme)):
        raise ParseError(
            f"floating point number is too large: {lexeme:.100} is not a 64-bit float", span=span
        )
    return ast.Literal(sign * value, span=span)


def parse_optional_count(cursor: TokenCursor) -> int | None:
    """Parse an optional decimal integer, as in a quantifier or a path selector."""
    if cursor.tag != "number":
        return None
    if not _DECIMAL.fullmatch(cursor.tokens[cursor.index].value):
        raise cursor.build_mismatch_error("an integer value")
    count = parse_number(cursor).value
    assert isinstance(count, int)
    return count


def parse_string(cursor: TokenCursor) -> str:
    if cursor.tag != "string":
        raise cursor.build_mismatch_error("a string")
    return cursor.consume_token().value


def parse_parameter(cursor: TokenCursor) -> ast.Parameter:
    start = cursor.index
    cursor.expect_token("$")
    if cursor.tag == "number" and _PARAMETER_NUMBER.fullmatch(cursor.tokens[cursor.index].value):
        name = cursor.consume_token().value
    else:
        name = cursor.expect_identifier("an identifier or an integer value").value
    return ast.Parameter(name, span=cursor.get_span_since(start))


def parse_name_or_parameter(cursor: TokenCursor) -> str | ast.Parameter:
    return parse_parameter(cursor) if cursor.tag == "$" else cursor.expect_identifier().value


def _check_integer_range(value: int, span: Span) -> int:
    if not -(2**63) <= value < 2**63:
        raise ParseError("integer is too large: expected -2^63 to 2^63 - 1", span=span)
    return value


def _build_invalid_number_error(lexeme: str, span: Span) -> ParseError:
    for base, pattern, prefix in _REMOVED_SYNTAXES:
        if match := pattern.fullmatch(lexeme):
            return ParseError(
                f"The {base} integer literal syntax `{lexeme}` is no longer supported, "
                f"please use `{prefix}{match[1]}` instead",
                span=span,
                suggestions=[prefix + match[1]],
            )
    return ParseError("invalid literal number", span=span)
