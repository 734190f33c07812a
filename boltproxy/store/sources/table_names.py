"""A graph's table names in PostgreSQL, and the SQL predicates that match its indexes."""

from dataclasses import dataclass

from boltproxy.catalog.statistics import EntityKind, Index
from boltproxy.postgres.quoting import quote_identifier, quote_literal

# The number of leading keys of a composite index that are `index_key` columns. More could exceed
# the 2,704-byte limit of a B-tree entry.
MAX_SEEKABLE_KEYS = 4

# The maximum number of characters that `index_key` returns, including the type prefix.
MAX_INDEX_KEY_LENGTH = 160

# The first character of `sort_key` and `index_key`. For a string, its text follows.
STRING_KEY_PREFIX = "S"
BOOLEAN_KEY_PREFIX = "T"
NUMBER_KEY_PREFIX = "V"


@dataclass(frozen=True, slots=True)
class TableNames:
    schema: str

    @property
    def node(self) -> str:
        return self.qualify_name("node")

    @property
    def relationship(self) -> str:
        return self.qualify_name("relationship")

    @property
    def visible_relationship(self) -> str:
        """The view for reads.

        It excludes relationships with an endpoint hidden by row-level security.
        """
        return self.qualify_name("visible_relationship")

    def get_visible_table(self, entity: EntityKind) -> str:
        return self.node if entity is EntityKind.NODE else self.visible_relationship

    def get_table(self, entity: EntityKind) -> str:
        return self.node if entity is EntityKind.NODE else self.relationship

    def qualify_name(self, name: str) -> str:
        return f"{quote_identifier(self.schema)}.{name}"


def build_index_predicate(index: Index, alias: str) -> str:
    """Return the predicate of the partial `index`.

    Its last term has the id, so no other matches.
    """
    if index.entity is EntityKind.NODE:
        label_predicate = f"{quote_literal(index.labels[0])} = ANY ({alias}.labels)"
    else:
        label_predicate = f"{alias}.type IN ({', '.join(map(quote_literal, index.covered_labels))})"
    return f"{label_predicate} AND {alias}.id <> -{index.id}"


def build_hop_type_predicate(types: tuple[str, ...]) -> str:
    """Return a predicate on `types` that only the relationship endpoint indexes can serve."""
    return f"""type COLLATE "POSIX" IN ({", ".join(map(quote_literal, types))})"""
