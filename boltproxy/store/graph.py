"""One proxy's state for one graph: a catalog updated from the change log, and maintenance.

Refreshes take no lock. Each starts from the current snapshot, and the newest result is kept.
"""

import hashlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import trio

from boltproxy.catalog.statistics import Catalog
from boltproxy.concurrency.periodic import run_periodically
from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection, PostgresError
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.status import Status
from boltproxy.store.change_log import entries
from boltproxy.store.change_log.change_record import (
    ChangedEntities,
    CountDeltas,
    encode_count_keys,
    has_same_count_keys,
)
from boltproxy.store.maintenance import GraphMaintenance
from boltproxy.store.migrations.runner import GRAPH_FORMAT
from boltproxy.store.schema.schema_objects import replace_schema_objects
from boltproxy.store.sources.table_names import TableNames

SCHEMA_PREFIX = "graph_"

_MAINTENANCE_INTERVAL_SECONDS = 2.0
_NO_SUCH_SCHEMA = "3F000"


class DatabaseNotFoundError(StatusError):
    status = Status.DATABASE_NOT_FOUND

    def __init__(self, name: str) -> None:
        super().__init__(f"Database does not exist. Database name: '{name}'.")


def get_table_names(name: str) -> TableNames:
    return TableNames(SCHEMA_PREFIX + name)


@dataclass(frozen=True, slots=True)
class _CatalogSnapshot:
    position: entries.LogPosition = field(default_factory=entries.LogPosition)
    catalog: Catalog = field(default_factory=Catalog)
    schema_hash: str = ""
    # The log has no later entry.
    last_change: entries.LogPosition = field(default_factory=entries.LogPosition)

    def apply_changes(self, change_set: entries.ChangeSet) -> _CatalogSnapshot:
        if change_set.compacted_counts is None and not change_set.counts:
            return _CatalogSnapshot(
                change_set.position, self.catalog, self.schema_hash, self.last_change
            )
        if change_set.compacted_counts is None:
            catalog = CountDeltas.from_logged(change_set.counts).apply_to_catalog(self.catalog)
        else:
            catalog = CountDeltas.from_logged(
                [change_set.compacted_counts, *change_set.counts]
            ).apply_to_catalog(Catalog())
        if change_set.schema_objects is not None:
            catalog = replace_schema_objects(catalog, change_set.schema_objects)
            catalog = replace(catalog, declarations=change_set.declarations or catalog.declarations)
        elif catalog is self.catalog or has_same_count_keys(catalog, self.catalog):
            return _CatalogSnapshot(
                change_set.position, catalog, self.schema_hash, change_set.position
            )
        schema_object_ids = [
            schema_object.id for schema_object in catalog.indexes + catalog.constraints
        ]
        hash_input = encode_count_keys(catalog), schema_object_ids, catalog.declarations.version
        schema_hash = hashlib.sha256(repr(hash_input).encode()).hexdigest()
        return _CatalogSnapshot(change_set.position, catalog, schema_hash, change_set.position)


