"""Decide whether the invocations of a writing subquery can be batched, operator by operator.

Batching is much faster than sequential execution, and equivalent unless one operator depends on
another's writes. Creations and deletions are visible in the plan. Assignments may depend on the
data, so a `ConflictDetector` checks them; on a conflict the query is rolled back and rerun
sequentially.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from boltproxy.cypher import ast
from boltproxy.planner.builder.updates import collect_modified_keys
from boltproxy.planner.logical import operators as ops
from boltproxy.values import Entity

INVOCATION = "@invocation"  # row key: the invocation's position in Cypher's sequential order

# A property key, or a label in a 1-tuple; None means any key or label.
AccessKey = str | tuple[str] | None

_WILDCARD_READ_FUNCTIONS = ("properties", "keys", "labels")


class SubqueryConflictError(Exception):
    """Batched subquery invocations depend on each other's writes."""


@dataclass(frozen=True, slots=True)
class ReadWriteSets:
    read_by_others: dict[int, set[AccessKey]]  # by the id of each operator that assigns
    deletes_matched_relationships: bool  # if so, its input must have no relationships
    can_fail_spuriously: bool  # an operator may fail on a wrong match before detection


class ConflictDetector:
    """Raises `SubqueryConflictError` for writes that make batching differ from serial order."""

    def __init__(self, read_write_sets: ReadWriteSets) -> None:
        self._read_write_sets = read_write_sets
        self._last_writer: dict[tuple[Entity, AccessKey], tuple[int, ...]] = {}

    def check_write(
        self,
        operator: ops.LogicalOperator,
        invocation: tuple[int, ...],
        entity: Entity,
        access_key: AccessKey,
        changed: bool,
    ) -> None:
        read_keys = self._read_write_sets.read_by_others[id(operator)]
        if changed and (access_key in read_keys or None in read_keys):
            raise SubqueryConflictError
        if self._last_writer.get((entity, access_key), invocation) > invocation:
            raise SubqueryConflictError
        self._last_writer[entity, access_key] = invocation

    def check_deletions(
        self, invocations: list[tuple[int, ...]], deleted: Sequence[Entity]
    ) -> None:
        """Raise if two `invocations` delete the same entity, which only the first should match."""
        if self._read_write_sets.deletes_matched_relationships and len(
            {*zip(invocations, deleted, strict=True)}
        ) > len({*deleted}):
            raise SubqueryConflictError


def analyze_conflicts(apply: ops.Apply) -> ReadWriteSets | None:
    """Return the read and write sets of `apply`, or None if its plan rules out batching."""
    leaves = list(_iter_leaf_operators(apply.operators))
    deletes_matched_relationships = _is_relationship_rewrite(apply)
    for operator in leaves:
        others = [other for other in leaves if other is not operator]
        if isinstance(operator, ops.CallProcedure) and not operator.sets_property:
            return None
        if isinstance(operator, ops.Delete) and not (
            deletes_matched_relationships or all(map(_is_delete_or_unwind, others))
        ):
            return None
        created = operator.create if isinstance(operator, ops.Merge) else operator
        if isinstance(created, ops.Create):
            readers = [other for other in others if not _is_equivalent_merge(operator, other)]
            if isinstance(operator, ops.Create):
                readers.append(operator)
            nodes = [node for reader in readers for node in ast.walk_tree(reader)]
            if any(
                _can_match(node, new_entity) for new_entity in created.elements for node in nodes
            ):
                return None
    reads = {id(operator): set(_iter_read_keys(operator)) for operator in leaves}
    setter_types = ops.Update | ops.Merge | ops.CallProcedure
    setters = [operator for operator in leaves if isinstance(operator, setter_types)]
    read_by_others = {
        id(operator): set().union(
            *(access_keys for other, access_keys in reads.items() if other != id(operator))
        )
        for operator in setters
    }
    can_fail_spuriously = deletes_matched_relationships or any(
        _can_set_any(operator, read_by_others[id(operator)]) for operator in setters
    )
    return ReadWriteSets(read_by_others, deletes_matched_relationships, can_fail_spuriously)


