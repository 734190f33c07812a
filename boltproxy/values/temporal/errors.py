"""Errors that are specific to temporal values."""

from boltproxy.errors import CypherSyntaxError, StatusError
from boltproxy.status import Status


class TemporalParseError(CypherSyntaxError):
    """Text matches no format of its type. Neo4j reports a syntax error, even for a parameter."""

    def __init__(self, type_name: str, text: str) -> None:
        super().__init__(f'Text cannot be parsed to a {type_name}\n"{text}"\n ^')


class TemporalInputError(StatusError):
    """Invalid input that Neo4j reports as a database error instead of a client error."""

    status = Status.EXECUTION_FAILED
