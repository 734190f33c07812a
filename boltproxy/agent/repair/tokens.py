"""Navigate text that does not parse by its tokens and matching brackets."""

from collections.abc import Iterator

from boltproxy.agent.edits import TextEdit, build_insertion
from boltproxy.cypher.lexer import TokenKind, tokenize_query
from boltproxy.errors import Span

CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}
CLAUSE_KEYWORDS = frozenset(
    """MATCH OPTIONAL WITH UNWIND RETURN CALL CREATE MERGE SET REMOVE DELETE DETACH FOREACH UNION
    WHERE ORDER SKIP LIMIT SELECT FROM GROUP HAVING""".split()  # noqa: SIM905
)
_OPERAND_DELIMITERS = frozenset({",", "|", "AND", "OR", "XOR", "NOT", "WHEN", "THEN", "ELSE", "AS"})


class TokenSequence:
    """The tokens of a query. Index ranges are half-open, like slices."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokenize_query(text)
        self.matching_brackets: dict[int, int] = {}
        self.unclosed_brackets: list[int] = []
        for index, token in enumerate(self.tokens):
            if token.tag in CLOSING_BRACKETS:
                self.unclosed_brackets.append(index)
            elif (
                self.unclosed_brackets
                and token.tag == CLOSING_BRACKETS[self.get_tag(self.unclosed_brackets[-1])]
            ):
                open_index = self.unclosed_brackets.pop()
                self.matching_brackets[open_index], self.matching_brackets[index] = (
                    index,
                    open_index,
                )

    def get_tag(self, index: int) -> str:
        return self.tokens[index].tag if 0 <= index < len(self.tokens) else "end"

    def is_name(self, index: int) -> bool:
        return self.get_tag(index) != "end" and self.tokens[index].kind in (
            TokenKind.WORD,
            TokenKind.QUOTED_NAME,
        )

    def matches_tags(self, index: int, *tags: str) -> bool:
        return all(self.get_tag(index + offset) == tag for offset, tag in enumerate(tags))

    def find_tags(self, *tags: str) -> Iterator[int]:
        """Yield each index at which `tags` occur in sequence, except as a property key or label."""
        for index in range(len(self.tokens)):
            if self.matches_tags(index, *tags) and not (
                self.is_name(index) and self._is_key(index)
            ):
                yield index

    def get_source(self, start: int, end: int) -> str:
        span = self._get_span(start, end)
        return self.text[span.start : span.end]

    def replace_range(self, start: int, end: int, text: str) -> TextEdit:
        return TextEdit(self._get_span(start, end), text)

    def remove_range(self, start: int, end: int) -> TextEdit:
        """Return an edit that removes the tokens from `start` to `end` and the preceding
        whitespace.
        """
        return TextEdit(Span(self.tokens[start - 1].span.end, self.tokens[end - 1].span.end), "")

    def insert_before(self, index: int, text: str) -> TextEdit:
        return build_insertion(self.tokens[index].span.start, text)

    def insert_after(self, index: int, text: str) -> TextEdit:
        return build_insertion(self.tokens[index].span.end, text)

    def is_clause_start(self, index: int) -> bool:
        return (
            self.get_tag(index) in CLAUSE_KEYWORDS
            and not self._is_key(index)
            and self.get_tag(index - 1) not in ("STARTS", "ENDS")
            and self.get_tag(index + 1) not in (".", ":")
        )

    def scan_tokens(self, index: int, step: int, stop_tags: frozenset[str] = frozenset()) -> int:
        """Return the index of the first of `stop_tags`, clause keyword or enclosing bracket.

        Scans from `index` in the direction of `step`, skipping bracketed groups.
        """
        while (tag := self.get_tag(index)) not in (
            "end",
            ";",
            *stop_tags,
        ) and not self.is_clause_start(index):
            if tag in CLOSING_BRACKETS or tag in CLOSING_BRACKETS.values():
                matching_index = self.matching_brackets.get(index, index)
                if (matching_index - index) * step <= 0:
                    break
                index = matching_index
            index += step
        return index

    def find_clause_end(self, keyword_index: int) -> int:
        return self.scan_tokens(keyword_index + 1, 1)

    def find_operand_start(self, operator_index: int) -> int:
        return self.scan_tokens(operator_index - 1, -1, _OPERAND_DELIMITERS) + 1

    def find_operand_end(self, operator_index: int) -> int:
        return self.scan_tokens(operator_index + 1, 1, _OPERAND_DELIMITERS)

    def split_at_commas(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yield the index ranges of the comma-separated items from `start` to `end`."""
        while start < end:
            stop = min(self.scan_tokens(start, 1, frozenset(",")), end)
            yield start, stop
            start = stop + 1

    def _is_key(self, index: int) -> bool:
        return self.get_tag(index - 1) in (".", ":", "$")

    def _get_span(self, start: int, end: int) -> Span:
        last_index = len(self.tokens) - 1
        return Span(
            self.tokens[min(start, last_index)].span.start,
            self.tokens[min(end - 1, last_index)].span.end,
        )
