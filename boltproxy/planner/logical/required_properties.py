"""Determine which properties of each variable a plan reads (projection pushdown)."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.internal_expressions import (
    AsEntity,
    DisjointRelationships,
    EmbeddingDigest,
    PathConstructor,
)


class EntityFetchLevel(Enum):
    IDENTITY = "identity"  # of an entity or a list of entities: only the ids
    LABELS = "labels"
    FULL = "full"


@dataclass(frozen=True, slots=True)
class ItemRequirement:
    """What a loop reads of each item of a list, or of a path's nodes or relationships."""

    function: str | None  # the function that extracts the list from a path
    requirement: Requirement


Requirement = EntityFetchLevel | str | ItemRequirement  # a string is a property key
RequirementCounts = Counter[Requirement]  # the number of reads of each requirement


@dataclass(frozen=True, slots=True)
class ExcludedProperty:
    """A property that is not required, although the rest of the entity is."""

    key: str


RequirementSet = frozenset[Requirement | ExcludedProperty]

FULL_ENTITY: RequirementSet = frozenset({EntityFetchLevel.FULL})

_IDENTITY_FUNCTIONS = ("id", "elementid", "size", "length", "count")


@dataclass(frozen=True, slots=True)
class RequiredProperties:
    """The parts of each variable that a plan reads, with reference counts."""

    reads: Mapping[str, RequirementCounts]  # by variable
    # How often each key of a variable is overridden in ``n {.*, key: ...}``, which reads the
    # others.
    replaced: Mapping[str, Counter[str]] = field(default_factory=dict)

    @classmethod
    def from_nodes(cls, nodes: Iterable[ast.SyntaxNode]) -> RequiredProperties:
        reads: dict[str, RequirementCounts] = defaultdict(Counter)
        replaced: dict[str, Counter[str]] = defaultdict(Counter)
        loops: dict[tuple[str, str, str | None], None] = {}  # item, list and function, outer first
        pending = [(node, EntityFetchLevel.FULL) for node in nodes]
        while pending:
            node, part = pending.pop()
            match node:
                case ast.Variable(name):
                    reads[name][part] += 1
                case ast.Property(ast.Variable(name), key):
                    reads[name][key.text] += 1
                case ast.MapProjection(projected, entries, all_properties):
                    if all_properties:
                        replaced[projected.name].update({entry.key.text for entry in entries})
                    pending.append(
                        (
                            projected,
                            EntityFetchLevel.FULL if all_properties else EntityFetchLevel.IDENTITY,
                        )
                    )
                    pending += ((entry.value, EntityFetchLevel.FULL) for entry in entries)
                case ast.ListComprehension() | ast.Quantified() | ast.Reduce() if (
                    loop_source := _get_loop_source(node.source)
                ):
                    loops[node.variable.name, *loop_source] = None
                    reads[loop_source[0]][EntityFetchLevel.IDENTITY] += 1
                    pending += ((child, EntityFetchLevel.FULL) for child in _get_loop_body(node))
                case rule_operators.Similarity():
                    pending += (
                        (node.entity, EntityFetchLevel.IDENTITY),
                        (node.digest, part),
                        (node.other, part),
                    )
                case (
                    AsEntity(_, operand)
                    | EmbeddingDigest(operand)
                    | rule_operators.FetchEntities(_, operand)
                ):
                    pending.append((operand, EntityFetchLevel.IDENTITY))
                case ops.PropertyChange() | ops.MapChange() | ops.LabelChange():
                    # The subject is read when it is locked.
                    subject, *others = ast.get_children(node)
                    pending += (
                        (subject, EntityFetchLevel.IDENTITY),
                        *((child, EntityFetchLevel.FULL) for child in others),
                    )
                case PathConstructor(start, segments, ids_only=True):
                    variables = (
                        start,
                        *(child for segment in segments for child in ast.get_children(segment)),
                    )
                    pending += ((child, EntityFetchLevel.IDENTITY) for child in variables)
                case _:
                    part = _get_required_part(node)
                    pending += ((child, part) for child in ast.get_children(node))
        for item, name, function in reversed(loops):
            reads[name].update(
                {
                    ItemRequirement(function, requirement): count
                    for requirement, count in reads[item].items()
                }
            )
        return cls(dict(reads), dict(replaced))

    def subtract_requirements(self, nodes: Iterable[ast.SyntaxNode]) -> RequiredProperties:
        """Return the requirements that remain after `nodes` have been evaluated."""
        return self._combine_counts(operator.sub, RequiredProperties.from_nodes(nodes))

    def add_requirements(self, nodes: Iterable[ast.SyntaxNode]) -> RequiredProperties:
        return self._combine_counts(operator.add, RequiredProperties.from_nodes(nodes))

    def get_requirements(self, name: str) -> set[Requirement]:
        return set(self.reads.get(name, ()))

    def get_fetch_set(self, name: str) -> RequirementSet:
        """Return the parts of the entity `name` to fetch. Valid only for a complete plan."""
        reads = self.reads.get(name) or Counter()
        replaced = self.replaced.get(name, {}).items()
        excluded_keys = (
            key
            for key, count in replaced
            if count == reads[EntityFetchLevel.FULL] and not reads[key]
        )
        return frozenset((*reads, *map(ExcludedProperty, excluded_keys)))

    def _combine_counts(
        self,
        combine: Callable[[RequirementCounts, RequirementCounts], RequirementCounts],
        other: RequiredProperties,
    ) -> RequiredProperties:
        combined = {
            name: combine(self.reads.get(name, Counter()), reads)
            for name, reads in other.reads.items()
        }
        return RequiredProperties({**self.reads, **combined})


