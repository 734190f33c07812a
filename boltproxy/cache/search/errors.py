"""Errors of the search procedures. Clients match the Java exception names in the messages."""

from collections.abc import Iterator
from contextlib import contextmanager

from boltproxy.errors import StatusError
from boltproxy.status import Status


class SearchProcedureError(StatusError):
    status = Status.PROCEDURE_CALL_FAILED

    def __init__(self, java_exception: str, reason: str) -> None:
        super().__init__(f"{java_exception}: {reason}")


def build_illegal_argument_error(reason: str) -> SearchProcedureError:
    return SearchProcedureError("java.lang.IllegalArgumentException", reason)


@contextmanager
def prefix_procedure_errors(procedure_name: str) -> Iterator[None]:
    try:
        yield
    except SearchProcedureError as error:
        error.message = f"Failed to invoke procedure `{procedure_name}`: Caused by: {error.message}"
        raise
