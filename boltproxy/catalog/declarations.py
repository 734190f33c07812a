"""One version of a graph's declared types, roles and history settings. No I/O.

Declared properties are stored as ordinary constraints, so they do not appear here.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import msgspec

TypeKind = Literal["entity", "relation"]
TypeNames = tuple[str, ...]


class DeclaredType(msgspec.Struct, frozen=True):
    name: str
    kind: TypeKind
    parents: TypeNames = ()
    abstract: bool = False
    ancestors: TypeNames = ()  # nearest first


class DeclaredRole(msgspec.Struct, frozen=True):
    """The required label of one endpoint of a relationship type, and its cardinality per node."""

    type: str
    ordinal: int  # 0 is the source, 1 the target
    name: str
    player: str
    min: int = 0
    max: int | None = None


class Declarations(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A graph's declarations. `history_names` lists the labels and types with history enabled."""

    version: str = ""  # empty until something is declared
    types: dict[str, DeclaredType] = {}
    roles: tuple[DeclaredRole, ...] = ()
    history_names: frozenset[str] = msgspec.field(default=frozenset(), name="recorded")

    @cached_property
    def label_ancestors(self) -> dict[str, TypeNames]:
        """The ancestors of each label that has any."""
        return self._collect_ancestors("entity")

    @cached_property
    def type_ancestors(self) -> dict[str, TypeNames]:
        """The ancestors of each relationship type that has any."""
        return self._collect_ancestors("relation")

    @cached_property
    def subtypes(self) -> dict[str, TypeNames]:
        """The transitive subtypes of each relationship type that has any."""
        descendants: dict[str, TypeNames] = {}
        for name, ancestors in self.type_ancestors.items():
            for ancestor in ancestors:
                descendants[ancestor] = (*descendants.get(ancestor, ()), name)
        return descendants

    @cached_property
    def history_types(self) -> frozenset[str]:
        return frozenset(self.expand_subtypes(self.history_names))

    @cached_property
    def abstract_names(self) -> frozenset[str]:
        return frozenset(name for name, declared in self.types.items() if declared.abstract)

    @cached_property
    def checked_types(self) -> frozenset[str]:
        """The relationship types whose new instances may violate a declaration."""
        return self.abstract_names.union(self.expand_subtypes(role.type for role in self.roles))

    def expand_ancestors(self, labels: Iterable[str]) -> TypeNames:
        """Return `labels` and their ancestors, without duplicates."""
        return _expand_names(labels, self.label_ancestors)

    def expand_subtypes(self, types: Iterable[str]) -> TypeNames:
        """Return `types` and their subtypes, without duplicates."""
        return _expand_names(types, self.subtypes)

    def list_roles(self, type_: str) -> list[DeclaredRole]:
        """Return the roles declared on `type_`, followed by its inherited roles."""
        lineage = _expand_names([type_], self.type_ancestors)
        return [role for name in lineage for role in self.roles if role.type == name]

    def _collect_ancestors(self, kind: TypeKind) -> dict[str, TypeNames]:
        return {t.name: t.ancestors for t in self.types.values() if t.kind == kind and t.ancestors}


def _expand_names(names: Iterable[str], related_names: dict[str, TypeNames]) -> TypeNames:
    distinct_names = tuple(dict.fromkeys(names))
    if not related_names:
        return distinct_names
    return tuple(
        dict.fromkeys(
            (
                *distinct_names,
                *(related for name in distinct_names for related in related_names.get(name, ())),
            )
        )
    )
