"""Rewrite a top-k sort by similarity to read the nearest vectors instead of every entity.

The rows then arrive in score order, so the sort stops early. The remaining entities are never read,
so the rule applies only where no operator could have failed on them.
"""

from dataclasses import replace
from itertools import takewhile

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.internal_expressions import (
    AsEntity,
    DeferredResult,
    DisjointRelationships,
    EmbeddingDigest,
    EntityId,
    collect_variable_names,
    is_volatile,
)
from boltproxy.planner.logical.required_properties import RequiredProperties
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, suffix_rule

_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "STARTS WITH", "ENDS WITH", "CONTAINS")
_SCANS = (ops.ScanNodes, ops.ScanRelationships)
_MATCH_OPERATORS = (*ops.READ_OPERATORS, ops.Filter)


@suffix_rule(*_SCANS)
def select_vector_top_k(
    operators: ops.OperatorSequence, parent: ast.SyntaxNode, plan: AnalyzedPlan
) -> ops.OperatorSequence | None:
    """Choose a `VectorTopK` for the operators from a scan to a sort, with no scan between them."""
    scorers = []
    for index, operator in enumerate(operators[1:], start=1):
        if isinstance(operator, _SCANS):
            break
        if type(operator) is rule_operators.Similarity:
            scorers.append(operator)
        elif (
            type(operator) is ops.Sort
            and len(scorers) == 1
            and (top_k := _TopKCandidate(operators[:index], scorers[0]).build_top_k(operator))
        ):
            return top_k, *operators[index + 1 :]
    return None


