"""The backend that executes statements with the extension."""

from collections.abc import Mapping
from contextlib import aclosing

import msgspec
import trio

from boltproxy.catalog.statistics import Catalog
from boltproxy.counters import Counters
from boltproxy.engine.backend import Backend, RecordBatches
from boltproxy.engine.databases import Database
from boltproxy.engine.interface import Summary
from boltproxy.engine.ontological import forwarding
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError, translate_error
from boltproxy.engine.ontological.transaction import (
    ExtensionGraph,
    ExtensionTransaction,
    NoStorageTransaction,
)
from boltproxy.engine.ontological.translation import ROWS_PARAMETER, Translation, translate_query
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.engine.query_context import QueryContext
from boltproxy.engine.statement_routing import StatementKind
from boltproxy.executor.explain import estimate_plan
from boltproxy.executor.procedure import CostEstimate
from boltproxy.executor.query import stream_records
from boltproxy.limits.limits import Limits
from boltproxy.postgres.connection import Connection, PostgresError
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.server_identity import DEFAULT_DATABASE, SYSTEM_DATABASE
from boltproxy.store.admin.access import AccessLevel
from boltproxy.store.graph import DatabaseNotFoundError, Graph
from boltproxy.store.write.transaction import get_cells, get_integers
from boltproxy.values import Value

OntologicalContext = QueryContext[ExtensionTransaction]

_DEFAULT_GRAPH = "default"


class OntologicalBackend(Backend[ExtensionTransaction]):
    name = "ontological"
    stores_history = False

    async def open_graph(self, pool: ConnectionPool, name: str) -> Graph:
        async with pool.use_connection(pool.owner) as owner:
            graphs = await _list_graphs(owner)
        if name not in graphs:
            raise DatabaseNotFoundError(name)
        return ExtensionGraph(pool, name, graphs[name][0])

    async def list_readable_databases(self, connection: Connection, role: str) -> Mapping[str, int]:
        """Return all graphs, because the extension has no per-graph privileges."""
        return {name: id for name, (_, id) in (await _list_graphs(connection)).items()}

    async def run_maintenance(self, database: Database) -> None:
        """Wait until cancelled, because the extension performs its own maintenance."""
        await trio.sleep_forever()

    def get_connection_limits(self, limits: Limits) -> Limits:
        """Return `limits` without `read_only`.

        The extension writes its audit log and creates views even for a read.
        """
        return msgspec.structs.replace(limits, read_only=False)

    def create_transaction(self, database: Database, role: Role) -> ExtensionTransaction:
        graph, role_graphs = database.graph, database.role_graphs
        if role.name not in role_graphs:
            stored_name = graph.stored_name if isinstance(graph, ExtensionGraph) else ""
            role_graphs[role.name] = ExtensionGraph(graph.pool, graph.name, stored_name)
        return ExtensionTransaction(role_graphs[role.name], role)

    async def get_access_level(
        self, context: OntologicalContext, bypass_cache: bool
    ) -> AccessLevel:
        """Return unrestricted access: roles share no cache, so PostgreSQL alone enforces access."""
        return AccessLevel.ALL_ROWS

    async def get_catalog(self, context: OntologicalContext) -> Catalog:
        return await context.fetch_full_catalog()

    async def fetch_schema_objects(self, context: OntologicalContext) -> Catalog:
        if context.database == SYSTEM_DATABASE:
            return Catalog()
        return (await context.transaction.refresh_ontology()).schema_catalog

    async def start_statement(
        self,
        context: OntologicalContext,
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
        summary: Summary,
    ) -> RecordBatches | None:
        if (tree := statement.checked.statement).explain or tree.profile:
            raise UnsupportedByExtensionError(
                "EXPLAIN" if tree.explain else "PROFILE", "call og.estimate or og.cypher_sql"
            )
        if (
            statement.kind is StatementKind.ADMINISTRATION
            and not statement.classification.show_subject
        ):
            raise UnsupportedByExtensionError(
                f"administration commands ({type(tree.body).__name__})",
                "manage roles and graphs in SQL",
            )
        _get_translation(statement)  # raise translation errors before the first fetch
        return self._stream_records(context, statement, parameters, summary.counters)

    async def start_nested_query(
        self,
        context: OntologicalContext,
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
    ) -> RecordBatches:
        return self._stream_records(context, statement, parameters, Counters())

    async def estimate_cost(
        self,
        context: OntologicalContext,
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
    ) -> CostEstimate:
        if translation := _get_translation(statement):
            return await forwarding.estimate_forwarded_query(
                context.transaction, translation, parameters
            )
        return estimate_plan(await context.get_prepared_plan(statement), parameters)

    async def _stream_records(
        self,
        context: OntologicalContext,
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
        counters: Counters,
    ) -> RecordBatches:
        try:
            if statement.checked.writes:
                await context.transaction.begin()
            if translation := _get_translation(statement):
                if context.is_cost_limited:
                    cost = (await self.estimate_cost(context, statement, parameters)).cost
                    context.monitor.check_limits(writes=False, cost=cost)
                batches = _stream_translated_query(context, translation, parameters, counters)
            else:
                batches = await _start_local_query(context, statement, parameters)
            async with aclosing(batches):
                async for batch in batches:
                    yield batch
        except PostgresError as error:
            raise translate_error(error) from None


async def _stream_translated_query(
    context: OntologicalContext,
    translation: Translation,
    parameters: Mapping[str, Value],
    counters: Counters,
) -> RecordBatches:
    forwarded_batches = forwarding.forward_query(
        context.transaction, translation, parameters, counters
    )
    async with aclosing(forwarded_batches):
        if translation.local_query is None:
            async for batch in forwarded_batches:
                yield batch
            return
        rows = [record async for batch in forwarded_batches for record in batch]
    local_batches = await _start_local_query(
        context,
        context.plan_cache.get_statement(translation.local_query),
        {**parameters, ROWS_PARAMETER: rows},
    )
    async with aclosing(local_batches):
        async for records in local_batches:
            yield records


async def _start_local_query(
    context: OntologicalContext, statement: AnalyzedStatement, parameters: Mapping[str, Value]
) -> RecordBatches:
    """Start `statement` in boltproxy's executor, which must not read any table."""
    execution = await context.prepare_execution(statement, parameters)
    execution.transaction = NoStorageTransaction(
        context.transaction.graph, context.transaction.role
    )
    return stream_records(execution)


async def _list_graphs(connection: Connection) -> dict[str, tuple[str, int]]:
    """Return each graph's stored name and id, by lowercase database name.

    If names differ only in case, the oldest graph takes precedence.
    """
    result = await connection.execute("SELECT name, graph_id FROM og_catalog.graph ORDER BY 2 DESC")
    graphs = zip(map(bytes.decode, get_cells(result)), get_integers(result, 1), strict=True)
    graphs_by_name = {name.lower(): (name, id) for name, id in graphs}
    if _DEFAULT_GRAPH in graphs_by_name:
        graphs_by_name[DEFAULT_DATABASE] = graphs_by_name[_DEFAULT_GRAPH]
    return graphs_by_name


def _get_translation(statement: AnalyzedStatement) -> Translation | None:
    if Translation not in statement.engine_cache:
        try:
            statement.engine_cache[Translation] = translate_query(statement.text, statement.checked)
        except UnsupportedByExtensionError as error:
            error.attach_position(statement.text)
            raise
    translation: Translation | None = statement.engine_cache[Translation]
    return translation
