"""Catalog counts by label and relationship type, including subtypes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from boltproxy.catalog.declarations import DeclaredRole
from boltproxy.catalog.statistics import Catalog, EntityKind, PropertyCounts

_UNLABELED = (None,)


class TypeName(NamedTuple):
    """Identifies a label or relationship type. A label and a type can have the same name."""

    kind: EntityKind
    name: str

    @property
    def is_label(self) -> bool:
        return self.kind is EntityKind.NODE


class EndpointPair(NamedTuple):
    source: str | None  # None for an unlabeled node
    target: str | None
    instance_count: int


@dataclass(frozen=True, slots=True)
class TypeSummary:
    """The counts, properties, constraints and endpoints of one label or relationship type."""

    type_name: TypeName
    instance_count: int
    properties: PropertyCounts  # unique keys, then indexed keys, then by frequency
    unique: frozenset[str]
    indexed: frozenset[str]
    endpoint_pairs: tuple[EndpointPair, ...]  # most frequent first
    required: frozenset[str]  # by a constraint, or present on every instance
    abstract: bool
    extends: tuple[str, ...]
    roles: tuple[DeclaredRole, ...]  # including inherited roles


def summarize_types(catalog: Catalog) -> dict[TypeName, TypeSummary]:
    """Summarize every stored or declared label and relationship type, most instances first."""
    instance_counts = Counter(
        {
            TypeName(kind, name): 0
            for kind in EntityKind
            for name in catalog.list_declared_names(kind)
        }
    )
    properties: dict[TypeName, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    pair_counts: dict[TypeName, Counter[tuple[str | None, str | None]]] = defaultdict(Counter)
    for label, count in catalog.labels.items():
        instance_counts[type_name := TypeName(EntityKind.NODE, label)] = count
        for key, types in catalog.properties_by_label.get(label, {}).items():
            properties[type_name][key].update(types)
    for (sources, name, targets), count in catalog.relationships.items():
        for type_name in _list_lineage(catalog, TypeName(EntityKind.RELATIONSHIP, name)):
            instance_counts[type_name] += count
            for endpoints in product(sorted(sources) or _UNLABELED, sorted(targets) or _UNLABELED):
                pair_counts[type_name][endpoints] += count
    for (name, key, value_type), count in catalog.relationship_properties.items():
        for type_name in _list_lineage(catalog, TypeName(EntityKind.RELATIONSHIP, name)):
            properties[type_name][key][value_type] += count
    constrained_keys = _collect_constrained_keys(catalog)

    def summarize_type(type_name: TypeName) -> TypeSummary:
        lineage, type_properties = _list_lineage(catalog, type_name), properties[type_name]
        unique, indexed, required = (
            frozenset(key for ancestor in lineage for key in constrained_keys[category, ancestor])
            for category in ("unique", "indexed", "required")
        )
        always_present = {
            key
            for key, types in type_properties.items()
            if types.total() == instance_counts[type_name]
        }
        for ancestor in lineage:
            for key, types in catalog.declared_properties.get(ancestor, {}).items():
                type_properties[key].update(dict.fromkeys(types, 0))
                always_present.discard(key)

        def rank_key(key: str) -> tuple[bool, bool, int, str]:
            return key not in unique, key not in indexed, -type_properties[key].total(), key

        is_declared = type_name.name in catalog.list_declared_names(type_name.kind)
        roles = [] if type_name.is_label else catalog.declarations.list_roles(type_name.name)
        endpoint_pairs = [
            EndpointPair(*endpoints, count)
            for endpoints, count in pair_counts[type_name].most_common()
        ]
        if not type_name.is_label and not endpoint_pairs:
            players = {role.ordinal: role.player for role in reversed(roles)}
            endpoint_pairs = [EndpointPair(players.get(0), players.get(1), 0)]
        return TypeSummary(
            type_name,
            instance_counts[type_name],
            {key: type_properties[key] for key in sorted(type_properties, key=rank_key)},
            unique,
            indexed,
            tuple(endpoint_pairs),
            required | always_present,
            is_declared and type_name.name in catalog.declarations.abstract_names,
            catalog.declarations.types[type_name.name].parents if is_declared else (),
            tuple(roles),
        )

    return {
        type_name: summarize_type(type_name)
        for type_name in sorted(
            instance_counts, key=lambda type_name: (-instance_counts[type_name], type_name)
        )
    }


def _list_lineage(catalog: Catalog, type_name: TypeName) -> list[TypeName]:
    return [TypeName(type_name.kind, name) for name in catalog.get_lineage(*type_name)]


def _collect_constrained_keys(catalog: Catalog) -> dict[tuple[str, TypeName], set[str]]:
    keys: dict[tuple[str, TypeName], set[str]] = defaultdict(set)
    for constraint in catalog.constraints:
        type_name = TypeName(constraint.entity, constraint.label)
        if constraint.type in ("UNIQUE", "KEY") and len(constraint.keys) == 1:
            keys["unique", type_name].update(constraint.keys)
        if constraint.type in ("EXISTS", "KEY"):
            keys["required", type_name].update(constraint.keys)
    for index in catalog.indexes:
        for label in index.labels:
            keys["indexed", TypeName(index.entity, label)].update(index.keys)
    return keys
