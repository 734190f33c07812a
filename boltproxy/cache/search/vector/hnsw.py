"""Find nearest neighbor candidates in an asynchronous pgvector replica of an index.

The replica is updated in the background, so writes never wait for HNSW. It only supplies candidate
ids: a search adds the ids that are not yet replicated and computes distances on the graph's rows.
Each replica row stores its source version, so any proxy can compute the remaining work.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import mode
from typing import NamedTuple

import msgspec
import trio

from boltproxy.cache.manager import GraphCache
from boltproxy.cache.search.index_cache import IndexConsumer, IndexEntry
from boltproxy.cache.search.index_options import DIMENSIONS, EF_CONSTRUCTION, HNSW_M
from boltproxy.cache.search.index_scan import SIMILARITY_OPTION, IndexSearch, IndexSource
from boltproxy.cache.search.snapshots import SegmentBuilder, read_segments
from boltproxy.cache.search.vectors import VectorSegmentContent
from boltproxy.cypher.functions.similarity import Float32Array, to_float64_array
from boltproxy.postgres.connection import Connection, SqlStatement
from boltproxy.store.change_log.change_record import ChangedEntities
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.graph import Graph
from boltproxy.store.sources.encoding import decode_vectors
from boltproxy.store.write.transaction import get_cells, get_integers

POLL_INTERVAL_SECONDS = 1.0
MAX_LAG_ROWS = 5000  # a replica with more stale rows gives no speedup

_BATCH_ROWS = 100
_MIN_EF_SEARCH = 200
_MAX_EF = 1000  # pgvector's limit on hnsw.ef_search, and thus on returned rows
_MAX_VECTOR_DIMENSIONS = 2000
_MAX_HALFVEC_DIMENSIONS = 4000

logger = logging.getLogger(__name__)


class NeighborRequest(NamedTuple):
    query: Float32Array
    neighbor_count: int


@dataclass(eq=False)
class HnswReplica(IndexConsumer[None]):
    """The replication state of the index `source`. The data is in `table`, so there is no value."""

    builder: SegmentBuilder[VectorSegmentContent]
    table: str
    extension_schema: str  # schema of the pgvector extension
    column_type: str  # vector or halfvec
    dimension: int
    backlog_rows: int = 0
    has_served: bool = False

    async def apply_changes(self, value: None, changes: ChangedEntities) -> None:
        ids = await self.find_stale_ids(changes)
        for start in range(0, len(ids), _BATCH_ROWS):
            self.backlog_rows = len(ids) - start
            async with self.graph.pool.use_connection(self.graph.pool.owner) as owner:
                await self._update_rows(owner, ids[start : start + _BATCH_ROWS])
        self.backlog_rows = 0

    async def find_stale_ids(self, changes: ChangedEntities) -> list[int]:
        """Return the ids in `changes` whose replica rows are missing, stale or orphaned."""
        if not self.is_affected_by(changes):
            return []
        async with self.graph.pool.use_connection(self.graph.pool.owner) as owner:
            return await self._find_differing_ids(owner, self.source.get_changed_ids(changes))

    def build_search_statements(self, request: NeighborRequest) -> list[SqlStatement]:
        ef_search = min(max(4 * request.neighbor_count, _MIN_EF_SEARCH), _MAX_EF)
        return [
            SqlStatement(
                "SELECT set_config('hnsw.ef_search', $1, true), "
                "set_config('enable_seqscan', 'off', true)",
                [ef_search],
            ),
            SqlStatement(
                f"SELECT id FROM {self.table} ORDER BY vector "
                f"OPERATOR({self.extension_schema}.<->) "
                f"$1::{self.extension_schema}.{self.column_type} LIMIT $2",
                [msgspec.json.encode(request.query.tolist()), 2 * request.neighbor_count + 10],
            ),
        ]

    async def replicate(self, cache: GraphCache) -> None:
        """Apply the graph's changes until the index is dropped, then unregister from `cache`."""
        try:
            while self.source.index in (await self.graph.refresh()).indexes:
                await self.refresh(self.graph)
                await trio.sleep(POLL_INTERVAL_SECONDS)
        except Exception as error:
            logger.warning(
                "Maintenance of %s failed and resumes at the next search: %s", self.table, error
            )
        finally:
            del cache.hnsw_replicas[self.source]

    async def _find_differing_ids(self, owner: Connection, ids: list[int] | None) -> list[int]:
        versions, parameters = self.source.build_version_query(ids)
        where_clause = "" if ids is None else "WHERE id = ANY ($1::bigint[])"
        result = await owner.execute(
            f"SELECT id FROM ({versions}) AS stored "
            f"FULL JOIN (SELECT id, version FROM {self.table} {where_clause}) AS copied USING (id) "
            "WHERE stored.version IS DISTINCT FROM copied.version",
            parameters,
        )
        return get_integers(result)

    async def _update_rows(self, owner: Connection, ids: list[int]) -> None:
        """Copy the rows with `ids` to the replica.

        Rows are read under the table lock, so that no proxy overwrites a newer row with an older
        one.
        """
        owner.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
        owner.defer(f"LOCK {self.table} IN SHARE ROW EXCLUSIVE MODE")
        ids = await self._find_differing_ids(owner, ids)
        rows = []
        async for segment in read_segments(self.source, self.builder, owner, ids):
            block = segment.content.blocks.get(self.dimension)
            vectors = dict(zip(block.rows, block.matrix.tolist(), strict=True)) if block else {}
            keys = zip(segment.ids.tolist(), segment.versions.tolist(), strict=True)
            rows += [(*key, vectors.get(row)) for row, key in enumerate(keys)]
        owner.defer(
            f"DELETE FROM {self.table} WHERE id = ANY ($1::bigint[])", [format_integer_array(ids)]
        )
        owner.defer(
            f"INSERT INTO {self.table} SELECT (r ->> 0)::bigint, (r ->> 1)::bigint, "
            f"(r ->> 2)::{self.extension_schema}.{self.column_type} FROM json_array_elements($1) "
            "AS r",
            [msgspec.json.encode(rows)],
        )
        await owner.execute("COMMIT")


