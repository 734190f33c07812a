"""Select the backend for a PostgreSQL database, and open the engine on it."""

import logging

import trio

from boltproxy.engine import builtin
from boltproxy.engine.query_engine import QueryEngine
from boltproxy.engine.settings import EngineSettings
from boltproxy.engine.state import EngineState
from boltproxy.errors import StatusError
from boltproxy.postgres.logins import Authenticator
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.store.graph_ddl import list_graphs

ENGINES = ("builtin", "ontological")

log = logging.getLogger(__name__)


async def open_engine(
    pool: ConnectionPool, logins: Authenticator, settings: EngineSettings, nursery: trio.Nursery
) -> QueryEngine:
    """Open the engine that `settings` name, and start its background tasks in `nursery`."""
    name = settings.name
    if name == "auto":
        uses_extension = await _has_extension(pool) and not await _has_builtin_graph(pool)
        name = "ontological" if uses_extension else "builtin"
    if settings.replicas and name == "ontological":
        raise StatusError("--replica is not supported by the ontological engine")
    if name == "builtin":
        databases = await builtin.open_databases(pool, settings, nursery)
    elif await _has_extension(pool):
        # Imported lazily to save memory.
        from boltproxy.engine.ontological.databases import open_databases

        databases = open_databases(pool, settings, nursery)
    else:
        raise StatusError(
            "--engine ontological requires the ontological extension, installed in the database "
            "of --postgres and on its role's search_path."
        )
    state = EngineState(databases, logins)
    await nursery.start(databases.replicas.monitor)
    await state.limit_registry.start(nursery)
    nursery.start_soon(state.invalidation.poll)
    log.info("Using the %s engine", name)
    return QueryEngine(state)


async def _has_extension(pool: ConnectionPool) -> bool:
    """Return whether the extension is installed and on the search path, as it requires."""
    async with pool.use_connection(pool.owner) as owner:
        function = "og_cypher(text, text, jsonb)"
        return bool(await owner.execute("SELECT WHERE to_regprocedure($1) IS NOT NULL", [function]))


async def _has_builtin_graph(pool: ConnectionPool) -> bool:
    async with pool.use_connection(pool.owner) as owner:
        return bool(await list_graphs(owner))
