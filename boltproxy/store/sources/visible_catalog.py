"""Count the rows visible to a role that may not read the shared catalog."""

import zlib
from dataclasses import replace

import msgspec

from boltproxy.catalog.statistics import Catalog, LabelSet
from boltproxy.postgres.connection import Connection, SqlStatement
from boltproxy.store.change_log.change_record import CountDeltas, encode_count_keys
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.transaction import get_cells, get_integers
from boltproxy.store.write.write_sql import build_property_types_sql

MAX_SCANNED_ROWS = 50_000  # applies to nodes and to relationships separately

_NODE_DECODER = msgspec.json.Decoder(tuple[LabelSet, dict[str, str] | None])
_RELATIONSHIP_DECODER = msgspec.json.Decoder(tuple[LabelSet, str, LabelSet, dict[str, str] | None])


async def scan_catalog(
    connection: Connection, tables: TableNames, shared_catalog: Catalog
) -> Catalog:
    """Return a catalog of the visible rows.

    Only the indexes, constraints and declarations come from `shared_catalog`.
    """
    counts = await fetch_catalog_counts(
        connection, tables, tables.visible_relationship, MAX_SCANNED_ROWS
    )
    # The shared version would reveal changes to hidden rows.
    return assign_hashed_version(counts.apply_to_catalog(strip_counts(shared_catalog)))


async def fetch_catalog_counts(
    connection: Connection, tables: TableNames, relationships_sql: str, max_rows: int | None
) -> CountDeltas:
    """Count up to `max_rows` nodes and as many rows of `relationships_sql`.

    Both endpoints of each of those relationships must be visible.
    """

    def build_count_statement(table: str, columns: str) -> SqlStatement:
        return SqlStatement(
            f"SELECT jsonb_build_array({columns}, {build_property_types_sql(tables)}), count(*) "
            f"FROM (SELECT * FROM {table} AS source_rows LIMIT $1) AS e GROUP BY 1",
            [max_rows],
        )

    source, target = (
        f"(SELECT labels FROM {tables.node} WHERE id = e.{end})" for end in ("source", "target")
    )
    nodes, relationships = await connection.execute_pipeline(
        [
            build_count_statement(tables.node, "labels"),
            build_count_statement(relationships_sql, f"{source}, type, {target}"),
        ]
    )
    counts = CountDeltas()
    for signature, row_count in zip(get_cells(nodes), get_integers(nodes, 1), strict=True):
        labels, properties = _NODE_DECODER.decode(signature)
        counts.add_nodes(labels, (properties or {}).items(), row_count)
    for signature, row_count in zip(
        get_cells(relationships), get_integers(relationships, 1), strict=True
    ):
        start, type_, end, properties = _RELATIONSHIP_DECODER.decode(signature)
        counts.relationships[start, type_, end] += row_count
        counts.add_relationship_properties(type_, (properties or {}).items(), row_count)
    return counts


def assign_hashed_version(catalog: Catalog) -> Catalog:
    hash_input = (
        encode_count_keys(catalog),
        catalog.indexes,
        catalog.constraints,
        catalog.declarations.version,
    )
    return replace(catalog, schema_version=zlib.crc32(repr(hash_input).encode()))


def strip_counts(catalog: Catalog) -> Catalog:
    """Return only the indexes, constraints and declarations of `catalog`, which reveal no data."""
    return Catalog(
        indexes=catalog.indexes, constraints=catalog.constraints, declarations=catalog.declarations
    )
