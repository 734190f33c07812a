"""The index types and their properties, shared by the parser, the store and the procedures."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class IndexType:
    """A type of index. Syntax trees, the catalog and stored schema objects hold its `name`."""

    name: str  # the keyword in CREATE ... INDEX
    provider: str  # Neo4j's `indexProvider`
    legacy_provider: str | None = None  # also accepted in OPTIONS
    is_composite: bool = False  # may have several keys
    is_multi_label: bool = False  # defined as `FOR (n:A|B) ON EACH [n.key]`
    has_postgres_index: bool = False  # serves seeks and hints; otherwise only a catalog entry


RANGE = IndexType("RANGE", "range-1.0", is_composite=True, has_postgres_index=True)
TEXT = IndexType("TEXT", "text-2.0", "text-1.0", has_postgres_index=True)
POINT = IndexType("POINT", "point-1.0", has_postgres_index=True)
FULLTEXT = IndexType("FULLTEXT", "fulltext-1.0", is_composite=True, is_multi_label=True)
VECTOR = IndexType("VECTOR", "vector-2.0", "vector-1.0")
LOOKUP = IndexType("LOOKUP", "token-lookup-1.0")  # covers all labels or types, and has no keys

INDEX_TYPES = {
    index_type.name: index_type for index_type in (RANGE, TEXT, POINT, FULLTEXT, VECTOR, LOOKUP)
}
