"""Migrate a graph's or the server's schema to the storage format of this release.

`migrations/KIND/N` contains the SQL that migrates a schema from format N - 1 to N. A released
directory never changes: a new schema runs all migrations in order, and so is identical to a
migrated one.
"""

from dataclasses import dataclass
from importlib.resources import files

from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.quoting import quote_identifier
from boltproxy.status import Status
from boltproxy.store.sources.table_names import TableNames


async def lock_schema(connection: Connection, tables: TableNames) -> None:
    """Wait until no other transaction is creating, migrating or dropping the schema."""
    await connection.execute(
        "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [f"boltproxy {tables.schema}"]
    )


@dataclass(frozen=True, slots=True)
class StorageFormat:
    kind: str  # names the migration directory and the table `KIND_state`
    latest_version: int

    async def fetch_version(self, connection: Connection, tables: TableNames) -> int:
        """Return the schema's format version, or 0 if the schema has not been created."""
        state_table = f"{self.kind}_state"
        existing_tables = await connection.execute(
            # Without the cast to text, the parameter could be truncated and match another graph.
            "SELECT FROM pg_tables WHERE schemaname = $1::text AND tablename = $2",
            (tables.schema, state_table),
        )
        if not existing_tables:
            return 0
        result = await connection.execute(f"SELECT format FROM {tables.qualify_name(state_table)}")
        return int(result.columns[0][0] or 0)

    async def create(self, connection: Connection, tables: TableNames) -> bool:
        """Create the schema. Returns False if it exists.

        The caller must be in a transaction and must have called `lock_schema`.
        """
        if await self.fetch_version(connection, tables):
            return False
        # An administrator may have created the schema for a role without that privilege.
        schema_exists_sql = "SELECT FROM pg_namespace WHERE nspname = $1"
        if not await connection.execute(schema_exists_sql, [tables.schema]):
            connection.defer(f"CREATE SCHEMA {quote_identifier(tables.schema)}")
        await self._run_migrations(connection, tables, 0)
        return True

    async def migrate(self, connection: Connection, tables: TableNames) -> bool:
        """Run pending migrations in a separate transaction. Returns False if there is no schema."""
        stored_version = await self.fetch_version(connection, tables)
        if stored_version not in (0, self.latest_version):
            connection.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
            await lock_schema(connection, tables)
            if stored_version := await self.fetch_version(connection, tables):
                await self._run_migrations(connection, tables, stored_version)
            await connection.execute("COMMIT")
        return stored_version > 0

    async def _run_migrations(
        self, connection: Connection, tables: TableNames, stored_version: int
    ) -> None:
        if stored_version > self.latest_version:
            raise StatusError(
                f"The schema {quote_identifier(tables.schema)} has storage format "
                f"{stored_version}, and this "
                f"release of boltproxy reads up to format {self.latest_version}. Upgrade "
                "boltproxy.",
                status=Status.EXECUTION_FAILED,
            )
        # The functions capture this path; listing pg_temp last stops a caller shadowing a table.
        connection.defer(f"SET LOCAL search_path = {quote_identifier(tables.schema)}, pg_temp")
        for version in range(stored_version + 1, self.latest_version + 1):
            directory = files(__package__) / self.kind / str(version)
            for script in sorted(directory.iterdir(), key=lambda entry: entry.name):
                await connection.execute_script(script.read_text(encoding="utf-8"))
        await connection.execute(f"UPDATE {self.kind}_state SET format = $1", [self.latest_version])


GRAPH_FORMAT = StorageFormat("graph", latest_version=1)
SERVER_FORMAT = StorageFormat("server", latest_version=1)
