"""Append to, read and prune the audit log, as the owner."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from boltproxy.postgres.connection import Connection
from boltproxy.store.admin.server_tables import SERVER_TABLES
from boltproxy.store.history.versions import build_microseconds_sql, convert_microseconds
from boltproxy.store.sources.encoding import encode_json
from boltproxy.store.write.transaction import get_cells
from boltproxy.values import DateTime

_BATCH_TABLE = SERVER_TABLES.qualify_name("audit_batch")
_EPOCH = "timestamptz 'epoch'"

AuditAuthor = tuple[str, str, str]  # database, principal, login
# Start time, masked text, row count, duration and error code. Times are in microseconds.
AuditedQuery = tuple[int, str, int, int, str | None]


class AuditEntry(NamedTuple):
    started_at: DateTime
    principal: str
    query: str
    rows_out: int
    duration_ms: float
    error_code: str | None


async def append_audit_entries(
    owner: Connection, queries: Mapping[AuditAuthor, Sequence[AuditedQuery]]
) -> None:
    await owner.execute(
        f"""INSERT INTO {_BATCH_TABLE}
        SELECT author[1], author[2], author[3], {_EPOCH} + first * interval '1 microsecond',
               {_EPOCH} + last * interval '1 microsecond', size, queries, entries
        FROM json_to_recordset($1) AS batch(author text[], first bigint, last bigint,
                                            size integer, queries text[], entries json)""",
        [encode_json(list(_build_batches(queries)))],
    )


async def fetch_latest_entries(
    owner: Connection, database: str, principal: str | None, limit: int
) -> list[AuditEntry]:
    """Return up to `limit` entries of `principal` (None for all), newest first."""
    condition = "database = $1 AND " + (
        "$2::text IS NULL" if principal is None else "principal = $2"
    )
    result = await owner.execute(
        f"""SELECT json_build_array(
            {build_microseconds_sql("at")}, principal, query, rows_out, duration_ms, error_code)
        FROM {SERVER_TABLES.qualify_name("audit")} WHERE {condition} AND batch_last_at >= (
            SELECT min(first_at) FROM (
                SELECT first_at,
                    sum(size) OVER (ORDER BY last_at DESC ROWS UNBOUNDED PRECEDING) - size AS newer
                FROM {_BATCH_TABLE} WHERE {condition} ORDER BY last_at DESC LIMIT $3) AS latest
            WHERE newer < $3)
        ORDER BY at DESC LIMIT $3""",
        (database, principal, limit),
    )
    decode = msgspec.json.Decoder(tuple[int, str, str, int, float, str | None]).decode
    return [
        AuditEntry(convert_microseconds(row[0]), *row[1:]) for row in map(decode, get_cells(result))
    ]


async def prune_audit_log(owner: Connection, days: float) -> None:
    await owner.execute(
        f"DELETE FROM {_BATCH_TABLE} WHERE last_at < now() - $1::float8 * interval '24 hours'",
        [str(days)],
    )


def _build_batches(
    queries: Mapping[AuditAuthor, Sequence[AuditedQuery]],
) -> Iterator[dict[str, object]]:
    for author, author_queries in queries.items():
        start_times = [query[0] for query in author_queries]
        first_start, last_start = min(start_times), max(start_times)
        text_indexes: dict[str, int] = {}
        entries = [
            (
                started_at - first_start,
                text_indexes.setdefault(text, len(text_indexes)),
                row_count,
                duration,
                error_code,
            )
            for started_at, text, row_count, duration, error_code in author_queries
        ]
        bounds = {"first": first_start, "last": last_start, "size": len(author_queries)}
        yield {"author": author, **bounds, "queries": list(text_indexes), "entries": entries}
