"""Copy a database into an empty one, then read both again and compare them.

Neo4j has no snapshot reads, so the comparison also detects concurrent changes to the source.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from boltproxy.errors import StatusError
from boltproxy.transfer.client import Row, TransferClient
from boltproxy.transfer.export import (
    NODES,
    RELATIONSHIPS,
    EntityList,
    IdArray,
    compute_checksum,
    fetch_schema_definitions,
)
from boltproxy.values import Value

ProgressTracker = Callable[[str, EntityList], Iterator[list[Row]]]
"""Yields the batches of an entity list, and reports progress under the given step name."""

# Rows are sent as maps, which boltproxy decodes and stores column by column.
_NODE_KEYS = ("original", "labels", "properties")
_RELATIONSHIP_KEYS = ("source", "target", "type", "properties")
_CREATE_NODES = (
    "UNWIND $rows AS row CREATE (n:$(row.labels)) SET n = row.properties RETURN row.original, id(n)"
)
_CREATE_RELATIONSHIPS = (
    "UNWIND $rows AS row MATCH (a) WHERE id(a) = row.source MATCH (b) WHERE id(b) = row.target "
    "CREATE (a)-[r:$(row.type)]->(b) SET r = row.properties"
)
_STOP_WRITES_HINT = "Stop all writes to the source and the target while the copy runs"


class CopyCounts(NamedTuple):
    node_count: int
    relationship_count: int
    schema_object_count: int


class _NodeIdMap:
    """Maps source node ids to target node ids."""

    def __init__(self, source_ids: IdArray) -> None:
        self._source_ids = source_ids
        self._target_ids = np.full(len(source_ids), -1)

    def record_pairs(self, pairs: list[Row]) -> None:
        source_ids, target_ids = np.array(pairs).T
        self._target_ids[self._source_ids.searchsorted(source_ids)] = target_ids

    def translate_rows(self, rows: list[Row]) -> list[Row]:
        ids = np.array([row[:-2] for row in rows])
        indexes = self._source_ids.searchsorted(ids)
        if indexes.max() == len(self._source_ids) or (self._source_ids[indexes] != ids).any():
            raise StatusError(
                f"Nodes were created in the source during the copy. {_STOP_WRITES_HINT}"
            )
        target_ids = self._target_ids[indexes].tolist()
        return [mapped_ids + row[-2:] for mapped_ids, row in zip(target_ids, rows, strict=True)]


def copy_database(
    source: TransferClient, target: TransferClient, track_progress: ProgressTracker
) -> CopyCounts:
    """Copy `source` into the empty `target`, verify it and return the counts.

    `source` is only read.
    """
    if target.run_query("MATCH (n) RETURN 1 LIMIT 1") or fetch_schema_definitions(target):
        raise StatusError(
            "The target is not empty: it has nodes, indexes or constraints. Delete them, or copy "
            "into a new database."
        )
    target.run_query(_CREATE_NODES, rows=[])  # fails before Neo4j 5.26 or without write privileges
    definitions = fetch_schema_definitions(source)
    # Create the schema first, so that an unsupported constraint fails while the target is empty.
    target.run_in_transaction([definition.statement for definition in definitions])
    try:
        nodes = EntityList.fetch(source, NODES)
        id_map = _NodeIdMap(nodes.ids)
        for rows in track_progress("Copying nodes", nodes):
            id_map.record_pairs(target.run_query(_CREATE_NODES, rows=_to_maps(_NODE_KEYS, rows)))
        relationships = EntityList.fetch(source, RELATIONSHIPS)
        for rows in track_progress("Copying relationships", relationships):
            translated_rows = id_map.translate_rows(rows)
            target.run_query(
                _CREATE_RELATIONSHIPS, rows=_to_maps(_RELATIONSHIP_KEYS, translated_rows)
            )
        _verify_copy(source, target, id_map, track_progress)
    except StatusError as error:
        raise StatusError(
            f"{error}\nThe target contains an incomplete copy. Delete its contents, then retry."
        ) from None
    return CopyCounts(len(nodes), len(relationships), len(definitions))


def _to_maps(keys: tuple[str, ...], rows: list[Row]) -> list[dict[str, Value]]:
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _verify_copy(
    source: TransferClient,
    target: TransferClient,
    id_map: _NodeIdMap,
    track_progress: ProgressTracker,
) -> None:
    source_schema, target_schema = (
        {definition[:2] for definition in fetch_schema_definitions(client)}
        for client in (source, target)
    )
    if names := sorted({name for name, _ in source_schema ^ target_schema}):
        raise StatusError(
            f"These indexes or constraints differ: {', '.join(names)}. {_STOP_WRITES_HINT}"
        )
    for entity_query in (NODES, RELATIONSHIPS):
        source_batches = track_progress(
            f"Reading the source's {entity_query.plural}", EntityList.fetch(source, entity_query)
        )
        expected = sum(compute_checksum(id_map.translate_rows(rows)) for rows in source_batches)
        target_batches = track_progress(
            f"Verifying the target's {entity_query.plural}", EntityList.fetch(target, entity_query)
        )
        if (actual := sum(map(compute_checksum, target_batches))) != expected:
            raise StatusError(
                f"The target's {entity_query.plural} differ from the source's (checksum "
                f"{actual:x}, expected {expected:x}). {_STOP_WRITES_HINT}"
            )
