"""Open the extension's graphs as databases, with the procedures that work on them."""

from dataclasses import replace

import trio

from boltproxy import agent
from boltproxy.engine.commands import admin_procedures
from boltproxy.engine.databases import DatabaseRegistry
from boltproxy.engine.ontological import procedures
from boltproxy.engine.ontological.backend import OntologicalBackend
from boltproxy.engine.ontological.dialect import SEARCH_PROCEDURES
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError
from boltproxy.engine.settings import EngineSettings
from boltproxy.executor.procedure import Procedure, ProcedureRows
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.procedures import PROCEDURES, STORE_PROCEDURES, search


def open_databases(
    pool: ConnectionPool, settings: EngineSettings, nursery: trio.Nursery
) -> DatabaseRegistry:
    """Return the databases of the ontological backend, with the procedures that it supports."""
    common_procedures = (
        *filter(_is_supported, PROCEDURES),
        *agent.PROCEDURES,
        *admin_procedures.PROCEDURES,
    )
    supported_procedures = (*common_procedures, *procedures.PROCEDURES, *settings.procedures)
    unsupported_procedures = map(_build_unsupported_stub, (*PROCEDURES, *STORE_PROCEDURES))
    return DatabaseRegistry(
        OntologicalBackend(),
        pool,
        replace(settings, pushdown=False),
        nursery,
        supported_procedures,
        unsupported_procedures,
    )


def _is_supported(procedure: Procedure) -> bool:
    """Return whether `procedure` works with the extension.

    The extension executes `SEARCH_PROCEDURES` itself. Other search and APOC procedures need
    boltproxy's tables.
    """
    name = procedure.signature.name.lower()
    if name.startswith("apoc."):
        return name.startswith("apoc.meta.")
    return name in SEARCH_PROCEDURES or procedure not in search.PROCEDURES


def _build_unsupported_stub(procedure: Procedure) -> Procedure:
    async def raise_unsupported_error(*_: object) -> ProcedureRows:
        raise UnsupportedByExtensionError(procedure.signature.name)

    return replace(procedure, body=raise_unsupported_error)
