"""Enable, disable and read entity history.

The commit writes the versions (see `commit_checks`). They are read as the user, so row-level
security determines which entities' history is visible.
"""

from collections.abc import Sequence
from typing import NamedTuple

from boltproxy.catalog.statistics import EntityKind
from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.postgres.connection import Connection
from boltproxy.status import Status
from boltproxy.store.schema import schema_ddl
from boltproxy.store.sources.encoding import decode_properties, encode_json
from boltproxy.store.sources.properties import check_label
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.transaction import get_cells, get_integers
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import DateTime, Value

# The elements of $1, a JSON array of objects, as rows with a zero-based index.
REQUESTED_ENTITIES = (
    "(SELECT ordinal - 1 AS ordinal, (item ->> 'id')::bigint AS id, item ->> 'entity' AS entity, "
    "item "
    "FROM jsonb_array_elements($1) WITH ORDINALITY AS items(item, ordinal)) AS requested"
)

_MAX_CLOCK_SKEW_MICROSECONDS = 60_000_000  # tolerance for a client clock that is ahead
_RETENTION_HINT = (
    "History is recorded only while og.enable_history is in effect for the type, and retained "
    "until it is pruned."
)


class EntityReference(NamedTuple):
    """The kind and id of an entity, which need not exist."""

    entity: EntityKind
    id: int

    def __str__(self) -> str:
        return f"{self.entity.title()}({self.id})"


class EntityVersion(NamedTuple):
    recorded_at: DateTime
    op: str  # i, u or d
    properties: dict[str, Value]  # for d, the properties before the deletion


def build_microseconds_sql(column: str) -> str:
    """Return SQL that converts the timestamp `column` to microseconds since the epoch."""
    return f"(extract(epoch FROM {column}) * 1000000)::bigint"


def convert_microseconds(microseconds: int) -> DateTime:
    seconds, remainder = divmod(microseconds, 1_000_000)
    return DateTime(seconds, remainder * 1000, 0)


async def require_administrator(writer: GraphWriter) -> None:
    """Raise unless the role may manage history. PostgreSQL checks only after the lock wait."""
    function = writer.graph.tables.qualify_name("set_recorded")
    if not await writer.connection.execute(
        "SELECT WHERE has_function_privilege($1, 'EXECUTE')", [f"{function}(text[])"]
    ):
        raise StatusError(
            f"Only an administrator may manage history in the database '{writer.graph.name}'.",
            status=Status.FORBIDDEN,
        )


async def set_history_enabled(writer: GraphWriter, name: str, enabled: bool) -> None:
    """Enable or disable history for the label or type `name`, as of this transaction's commit."""
    check_label(name)
    if (name in writer.declarations.history_names) == enabled:
        return
    await schema_ddl.lock_declarations(writer)
    history_names, function = (
        writer.declarations.history_names,
        writer.graph.tables.qualify_name("set_recorded"),
    )
    writer.connection.defer(
        f"SELECT {function}(ARRAY(SELECT jsonb_array_elements_text($1)))",
        [encode_json(history_names | {name} if enabled else history_names - {name})],
    )
    await schema_ddl.reload_declarations(writer)


async def fetch_versions(
    connection: Connection, tables: TableNames, references: Sequence[EntityReference]
) -> list[list[EntityVersion]]:
    """Return the versions of each entity in `references`, newest first."""
    result = await connection.execute(
        f"SELECT ordinal, {build_microseconds_sql('recorded_at')}, op, properties, embeddings FROM "
        f"{REQUESTED_ENTITIES}, "
        f"LATERAL (SELECT * FROM {tables.qualify_name('history')} "
        "WHERE id = requested.id AND entity = requested.entity AND op <> 'e' OFFSET 0) AS version "
        "ORDER BY ordinal, recorded_at",
        [encode_json([reference._asdict() for reference in references])],
    )
    versions_by_entity: list[list[EntityVersion]] = [[] for _ in references]
    states = decode_properties(*result.columns[3:])
    rows = zip(
        get_integers(result), get_integers(result, 1), get_cells(result, 2), states, strict=True
    )
    for index, timestamp, op, properties in rows:
        if op == b"d" and versions_by_entity[index]:
            properties = versions_by_entity[index][-1].properties
        versions_by_entity[index].append(
            EntityVersion(
                convert_microseconds(timestamp), op.decode().replace("b", "i"), properties
            )
        )
    return [entity_versions[::-1] for entity_versions in versions_by_entity]


async def fetch_states_at(
    connection: Connection, tables: TableNames, requests: Sequence[tuple[EntityReference, DateTime]]
) -> list[dict[str, Value] | None]:
    """Return each entity's properties at the requested time, or None if it did not exist then."""
    history_sql = (
        f"{tables.qualify_name('history')} WHERE id = requested.id AND entity = requested.entity"
    )
    time_sql = "(item ->> 'at')::numeric"
    result = await connection.execute(
        f"""SELECT CASE WHEN {time_sql} > {build_microseconds_sql("clock_timestamp()")}
                + {_MAX_CLOCK_SKEW_MICROSECONDS} THEN 'later'
                        WHEN version.op IN ('i', 'b', 'u') THEN 'present'
                        WHEN version.op = 'd' THEN 'absent'
                        WHEN version.op IS NULL AND 'i' = (
                            SELECT op FROM {history_sql} ORDER BY recorded_at LIMIT 1)
                        THEN 'absent'
                        ELSE 'unknown' END,
                   properties, embeddings
        FROM {REQUESTED_ENTITIES} LEFT JOIN LATERAL (
            SELECT * FROM {history_sql} AND recorded_at <=
                timestamptz 'epoch'
                    + (least(greatest({time_sql}, 0), 1e17) || ' microseconds')::interval
            ORDER BY recorded_at DESC LIMIT 1) AS version ON true
        ORDER BY ordinal""",
        [
            encode_json(
                [
                    reference._asdict() | {"at": to_microseconds(time)}
                    for reference, time in requests
                ]
            )
        ],
    )
    states = decode_properties(*result.columns[1:])
    statuses = get_cells(result)
    for (reference, time), status in zip(requests, statuses, strict=True):
        if status in (b"later", b"unknown"):
            cause = "The timestamp is in the future." if status == b"later" else _RETENTION_HINT
            raise CypherArgumentError(f"There is no history of {reference} for {time}. {cause}")
    return [
        state if status == b"present" else None
        for state, status in zip(states, statuses, strict=True)
    ]


def to_microseconds(time: DateTime) -> int:
    return time.seconds * 1_000_000 + time.nanoseconds // 1000
