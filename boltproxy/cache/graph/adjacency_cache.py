"""Cache a graph's relationships in memory, by type, and update them from the change log.

Loading all relationships costs about as much as traversing 1/20 of them in SQL, so that is the load
threshold: a graph with only short traversals, or with bulk changes, has almost no overhead. Loads
run in the background. A query waits for a load only if it has reached the threshold by itself, or
if all queries together have traversed as many relationships as exist.
"""

import logging
from binascii import a2b_hex
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import trio

from boltproxy.cache.log_consumer import LogConsumer
from boltproxy.concurrency.watchdog import run_in_thread
from boltproxy.postgres.quoting import quote_literal
from boltproxy.store.change_log.change_record import ChangedEntities

if TYPE_CHECKING:  # NumPy is slow to import
    from boltproxy.algorithms.adjacency import Adjacency, Edge
    from boltproxy.cache.manager import GraphCache, GraphSnapshot

RelationshipTypes = tuple[str, ...]  # empty means all types

# Per entry, as a load temporarily needs several times the entry's size.
MAX_RELATIONSHIPS = 20_000_000
MIN_TRAVERSED_COUNT = 5000  # below this, a cache saves no noticeable time
MAX_DELTA_SIZE = 20_000  # a larger delta overlay triggers a reload

_LOAD_THRESHOLD_RATIO = 1 / 20
_BYTES_PER_RELATIONSHIP = 24
_BYTES_PER_NODE = 21
_ID_BITS_PER_CHUNK = 16

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _AdjacencyEntry(LogConsumer["Adjacency | None"]):
    """The relationships of `types`. A bulk change invalidates the value, which becomes None."""

    types: RelationshipTypes

    @property
    def nbytes(self) -> int:
        return self.value.nbytes if self.value else 0

    def is_affected_by(self, changes: ChangedEntities) -> bool:
        return changes.created != [] or changes.deleted != []

    async def apply_changes(
        self, value: Adjacency | None, changes: ChangedEntities
    ) -> Adjacency | None:
        edges = _select_edges(changes, self.types)
        return value.apply_changes(*edges) if value and edges else None


