"""Estimate operator cardinalities from the catalog's counts.

The catalog may be stale and excludes the current transaction's writes, so no estimate is zero.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from boltproxy.catalog.statistics import Catalog, LabelSet
from boltproxy.cypher import ast

_SELECTIVITY = {"=": 0.01, "IN": 0.05, "STARTS WITH": 0.05, "CONTAINS": 0.1, "=~": 0.1, "<>": 0.99}
_DEFAULT_SELECTIVITY = 0.4
_MIN_ROWS = 10.0
_NUMERIC_TYPES = {"INTEGER", "FLOAT"}


class PropertyTypeEstimate(NamedTuple):
    """The type of a property key's values, according to the catalog."""

    type: str  # the most frequent type
    is_uniform: bool  # all values have that type, or all are numbers


class CardinalityEstimator:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def estimate_node_count(self, labels: LabelSet = frozenset()) -> float:
        counts = [self.catalog.labels.get(label, 0) for label in labels]
        return max(_MIN_ROWS, min(counts, default=self.catalog.node_count))

    def estimate_relationship_count(
        self, types: tuple[str, ...], source: LabelSet = frozenset(), target: LabelSet = frozenset()
    ) -> float:
        stored_count = sum(
            count
            for type_ in types or self._counts_by_type
            for source_labels, target_labels, count in self._counts_by_type.get(type_, ())
            if source <= source_labels and target <= target_labels
        )
        return max(_MIN_ROWS, stored_count)

    def estimate_degree(
        self, start: LabelSet, types: tuple[str, ...], direction: ast.Direction, end: LabelSet
    ) -> float:
        outgoing = direction is not ast.Direction.LEFT and self.estimate_relationship_count(
            types, start, end
        )
        incoming = direction is not ast.Direction.RIGHT and self.estimate_relationship_count(
            types, end, start
        )
        return (outgoing + incoming) / self.estimate_node_count(start)

    def infer_end_labels(self, types: tuple[str, ...], direction: ast.Direction) -> LabelSet:
        """Return the labels common to all nodes that `types` lead to in `direction`."""
        end_labels: list[LabelSet] = []
        for type_ in types:
            for source, target, _ in self._counts_by_type.get(type_, ()):
                if direction is not ast.Direction.LEFT:
                    end_labels.append(target)
                if direction is not ast.Direction.RIGHT:
                    end_labels.append(source)
        return frozenset.intersection(*end_labels) if end_labels else frozenset()

    def estimate_selectivity(self, condition: ast.Expression) -> float:
        match condition:
            case ast.Binary(operator):
                return _SELECTIVITY.get(operator, _DEFAULT_SELECTIVITY)
            case ast.Logical("OR", operands):
                return min(1.0, sum(map(self.estimate_selectivity, operands)))
            case ast.IsNull(negated=False) | ast.Unary() | ast.Logical():
                return _DEFAULT_SELECTIVITY
        return 1.0

    @cached_property
    def property_types(self) -> Mapping[str, PropertyTypeEstimate]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for properties in (self.catalog.node_properties, self.catalog.relationship_properties):
            for (_, key, value_type), count in properties.items():
                counts[key][value_type] += count
        return {
            key: PropertyTypeEstimate(
                types.most_common(1)[0][0], len(types) == 1 or types.keys() == _NUMERIC_TYPES
            )
            for key, types in counts.items()
        }

    @cached_property
    def _counts_by_type(self) -> dict[str, list[tuple[LabelSet, LabelSet, int]]]:
        by_type = defaultdict(list)
        for (source, type_, target), count in self.catalog.relationships.items():
            by_type[type_].append((source, target, count))
        return dict(by_type)
