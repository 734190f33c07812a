"""Store and read the provenance that writers attach to entities."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection
from boltproxy.status import Status
from boltproxy.store.history.versions import (
    REQUESTED_ENTITIES,
    EntityReference,
    build_microseconds_sql,
    convert_microseconds,
)
from boltproxy.store.sources.encoding import decode_values, encode_json, encode_properties
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.transaction import get_integers
from boltproxy.values import DateTime


class Provenance(NamedTuple):
    source: str
    confidence: float | None
    author: str | None


async def set_provenance(
    connection: Connection, tables: TableNames, sources: Mapping[EntityReference, Provenance]
) -> None:
    """Store the provenance of each entity in `sources`, replacing any existing record."""
    rows = [
        reference._asdict() | encode_properties(fields)[0]
        for reference, source in sources.items()
        for fields in [{key: value for key, value in source._asdict().items() if value is not None}]
    ]
    missing = await connection.execute(
        f"""WITH written AS (
            INSERT INTO {tables.qualify_name("provenance")}
            SELECT id, entity, item -> 'source', (item ->> 'confidence')::float8, item -> 'author',
                   clock_timestamp()
            FROM {REQUESTED_ENTITIES}
            WHERE {tables.qualify_name("is_visible")}(entity, id) ORDER BY id, entity
            ON CONFLICT (id, entity) DO UPDATE SET (source, confidence, author, ingested_at) =
                (excluded.source, excluded.confidence, excluded.author, excluded.ingested_at))
        SELECT ordinal FROM {REQUESTED_ENTITIES}
        WHERE NOT {tables.qualify_name("is_visible")}(entity, id) LIMIT 1""",
        [encode_json(rows)],
    )
    if missing:
        reference = list(sources)[get_integers(missing)[0]]
        raise StatusError(
            f"Cannot record the source of {reference}: the entity does not exist.",
            status=Status.ENTITY_NOT_FOUND,
        )


async def fetch_provenance(
    connection: Connection, tables: TableNames, references: Sequence[EntityReference]
) -> list[tuple[Provenance, DateTime] | None]:
    """Return each entity's provenance and the time it was set, or None if either is missing."""
    result = await connection.execute(
        f"SELECT ordinal, {build_microseconds_sql('ingested_at')}, "
        f"jsonb_build_array(source, confidence, author) FROM {REQUESTED_ENTITIES}, LATERAL ("
        f"SELECT * FROM {tables.qualify_name('provenance')} "
        "WHERE id = requested.id AND entity = requested.entity OFFSET 0) AS provenance_row "
        f"WHERE {tables.qualify_name('is_visible')}(provenance_row.entity, provenance_row.id)",
        [encode_json([reference._asdict() for reference in references])],
    )
    records: list[tuple[Provenance, DateTime] | None] = [None] * len(references)
    rows = zip(
        get_integers(result), get_integers(result, 1), decode_values(result.columns[2]), strict=True
    )
    for index, timestamp, (source, confidence, author) in rows:
        confidence = None if confidence is None else float(confidence)
        records[index] = Provenance(source, confidence, author), convert_microseconds(timestamp)
    return records
