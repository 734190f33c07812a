"""The built-in backend, which plans and executes Cypher on unmodified PostgreSQL."""

import math
from collections.abc import Callable, Mapping
from contextlib import aclosing
from functools import partial

import trio

from boltproxy import agent
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.engine.backend import Backend, RecordBatches
from boltproxy.engine.commands import admin_procedures
from boltproxy.engine.commands.administration import execute_admin_command
from boltproxy.engine.commands.explain import build_command_plan, explain_statement, profile_query
from boltproxy.engine.commands.schema_commands import execute_schema_command
from boltproxy.engine.databases import Database, DatabaseRegistry
from boltproxy.engine.interface import Summary
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.engine.query_context import QueryContext
from boltproxy.engine.settings import EngineSettings
from boltproxy.engine.statement_routing import AdministrationCommand, SchemaCommand
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.explain import estimate_plan
from boltproxy.executor.procedure import CostEstimate
from boltproxy.executor.query import execute_query, stream_records
from boltproxy.limits.limits import Limits
from boltproxy.planner.logical import operators as ops
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.procedures import PROCEDURES, STORE_PROCEDURES
from boltproxy.server_identity import DEFAULT_DATABASE, SYSTEM_DATABASE
from boltproxy.store.admin import access
from boltproxy.store.admin.access import AccessLevel
from boltproxy.store.graph import Graph
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.store.sources.visible_catalog import scan_catalog, strip_counts
from boltproxy.values import Value

ACCESS_LEVEL_TTL_SECONDS = 1.0  # PostgreSQL still enforces access to rows while a level is cached


async def open_databases(
    pool: ConnectionPool, settings: EngineSettings, nursery: trio.Nursery
) -> DatabaseRegistry:
    """Create or migrate the default graph, and return the databases of the built-in backend."""
    procedures = (
        *PROCEDURES,
        *agent.PROCEDURES,
        *STORE_PROCEDURES,
        *admin_procedures.PROCEDURES,
        *settings.procedures,
    )
    databases = DatabaseRegistry(BuiltinBackend(), pool, settings, nursery, procedures)
    async with pool.use_connection(pool.owner) as owner:
        owner.defer("BEGIN")
        await access.create_shared_graph(owner, DEFAULT_DATABASE)
        await owner.execute("COMMIT")
    await databases.get_database(DEFAULT_DATABASE)
    return databases


