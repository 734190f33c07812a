"""CREATE, ALTER and DROP for databases and users. Each returns its system update count.

The commands run as the proxy's own role, after a check that the caller is a member of it. Only a
change of the caller's own password runs as the caller.
"""

import re
from collections.abc import Mapping
from functools import partial

from boltproxy.cypher import ast
from boltproxy.engine.admin_transaction import AdminTransaction
from boltproxy.engine.invalidation_log import InvalidationEvent, InvalidationKind
from boltproxy.engine.statement_routing import AdministrationCommand
from boltproxy.errors import (
    CypherArgumentError,
    CypherTypeError,
    StatusError,
    UnsupportedFeatureError,
)
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.logins import MAX_NAME_BYTES, Credentials, UnauthorizedError
from boltproxy.server_identity import SYSTEM_DATABASE
from boltproxy.status import Status
from boltproxy.store.admin import access
from boltproxy.store.graph import DatabaseNotFoundError
from boltproxy.store.graph_ddl import drop_graph
from boltproxy.values import Value
from boltproxy.values.types import infer_value_type

_DATABASE_NAME_PATTERN = re.compile(r"(?!system)[a-z0-9][a-z0-9.-]+[a-z0-9]")
_USER_NAME_PATTERN = re.compile(rf"(?!pg_|(public|none)$)((?![,:])[!-~]){{1,{MAX_NAME_BYTES}}}")
_MIN_PASSWORD_LENGTH = 8


async def execute_admin_command(
    admin: AdminTransaction, command: AdministrationCommand, parameters: Mapping[str, Value]
) -> int:
    resolve_string = partial(_resolve_string, parameters)
    if isinstance(command, ast.CreateDatabase):
        return await _create_database(admin, resolve_string(command.name).lower(), command)
    if isinstance(command, ast.DropDatabase):
        return await _drop_database(admin, resolve_string(command.name).lower(), command.if_exists)
    if admin.accounts.logins.is_single_login:
        raise UnsupportedFeatureError(
            "managing users in single-login mode (--auth with --postgres). Omit --auth to manage "
            "users"
        )
    if isinstance(command, ast.AlterCurrentUser):
        return await _change_password(
            admin, resolve_string(command.old_password), resolve_string(command.new_password)
        )
    name = resolve_string(command.name)
    if isinstance(command, ast.DropUser):
        return await _drop_user(admin, name, command.if_exists)
    if command.change_required:
        raise UnsupportedFeatureError("CHANGE REQUIRED: PostgreSQL cannot force a password change")
    if isinstance(command, ast.CreateUser):
        return await _create_user(admin, name, resolve_string(command.password), command)
    password = None if command.password is None else resolve_string(command.password)
    return await _alter_user(admin, name, password, command.if_exists)


async def _acquire_owner_connection(admin: AdminTransaction) -> Connection:
    await admin.require_unlimited_administrator()
    owner = await admin.acquire_write_connection(admin.accounts.administrator)
    await access.lock_access_changes(owner)
    return owner


async def _create_database(admin: AdminTransaction, name: str, command: ast.CreateDatabase) -> int:
    owner = await _acquire_owner_connection(admin)
    if command.options:
        raise UnsupportedFeatureError(f"OPTIONS for a database. Create '{name}' without them.")
    if name == SYSTEM_DATABASE and command.if_not_exists:
        return 0
    if not _DATABASE_NAME_PATTERN.fullmatch(name):
        raise CypherArgumentError(
            f"Database name '{name}' is not valid. It must have 3 or more ASCII letters, digits, "
            "dots "
            "and dashes, with a letter or digit at each end, and may not start with 'system'."
        )
    if command.replace:
        _terminate_database_transactions(admin, name)
    update_count = await access.create_shared_graph(owner, name, command.replace)
    if not update_count and not command.if_not_exists:
        raise StatusError(
            f"Failed to create the specified database '{name}': Database already exists.",
            status=Status.EXISTING_DATABASE_FOUND,
        )
    if update_count:
        admin.pending_events.append(InvalidationEvent(InvalidationKind.DATABASE_REPLACED, name))
    return update_count


async def _drop_database(admin: AdminTransaction, name: str, if_exists: bool) -> int:
    owner = await _acquire_owner_connection(admin)
    if name == SYSTEM_DATABASE:
        raise StatusError("Not allowed to delete system database.", status=Status.FORBIDDEN)
    _terminate_database_transactions(admin, name)
    is_dropped = await drop_graph(owner, name)
    if not is_dropped and not if_exists:
        raise DatabaseNotFoundError(name)
    admin.pending_events.append(InvalidationEvent(InvalidationKind.DATABASE_REPLACED, name))
    return int(is_dropped)


