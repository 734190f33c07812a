"""Remove the literals and comments, which may contain data, from query text."""

from collections.abc import Iterator

from boltproxy.cypher.lexer import ParseError, Token, TokenKind, tokenize_query
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import StatusError

MAX_LOGGED_QUERY_LENGTH = 10_000  # characters

_MASK = "?"
_TRUNCATION_SUFFIX = " ..."


def mask_query(prefix: str, failed: bool) -> str:
    """Return `prefix` with its literals masked and its comments removed.

    `prefix` is the first `MAX_LOGGED_QUERY_LENGTH` + 1 characters of the query.
    """
    tokens, is_complete = _tokenize_prefix(prefix[:MAX_LOGGED_QUERY_LENGTH])
    is_complete &= len(prefix) <= MAX_LOGGED_QUERY_LENGTH
    if failed and not (is_complete and _can_parse(prefix)):
        # After an unbalanced quote, string contents are tokenized as code, and code as strings.
        secret_indexes = (index for index, token in enumerate(tokens) if _can_start_secret(token))
        if (first_index := next(secret_indexes, None)) is not None:
            tokens, is_complete = tokens[: first_index + 1], False
    text = "".join(_iter_masked_tokens(prefix, tokens)).strip().replace("\0", "\ufffd")
    return text if is_complete else text + _TRUNCATION_SUFFIX


def _tokenize_prefix(text: str) -> tuple[list[Token], bool]:
    """Return the tokens before the first lexical error, and whether they cover all `text`."""
    try:
        return tokenize_query(text)[:-1], True
    except ParseError as error:
        assert error.span
        return _tokenize_prefix(text[: error.span.start])[0], False


def _can_parse(text: str) -> bool:
    try:
        parse_statement(text)
    except StatusError:
        return False
    return True


def _can_start_secret(token: Token) -> bool:
    return token.kind is TokenKind.STRING or token.tag == "PASSWORD"


def _iter_masked_tokens(text: str, tokens: list[Token]) -> Iterator[str]:
    previous_end = 0
    for token in tokens:
        start, end = token.span
        if start > previous_end:
            yield " "
        is_literal = token.kind in (TokenKind.STRING, TokenKind.NUMBER) or token.tag in (
            "TRUE",
            "FALSE",
        )
        yield _MASK if is_literal else text[start:end]
        previous_end = end
