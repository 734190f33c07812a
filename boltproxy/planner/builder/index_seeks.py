"""Choose the cheapest id or index seek for a variable."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from boltproxy.catalog.statistics import EntityKind, Index
from boltproxy.cypher import ast
from boltproxy.planner.builder.pattern_graph import PatternCondition
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.estimates import CardinalityEstimator
from boltproxy.planner.logical.internal_expressions import (
    EntityId,
    RegionBound,
    collect_variable_names,
    is_volatile,
)
from boltproxy.store.sources.table_names import MAX_SEEKABLE_KEYS
from boltproxy.values.graph import NODE_ID_PREFIX, RELATIONSHIP_ID_PREFIX

_MIRRORED_OPERATORS = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ESTIMATED_IN_LIST_SIZE = 10.0

_ImpliedComparison = tuple[ast.Expression, str, ast.Expression]


class AccessPath(NamedTuple):
    seek: ops.Seek
    rows: float
    used_conditions: tuple[ast.Expression, ...]  # already reflected in `rows`


class _Comparison(NamedTuple):
    subject: ast.Expression
    operator: str
    value: ast.Expression
    condition: ast.Expression


def choose_best_seek(
    name: str,
    entity: EntityKind,
    labels: Collection[str],
    conditions: Iterable[PatternCondition],
    unbound: set[str],
    estimator: CardinalityEstimator,
) -> AccessPath | None:
    """Return the cheapest id or index seek for the variable `name`, or None.

    `labels` are those that the entity must have. A seek value must not reference `unbound`
    variables.
    """
    comparisons = list(_iter_comparisons(name, conditions, unbound))
    if not comparisons:
        return None
    candidates = [_build_id_seek(name, entity, comparison) for comparison in comparisons]
    candidates += (
        _build_index_seek(name, index, comparisons, estimator)
        for index in iter_usable_indexes(estimator, entity, labels)
    )
    return min(filter(None, candidates), key=lambda access: access.rows, default=None)


def iter_usable_indexes(
    estimator: CardinalityEstimator, entity: EntityKind, labels: Collection[str]
) -> Iterator[Index]:
    for index in estimator.catalog.indexes:
        if (
            index.index_type.has_postgres_index
            and index.entity is entity
            and index.labels[0] in labels
        ):
            yield index


def _iter_comparisons(
    name: str, conditions: Iterable[PatternCondition], unbound: set[str]
) -> Iterator[_Comparison]:
    for condition in conditions:
        if name not in condition.names:
            continue
        for subject, operator, value in _derive_comparisons(condition.expression):
            if unbound.isdisjoint(collect_variable_names(value)) and not is_volatile(value):
                yield _Comparison(subject, operator, value, condition.expression)


def _derive_comparisons(predicate: ast.Expression) -> list[_ImpliedComparison]:
    """Return each (subject, operator, value) comparison that `predicate` implies."""
    match predicate:
        case ast.Binary(operator, left, right) if operator in _MIRRORED_OPERATORS:
            orientations = [(left, operator, right), (right, _MIRRORED_OPERATORS[operator], left)]
            return orientations + [
                bound for candidate in orientations for bound in _derive_distance_bounds(*candidate)
            ]
        case ast.FunctionCall(name, (point, *corners)) if name.text.lower() == "point.withinbbox":
            return _derive_region_bounds(point, corners[0], corners[1], is_circle=False)
        case ast.Binary("IN" | "STARTS WITH" as operator, left, right):
            return [(left, operator, right)]
        case ast.Logical("AND", operands):
            return [candidate for operand in operands for candidate in _derive_comparisons(operand)]
        case ast.Logical("OR", operands):
            disjuncts = [
                {
                    operand: value
                    for operand, operator, value in _derive_comparisons(disjunct)
                    if operator == "="
                }
                for disjunct in operands
            ]
            return [
                (subject, "IN", ast.ListLiteral(tuple(disjunct[subject] for disjunct in disjuncts)))
                for subject in disjuncts[0]
                if all(subject in disjunct for disjunct in disjuncts)
            ]
    return []


def _derive_distance_bounds(
    subject: ast.Expression, operator: str, radius: ast.Expression
) -> list[_ImpliedComparison]:
    match subject, operator:
        case ast.FunctionCall(name, points), "<" | "<=" if name.text.lower() == "point.distance":
            return [
                bound
                for point, center in (points, points[::-1])
                for bound in _derive_region_bounds(point, center, radius, is_circle=True)
            ]
    return []


def _derive_region_bounds(
    point: ast.Expression, first: ast.Expression, second: ast.Expression, is_circle: bool
) -> list[_ImpliedComparison]:
    """Return the range around a region in an index, which sorts points by first coordinate."""
    return [
        (point, ">=", RegionBound(first, second, is_circle, is_upper=False)),
        (point, "<=", RegionBound(first, second, is_circle, is_upper=True)),
    ]


def _build_id_seek(name: str, entity: EntityKind, comparison: _Comparison) -> AccessPath | None:
    subject, operator, value, condition = comparison
    match subject:
        case ast.FunctionCall(function, (ast.Variable(argument),)) if argument == name:
            element_id_prefix = (
                NODE_ID_PREFIX if entity is EntityKind.NODE else RELATIONSHIP_ID_PREFIX
            )
            prefixes = {"id": None, "elementid": element_id_prefix}
            if function.text.lower() in prefixes and operator in ("=", "IN"):
                ids = EntityId(value, prefixes[function.text.lower()], is_list=operator == "IN")
                return AccessPath(
                    ops.IdSeek(ids), _ESTIMATED_IN_LIST_SIZE if ids.is_list else 0.9, (condition,)
                )
    return None


def _build_index_seek(
    name: str, index: Index, comparisons: list[_Comparison], estimator: CardinalityEstimator
) -> AccessPath | None:
    """Seek `index` by equalities on its leading keys, then by any bounds on the next key."""
    is_node = index.entity is EntityKind.NODE
    rows = (
        estimator.estimate_node_count(frozenset(index.labels))
        if is_node
        else estimator.estimate_relationship_count(index.covered_labels)
    )
    selected: list[tuple[str, _Comparison]] = []
    for key in index.keys[:MAX_SEEKABLE_KEYS]:
        subject = ast.Property(ast.Variable(name), ast.Name(key))
        key_comparisons = [candidate for candidate in comparisons if candidate.subject == subject]
        equalities = [
            candidate
            for operator in ("=", "IN")
            for candidate in key_comparisons
            if candidate.operator == operator
        ]
        selected += [(key, candidate) for candidate in equalities[:1] or key_comparisons]
        if not equalities:
            break
    if not selected:
        return None
    for _, comparison in selected:
        rows *= estimator.estimate_selectivity(comparison.condition)
    if all(comparison.operator in ("=", "IN") for _, comparison in selected):
        # Indexed keys are assumed to be highly selective.
        rows_per_value = 1.0 if index.constraint and len(selected) == len(index.keys) else 2.0
        has_in_list = any(comparison.operator == "IN" for _, comparison in selected)
        rows = rows_per_value * (_ESTIMATED_IN_LIST_SIZE if has_in_list else 1.0)
    bounds = tuple(
        ops.KeyBound(key, candidate.operator, candidate.value) for key, candidate in selected
    )
    used_conditions = tuple(candidate.condition for _, candidate in selected)
    return AccessPath(ops.IndexSeek(index, bounds), max(rows, 1.0), used_conditions)
