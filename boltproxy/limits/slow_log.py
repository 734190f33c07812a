"""Log a slow query, with its text masked as in the audit log and without its parameters."""

import logging

from boltproxy.limits.masking import MAX_LOGGED_QUERY_LENGTH, mask_query
from boltproxy.procedures.server_context import ActiveTransaction
from boltproxy.status import Status

logger = logging.getLogger(__name__)


def log_slow_query(
    transaction: ActiveTransaction,
    text: str,
    row_count: int,
    duration_seconds: float,
    failure: Status | None,
) -> None:
    fields = {
        "ms": round(duration_seconds * 1000),
        "rows": row_count,
        "code": failure,
        "database": transaction.database,
        "user": transaction.user,
        "client": transaction.client_address,
        "connection": transaction.connection_id,
        "query": mask_query(text[: MAX_LOGGED_QUERY_LENGTH + 1], failure is not None),
    }
    logger.warning("Slow query", extra=fields)
