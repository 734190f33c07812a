"""Create, list and drop graphs, and grant access to them. A graph is one PostgreSQL schema."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from boltproxy.errors import CypherArgumentError
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.quoting import quote_identifier
from boltproxy.store.graph import SCHEMA_PREFIX, get_table_names
from boltproxy.store.migrations.runner import GRAPH_FORMAT, lock_schema
from boltproxy.store.sources.table_names import TableNames

_MAX_NAME_BYTES = 63 - len(SCHEMA_PREFIX)  # PostgreSQL truncates a longer identifier
_READER_TABLES = (
    "rule",
    "declared_type",
    "declared_role",
    "declaration_state",
    "history",
    "history_setting",
    "provenance",
)
_WRITER_FUNCTIONS = (
    "append_change",
    "dangling",
    "count_attached",
    "try_lock_rules",
    "try_lock_tables",
    "add_rule",
    "drop_rule",
    "hold_declarations",
    "try_lock_declarations",
    "replace_declarations",
    "check_declared_nodes",
    "check_declared_relationships",
    "check_declared_type",
    "record_history",
)


async def list_graphs(connection: Connection) -> list[str]:
    result = await connection.execute(
        "SELECT schemaname FROM pg_tables "
        "WHERE tablename = 'graph_state' AND starts_with(schemaname, $1) ORDER BY 1",
        [SCHEMA_PREFIX],
    )
    return [schema.decode().removeprefix(SCHEMA_PREFIX) for schema in result.columns[0] if schema]


async def create_graph(connection: Connection, name: str) -> bool:
    """Create a graph owned by the role of `connection`. Returns False if `name` exists."""
    if not 0 < len(name.encode(errors="replace")) <= _MAX_NAME_BYTES:
        raise CypherArgumentError(
            f"Invalid database name '{name}': expected 1 to {_MAX_NAME_BYTES} bytes, got "
            f"{len(name.encode(errors='replace'))}."
        )
    tables = get_table_names(name)
    async with _hold_schema_lock(connection, tables):
        return await GRAPH_FORMAT.create(connection, tables)


async def drop_graph(connection: Connection, name: str) -> bool:
    """Drop the graph `name` and its data. Returns False if it does not exist."""
    tables = get_table_names(name)
    async with _hold_schema_lock(connection, tables):
        if name not in await list_graphs(connection):
            return False
        connection.defer("SET LOCAL client_min_messages = warning")
        await connection.execute(f"DROP SCHEMA {quote_identifier(tables.schema)} CASCADE")
        return True


async def grant_access(connection: Connection, tables: TableNames, role: str, write: bool) -> None:
    """Grant `role` read access, and grant or revoke write access according to `write`."""
    entity_tables = f"{tables.node}, {tables.relationship}"
    read_privileges = (
        f"USAGE ON SCHEMA {quote_identifier(tables.schema)}",
        f"SELECT ON {entity_tables}, {', '.join(map(tables.qualify_name, _READER_TABLES))}",
        f"EXECUTE ON FUNCTION {tables.qualify_name('read_changes')}",
    )
    write_privileges = (
        f"INSERT, UPDATE, DELETE ON {entity_tables}",
        f"INSERT, UPDATE ON {tables.qualify_name('provenance')}",
        f"USAGE ON SEQUENCE {tables.node}_id, {tables.relationship}_id",
        f"EXECUTE ON FUNCTION {', '.join(map(tables.qualify_name, _WRITER_FUNCTIONS))}",
    )
    grantee = quote_identifier(role)
    async with _hold_schema_lock(connection, tables):
        for privilege in (read_privileges + write_privileges) if write else read_privileges:
            connection.defer(f"GRANT {privilege} TO {grantee}")
        for privilege in () if write else write_privileges:
            connection.defer(f"REVOKE {privilege} FROM {grantee}")
        await connection.execute_pipeline(())


@asynccontextmanager
async def _hold_schema_lock(connection: Connection, tables: TableNames) -> AsyncIterator[None]:
    """Hold the graph's schema lock, in the caller's transaction or else in a new one."""
    if connection.in_transaction:
        await lock_schema(connection, tables)
        yield
        return
    connection.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
    try:
        await lock_schema(connection, tables)
        yield
        await connection.execute("COMMIT")
    finally:
        await connection.reset()
