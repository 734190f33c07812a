"""The databases that this proxy has opened, and their caches.

Another proxy may drop or recreate a database at any time. Background maintenance detects that
within seconds, and a query that fails because of it detects it immediately.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import trio

from boltproxy.cache.manager import CacheManager, GraphCache
from boltproxy.engine.backend import Backend
from boltproxy.engine.plan_cache import PlanCache
from boltproxy.engine.settings import EngineSettings
from boltproxy.engine.system_graph import SystemGraph
from boltproxy.executor.procedure import Procedure
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.postgres.replicas import ReplicaSet
from boltproxy.procedures import SHOW_COMMANDS
from boltproxy.server_identity import DEFAULT_DATABASE, SYSTEM_DATABASE
from boltproxy.store.admin.access import AccessLevel
from boltproxy.store.graph import DatabaseNotFoundError, Graph


@dataclass(slots=True)
class Database:
    graph: Graph
    plan_cache: PlanCache
    cache: GraphCache
    epoch: str
    role_graphs: dict[str, Any] = field(default_factory=dict)  # if the backend has one per role
    # With expiry time.
    access_levels: dict[str, tuple[AccessLevel, float]] = field(default_factory=dict)
    maintenance_scope: trio.CancelScope = field(default_factory=trio.CancelScope)

    def invalidate_on_epoch_change(self) -> None:
        """Clear the plan cache if the graph was recreated, which resets its schema version."""
        if self.epoch != self.graph.position.epoch:
            self.epoch = self.graph.position.epoch
            self.plan_cache.clear()


class DatabaseRegistry:
    def __init__(
        self,
        backend: Backend[Any],
        pool: ConnectionPool,
        settings: EngineSettings,
        nursery: trio.Nursery,
        procedures: Iterable[Procedure],
        hidden_procedures: Iterable[Procedure] = (),
    ) -> None:
        """Create the registry of `backend`, whose maintenance tasks run in `nursery`.

        `hidden_procedures` are callable but not listed. On a name conflict, `procedures` takes
        precedence.
        """
        self.backend = backend
        self.pool = pool
        self.replicas = ReplicaSet(pool, settings.replicas)
        self.settings = settings
        self.cache_manager = CacheManager(settings.cache_memory_mb * 2**20)
        visible_procedures = _index_by_name(procedures)
        show_procedures = (show_command.procedure for show_command in SHOW_COMMANDS.values())
        self.procedures = (
            _index_by_name((*show_procedures, *hidden_procedures)) | visible_procedures
        )
        self.signatures = {
            name: procedure.signature for name, procedure in visible_procedures.items()
        }
        self._nursery = nursery
        self._open_databases = {
            SYSTEM_DATABASE: self._build_database(SystemGraph(pool, SYSTEM_DATABASE))
        }

    async def get_database(self, name: str | None) -> Database:
        name = (name or DEFAULT_DATABASE).lower()
        if name not in self._open_databases:
            graph = await self.backend.open_graph(self.pool, name)
            await self.replicas.advance_min_read_position()  # replicas may not have the graph yet
            if name not in self._open_databases:
                self._open_databases[name] = self._build_database(graph)
                self._nursery.start_soon(self._run_maintenance, self._open_databases[name])
        database = self._open_databases[name]
        database.invalidate_on_epoch_change()
        return database

    def evict_database(self, name: str) -> None:
        if database := self._open_databases.pop(name, None):
            database.maintenance_scope.cancel()
            database.cache.close()

    async def check_database_exists(self, database: Database) -> None:
        """Raise `DatabaseNotFoundError` if `database` has been dropped."""
        try:
            await database.graph.refresh()
        except DatabaseNotFoundError:
            self._evict_if_current(database)
            raise

    async def _run_maintenance(self, database: Database) -> None:
        with database.maintenance_scope:
            await self.backend.run_maintenance(database)
        self._evict_if_current(database)

    def _evict_if_current(self, database: Database) -> None:
        if self._open_databases.get(database.graph.name) is database:
            self.evict_database(database.graph.name)

    def _build_database(self, graph: Graph) -> Database:
        signatures = {name: procedure.signature for name, procedure in self.procedures.items()}
        plan_cache = PlanCache(graph, signatures, self.settings.pushdown)
        return Database(
            graph, plan_cache, GraphCache(self.cache_manager, graph), graph.position.epoch
        )


def _index_by_name(procedures: Iterable[Procedure]) -> dict[str, Procedure]:
    return {procedure.signature.name.lower(): procedure for procedure in procedures}
