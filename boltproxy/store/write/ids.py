"""Allocate ids from blocks that each connection reserves from the graph's sequences.

The blocks are discarded with the connection, because a crash may rewind a sequence past a block
that no commit has used yet.
"""

from collections import deque
from itertools import repeat, starmap

from boltproxy.catalog.statistics import EntityKind
from boltproxy.postgres.connection import Connection, SqlStatement
from boltproxy.store.graph import Graph

_BLOCK_SIZE = 256  # the sequences' increment


class IdAllocator:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._epoch = graph.position.epoch
        self.nodes: deque[int] = deque()
        self.relationships: deque[int] = deque()

    @classmethod
    def get_for_connection(cls, graph: Graph, connection: Connection) -> IdAllocator:
        allocator: IdAllocator | None = connection.local_state.get((cls, graph.name))
        # A recreated graph has new sequences.
        if (
            allocator is None
            or allocator._graph is not graph
            or allocator._epoch != graph.position.epoch
        ):
            allocator = connection.local_state[cls, graph.name] = cls(graph)
        return allocator

    async def reserve_ids(
        self, connection: Connection, node_count: int, relationship_count: int
    ) -> None:
        if len(self.nodes) >= node_count and len(self.relationships) >= relationship_count:
            return
        tables = self._graph.tables
        requests = (
            (self.nodes, node_count, tables.node),
            (self.relationships, relationship_count, tables.relationship),
        )
        shortages = [
            (free_ids, required_count, table)
            for free_ids, required_count, table in requests
            if len(free_ids) < required_count
        ]
        results = await connection.execute_pipeline(
            SqlStatement(
                "SELECT nextval($1) FROM generate_series(1, $2)",
                (f"{table}_id", (required_count - len(free_ids) + _BLOCK_SIZE - 1) // _BLOCK_SIZE),
            )
            for free_ids, required_count, table in shortages
        )
        for (free_ids, _, _), result in zip(shortages, results, strict=True):
            for start in map(int, filter(None, result.columns[0])):
                free_ids.extend(range(start, start + _BLOCK_SIZE))

    def allocate_ids(self, kind: EntityKind, count: int) -> list[int]:
        free_ids = self.nodes if kind is EntityKind.NODE else self.relationships
        return list(starmap(free_ids.popleft, repeat((), count)))

    def discard_reserved_ids(self) -> None:
        self.nodes.clear()
        self.relationships.clear()
