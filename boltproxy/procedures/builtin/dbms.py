"""The server, database and user information that Cypher Shell and Browser request."""

from dataclasses import replace

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.builtin.show_command import ShowConvention, ShowFilter
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.procedures.server_context import ServerContext
from boltproxy.server_identity import (
    DEFAULT_DATABASE,
    NEO4J_VERSION,
    ROUTING_TTL_SECONDS,
    SYSTEM_DATABASE,
    build_routing_servers,
)
from boltproxy.store.graph import DatabaseNotFoundError
from boltproxy.values import Value
from boltproxy.values.types import BOOLEAN, INTEGER, MAP, STRING, ZONED_DATETIME, build_list_type

_STRINGS = build_list_type(STRING)
_REPLICA_COUNT_NAMES = (
    "currentPrimaries",
    "currentSecondaries",
    "requestedPrimaries",
    "requestedSecondaries",
)
_HISTORY_COLUMNS = {
    **{f"{name}Count": INTEGER for name in _REPLICA_COUNT_NAMES},
    **dict.fromkeys(("creationTime", "lastStartTime", "lastStopTime"), ZONED_DATETIME),
    "store": STRING,
    "lastCommittedTxn": INTEGER,
    "replicationLag": INTEGER,
}
_USER_COLUMNS = {
    "user": STRING,
    "roles": _STRINGS,
    "passwordChangeRequired": BOOLEAN,
    "suspended": BOOLEAN,
    "home": STRING,
}


@procedure(
    "SHOW DATABASES",
    {},
    {
        "name": STRING,
        "type": STRING,
        "aliases": _STRINGS,
        **dict.fromkeys(("access", "databaseID", "serverID", "address", "role"), STRING),
        "writer": BOOLEAN,
        **dict.fromkeys(("requestedStatus", "currentStatus", "statusMessage"), STRING),
        "default": BOOLEAN,
        "home": BOOLEAN,
        **_HISTORY_COLUMNS,
        "constituents": _STRINGS,
        "options": MAP,
    },
    ProcedureMode.DBMS,
    convention=ShowConvention(
        verbose_columns=("databaseID", "serverID", *_HISTORY_COLUMNS, "options"),
        unfiltered_columns=("default", "home"),
    ),
)
async def show_databases(context: ServerContext, show_filter: ShowFilter) -> list[NamedRow]:
    show_filter = replace(show_filter, names=[name.lower() for name in show_filter.names])
    return [
        {
            "name": name,
            "type": "system" if name == SYSTEM_DATABASE else "standard",
            "aliases": [],
            "access": "read-write",
            "databaseID": database_id,
            "address": context.current_transaction.server_address,
            "role": "primary",
            "writer": True,
            "requestedStatus": "online",
            "currentStatus": "online",
            "statusMessage": "",
            "default": name == DEFAULT_DATABASE,
            "home": name == DEFAULT_DATABASE,
            "currentPrimariesCount": 1,
            "currentSecondariesCount": 0,
            "store": "postgresql",
            "replicationLag": 0,
            "constituents": [],
            "options": {},
        }
        for name, database_id in sorted((await context.admin.fetch_database_ids()).items())
        if show_filter.matches_name(name)
        and (show_filter.filter == "ALL" or name == DEFAULT_DATABASE)
    ]


@procedure("SHOW USERS", {}, _USER_COLUMNS, ProcedureMode.DBMS, convention=ShowConvention())
async def show_users(context: ServerContext, _: ShowFilter) -> list[NamedRow]:
    return [
        _build_user_row(*user_entry)
        for user_entry in sorted((await context.admin.fetch_users()).items())
    ]


@procedure("SHOW CURRENT USER", {}, _USER_COLUMNS, ProcedureMode.DBMS, convention=ShowConvention())
async def show_current_user(context: ServerContext, _: ShowFilter) -> list[NamedRow]:
    return [_build_user_row(context.user, await context.admin.is_administrator())]


@procedure(
    "dbms.showCurrentUser",
    {},
    {"username": STRING, "roles": _STRINGS, "flags": _STRINGS},
    ProcedureMode.DBMS,
)
async def get_current_user(context: ServerContext) -> ProcedureRows:
    """Return the name and roles of the current user."""
    return [[context.user, _list_roles(await context.admin.is_administrator()), []]]


@procedure(
    "dbms.components",
    {},
    {"name": STRING, "versions": _STRINGS, "edition": STRING},
    ProcedureMode.DBMS,
)
async def list_components(context: ProcedureContext) -> ProcedureRows:
    """Return the Neo4j version and edition that this server emulates."""
    return [["Neo4j Kernel", [NEO4J_VERSION], "community"]]


@procedure(
    "dbms.licenseAgreementDetails",
    {},
    {"status": STRING, "daysLeftOnTrial": INTEGER, "totalTrialDays": INTEGER},
    ProcedureMode.DBMS,
)
async def get_license_agreement_details(context: ProcedureContext) -> ProcedureRows:
    """Report the license agreement as accepted, for Cypher Shell."""
    return [["yes", 0, 0]]


@procedure(
    "dbms.queryJmx",
    {"query": STRING},
    {"name": STRING, "description": STRING, "attributes": MAP},
    ProcedureMode.DBMS,
)
async def query_jmx(context: ProcedureContext, _query: str | None) -> ProcedureRows:
    """Return no rows, because the server has no JVM."""
    return ()


@procedure(
    "dbms.routing.getRoutingTable",
    {"context": MAP, "database": (STRING, None)},
    {"ttl": INTEGER, "servers": build_list_type(MAP)},
    ProcedureMode.DBMS,
)
async def get_routing_table(
    context: ServerContext, routing_context: dict[str, Value] | None, database: str | None
) -> ProcedureRows:
    """Return a routing table with this server as reader, writer and router."""
    name = (database or DEFAULT_DATABASE).lower()
    if name not in await context.admin.fetch_database_ids():
        raise DatabaseNotFoundError(name)
    address = (routing_context or {}).get("address") or context.current_transaction.server_address
    return [[ROUTING_TTL_SECONDS, build_routing_servers(address)]]


def _build_user_row(name: str, is_administrator: bool) -> NamedRow:
    return {"user": name, "roles": _list_roles(is_administrator), "passwordChangeRequired": False}


def _list_roles(is_administrator: bool) -> list[str]:
    return ["admin", "PUBLIC"] if is_administrator else ["PUBLIC"]