class _TopKCandidate:
    """The operators from a scan up to a sort, of which exactly one computes a similarity."""

    def __init__(self, operators: ops.OperatorSequence, scorer: rule_operators.Similarity) -> None:
        self._operators = operators
        self._scorer = scorer
        self._vector_property = ast.Property(scorer.entity, ast.Name(scorer.key))
        self._entities = {name for operator in operators for name in _get_bound_entities(operator)}
        binds = [operator for operator in operators if type(operator) is ops.Bind]
        self._defined = self._entities | {scorer.name} | {operator.name for operator in binds}
        score_result = DeferredResult(ast.Variable(scorer.name))
        self._scores = [
            score_result,
            *(ast.Variable(operator.name) for operator in binds if operator.value == score_result),
        ]

    def build_top_k(self, sort: ops.Sort) -> ops.LogicalOperator | None:
        scorer, first_key = self._scorer, sort.keys[0]
        id_ = ast.Variable(f"{scorer.entity.name}@id")
        if not (
            sort.limit_terms
            and first_key.descending
            and first_key.expression in self._scores
            and self._is_constant(scorer.other)
            and all(map(self._is_skippable, (*self._operators, sort)))
            and (lookup := self._build_id_lookup(id_))
        ):
            return None
        conditions = [
            operator.condition for operator in self._operators if type(operator) is ops.Filter
        ]
        min_score = next(filter(None, map(self._get_min_score, conditions)), None)
        not_null_checks = [
            ast.IsNull(expression, negated=True)
            for expression in (self._vector_property, *self._scores)
        ]
        guard = rule_operators.VectorTopK(
            id=id_.name,
            names=lookup[0],
            drops_nulls=min_score is not None
            or any(expression in not_null_checks for expression in conditions),
            scorer=scorer,
            min_score=min_score,
            limit_terms=sort.limit_terms,
            probe=self._build_probe(),
            rows=sort.rows,
        )
        return rule_operators.Choose(
            guard,
            primary=(*lookup[1], replace(sort, is_presorted=True)),
            fallback=(*self._operators, sort),
            rows=sort.rows,
        )

    def _build_id_lookup(
        self, id_: ast.Variable
    ) -> tuple[tuple[str, ...], ops.OperatorSequence] | None:
        """Return the entity's label or types, and the operators for rows with its id and score."""
        entity, seek = self._scorer.entity, ops.IdSeek(EntityId(id_))
        first, *rest = (
            operator
            for operator in self._operators
            if operator is not self._scorer and not _is_digest(operator)
        )
        filters = list(takewhile(lambda operator: type(operator) is ops.Filter, rest))
        id_scan = ops.ScanRelationships(entity.name, seek=seek)
        match first, rest[len(filters) :]:
            case ops.ScanNodes(entity.name), _:
                if label := next(
                    filter(None, (_get_filter_label(operator, entity) for operator in filters)),
                    None,
                ):
                    return (label,), (ops.ScanNodes(entity.name, seek=seek), *rest)
            case ops.ScanRelationships(entity.name, types), _ if types:
                return types, (id_scan, *rest)
            case ops.ScanNodes(node), [
                ops.Expand(AsEntity(_, ast.Variable(start)), entity.name, end, types, direction),
                *remaining,
            ] if types and start == node:
                relationship = AsEntity(EntityKind.RELATIONSHIP, entity)
                endpoints = ops.Endpoints(relationship, node, end, direction)
                return types, (id_scan, endpoints, *filters, *remaining)
        return None

    def _build_probe(self) -> ops.OperatorSequence:
        """Return operators that produce a row if more than `PROBE_LIMIT` entities match.

        Returns an empty sequence if every entity is to be scored. Filters on the vector itself are
        assumed to pass.
        """
        entity, key = self._scorer.entity.name, self._scorer.key
        matching = [
            replace(operator)  # a copy, so that PROFILE counts it separately
            for operator in takewhile(
                lambda operator: isinstance(operator, _MATCH_OPERATORS), self._operators
            )
            if key not in RequiredProperties.from_nodes([operator]).get_requirements(entity)
        ]
        match matching:
            case [ops.ScanNodes(seek=None), ops.Filter(ast.HasLabels())]:
                return ()
        return *matching, ops.Slice(
            ast.Variable(rule_operators.VectorTopK.PROBE_LIMIT), ast.Literal(1)
        )

    def _get_min_score(self, condition: ast.Expression) -> ast.Expression | None:
        match condition:
            case ast.Binary(">" | ">=", score, min_score) if score in self._scores:
                return min_score if self._is_constant(min_score) else None
        return None

    def _is_constant(self, part: ast.SyntaxNode) -> bool:
        can_vary = is_volatile(part) or ops.has_subquery(part)
        return not can_vary and self._defined.isdisjoint(collect_variable_names(part))

    def _is_skippable(self, operator: ops.LogicalOperator) -> bool:
        """Return whether `operator` keeps row order and, given valid vectors, fails on all rows or
        none.
        """
        match operator:
            case ops.ScanNodes(seek=seek) | ops.ScanRelationships(seek=seek):
                return type(seek) is not ops.IdSeek
            case ops.Filter(condition):
                return self._is_safe_predicate(condition)
            case ops.Bind(_, value):
                return self._is_safe_expression(value)
            case ops.Aggregate(keys, ()):
                return self._scorer.entity in keys
            case ops.Sort(keys):
                return all(self._is_safe_expression(key.expression) for key in keys)
        return isinstance(
            operator, (*ops.READ_OPERATORS, rule_operators.Similarity, rule_operators.FetchEntities)
        )

    def _is_safe_predicate(self, condition: ast.Expression) -> bool:
        match condition:
            case ast.Logical(_, operands):
                return all(map(self._is_safe_predicate, operands))
            case ast.Unary("NOT", operand):
                return self._is_safe_predicate(operand)
            case ast.Binary("IN", item, items):
                return self._is_safe_expression(item) and self._is_constant(items)
            case ast.Binary(operator, left, right) if operator in _COMPARISONS:
                return self._is_safe_expression(left) and self._is_safe_expression(right)
            case ast.IsNull(operand):
                return self._is_safe_expression(operand)
            case ast.HasLabels(ast.Variable(name), labels) if name in self._entities:
                return self._is_constant(labels)
        return type(condition) is DisjointRelationships or self._is_constant(condition)

    def _is_safe_expression(self, value: ast.Expression) -> bool:
        match value:
            case ast.Variable() | DeferredResult() | EmbeddingDigest():
                return True
            case ast.Property(ast.Variable(name)) if name in self._entities:
                return True
            case ast.FunctionCall(function, (ast.Variable(name),)) if name in self._entities:
                return function.text.lower() in ("id", "elementid")
            case ast.FunctionCall(function, (self._vector_property,)):
                return function.text.lower() == "size"
        return self._is_safe_predicate(value)


def _get_bound_entities(operator: ops.LogicalOperator) -> tuple[str, ...]:
    match operator:
        case ops.ScanNodes(name) | ops.ScanRelationships(name) | rule_operators.FetchEntities(name):
            return (name,)
        case ops.Expand(_, first, second) | ops.Endpoints(_, first, second):
            return first, second
    return ()


def _is_digest(operator: ops.LogicalOperator) -> bool:
    return type(operator) is ops.Bind and type(operator.value) is EmbeddingDigest


def _get_filter_label(operator: ops.LogicalOperator, node: ast.Variable) -> str | None:
    match operator:
        case ops.Filter(ast.HasLabels(subject, ast.Label(label))) if subject == node:
            return label
    return None
