"""A transaction, which classifies, authorizes and executes each statement."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from time import time_ns

from boltproxy.agent.repair import build_repair_advice
from boltproxy.auth.accounts import Caller
from boltproxy.catalog.statistics import Catalog
from boltproxy.engine.bookmarks import format_bookmark
from boltproxy.engine.databases import Database
from boltproxy.engine.interface import Summary, TransactionOptions
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.engine.query_context import QueryContext
from boltproxy.engine.results import EngineResult
from boltproxy.engine.state import EngineState
from boltproxy.engine.statement_routing import StatementKind
from boltproxy.engine.system_graph import check_system_statement
from boltproxy.errors import StatusError
from boltproxy.limits.limit_registry import SessionLimits
from boltproxy.limits.limits import UNLIMITED
from boltproxy.limits.query_monitor import QueryMonitor
from boltproxy.postgres.wal import WalPosition
from boltproxy.procedures.server_context import ActiveTransaction, RunningQuery
from boltproxy.server_identity import SYSTEM_DATABASE
from boltproxy.status import Status
from boltproxy.store.admin.access import AccessLevel
from boltproxy.values import Value

_query_numbers = count(1)


class EngineTransaction:
    """A transaction that is listed as active from its creation until it commits or rolls back."""

    def __init__(
        self,
        state: EngineState,
        database: Database,
        caller: Caller,
        session_limits: SessionLimits,
        options: TransactionOptions,
        bookmark_position: WalPosition,
    ) -> None:
        """Begin a transaction of `caller` on `database`.

        `bookmark_position` is the latest WAL position in the bookmarks of `options`.
        """
        self.database = database.graph.name
        self._state = state
        self._options = options
        self._bookmark_position = bookmark_position
        self._active = ActiveTransaction(
            next(state.transaction_numbers),
            self.database,
            caller.user,
            options.connection_id,
            options.client_address,
            options.server_address,
            options.metadata,
            options.terminate,
            time_ns(),
        )
        self._monitor = monitor = QueryMonitor(state.limit_registry, session_limits, self._active)
        if monitor.limits is not UNLIMITED:
            caller = state.accounts.apply_limits(
                caller, state.backend.get_connection_limits(monitor.limits)
            )
        context = QueryContext(state, database, caller, monitor, options.read_only)
        if options.read_only:
            context.transaction.reader = state.databases.replicas.create_router(bookmark_position)
        self._home_context = context  # on `database`
        self._context = context  # of the latest statement
        self._write_context = context
        self._contexts = {self.database: context}
        self._result: EngineResult | None = None
        self._kind: StatementKind | None = None
        state.active_transactions[self._active.number] = self._active

    @property
    def has_changes(self) -> bool:
        for context in self._contexts.values():
            if context.transaction.has_written:
                return True
        admin = self._home_context.opened_admin
        return admin is not None and admin.has_changes

    def find_limit_violation(self) -> StatusError | None:
        return self._monitor.find_limit_violation()

    async def run_query(self, text: str, parameters: Mapping[str, Value]) -> EngineResult:
        try:
            self._monitor.start_query(text, parameters)
            statement = self._home_context.plan_cache.get_cached_statement(
                text
            ) or await self._analyze_query(text)
            statement = await self._route_statement(statement)
            displayed_query = ("******", {}) if statement.contains_password else (text, parameters)
            self._active.query = RunningQuery(next(_query_numbers), *displayed_query, time_ns())
            self._result = await self._start_statement(statement, parameters)
        except Exception as error:
            await self._context.record_failure(error)
            if isinstance(error, StatusError):
                error.attach_position(text)
            raise
        return self._result

    async def commit(self) -> str:
        is_committed = False
        try:
            for context in self._contexts.values():
                await context.transaction.commit()
            if admin := self._home_context.opened_admin:
                await admin.commit()
            is_committed = True
        except Exception as error:
            self._monitor.record_failure(error)
            raise
        finally:
            await self._release(is_committed)
        if self._kind is StatementKind.SCHEMA:
            with suppress(StatusError):  # already committed, so ignore a refresh failure
                await self._write_context.transaction.graph.refresh()
        progress = self._state.pool.wal_progress
        position = self._bookmark_position if self._options.read_only else progress.latest_position
        return format_bookmark(progress.cluster_id, position)

    async def rollback(self, reason: StatusError | None = None) -> None:
        if reason:
            self._monitor.record_failure(reason)
        # Release the connection first: that cancels the statement, while closing would drain it.
        await self._release(is_committed=False)
        if self._result:
            await self._result.close()

    async def _release(self, is_committed: bool) -> None:
        self._state.active_transactions.pop(self._active.number, None)
        failure = None if is_committed else self._monitor.failure or Status.TERMINATED
        self._monitor.finish_query(failure)
        if admin := self._home_context.opened_admin:
            await admin.release()
        for context in self._contexts.values():
            await context.transaction.release()

    async def _analyze_query(self, text: str) -> AnalyzedStatement:
        """Parse and check `text`. An error includes advice on how to repair the query."""
        context = self._home_context
        try:
            return await context.plan_cache.get_statement_async(text)
        except StatusError as error:
            access_level = await context.backend.get_access_level(context, bypass_cache=True)
            is_unrestricted = access_level is AccessLevel.ALL_ROWS
            catalog = context.transaction.graph.catalog if is_unrestricted else Catalog()
            hint = build_repair_advice(text, error, context.procedures, catalog)
            error.attach_position(text)
            error.message += hint and f"\n{hint}"
            raise

    async def _route_statement(self, statement: AnalyzedStatement) -> AnalyzedStatement:
        """Switch to the target database of `statement`, and return it as analyzed there."""
        classification = statement.classification
        is_admin_command = classification.kind is StatementKind.ADMINISTRATION
        name = (
            SYSTEM_DATABASE if is_admin_command else classification.target_database or self.database
        )
        if name != self.database and not classification.reroutes_statement:
            raise StatusError(
                f"Multiple graphs in the same query not allowed here. Attempted to access {name} "
                f"from a transaction on {self.database}",
                status=Status.SEMANTIC_ERROR,
            )
        if name not in self._contexts:
            sibling = self._home_context.create_sibling(
                await self._state.databases.get_database(name)
            )
            sibling.transaction.reader = self._home_context.transaction.reader
            self._contexts[name] = sibling
        context = self._context = self._contexts[name]
        await context.authorize_read()
        if name == SYSTEM_DATABASE and not is_admin_command:
            check_system_statement(statement, context.procedures)
        return (
            statement if name == self.database else context.plan_cache.get_statement(statement.text)
        )

    async def _start_statement(
        self, statement: AnalyzedStatement, parameters: Mapping[str, Value]
    ) -> EngineResult:
        context, checked = self._context, statement.checked
        summary = Summary("s" if context.database == SYSTEM_DATABASE else checked.query_type)
        if checked.statement.explain or checked.statement.profile:
            await context.require_unrestricted_access("EXPLAIN or PROFILE")
        if not checked.statement.explain:
            statement.require_parameters(parameters)
            self._authorize_statement(statement)
        records = await context.backend.start_statement(context, statement, parameters, summary)
        return EngineResult(
            context, statement, parameters, records, summary, self._options.auto_commit
        )

    def _authorize_statement(self, statement: AnalyzedStatement) -> None:
        checked, options = statement.checked, self._options
        previous_kind, kind = self._kind, statement.kind
        self._kind = kind.combine(previous_kind) if previous_kind else kind
        if checked.writes:
            self._context.require_write_mode()
            if (
                self._write_context is not self._context
                and self._write_context.transaction.has_written
            ):
                raise StatusError(
                    "Writing to more than one database per transaction is not allowed. Attempted "
                    f"write to {self._context.database}, after {self._write_context.database}",
                    status=Status.ACCESS_MODE,
                )
            self._write_context = self._context
        if checked.in_transactions and not options.auto_commit:
            raise StatusError(
                "A query with 'CALL { ... } IN TRANSACTIONS' can only be executed in an implicit "
                "transaction, but tried to execute in an explicit transaction.",
                status=Status.TRANSACTION_START_FAILED,
            )
