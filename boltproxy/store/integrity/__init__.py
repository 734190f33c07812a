"""Verify a graph's integrity in one read-only snapshot, without blocking writers.

Each check yields one message per integrity error. The checks cover the rows, the indexes, the
constraints and declarations, and the catalog's counts.
"""

from collections.abc import AsyncIterator

import msgspec

from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection, PostgresError
from boltproxy.postgres.quoting import quote_identifier
from boltproxy.status import Status
from boltproxy.store.graph import DatabaseNotFoundError, get_table_names
from boltproxy.store.integrity import constraints, counts, entities, indexes
from boltproxy.store.migrations.runner import GRAPH_FORMAT
from boltproxy.store.sources.table_names import TableNames

_CHECKS = {
    "relationships": entities.check_endpoints,
    "labels": entities.check_labels,
    "ids": entities.check_sequences,
    "values": entities.check_values,
    "indexes": indexes.check_index_definitions,
    "index entries": indexes.check_index_entries,
    "label index": indexes.check_label_index,
    "constraints": constraints.check_constraints,
    "triggers": constraints.check_triggers,
    "declarations": constraints.check_declarations,
    "catalog": counts.check_counts,
}
_SETTINGS = {
    "row_security": "off",  # fail if a policy would hide a row
    "statement_timeout": "0",
    # The tables are authoritative, so only the checks that enable index scans read an index.
    "enable_seqscan": "on",
    "enable_indexscan": "off",
    "enable_bitmapscan": "off",
}
# Not a permission error or an outage.
_CORRUPTION_STATUSES = (Status.EXECUTION_FAILED, Status.ARGUMENT_ERROR)


async def find_integrity_errors(connection: Connection, name: str) -> AsyncIterator[str]:
    """Yield a message for each integrity error in the graph `name`.

    The role of `connection` must be the graph's owner or a member of that role.
    """
    tables = get_table_names(name)
    await _require_latest_format(connection, tables, name)
    # Behind a pooler, other send methods run a query first, which fixes the isolation level.
    await connection.execute_script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    for setting, value in _SETTINGS.items():
        connection.defer(f"SET LOCAL {setting} = {value}")
    connection.defer(f"SET LOCAL search_path = {quote_identifier(tables.schema)}, pg_temp")
    # Lock before taking the snapshot, so that no index in the snapshot can be dropped.
    connection.defer("LOCK node, relationship IN ACCESS SHARE MODE")
    await connection.execute("SAVEPOINT unchanged")
    for check_name, check in _CHECKS.items():
        try:
            async for message in check(connection, tables):
                yield f"{check_name}: {message}"
        except (PostgresError, msgspec.ValidationError) as error:
            if isinstance(error, PostgresError) and error.status not in _CORRUPTION_STATUSES:
                raise
            yield f"{check_name}: Check failed on corrupt data: {error}"
        await connection.execute("ROLLBACK TO unchanged")
    await connection.reset()


async def _require_latest_format(connection: Connection, tables: TableNames, name: str) -> None:
    stored_version = await GRAPH_FORMAT.fetch_version(connection, tables)
    if not stored_version:
        raise DatabaseNotFoundError(name)
    if stored_version != GRAPH_FORMAT.latest_version:
        raise StatusError(
            f"The database '{name}' has storage format {stored_version}, and this release of "
            f"boltproxy checks only format {GRAPH_FORMAT.latest_version}. Run the check with the "
            "release that serves the database."
        )
