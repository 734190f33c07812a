"""Check the catalog (the compacted counts plus the change log) against a recount."""

from collections.abc import Callable
from typing import Any

import msgspec

from boltproxy.catalog.statistics import LabelSet
from boltproxy.postgres.connection import Connection
from boltproxy.store.change_log.change_record import CountDeltas, LoggedCounts
from boltproxy.store.integrity.queries import IntegrityMessages, iter_rows, set_scan_method
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.sources.visible_catalog import fetch_catalog_counts


def _format_node_pattern(labels: LabelSet) -> str:
    return f"({''.join(f':{label}' for label in sorted(labels))})"


_KEY_FORMATTERS: dict[str, Callable[[Any], str]] = {
    "nodes": _format_node_pattern,
    "node_properties": lambda key: f"{_format_node_pattern(key[0])} with {key[1]} :: {key[2]}",
    "relationships": lambda key: (
        f"{_format_node_pattern(key[0])}-[:{key[1]}]->{_format_node_pattern(key[2])}"
    ),
    "relationship_properties": lambda key: f"[:{key[0]}] with {key[1]} :: {key[2]}",
}


async def check_counts(connection: Connection, tables: TableNames) -> IntegrityMessages:
    entries = iter_rows(
        connection, "SELECT totals FROM graph_state UNION ALL SELECT counts FROM change"
    )
    logged_totals = CountDeltas.from_logged(
        [msgspec.convert(entry, LoggedCounts) async for (entry,) in entries]
    )
    set_scan_method(connection, "indexscan")  # endpoint labels are looked up by id
    connected_relationships_sql = (
        f"(SELECT * FROM {tables.relationship} r WHERE "
        f"(SELECT true FROM {tables.node} WHERE id = r.source) AND "
        f"(SELECT true FROM {tables.node} WHERE id = r.target))"
    )
    actual_totals = await fetch_catalog_counts(
        connection, tables, connected_relationships_sql, None
    )
    for field_name, format_key in _KEY_FORMATTERS.items():
        catalog_counts, actual_counts = (
            getattr(logged_totals, field_name),
            getattr(actual_totals, field_name),
        )
        for key in sorted(catalog_counts.keys() | actual_counts.keys(), key=format_key):
            if catalog_counts[key] != actual_counts[key]:
                yield (
                    f"The count of {format_key(key)} is {catalog_counts[key]:,}, but the table has "
                    f"{actual_counts[key]:,}."
                )
