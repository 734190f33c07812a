"""Append to, read and compact a graph's change log.

A position is a PostgreSQL snapshot, not a row number, so a reader also sees a transaction that
began early and committed late. While the server's snapshot is unchanged nothing has been committed,
and the log is not read.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final, Literal

import msgspec

from boltproxy.catalog.declarations import Declarations
from boltproxy.postgres.connection import Connection, SqlStatement
from boltproxy.store.change_log.change_record import ChangedEntities, CountDeltas, LoggedCounts
from boltproxy.store.schema.schema_objects import SchemaObject
from boltproxy.store.sources.encoding import encode_json
from boltproxy.store.sources.table_names import TableNames


class LogPosition(msgspec.Struct, frozen=True):
    """A snapshot that includes every transaction below `xmax` except those in `running`."""

    epoch: str = ""
    xmax: int = 0
    running: tuple[int, ...] = ()

    @property
    def xmin(self) -> int:
        return min(self.running, default=self.xmax)

    @property
    def snapshot(self) -> str:
        """The position in the text format of `pg_snapshot`."""
        return f"{self.xmin}:{self.xmax}:{','.join(map(str, sorted(self.running)))}"

    def is_before(self, other: LogPosition) -> bool:
        """Return whether `other` includes more transactions. Both must be of the same epoch."""
        return (self.xmax, -len(self.running)) < (other.xmax, -len(other.running))


class ChangeSet(msgspec.Struct):
    """The result of the SQL function `read_changes`: the changes since a log position."""

    position: LogPosition
    schema_version: int
    schema_hash: str = msgspec.field(name="shape")
    # Set if the reader must rebuild its catalog from these counts.
    compacted_counts: LoggedCounts | None = msgspec.field(name="totals")
    counts: list[LoggedCounts]
    changed_entities: list[ChangedEntities] = msgspec.field(name="touched")
    # Set, together with `declarations`, if either may have changed.
    schema_objects: tuple[SchemaObject, ...] | None = msgspec.field(name="rules")
    declarations: Declarations | None
    # The log was restored from another cluster and must be fully compacted.
    has_foreign_xids: bool = msgspec.field(name="foreign_ids")


NO_CHANGES: Final = b""  # the reply if nothing was committed since the position

type LogReply = ChangeSet | Literal[b""] | None

# Transaction ids arrive as strings.
_CHANGE_SET_DECODER = msgspec.json.Decoder(ChangeSet, strict=False)
_COUNTS_DECODER = msgspec.json.Decoder(LoggedCounts)


def format_integer_array(numbers: Iterable[int]) -> str:
    return f"{{{encode_json(list(numbers))[1:-1].decode()}}}"


def build_append_statement(
    tables: TableNames, counts: CountDeltas, changed_entities: ChangedEntities
) -> SqlStatement:
    sql = f"SELECT {tables.qualify_name('append_change')}($1, $2)"
    return SqlStatement(sql, (encode_json(counts.to_logged()), encode_json(changed_entities)))


async def fetch_changes(
    connection: Connection,
    tables: TableNames,
    since: LogPosition,
    *,
    with_entities: bool = False,
    extra_expression: str = "NULL",
) -> tuple[LogReply, bytes | None]:
    """Return the changes after `since` and the value of `extra_expression`, from one snapshot.

    This is the only reader of the log, for the catalog and, `with_entities`, for the caches. The
    first result is a `ChangeSet` or `NO_CHANGES`. It is None if the state of `connection` does not
    allow a reliable read, or if its role may not read the log.
    """
    # Snapshots are comparable only within an epoch, and a server restart closes the connection.
    is_comparable = connection.local_state.get((LogPosition, tables.schema)) == since.epoch
    result = await connection.execute(
        *_build_fetch_statement(tables, since, is_comparable, with_entities, extra_expression)
    )
    (reply,), (value,) = result.columns
    if not reply:
        return None if reply is None else NO_CHANGES, value
    change_set = _CHANGE_SET_DECODER.decode(reply)
    connection.local_state[LogPosition, tables.schema] = change_set.position.epoch
    return change_set, value


@lru_cache(maxsize=64)
def _build_fetch_statement(
    tables: TableNames,
    since: LogPosition,
    is_comparable: bool,
    with_entities: bool,
    extra_expression: str,
) -> SqlStatement:
    # A standby's snapshot does not list the running transactions.
    sql = (
        "SELECT CASE WHEN pg_is_in_recovery() THEN NULL "
        "WHEN pg_current_snapshot()::text = $1 THEN '' "
        f"ELSE {tables.qualify_name('read_changes')}($2, $3, $4, $5)::text END, "
        f"({extra_expression})"
    )
    snapshot = since.snapshot if is_comparable else None
    parameters = (
        snapshot,
        since.epoch,
        since.xmax,
        format_integer_array(since.running),
        with_entities,
    )
    return SqlStatement(sql, parameters)


async def publish_schema_hash(
    owner: Connection, tables: TableNames, expected_version: int, schema_hash: str
) -> bool:
    """Store `schema_hash` with the next version.

    Returns False if it is not at `expected_version`.
    """
    result = await owner.execute(
        f"UPDATE {tables.qualify_name('graph_state')} "
        "SET schema_version = schema_version + 1, shape = $2 WHERE schema_version = $1",
        (expected_version, schema_hash),
    )
    return result.affected_row_count == 1


async def find_compaction_boundary(
    owner: Connection, tables: TableNames, retained_count: int
) -> int | None:
    """Return the transaction id of the newest change before the latest `retained_count` rows."""
    result = await owner.execute(
        f"SELECT xid FROM {tables.qualify_name('change')} ORDER BY xid DESC OFFSET $1 LIMIT 1",
        [retained_count],
    )
    return int(result.columns[0][0] or 0) if result else None


async def compact_change_log(owner: Connection, tables: TableNames, below_xid: int | None) -> None:
    """Merge the changes below `below_xid` (None for all) into the compacted counts."""
    state_table, change_table = tables.qualify_name("graph_state"), tables.qualify_name("change")
    if below_xid is None:
        watermark, condition = "pg_snapshot_xmax(pg_current_snapshot())", "$1::xid8 IS NULL"
    else:
        watermark = "greatest(horizon, least($1::xid8, pg_snapshot_xmin(pg_current_snapshot())))"
        condition = "xid < (SELECT horizon FROM moved)"
    owner.defer("BEGIN ISOLATION LEVEL READ COMMITTED")
    owner.defer(f"SELECT FROM {state_table} FOR UPDATE")
    # One statement, so that the watermark covers every row visible to the DELETE.
    result = await owner.execute(
        f"WITH moved AS (UPDATE {state_table} SET horizon = {watermark} RETURNING horizon, "
        "totals), "
        f"gone AS (DELETE FROM {change_table} WHERE {condition} RETURNING counts) "
        "SELECT totals FROM moved UNION ALL SELECT counts FROM gone",
        [below_xid],
    )
    compacted_counts = CountDeltas.from_logged(
        _COUNTS_DECODER.decode(cell) for cell in result.columns[0] if cell
    )
    owner.defer(
        f"UPDATE {state_table} SET totals = $1", [encode_json(compacted_counts.to_logged())]
    )
    await owner.execute("COMMIT")
