"""Convert exceptions to errors that are safe to send to clients.

Only internal errors are logged.
"""

import logging

from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.status import Status

logger = logging.getLogger(__name__)


def to_client_error(error: Exception, connection_id: str) -> StatusError:
    match error:
        case StatusError():
            return error
        case RecursionError():
            return UnsupportedFeatureError("a value or a query nested this deeply")
        case MemoryError():
            return StatusError(
                "The server ran out of memory for this request. Reduce the batch size.",
                status=Status.TRANSACTION_OUT_OF_MEMORY,
            )
    logger.error("Unexpected error in a request on %s", connection_id, exc_info=error)
    return StatusError(
        f"Unexpected {type(error).__name__} in boltproxy: see {connection_id} in the server's log"
    )
