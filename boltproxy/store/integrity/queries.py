"""Query helpers for the integrity checks."""

from collections.abc import AsyncIterator
from typing import Any

import msgspec

from boltproxy.postgres.connection import Connection
from boltproxy.store.write.transaction import get_cells

IntegrityMessages = AsyncIterator[str]


async def iter_rows(connection: Connection, sql: str) -> AsyncIterator[list[Any]]:
    """Yield the rows of `sql`, one batch in memory at a time. Column names must be unique."""
    stream = await connection.stream(f"SELECT to_json(found) FROM ({sql}) AS found")
    while result := await stream.fetch_batch():
        for cell in get_cells(result):
            yield list(msgspec.json.decode(cell).values())


def set_scan_method(connection: Connection, method: str) -> None:
    """Enable only the scan `method` (`seqscan`, `indexscan` or `bitmapscan`), where possible."""
    for candidate in ("seqscan", "indexscan", "bitmapscan"):
        connection.defer(f"SET LOCAL enable_{candidate} = {candidate == method}")
