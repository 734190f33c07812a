"""Enforce limits on one transaction's queries, and record each query in the audit log.

A violation terminates the whole transaction through the session, so that error handling inside a
query, such as ON ERROR CONTINUE, cannot suppress it.
"""

from collections.abc import Mapping
from time import monotonic, time

from boltproxy.concurrency.watchdog import MemoryUsage
from boltproxy.errors import StatusError
from boltproxy.limits.limit_registry import (
    FAILURE_TTL_SECONDS,
    LimitRegistry,
    QueryKey,
    SessionLimits,
)
from boltproxy.limits.limits import Limits
from boltproxy.limits.server_limits import TIMEOUT_REMEDY
from boltproxy.limits.slow_log import log_slow_query
from boltproxy.procedures.server_context import ActiveTransaction
from boltproxy.status import Status
from boltproxy.values import Value

_BYTES_PER_MEGABYTE = 2**20


class QueryMonitor:
    """The limit enforcer of one transaction."""

    def __init__(
        self,
        limit_registry: LimitRegistry,
        session_limits: SessionLimits,
        transaction: ActiveTransaction,
    ) -> None:
        self.limit_registry = limit_registry
        self.session_limits = session_limits
        # As of the latest query's start.
        self.limits = limit_registry.get_limits(session_limits, transaction.user)
        self.transaction = transaction
        # Start of the current query, or end of the previous one.
        self._phase_start_time = monotonic()
        self._query: tuple[float, str, MemoryUsage] | None = None
        self._query_key: QueryKey | None = None
        self._row_count = 0
        self._committed_write_count = 0
        self.failure: Status | None = None  # the first one

    def start_query(self, text: str, parameters: Mapping[str, Value]) -> None:
        self._query, self._phase_start_time, self._row_count = (
            (time(), text, MemoryUsage()),
            monotonic(),
            0,
        )
        limits = self.limits = self.limit_registry.get_limits(
            self.session_limits, self.transaction.user
        )
        if limits.max_repeated_failures:
            query_key = self.session_limits.user, hash((text, repr(sorted(parameters.items()))))
            if self.limit_registry.failure_counts.get(query_key, 0) >= limits.max_repeated_failures:
                description = (
                    f"The query failed repeatedly, so it is rejected for {FAILURE_TTL_SECONDS:g} "
                    "seconds"
                )
                raise limits.build_violation_error("max_repeated_failures", description)
            self._query_key = query_key

    def record_failure(self, error: Exception) -> None:
        status = error.status if isinstance(error, StatusError) else Status.UNKNOWN_ERROR
        self.failure = self.failure or status

    def check_limits(self, writes: bool, cost: float = 0.0) -> None:
        for violation in self.limits.find_violations(writes, cost, row_count=0):
            raise self._terminate_transaction(violation)

    def count_rows(self, row_count: int) -> None:
        max_rows = self.limits.max_rows
        if max_rows is not None and self._row_count + row_count > max_rows:
            raise self._terminate_transaction(
                self.limits.build_violation_error("max_rows", "The query returns too many rows")
            )
        self._row_count += row_count

    def count_writes(self, write_count: int, committed: bool) -> None:
        """Enforce `max_writes`.

        `write_count` is the running total of one PostgreSQL transaction.
        """
        total, max_writes = self._committed_write_count + write_count, self.limits.max_writes
        if committed:
            self._committed_write_count = total
        elif max_writes is not None and total > max_writes:
            description = f"The transaction has made {total:,} changes"
            raise self._terminate_transaction(
                self.limits.build_violation_error("max_writes", description)
            )

    def find_limit_violation(self) -> StatusError | None:
        """Return the error for an exceeded time or memory limit, if any."""
        server_limits = self.limit_registry.server_limits
        elapsed_seconds = monotonic() - self._phase_start_time
        if self._query is None:
            if 0 < server_limits.idle_transaction_timeout_seconds < elapsed_seconds:
                return server_limits.build_idle_timeout_error()
        elif 0 < server_limits.query_memory_mb < self._query[2].size_bytes / _BYTES_PER_MEGABYTE:
            return server_limits.build_memory_limit_error()
        elif 0 < (self.limits.statement_timeout_ms or 0) < elapsed_seconds * 1000:
            return _build_statement_timeout_error(self.limits)
        elif 0 < server_limits.query_timeout_seconds < elapsed_seconds:
            return server_limits.build_query_timeout_error()
        return None

    def finish_query(self, failure: Status | None = None) -> None:
        """Record the end of the current query, if any, with its `failure` status."""
        if self._query is None:
            return
        (started_at, text, memory_usage), self._query = self._query, None
        self.transaction.query = None
        memory_usage.close()
        limit_registry, start_time, self._phase_start_time = (
            self.limit_registry,
            self._phase_start_time,
            monotonic(),
        )
        duration_seconds = self._phase_start_time - start_time
        if duration_seconds >= limit_registry.slow_query_seconds:
            log_slow_query(self.transaction, text, self._row_count, duration_seconds, failure)
        if limit_registry.on_query:
            limit_registry.on_query(duration_seconds, failure)
        if limit_registry.server_limits.audit_enabled:
            author = self.transaction.database, self.transaction.user, self.session_limits.user
            limit_registry.audit_log.record_query(
                author, started_at, text, self._row_count, duration_seconds, failure
            )
        if query_key := self._query_key:
            self._query_key = None
            if failure is None:
                limit_registry.failure_counts.pop(query_key, None)
            # Drivers are expected to retry transient errors.
            elif ".TransientError." not in failure:
                limit_registry.failure_counts[query_key] = (
                    limit_registry.failure_counts.get(query_key, 0) + 1
                )

    def _terminate_transaction(self, error: StatusError) -> StatusError:
        self.record_failure(error)
        self.transaction.terminate(error)
        return error


def _build_statement_timeout_error(limits: Limits) -> StatusError:
    return StatusError(
        "The query ran too long, and this login's role has the limit statement_timeout_ms = "
        f"{limits.statement_timeout_ms}. {TIMEOUT_REMEDY}",
        status=Status.TRANSACTION_TIMED_OUT,
    )
