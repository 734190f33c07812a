"""A transaction on one graph, which holds a PostgreSQL connection only while it needs one.

Under READ COMMITTED a read is the same inside and outside a transaction block, so no block is
opened before the first write.

One round trip fetches the role's privileges, the declarations and the new change log entries. That
result is valid until the query's next statement, which may read newer data.

A replica only executes statements. The catalog and the caches track the primary, so a transaction
that uses them leaves its replica, which may not yet have the entities they refer to.
"""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from boltproxy.catalog.declarations import Declarations
from boltproxy.catalog.statistics import Catalog
from boltproxy.postgres.connection import (
    Connection,
    PostgresError,
    PostgresNotice,
    ResultStream,
    SqlParameter,
)
from boltproxy.postgres.pool import Role
from boltproxy.postgres.replicas import ReadRouter
from boltproxy.store.admin import access
from boltproxy.store.admin.access import AccessLevel
from boltproxy.store.change_log.change_record import ChangedEntities
from boltproxy.store.change_log.entries import LogPosition
from boltproxy.store.graph import Graph
from boltproxy.store.write import commit_checks
from boltproxy.store.write.writer import GraphWriter, WriteCountCallback


class GraphTransaction:
    def __init__(self, graph: Graph, role: Role) -> None:
        self.graph = graph
        self.role = role
        self.write_callback: WriteCountCallback | None = None
        self.start_time_ns = time.time_ns()
        self.writer: GraphWriter | None = None
        self.reader: ReadRouter | None = None  # set if the transaction may use a replica
        self.has_autonomous_commit = False  # if so, it cannot be rolled back and retried
        self._connection: Connection | None = None
        self._replica_connection: Connection | None = None  # a result may still stream from it
        self._notices: list[PostgresNotice] = []
        self._unchecked_declarations: Declarations | None = None
        self._last_refresh: tuple[int, AccessLevel] | None = None  # with its round trip number

    @property
    def has_written(self) -> bool:
        return self.writer is not None

    async def get_connection(self) -> Connection:
        """Return a connection on which all writes of this transaction are visible."""
        if self.writer:
            await self.writer.flush()
        if self._connection is None:
            self._connection = await (self.reader or self.graph.pool).acquire(self.role)
        if unchecked := self._unchecked_declarations:
            self._unchecked_declarations = None
            self._connection.defer(*commit_checks.build_version_check(self.graph.tables, unchecked))
        return self._connection

    async def stream_sql(self, sql: str, parameters: list[SqlParameter]) -> ResultStream:
        """Start the read `sql`, with the deferred version check included if one is pending."""
        if unchecked := self._unchecked_declarations:
            self._unchecked_declarations = None
            sql, parameters = commit_checks.wrap_with_version_check(
                self.graph.tables, unchecked, sql, parameters
            )
        return await (await self.get_connection()).stream(sql, parameters)

    async def get_writer(self) -> GraphWriter:
        """Return the writer, opening the transaction block if necessary."""
        await self.check_version(writes=True)
        assert self.writer
        return self.writer

    @asynccontextmanager
    async def attempt_with_version_check(
        self, declarations: Declarations, writes: bool
    ) -> AsyncIterator[None]:
        """Run a block whose first round trip checks that `declarations` are current.

        On a mismatch the block is abandoned, the transaction is rolled back and the catalog is
        refreshed, so that the caller can retry. With `writes`, this opens the transaction block, in
        which the declarations cannot change.
        """
        if self.writer is None and writes:
            connection = await self.get_connection()
            connection.defer("BEGIN")
            connection.defer(
                *commit_checks.build_locking_version_check(self.graph.tables, declarations)
            )
            self.writer = GraphWriter(self.graph, connection)
            self.writer.on_write_count = self.write_callback
            self.writer.set_declarations(declarations)
        elif self.writer is None:
            self._unchecked_declarations = declarations
        try:
            yield
        except PostgresError as error:
            if not commit_checks.is_outdated_error(error):
                raise
            await self.rollback()
            await self._leave_replica()
            await self.refresh()

    async def flush_version_check(self) -> None:
        """Send the deferred version check, if no statement has included it yet."""
        if self._unchecked_declarations:
            await (self.get_connection() if self._is_on_replica else self.get_access_level())
        if self._connection:
            await self._connection.execute_pipeline(())

    async def refresh(self) -> None:
        """Refresh the graph's catalog, which requires the primary."""
        connection = await self.get_connection()
        await self.graph.refresh(None if self._is_on_replica else connection)

    async def check_version(self, writes: bool) -> None:
        """Check the declaration version immediately, in a separate round trip."""
        while self.writer is None:
            async with self.attempt_with_version_check(self.graph.catalog.declarations, writes):
                await self.flush_version_check()
                return

    async def get_catalog(self) -> Catalog:
        """Return the current catalog, including this transaction's own writes."""
        await self._leave_replica()
        if self._unchecked_declarations:
            await self.get_access_level()
        if self._get_cached_access_level():
            return self.graph.catalog
        catalog = await self.graph.refresh(await self.get_connection())
        return self.writer.apply_to_catalog(catalog) if self.writer else catalog

    async def fetch_changed_entities(
        self, position: LogPosition
    ) -> tuple[LogPosition, ChangedEntities]:
        """Return the entities changed since `position`, and the new position.

        Needs no round trip if the latest refresh found no changes.
        """
        graph = self.graph
        if self._get_cached_access_level() and graph.is_unchanged_since(position):
            latest_position = graph.position if position.is_before(graph.position) else position
            return latest_position, ChangedEntities()
        self._last_refresh = None  # the result may be newer than the catalog
        return await graph.fetch_changed_entities(position)

    async def get_access_level(self) -> AccessLevel:
        """Return the role's current access level. Before any write, also refresh the graph."""
        if self._is_on_replica:  # its grants may lag behind the primary's
            async with self.graph.pool.use_connection(self.role) as primary:
                return await access.fetch_access_level(primary, self.graph.tables)
        unchecked, self._unchecked_declarations = self._unchecked_declarations, None
        access_level = self._get_cached_access_level() or await self._refresh_with_access_level()
        if access_level is None:
            self._unchecked_declarations = unchecked
            return await access.fetch_access_level(await self.get_connection(), self.graph.tables)
        if unchecked and unchecked.version != self.graph.catalog.declarations.version:
            raise commit_checks.build_outdated_error()
        return access_level

    async def _refresh_with_access_level(self) -> AccessLevel | None:
        connection = await self.get_connection()
        if connection.in_transaction:  # a permission error would abort it
            return None
        access_level = await access.refresh_and_fetch_access_level(connection, self.graph)
        self._last_refresh = (connection.round_trip_count, access_level) if access_level else None
        return access_level

    def _get_cached_access_level(self) -> AccessLevel | None:
        """Return the access level from the last refresh, if no read or write has followed it."""
        if (
            self._last_refresh
            and self._connection
            and not (self.writer or self.has_autonomous_commit)
        ):
            round_trip, access_level = self._last_refresh
            if round_trip == self._connection.round_trip_count:
                return access_level
        return None

    async def has_unrestricted_access(self) -> bool:
        """Return whether the role may read all the data that the server caches for the graph."""
        await self._leave_replica()
        return await self.get_access_level() is AccessLevel.ALL_ROWS

    @property
    def _is_on_replica(self) -> bool:
        return self.reader is not None and self.reader.is_on_replica

    async def _leave_replica(self) -> None:
        if self.reader and self.reader.is_on_replica:
            if self._connection:
                await self._connection.execute_pipeline(())  # flush any deferred check
            self._notices = self.take_notices()
            self._replica_connection, self._connection = self._connection, None
            self.reader.switch_to_primary()

    async def commit(self) -> None:
        if writer := self.writer:
            await writer.commit()
            self.writer = None

    async def rollback(self) -> None:
        self.writer = None
        if self._connection:
            self._notices = self.take_notices()
            await self._connection.reset()

    def take_notices(self) -> list[PostgresNotice]:
        notices, self._notices = self._notices, []
        if self._connection and self._connection.notices:
            notices += self._connection.notices
            self._connection.notices.clear()
        return notices

    async def release(self) -> None:
        """Return the connection to the pool, discarding uncommitted writes."""
        self.writer = self._last_refresh = None
        if connection := self._connection:
            self._notices = self.take_notices()
            self._connection = None
            await (self.reader or self.graph.pool).release(connection)
        if self.reader and (replica_connection := self._replica_connection):
            self._replica_connection = None
            await self.reader.release(replica_connection)
