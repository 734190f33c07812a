"""The rows that a search index covers, and the SQL to read them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from boltproxy.cache.manager import GraphSnapshot
from boltproxy.catalog.statistics import Catalog, EntityKind, Index
from boltproxy.cypher.index_types import VECTOR
from boltproxy.postgres.connection import SqlStatement
from boltproxy.postgres.quoting import quote_literal
from boltproxy.store.change_log.change_record import ChangedEntities
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.store.sources.table_names import TableNames

SIMILARITY_OPTION = "vector.similarity_function"


class SearchHits(NamedTuple):
    """Entity ids and their scores, highest score first."""

    ids: list[int]
    scores: list[float]

    def slice(self, start: int, end: int | None) -> SearchHits:
        return SearchHits(self.ids[start:end], self.scores[start:end])


@dataclass(frozen=True, slots=True)
class IndexSource:
    tables: TableNames
    index: Index

    def build_version_query(self, ids: Collection[int] | None) -> SqlStatement:
        """Build a query for each id and a hash of its indexed values.

        An embedding is hashed through its marker. If `ids` is None, all entities are read.
        """
        return self._build_select([], ids)

    def build_row_query(self, ids: Collection[int] | None) -> SqlStatement:
        """Build the query of `build_version_query`, with a further column for each indexed key."""
        value = "properties -> {0}"
        if self.index.index_type is VECTOR:
            value = f"coalesce(embeddings -> {{0}}, {value})"
        else:
            value = f"CASE WHEN NOT {value} @? '$.embedding' THEN {value} END"
        return self._build_select(
            [value.format(quote_literal(key)) for key in self.index.keys], ids
        )

    def get_changed_ids(self, changed: ChangedEntities) -> list[int] | None:
        return changed.nodes if self.index.entity is EntityKind.NODE else changed.relationships

    def _build_select(self, columns: list[str], ids: Collection[int] | None) -> SqlStatement:
        index, tables = self.index, self.tables
        keys, labels = (
            ", ".join(map(quote_literal, names)) for names in (index.keys, index.covered_labels)
        )
        values = ", ".join(f"properties -> {quote_literal(key)}" for key in index.keys)
        columns = ["id", f"hashtextextended(ARRAY[{values}]::text, 0) AS version", *columns]
        is_node = index.entity is EntityKind.NODE
        label_test = f"labels && ARRAY[{labels}]" if is_node else f"type IN ({labels})"
        conditions = [
            f"properties ?| ARRAY[{keys}]",
            # IS TRUE stops a lookup by id from using the label index, whatever the statistics say.
            f"({label_test})" if ids is None else f"({label_test}) IS TRUE",
        ]
        if ids is not None:
            conditions.append("id = ANY ($1::bigint[])")
        return SqlStatement(
            f"SELECT {', '.join(columns)} FROM {tables.get_visible_table(index.entity)} e "
            f"WHERE {' AND '.join(conditions)}",
            () if ids is None else [format_integer_array(ids)],
        )


@dataclass(frozen=True, slots=True)
class IndexSearch:
    """One transaction's use of one index."""

    transaction: GraphTransaction
    source: IndexSource
    graph_snapshot: GraphSnapshot | None  # None if it may not use the shared caches

    @property
    def own_changed_ids(self) -> list[int] | None:
        """The ids of the entities that the transaction changed; None if too many to list."""
        writer = self.transaction.writer
        return self.source.get_changed_ids(writer.state.changed_entities) if writer else []


def count_value_types(catalog: Catalog, index: Index) -> Counter[str]:
    """Return the number of values of each type for the first key of `index`."""
    is_node = index.entity is EntityKind.NODE
    properties = catalog.properties_by_label if is_node else catalog.properties_by_type
    counts: Counter[str] = Counter()
    for name in index.covered_labels:
        counts.update(properties.get(name, {}).get(index.keys[0]))
    return counts