class Graph:
    def __init__(self, pool: ConnectionPool, name: str) -> None:
        self.name = name
        self.tables = get_table_names(name)
        self.pool = pool
        self.seen_keys: set[str] = set()  # includes keys that are no longer in use
        self._snapshot = _CatalogSnapshot()
        self._commit_count = 0
        self._refreshed_commit_count = 0

    @classmethod
    async def open(cls, pool: ConnectionPool, name: str) -> Graph:
        graph = cls(pool, name)
        async with pool.use_connection(pool.owner) as owner:
            if not await GRAPH_FORMAT.migrate(owner, graph.tables):
                raise DatabaseNotFoundError(name)
        await graph.refresh()
        return graph

    @property
    def catalog(self) -> Catalog:
        """The catalog as of the last refresh."""
        return self._snapshot.catalog

    @property
    def position(self) -> entries.LogPosition:
        """The change log position of `catalog`."""
        return self._snapshot.position

    @property
    def is_stale(self) -> bool:
        """Whether this proxy has committed changes that `catalog` may not include."""
        return self._refreshed_commit_count < self._commit_count

    def mark_stale(self) -> None:
        self._commit_count += 1

    async def refresh(self, connection: Connection | None = None) -> Catalog:
        """Update the catalog with all committed changes, using `connection` if possible."""
        await self.refresh_and_evaluate(connection, "NULL")
        return self.catalog

    async def refresh_and_evaluate(
        self, connection: Connection | None, extra_expression: str
    ) -> bytes | None:
        """Refresh, and return the value of the SQL `extra_expression` from the same round trip.

        The expression is evaluated on `connection`.
        """
        commit_count, is_refreshed, value = self._commit_count, False, None
        try:
            if connection:
                is_refreshed, value = await self._try_refresh(connection, False, extra_expression)
            while not is_refreshed:
                async with self.pool.use_connection(self.pool.owner) as owner:
                    is_refreshed, _ = await self._try_refresh(owner, True, "NULL")
        except PostgresError as error:
            if error.sqlstate == _NO_SUCH_SCHEMA:
                raise DatabaseNotFoundError(self.name) from error
            raise
        self._refreshed_commit_count = max(self._refreshed_commit_count, commit_count)
        return value

    def is_unchanged_since(self, position: entries.LogPosition) -> bool:
        """Return whether the log has no entry between `position` and the last refresh."""
        last_change = self._snapshot.last_change
        return position.epoch == last_change.epoch and not position.is_before(last_change)

    async def fetch_changed_entities(
        self, position: entries.LogPosition
    ) -> tuple[entries.LogPosition, ChangedEntities]:
        """Return the current log position and the entities changed since `position`."""
        async with self.pool.use_connection(self.pool.owner) as owner:
            change_set, _ = await entries.fetch_changes(
                owner, self.tables, position, with_entities=True
            )
        if change_set == entries.NO_CHANGES:
            return position, ChangedEntities()
        assert change_set
        if change_set.compacted_counts is not None or change_set.has_foreign_xids:
            return change_set.position, ChangedEntities(None, None, None, None)
        changed_entities = ChangedEntities()
        for entry in change_set.changed_entities:
            changed_entities.merge(entry)
        return change_set.position, changed_entities

    async def run_maintenance(self, *tasks: Callable[[], Awaitable[None]]) -> None:
        """Periodically refresh, run `tasks` and maintain the tables, until the graph is dropped."""
        run_once = partial(self._run_maintenance_round, GraphMaintenance(self.tables), tasks)
        async with trio.open_nursery() as self._nursery:
            await trio.sleep(_MAINTENANCE_INTERVAL_SECONDS)
            await run_periodically(
                f"Maintenance of graph {self.name}", run_once, _MAINTENANCE_INTERVAL_SECONDS
            )

    def start_background_task(self, task: Callable[[], Awaitable[None]]) -> None:
        """Start `task` in the background. It is cancelled when `run_maintenance` ends."""
        self._nursery.start_soon(task)

    async def _run_maintenance_round(
        self, maintenance: GraphMaintenance, tasks: Iterable[Callable[[], Awaitable[None]]]
    ) -> None:
        try:
            await self.refresh()
            for task in tasks:
                await task()
            async with self.pool.use_connection(self.pool.owner) as owner:
                await maintenance.run(owner, self.catalog, self.position)
        except DatabaseNotFoundError:
            self._nursery.cancel_scope.cancel()

    async def _try_refresh(
        self, connection: Connection, as_owner: bool, extra_expression: str
    ) -> tuple[bool, bytes | None]:
        """Refresh on `connection`. Return whether it succeeded, and `extra_expression`'s value."""
        base = self._snapshot
        reply, value = await entries.fetch_changes(
            connection, self.tables, base.position, extra_expression=extra_expression
        )
        assert reply is not None or not as_owner
        if not reply:
            return reply == entries.NO_CHANGES, value
        return await self._apply_change_set(reply, base, connection, as_owner), value

    async def _apply_change_set(
        self,
        change_set: entries.ChangeSet,
        base: _CatalogSnapshot,
        connection: Connection,
        as_owner: bool,
    ) -> bool:
        """Apply `change_set` to `base`. Returns False if the owner must fetch again."""
        if change_set.has_foreign_xids:
            if as_owner:
                await entries.compact_change_log(connection, self.tables, below_xid=None)
            return False
        snapshot, version = base.apply_changes(change_set), change_set.schema_version
        if snapshot.schema_hash != change_set.schema_hash:
            if not (
                as_owner
                and await entries.publish_schema_hash(
                    connection, self.tables, version, snapshot.schema_hash
                )
            ):
                return False
            version += 1
        if snapshot.catalog.schema_version != version:
            snapshot = replace(snapshot, catalog=replace(snapshot.catalog, schema_version=version))
        current = self._snapshot
        is_same_epoch = current.position.epoch == snapshot.position.epoch
        if current is base or (is_same_epoch and current.position.is_before(snapshot.position)):
            if current is not base and version < current.catalog.schema_version:
                return False  # a concurrent refresh has published a newer version
            if (
                snapshot.catalog.schema_version != current.catalog.schema_version
                or not self.seen_keys
            ):
                self.seen_keys |= snapshot.catalog.keys
            self._snapshot = snapshot
        return True
