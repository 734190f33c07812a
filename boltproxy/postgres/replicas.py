"""Route reads to streaming replicas that have replayed enough of the WAL.

A replica is healthy while it has everything that the primary had one second ago. The replay
position is tracked per connection, because it can regress when a replica restarts, and one host
name can resolve to several servers. If no replica qualifies, reads use the primary.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count

import trio
from psycopg.conninfo import make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres import wal
from boltproxy.postgres.connect import parse_url, replace_server
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.errors import ConnectionLostError, WalPositionUnavailableError
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.postgres.wal import WalPosition

POLL_INTERVAL_SECONDS = 1.0
REPLAY_TIMEOUT_SECONDS = 0.05  # how long a read waits for a replica to reach its bookmark
_RESPONSE_TIMEOUT_SECONDS = 2.0
_INITIAL_BACKOFF_SECONDS = 0.0005
_NOT_POLLED = "it has not been polled"

logger = logging.getLogger(__name__)


class ReplicaClusterMismatchError(StatusError):
    """A replica has a different system identifier than the primary."""


class Replica:
    def __init__(self, url: str, primary: ConnectionPool) -> None:
        replica_parameters, primary_parameters = (
            parse_url(url),
            parse_url(primary.owner.url) | {"user": primary.owner.name},
        )
        self.name = ":".join(
            replica_parameters[key] for key in ("host", "port") if key in replica_parameters
        )
        if any(
            replica_parameters.get(key, primary_parameters[key]) != primary_parameters[key]
            for key in ("user", "dbname")
        ):
            raise StatusError(
                f"The replica {self.name} must have the primary's user and database: set "
                f"user={primary_parameters['user']!r} and "
                f"dbname={primary_parameters.get('dbname')!r} in --replica"
            )
        self.is_healthy = False
        self._url = url
        self._wal_progress = primary.wal_progress
        self._pool = primary.clone_for_server(_get_replica_role(primary.owner, url))
        self._failure_reason: str | None = _NOT_POLLED

    async def acquire(self, role: Role, min_position: WalPosition) -> Connection | None:
        """Return a connection for `role` that has replayed up to `min_position`.

        Returns None if the replica is unreachable, is lagging or does not have the role yet.
        """
        with trio.move_on_after(_RESPONSE_TIMEOUT_SECONDS):
            try:
                return await self._acquire(_get_replica_role(role, self._url), min_position)
            except StatusError as error:
                if not isinstance(error, ConnectionLostError):
                    return None
        self._update_health("it does not respond")
        return None

    async def release(self, connection: Connection) -> None:
        await self._pool.release(connection)

    async def poll(self, min_position: WalPosition) -> None:
        """Update `is_healthy`. The first call may raise `ReplicaClusterMismatchError`."""
        failure_reason: str | None = "it does not respond"
        try:
            with trio.move_on_after(_RESPONSE_TIMEOUT_SECONDS):
                async with self._pool.use_connection(self._pool.owner) as connection:
                    failure_reason = (
                        None
                        if await self._wait_for_replay(connection, min_position)
                        else "it is lagging"
                    )
        except StatusError as error:
            failure_reason = error.message
            if (
                isinstance(error, ReplicaClusterMismatchError)
                and self._failure_reason is _NOT_POLLED
            ):
                raise
        self._update_health(failure_reason)

    def close(self) -> None:
        self._pool.close()

    async def _acquire(self, role: Role, min_position: WalPosition) -> Connection | None:
        connection, is_usable = await self._pool.acquire(role), False
        try:
            cached_position: WalPosition = connection.local_state.get(
                WalPosition, wal.START_POSITION
            )
            is_usable = cached_position.includes(min_position) or await self._wait_for_replay(
                connection, min_position
            )
        finally:
            if not is_usable:
                await self._pool.release(connection)
        return connection if is_usable else None

    async def _wait_for_replay(self, connection: Connection, min_position: WalPosition) -> bool:
        deadline, backoff_seconds = (
            trio.current_time() + REPLAY_TIMEOUT_SECONDS,
            _INITIAL_BACKOFF_SECONDS,
        )
        while not (await self._fetch_replay_position(connection)).includes(min_position):
            if (remaining_seconds := deadline - trio.current_time()) <= 0:
                return False
            await trio.sleep(min(backoff_seconds, remaining_seconds))
            backoff_seconds *= 2
        return True

    async def _fetch_replay_position(self, connection: Connection) -> WalPosition:
        rows = (await connection.execute(*wal.REPLICA_STATE_QUERY)).to_rows()
        if not rows:
            connection.local_state.pop(WalPosition, None)
            raise StatusError("it is a primary")
        cluster_id, timeline, offset = (int(cell or 0) for cell in rows[0])
        if cluster_id != self._wal_progress.cluster_id:
            raise ReplicaClusterMismatchError(
                f"The replica {self.name} replicates a different cluster than --postgres (system "
                f"identifier {cluster_id}, expected {self._wal_progress.cluster_id}). Correct "
                "--replica."
            )
        position = connection.local_state[WalPosition] = WalPosition(timeline, offset)
        return position

    def _update_health(self, failure_reason: str | None) -> None:
        if failure_reason is None and not self.is_healthy:
            logger.info("Reading from the replica %s", self.name)
        elif failure_reason and failure_reason != self._failure_reason:
            logger.warning("Not reading from the replica %s: %s", self.name, failure_reason)
        self.is_healthy, self._failure_reason = failure_reason is None, failure_reason


class ReplicaSet:
    """A primary and its replicas, if any."""

    def __init__(self, primary: ConnectionPool, urls: Sequence[str] = ()) -> None:
        self.primary = primary
        self.min_read_position = wal.START_POSITION  # every read sees at least this position
        self._replicas = [Replica(url, primary) for url in urls]
        self._round_robin_counter = count()

    def create_router(self, bookmark_position: WalPosition) -> ReadRouter | None:
        """Return a router for a transaction that must see `bookmark_position`.

        Returns None if no replica is healthy.
        """
        healthy_replicas = self._replicas and [
            candidate for candidate in self._replicas if candidate.is_healthy
        ]
        if not healthy_replicas:
            return None
        replica = healthy_replicas[next(self._round_robin_counter) % len(healthy_replicas)]
        return ReadRouter(self, replica, bookmark_position)

    async def advance_min_read_position(self) -> None:
        """Make all later reads see every transaction that has committed so far."""
        wal_progress = self.primary.wal_progress
        try:
            await self.primary.refresh_wal_progress()
        except WalPositionUnavailableError as error:
            # Bookmarks already issued need WAL positions.
            if self._replicas or wal_progress.cluster_id:
                raise
            wal_progress.is_unavailable = True
            logger.warning("Bookmarks will not contain a WAL position. %s", error)
        self.min_read_position = wal_progress.latest_position

    async def monitor(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Poll the primary and each replica until cancelled.

        Signals `task_status` after the first poll of each server.
        """
        try:
            await self.advance_min_read_position()
            for replica in self._replicas:
                await replica.poll(self.min_read_position)
            task_status.started()
            async with trio.open_nursery() as nursery:
                for replica in self._replicas:
                    nursery.start_soon(self._monitor_replica, replica)
                await self._monitor_primary()
        finally:
            for replica in self._replicas:
                replica.close()

    async def _monitor_primary(self) -> None:
        wal_progress = self.primary.wal_progress
        while True:
            previous_position = wal_progress.latest_position
            await trio.sleep(POLL_INTERVAL_SECONDS)
            with suppress(StatusError):  # replicas keep serving its last known state
                await self.primary.refresh_wal_progress()
            self.min_read_position = min(
                max(self.min_read_position, previous_position), wal_progress.latest_position
            )

    async def _monitor_replica(self, replica: Replica) -> None:
        while True:
            await trio.sleep(POLL_INTERVAL_SECONDS)
            await replica.poll(self.min_read_position)


class ReadRouter:
    """Routes one read transaction to one replica, until it switches permanently to the primary.

    This keeps the reads of the transaction monotonic.
    """

    def __init__(
        self, replicas: ReplicaSet, replica: Replica, bookmark_position: WalPosition
    ) -> None:
        self.is_on_replica = True
        self._replicas = replicas
        self._replica = replica
        self._bookmark_position = bookmark_position
        self._replica_connections: set[Connection] = set()

    def switch_to_primary(self) -> None:
        self.is_on_replica = False

    async def acquire(self, role: Role) -> Connection:
        min_position = max(self._bookmark_position, self._replicas.min_read_position)
        if self.is_on_replica and (connection := await self._replica.acquire(role, min_position)):
            self._replica_connections.add(connection)
            return connection
        self.switch_to_primary()
        return await self._replicas.primary.acquire(role)

    async def release(self, connection: Connection) -> None:
        source = (
            self._replica if connection in self._replica_connections else self._replicas.primary
        )
        self._replica_connections.discard(connection)
        await source.release(connection)


@lru_cache(maxsize=1024)
def _get_replica_role(role: Role, url: str) -> Role:
    return Role(
        role.name, make_conninfo(replace_server(role.url, url), target_session_attrs="standby")
    )
