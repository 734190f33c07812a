"""The cause of an empty query prefix."""

from dataclasses import dataclass
from enum import StrEnum

from boltproxy.agent.edits import Fix
from boltproxy.errors import DiagnosticCode


class DataCauseCode(StrEnum):
    """Causes in the data, as opposed to causes in the query (`DiagnosticCode`).

    Stable once released.
    """

    NO_SUCH_VALUE = "NO_SUCH_VALUE"
    OUT_OF_RANGE = "OUT_OF_RANGE"
    NO_MATCH = "NO_MATCH"


@dataclass(frozen=True, slots=True)
class EmptyResultCause:
    code: DiagnosticCode | DataCauseCode
    message: str
    suggestions: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()  # most likely first; not yet verified
