"""The change log's record of what a transaction changed. No I/O.

Changes are commutative, so writers can append without waiting for each other.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from operator import attrgetter
from typing import Any

import msgspec

from boltproxy.catalog.statistics import Catalog, LabelSet

# A transaction that changes more entities than this invalidates the caches instead.
MAX_CHANGED_ENTITIES = 2000

type CountMap[Key] = defaultdict[Key, int]  # ten times faster to create than a Counter
PropertyTypes = Iterable[tuple[str, str]]  # each key with the name of its value's type
RelationshipRecord = tuple[int, str, int, int]  # a relationship's id, type, source and target


class LoggedCounts(msgspec.Struct, omit_defaults=True):
    """The JSON form of `CountDeltas`: lists of (key, delta) pairs."""

    nodes: list[tuple[LabelSet, int]] = []
    node_properties: list[tuple[tuple[LabelSet, str, str], int]] = []
    relationships: list[tuple[tuple[LabelSet, str, LabelSet], int]] = []
    relationship_properties: list[tuple[tuple[str, str, str], int]] = []


_COUNT_FIELDS = LoggedCounts.__struct_fields__
_get_count_maps = attrgetter(*_COUNT_FIELDS)
_create_count_map: Callable[[], CountMap[Any]] = partial(defaultdict, int)


@dataclass(slots=True)
class CountDeltas:
    """The change to each of a catalog's counts."""

    nodes: CountMap[LabelSet] = field(default_factory=_create_count_map)
    node_properties: CountMap[tuple[LabelSet, str, str]] = field(default_factory=_create_count_map)
    relationships: CountMap[tuple[LabelSet, str, LabelSet]] = field(
        default_factory=_create_count_map
    )
    relationship_properties: CountMap[tuple[str, str, str]] = field(
        default_factory=_create_count_map
    )

    @classmethod
    def from_logged(cls, entries: Iterable[LoggedCounts]) -> CountDeltas:
        counts = cls()
        for entry in entries:
            for name in _COUNT_FIELDS:
                count_map = getattr(counts, name)
                for key, delta in getattr(entry, name):
                    count_map[key] += delta
        return counts

    def __bool__(self) -> bool:
        return any(map(any, map(dict.values, _get_count_maps(self))))

    def add_nodes(self, labels: LabelSet, properties: PropertyTypes, delta: int) -> None:
        self.nodes[labels] += delta
        for key, value_type in properties:
            self.node_properties[labels, key, value_type] += delta

    def add_relationship_properties(
        self, type_: str, properties: PropertyTypes, delta: int
    ) -> None:
        for key, value_type in properties:
            self.relationship_properties[type_, key, value_type] += delta

    def to_logged(self) -> LoggedCounts:
        return LoggedCounts(
            *[
                list(compress(count_map.items(), count_map.values()))
                for count_map in _get_count_maps(self)
            ]
        )

    def apply_to_catalog(self, catalog: Catalog) -> Catalog:
        if not self:
            return catalog
        updated_counts: dict[str, Any] = {
            name: _apply_deltas(getattr(catalog, name), getattr(self, name))
            for name in _COUNT_FIELDS
        }
        return replace(catalog, **updated_counts)


def has_same_count_keys(left: Catalog, right: Catalog) -> bool:
    """Return whether `left` and `right` have the same count keys, ignoring the counts."""
    return all(getattr(left, name).keys() == getattr(right, name).keys() for name in _COUNT_FIELDS)


def encode_count_keys(catalog: Catalog) -> list[list[bytes]]:
    """Return the count keys of `catalog`, in an encoding and order common to all proxies."""
    encode = msgspec.json.Encoder(order="sorted").encode
    return [sorted(map(encode, getattr(catalog, name))) for name in _COUNT_FIELDS]


def _apply_deltas[Key](counts: Mapping[Key, int], deltas: Mapping[Key, int]) -> Mapping[Key, int]:
    if not deltas:
        return counts
    updated_counts = dict(counts)
    for key, delta in deltas.items():
        updated_counts[key] = updated_counts.get(key, 0) + delta
        if not updated_counts[key]:
            del updated_counts[key]
    return updated_counts


class ChangedEntities(msgspec.Struct, omit_defaults=True):
    """The changes that an adjacency cache or a search index must apply.

    A field is None if it exceeded `MAX_CHANGED_ENTITIES`. Ids are never reused, so a relationship
    in both `created` and `deleted` no longer exists.
    """

    created: list[RelationshipRecord] | None = []
    deleted: list[RelationshipRecord] | None = []
    nodes: list[int] | None = []  # entities with a changed text or vector property
    relationships: list[int] | None = []

    def __bool__(self) -> bool:
        return any(entries != [] for entries in msgspec.structs.astuple(self))

    def merge(self, other: ChangedEntities) -> None:
        for name in self.__struct_fields__:
            self.extend(name, getattr(other, name))

    def extend(self, name: str, entries: list[RelationshipRecord] | list[int] | None) -> None:
        existing = getattr(self, name)
        if (
            existing is None
            or entries is None
            or len(existing) + len(entries) > MAX_CHANGED_ENTITIES
        ):
            setattr(self, name, None)
        elif entries:
            setattr(self, name, existing + entries)  # copy: a savepoint may hold the old list
