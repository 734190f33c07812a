"""Check node and relationship rows: endpoints, labels, ids and values."""

import msgspec

from boltproxy.catalog.statistics import EntityKind
from boltproxy.postgres.connection import Connection
from boltproxy.store.integrity.queries import IntegrityMessages, iter_rows
from boltproxy.store.sources.encoding import (
    decode_properties,
    encode_json,
    encode_properties,
    to_storable,
)
from boltproxy.store.sources.table_names import TableNames

# Plain strings, numbers and booleans are always valid, so rows with only those are skipped.
_HAS_COMPLEX_VALUE = """embeddings IS NOT NULL
    OR jsonb_typeof(properties) <> 'object' OR properties @?
    'strict $.* ? (@.type() == "object" || @.type() == "array" || @.type() == "null")'"""


async def check_endpoints(connection: Connection, tables: TableNames) -> IntegrityMessages:
    for endpoint in ("source", "target"):
        async for id, node_id in iter_rows(
            connection,
            f"SELECT id, {endpoint} FROM {tables.relationship} r "
            f"WHERE NOT EXISTS (SELECT FROM {tables.node} WHERE id = r.{endpoint})",
        ):
            yield f"Relationship({id}) has the {endpoint} Node({node_id}), which does not exist."


async def check_labels(connection: Connection, tables: TableNames) -> IntegrityMessages:
    async for id, labels in iter_rows(
        connection,
        f"SELECT id, labels FROM {tables.node} WHERE cardinality(labels) <> "
        "(SELECT count(DISTINCT nullif(label, '')) FROM unnest(labels) AS label)",
    ):
        yield f"Node({id}) has an empty or repeated label: {labels}."


async def check_sequences(connection: Connection, tables: TableNames) -> IntegrityMessages:
    for table in ("node", "relationship", "rule"):
        sequence = f"pg_get_serial_sequence('{table}', 'id')::regclass"
        async for max_id, next_id in iter_rows(
            connection,
            f"SELECT (SELECT max(id) FROM {tables.qualify_name(table)}), "
            "coalesce(pg_sequence_last_value(seqrelid) + seqincrement, seqstart) "
            f"FROM pg_sequence WHERE seqrelid = {sequence}",
        ):
            if max_id is not None and max_id >= next_id:
                yield f"The next {table} would get the id {next_id}, but {max_id} is in use."


async def check_values(connection: Connection, tables: TableNames) -> IntegrityMessages:
    for entity in EntityKind:
        async for id, properties, embeddings in iter_rows(
            connection,
            "SELECT id, properties::text, coalesce(embeddings, '{}')::text AS embeddings "
            f"FROM {tables.get_table(entity)} WHERE {_HAS_COMPLEX_VALUE}",
        ):
            if message := _find_encoding_error(properties.encode(), embeddings.encode()):
                yield f"{entity.title()}({id}) {message}."


def _find_encoding_error(properties: bytes, embeddings: bytes) -> str | None:
    """Return a description of a row's first encoding error, or None.

    Each value has one encoding, so a valid row equals the result of decoding and re-encoding it.
    """
    inline, packed = map(msgspec.json.decode, (properties, embeddings))
    if type(inline) is not dict or type(packed) is not dict:
        return "has properties or embeddings that are not a JSON object"
    marker_keys = {
        key for key, value in inline.items() if type(value) is dict and "embedding" in value
    }
    for key in marker_keys - packed.keys():
        return f"is missing its embedding `{key}`"
    for key in packed.keys() - marker_keys:
        return f"has an embedding `{key}` that is not among its properties"
    try:
        (values,) = decode_properties([properties], [embeddings])
        reencoded = encode_properties({key: to_storable(value) for key, value in values.items()})
        expected_inline, expected_packed = msgspec.json.decode(encode_json(reencoded))
    except Exception as error:  # the decoder does not validate, so any exception is possible
        return f"has a value that cannot be read: {error}".removesuffix(".")
    for key, value in inline.items():
        if value != expected_inline[key] or packed.get(key) != (expected_packed or {}).get(key):
            if key in marker_keys:
                return f"has an embedding `{key}` that does not match its marker"
            return f"has a value of `{key}` that is not canonically encoded"
    return None
