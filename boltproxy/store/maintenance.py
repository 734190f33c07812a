"""Periodic maintenance of a graph. Any number of proxies can run it concurrently."""

import trio

from boltproxy.catalog.statistics import Catalog
from boltproxy.postgres.connection import Connection
from boltproxy.store.change_log import entries
from boltproxy.store.history import retention
from boltproxy.store.sources.table_names import TableNames

RETAINED_CHANGE_COUNT = 1000  # lets a slightly stale cache update incrementally
_MIN_BULK_ROWS = 1000
_MIN_BULK_RATIO = 0.2
_PRUNE_INTERVAL_SECONDS = 3600.0
_NODE_COLUMNS = "id, labels, properties, embeddings"
_RELATIONSHIP_COLUMNS = "id, type, source, target, properties, embeddings"


class GraphMaintenance:
    def __init__(self, tables: TableNames) -> None:
        self._tables = tables
        self._position = entries.LogPosition()
        self._row_counts: dict[str, int] = {}
        self._analyzed_row_counts: dict[str, int] = {}  # at the last accurate statistics
        self._next_prune_time = trio.current_time()

    async def run(self, owner: Connection, catalog: Catalog, position: entries.LogPosition) -> None:
        await self._compact_log(owner, position)
        await self._analyze_table(owner, self._tables.node, _NODE_COLUMNS, catalog.node_count)
        await self._analyze_table(
            owner, self._tables.relationship, _RELATIONSHIP_COLUMNS, catalog.relationship_count
        )
        await self._drop_abandoned_indexes(owner)
        if trio.current_time() >= self._next_prune_time:
            self._next_prune_time = trio.current_time() + _PRUNE_INTERVAL_SECONDS
            await retention.prune_expired_records(owner, self._tables)

    async def _compact_log(self, owner: Connection, position: entries.LogPosition) -> None:
        """Compact the log, at most to the previous run's position, which every live proxy has
        passed.
        """
        previous_position, self._position = self._position, position
        if previous_position.epoch == position.epoch and (
            boundary_xid := await entries.find_compaction_boundary(
                owner, self._tables, RETAINED_CHANGE_COUNT
            )
        ):
            await entries.compact_change_log(
                owner, self._tables, min(boundary_xid + 1, previous_position.xmin)
            )

    async def _analyze_table(
        self, owner: Connection, table: str, columns: str, row_count: int
    ) -> None:
        """Analyze `table` when a bulk change pauses. Also vacuum it, to enable index-only scans."""
        is_stable, self._row_counts[table] = self._row_counts.get(table) == row_count, row_count
        if not is_stable or not _is_estimate_stale(
            row_count, self._analyzed_row_counts.get(table, 0)
        ):
            return
        estimate = await owner.execute(
            "SELECT reltuples::bigint FROM pg_class WHERE oid = $1::regclass", [table]
        )
        if _is_estimate_stale(row_count, int(estimate.columns[0][0] or 0)):
            # The column list skips the index expressions, whose statistics are slow and unused.
            await owner.execute_script(
                f"VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) {table} ({columns})"
            )
        self._analyzed_row_counts[table] = row_count

    async def _drop_abandoned_indexes(self, owner: Connection) -> None:
        """Drop the indexes left by a concurrent build that failed or was rolled back."""
        tables = self._tables
        abandoned_query = (
            "SELECT indexrelid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid "
            "WHERE indrelid IN ($1::regclass, $2::regclass) AND relname ~ '^rule_[0-9]+$' "
            f"AND relname NOT IN (SELECT 'rule_' || id FROM {tables.qualify_name('rule')})",
            (tables.node, tables.relationship),
        )
        if not await owner.execute(*abandoned_query):
            return
        owner.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
        if await owner.execute(
            f"SELECT WHERE CASE WHEN {tables.qualify_name('try_lock_rules')}() "
            f"THEN {tables.qualify_name('try_lock_tables')}(true) END"
        ):
            for index in filter(None, (await owner.execute(*abandoned_query)).columns[0]):
                owner.defer(f"DROP INDEX {index.decode()}")
        await owner.execute("COMMIT")


def _is_estimate_stale(row_count: int, estimate: int) -> bool:
    return abs(row_count - estimate) > max(_MIN_BULK_ROWS, _MIN_BULK_RATIO * estimate)
