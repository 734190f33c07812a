"""The part of a transaction that accesses the server's users, databases and settings."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec

from boltproxy.auth.accounts import Caller
from boltproxy.engine.invalidation_log import InvalidationEvent, InvalidationKind
from boltproxy.engine.state import EngineState
from boltproxy.errors import StatusError
from boltproxy.limits.limits import UNLIMITED
from boltproxy.limits.query_monitor import QueryMonitor
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.pool import Role
from boltproxy.server_identity import SYSTEM_DATABASE
from boltproxy.status import Status
from boltproxy.store.admin import access


class AdminTransaction:
    """The administrative reads and changes of one transaction.

    Its changes form one PostgreSQL transaction.
    """

    def __init__(self, state: EngineState, caller: Caller, monitor: QueryMonitor) -> None:
        self.accounts = state.accounts
        self.caller = caller
        self.pending_events: list[InvalidationEvent] = []  # published at commit
        self._state = state
        self._pool = state.pool
        self._monitor = monitor
        self._write_connection: tuple[Role, Connection] | None = None

    @property
    def has_changes(self) -> bool:
        return self._write_connection is not None

    async def is_administrator(self) -> bool:
        role, owner = self.caller.role.name, self.accounts.administrator.name
        async with self.borrow_read_connection() as connection:
            return await access.is_administrator(connection, role, owner)

    async def require_administrator(self) -> None:
        if not await self.is_administrator():
            raise StatusError(
                f"Permission denied: user '{self.caller.user}' is not an administrator.",
                status=Status.FORBIDDEN,
            )

    async def require_unlimited_administrator(self) -> None:
        """Raise `Status.FORBIDDEN` unless the caller is an administrator without role limits.

        This prevents users from removing their own limits.
        """
        await self.require_administrator()
        if self._monitor.limits != UNLIMITED:
            raise StatusError(
                f"Permission denied: user '{self.caller.user}' cannot administer the server under "
                f"the role limits {msgspec.to_builtins(self._monitor.limits)}.",
                status=Status.FORBIDDEN,
            )

    async def fetch_database_ids(self) -> dict[str, str]:
        async with self.borrow_read_connection() as connection:
            graphs = await self._state.backend.list_readable_databases(
                connection, self.caller.role.name
            )
        return {
            name: hashlib.sha256(f"{name} {oid}".encode()).hexdigest().upper()
            for name, oid in {**graphs, SYSTEM_DATABASE: 0}.items()
        }

    async def fetch_users(self) -> dict[str, bool]:
        await self.require_administrator()
        if self.accounts.logins.is_single_login:
            return {self.caller.user: True}
        async with self.borrow_read_connection() as connection:
            users = await access.list_users(connection, self.accounts.administrator.name)
        return {name: user.is_administrator for name, user in users.items()}

    async def acquire_write_connection(self, role: Role) -> Connection:
        if self._write_connection is None:
            connection = await self._pool.acquire(role)
            self._write_connection = role, connection
            connection.defer("BEGIN")
        if self._write_connection[0] is not role:
            raise StatusError(
                "ALTER CURRENT USER SET PASSWORD cannot share a transaction with other "
                "administration commands.",
                status=Status.FORBIDDEN_DUE_TO_TRANSACTION_TYPE,
            )
        return self._write_connection[1]

    async def acquire_config_connection(self) -> Connection:
        """Return the owner's connection, for a change to roles or settings.

        This proxy applies the change at commit.
        """
        self.pending_events.append(InvalidationEvent(InvalidationKind.LIMITS_CHANGED))
        return await self.acquire_write_connection(self.accounts.administrator)

    def publish_event(self, event: InvalidationEvent) -> None:
        """Apply `event` immediately in every worker. It does not terminate this transaction."""
        self._state.invalidation.publish_event(event, self._monitor.transaction)

    async def commit(self) -> None:
        if self._write_connection:
            await self._write_connection[1].commit()
            for event in self.pending_events:
                self.publish_event(event)
            with suppress(StatusError):  # already committed; the periodic reload will retry
                await self._state.limit_registry.reload_if_outdated()

    async def release(self) -> None:
        if write_connection := self._write_connection:
            self._write_connection = None
            await self._pool.release(write_connection[1])

    @asynccontextmanager
    async def borrow_read_connection(self) -> AsyncIterator[Connection]:
        """Yield a connection that sees this transaction's uncommitted changes."""
        if self._write_connection:
            yield self._write_connection[1]
            return
        async with self._pool.use_connection(self._pool.owner) as connection:
            yield connection
