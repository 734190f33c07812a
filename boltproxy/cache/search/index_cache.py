"""Cache each index's snapshot between queries, and refresh it for every query.

An entry holds only committed data, read as the graph's owner. A transaction's own writes are
overlaid for the duration of one search.
"""

from dataclasses import dataclass
from typing import Any

from boltproxy.cache.log_consumer import LogConsumer
from boltproxy.cache.manager import GraphCache
from boltproxy.cache.search.index_scan import IndexSearch, IndexSource
from boltproxy.cache.search.snapshots import IndexSnapshot, update_snapshot
from boltproxy.store.change_log.change_record import ChangedEntities


@dataclass(eq=False)
class IndexConsumer[V](LogConsumer[V]):
    """A consumer of the changes to the entities that the index `source` may cover."""

    source: IndexSource

    def is_affected_by(self, changes: ChangedEntities) -> bool:
        return self.source.get_changed_ids(changes) != []


@dataclass(eq=False)
class IndexEntry[S: IndexSnapshot[Any]](IndexConsumer[S]):
    """The cached snapshot of the index `source`."""

    is_update_expensive = True

    cache: GraphCache

    @property
    def nbytes(self) -> int:
        """The size to charge, capped so that an index over a nonzero budget evicts all else.

        Not retaining it would rebuild it for every search.
        """
        return min(self.value.nbytes, max(self.cache.budget_bytes, 1))

    async def apply_changes(self, value: S, changes: ChangedEntities) -> S:
        _evict_dropped_indexes(self.cache)
        changed_ids = self.source.get_changed_ids(changes)
        async with self.graph.pool.use_connection(self.graph.pool.owner) as owner:
            with self.cache.track_build():
                return await update_snapshot(value, self.source, owner, changed_ids, compact=True)


async def get_index_snapshot[S: IndexSnapshot[Any]](search: IndexSearch, empty: S) -> S:
    """Return a snapshot of the index that matches what the transaction of `search` sees.

    If none is cached, it is built from the snapshot `empty`.
    """
    source, snapshot, changed_ids = search.source, empty, None
    if search.graph_snapshot:
        cache = search.graph_snapshot.cache
        if not (entry := cache.get(IndexEntry, source)):
            entry = IndexEntry(cache.graph, empty, source, cache)
            cache.put(source, entry)  # so that concurrent queries wait for one build
        previous, snapshot = entry.value, await entry.refresh(search.transaction)
        if snapshot is not previous:
            cache.put(source, entry)
        if (changed_ids := search.own_changed_ids) == []:
            return snapshot
    connection = await search.transaction.get_connection()
    return await update_snapshot(snapshot, source, connection, changed_ids, compact=False)


def _evict_dropped_indexes(cache: GraphCache) -> None:
    for source, _ in cache.list_entries(IndexEntry):
        if source.index.name and source.index not in cache.graph.catalog.indexes:
            cache.discard(IndexEntry, source)
