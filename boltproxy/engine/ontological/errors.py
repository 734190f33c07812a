"""Map the extension's errors and notices to Neo4j's.

The extension raises all its errors with one SQLSTATE, so they are identified by message.
"""

import re

from boltproxy.errors import Span, StatusError, UnsupportedFeatureError
from boltproxy.postgres.connection import PostgresError, PostgresNotice
from boltproxy.status import Status

_EXTENSION_SQLSTATE = "XX000"
_INVALID_TEXT_SQLSTATE = "22P02"
# An undefined operator, column or function, an invalid grouping, or a type mismatch.
_INVALID_SQL_SQLSTATES = (
    "42883",
    "42703",
    "42702",
    "42725",
    "42803",
    "42804",
    "42846",
    "42P18",
    "42P10",
)

_COMPILE_ERROR_PATTERN = re.compile(r"cypher (parse )?error: ")
_STATUS_BY_PATTERN = {
    r"cannot delete node|role '.*' .*requires a|'.*' is abstract": (
        Status.CONSTRAINT_VALIDATION_FAILED
    ),
    r"cannot add required property": Status.CONSTRAINT_CREATION_FAILED,
    r"an index named .* already exists": Status.INDEX_WITH_NAME_ALREADY_EXISTS,
    r"a constraint named .* already exists": Status.CONSTRAINT_WITH_NAME_ALREADY_EXISTS,
    r"no index named": Status.INDEX_DROP_FAILED,
    r"graph '.*' does not exist": Status.DATABASE_NOT_FOUND,
    r"CREATE requires|no node can carry": Status.UNSUPPORTED_OPERATION,
    r"type '|'.*' is not an? |unknown type kind|unsupported property type|no history": (
        Status.ARGUMENT_ERROR
    ),
}
_UNKNOWN_LABEL_PATTERN = re.compile(r"label '.*' does not exist in graph ", re.DOTALL)


class UnsupportedByExtensionError(UnsupportedFeatureError):
    """A feature that the extension lacks, or for which it silently returns wrong results."""

    def __init__(self, feature: str, reason: str = "", span: Span | None = None) -> None:
        super().__init__(
            f"{feature} with the ontological engine{reason and ': '}{reason}", span=span
        )


def translate_error(error: PostgresError) -> StatusError:
    """Return the Neo4j equivalent of `error`.

    It is never a syntax error, because only valid Cypher reaches the extension.
    """
    message = error.message.partition("\n--- compiled SQL")[0]
    if error.sqlstate in _INVALID_SQL_SQLSTATES or _COMPILE_ERROR_PATTERN.match(message):
        return UnsupportedByExtensionError(
            "this query", f"the extension says: {_COMPILE_ERROR_PATTERN.sub('', message)}"
        )
    if error.sqlstate == _INVALID_TEXT_SQLSTATE:
        return StatusError(message, status=Status.TYPE_ERROR)
    if error.sqlstate == _EXTENSION_SQLSTATE:
        for pattern, status in _STATUS_BY_PATTERN.items():
            if re.match(pattern, message, re.DOTALL):
                return StatusError(message, status=status)
    return error


def should_forward_notice(notice: PostgresNotice) -> bool:
    """Return False for maintenance notices and for unknown labels, which boltproxy reports."""
    return not (
        _UNKNOWN_LABEL_PATTERN.match(notice.message) or notice.message.endswith(", skipping")
    )
