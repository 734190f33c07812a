"""The roles and settings shared by all graphs, in a separate schema that the owner manages.

They are stored as JSON, which the engine interprets.
"""

import msgspec

from boltproxy.postgres.connection import Connection
from boltproxy.store.migrations.runner import SERVER_FORMAT, lock_schema
from boltproxy.store.sources.encoding import encode_json
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.transaction import get_cells
from boltproxy.values import Value

SERVER_TABLES = TableNames("boltproxy_server")

_ROLE_TABLE, _ASSIGNMENT_TABLE, _SETTING_TABLE = map(
    SERVER_TABLES.qualify_name, ("role", "assignment", "setting")
)

JsonDocument = dict[str, Value]


class ServerConfiguration(msgspec.Struct):
    limits: dict[str, JsonDocument]  # by user
    settings: JsonDocument


async def create_server_tables(owner: Connection) -> None:
    """Create the server tables, or migrate the existing ones."""
    owner.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
    await lock_schema(owner, SERVER_TABLES)
    await SERVER_FORMAT.create(owner, SERVER_TABLES)
    await owner.execute("COMMIT")
    await SERVER_FORMAT.migrate(owner, SERVER_TABLES)


async def fetch_configuration(owner: Connection) -> ServerConfiguration:
    result = await owner.execute(
        f"""SELECT json_build_object(
            'limits', (SELECT coalesce(json_object_agg(username, limits), '{{}}')
                       FROM {_ASSIGNMENT_TABLE} a JOIN {_ROLE_TABLE} r ON r.name = a.role),
            'settings', (SELECT coalesce(json_object_agg(key, value), '{{}}')
                FROM {_SETTING_TABLE}))"""
    )
    return msgspec.json.decode(get_cells(result)[0], type=ServerConfiguration)


async def fetch_roles(owner: Connection) -> dict[str, JsonDocument]:
    result = await owner.execute(f"SELECT name, limits FROM {_ROLE_TABLE}")
    rows = zip(get_cells(result, 0), get_cells(result, 1), strict=True)
    return {name.decode(): msgspec.json.decode(limits) for name, limits in rows}


async def put_role(owner: Connection, name: str, limits: JsonDocument, replace: bool) -> bool:
    """Store the role `name`. Returns False if it exists and `replace` is false."""
    action = "UPDATE SET limits = excluded.limits" if replace else "NOTHING"
    result = await owner.execute(
        f"INSERT INTO {_ROLE_TABLE} VALUES ($1, $2) ON CONFLICT (name) DO {action}",
        (name, encode_json(limits)),
    )
    return result.affected_row_count == 1


async def drop_role(owner: Connection, name: str) -> None:
    await owner.execute(f"DELETE FROM {_ROLE_TABLE} WHERE name = $1", [name])


async def assign_role(owner: Connection, user: str, name: str) -> None:
    await owner.execute(
        f"INSERT INTO {_ASSIGNMENT_TABLE} VALUES ($1, $2) "
        "ON CONFLICT (username) DO UPDATE SET role = excluded.role",
        (user, name),
    )


async def put_setting(owner: Connection, key: str, value: Value) -> None:
    """Store the setting `key`, or delete it if `value` is None."""
    if value is None:
        await owner.execute(f"DELETE FROM {_SETTING_TABLE} WHERE key = $1", [key])
        return
    await owner.execute(
        f"INSERT INTO {_SETTING_TABLE} VALUES ($1, $2) "
        "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
        (key, encode_json(value)),
    )