class AdjacencyCache:
    """Decides which relationship types of one graph to keep in `cache`, and loads them."""

    def __init__(self, cache: GraphCache) -> None:
        self._cache = cache
        self._graph = cache.graph
        self._traversed_counts: Counter[RelationshipTypes] = Counter()
        self._pending_loads: dict[RelationshipTypes, trio.Event] = {}  # loads in progress
        self._load_lock = trio.Lock()

    def record_traversal(self, types: RelationshipTypes, relationship_count: int) -> None:
        self._traversed_counts[types] += relationship_count

    def should_use(self, types: RelationshipTypes, traversed_count: int) -> bool:
        """Return whether to use the cache in a query with `traversed_count` hops in SQL so far."""
        if self._cache.get(_AdjacencyEntry, types):
            return True
        if types in self._pending_loads:
            return self._should_wait_for_load(types, traversed_count)
        relationship_count = self._count_relationships(types)
        threshold = max(MIN_TRAVERSED_COUNT, relationship_count * _LOAD_THRESHOLD_RATIO)
        node_count = min(self._graph.catalog.node_count, 2 * relationship_count)
        max_bytes = _BYTES_PER_RELATIONSHIP * relationship_count + _BYTES_PER_NODE * node_count
        return (
            self._traversed_counts[types] >= threshold
            and relationship_count <= MAX_RELATIONSHIPS
            and max_bytes <= self._cache.budget_bytes
        )

    async def get_current_adjacency(
        self, snapshot: GraphSnapshot, types: RelationshipTypes, traversed_count: int
    ) -> Adjacency | None:
        """Return the adjacency for `types`, with all changes that are visible to `snapshot`.

        Returns None until it is loaded, and after a bulk change.
        """
        if not self._cache.get(_AdjacencyEntry, types):
            load_finished = self._start_load(types)
            if self._should_wait_for_load(types, traversed_count):
                await load_finished.wait()
        if not (entry := self._cache.get(_AdjacencyEntry, types)):
            return None
        adjacency = await entry.refresh(snapshot.transaction)
        if self._cache.get(_AdjacencyEntry, types) is entry:  # not replaced or evicted meanwhile
            self._store_entry(types, entry)
        if adjacency and adjacency.delta_size > MAX_DELTA_SIZE:
            self._start_load(types)
        return adjacency

    async def refresh_entries(self) -> None:
        """Apply new change log entries to each cache entry, between queries.

        More than `MAX_CHANGED_ENTITIES` unapplied changes would invalidate an entry.
        """
        for _, entry in self._cache.list_entries(_AdjacencyEntry):
            await entry.refresh(self._graph)
        for types, entry in self._cache.list_entries(_AdjacencyEntry):
            # A query would have started a reload at half of this size.
            is_unused = entry.value and entry.value.delta_size > 2 * MAX_DELTA_SIZE
            if not entry.value or (is_unused and types not in self._pending_loads):
                self._store_entry(types, None)

    def _count_relationships(self, types: RelationshipTypes) -> int:
        counts = self._graph.catalog.types
        return sum(counts.get(type_, 0) for type_ in types or counts)

    def _should_wait_for_load(self, types: RelationshipTypes, traversed_count: int) -> bool:
        relationship_count = self._count_relationships(types)
        return (
            traversed_count >= relationship_count * _LOAD_THRESHOLD_RATIO
            or self._traversed_counts[types] >= relationship_count
        )

    def _store_entry(self, types: RelationshipTypes, entry: _AdjacencyEntry | None) -> None:
        """Replace the entry for `types` with `entry`, or evict it if `entry` is None or invalid.

        The traversal count restarts, so that the next load must reach the threshold again.
        """
        del self._traversed_counts[types]
        if entry and entry.value:
            self._cache.put(types, entry)
        else:
            self._cache.discard(_AdjacencyEntry, types)

    def _start_load(self, types: RelationshipTypes) -> trio.Event:
        if types not in self._pending_loads:
            self._pending_loads[types] = trio.Event()
            self._graph.start_background_task(partial(self._reload_entry, types))
        return self._pending_loads[types]

    async def _reload_entry(self, types: RelationshipTypes) -> None:
        entry = None
        try:
            async with self._load_lock:
                with self._cache.track_build():
                    entry = await self._load_entry(types)
        except Exception as error:
            logger.warning(
                "Failed to load the adjacency cache of graph %s: %s", self._graph.name, error
            )
        finally:
            self._pending_loads.pop(types).set()
        self._store_entry(types, entry)

    async def _load_entry(self, types: RelationshipTypes) -> _AdjacencyEntry | None:
        """Load the relationships of `types`. Returns None after a concurrent bulk change.

        The rows are read between two log positions, so they are updated to the later one.
        """
        graph = self._graph
        await graph.refresh()
        position = graph.position
        packed = await self._fetch_packed_edges(types)
        position, changes = await graph.fetch_changed_entities(position)
        if not (edges := _select_edges(changes, types)):
            return None
        adjacency = await run_in_thread(partial(_build_adjacency, packed, *edges))
        return _AdjacencyEntry(graph, adjacency, types, position=position)

    async def _fetch_packed_edges(self, types: RelationshipTypes) -> bytearray:
        graph, packed = self._graph, bytearray()
        where = f"WHERE type IN ({', '.join(map(quote_literal, types))})" if types else ""
        async with graph.pool.use_connection(graph.pool.owner) as owner:
            owner.defer("BEGIN")
            owner.defer("SET LOCAL row_security = off")  # fail if any row is hidden
            owner.defer("SET LOCAL cursor_tuple_fraction = 1")
            # An index-only scan of a large table refetches the visibility map for each row.
            owner.defer("SET LOCAL enable_indexonlyscan = off")
            owner.defer("SET LOCAL enable_seqscan = on")
            owner.defer(
                "DECLARE links NO SCROLL CURSOR FOR SELECT encode(string_agg("
                "int8send(id) || int8send(source) || int8send(target), ''), 'hex') "
                f"FROM {graph.tables.relationship} {where} GROUP BY id >> {_ID_BITS_PER_CHUNK}"
            )
            while result := await owner.execute("FETCH links"):
                packed += a2b_hex(result.columns[0][0] or b"")
            await owner.execute("COMMIT")
        return packed


def _select_edges(changes: ChangedEntities, types: RelationshipTypes) -> list[list[Edge]] | None:
    """Return the created and the deleted edges of `types`, or None after a bulk change."""
    if changes.created is None or changes.deleted is None:
        return None
    return [
        [
            (id_, source, target)
            for id_, type_, source, target in records
            if not types or type_ in types
        ]
        for records in (changes.created, changes.deleted)
    ]


def _build_adjacency(packed: bytearray, created: list[Edge], deleted: list[Edge]) -> Adjacency:
    from boltproxy.algorithms.adjacency import Adjacency

    return Adjacency.from_packed(packed, created, deleted)
