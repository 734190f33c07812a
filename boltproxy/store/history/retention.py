"""The history retention setting, and periodic pruning. All writes require the owner role."""

from boltproxy.errors import CypherArgumentError
from boltproxy.postgres.connection import Connection
from boltproxy.store.sources.table_names import TableNames

_MAX_RETENTION_DAYS = 1_000_000


async def fetch_history_retention(connection: Connection, tables: TableNames) -> float | None:
    """Return the retention in days. None, the default, means unlimited."""
    result = await connection.execute(
        f"SELECT retention_days FROM {tables.qualify_name('history_setting')}"
    )
    days = result.columns[0][0]
    return None if days is None else float(days)


async def set_history_retention(owner: Connection, tables: TableNames, days: float | None) -> None:
    if days is not None and not 0 <= days <= _MAX_RETENTION_DAYS:
        raise CypherArgumentError(
            f"History retention must be 0 to {_MAX_RETENTION_DAYS:,} days, got {days}."
        )
    await owner.execute(
        f"UPDATE {tables.qualify_name('history_setting')} SET retention_days = $1",
        [None if days is None else str(days)],
    )


async def prune_history(owner: Connection, tables: TableNames, days: float) -> int:
    """Delete the versions not needed for the last `days` days, and return their count."""
    result = await owner.execute(
        f"SELECT {tables.qualify_name('prune_history')}(now() - $1::float8 * interval '24 hours')",
        [str(days)],
    )
    return int(result.columns[0][0] or 0)


async def prune_expired_records(owner: Connection, tables: TableNames) -> None:
    """Prune history by the retention setting, and delete the provenance of deleted entities."""
    if (days := await fetch_history_retention(owner, tables)) is not None:
        await prune_history(owner, tables, days)
    await owner.execute(
        f"DELETE FROM {tables.qualify_name('provenance')} "
        f"WHERE NOT {tables.qualify_name('is_visible')}(entity, id)"
    )
