"""Indexes and constraints as rows of the table rule. Their names are unique."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from boltproxy.catalog.statistics import Catalog, Constraint, EntityKind, Index
from boltproxy.cypher.index_types import INDEX_TYPES, IndexType

UNIQUE_TYPES = ("UNIQUE", "KEY")
CONSTRAINT_TYPES = (*UNIQUE_TYPES, "EXISTS", "TYPE")


class SchemaObject(msgspec.Struct, frozen=True):
    name: str
    type: str
    entity: EntityKind
    labels: tuple[str, ...]
    keys: tuple[str, ...]
    options: dict[str, Any] = {}
    property_type: str | None = None
    allowed_types: tuple[str, ...] | None = None
    id: int = 0
    subtypes: tuple[str, ...] = ()

    @property
    def is_constraint(self) -> bool:
        return self.type in CONSTRAINT_TYPES

    @property
    def index_type(self) -> IndexType | None:
        """The type of this index, or None for a constraint."""
        return INDEX_TYPES.get(self.type)

    @property
    def index(self) -> Index | None:
        """This object as an index, or the backing index of this constraint, if any."""
        if not self.is_constraint:
            schema = self.entity, self.labels, self.keys
            return Index(self.name, self.type, *schema, self.options, None, self.id, self.subtypes)
        return self.constraint.index if self.type in UNIQUE_TYPES else None

    @property
    def constraint(self) -> Constraint:
        (label,) = self.labels
        schema = self.entity, label, self.keys
        return Constraint(self.name, self.type, *schema, self.property_type, self.id, self.subtypes)


def extract_indexes(schema_objects: Iterable[SchemaObject]) -> tuple[Index, ...]:
    return tuple(index for schema_object in schema_objects if (index := schema_object.index))


def replace_schema_objects(catalog: Catalog, schema_objects: Sequence[SchemaObject]) -> Catalog:
    """Return `catalog` with its indexes and constraints replaced by `schema_objects`."""
    constraints = tuple(
        schema_object.constraint for schema_object in schema_objects if schema_object.is_constraint
    )
    return replace(catalog, indexes=extract_indexes(schema_objects), constraints=constraints)
