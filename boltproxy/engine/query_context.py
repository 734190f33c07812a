"""One transaction's view of a database, which enforces the caller's access and limits."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace

import trio

from boltproxy.auth.accounts import Caller
from boltproxy.catalog.statistics import Catalog
from boltproxy.counters import Counters
from boltproxy.cypher import ast
from boltproxy.engine.admin_transaction import AdminTransaction
from boltproxy.engine.backend import Backend
from boltproxy.engine.databases import Database
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.engine.state import EngineState
from boltproxy.errors import Notification, StatusError, UnsupportedFeatureError
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.prepared_plan import PreparedPlan
from boltproxy.executor.procedure import CostEstimate
from boltproxy.executor.query import create_execution, execute_autonomous_write
from boltproxy.limits.query_monitor import QueryMonitor
from boltproxy.planner.logical.cost import estimate_cost
from boltproxy.postgres.connection import PostgresError
from boltproxy.procedures.server_context import ActiveTransaction
from boltproxy.status import Status
from boltproxy.store.admin.access import AccessLevel
from boltproxy.store.graph import DatabaseNotFoundError
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value

_UNDEFINED_SCHEMA_OR_TABLE_SQLSTATES = ("3F000", "42P01")


class QueryContext[T: GraphTransaction = GraphTransaction]:
    """The context in which statements execute. Procedures receive it as a `ProcedureContext`."""

    def __init__(
        self,
        state: EngineState,
        database: Database,
        caller: Caller,
        monitor: QueryMonitor,
        read_only: bool,
    ) -> None:
        self.state = state
        self.backend: Backend[T] = state.backend
        self.engine = state.backend.name
        self.procedures = state.databases.signatures
        self.open_database = database
        self.database = database.graph.name
        self.plan_cache = database.plan_cache
        self.cache = database.cache
        self.user = caller.user
        self.monitor = monitor
        self.current_transaction = monitor.transaction
        self.transaction = self.backend.create_transaction(database, caller.role)
        self.transaction.write_callback = monitor.count_writes
        self.has_unrestricted_access = False  # as of the last `authorize_read` call
        self.opened_admin: AdminTransaction | None = None  # set by the first use of `admin`
        self._caller = caller
        self._read_only = read_only
        self._is_probing = False

    @property
    def admin(self) -> AdminTransaction:
        """The administration transaction, which is created on first use."""
        if self.opened_admin is None:
            self.opened_admin = AdminTransaction(self.state, self._caller, self.monitor)
        return self.opened_admin

    @property
    def active_transactions(self) -> Iterable[ActiveTransaction]:
        return self.state.active_transactions.values()

    @property
    def role_cache_key(self) -> Hashable | None:
        """The role and the graph's epoch, which changes if the graph is recreated.

        None under row-level security, because a policy can hide a row at any time.
        """
        key = self._caller.role.name, self.open_database.epoch
        return key if self.has_unrestricted_access else None

    @property
    def is_cost_limited(self) -> bool:
        return self.monitor.limits.max_cost is not None and not self._is_probing

    def create_sibling(self, database: Database) -> QueryContext[T]:
        """Return a context with a new graph transaction on `database`, which shares `admin`."""
        sibling = QueryContext[T](self.state, database, self._caller, self.monitor, self._read_only)
        sibling.opened_admin = self.admin
        return sibling

    async def authorize_read(self, bypass_cache: bool = False) -> None:
        """Raise `Status.FORBIDDEN` if the user may not read this database."""
        access_level = await self.backend.get_access_level(self, bypass_cache)
        self.has_unrestricted_access = access_level is AccessLevel.ALL_ROWS
        if access_level is AccessLevel.NONE:
            raise StatusError(
                f"Database access is not allowed for user '{self.user}' on '{self.database}'.",
                status=Status.FORBIDDEN,
            )

    async def require_unrestricted_access(self, feature: str) -> None:
        """Raise an error that names `feature` if row-level security applies to the user."""
        await self.authorize_read(bypass_cache=True)
        if not self.has_unrestricted_access:
            raise UnsupportedFeatureError(f"{feature} for a user under row-level security")

    def require_write_mode(self) -> None:
        """Raise an error if the access mode or the user's role forbids writes."""
        if self._read_only:
            raise StatusError(
                f"Writing in read access mode not allowed. Attempted write to {self.database}",
                status=Status.ACCESS_MODE,
            )
        self.monitor.check_limits(writes=True)

    async def get_catalog(self) -> Catalog:
        await self.authorize_read(bypass_cache=True)
        return await self.backend.get_catalog(self)

    async def fetch_schema_objects(self) -> Catalog:
        await self.authorize_read(bypass_cache=True)
        return await self.backend.fetch_schema_objects(self)

    async def fetch_full_catalog(self) -> Catalog:
        """Return the current catalog, without checking access or applying row-level security."""
        catalog = await self.transaction.get_catalog()
        self.open_database.invalidate_on_epoch_change()
        return catalog

    async def get_notifications(self, statement: AnalyzedStatement) -> tuple[Notification, ...]:
        """Return the notifications for `statement`.

        There are none under row-level security, because even a missing warning reveals that a label
        exists.
        """
        if not self.has_unrestricted_access or not statement.is_query:
            return ()
        notifications = statement.get_notifications(self.transaction.graph.catalog)
        if all(notification.severity != "WARNING" for notification in notifications):
            return notifications
        await self.authorize_read(bypass_cache=True)
        if not self.has_unrestricted_access:
            return ()
        return statement.get_notifications(await self.fetch_full_catalog(), exact=True)

    async def get_prepared_plan(self, statement: AnalyzedStatement) -> PreparedPlan:
        """Return the plan of `statement` for the type declarations that this transaction sees."""
        graph = self.transaction.graph
        if graph.is_stale and statement.cached_plan is None:
            await self.transaction.refresh()
        catalog, writer = graph.catalog, self.transaction.writer
        if writer and writer.declarations.version != catalog.declarations.version:
            catalog = writer.apply_to_catalog(catalog)
        return await self.plan_cache.get_prepared_plan(statement, catalog)

    async def prepare_execution(
        self, statement: AnalyzedStatement, parameters: Mapping[str, Value]
    ) -> ExecutionContext:
        """Plan `statement`, check `max_cost`, and return an execution with `parameters`."""
        prepared, state = await self.get_prepared_plan(statement), self.state
        if self.is_cost_limited:
            cost = prepared.get_cached_analysis(estimate_cost, prepared.plan.root)
            self.monitor.check_limits(writes=False, cost=cost)
        return create_execution(
            prepared,
            self.transaction,
            parameters,
            state.databases.procedures,
            self,
            state.url_reader,
        )

    async def execute_query(
        self, query: str, parameters: Mapping[str, Value]
    ) -> list[dict[str, Value]]:
        statement = self._authorize_nested_query(query, parameters)
        async with aclosing(
            await self.backend.start_nested_query(self, statement, parameters)
        ) as batches:
            return [
                dict(zip(statement.checked.columns, record, strict=True))
                async for batch in batches
                for record in batch
            ]

    async def execute_read_query(
        self, query: str, parameters: Mapping[str, Value]
    ) -> list[dict[str, Value]]:
        if self.plan_cache.get_statement(query).checked.query_type != "r":
            raise StatusError(
                f"This procedure requires a read-only query, got {describe_value(query)}",
                status=Status.FORBIDDEN,
            )
        return await self.execute_query(query, parameters)

    async def probe_query(
        self, query: str, parameters: Mapping[str, Value], timeout_seconds: float
    ) -> list[dict[str, Value]]:
        """Run the read `query` for at most `timeout_seconds`, exempt from `max_cost`."""
        if self.plan_cache.get_statement(query).checked.query_type != "r":
            raise StatusError(
                f"A probe requires a read-only query, got {describe_value(query)}",
                status=Status.ACCESS_MODE,
            )
        connection = await self.transaction.get_connection()
        was_probing, self._is_probing = self._is_probing, True
        try:
            with connection.use_savepoint("probe"):
                if connection.in_transaction:  # send it before the timeout can cancel it
                    await connection.execute_pipeline(())
                with trio.move_on_after(timeout_seconds):
                    return await self.execute_query(query, parameters)
                raise TimeoutError
        finally:
            self._is_probing = was_probing

    async def commit_autonomously(
        self, query: str, parameter_maps: Sequence[Mapping[str, Value]]
    ) -> Counters:
        self.transaction.has_autonomous_commit = True
        context, counters = self.create_sibling(self.open_database), Counters()
        context.has_unrestricted_access = self.has_unrestricted_access
        try:
            for parameters in parameter_maps:
                statement = self._authorize_nested_query(query, parameters)
                used_parameters = {name: parameters[name] for name in statement.checked.parameters}
                execution = await context.prepare_execution(statement, used_parameters)
                counters.add(await execute_autonomous_write(execution))
            await context.transaction.commit()
        finally:
            await context.transaction.release()
        return counters

    async def estimate_cost(self, query: str, parameters: Mapping[str, Value]) -> CostEstimate:
        await self.require_unrestricted_access("estimates")
        statement = self.plan_cache.get_statement(query)
        estimate = (
            await self.backend.estimate_cost(self, statement, parameters)
            if isinstance(statement.checked.statement.body, ast.Query)
            else CostEstimate(0.0, 0.0, ())
        )
        violations = self.monitor.limits.find_violations(
            statement.checked.writes, estimate.cost, estimate.rows
        )
        return replace(estimate, limit_violations=tuple(map(str, violations)))

    async def record_failure(self, error: Exception) -> None:
        """Record `error`. Raise `DatabaseNotFoundError` if another proxy dropped the database."""
        if isinstance(error, DatabaseNotFoundError) or (
            isinstance(error, PostgresError)
            and error.sqlstate in _UNDEFINED_SCHEMA_OR_TABLE_SQLSTATES
        ):
            try:
                await self.state.databases.check_database_exists(self.open_database)
            except DatabaseNotFoundError as not_found_error:
                self.monitor.record_failure(not_found_error)
                raise
        self.monitor.record_failure(error)

    def _authorize_nested_query(
        self, query: str, parameters: Mapping[str, Value]
    ) -> AnalyzedStatement:
        """Return the analyzed `query`, or raise an error if a procedure may not run it."""
        statement = self.plan_cache.get_statement(query)
        checked = statement.checked
        if checked.in_transactions or not isinstance(checked.statement.body, ast.Query):
            raise UnsupportedFeatureError(
                f"{'IN TRANSACTIONS' if checked.in_transactions else 'a command'} inside a "
                "procedure. Send it as a separate query."
            )
        statement.require_parameters(parameters)
        if statement.classification.target_database not in (None, self.database):
            raise UnsupportedFeatureError(
                "USE of another database inside a procedure: the procedure runs on "
                f"`{self.database}`, got `{statement.classification.target_database}`"
            )
        if checked.writes:
            self.require_write_mode()
        return statement
