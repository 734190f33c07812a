"""Represent patterns as a graph of variables, with all other constraints as conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from boltproxy.cypher import ast
from boltproxy.planner.builder.block import PlanBlock, split_conjuncts
from boltproxy.planner.logical.internal_expressions import (
    DisjointRelationships,
    PathConstructor,
    PathSegment,
    ResolvedVariable,
    build_function_call,
    collect_variable_names,
)


@dataclass(frozen=True, slots=True)
class HopEdge:
    left: str
    right: str
    relationship: str
    types: tuple[str, ...]  # empty matches any type
    direction: ast.Direction

    @property
    def segment(self) -> PathSegment:
        return PathSegment(
            ast.Variable(self.relationship), ast.Variable(self.right), is_variable_length=False
        )


@dataclass(frozen=True, slots=True)
class QuantifiedEdge:
    """A variable-length relationship or quantified path pattern; `relationship` names a list."""

    left: str
    right: str
    relationship: str
    nodes: str
    body: PatternGraph
    quantifier: ast.Quantifier

    @property
    def types(self) -> tuple[str, ...]:
        edges = self.body.edges
        if all(edge.types for edge in edges):
            return tuple(type_ for edge in edges for type_ in edge.types)
        return ()

    @property
    def segment(self) -> PathSegment:
        return PathSegment(
            ast.Variable(self.relationship), ast.Variable(self.nodes), is_variable_length=True
        )


PatternEdge = HopEdge | QuantifiedEdge


@dataclass(frozen=True, slots=True)
class PatternCondition:
    expression: ast.Expression
    names: frozenset[str]

    @classmethod
    def split(cls, expression: ast.Expression | None) -> list[PatternCondition]:
        return [
            cls(conjunct, frozenset(collect_variable_names(conjunct)))
            for conjunct in split_conjuncts(expression)
        ]


@dataclass(slots=True)
class PatternGraph:
    nodes: list[str] = field(default_factory=list)  # in source order, with duplicates
    edges: list[PatternEdge] = field(default_factory=list)
    conditions: list[PatternCondition] = field(default_factory=list)
    derived: dict[str, ast.Expression] = field(default_factory=dict)  # paths and group variables

    @property
    def names(self) -> set[str]:
        node_lists = (edge.nodes for edge in self.edges if isinstance(edge, QuantifiedEdge))
        return {
            *self.nodes,
            *(edge.relationship for edge in self.edges),
            *node_lists,
            *self.derived,
        }


class PatternGraphBuilder:
    """Declares the variables of patterns in a block, and collects them into one graph.

    A condition may reference a variable that is declared later, so conditions are resolved in
    `build_graph`.
    """

    def __init__(self, block: PlanBlock) -> None:
        self._block = block
        self._graph = PatternGraph()
        self._unresolved_conditions: list[ast.Expression] = []
        self._bodies: list[PatternGraphBuilder] = []
        self._declared: dict[str, str] = {}

    def build_graph(self) -> PatternGraph:
        graph, block = self._graph, self._block
        for body in self._bodies:
            body._block.scope = block.scope | body._declared
            body.build_graph()
        for expression in self._unresolved_conditions:
            graph.conditions += PatternCondition.split(block.resolve_expression(expression))
        for first, second in combinations(graph.edges, 2):
            if not first.types or not second.types or set(first.types) & set(second.types):
                disjoint = DisjointRelationships(
                    ast.Variable(first.relationship), ast.Variable(second.relationship)
                )
                graph.conditions += PatternCondition.split(disjoint)
        return graph

    def add_pattern(self, pattern: ast.PathPattern, current_node: str | None = None) -> str:
        """Add `pattern`, starting at `current_node` if given, and return its last node's name."""
        graph = self._graph
        first_edge_index, elements = len(graph.edges), list(pattern.elements)
        start = current_node = current_node or self._add_node(_pop_node(elements))
        while elements:
            match element := elements.pop(0):
                case ast.NodePattern():
                    self._add_node(element, current_node)
                case ast.PathGroup(path, where, None):
                    current_node = self.add_pattern(path, current_node)
                    self._unresolved_conditions += split_conjuncts(where)
                case _:
                    left, current_node = current_node, self._add_node(_pop_node(elements))
                    graph.edges.append(self._build_edge(element, left, current_node))
        if pattern.variable:
            segments = tuple(edge.segment for edge in graph.edges[first_edge_index:])
            self._declare_derived_variable(
                pattern.variable, PathConstructor(ast.Variable(start), segments), pattern.variable
            )
        return current_node

    def _add_node(self, node: ast.NodePattern, same_as: str | None = None) -> str:
        name = self._resolve_name(node.variable, same_as)
        if same_as and same_as != name:
            self._add_equality(name, same_as)
        self._graph.nodes.append(name)
        self._add_conditions(name, node.labels, node.properties, node.where)
        return name

    def _build_edge(
        self, edge: ast.RelationshipPattern | ast.PathGroup, left: str, right: str
    ) -> PatternEdge:
        if isinstance(edge, ast.PathGroup):
            return self._build_quantified_edge(edge, left, right)
        if quantifier := edge.length or edge.quantifier:
            variable, where = None if edge.length else edge.variable, edge.where
            if edge.length and edge.variable and edge.variable.name in self._block.scope:
                # The path must equal the bound list, so only its relationships are candidates.
                variable = ast.Variable(self._block.context.generate_name("\0listed"))
                where = ast.Binary("IN", variable, edge.variable)
            single_hop = ast.RelationshipPattern(
                edge.direction, variable, edge.types, edge.properties, where
            )
            path = ast.PathPattern((ast.NodePattern(), single_hop, ast.NodePattern()))
            quantified = self._build_quantified_edge(
                ast.PathGroup(path, None, quantifier), left, right
            )
            if edge.length and edge.variable:
                name = self._resolve_name(edge.variable, quantified.relationship)
                if name != quantified.relationship:
                    self._add_equality(name, quantified.relationship)
            return quantified
        name = self._resolve_name(edge.variable)
        types = self._block.context.declarations.expand_subtypes(_get_simple_types(edge.types))
        self._add_conditions(name, None if types else edge.types, edge.properties, edge.where)
        return HopEdge(left, right, name, types, edge.direction)

    def _build_quantified_edge(self, group: ast.PathGroup, left: str, right: str) -> QuantifiedEdge:
        assert group.quantifier
        body = PatternGraphBuilder(self._block.create_child({}))
        body.add_pattern(group.path)
        body._unresolved_conditions += split_conjuncts(group.where)
        self._bodies.append(body)
        generate_name = self._block.context.generate_name
        quantified = QuantifiedEdge(
            left, right, generate_name(), generate_name(), body._graph, group.quantifier
        )
        for source_name, name in body._declared.items():
            self._declare_derived_variable(
                ast.Variable(source_name), self._build_group_list(quantified, name), group
            )
        return quantified

    def _build_group_list(self, quantified: QuantifiedEdge, name: str) -> ast.Expression:
        """Return the values of `name` per iteration: a strided slice of a list of `loop`."""
        edges = quantified.body.edges
        relationships = [edge.relationship for edge in edges]
        if relationships == [name]:
            return ast.Variable(quantified.relationship)
        if name in relationships:
            items, offset = quantified.relationship, relationships.index(name)
        else:
            items, offset = (
                quantified.nodes,
                [edges[0].left, *(edge.right for edge in edges)].index(name),
            )
        index = ast.Variable(self._block.context.generate_name())
        size = build_function_call("size", ast.Variable(quantified.relationship))
        offsets = build_function_call("range", ast.Literal(0), size, ast.Literal(len(edges)))
        item = ast.Subscript(ast.Variable(items), ast.Binary("+", index, ast.Literal(offset)))
        return ast.ListComprehension(index, offsets, ast.Binary("<", index, size), item)

    def _resolve_name(self, variable: ast.Variable | None, default_name: str | None = None) -> str:
        if variable is None:
            return default_name or self._block.context.generate_name()
        scope = self._block.scope
        if variable.name not in scope:
            name = default_name or self._block.context.generate_name(variable.name)
            scope[variable.name] = self._declared[variable.name] = name
        return scope[variable.name]

    def _declare_derived_variable(
        self, variable: ast.Variable, value: ast.Expression, declaration: ast.SyntaxNode
    ) -> None:
        name = self._block.declare_variable(variable)
        if self._block.context.is_referenced(variable.name, declaration):
            self._graph.derived[name] = value

    def _add_conditions(
        self,
        name: str,
        labels: ast.LabelExpression | None,
        properties: ast.MapLiteral | ast.Parameter | None,
        where: ast.Expression | None,
    ) -> None:
        subject = ResolvedVariable(name)
        if labels:
            self._unresolved_conditions.append(ast.HasLabels(subject, labels))
        if isinstance(properties, ast.MapLiteral):
            self._unresolved_conditions += (
                ast.Binary("=", ast.Property(subject, entry.key), entry.value)
                for entry in properties.entries
            )
        self._unresolved_conditions += split_conjuncts(where)

    def _add_equality(self, first: str, second: str) -> None:
        self._graph.conditions += PatternCondition.split(
            ast.Binary("=", ast.Variable(first), ast.Variable(second))
        )


def _pop_node(
    elements: list[ast.PathPart],
) -> ast.NodePattern:
    if elements and isinstance(node := elements[0], ast.NodePattern):
        del elements[0]
        return node
    return ast.NodePattern()


def _get_simple_types(types: ast.LabelExpression | None) -> tuple[str, ...]:
    """Return the names in ``:A|B``, or an empty tuple for any more complex expression."""
    alternatives = types.operands if isinstance(types, ast.LabelOr) else (types,)
    names = [alternative.name for alternative in alternatives if isinstance(alternative, ast.Label)]
    return tuple(dict.fromkeys(names)) if len(names) == len(alternatives) else ()


def iter_label_conditions(conditions: Iterable[PatternCondition]) -> Iterator[tuple[str, str]]:
    """Yield the variable and label of each condition of the exact form ``variable:Label``."""
    for condition in conditions:
        match condition.expression:
            case ast.HasLabels(ast.Variable(name), ast.Label(label)):
                yield name, label
