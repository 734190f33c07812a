"""An index over the catalog for determining what a pattern can match.

Nodes are classified by their complete label set. A relationship's label set contains only its type,
so that both kinds share one implementation.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from boltproxy.catalog.statistics import Catalog, EntityKind, LabelSet
from boltproxy.cypher import ast

# The label sets that an element can have. None means unconstrained.
CandidateLabelSets = frozenset[LabelSet] | None


class RelationshipTriple(NamedTuple):
    """A (source labels, type, target labels) combination and its number of relationships."""

    source: LabelSet
    type: str
    target: LabelSet
    instance_count: int


# A triple and the direction in which a pattern would traverse it.
DirectedTriple = tuple[RelationshipTriple, ast.Direction]


class EntityIndex:
    """The label sets and property types of one entity kind."""

    def __init__(
        self,
        catalog: Catalog,
        kind: EntityKind,
        label_sets: Iterable[LabelSet],
        properties: Iterable[tuple[LabelSet, str, str]],
    ) -> None:
        stored_sets = frozenset(label_sets)
        declared_sets = (
            frozenset(catalog.get_lineage(kind, name) if kind is EntityKind.NODE else [name])
            for name in catalog.list_declared_names(kind)
        )
        self.unpopulated_sets = frozenset(declared_sets) - stored_sets  # declared, no instances
        self.label_sets = stored_sets | self.unpopulated_sets
        self.label_sets_by_name: dict[str, set[LabelSet]] = {}
        for label_set in self.label_sets:
            for direct_name in label_set:
                for name in catalog.get_lineage(kind, direct_name):
                    self.label_sets_by_name.setdefault(name, set()).add(label_set)
        declared_properties = [
            (label_set, key, value_type)
            for (entity, name), keys in catalog.declared_properties.items()
            if entity is kind
            for label_set in self.label_sets_by_name.get(name, ())
            for key, value_types in keys.items()
            for value_type in value_types
        ]
        self.property_types: dict[str, dict[LabelSet, set[str]]] = {}
        for label_set, key, value_type in (*properties, *declared_properties):
            self.property_types.setdefault(key, {}).setdefault(label_set, set()).add(value_type)

    def match_label_expression(
        self, label_expression: ast.LabelExpression | None
    ) -> CandidateLabelSets:
        """Return a superset of the label sets that satisfy `label_expression`.

        An unknown name excludes nothing.
        """
        match label_expression:
            case ast.Label(name=name) if name in self.label_sets_by_name:
                return frozenset(self.label_sets_by_name[name])
            case ast.LabelNot(operand=ast.Label(name=name)):
                return self.label_sets.difference(self.label_sets_by_name.get(name, ())) or None
            case ast.LabelAnd(operands=operands):
                return reduce(
                    intersect_candidates, map(self.match_label_expression, operands), None
                )
            case ast.LabelOr(operands=operands):
                operand_candidates = [self.match_label_expression(operand) for operand in operands]
                if None not in operand_candidates:
                    return frozenset(
                        label_set
                        for candidates in operand_candidates
                        for label_set in candidates or ()
                    )
        return None

    def get_value_types(self, candidates: CandidateLabelSets, key: str) -> set[str]:
        """Return the types stored under `key`; empty if none of `candidates` has the property."""
        property_types = self.property_types.get(key, {})
        label_sets = (
            property_types.keys() if candidates is None else property_types.keys() & candidates
        )
        return {value_type for label_set in label_sets for value_type in property_types[label_set]}

    def list_keys(self, candidates: CandidateLabelSets) -> list[str]:
        return sorted(
            key
            for key, property_types in self.property_types.items()
            if candidates is None or not candidates.isdisjoint(property_types)
        )


class PatternIndex:
    """The catalog's label sets, property types and relationship triples."""

    def __init__(self, catalog: Catalog) -> None:
        self.by_kind: Mapping[EntityKind, EntityIndex] = {
            EntityKind.NODE: EntityIndex(
                catalog, EntityKind.NODE, catalog.nodes, catalog.node_properties
            ),
            EntityKind.RELATIONSHIP: EntityIndex(
                catalog,
                EntityKind.RELATIONSHIP,
                (frozenset({name}) for name in catalog.types),
                (
                    (frozenset({name}), key, value_type)
                    for name, key, value_type in catalog.relationship_properties
                ),
            ),
        }
        self._triples_by_type: dict[str, list[RelationshipTriple]] = defaultdict(list)
        for (source, name, target), count in catalog.relationships.items():
            self._triples_by_type[name].append(RelationshipTriple(source, name, target, count))

    def find_triples(
        self, sources: CandidateLabelSets, types: CandidateLabelSets, targets: CandidateLabelSets
    ) -> Iterator[RelationshipTriple]:
        for name in self._triples_by_type if types is None else list_names(types):
            for triple in self._triples_by_type.get(name, ()):
                if (sources is None or triple.source in sources) and (
                    targets is None or triple.target in targets
                ):
                    yield triple

    def find_directed_triples(
        self, left: CandidateLabelSets, types: CandidateLabelSets, right: CandidateLabelSets
    ) -> list[DirectedTriple]:
        """Return the triples between `left` and `right` in both directions, most frequent first."""
        directed_triples = [
            (triple, ast.Direction.RIGHT) for triple in self.find_triples(left, types, right)
        ]
        directed_triples += [
            (triple, ast.Direction.LEFT) for triple in self.find_triples(right, types, left)
        ]
        return sorted(
            directed_triples,
            key=lambda directed_triple: (
                -directed_triple[0].instance_count,
                directed_triple[0].type,
            ),
        )


def get_pattern_index(catalog: Catalog) -> PatternIndex:
    """Return the index of `catalog`, which is built on first use and freed with it."""
    structures: dict[type, PatternIndex] = catalog.derived_structures
    if PatternIndex not in structures:
        structures[PatternIndex] = PatternIndex(catalog)
    return structures[PatternIndex]


def intersect_candidates(
    first: CandidateLabelSets, second: CandidateLabelSets
) -> CandidateLabelSets:
    """Return the intersection, or the union if it is empty, since either side may be intended."""
    if first is None or second is None:
        return second if first is None else first
    return first & second or first | second


def list_names(label_sets: Iterable[LabelSet]) -> list[str]:
    return sorted({name for label_set in label_sets for name in label_set})
