"""One role's transaction on an extension graph, including all calls to `og_cypher`."""

import math
import secrets
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from typing import Any

import msgspec
import trio

from boltproxy.catalog.statistics import Catalog
from boltproxy.counters import Counters
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError, should_forward_notice
from boltproxy.engine.ontological.ontology import Ontology
from boltproxy.engine.ontological.statistics import scan_statistics
from boltproxy.engine.ontological.values import decode_value
from boltproxy.engine.system_graph import SystemGraph
from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection, PostgresNotice
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.server_identity import SYSTEM_DATABASE
from boltproxy.status import Status
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.graph import DatabaseNotFoundError
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.store.write.transaction import get_cells
from boltproxy.values import Entity

# Naming an index or widening a column to text does not change the extension's schema version.
_GRAPH_STATE_SQL = """SELECT jsonb_build_array(graph_id,
    concat_ws('.', graph_id,
        (SELECT count(*) || '.' || max(version) FROM og_catalog.schema_version),
        (SELECT count(*) FROM og_catalog.property WHERE data_type = 'text'),
        (SELECT md5(string_agg(name || props::text, '' ORDER BY name))
            FROM og_catalog.compat_index)),
    EXISTS (SELECT FROM og_catalog.type t WHERE t.graph_id <> g.graph_id))
    FROM og_catalog.graph g WHERE name = $1"""
_ENTITIES_SQL = "SELECT coalesce(og_node_json(id), og_edge_json(id)) FROM unnest($1::int8[]) AS id"

# Keys of a connection's local state.
_PLAN_TAG_KEY, _PLANS_COMMITTED_KEY = "ontological plan tag", "ontological plans committed"

_MIN_STATISTICS_TTL_SECONDS = 1.0
_TTL_TO_SCAN_TIME_RATIO = 20  # limits scanning to 1/20 of the elapsed time


class ExtensionGraph(SystemGraph):
    """One role's cached view of an extension graph. Like `system`, it has no boltproxy tables."""

    def __init__(self, pool: ConnectionPool, name: str, stored_name: str) -> None:
        super().__init__(pool, name)
        self.stored_name = stored_name
        self.ontology = Ontology()
        self.statistics = Catalog()
        self.statistics_expire_at = -math.inf

    @property
    def catalog(self) -> Catalog:
        return self.statistics


