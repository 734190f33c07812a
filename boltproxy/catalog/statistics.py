"""An immutable snapshot of a graph's schema and exact counts. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from boltproxy.catalog.declarations import Declarations
from boltproxy.cypher.index_types import INDEX_TYPES, RANGE, IndexType
from boltproxy.values import Value

LabelSet = frozenset[str]

# For one label or relationship type: key -> Cypher type name -> count.
PropertyCounts = Mapping[str, Mapping[str, int]]


class EntityKind(StrEnum):
    NODE = "NODE"
    RELATIONSHIP = "RELATIONSHIP"


@dataclass(frozen=True, slots=True)
class Index:
    name: str
    type: str  # a key of `INDEX_TYPES`
    entity: EntityKind
    labels: tuple[str, ...]  # or relationship types
    keys: tuple[str, ...]
    options: Mapping[str, Value] = field(default_factory=dict, hash=False)
    constraint: str | None = None  # the uniqueness or key constraint that owns it
    id: int = 0
    subtypes: tuple[str, ...] = ()  # of its relationship types

    @property
    def index_type(self) -> IndexType:
        return INDEX_TYPES[self.type]

    @property
    def covered_labels(self) -> tuple[str, ...]:
        return self.labels + self.subtypes


@dataclass(frozen=True, slots=True)
class Constraint:
    name: str
    type: str  # UNIQUE KEY EXISTS TYPE
    entity: EntityKind
    label: str  # or relationship type
    keys: tuple[str, ...]
    property_type: str | None = None
    id: int = 0
    subtypes: tuple[str, ...] = ()  # of its relationship type

    def is_applicable_to(self, labels: tuple[str, ...]) -> bool:
        """Return whether the constraint applies to `labels`: a node's labels or a relationship
        type.
        """
        return self.label in labels or (bool(self.subtypes) and labels[0] in self.subtypes)

    @property
    def index(self) -> Index:
        """The backing index of a uniqueness or key constraint."""
        schema = self.entity, (self.label,), self.keys
        return Index(self.name, RANGE.name, *schema, {}, self.name, self.id - 1, self.subtypes)


def parse_value_types(property_type: str) -> list[str]:
    """Return the type names in `property_type`, such as `STRING | LIST<STRING NOT NULL>`."""
    return property_type.replace(" NOT NULL", "").split(" | ")


@dataclass(frozen=True, eq=False)
class Catalog:
    """A graph's counts, indexes, constraints and declarations.

    Counts are keyed by the complete label set, so per-label counts can be derived exactly. No count
    is zero. Value types have names such as `INTEGER` or `LIST<STRING>`.
    """

    schema_version: int = 0  # changes only when a count key is added or removed, or on DDL
    nodes: Mapping[LabelSet, int] = field(default_factory=dict)
    node_properties: Mapping[tuple[LabelSet, str, str], int] = field(default_factory=dict)
    relationships: Mapping[tuple[LabelSet, str, LabelSet], int] = field(default_factory=dict)
    relationship_properties: Mapping[tuple[str, str, str], int] = field(default_factory=dict)
    indexes: tuple[Index, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    declarations: Declarations = field(default_factory=Declarations)

    def get_lineage(self, entity: EntityKind, name: str) -> tuple[str, ...]:
        """Return the label or relationship type `name`, followed by its declared ancestors."""
        declarations = self.declarations
        ancestors = (
            declarations.label_ancestors
            if entity is EntityKind.NODE
            else declarations.type_ancestors
        )
        return name, *ancestors.get(name, ())

    def list_declared_names(self, entity: EntityKind) -> list[str]:
        kind = "entity" if entity is EntityKind.NODE else "relation"
        return [
            name
            for name, declared_type in self.declarations.types.items()
            if declared_type.kind == kind
        ]

    @cached_property
    def derived_structures(self) -> dict[type, Any]:
        """The structures that other packages build from this catalog, by class."""
        return {}

    @cached_property
    def declared_properties(self) -> Mapping[tuple[EntityKind, str], Mapping[str, list[str]]]:
        """The value types that each label's or type's own constraints allow, by key."""
        allowed_types: dict[tuple[EntityKind, str], dict[str, list[str]]] = defaultdict(dict)
        for constraint in self.constraints:
            if constraint.property_type:
                allowed_types[constraint.entity, constraint.label][constraint.keys[0]] = (
                    parse_value_types(constraint.property_type)
                )
        return dict(allowed_types)

    @cached_property
    def node_count(self) -> int:
        return sum(self.nodes.values())

    @cached_property
    def relationship_count(self) -> int:
        return sum(self.relationships.values())

    @cached_property
    def labels(self) -> Mapping[str, int]:
        counts: Counter[str] = Counter()
        for labels, count in self.nodes.items():
            counts.update(dict.fromkeys(labels, count))
        return dict(counts)

    @cached_property
    def types(self) -> Mapping[str, int]:
        counts: Counter[str] = Counter()
        for (_, type_, _), count in self.relationships.items():
            counts[type_] += count
        return dict(counts)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(
            key for _, key, _ in (*self.node_properties, *self.relationship_properties)
        )

    @cached_property
    def properties_by_label(self) -> Mapping[str, PropertyCounts]:
        counts: dict[str, dict[str, Counter[str]]] = defaultdict(dict)
        for (labels, key, value_type), count in self.node_properties.items():
            for label in labels:
                counts[label].setdefault(key, Counter())[value_type] += count
        return dict(counts)

    @cached_property
    def properties_by_type(self) -> Mapping[str, PropertyCounts]:
        counts: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
        for (type_, key, value_type), count in self.relationship_properties.items():
            counts[type_].setdefault(key, {})[value_type] = count
        return dict(counts)
