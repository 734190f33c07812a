"""The parser's position in the token list, and the primitives that grammar rules use."""

from collections.abc import Callable, Iterator
from functools import cached_property

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError, Token, TokenKind, tokenize_query
from boltproxy.errors import Span

MAX_NESTING_DEPTH = 150
_MAX_LOOKAHEAD = 6
_NAME_KINDS = (TokenKind.WORD, TokenKind.QUOTED_NAME)
_OPENING_BRACKETS = frozenset("([{")
_CLOSING_BRACKETS = frozenset(")]}")


class TokenMismatchError(Exception):
    """The token at `index` is unexpected. Cheap to raise, because the parser may backtrack.

    Entries of `expected` that are uppercase or have no letters are tokens; the others are
    descriptions.
    """

    def __init__(self, index: int, expected: tuple[str, ...]) -> None:
        self.index = index
        self.expected = expected


class TokenCursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokenize_query(text)
        # padding, so lookahead needs no bounds check.
        self.tokens += self.tokens[-1:] * _MAX_LOOKAHEAD
        self.tags = [token.tag for token in self.tokens]
        self.index = 0
        self.tag = self.tags[0]
        self.nesting_depth = 0
        # Operators that deepen the tree without nesting, as in a + b + c.
        self.chained_operator_count = 0
        self.chained_comparison_count = 0
        # Indexes of the `|` tokens that end an expression.
        self.separator_indexes: frozenset[int] = frozenset()
        self.failed_attempts: dict[tuple[int, object], TokenMismatchError] = {}

    def peek_tag(self, offset: int = 1) -> str:
        return self.tags[self.index + offset]

    def is_at(self, *tags: str) -> bool:
        return self.tag == tags[0] and tuple(self.tags[self.index : self.index + len(tags)]) == tags

    def is_at_name(self, offset: int = 0) -> bool:
        return self.tokens[self.index + offset].kind in _NAME_KINDS

    @property
    def span(self) -> Span:
        return self.tokens[self.index].span

    def get_span_since(self, start: int) -> Span:
        """Return the span from the token at index `start` to the last consumed token."""
        tokens = self.tokens
        return tuple.__new__(Span, (tokens[start].span[0], tokens[self.index - 1].span[1]))

    def consume_token(self) -> Token:
        index = self.index
        self.index = index + 1
        self.tag = self.tags[index + 1]
        return self.tokens[index]

    def move_to(self, index: int) -> None:
        self.index = index
        self.tag = self.tags[index]

    def accept_token(self, tag: str) -> bool:
        if self.tag != tag:
            return False
        self.index += 1
        self.tag = self.tags[self.index]
        return True

    def accept_sequence(self, *tags: str) -> bool:
        is_match = self.is_at(*tags)
        if is_match:
            self.move_to(self.index + len(tags))
        return is_match

    def accept_any_token(self, *tags: str) -> str | None:
        return self.consume_token().tag if self.tag in tags else None

    def expect_token(self, *tags: str) -> str:
        """Consume one token, which must be one of `tags`, and return its tag."""
        if self.tag not in tags:
            raise TokenMismatchError(self.index, tags)
        return self.consume_token().tag

    def build_mismatch_error(self, *expected: str) -> TokenMismatchError:
        return TokenMismatchError(self.index, expected)

    def expect_identifier(self, description: str = "an identifier") -> Token:
        if self.tokens[self.index].kind not in _NAME_KINDS:
            raise self.build_mismatch_error(description)
        return self.consume_token()

    def parse_name(self) -> ast.Name:
        token = self.expect_identifier()
        return ast.Name(token.value, span=token.span)

    def parse_qualified_name(self) -> ast.Name:
        start = self.index
        text = self.expect_identifier().value
        while self.accept_token("."):
            text += "." + self.expect_identifier().value
        return ast.Name(text, span=self.get_span_since(start))

    def parse_variable(self) -> ast.Variable:
        token = self.expect_identifier("a variable name")
        return ast.Variable(token.value, span=token.span)

    def parse_separated_items[T](
        self, parse_item: Callable[[TokenCursor], T], separator: str = ","
    ) -> tuple[T, ...]:
        items = [parse_item(self)]
        while self.accept_token(separator):
            items.append(parse_item(self))
        return tuple(items)

    def parse_list[T](
        self, parse_item: Callable[[TokenCursor], T], closing_tag: str
    ) -> tuple[T, ...]:
        """Parse zero or more comma-separated items with `parse_item`, then `closing_tag`."""
        if self.accept_token(closing_tag):
            return ()
        items = self.parse_separated_items(parse_item)
        if not self.accept_token(closing_tag):
            raise self.build_mismatch_error(",", closing_tag)
        return items

    def enter_nesting(self) -> None:
        """Enter a recursive rule. The caller decrements `nesting_depth` when it returns."""
        self.nesting_depth += 1
        if self.nesting_depth > MAX_NESTING_DEPTH:
            raise ParseError(
                f"The query is nested more than {MAX_NESTING_DEPTH} levels deep. Compute inner "
                "expressions in a preceding WITH.",
                span=self.span,
            )

    def try_parse[T](self, parse: Callable[[TokenCursor], T]) -> T | None:
        """Call `parse`; on a `TokenMismatchError`, backtrack and return None.

        Failures are memoized, so nested backtracking does not take exponential time.
        """
        start, nesting_depth, separator_indexes = (
            self.index,
            self.nesting_depth,
            self.separator_indexes,
        )
        if (start, parse) in self.failed_attempts:
            return None
        try:
            return parse(self)
        except TokenMismatchError as mismatch:
            self.failed_attempts[start, parse] = mismatch
            self.nesting_depth, self.separator_indexes = nesting_depth, separator_indexes
            self.move_to(start)
            return None

    @cached_property
    def bracket_pairs(self) -> dict[int, int]:
        """A mapping from the index of each paired bracket to the index of its counterpart."""
        bracket_pairs: dict[int, int] = {}
        open_indexes: list[int] = []
        for index, tag in enumerate(self.tags):
            if tag in _OPENING_BRACKETS:
                open_indexes.append(index)
            elif tag in _CLOSING_BRACKETS and open_indexes:
                bracket_pairs[index] = opening_index = open_indexes.pop()
                bracket_pairs[opening_index] = index
        return bracket_pairs

    def iter_current_level(self) -> Iterator[int]:
        """Yield the token indexes up to the closing bracket, skipping nested brackets."""
        index = self.index
        while (tag := self.tags[index]) not in _CLOSING_BRACKETS and tag != "end":
            yield index
            index = self.bracket_pairs.get(index, index) + 1
