"""Buffer finished queries in memory, and write them to the audit log in batches.

A query only appends to a list. Masking and writing happen in `flush`, outside the query path.
"""

import logging
from collections import defaultdict
from functools import lru_cache

import trio

from boltproxy.concurrency.watchdog import run_computation
from boltproxy.limits.masking import MAX_LOGGED_QUERY_LENGTH, mask_query
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.store.admin import audit
from boltproxy.store.admin.audit import AuditAuthor, AuditedQuery

MAX_PENDING_ENTRIES = 200_000
_WRITE_TIMEOUT_SECONDS = 10.0

logger = logging.getLogger(__name__)

# Like `Query`, but with unmasked text and times in seconds.
_PendingEntry = tuple[AuditAuthor, float, str, int, float, str | None]


class AuditLog:
    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool
        self._pending_entries: list[_PendingEntry] = []
        self._flush_lock = trio.Lock()
        self._mask_query = lru_cache(maxsize=1000)(mask_query)

    def record_query(
        self,
        author: AuditAuthor,
        started_at: float,
        text: str,
        row_count: int,
        duration_seconds: float,
        error_code: str | None,
    ) -> None:
        self._pending_entries.append(
            (
                author,
                started_at,
                text[: MAX_LOGGED_QUERY_LENGTH + 1],
                row_count,
                duration_seconds,
                error_code,
            )
        )

    async def flush(self) -> None:
        """Write the pending entries. On failure they remain pending for the next call."""
        async with self._flush_lock:
            if (excess_count := len(self._pending_entries) - MAX_PENDING_ENTRIES) > 0:
                del self._pending_entries[:excess_count]
                logger.error(
                    "The audit log cannot be written, and has lost %d entries", excess_count
                )
            if not (entries := self._pending_entries.copy()):
                return
            # Shield the write: if cancelled it could still commit, and would then be repeated.
            with trio.move_on_after(_WRITE_TIMEOUT_SECONDS, shield=True):
                queries = await run_computation(lambda: self._group_by_author(entries))
                async with self._pool.use_connection(self._pool.owner) as owner:
                    await audit.append_audit_entries(owner, queries)
                    del self._pending_entries[: len(entries)]

    def _group_by_author(
        self, entries: list[_PendingEntry]
    ) -> dict[AuditAuthor, list[AuditedQuery]]:
        queries: dict[AuditAuthor, list[AuditedQuery]] = defaultdict(list)
        for author, started_at, text, row_count, duration_seconds, error_code in entries:
            masked_text = self._mask_query(text, error_code is not None)
            queries[author].append(
                (
                    int(started_at * 1e6),
                    masked_text,
                    row_count,
                    int(duration_seconds * 1e6),
                    error_code,
                )
            )
        return queries
