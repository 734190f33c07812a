"""Buffered writes, and their effect on uniqueness constraints. No I/O."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

from boltproxy.catalog.statistics import Constraint, EntityKind
from boltproxy.values import Entity, Node, Relationship, Value

Labels = tuple[str, ...]  # a node's labels, or a relationship's type


def get_entity_kind(entity: Entity) -> EntityKind:
    return EntityKind.NODE if type(entity) is Node else EntityKind.RELATIONSHIP


def get_labels(entity: Entity) -> Labels:
    return entity.labels if isinstance(entity, Node) else (entity.type,)


def iter_labels(kind: EntityKind, entities: Iterable[Entity]) -> Iterator[Labels]:
    if kind is EntityKind.NODE:
        return map(attrgetter("labels"), entities)
    return zip(map(attrgetter("type"), entities), strict=True)


@dataclass(slots=True)
class EntityEdit:
    """A stored entity with unflushed changes, and the labels and properties of its stored row."""

    entity: Entity
    labels: Labels
    properties: dict[str, Value]

    @property
    def is_relabeled(self) -> bool:
        return type(self.entity) is Node and self.labels != self.entity.labels

    def compute_diff(self) -> tuple[dict[str, Value], dict[str, Value]]:
        """Return the removed and the added property entries."""
        removed, added = self.properties.copy(), {}
        for key, value in self.entity.properties.items():
            old = removed.get(key)
            if old is value or _is_same_value(old, value):
                del removed[key]
            else:
                added[key] = value
        return removed, added

    def is_relevant_to(self, constraint: Constraint) -> bool:
        """Return whether the edit may release or acquire a unique value of `constraint`."""
        was_covered, is_covered = (
            constraint.is_applicable_to(self.labels),
            constraint.is_applicable_to(get_labels(self.entity)),
        )
        get_old, get_new = self.properties.get, self.entity.properties.get
        return was_covered != is_covered or (
            is_covered
            and not all(_is_same_value(get_old(key), get_new(key)) for key in constraint.keys)
        )


@dataclass(slots=True)
class PendingWrites[E: Entity]:
    """The buffered writes for one entity kind, by id."""

    kind: EntityKind
    created: dict[int, E] = field(default_factory=dict)
    edits: dict[int, EntityEdit] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.created or self.edits)

    def filter_covering_constraints(self, constraints: Sequence[Constraint]) -> list[Constraint]:
        """Return the `constraints` that cover a written entity, before or after the write."""
        kind_constraints = [
            constraint for constraint in constraints if constraint.entity is self.kind
        ]
        if not kind_constraints:
            return []
        edits = self.edits.values()
        entities = chain(self.created.values(), map(attrgetter("entity"), edits))
        label_sets = {*iter_labels(self.kind, entities), *map(attrgetter("labels"), edits)}
        return [
            constraint
            for constraint in kind_constraints
            if any(map(constraint.is_applicable_to, label_sets))
        ]

    def find_constrained_edits(self, constraints: Sequence[Constraint]) -> list[EntityEdit]:
        edits = self.edits.values()
        candidate_ids = {id_ for id_, edit in self.edits.items() if edit.is_relabeled}
        for key in {key for constraint in constraints for key in constraint.keys}:
            candidate_ids.update(
                edit.entity.id
                for edit in edits
                if edit.properties.get(key) is not edit.entity.properties.get(key)
            )
        candidates = map(self.edits.__getitem__, sorted(candidate_ids))
        return [edit for edit in candidates if any(map(edit.is_relevant_to, constraints))]

    def iter_unique_key_candidates(self, constraint: Constraint) -> Iterator[Entity]:
        """Yield the entities that may acquire a new unique value under `constraint`."""
        edited_entities = (
            edit.entity for edit in self.edits.values() if edit.is_relevant_to(constraint)
        )
        entities = chain(edited_entities, self.created.values())
        return (entity for entity in entities if constraint.is_applicable_to(get_labels(entity)))


class WriteBatch:
    __slots__ = ("nodes", "relationships")

    def __init__(self) -> None:
        self.nodes: PendingWrites[Node] = PendingWrites(EntityKind.NODE)
        self.relationships: PendingWrites[Relationship] = PendingWrites(EntityKind.RELATIONSHIP)

    def __bool__(self) -> bool:
        return bool(self.nodes or self.relationships)

    def get_writes(self, kind: EntityKind) -> PendingWrites[Node] | PendingWrites[Relationship]:
        return self.nodes if kind is EntityKind.NODE else self.relationships

    def iter_edits(self) -> Iterator[EntityEdit]:
        return chain(self.nodes.edits.values(), self.relationships.edits.values())


def _is_same_value(old: Value, new: Value) -> bool:
    """Return True only if overwriting `old` with `new` is certain to change nothing."""
    value_type = type(new)
    return old is new or (
        (value_type is str or value_type is int) and type(old) is value_type and old == new
    )
