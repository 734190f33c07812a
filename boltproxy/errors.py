"""The errors and notifications that are reported to clients.

Drivers depend on an error's `status`; agents on its `code`, `span` and `suggestions`. The message
text may change. Any exception that is not a `StatusError` is a bug in boltproxy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from boltproxy.status import Status


class Span(NamedTuple):
    """A half-open range of query text, in code points."""

    start: int
    end: int


class TextPosition(NamedTuple):
    """A position in query text as Neo4j reports it: `line` and `column` are 1-based."""

    offset: int
    line: int
    column: int

    @classmethod
    def from_offset(cls, text: str, offset: int) -> TextPosition:
        line_start = text.rfind("\n", 0, offset) + 1
        return cls(offset, text.count("\n", 0, offset) + 1, offset - line_start + 1)


class DiagnosticCode(StrEnum):
    """The error categories that `og.explain_error` reports. Stable once released."""

    CYPHER_PARSE_ERROR = "CYPHER_PARSE_ERROR"
    UNKNOWN_LABEL = "UNKNOWN_LABEL"
    UNKNOWN_RELATIONSHIP_TYPE = "UNKNOWN_RELATIONSHIP_TYPE"
    UNKNOWN_PROPERTY = "UNKNOWN_PROPERTY"
    UNKNOWN_FUNCTION = "UNKNOWN_FUNCTION"
    UNKNOWN_PROCEDURE = "UNKNOWN_PROCEDURE"
    UNBOUND_VARIABLE = "UNBOUND_VARIABLE"
    UNSUPPORTED_SYNTAX = "UNSUPPORTED_SYNTAX"
    WRONG_DIRECTION = "WRONG_DIRECTION"
    WRONG_ENDPOINT = "WRONG_ENDPOINT"
    TYPE_MISMATCH = "TYPE_MISMATCH"
    COMPILE_ERROR = "COMPILE_ERROR"


class StatusError(Exception):
    """An error that is reported to the client with a Neo4j status code."""

    status = Status.UNKNOWN_ERROR
    code = DiagnosticCode.COMPILE_ERROR

    def __init__(
        self,
        message: str,
        *,
        status: Status | None = None,
        span: Span | None = None,
        suggestions: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.suggestions = tuple(suggestions)
        self.position: TextPosition | None = None
        if status is not None:
            self.status = status

    def attach_position(self, query: str) -> None:
        """Append the position of `span` in `query`, its line and a caret to the message."""
        if self.span is None or self.position is not None:
            return
        self.position = offset, line, column = TextPosition.from_offset(query, self.span.start)
        source_line = query.split("\n")[line - 1].rstrip("\r")
        self.message += (
            f' (line {line}, column {column} (offset: {offset}))\n"{source_line}"\n{" " * column}^'
        )

    def __str__(self) -> str:
        return self.message


class CypherSyntaxError(StatusError):
    """A compile-time error. Neo4j also reports most semantic errors as syntax errors."""

    status = Status.SYNTAX_ERROR


class CypherTypeError(StatusError):
    """A value of the wrong type at execution time."""

    status = Status.TYPE_ERROR
    code = DiagnosticCode.TYPE_MISMATCH


class CypherArgumentError(StatusError):
    """A value of the correct type that is invalid for an operation."""

    status = Status.ARGUMENT_ERROR


class CypherArithmeticError(StatusError):
    """Integer overflow or division by zero."""

    status = Status.ARITHMETIC_ERROR


class UnsupportedFeatureError(StatusError):
    """A Neo4j feature that boltproxy rejects explicitly, to avoid an incorrect result."""

    status = Status.UNSUPPORTED_OPERATION
    code = DiagnosticCode.UNSUPPORTED_SYNTAX

    def __init__(self, feature: str, *, span: Span | None = None) -> None:
        super().__init__(f"boltproxy does not support {feature}", span=span)


@dataclass(frozen=True, slots=True)
class Notification:
    """A warning or hint for a successful query.

    Some drivers show only `title`, so it must be self-contained.
    """

    code: str
    gql_status: str
    title: str
    description: str
    severity: str = "WARNING"  # or INFORMATION
    classification: str = "GENERIC"
    position: TextPosition | None = None


def unwrap_exception_group(error: BaseException) -> BaseException:
    """Return the first leaf exception of `error`, which nurseries may have wrapped in groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
