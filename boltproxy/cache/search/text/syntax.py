"""Parser for Lucene's classic query syntax.

AND and OR have no precedence: AND makes both adjacent clauses required, and OR has no effect, so `a
AND b OR c` means `+a +b c`. Parsers that build a Boolean tree cannot express this.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from boltproxy.cache.search.errors import SearchProcedureError
from boltproxy.cache.search.text import patterns
from boltproxy.cache.search.text.analyzers import Analyzer
from boltproxy.cache.search.text.queries import (
    BooleanQuery,
    BoostQuery,
    FullTextQuery,
    FuzzyQuery,
    MatchAllQuery,
    Occur,
    PhraseQuery,
    TermQuery,
    TermRangeQuery,
)

_MAX_NESTING_DEPTH = 100
_MAX_EDITS = 2

_SPACE = " \t\n\r\u3000"
_TERM_START_CHARACTER = rf'(?:[^{_SPACE}+\-!():^\[\]"{{}}~*?\\/]|\\.)'
_TERM_CHARACTER = rf"(?:{_TERM_START_CHARACTER}|[+-])"
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_BOUND = r'(?:"(?:\\"|[^"])+"(?=[ \]}])|[^ \]}]++)'
_TOKEN = re.compile(
    rf"(?P<space>[{_SPACE}]+)"
    rf"|(?P<term>{_TERM_START_CHARACTER}{_TERM_CHARACTER}*+(?![*?]))"
    rf"|(?P<wildcard>(?:{_TERM_START_CHARACTER}|[*?])(?:{_TERM_CHARACTER}|[*?])*+)"
    rf"|(?P<bare>[+\-!][{_SPACE}])"
    rf"|(?P<phrase>{_QUOTED})"
    rf"|(?P<slop>~(?:\d+(?:\.\d+)?)?{_TERM_CHARACTER}*+)"
    r"|(?P<boost>\^\d+(?:\.\d+)?)"
    r"|(?P<regexp>/(?:\\/|[^/])*/)"
    rf"|(?P<range>[\[{{]\s*(?P<lower>{_BOUND})\s+TO\s+(?P<upper>{_BOUND})\s*[\]}}])"
    r"|(?P<sign>.)",
    re.DOTALL,
)
_KEYWORDS = {"AND": "AND", "&&": "AND", "OR": "OR", "||": "OR", "NOT": "-", "!": "-", "*": "*"}
_MODIFIERS = {"+": Occur.MUST, "-": Occur.MUST_NOT}
_TERM_BINDING_TOKENS = frozenset({":", "*", "slop", "boost", "AND", "OR"})
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


class _LuceneToken(NamedTuple):
    kind: str
    text: str
    column: int


def parse_lucene_query(text: str, fields: Sequence[str], analyzer: Analyzer) -> FullTextQuery:
    """Parse the query `text`. A term without a field prefix is searched in all `fields`."""
    parser = _LuceneParser(text, analyzer)
    query = parser.parse_group(fields, depth=0)
    parser.expect_token("end")
    return query or BooleanQuery(())


class _LuceneParser:
    """A recursive descent parser. A method returns None if the analyzer drops all its terms."""

    def __init__(self, text: str, analyzer: Analyzer) -> None:
        self._tokens = list(_tokenize_query(text))
        self._position = 0
        self._analyzer = analyzer

    def parse_group(self, fields: Sequence[str], depth: int) -> FullTextQuery | None:
        if depth > _MAX_NESTING_DEPTH:
            raise _build_parse_error(
                f"Parentheses are nested more than {_MAX_NESTING_DEPTH} levels deep. Flatten the "
                "full-text query."
            )
        clauses: list[tuple[Occur, FullTextQuery]] = []
        start = self._position
        while self._position == start or self._peek_kind() not in (")", "end"):
            if words := self._parse_plain_terms():
                clauses += (
                    (Occur.SHOULD, term_query)
                    for term_query in self._build_term_queries(fields, words)
                )
                continue
            conjunction = self._accept_token("AND", "OR") if self._position > start else None
            occur = Occur.MUST if conjunction and conjunction.kind == "AND" else Occur.SHOULD
            if occur is Occur.MUST and clauses and clauses[-1][0] is Occur.SHOULD:
                clauses[-1] = occur, clauses[-1][1]
            if modifier := self._accept_token(*_MODIFIERS):
                occur = _MODIFIERS[modifier.kind]
            if query := self._parse_clause(fields, depth):
                clauses.append((occur, query))
        return BooleanQuery(tuple(clauses)) if clauses else None

    def expect_token(self, *kinds: str) -> _LuceneToken:
        if token := self._accept_token(*kinds):
            return token
        kind, text, column = self._tokens[self._position]
        raise _build_parse_error(
            f'Encountered "{"<EOF>" if kind == "end" else text}" at line 1, column {column}. '
            "To search for a special character, escape it with a backslash."
        )

    def _parse_plain_terms(self) -> str:
        """Consume consecutive terms without operators, which are analyzed as one string."""
        words = []
        while self._peek_kind() == "term" and self._peek_kind(1) not in _TERM_BINDING_TOKENS:
            words.append(_unescape_text(self.expect_token("term").text))
        return " ".join(words)

    def _parse_clause(self, fields: Sequence[str], depth: int) -> FullTextQuery | None:
        if self._peek_kind() in ("term", "*") and self._peek_kind(1) == ":":
            fields = [_unescape_text(self.expect_token("term", "*").text)]
            self.expect_token(":")
        if self._accept_token("("):
            query = self.parse_group(fields, depth + 1)
            self.expect_token(")")
            boost = self._accept_token("boost")
        else:
            token = self.expect_token("term", "bare", "*", "wildcard", "phrase", "regexp", "range")
            boost = self._accept_token("boost")
            slop = self._accept_token("slop") if token.kind != "range" else None
            boost = boost or self._accept_token("boost")
            query = self._parse_leaf(fields, token, slop)
        return BoostQuery(query, float(boost.text[1:])) if query and boost else query

    def _parse_leaf(
        self, fields: Sequence[str], token: _LuceneToken, slop: _LuceneToken | None
    ) -> FullTextQuery | None:
        text, fold = token.text, self._analyzer.fold
        match token.kind:
            case "*" if fields == ["*"]:
                return MatchAllQuery()
            case "*" | "wildcard":
                return _build_disjunction(
                    patterns.compile_wildcard(field, fold(text)) for field in fields
                )
            case "regexp":
                return _build_disjunction(
                    patterns.compile_regular_expression(field, fold(text[1:-1])) for field in fields
                )
            case "range":
                return _build_disjunction(
                    TermRangeQuery(field, *_parse_range_bounds(text, fold)) for field in fields
                )
            case "phrase":
                terms = tuple(self._analyzer.analyze_text(_unescape_text(text[1:-1])))
                if len(terms) > 1:
                    return _build_disjunction(
                        PhraseQuery(field, terms, int(_parse_slop(slop, 0))) for field in fields
                    )
                return _build_disjunction(
                    TermQuery(field, term) for _, term in terms for field in fields
                )
        text = text[0] if token.kind == "bare" else _unescape_text(text)
        if slop:
            edits = _compute_max_edits(_parse_slop(slop, _MAX_EDITS), len(text))
            return _build_disjunction(FuzzyQuery(field, fold(text), edits) for field in fields)
        return _build_disjunction(self._build_term_queries(fields, text))

    def _build_term_queries(self, fields: Sequence[str], text: str) -> Iterator[FullTextQuery]:
        for _, term in self._analyzer.analyze_text(text):
            yield BooleanQuery(tuple((Occur.SHOULD, TermQuery(field, term)) for field in fields))

    def _peek_kind(self, offset: int = 0) -> str:
        return self._tokens[self._position + offset].kind

    def _accept_token(self, *kinds: str) -> _LuceneToken | None:
        if self._peek_kind() not in kinds:
            return None
        self._position += 1
        return self._tokens[self._position - 1]


def _tokenize_query(text: str) -> Iterator[_LuceneToken]:
    for match in _TOKEN.finditer(text):
        kind, column = match.lastgroup or "", match.start()
        if match[0] in ('"', "/", "\\"):
            raise _build_parse_error(
                f"Lexical error at line 1, column {column}: {match[0]} is unterminated.",
                "TokenMgrError",
            )
        if kind != "space":
            yield _LuceneToken(
                _KEYWORDS.get(match[0], match[0] if kind == "sign" else kind), match[0], column
            )
    yield _LuceneToken("end", "", len(text))


def _build_disjunction(queries: Iterable[FullTextQuery]) -> FullTextQuery | None:
    clauses = tuple((Occur.SHOULD, query) for query in queries)
    return BooleanQuery(clauses) if clauses else None


def _unescape_text(text: str) -> str:
    def decode_escape(escape: re.Match[str]) -> str:
        if escape[1] == "u":
            raise _build_parse_error(
                f"A \\u escape requires four hexadecimal digits, got {text!r}."
            )
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else escape[1]

    code_units = _ESCAPE.sub(decode_escape, text).encode("utf-16", "surrogatepass")
    return code_units.decode("utf-16", "replace")  # joins escaped surrogate pairs


def _parse_range_bounds(text: str, fold: Callable[[str], str]) -> tuple[str, str | None]:
    """Parse the range `text` into half-open bounds.

    Appending U+0000 gives a string's successor, which converts the bounds `{` and `]`.
    """
    match = _TOKEN.match(text)
    assert match
    lower, upper = (
        None if bound == "*" else fold(_unescape_text(re.sub(r'(?s)^"(.+)"$', r"\1", bound)))
        for bound in match.group("lower", "upper")
    )
    return (
        "" if lower is None else lower + "\0" * (text[0] == "{"),
        None if upper is None else upper + "\0" * (text[-1] == "]"),
    )


def _parse_slop(slop: _LuceneToken | None, default: int) -> float:
    with suppress(ValueError):
        if slop and (slop_value := float(slop.text[1:])) < 0:
            raise _build_parse_error(
                f"The edit distance or phrase slop after ~ cannot be negative, got {slop.text[1:]}."
            )
        if slop and slop_value < 2**31:
            return slop_value
    return default


def _compute_max_edits(slop_value: float, length: int) -> int:
    """Return the maximum edit distance. A `slop_value` below 1 is a minimum similarity."""
    if slop_value > 1 and slop_value != int(slop_value):
        raise _build_parse_error(
            "Fractional edit distances are not allowed! Expected an integer after ~, got "
            f"{slop_value:g}."
        )
    return min(int((1 - slop_value) * length if 0 < slop_value < 1 else slop_value), _MAX_EDITS)


def _build_parse_error(reason: str, java_exception: str = "ParseException") -> SearchProcedureError:
    return SearchProcedureError(f"org.apache.lucene.queryparser.classic.{java_exception}", reason)
