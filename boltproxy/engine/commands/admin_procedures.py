"""The `og.*` procedures for roles, settings and the audit log.

Their changes commit and roll back with the caller's transaction.
"""

import msgspec

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.engine.query_context import QueryContext
from boltproxy.errors import CypherArgumentError, UnsupportedFeatureError
from boltproxy.executor.procedure import ProcedureRows
from boltproxy.limits.limits import Limits, merge_limits
from boltproxy.limits.option_parsing import check_known_name, parse_options
from boltproxy.limits.server_limits import ServerLimits
from boltproxy.postgres.connection import Connection
from boltproxy.procedures.og_convention import OG
from boltproxy.procedures.registry import CallBatch, NamedRow, list_procedures, procedure
from boltproxy.server_identity import SYSTEM_DATABASE
from boltproxy.store.admin import access, server_tables
from boltproxy.store.admin import audit as stored_audit
from boltproxy.store.history import retention
from boltproxy.values import Value
from boltproxy.values.types import ANY, FLOAT, INTEGER, MAP, STRING, ZONED_DATETIME

_MAX_ROLE_NAME_LENGTH = 200
_HISTORY_RETENTION_KEY = "history_retention_days"


class _DatabaseSettings(msgspec.Struct):
    history_retention_days: float | None = None


@procedure(
    "og.create_role", {"name": STRING, "limits": MAP}, {}, ProcedureMode.WRITE, convention=OG
)
async def create_role(context: QueryContext, name: str, limits: dict[str, Value]) -> None:
    """Define a named set of limits, or replace the existing one."""
    admin = context.admin
    await admin.require_administrator()
    if not 0 < len(name) <= _MAX_ROLE_NAME_LENGTH:
        raise CypherArgumentError(
            f"A role's name must have 1 to {_MAX_ROLE_NAME_LENGTH} characters, got {len(name)}."
        )
    document = msgspec.to_builtins(parse_options("limit", limits, Limits))
    owner = await admin.acquire_config_connection()
    if not await server_tables.put_role(owner, name, document, replace=False):
        await admin.require_unlimited_administrator()
        await server_tables.put_role(owner, name, document, replace=True)


@procedure("og.drop_role", {"name": STRING}, {}, ProcedureMode.WRITE, convention=OG)
async def drop_role(context: QueryContext, name: str) -> None:
    """Remove a role and its assignments to users."""
    owner = await _acquire_owner_connection(context)
    check_known_name("role", name, await server_tables.fetch_roles(owner))
    await server_tables.drop_role(owner, name)


@procedure(
    "og.assign_role", {"user": STRING, "name": STRING}, {}, ProcedureMode.WRITE, convention=OG
)
async def assign_role(context: QueryContext, user: str, name: str) -> None:
    """Assign a role to every login of a user, replacing any previous role."""
    owner = await _acquire_owner_connection(context)
    check_known_name("role", name, await server_tables.fetch_roles(owner))
    if user in (context.user, context.monitor.session_limits.user):
        raise CypherArgumentError(
            f"Cannot assign role '{name}' to yourself, because you could not remove it. Use "
            "og.apply_role, which applies to this connection only."
        )
    if not await access.is_existing_role(owner, user):
        check_known_name("user", user, await access.list_users(owner, owner.user))
    await server_tables.assign_role(owner, user, name)


@procedure(
    "og.apply_role",
    {"name": STRING},
    {"role": STRING, "applied": MAP},
    ProcedureMode.DBMS,
    convention=OG,
)
async def apply_role(context: QueryContext, name: str) -> NamedRow:
    """Add a role's limits to this connection's, from its next query until it logs off."""
    async with context.admin.borrow_read_connection() as owner:
        roles = await server_tables.fetch_roles(owner)
    check_known_name("role", name, roles)
    monitor = context.monitor
    session_limits = monitor.session_limits
    session_limits.applied_limits = merge_limits(
        session_limits.applied_limits, parse_options("limit", roles[name], Limits)
    )
    effective_limits = monitor.limit_registry.get_limits(session_limits, context.user)
    return {"role": name, "applied": msgspec.to_builtins(effective_limits)}


@procedure(
    "og.set_setting", {"key": STRING, "value": (ANY, None)}, {}, ProcedureMode.WRITE, convention=OG
)
async def set_setting(context: QueryContext, key: str, value: Value) -> None:
    """Change a setting for every proxy. Null restores its default."""
    owner = await _acquire_owner_connection(context)
    check_known_name("setting", key, (*ServerLimits.__struct_fields__, _HISTORY_RETENTION_KEY))
    if key == _HISTORY_RETENTION_KEY:
        if not context.backend.stores_history:
            raise UnsupportedFeatureError(f"{key} with the {context.engine} engine")
        days = parse_options("setting", {key: value}, _DatabaseSettings).history_retention_days
        await retention.set_history_retention(owner, context.transaction.graph.tables, days)
        return
    if value is not None:
        value = getattr(parse_options("setting", {key: value}, ServerLimits), key)
    await server_tables.put_setting(owner, key, value)


@procedure(
    "og.settings",
    {},
    {"key": STRING, "value": ANY},
    ProcedureMode.DBMS,
    convention=OG,
    batched=True,
)
async def list_settings(context: QueryContext, calls: CallBatch) -> list[ProcedureRows]:
    """List the current settings."""
    values = msgspec.structs.asdict(context.monitor.limit_registry.server_limits)
    if context.backend.stores_history and context.database != SYSTEM_DATABASE:
        async with context.admin.borrow_read_connection() as owner:
            tables = context.transaction.graph.tables
            values[_HISTORY_RETENTION_KEY] = await retention.fetch_history_retention(owner, tables)
    return [sorted(values.items()) for _ in calls]


@procedure(
    "og.audit",
    {"limit": (INTEGER, 100)},
    {
        "at": ZONED_DATETIME,
        "principal": STRING,
        "lang": STRING,
        "query": STRING,
        "rows_out": INTEGER,
        "duration_ms": FLOAT,
        "error_code": STRING,
    },
    ProcedureMode.DBMS,
    convention=OG,
    batched=True,
)
async def list_audit_entries(context: QueryContext, calls: CallBatch) -> list[ProcedureRows]:
    """List the latest queries on this database: your own, or all for an administrator."""
    admin = context.admin
    principal = None if await admin.is_administrator() else context.user
    await context.monitor.limit_registry.audit_log.flush()
    results: list[ProcedureRows] = []
    for (limit,) in calls:
        if limit < 0:
            raise CypherArgumentError(f"The limit of og.audit cannot be negative, got {limit}.")
        async with admin.borrow_read_connection() as owner:
            entries = await stored_audit.fetch_latest_entries(
                owner, context.database, principal, limit
            )
        results.append(
            [
                (timestamp, user, "cypher", *other_columns)
                for timestamp, user, *other_columns in entries
            ]
        )
    return results


async def _acquire_owner_connection(context: QueryContext) -> Connection:
    await context.admin.require_unlimited_administrator()
    return await context.admin.acquire_config_connection()


PROCEDURES = list_procedures(__name__)