def _can_set_any(operator: ops.LogicalOperator, access_keys: set[AccessKey]) -> bool:
    keys = collect_modified_keys(operator)
    if keys is None or any(type(node) is ops.LabelChange for node in ast.get_children(operator)):
        return bool(access_keys)
    return bool(keys) and (None in access_keys or not keys.isdisjoint(access_keys))


def _iter_leaf_operators(operators: ops.OperatorSequence) -> Iterator[ops.LogicalOperator]:
    for operator in operators:
        if isinstance(operator, ops.Apply):
            yield from _iter_leaf_operators(operator.operators)
        elif isinstance(operator, ops.Union):
            for branch in operator.branches:
                yield from _iter_leaf_operators(branch.operators)
        else:
            yield operator


def _is_delete_or_unwind(operator: ops.LogicalOperator) -> bool:
    return isinstance(operator, ops.Delete | ops.Unwind) and not ops.has_reads(operator)


def _is_relationship_rewrite(apply: ops.Apply) -> bool:
    """Return whether `apply` matches one hop, creates entities for it, then deletes it."""
    match_types = ops.ScanNodes | ops.Expand | ops.Filter | ops.Bind
    match_operators = list(
        takewhile(lambda operator: isinstance(operator, match_types), apply.operators)
    )
    hops = [
        ast.Variable(operator.relationship)
        for operator in match_operators
        if isinstance(operator, ops.Expand)
    ]
    *middle_operators, last = apply.operators[len(match_operators) :]
    created_variables: list[ast.Expression] = []
    for operator in middle_operators:
        if isinstance(operator, ops.Create):
            created_variables += (ast.Variable(element.name) for element in operator.elements)
        elif not (
            isinstance(operator, ops.Update)
            and all(c.subject in created_variables for c in operator.changes)
        ):
            return False
    deletes_matched_hop = (
        isinstance(last, ops.Delete) and [*last.targets] == hops and len(hops) == 1
    )
    return deletes_matched_hop and not ops.has_subquery(apply)


def _is_equivalent_merge(first: ops.LogicalOperator, second: ops.LogicalOperator) -> bool:
    """Return whether both are the same operator, or node MERGEs that commute.

    Two MERGEs without actions and with equal labels and keys create the same nodes in either order.
    """

    def get_signature(operator: ops.LogicalOperator) -> object:
        match operator:
            case ops.Merge(
                create=ops.Create((ops.NewNode(_, labels, ast.MapLiteral(entries)),)),
                on_create=(),
                on_match=(),
            ):
                return labels, {entry.key for entry in entries}
        return id(operator)

    return get_signature(first) == get_signature(second)


def _can_match(reader: ast.SyntaxNode, new_entity: ops.NewNode | ops.NewRelationship) -> bool:
    names = new_entity.labels if isinstance(new_entity, ops.NewNode) else (new_entity.type,)
    scanned_names: tuple[str, ...]
    match reader, new_entity:
        case ops.ScanNodes(seek=ops.IndexSeek(index)), ops.NewNode():
            scanned_names = index.labels
        case ops.ScanNodes(label=label, seek=None), ops.NewNode():
            scanned_names = (label,) if label else ()
        case (
            (ops.Expand(types=types) | ops.ScanRelationships(types=types)),
            ops.NewRelationship(),
        ):
            scanned_names = types
        case _:
            return False
    return not scanned_names or any(
        not isinstance(name, ast.Literal) or name.value in scanned_names for name in names
    )


def _iter_read_keys(operator: ops.LogicalOperator) -> Iterator[AccessKey]:
    for node in ast.walk_tree(operator):
        match node:
            case ast.Property(_, key) | ast.Subscript(_, ast.Literal(str()) as key):
                yield key.text if isinstance(key, ast.Name) else str(key.value)
            case ast.Label(name):
                yield (name,)
            case ast.Subscript(_, index) if not isinstance(index, ast.Literal):
                yield None
            case ast.MapProjection(all_properties=True) | ast.DynamicLabel() | ast.AnyLabel():
                yield None
            case ast.FunctionCall(name) if (
                name.text.lower() in _WILDCARD_READ_FUNCTIONS or "." in name.text
            ):
                yield None
