"""Compute the statistics of an extension graph, as visible to one role.

The extension stores no counts, so this scans its tables.
"""

from collections.abc import Sequence

import msgspec

from boltproxy.catalog.statistics import Catalog
from boltproxy.engine.ontological.ontology import (
    TYPE_MASK,
    TYPE_SHIFT,
    ExtensionProperty,
    ExtensionType,
    Ontology,
)
from boltproxy.postgres.connection import Connection, SqlStatement
from boltproxy.postgres.quoting import quote_identifier
from boltproxy.store.change_log.change_record import CountDeltas
from boltproxy.store.sources.visible_catalog import assign_hashed_version
from boltproxy.store.write.transaction import get_cells, get_integers

_TYPE_ID_SQL = f"({{}} >> {TYPE_SHIFT}) & {TYPE_MASK}"
_SELECT_PRIVILEGE_SQL = "SELECT has_table_privilege($1, 'SELECT')::int"
# Any other column type reaches the client as a string.
_COLUMN_TYPES = {
    "bool": "BOOLEAN",
    "int4": "INTEGER",
    "int8": "INTEGER",
    "float4": "FLOAT",
    "float8": "FLOAT",
    "numeric": "FLOAT",
    "vector": "LIST<FLOAT>",
    "text[]": "LIST<STRING>",
    "int8[]": "LIST<INTEGER>",
}
_JSON_TYPE_SQL = """CASE jsonb_typeof({0}) WHEN 'string' THEN 'STRING' WHEN 'boolean' THEN 'BOOLEAN'
    WHEN 'number' THEN CASE WHEN ({0})::text LIKE '%.%' THEN 'FLOAT' ELSE 'INTEGER' END END"""

_COUNTS_DECODER = msgspec.json.Decoder(
    tuple[list[tuple[int, int, int]], list[int], list[tuple[str, str | None, int]]]
)


async def scan_statistics(connection: Connection, ontology: Ontology) -> Catalog:
    stored_types = [extension_type for extension_type in ontology.types if extension_type.table]
    privileges = await connection.execute_pipeline(
        SqlStatement(_SELECT_PRIVILEGE_SQL, [extension_type.table])
        for extension_type in stored_types
    )
    readable_types = [
        extension_type
        for extension_type, privilege in zip(stored_types, privileges, strict=True)
        if any(get_integers(privilege))
    ]
    columns = [
        [p for p in ontology.properties if p.type == extension_type.name]
        for extension_type in readable_types
    ]
    results = await connection.execute_pipeline(
        map(_build_count_statement, readable_types, columns, strict=True)
    )
    with_ancestors = ontology.declarations.expand_ancestors
    labels = {
        extension_type.id: frozenset(with_ancestors([extension_type.name]))
        for extension_type in ontology.types
    }
    counts = CountDeltas()
    for type_, declared_properties, result in zip(readable_types, columns, results, strict=True):
        instance_counts, non_null_counts, undeclared_counts = _COUNTS_DECODER.decode(
            get_cells(result)[0]
        )
        properties = undeclared_counts + [
            (
                property_.key,
                _COLUMN_TYPES.get(property_.sql_type.partition("(")[0], "STRING"),
                count,
            )
            for property_, count in zip(declared_properties, non_null_counts, strict=True)
        ]
        for source, target, count in instance_counts:
            if not type_.is_relation:
                counts.nodes[labels[type_.id]] += count
            elif source in labels and target in labels:
                counts.relationships[labels[source], type_.name, labels[target]] += count
        for key, value_type, count in properties:
            if value_type and type_.is_relation:
                counts.relationship_properties[type_.name, key, value_type] += count
            elif value_type:
                counts.node_properties[labels[type_.id], key, value_type] += count
    return assign_hashed_version(counts.apply_to_catalog(ontology.schema_catalog))


def _build_count_statement(
    type_: ExtensionType, declared_properties: Sequence[ExtensionProperty]
) -> SqlStatement:
    """Build the query that counts the instances and properties of `type_`.

    It counts instances by endpoint types, non-null values by column, and the keys that have no
    column.
    """
    assert type_.table
    table = ".".join(map(quote_identifier, type_.table.split(".")))
    endpoint_types = ", ".join(
        _TYPE_ID_SQL.format(endpoint_column if type_.is_relation else "id")
        for endpoint_column in ("src", "dst")
    )
    non_null_counts = ", ".join(
        f"count({quote_identifier(property_.column)})" for property_ in declared_properties
    )
    return SqlStatement(
        f"""SELECT jsonb_build_array(
        ARRAY(SELECT jsonb_build_array({endpoint_types}, count(*))
            FROM {table} GROUP BY {endpoint_types}),
        (SELECT ARRAY[{non_null_counts}]::int8[] FROM {table} GROUP BY ()),
        ARRAY(SELECT jsonb_build_array(key, type, count(*)) FROM (
            SELECT key, CASE jsonb_typeof(value) WHEN 'array'
                THEN 'LIST<' || coalesce({_JSON_TYPE_SQL.format("value -> 0")}, 'NOTHING') || '>'
                ELSE {_JSON_TYPE_SQL.format("value")} END AS type
            FROM {table}, jsonb_each(__ext)) AS found GROUP BY key, type))"""
    )