def _terminate_database_transactions(admin: AdminTransaction, database: str) -> None:
    """Terminate the transactions on `database`, whose locks would block a DROP."""
    admin.publish_event(InvalidationEvent(InvalidationKind.DATABASE_DROP_PENDING, database))


async def _create_user(
    admin: AdminTransaction, name: str, password: str, command: ast.CreateUser
) -> int:
    owner = await _acquire_owner_connection(admin)
    if not _USER_NAME_PATTERN.fullmatch(name):
        raise CypherArgumentError(
            f"Username '{name}' is not valid. It must have 1 to {MAX_NAME_BYTES} ASCII characters, "
            "none of them ',', ':' or white space. PostgreSQL reserves 'public', 'none' and "
            "'pg_...'."
        )
    _check_password(name, password)
    dropped_count = await _drop_user(admin, name, if_exists=True) if command.replace else 0
    if not await access.is_existing_role(owner, name):
        await access.create_user(owner, name, password)
        return dropped_count + 1
    if command.if_not_exists:
        return 0
    raise CypherArgumentError(f"Failed to create the specified user '{name}': User already exists.")


async def _alter_user(
    admin: AdminTransaction, name: str, password: str | None, if_exists: bool
) -> int:
    if name == admin.caller.user:
        await admin.require_administrator()
        return 1 if password is None else await _set_own_password(admin, password)
    owner = await _acquire_owner_connection(admin)
    if not await _check_managed_user(owner, name, "alter", if_exists):
        return 0
    if password is not None:
        await _set_password(admin, owner, name, password)
    return 1


async def _drop_user(admin: AdminTransaction, name: str, if_exists: bool) -> int:
    owner = await _acquire_owner_connection(admin)
    if name == admin.caller.user:
        raise CypherArgumentError(
            f"Failed to delete the specified user '{name}': Deleting yourself is not allowed."
        )
    if not await _check_managed_user(owner, name, "delete", if_exists):
        return 0
    await access.drop_user(owner, name)
    admin.pending_events.append(InvalidationEvent(InvalidationKind.USER_DROPPED, name))
    return 1


async def _check_managed_user(owner: Connection, name: str, verb: str, if_exists: bool) -> bool:
    """Return whether user `name` exists. Raise an error if CREATE USER did not create it.

    A missing user raises an error unless `if_exists` is true.
    """
    user = (await access.list_users(owner, owner.user)).get(name)
    message_prefix = f"Failed to {verb} the specified user '{name}'"
    if user is None and not if_exists:
        raise CypherArgumentError(f"{message_prefix}: User does not exist.")
    if user and not user.is_managed:
        raise StatusError(
            f"{message_prefix}: CREATE USER did not create this role, so manage it in PostgreSQL.",
            status=Status.FORBIDDEN,
        )
    return user is not None


async def _change_password(admin: AdminTransaction, old_password: str, new_password: str) -> int:
    user = admin.caller.user
    message_prefix = f"User '{user}' failed to alter their own password"
    try:
        await admin.accounts.authenticate_user(user, old_password)
    except UnauthorizedError:
        raise CypherArgumentError(f"{message_prefix}: Invalid principal or credentials.") from None
    if old_password == new_password:
        raise CypherArgumentError(
            f"{message_prefix}: Old password and new password cannot be the same."
        )
    return await _set_own_password(admin, new_password)


async def _set_own_password(admin: AdminTransaction, password: str) -> int:
    caller = admin.caller
    if caller.is_impersonated or caller.user == admin.accounts.administrator.name:
        raise StatusError(
            f"User '{caller.user}' cannot change their own password, because they are "
            "impersonated or are the role in boltproxy's own URL.",
            status=Status.FORBIDDEN,
        )
    await _set_password(
        admin, await admin.acquire_write_connection(caller.role), caller.user, password
    )
    return 1


async def _set_password(
    admin: AdminTransaction, connection: Connection, user: str, password: str
) -> None:
    _check_password(user, password)
    await access.set_password(connection, user, password)
    admin.pending_events.append(InvalidationEvent(InvalidationKind.PASSWORD_CHANGED, user))


def _check_password(user: str, password: str) -> None:
    if len(password) < _MIN_PASSWORD_LENGTH:
        raise CypherArgumentError(f"A password must be at least {_MIN_PASSWORD_LENGTH} characters.")
    if not Credentials(user, password).is_well_formed():
        raise CypherArgumentError("A password cannot contain a NUL character or a lone surrogate.")


def _resolve_string(parameters: Mapping[str, Value], operand: str | ast.Parameter) -> str:
    if isinstance(operand, str):
        return operand
    value = parameters[operand.name]
    if type(value) is not str:  # the value may be a password, so report only its type
        raise CypherTypeError(
            f"${operand.name} must be a STRING, not {infer_value_type(value).name}"
        )
    return value
