"""Split query text into tokens, skipping whitespace and comments.

Keywords are not reserved and numbers are not validated here, as both depend on context. As in
Neo4j, a ``\\uXXXX`` escape counts as its character anywhere in the text, not only in a string.
"""

from enum import Enum
from typing import NamedTuple

import regex

from boltproxy.errors import CypherSyntaxError, DiagnosticCode, Span


class ParseError(CypherSyntaxError):
    """A lexical or grammatical error in the query text."""

    code = DiagnosticCode.CYPHER_PARSE_ERROR


class TokenKind(Enum):
    WORD = "word"  # a keyword or an unquoted name
    QUOTED_NAME = "quoted name"
    STRING = "string"
    NUMBER = "number"
    SYMBOL = "symbol"  # also any character that is invalid in Cypher
    END = "end"


class Token(NamedTuple):
    kind: TokenKind
    tag: str  # matched by the parser: an uppercased word, a symbol, or the value of `kind`
    value: str  # the source text, with quotes and escapes resolved
    span: Span


_NAME_PART = r"[\w\p{Sc}]"
_DIGITS = r"[0-9](?:_?[0-9])*+"
_TOKEN_PATTERN = regex.compile(
    rf"""
    ( \s*+ (?: (?: //[^\r\n]*+ | /\*.*?\*/ | [\x1c-\x1f] ) \s*+ )*+ )  # skipped
    (?: ( [\p{{L}}\p{{Nl}}\p{{Pc}}] {_NAME_PART}*+ )  # word
      | ( [^0-9'"`./<>=!+:|] | <[>=]? | >=? | =~? | [!+]=? | ::? | \|\|? | \.\. | \.(?![0-9])
        | /(?!\*) )  # symbol
      | ( '(?:[^'\\]++|\\.)*+' | "(?:[^"\\]++|\\.)*+" | (?:`[^`]*+`)++  # in quotes
        | (?: (?:{_DIGITS})? \. {_DIGITS} | {_DIGITS} ) (?:[eE][+-][0-9])? {_NAME_PART}*+  # number
        | \Z )
      | ( ['"`] | /\* ) .*+  # unclosed; consumes the remaining text, so it is scanned only once
    )
    """,
    regex.VERBOSE | regex.DOTALL,
)
_UNCLOSED_MESSAGES = {
    "'": "Failed to parse string literal. "
    "The query must contain an even number of non-escaped quotes.",
    "`": "Invalid input '`': expected a closing '`' after this name",
    "/*": "Failed to parse comment. A comment starting on `/*` must have a closing `*/`.",
}
_UNCLOSED_MESSAGES['"'] = _UNCLOSED_MESSAGES["'"]

_STRING_ESCAPE = regex.compile(r"""\\([tbnrf'"\\])""")
_CONTROL_CHARACTERS = {"t": "\t", "b": "\b", "n": "\n", "r": "\r", "f": "\f"}
_UNICODE_ESCAPE = regex.compile(
    r"\\\\|\\u(?:(?i:(d[89ab]\p{AHex}{2}))\\u(?i:(d[c-f]\p{AHex}{2}))|(\p{AHex}{4}))?"
)


def tokenize_query(text: str) -> list[Token]:
    """Return the tokens of `text`, ending with an END token. Raises `ParseError`."""
    if "\\u" not in text:
        return _scan_tokens(text)
    unescaped_text, offsets = _resolve_unicode_escapes(text)

    def to_source_span(span: Span) -> Span:
        return Span(offsets[span.start], offsets[span.end])

    try:
        return [
            token._replace(span=to_source_span(token.span))
            for token in _scan_tokens(unescaped_text)
        ]
    except ParseError as error:
        error.span = error.span and to_source_span(error.span)
        raise


def _scan_tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    new_tuple = tuple.__new__  # half the cost of a named tuple's own constructor
    word_kind, symbol_kind = TokenKind.WORD, TokenKind.SYMBOL
    end = 0
    for skipped, word, symbol, quoted_or_number, unclosed in _TOKEN_PATTERN.findall(text):
        start = end + len(skipped)
        if word:
            end = start + len(word)
            token = new_tuple(Token, (word_kind, word.upper(), word, new_tuple(Span, (start, end))))
        elif symbol:
            end = start + len(symbol)
            token = new_tuple(Token, (symbol_kind, symbol, symbol, new_tuple(Span, (start, end))))
        elif quoted_or_number:
            end = start + len(quoted_or_number)
            token = _build_quoted_or_number_token(quoted_or_number, Span(start, end))
        elif unclosed:
            raise ParseError(_UNCLOSED_MESSAGES[unclosed], span=Span(start, start + len(unclosed)))
        else:
            break
        tokens.append(token)
    tokens.append(Token(TokenKind.END, "end", "", Span(len(text), len(text))))
    return tokens


def _build_quoted_or_number_token(lexeme: str, span: Span) -> Token:
    if lexeme[0] == "`":
        return Token(TokenKind.QUOTED_NAME, "quoted name", lexeme[1:-1].replace("``", "`"), span)
    if lexeme[0] in "'\"":
        return Token(TokenKind.STRING, "string", _unescape_string(lexeme[1:-1]), span)
    return Token(TokenKind.NUMBER, "number", lexeme, span)


def _unescape_string(body: str) -> str:
    """Resolve the escapes in `body`. Unknown escapes are preserved for regular expressions."""
    if "\\" not in body:
        return body
    return _STRING_ESCAPE.sub(lambda match: _CONTROL_CHARACTERS.get(match[1], match[1]), body)


def _resolve_unicode_escapes(text: str) -> tuple[str, list[int]]:
    """Return `text` with Unicode escapes resolved, and the source offset of each character."""
    segments: list[str] = []
    offsets: list[int] = []
    position = 0
    for match in _UNICODE_ESCAPE.finditer(text):
        if match[0] == "\\\\":
            continue
        start, end = match.span()
        digits = "".join(match.groups(""))
        if not digits:
            raise ParseError(
                f"Invalid input '{text[end : end + 4]}': "
                "expected four hexadecimal digits specifying a unicode character",
                span=Span(start, end),
            )
        # An unpaired surrogate has no UTF-8 encoding; Neo4j sends a question mark for it.
        character = bytes.fromhex(digits).decode("utf-16-be", "ignore") or "?"
        segments += (text[position:start], character)
        offsets += range(position, start + 1)
        position = end
    segments.append(text[position:])
    offsets += range(position, len(text) + 1)
    return "".join(segments), offsets
