"""Pool connections per role, with one limit on the total.

`RESERVED_SLOTS` slots are reserved for the proxy's own role, so that maintenance never waits for
user transactions that are themselves waiting for it.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import trio
from psycopg.conninfo import make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres import wal
from boltproxy.postgres.connection import Connection
from boltproxy.status import Status

DEFAULT_POOL_SIZE = 40
RESERVED_SLOTS = 2


@dataclass(frozen=True, slots=True, eq=False)
class Role:
    """A PostgreSQL role and its connection string. Connections are pooled by object identity."""

    name: str
    url: str = field(repr=False)


class PoolStats(NamedTuple):
    size: int
    in_use_count: int
    waiting_count: int


class PoolTimeoutError(StatusError):
    status = Status.NO_THREADS_AVAILABLE


class ConnectionPool:
    def __init__(
        self,
        owner: Role,
        size: int,
        timeout_seconds: float,
        on_statement: Callable[[str], None] | None,
    ) -> None:
        self.owner = owner
        self.wal_progress = wal.WalProgress()
        self._size = size
        self._timeout_seconds = timeout_seconds
        self._on_statement = on_statement
        self._shared_slots = trio.Semaphore(size - RESERVED_SLOTS)
        self._reserved_slots = trio.Semaphore(RESERVED_SLOTS)
        self._idle: dict[Role, list[Connection]] = {}  # least recently used role first
        self._in_use: dict[Connection, tuple[Role, trio.Semaphore]] = {}

    @classmethod
    async def open(
        cls,
        url: str,
        *,
        size: int = DEFAULT_POOL_SIZE,
        timeout_seconds: float = 30.0,
        on_statement: Callable[[str], None] | None = None,
    ) -> ConnectionPool:
        """Open a pool that is owned by the role of `url`.

        `acquire` waits at most `timeout_seconds` for a connection.
        """
        connection = await Connection.open(url)
        # Without `dbname`, the database would default to the name of each role that logs in.
        owner = Role(connection.user, make_conninfo(url, dbname=connection.database))
        pool = cls(owner, size, timeout_seconds, on_statement)
        pool._idle[owner] = [pool._configure_connection(connection)]
        return pool

    def clone_for_server(self, owner: Role) -> ConnectionPool:
        """Return an empty pool with the same settings, for `owner` on another server."""
        return ConnectionPool(owner, self._size, self._timeout_seconds, self._on_statement)

    async def acquire(self, role: Role) -> Connection:
        slots = self._shared_slots
        if role is self.owner and (self._reserved_slots.value or not slots.value):
            slots = self._reserved_slots
        if slots.value:
            slots.acquire_nowait()
        else:
            await self._wait_for_slot(slots)
        try:
            connection = self._pop_idle_connection(role) or await self._connect(role)
        except BaseException:
            slots.release()
            raise
        self._in_use[connection] = role, slots
        return connection

    async def release(self, connection: Connection) -> None:
        """Roll back `connection` and return it to the pool. This is safe in a cancelled scope."""
        role, slots = self._in_use.pop(connection)
        try:
            await connection.reset()
            if not connection.closed:
                idle = self._idle[role] = self._idle.pop(role, [])
                idle.append(connection)
        finally:
            slots.release()

    @asynccontextmanager
    async def use_connection(self, role: Role) -> AsyncIterator[Connection]:
        connection = await self.acquire(role)
        try:
            yield connection
        finally:
            await self.release(connection)

    async def refresh_wal_progress(self) -> None:
        """Update `wal_progress` to include all committed transactions."""
        if self.wal_progress.is_unavailable:
            return
        previous_position = self.wal_progress.latest_position
        async with self.use_connection(self.owner) as connection:
            self.wal_progress.record_primary_state(
                await connection.fetch_primary_state(), previous_position
            )

    def get_stats(self) -> PoolStats:
        waiting_count = sum(
            slots.statistics().tasks_waiting for slots in (self._shared_slots, self._reserved_slots)
        )
        return PoolStats(self._size, len(self._in_use), waiting_count)

    def close(self) -> None:
        for connection in chain(self._in_use, *self._idle.values()):
            connection.close()
        self._idle.clear()

    async def _wait_for_slot(self, slots: trio.Semaphore) -> None:
        with trio.move_on_after(self._timeout_seconds):
            await slots.acquire()
            return
        raise PoolTimeoutError(
            f"Timed out after {self._timeout_seconds:g} s waiting for a PostgreSQL connection "
            f"(--pool-size={self._size}, {len(self._in_use)} in use). Close open transactions or "
            "increase --pool-size."
        )

    def _pop_idle_connection(self, role: Role) -> Connection | None:
        idle = self._idle.get(role)
        while idle:
            connection = idle.pop()  # the most recently used has the warmest caches
            if connection.is_alive():
                return connection
            connection.close()
        return None

    async def _connect(self, role: Role) -> Connection:
        # Keep at most one idle connection per free slot. The caller has already acquired a slot.
        self._idle = {idle_role: idle for idle_role, idle in self._idle.items() if idle}
        if (
            sum(map(len, self._idle.values()))
            > self._shared_slots.value + self._reserved_slots.value
        ):
            next(iter(self._idle.values())).pop(0).close()
        return self._configure_connection(await Connection.open(role.url))

    def _configure_connection(self, connection: Connection) -> Connection:
        connection.on_statement, connection.wal_progress = self._on_statement, self.wal_progress
        return connection