def list_dereferenced_variables(*nodes: ast.SyntaxNode) -> list[str]:
    """Return the variables from which `nodes` read more than the entity's identity."""
    return [
        name
        for name, requirements in RequiredProperties.from_nodes(nodes).reads.items()
        if requirements.keys() - {EntityFetchLevel.IDENTITY}
    ]


def get_item_requirements(
    requirements: set[Requirement], function: str | None = None
) -> set[Requirement]:
    """Return what is read of each entity in a list, or in ``function(path)``."""
    item_requirements: set[Requirement] = {EntityFetchLevel.IDENTITY}
    for requirement in requirements - item_requirements:
        if type(requirement) is not ItemRequirement or (requirement.function is None) != (
            function is None
        ):
            return {EntityFetchLevel.FULL}
        if requirement.function == function:
            item_requirements.add(requirement.requirement)
    return item_requirements


def _get_loop_source(source: ast.Expression) -> tuple[str, str | None] | None:
    """Return the variable that `source` iterates over and, for a path, the accessor function."""
    match source:
        case ast.Variable(name):
            return name, None
        case ast.FunctionCall(ast.Name(function), (ast.Variable(name),)):
            if function.lower() in ("nodes", "relationships"):
                return name, function.lower()
    return None


def _get_loop_body(
    loop: ast.ListComprehension | ast.Quantified | ast.Reduce,
) -> list[ast.Expression]:
    """Return the expressions that `loop` evaluates, except its source."""
    if isinstance(loop, ast.Reduce):
        return [loop.initial, loop.step]
    predicates = [loop.where] if loop.where else []
    return (
        predicates
        if isinstance(loop, ast.Quantified)
        else [*predicates, loop.projection or loop.variable]
    )


def _get_required_part(node: ast.SyntaxNode) -> EntityFetchLevel:
    """Return the part that `node` reads of the variables that are its direct children."""
    match node:
        case ast.HasLabels():
            return EntityFetchLevel.LABELS
        case ast.IsNull() | ast.Binary("=" | "<>" | "IN") | DisjointRelationships():
            return EntityFetchLevel.IDENTITY
        case ops.Aggregate() | ops.VarExpand() | ops.Delete():
            return EntityFetchLevel.IDENTITY
        case ast.FunctionCall(ast.Name(function)) | ops.Aggregation(_, function):
            if function.lower() in _IDENTITY_FUNCTIONS:
                return EntityFetchLevel.IDENTITY
    return EntityFetchLevel.FULL
