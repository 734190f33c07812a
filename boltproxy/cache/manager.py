"""The memory budget of all caches, and the check that a transaction may read them.

Data that is read as the graph's owner is shared by all roles, so it is served only through a
`GraphSnapshot`. Embeddings and schema samples need none: a query reads them with its own
privileges, and their keys (a content digest, a role) limit who finds them.
"""

from collections.abc import Hashable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol

from cachetools import Cache, LRUCache

from boltproxy.cache.graph.adjacency_cache import AdjacencyCache
from boltproxy.concurrency.watchdog import MemoryUsage
from boltproxy.store.graph import Graph
from boltproxy.store.graph_transaction import GraphTransaction

if TYPE_CHECKING:
    from boltproxy.cache.search.index_scan import IndexSource
    from boltproxy.cache.search.vector.hnsw import HnswReplica


class SupportsNbytes(Protocol):
    """A cache entry, or a part of one, that reports its size."""

    @property
    def nbytes(self) -> int: ...


class CacheManager(LRUCache[tuple["GraphCache", type, Hashable], Any]):
    """The cache entries of one worker process, by graph, entry type and key.

    `currsize` is their total size in bytes. The least recently used entries, of any type and graph,
    are evicted to keep it within `budget_bytes`.
    """

    def __init__(self, budget_bytes: int) -> None:
        super().__init__(budget_bytes, getsizeof=attrgetter("nbytes"))


class GraphCache:
    """The entries of `graph` in `manager`, and the state of the tasks that maintain them."""

    def __init__(self, manager: CacheManager, graph: Graph) -> None:
        self.graph = graph
        self.budget_bytes = int(manager.maxsize)
        self.adjacency = AdjacencyCache(self)
        # Their data is in PostgreSQL, so they are not evicted.
        self.hnsw_replicas: dict[IndexSource, HnswReplica] = {}
        self._manager = manager

    async def acquire_snapshot(
        self, transaction: GraphTransaction, *, overlays_writes: bool = False
    ) -> GraphSnapshot | None:
        """Return access to the shared data, or None if `transaction` must read by SQL.

        The data is committed and ignores row-level security. So the role must be able to read every
        row, and the transaction must not have written, unless the caller `overlays_writes`.

        The privileges are fetched in the round trip that refreshes the graph.
        """
        writer = transaction.writer
        # After a schema change, the transaction may hold locks that would block the owner
        # connection indefinitely.
        if writer and (not overlays_writes or writer.state.schema_objects is not None):
            return None
        is_unrestricted = await transaction.has_unrestricted_access()
        return GraphSnapshot(self, transaction) if is_unrestricted else None

    def get[E: SupportsNbytes](self, entry_type: type[E], key: Hashable) -> E | None:
        """Return the entry of `entry_type` for `key`, and mark it as the most recently used."""
        return self._manager.get((self, entry_type, key))

    def put(self, key: Hashable, entry: SupportsNbytes) -> None:
        """Store `entry` for `key`, or record its new size.

        An `entry` larger than `budget_bytes` is not stored.
        """
        self.discard(type(entry), key)
        if entry.nbytes <= self.budget_bytes:
            self._manager[self, type(entry), key] = entry

    def discard(self, entry_type: type, key: Hashable) -> None:
        self._manager.pop((self, entry_type, key), None)

    def list_entries[E](self, entry_type: type[E]) -> list[tuple[Any, E]]:
        """Return the key and entry of each instance of `entry_type`, without marking it as used."""
        return [
            (key, Cache.__getitem__(self._manager, (cache, stored_type, key)))
            for cache, stored_type, key in self._manager
            if cache is self and issubclass(stored_type, entry_type)
        ]

    def track_build(self) -> AbstractContextManager[MemoryUsage]:
        """Return a context in which the calling task's allocations are not charged to a query."""
        return closing(MemoryUsage(self.budget_bytes))

    def close(self) -> None:
        """Free all entries. Queries that are still running can store no more."""
        self.budget_bytes = -1  # not even an empty entry fits
        for key, entry in self.list_entries(object):
            self.discard(type(entry), key)


@dataclass(frozen=True, slots=True)
class GraphSnapshot:
    """The permission of `transaction` to read the shared data in `cache`, until its next write.

    Each structure is refreshed when it is read, so it includes all earlier commits.
    """

    cache: GraphCache
    transaction: GraphTransaction
