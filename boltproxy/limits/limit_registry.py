"""One proxy's cache of the current roles and settings, and the tasks that maintain it."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import trio
from cachetools import TTLCache

from boltproxy.concurrency import watchdog
from boltproxy.concurrency.periodic import run_periodically
from boltproxy.errors import StatusError
from boltproxy.limits.audit import AuditLog
from boltproxy.limits.limits import UNLIMITED, Limits, merge_limits
from boltproxy.limits.option_parsing import parse_options
from boltproxy.limits.server_limits import ServerLimits
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.status import Status
from boltproxy.store.admin import audit, server_tables

_SYNC_INTERVAL_SECONDS = 1.0
_PRUNE_INTERVAL_SECONDS = 3600.0
FAILURE_TTL_SECONDS = 60.0
_MAX_FAILURE_COUNTS = 10_000

QueryKey = tuple[str, int]  # the user, and a hash of the text and parameters

QueryCallback = Callable[[float, Status | None], None]  # duration in seconds, error status

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class SessionLimits:
    """A login's user, and the limits that it applied to itself with `og.apply_role`."""

    user: str
    applied_limits: Limits = UNLIMITED


class LimitRegistry:
    def __init__(
        self,
        pool: ConnectionPool,
        server_limits: ServerLimits,
        slow_query_ms: int,
        on_query: QueryCallback | None,
    ) -> None:
        self.server_limits = server_limits
        self.slow_query_seconds = slow_query_ms / 1000 or math.inf
        self.on_query = on_query
        self.audit_log = AuditLog(pool)
        # The consecutive failures of each query, for `max_repeated_failures`.
        self.failure_counts: TTLCache[QueryKey, int] = TTLCache(
            _MAX_FAILURE_COUNTS, FAILURE_TTL_SECONDS
        )
        self._pool = pool
        self._defaults = msgspec.structs.asdict(server_limits)
        self._limits_by_user: dict[str, Limits] = {}
        self._reload_lock = trio.Lock()
        self._version = self._loaded_version = 0

    async def start(self, nursery: trio.Nursery) -> None:
        """Load the roles and settings, and start the background tasks in `nursery`."""
        async with self._pool.use_connection(self._pool.owner) as owner:
            await server_tables.create_server_tables(owner)
        await self.reload()
        watchdog.start_watchdog()
        nursery.start_soon(
            run_periodically, "Reading the limits", self.reload, _SYNC_INTERVAL_SECONDS
        )
        nursery.start_soon(
            run_periodically, "Auditing", self.audit_log.flush, _SYNC_INTERVAL_SECONDS
        )
        nursery.start_soon(
            run_periodically,
            "Pruning the audit log",
            self.prune_audit_log,
            _PRUNE_INTERVAL_SECONDS,
        )

    async def close(self) -> None:
        """Flush the audit log. Works in a cancelled scope."""
        with trio.CancelScope(shield=True):
            try:
                await self.audit_log.flush()
            except StatusError as error:
                logger.error("The last entries of the audit log are lost: %s", error)

    def get_limits(self, session_limits: SessionLimits, effective_user: str) -> Limits:
        """Return the strictest limits of the login, its user and `effective_user`.

        Impersonation therefore never removes a limit.
        """
        limits_by_user = self._limits_by_user
        if session_limits.user not in limits_by_user and effective_user not in limits_by_user:
            return session_limits.applied_limits
        user_limits = (
            limits_by_user.get(user, UNLIMITED) for user in (session_limits.user, effective_user)
        )
        return merge_limits(session_limits.applied_limits, *user_limits)

    async def reload(self) -> None:
        async with self._reload_lock:
            version = self._version
            async with self._pool.use_connection(self._pool.owner) as owner:
                stored = await server_tables.fetch_configuration(owner)
            self._limits_by_user = {
                user: parse_options("limit", options, Limits)
                for user, options in stored.limits.items()
            }
            self.server_limits = parse_options(
                "setting", self._defaults | stored.settings, ServerLimits
            )
            self._loaded_version = version

    def mark_outdated(self) -> None:
        self._version += 1

    async def reload_if_outdated(self) -> None:
        if self._loaded_version < self._version:
            await self.reload()

    async def prune_audit_log(self) -> None:
        async with self._pool.use_connection(self._pool.owner) as owner:
            await audit.prune_audit_log(owner, self.server_limits.audit_retention_days)
