"""Read a database's nodes, relationships, indexes and constraints.

Entities are listed first and then fetched by id, so that no query runs for the whole copy and
exceeds a timeout. Only the ids stay in memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boltproxy.transfer.client import Row, TransferClient

IdArray = NDArray[np.int64]

_IDS_PER_QUERY = 10_000


class EntityQuery(NamedTuple):
    """The Cypher fragments that read nodes or relationships.

    A row has the node ids, then the labels or type, then the properties.
    """

    plural: str
    pattern: str
    columns: str


NODES = EntityQuery("nodes", "(e)", "id(e), labels(e), properties(e)")
RELATIONSHIPS = EntityQuery("relationships", "(a)-[e]->(b)", "id(a), id(b), type(e), properties(e)")


@dataclass(frozen=True, slots=True)
class EntityList:
    """The ids of a database's nodes or relationships at the time of `fetch`."""

    client: TransferClient
    entity_query: EntityQuery
    ids: IdArray

    @classmethod
    def fetch(cls, client: TransferClient, entity_query: EntityQuery) -> EntityList:
        batches = client.stream_batches(f"MATCH {entity_query.pattern} RETURN id(e)")
        ids = np.fromiter((id_ for batch in batches for (id_,) in batch), np.int64)
        ids.sort()
        return cls(client, entity_query, ids)

    def __len__(self) -> int:
        return len(self.ids)

    def stream_batches(self) -> Iterator[list[Row]]:
        query = (
            f"MATCH {self.entity_query.pattern} WHERE id(e) IN $ids RETURN "
            f"{self.entity_query.columns}"
        )
        for start in range(0, len(self.ids), _IDS_PER_QUERY):
            ids = self.ids[start : start + _IDS_PER_QUERY].tolist()
            yield from self.client.stream_batches(query, ids=ids)


def compute_checksum(rows: list[Row]) -> int:
    """Return an order-independent checksum of `rows`, which can be summed across batches.

    `repr` distinguishes 1 from 1.0, and 0.0 from -0.0.
    """
    texts = (
        repr((ids, names if type(names) is str else sorted(names), sorted(values.items())))
        for *ids, names, values in rows
    )
    return sum(int.from_bytes(blake2b(text.encode(), digest_size=16).digest()) for text in texts)


class SchemaDefinition(NamedTuple):
    """An index or a constraint."""

    name: str
    definition: str  # server-independent, for comparison
    statement: str


def fetch_schema_definitions(client: TransferClient) -> list[SchemaDefinition]:
    """Return all constraints and indexes, except the LOOKUP indexes that every database has."""
    columns = "name, type, entityType, labelsOrTypes, properties, createStatement"
    rows = client.run_query(f"SHOW CONSTRAINTS YIELD {columns}")
    indexes = client.run_query(f"SHOW INDEXES YIELD {columns}, owningConstraint")
    rows += [row for *row, owner in indexes if owner is None and row[1] != "LOOKUP"]
    return [
        SchemaDefinition(name, repr(definition), _escape_backslashes(statement))
        for name, *definition, statement in rows
    ]


def _escape_backslashes(statement: str) -> str:
    """Escape backslashes, which servers print unescaped in names but parse as Unicode escapes."""
    return statement.replace("\\", "\\u005C")
