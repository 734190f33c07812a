"""Build the error for an unexpected token, with a suggested fix if one is known.

Most known misuses are syntax from SQL or Neo4j 4.
"""

import re
from typing import NamedTuple

from boltproxy.cypher.lexer import ParseError, TokenKind
from boltproxy.cypher.parser.clauses import REST_OF_CLAUSE
from boltproxy.cypher.parser.cursor import TokenCursor, TokenMismatchError
from boltproxy.suggestions import find_similar_names, format_suggestions


class _KnownMisuse(NamedTuple):
    """A known syntax error and its fix.

    `before` and `after` are regular expressions for the token tags around the error. `after` starts
    at the unexpected token.
    """

    before: str
    after: str
    hint: str
    suggestion: str | None = None


_SUBCLAUSE_KEYWORDS = (
    *("WHERE", "AND", "CONTAINS", "STARTS WITH", "ENDS WITH", "YIELD"),
    *("ORDER BY", "ASC", "DESC", "SKIP", "LIMIT"),
)
_WINDOW_TOKEN_COUNT = 4
_NAME = r"(?:[A-Z_]\w*|quoted name)"
_KNOWN_MISUSES = (
    _KnownMisuse(
        "",
        "GROUP BY",
        "Cypher has no GROUP BY: RETURN and WITH group by the items that are not aggregates.",
    ),
    _KnownMisuse(
        "", "HAVING", "Cypher has no HAVING: aggregate in WITH, then filter.", "WITH ... WHERE"
    ),
    _KnownMisuse(
        "", "SELECT", "Cypher has no SELECT: MATCH a pattern, then RETURN.", "MATCH ... RETURN"
    ),
    _KnownMisuse("", "NOT IN", "Put NOT before the whole predicate.", "NOT x IN list"),
    _KnownMisuse("", "NOT CONTAINS", "Put NOT before the whole predicate.", "NOT x CONTAINS text"),
    _KnownMisuse("", "NOT STARTS", "Put NOT before the whole predicate.", "NOT x STARTS WITH text"),
    _KnownMisuse("", "NOT ENDS", "Put NOT before the whole predicate.", "NOT x ENDS WITH text"),
    _KnownMisuse(
        "", "(?:NOT )?I?LIKE", "Cypher has no LIKE: use CONTAINS, STARTS WITH or =~.", "CONTAINS"
    ),
    _KnownMisuse(
        "",
        "(?:NOT )?BETWEEN",
        "Cypher has no BETWEEN: use a chained comparison.",
        "low <= x <= high",
    ),
    _KnownMisuse(
        "", r"OVER \(", "Cypher has no window functions: collect() the rows, then UNWIND."
    ),
    _KnownMisuse(
        "",
        "NULLS (?:FIRST|LAST)",
        "Cypher has no NULLS FIRST or NULLS LAST: sort by `x IS NULL` first.",
    ),
    _KnownMisuse(
        "",
        "USING PERIODIC",
        "PERIODIC COMMIT is no longer supported.",
        "CALL { ... } IN TRANSACTIONS",
    ),
    _KnownMisuse("=", "=", "Equality is a single '='.", "="),
    _KnownMisuse("", "& &", "The conjunction operator is AND.", "AND"),
    _KnownMisuse(
        rf"\{{ (?:{_NAME})", r"\}", "A parameter requires a `$` prefix, not braces.", "$name"
    ),
    _KnownMisuse(
        r"[{,]",
        "string :",
        "A map key is an identifier, without quotes; use backticks to escape it.",
    ),
    _KnownMisuse(
        r"(?:EXTRACT|FILTER) \( .*",
        r"(?:\||WHERE)",
        "Use a list comprehension.",
        "[x IN list WHERE ... | ...]",
    ),
    _KnownMisuse(r"\) (?:< )?-", r"[>(]", "An arrow has two dashes.", "-->"),
    _KnownMisuse(
        r": \$",
        rf"{_NAME} (?!\()\S+",
        "A dynamic label requires parentheses around its parameter.",
        "$($name)",
    ),
    _KnownMisuse("", "[‘’“”]", "String literals require straight quotes.", "'"),
)


def build_parse_error(cursor: TokenCursor, mismatch: TokenMismatchError) -> ParseError:
    index, expected = mismatch.index, mismatch.expected
    token = cursor.tokens[index]
    lexeme = cursor.text[token.span.start : token.span.end]
    message = f"Invalid input '{lexeme}': expected {_format_alternatives(expected)}"
    suggestions: tuple[str, ...] = ()
    if misuse := _find_misuse(cursor.tags, index):
        suggestions = (misuse.suggestion,) if misuse.suggestion else ()
        message += f". {misuse.hint}{format_suggestions(suggestions)}"
    elif token.kind is TokenKind.WORD and (suggestions := _suggest_keyword(cursor, mismatch)):
        message += f".{format_suggestions(suggestions)}"
    return ParseError(message, span=token.span, suggestions=suggestions)


def _find_misuse(tags: list[str], index: int) -> _KnownMisuse | None:
    before = " ".join(tags[max(0, index - 2 * _WINDOW_TOKEN_COUNT) : index])
    after = " ".join(tags[index : index + _WINDOW_TOKEN_COUNT]) + " "
    for misuse in _KNOWN_MISUSES:
        if re.match(f"{misuse.after} ", after) and re.search(f"(?:{misuse.before})$", before):
            return misuse
    return None


def _suggest_keyword(cursor: TokenCursor, mismatch: TokenMismatchError) -> tuple[str, ...]:
    index, phrases = mismatch.index, mismatch.expected
    if REST_OF_CLAUSE in phrases:
        phrases += _SUBCLAUSE_KEYWORDS
    phrases_by_first_word = {phrase.split()[0]: phrase for phrase in phrases if phrase.isupper()}
    word = cursor.tags[index]
    # A misspelled DISTINCT parses as a variable, so the unexpected token is the next word.
    if (
        index > 1
        and cursor.tags[index - 2] in ("RETURN", "WITH", "(")
        and find_similar_names(cursor.tags[index - 1], ["DISTINCT"])
    ):
        return ("DISTINCT",)
    if word in phrases_by_first_word:
        return ()
    return tuple(
        phrases_by_first_word[first_word]
        for first_word in find_similar_names(word, phrases_by_first_word, limit=1)
    )


def _format_alternatives(expected: tuple[str, ...]) -> str:
    *others, last = (_describe_expectation(expectation) for expectation in expected)
    return f"{', '.join(others)} or {last}" if others else last


def _describe_expectation(expectation: str) -> str:
    if expectation == "end":
        return "<EOF>"
    return expectation if expectation[0].islower() else f"'{expectation}'"