async def find_candidates(
    cache: GraphCache,
    search: IndexSearch,
    builder: SegmentBuilder[VectorSegmentContent],
    requests: Sequence[NeighborRequest],
) -> set[int] | None:
    """Return the candidate ids for `requests`, or None if HNSW is unavailable or lagging."""
    graph, own_writes = search.transaction.graph, search.own_changed_ids
    replica = await _get_replica(cache, search.source, builder)
    if replica is None or own_writes is None or replica.backlog_rows > MAX_LAG_ROWS:
        return None
    if any(
        len(request.query) != replica.dimension or 2 * request.neighbor_count > _MAX_EF
        for request in requests
    ):
        return None
    _, unreplicated_changes = await graph.fetch_changed_entities(replica.position)
    if len(stale_ids := await replica.find_stale_ids(unreplicated_changes)) > MAX_LAG_ROWS:
        return None
    async with graph.pool.use_connection(graph.pool.owner) as owner:
        results = await owner.execute_pipeline(
            statement
            for request in requests
            for statement in replica.build_search_statements(request)
        )
    unverified_ids = {*stale_ids, *own_writes}
    candidate_sets = [set(get_integers(result)) - unverified_ids for result in results[1::2]]
    if any(
        len(ids) < request.neighbor_count
        for ids, request in zip(candidate_sets, requests, strict=True)
    ):
        return None
    if not replica.has_served:
        replica.has_served = True
        cache.discard(IndexEntry, search.source)
    return unverified_ids.union(*candidate_sets)


async def _get_replica(
    cache: GraphCache, source: IndexSource, builder: SegmentBuilder[VectorSegmentContent]
) -> HnswReplica | None:
    graph, replicas = cache.graph, cache.hnsw_replicas
    if source not in replicas:
        async with graph.pool.use_connection(graph.pool.owner) as owner:
            replica = await _find_or_create_replica(graph, owner, source, builder)
        if replica and replicas.setdefault(source, replica) is replica:
            graph.start_background_task(partial(replica.replicate, cache))
    return replicas.get(source)


async def _find_or_create_replica(
    graph: Graph,
    owner: Connection,
    source: IndexSource,
    builder: SegmentBuilder[VectorSegmentContent],
) -> HnswReplica | None:
    index, tables = source.index, source.tables
    table = tables.qualify_name(f"vectors_{index.id}")
    types = await owner.execute(
        "SELECT typname, typnamespace::regnamespace FROM pg_type JOIN pg_extension "
        "ON extname = 'vector' AND typnamespace = extnamespace "
        "WHERE typname IN ('vector', 'halfvec') AND has_schema_privilege(extnamespace, 'USAGE')"
    )
    if not types:
        return None
    owner.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
    # The row lock excludes DROP INDEX, which would miss the new table, and concurrent creation by
    # another proxy.
    if not await owner.execute(
        f"SELECT FROM {tables.qualify_name('rule')} WHERE id = $1 FOR UPDATE SKIP LOCKED",
        [index.id],
    ):
        return None
    existing = await owner.execute(
        "SELECT atttypmod FROM pg_attribute "
        "WHERE attrelid = to_regclass($1) AND attname = 'vector'",
        [table],
    )
    dimension = get_integers(existing)[0] if existing else await _infer_dimension(owner, source)
    # Half precision has enough range only for the unit vectors used by cosine.
    max_dimensions = (
        _MAX_HALFVEC_DIMENSIONS
        if index.options[SIMILARITY_OPTION] == "COSINE"
        else _MAX_VECTOR_DIMENSIONS
    )
    type_ = "vector" if dimension <= _MAX_VECTOR_DIMENSIONS else "halfvec"
    if not 0 < dimension <= max_dimensions or type_.encode() not in get_cells(types):
        return None
    extension_schema = get_cells(types, 1)[0].decode()
    if not existing:
        max_connections = min(max(int(index.options[HNSW_M]), 16), 100)
        ef_construction = min(
            max(int(index.options[EF_CONSTRUCTION]), 100, 2 * max_connections), _MAX_EF
        )
        owner.defer(
            f"CREATE TABLE {table} (id bigint PRIMARY KEY, version bigint NOT NULL, "
            f"vector {extension_schema}.{type_}({dimension}))"
        )
        owner.defer(
            f"CREATE INDEX ON {table} USING hnsw (vector {extension_schema}.{type_}_l2_ops) "
            f"WITH (m = {max_connections}, ef_construction = {ef_construction})"
        )
    await owner.execute("COMMIT")
    return HnswReplica(graph, None, source, builder, table, extension_schema, type_, dimension)


async def _infer_dimension(owner: Connection, source: IndexSource) -> int:
    if configured_dimension := source.index.options.get(DIMENSIONS):
        return int(configured_dimension)
    sample = await owner.execute(f"{source.build_row_query(None).sql} LIMIT 25")
    vectors = map(to_float64_array, decode_vectors(sample.columns[2]))
    return mode([len(vector) for vector in vectors if vector is not None] or [0])