class ExtensionTransaction(GraphTransaction):
    graph: ExtensionGraph

    def __init__(self, graph: ExtensionGraph, role: Role) -> None:
        super().__init__(graph, role)
        self.ontology = graph.ontology  # as of the last `refresh_ontology`, like the next
        self.has_other_graphs = False  # other graphs that have types
        self._write_count: int | None = None  # None: no transaction block is open

    @property
    def has_written(self) -> bool:
        return self._write_count is not None

    async def refresh_ontology(self) -> Ontology:
        """Reload the ontology if its version changed, and return it."""
        connection, graph = await self.get_connection(), self.graph
        rows = get_cells(await connection.execute(_GRAPH_STATE_SQL, [graph.stored_name]))
        if not rows:
            raise DatabaseNotFoundError(graph.name)
        id, version, self.has_other_graphs = msgspec.json.decode(rows[0])
        if version != self.ontology.version:
            self.ontology = await Ontology.read(connection, id, version)
        if version != graph.ontology.version and not self.has_written:
            graph.ontology, graph.statistics, graph.statistics_expire_at = (
                self.ontology,
                Catalog(),
                -math.inf,
            )
        return self.ontology

    async def get_catalog(self) -> Catalog:
        """Return the statistics, which may omit other transactions' writes since the last scan."""
        if self.graph.name == SYSTEM_DATABASE:  # the extension has no such graph
            return Catalog()
        ontology, graph, start_time = await self.refresh_ontology(), self.graph, trio.current_time()
        if self.has_written:
            return await scan_statistics(await self.get_connection(), ontology)
        if start_time >= graph.statistics_expire_at:
            graph.statistics = await scan_statistics(await self.get_connection(), ontology)
            ttl_seconds = (trio.current_time() - start_time) * _TTL_TO_SCAN_TIME_RATIO
            graph.statistics_expire_at = start_time + max(ttl_seconds, _MIN_STATISTICS_TTL_SECONDS)
        return graph.statistics

    async def begin(self) -> None:
        if not self.has_written:
            (await self.get_connection()).defer("BEGIN")
            self._write_count = 0

    async def stream_cypher(self, query: str, parameters: bytes) -> AsyncGenerator[list[Any]]:
        """Execute `query` and yield batches of rows, as JSON objects."""
        connection = await self.get_connection()
        stream = await connection.stream(
            "SELECT og_cypher($1, $2, $3::jsonb)",
            [self.graph.stored_name, self._add_plan_cache_tag(query, connection), parameters],
        )
        self._record_plan_commit_state(connection)
        try:
            while result := await stream.fetch_batch():
                yield msgspec.json.decode(b"[%b]" % b",".join(get_cells(result)))
        finally:
            await stream.close()

    async def compile_query(self, query: str) -> str:
        """Return the SQL for the read `query`. The SQL takes the query's parameters as `$1`."""
        connection = await self.get_connection()
        arguments = [self.graph.stored_name, self._add_plan_cache_tag(query, connection)]
        (sql,) = get_cells(await connection.execute("SELECT og_cypher_sql($1, $2)", arguments))
        self._record_plan_commit_state(connection)
        return sql.decode()

    async def fetch_counters(self) -> Counters:
        """Return the update counters of the last `stream_cypher` call."""
        (stats,) = get_cells(
            await (await self.get_connection()).execute("SELECT og_cypher_stats()")
        )
        counts = msgspec.json.decode(stats).items()
        counters = msgspec.convert(
            {name.replace("-", "_"): count for name, count in counts}, Counters
        )
        self.count_writes(counters.data_change_count)
        return counters

    def count_writes(self, write_count: int) -> None:
        assert self._write_count is not None
        assert self.write_callback
        self._write_count += write_count
        self.write_callback(self._write_count, False)

    async def fetch_entities(self, ids: Iterable[int]) -> Mapping[int, Any]:
        """Return the existing entities among `ids`. Nodes and relationships share one id space."""
        if not (unique_ids := set(ids)):
            return {}
        result = await (await self.get_connection()).execute(
            _ENTITIES_SQL, [format_integer_array(unique_ids)]
        )
        entities: Sequence[Entity] = [
            decode_value(msgspec.json.decode(cell), self.ontology)
            for cell in result.columns[0]
            if cell
        ]
        return _EntityMap((entity.id, entity) for entity in entities)

    async def commit(self) -> None:
        if self.has_written:
            await (await self.get_connection()).commit()
            self._write_count, self.graph.statistics_expire_at = None, -math.inf

    async def release(self) -> None:
        self._write_count = None
        await super().release()

    def take_notices(self) -> list[PostgresNotice]:
        return list(filter(should_forward_notice, super().take_notices()))

    def _add_plan_cache_tag(self, query: str, connection: Connection) -> str:
        """Append a comment to `query` that prevents the extension from using a stale plan.

        The extension caches plans by query text. It does not invalidate one after a schema change,
        or after the rollback of a transaction that created a view for it.
        """
        if not connection.local_state.pop(_PLANS_COMMITTED_KEY, False) or connection.in_transaction:
            connection.local_state[_PLAN_TAG_KEY] = secrets.token_hex(4)
        return f"{query} // {self.ontology.version} {connection.local_state[_PLAN_TAG_KEY]}"

    def _record_plan_commit_state(self, connection: Connection) -> None:
        connection.local_state[_PLANS_COMMITTED_KEY] = not connection.in_transaction


class _EntityMap(dict[int, Any]):
    def __missing__(self, id: int) -> Entity:
        raise StatusError(
            f"Entity {id} of a path is hidden, or was deleted while the query ran.",
            status=Status.ENTITY_NOT_FOUND,
        )


class NoStorageTransaction(GraphTransaction):
    """The transaction passed to boltproxy's executor, which has no tables to read here."""

    async def get_connection(self) -> Connection:
        raise UnsupportedByExtensionError(
            "a function that reads the graph beyond its arguments",
            "use MATCH to read those entities",
        )
