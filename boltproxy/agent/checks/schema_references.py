"""Collect a query's references to the schema by tracking its variables through their scopes.

A variable's candidate label sets are always an over-approximation, so a reference that fits none of
them cannot match. The AST need not have passed semantic analysis.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from boltproxy.agent.checks.created_schema import CreatedSchema
from boltproxy.agent.checks.pattern_index import (
    CandidateLabelSets,
    PatternIndex,
    RelationshipTriple,
    intersect_candidates,
)
from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.pattern_elements import PatternElement as ElementPattern
from boltproxy.cypher.analysis.pattern_elements import get_label_expression, iter_elements
from boltproxy.errors import Span


@dataclass(frozen=True, slots=True)
class ElementBinding:
    """The node or relationship that a variable is bound to, or a list of them if `is_list`."""

    kind: EntityKind
    candidates: CandidateLabelSets = None
    pattern: ElementPattern | None = None  # the first occurrence
    is_list: bool = False

    @property
    def names(self) -> frozenset[str]:
        """The labels, or the relationship type, common to all candidates."""
        return frozenset.intersection(*self.candidates) if self.candidates else frozenset()


# Anonymous elements are keyed by their pattern's offset. Other variables map to None.
Scope = dict[str | int, ElementBinding | None]


@dataclass(frozen=True, slots=True)
class PatternHop:
    left: ElementBinding
    relationship: ast.RelationshipPattern
    types: CandidateLabelSets
    right: ElementBinding


@dataclass(frozen=True, slots=True)
class PropertyReference:
    element: ElementBinding
    key: ast.Name
    syntax: ast.Property | ast.MapEntry
    scope: Scope
    parent_pattern: ElementPattern | None = None  # the pattern that has the map entry


@dataclass(frozen=True, slots=True)
class PropertyComparison:
    reference: PropertyReference
    operator: str
    value: ast.Expression
    syntax: ast.SyntaxNode


@dataclass(slots=True)
class SchemaReferences:
    """The labels, types, properties and comparisons that a query refers to."""

    created: CreatedSchema
    names: list[tuple[EntityKind | None, ast.Label]] = field(default_factory=list)
    keys: list[PropertyReference] = field(default_factory=list)
    comparisons: list[PropertyComparison] = field(default_factory=list)
    unmatched_hops: list[PatternHop] = field(default_factory=list)  # no relationship matches
    # Maps the span of a single label or type to the names that the rest of its pattern allows.
    implied_names: dict[Span, list[str]] = field(default_factory=dict)


def collect_schema_references(query: ast.Query, pattern_index: PatternIndex) -> SchemaReferences:
    collector = _ReferenceCollector(pattern_index, SchemaReferences(CreatedSchema.from_ast(query)))
    collector.visit_query(query, {})
    return collector.references


def _get_scope_key(pattern: ElementPattern) -> str | int:
    return pattern.variable.name if pattern.variable else pattern.span.start


def _iter_required_hops(
    path: ast.PathPattern,
) -> Iterator[tuple[ast.NodePattern, ast.RelationshipPattern, ast.NodePattern]]:
    """Yield the single-length hops that every match of `path` must contain."""
    for index, element in enumerate(path.elements):
        match element, *path.elements[max(index - 1, 0) : index + 2 : 2]:
            case ast.PathGroup(path=inner, quantifier=None), *_:
                yield from _iter_required_hops(inner)
            case (
                ast.RelationshipPattern(length=None, quantifier=None) as relationship,
                ast.NodePattern() as left,
                ast.NodePattern() as right,
            ):
                yield left, relationship, right


class _ReferenceCollector:
    def __init__(self, pattern_index: PatternIndex, references: SchemaReferences) -> None:
        self.pattern_index = pattern_index
        self.references = references

    def visit_query(
        self, query: ast.Query, outer: Scope, *, imports_by_with: bool = False
    ) -> Scope:
        """Visit `query` and return the scope of its result columns."""
        results = []
        for part in query.parts:
            inherits_scope = not imports_by_with or isinstance(part.clauses[0], ast.With)
            scope = dict(outer) if inherits_scope else {}
            for clause in part.clauses:
                scope = self.visit_clause(clause, scope)
            results.append(scope if isinstance(part.clauses[-1], ast.Return) else {})
        return results[0] if len(results) == 1 else dict.fromkeys(results[0])

    def visit_clause(self, clause: ast.Clause, scope: Scope) -> Scope:
        match clause:
            case ast.Match():
                inner = self.visit_patterns(clause.patterns, scope)
                self.visit_expression(clause.where, inner)
                return inner | scope if clause.optional else inner
            case ast.Create():
                return self.visit_patterns(clause.patterns, scope, is_write=True)
            case ast.Merge():
                inner = self.visit_patterns([clause.pattern], scope, is_write=True)
                for assignment in (*clause.on_create, *clause.on_match):
                    self.visit_expression(assignment, inner)
                return inner
            case ast.With() | ast.Return():
                return self.visit_projection(clause, scope)
            case ast.Unwind():
                return self.bind_loop_variable(clause.variable, clause.source, scope)
            case ast.Foreach():
                inner = self.bind_loop_variable(clause.variable, clause.source, scope)
                for body_clause in clause.clauses:
                    inner = self.visit_clause(body_clause, inner)
            case ast.CallSubquery():
                return scope | self.visit_subquery(clause, scope)
            case _:
                self.visit_expression(clause, scope)
        return scope

    def visit_subquery(self, call: ast.CallSubquery, scope: Scope) -> Scope:
        imported = scope
        if call.imports is not None and not call.import_star:
            imported = {variable.name: scope.get(variable.name) for variable in call.imports}
        columns = self.visit_query(call.query, imported, imports_by_with=call.imports is None)
        return {name: element for name, element in columns.items() if name not in scope}

    def visit_projection(self, clause: ast.With | ast.Return, scope: Scope) -> Scope:
        projection = clause.projection
        projected: Scope = dict(scope) if projection.star else {}
        for item in projection.items:
            self.visit_expression(item.expression, scope)
            projected[item.name] = self.resolve_element(item.expression, scope)
        visible = scope | projected
        for sort in projection.order:
            self.visit_expression(sort.expression, visible)
        if isinstance(clause, ast.With):
            self.visit_expression(clause.where, visible)
        return projected

    def bind_loop_variable(
        self, variable: ast.Variable, source: ast.Expression, scope: Scope
    ) -> Scope:
        self.visit_expression(source, scope)
        items = self.resolve_element(source, scope)
        return scope | {
            variable.name: replace(items, is_list=False) if items and items.is_list else None
        }

    def visit_patterns(
        self, paths: Sequence[ast.PathPattern], outer: Scope, *, is_write: bool = False
    ) -> Scope:
        scope = dict(outer)
        element_patterns = [element for path in paths for element in iter_elements(path)]
        for pattern in element_patterns:
            self.bind_element(pattern, scope, is_write)
        if not self.references.created.changes_topology:
            # Visit hops with explicit labels first, so that mismatches are reported on the others.
            hops = [hop for path in paths for hop in _iter_required_hops(path)]
            hops.sort(key=lambda hop: (hop[0].labels is None) + (hop[2].labels is None))
            for hop in hops:
                self.visit_hop(*hop, scope)
        for pattern in element_patterns:
            if isinstance(pattern, ast.NodePattern) and isinstance(pattern.labels, ast.Label):
                node = scope[_get_scope_key(pattern)]
                self.references.implied_names[pattern.labels.span] = sorted(
                    node.names if node else ()
                )
            self.visit_expression(pattern.where, scope)
            if isinstance(pattern.properties, ast.MapLiteral):
                for entry in pattern.properties.entries:
                    self.visit_expression(entry.value, scope)
                    if not is_write and (element := scope[_get_scope_key(pattern)]):
                        reference = PropertyReference(element, entry.key, entry, scope, pattern)
                        self.references.keys.append(reference)
                        self.references.comparisons.append(
                            PropertyComparison(reference, "=", entry.value, entry)
                        )
        for path in paths:
            for group in path.elements:
                if isinstance(group, ast.PathGroup):
                    self.visit_expression(group.where, scope)
                    if group.quantifier:
                        scope = scope | dict.fromkeys(
                            map(_get_scope_key, iter_elements(group.path))
                        )
        return scope

    def bind_element(self, pattern: ElementPattern, scope: Scope, is_write: bool) -> None:
        is_node = isinstance(pattern, ast.NodePattern)
        kind = EntityKind.NODE if is_node else EntityKind.RELATIONSHIP
        label_expression = get_label_expression(pattern)
        self.visit_labels(kind, label_expression, scope)
        candidates = None
        if not is_write and not self.references.created.changes_topology:
            candidates = self.pattern_index.by_kind[kind].match_label_expression(label_expression)
        existing = scope.get(_get_scope_key(pattern))
        if existing and existing.kind is kind:
            scope[_get_scope_key(pattern)] = replace(
                existing, candidates=intersect_candidates(existing.candidates, candidates)
            )
        else:
            is_list = isinstance(pattern, ast.RelationshipPattern) and bool(
                pattern.length or pattern.quantifier
            )
            scope[_get_scope_key(pattern)] = ElementBinding(kind, candidates, pattern, is_list)

    def visit_hop(
        self,
        left: ast.NodePattern,
        relationship: ast.RelationshipPattern,
        right: ast.NodePattern,
        scope: Scope,
    ) -> None:
        """Keep the candidates that a stored relationship matches, or record a mismatch."""
        start, relationship_binding, end = (
            scope[_get_scope_key(left)],
            scope[_get_scope_key(relationship)],
            scope[_get_scope_key(right)],
        )
        if not (start and relationship_binding and end):
            return
        if relationship.types and relationship_binding.candidates is None:
            if start.candidates and end.candidates:
                directed_triples = self.pattern_index.find_directed_triples(
                    start.candidates, None, end.candidates
                )
                names = dict.fromkeys(triple.type for triple, _ in directed_triples)
                self.references.implied_names[relationship.types.span] = list(names)
            return
        if start.candidates is end.candidates is relationship_binding.candidates is None:
            return
        if any(
            binding.candidates
            and binding.candidates <= self.pattern_index.by_kind[binding.kind].unpopulated_sets
            for binding in (start, relationship_binding, end)
        ):
            return  # a declared type without instances has no relationships to check against
        matching_triples: list[RelationshipTriple] = []
        if relationship.direction is not ast.Direction.LEFT:
            matching_triples += self.pattern_index.find_triples(
                start.candidates, relationship_binding.candidates, end.candidates
            )
        if relationship.direction is not ast.Direction.RIGHT:
            backward = self.pattern_index.find_triples(
                end.candidates, relationship_binding.candidates, start.candidates
            )
            matching_triples += (
                RelationshipTriple(target, name, source, count)
                for source, name, target, count in backward
            )
        if not matching_triples:
            self.references.unmatched_hops.append(
                PatternHop(start, relationship, relationship_binding.candidates, end)
            )
            return
        scope[_get_scope_key(left)] = replace(
            start, candidates=frozenset(triple.source for triple in matching_triples)
        )
        scope[_get_scope_key(right)] = replace(
            end, candidates=frozenset(triple.target for triple in matching_triples)
        )
        types = frozenset(frozenset({triple.type}) for triple in matching_triples)
        scope[_get_scope_key(relationship)] = replace(relationship_binding, candidates=types)

    def visit_labels(
        self, kind: EntityKind | None, label_expression: ast.LabelExpression | None, scope: Scope
    ) -> None:
        if isinstance(label_expression, ast.Label):
            self.references.names.append((kind, label_expression))
        elif isinstance(label_expression, ast.DynamicLabel):
            self.visit_expression(label_expression.names, scope)
        elif label_expression:
            for operand in ast.get_children(label_expression):
                assert isinstance(operand, ast.LabelExpression)
                self.visit_labels(kind, operand, scope)

    def resolve_element(self, expression: ast.Expression, scope: Scope) -> ElementBinding | None:
        """Return the binding that `expression` evaluates to, or None if it is unknown."""
        match expression:
            case ast.Variable(name=name):
                return scope.get(name)
            case ast.Slice(subject=subject):
                return self.resolve_element(subject, scope)
            case ast.FunctionCall(name=name, arguments=[argument]):
                function = name.text.lower()
                if function in ("nodes", "relationships"):
                    kind = EntityKind.NODE if function == "nodes" else EntityKind.RELATIONSHIP
                    return ElementBinding(kind, is_list=True)
                item = self.resolve_element(argument, scope)
                if function == "collect" and item and not item.is_list:
                    return replace(item, is_list=True)
        return None

    def resolve_property_reference(
        self, expression: ast.SyntaxNode, scope: Scope
    ) -> PropertyReference | None:
        if isinstance(expression, ast.Property):
            element = self.resolve_element(expression.subject, scope)
            if element and not element.is_list:
                return PropertyReference(element, expression.key, expression, scope)
        return None

    def visit_expression(self, root: ast.SyntaxNode | None, scope: Scope) -> None:
        pending = [root] if root else []
        while pending:
            node = pending.pop()
            if not self.try_visit_scoped_expression(node, scope):
                self.record_reference(node, scope)
                pending += ast.get_children(node)

    def record_reference(self, node: ast.SyntaxNode, scope: Scope) -> None:
        if reference := self.resolve_property_reference(node, scope):
            self.references.keys.append(reference)
        elif isinstance(node, ast.HasLabels):
            subject = self.resolve_element(node.subject, scope)
            self.visit_labels(subject.kind if subject else None, node.labels, {})
        elif isinstance(node, ast.Binary) and (
            reference := self.resolve_property_reference(node.left, scope)
        ):
            self.references.comparisons.append(
                PropertyComparison(reference, node.operator, node.right, node)
            )

    def try_visit_scoped_expression(self, node: ast.SyntaxNode, scope: Scope) -> bool:
        """Visit `node` if it binds its own variables, and return whether it does."""
        parts: Sequence[ast.Expression | None] = ()
        match node:
            case ast.PatternPredicate() | ast.ShortestPathExpression():
                self.visit_patterns([node.pattern], scope)
            case ast.Subquery():
                self.visit_query(node.query, scope)
            case ast.PatternComprehension():
                scope, parts = (
                    self.visit_patterns([node.pattern], scope),
                    (node.where, node.projection),
                )
            case ast.ListComprehension():
                scope = self.bind_loop_variable(node.variable, node.source, scope)
                parts = node.where, node.projection
            case ast.Quantified():
                scope, parts = (
                    self.bind_loop_variable(node.variable, node.source, scope),
                    [node.where],
                )
            case ast.Reduce():
                self.visit_expression(node.initial, scope)
                scope = self.bind_loop_variable(node.variable, node.source, scope)
                scope, parts = scope | {node.accumulator.name: None}, [node.step]
            case _:
                return False
        for part in parts:
            self.visit_expression(part, scope)
        return True
