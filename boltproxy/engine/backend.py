"""The interface between the engine and an implementation of graph storage and execution."""

from collections.abc import AsyncGenerator, Mapping
from typing import TYPE_CHECKING, Protocol

from boltproxy.catalog.statistics import Catalog
from boltproxy.engine.interface import Summary
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.executor.procedure import CostEstimate
from boltproxy.executor.query import Records
from boltproxy.limits.limits import Limits
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.store.admin.access import AccessLevel
from boltproxy.store.graph import Graph
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.values import Value

if TYPE_CHECKING:
    from boltproxy.engine.databases import Database
    from boltproxy.engine.query_context import QueryContext

RecordBatches = AsyncGenerator[Records]


class Backend[T: GraphTransaction](Protocol):
    """A stateless backend whose transactions have type `T`.

    The engine checks read access and write mode before it passes a statement to the backend.
    """

    name: str
    stores_history: bool  # in boltproxy's own tables

    async def open_graph(self, pool: ConnectionPool, name: str) -> Graph:
        """Open the graph `name`, or raise `DatabaseNotFoundError`."""

    async def list_readable_databases(self, connection: Connection, role: str) -> Mapping[str, int]:
        """Return the ids of the databases that `role` may read, by name.

        A database that is recreated with the same name has a different id.
        """

    async def run_maintenance(self, database: Database) -> None:
        """Maintain `database` in the background. Returns only if it was dropped."""

    def get_connection_limits(self, limits: Limits) -> Limits:
        """Return the subset of `limits` that may be applied as connection settings."""

    def create_transaction(self, database: Database, role: Role) -> T:
        """Return a transaction of `role` on `database`, without any I/O."""

    async def get_access_level(self, context: QueryContext[T], bypass_cache: bool) -> AccessLevel:
        """Return the caller's access level, which may be cached unless `bypass_cache` is true."""

    async def get_catalog(self, context: QueryContext[T]) -> Catalog:
        """Return the current catalog of the data that the caller may read."""

    async def fetch_schema_objects(self, context: QueryContext[T]) -> Catalog:
        """Return a catalog with only the indexes and constraints."""

    async def start_statement(
        self,
        context: QueryContext[T],
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
        summary: Summary,
    ) -> RecordBatches | None:
        """Start `statement` and return its records, or None for a command or EXPLAIN.

        `summary` is complete after the last record.
        """

    async def start_nested_query(
        self,
        context: QueryContext[T],
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
    ) -> RecordBatches:
        """Start the query `statement` for a procedure, and return its records."""

    async def estimate_cost(
        self,
        context: QueryContext[T],
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
    ) -> CostEstimate:
        """Return the estimated cost of the query `statement`, without executing it."""
