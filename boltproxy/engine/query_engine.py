"""The query engine and its logins, which begin transactions."""

from dataclasses import dataclass

from boltproxy.auth.accounts import Caller
from boltproxy.engine.bookmarks import resolve_bookmarks
from boltproxy.engine.databases import Database
from boltproxy.engine.interface import TransactionOptions
from boltproxy.engine.state import EngineState
from boltproxy.engine.transaction import EngineTransaction
from boltproxy.limits.limit_registry import SessionLimits
from boltproxy.postgres.wal import WalPosition


@dataclass(frozen=True, slots=True)
class EngineLogin:
    state: EngineState
    caller: Caller
    session_limits: SessionLimits

    async def resolve_database(self, options: TransactionOptions) -> str:
        database, _, _ = await self._resolve_options(options)
        return database.graph.name

    async def begin_transaction(self, options: TransactionOptions) -> EngineTransaction:
        database, caller, bookmark_position = await self._resolve_options(options)
        return EngineTransaction(
            self.state, database, caller, self.session_limits, options, bookmark_position
        )

    async def _resolve_options(
        self, options: TransactionOptions
    ) -> tuple[Database, Caller, WalPosition]:
        """Return the database, effective caller and latest bookmark position of `options`."""
        bookmark_position = await resolve_bookmarks(options.bookmarks, self.state.pool)
        if self.state.invalidation.invalidation_log:
            await self.state.invalidation.refresh()
        caller = await self.state.accounts.resolve_effective_caller(
            self.caller, options.impersonated_user
        )
        return await self.state.databases.get_database(options.database), caller, bookmark_position


@dataclass(frozen=True, slots=True)
class QueryEngine:
    state: EngineState

    async def aclose(self) -> None:
        """Flush the audit log. Call after all sessions have ended."""
        await self.state.limit_registry.close()

    def create_internal_login(self) -> EngineLogin:
        """Return an administrator login for the proxy's own queries."""
        role = self.state.accounts.administrator
        caller = Caller(role.name, role)
        return EngineLogin(self.state, caller, SessionLimits(caller.user))

    async def authenticate_user(self, user: str, password: str) -> EngineLogin:
        await self.state.invalidation.refresh()
        caller = await self.state.accounts.authenticate_user(user, password)
        await self.state.limit_registry.reload()  # another proxy may just have assigned a role
        return EngineLogin(self.state, caller, SessionLimits(user))