class BuiltinBackend(Backend[GraphTransaction]):
    name = "builtin"
    stores_history = True

    async def open_graph(self, pool: ConnectionPool, name: str) -> Graph:
        return await Graph.open(pool, name)

    async def list_readable_databases(self, connection: Connection, role: str) -> Mapping[str, int]:
        return await access.list_readable_graphs(connection, role)

    async def run_maintenance(self, database: Database) -> None:
        await database.graph.run_maintenance(database.cache.adjacency.refresh_entries)

    def get_connection_limits(self, limits: Limits) -> Limits:
        return limits

    def create_transaction(self, database: Database, role: Role) -> GraphTransaction:
        return GraphTransaction(database.graph, role)

    async def get_access_level(self, context: QueryContext, bypass_cache: bool) -> AccessLevel:
        transaction, state = context.transaction, context.state
        role = transaction.role.name
        if role == state.pool.owner.name or context.database == SYSTEM_DATABASE:
            return AccessLevel.ALL_ROWS
        database, now = context.open_database, trio.current_time()
        cached_level, expires_at = database.access_levels.get(role, (AccessLevel.NONE, -math.inf))
        if now < expires_at and cached_level is not AccessLevel.NONE and not bypass_cache:
            return cached_level
        access_level = await transaction.get_access_level()
        if access_level is AccessLevel.NONE:
            await state.databases.check_database_exists(database)
        database.access_levels[role] = access_level, now + ACCESS_LEVEL_TTL_SECONDS
        return access_level

    async def get_catalog(self, context: QueryContext) -> Catalog:
        full_catalog, transaction = await context.fetch_full_catalog(), context.transaction
        if context.has_unrestricted_access:
            return full_catalog
        return await scan_catalog(
            await transaction.get_connection(), transaction.graph.tables, full_catalog
        )

    async def fetch_schema_objects(self, context: QueryContext) -> Catalog:
        return strip_counts(await context.fetch_full_catalog())

    async def start_statement(
        self,
        context: QueryContext,
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
        summary: Summary,
    ) -> RecordBatches | None:
        tree = statement.checked.statement
        if tree.explain or not isinstance(tree.body, ast.Query):
            await _execute_without_records(context, statement, parameters, summary)
            return None
        execute: Callable[[ExecutionContext], RecordBatches] = (
            partial(profile_query, statement, summary=summary) if tree.profile else execute_query
        )
        execution = await context.prepare_execution(statement, parameters)
        plan = execution.prepared.plan
        if context.transaction.writer is None and (plan.writes or plan.depends_on_declarations):
            return _execute_with_version_check(
                context, statement, parameters, summary, execution, execute
            )
        summary.counters = execution.counters
        return execute(execution)

    async def start_nested_query(
        self, context: QueryContext, statement: AnalyzedStatement, parameters: Mapping[str, Value]
    ) -> RecordBatches:
        writes = statement.checked.writes
        if writes or (await context.get_prepared_plan(statement)).plan.depends_on_declarations:
            await context.transaction.check_version(writes)
        return stream_records(await context.prepare_execution(statement, parameters))

    async def estimate_cost(
        self, context: QueryContext, statement: AnalyzedStatement, parameters: Mapping[str, Value]
    ) -> CostEstimate:
        return estimate_plan(await context.get_prepared_plan(statement), parameters)


async def _execute_without_records(
    context: QueryContext,
    statement: AnalyzedStatement,
    parameters: Mapping[str, Value],
    summary: Summary,
) -> None:
    """Execute `statement`, which is an EXPLAIN or a command, and complete `summary`."""
    tree = statement.checked.statement
    if tree.explain:
        await explain_statement(context, statement, parameters, summary)
    elif isinstance(tree.body, SchemaCommand):
        writer = await context.transaction.get_writer()
        summary.counters = writer.start_query()
        summary.notifications = await execute_schema_command(
            context, statement.text, tree.body, parameters
        )
    else:
        assert isinstance(tree.body, AdministrationCommand)
        summary.counters.system_updates = await execute_admin_command(
            context.admin, tree.body, parameters
        )
    if tree.profile and not tree.explain:
        summary.plan = build_command_plan(tree.body)


async def _execute_with_version_check(
    context: QueryContext,
    statement: AnalyzedStatement,
    parameters: Mapping[str, Value],
    summary: Summary,
    execution: ExecutionContext,
    execute: Callable[[ExecutionContext], RecordBatches],
) -> RecordBatches:
    """Yield the records of `execution`, and replan if its type declarations are outdated.

    The version check is sent in the query's first round trip, before any read or write.
    """
    transaction = context.transaction
    while True:
        prepared, summary.counters = execution.prepared, execution.counters
        writes = prepared.plan.writes and not statement.checked.in_transactions
        async with transaction.attempt_with_version_check(prepared.plan.declarations, writes):
            if prepared.get_cached_analysis(_can_suppress_errors, prepared.plan.root):
                await transaction.flush_version_check()
            async with aclosing(execute(execution)) as batches:
                batch = await anext(batches, None)
                await transaction.flush_version_check()
                while batch is not None:
                    yield batch
                    batch = await anext(batches, None)
            return
        execution = await context.prepare_execution(statement, parameters)


def _can_suppress_errors(plan: ops.Branch) -> bool:
    return any(
        type(node) in (ops.CallProcedure, ops.InTransactions) for node in ast.walk_tree(plan)
    )
