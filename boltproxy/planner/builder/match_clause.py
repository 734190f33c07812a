"""Plan a MATCH clause: its ordinary patterns first, then each shortest-path search."""

from dataclasses import replace

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.match_clause import SHORTEST_PATH_FUNCTIONS
from boltproxy.planner.builder.block import PlanBlock
from boltproxy.planner.builder.join_order import build_var_expand, plan_traversal
from boltproxy.planner.builder.or_expansion import plan_first_pattern
from boltproxy.planner.builder.pattern_graph import (
    PatternCondition,
    PatternGraph,
    PatternGraphBuilder,
    QuantifiedEdge,
)
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import (
    PathConstructor,
    build_function_call,
    build_node_reference,
    collect_variable_names,
    replace_variable,
)


def plan_match(block: PlanBlock, match: ast.Match) -> None:
    if not match.optional:
        _plan_patterns(block, match)
        return
    inner = block.create_child()
    _plan_patterns(inner, match)
    names = tuple(
        name for source_name, name in inner.scope.items() if source_name not in block.scope
    )
    block.add_operator(
        ops.Apply(tuple(inner.operators), names, optional=True), max(block.rows, inner.rows)
    )
    block.scope = inner.scope


def _plan_patterns(block: PlanBlock, match: ast.Match) -> None:
    bound = set(block.scope.values())
    ordinary = PatternGraphBuilder(block)
    search_builders: list[tuple[ast.Selector, PatternGraphBuilder]] = []
    for pattern in match.patterns:
        if pattern.selector is None:
            ordinary.add_pattern(pattern)
        else:
            search_builders.append((pattern.selector, PatternGraphBuilder(block)))
            search_builders[-1][1].add_pattern(_to_search_pattern(pattern, pattern.selector))
    graph = ordinary.build_graph()
    searches = [(selector, builder.build_graph()) for selector, builder in search_builders]
    conditions = PatternCondition.split(match.where and block.resolve_expression(match.where))

    for _, search in searches:
        graph.nodes += _get_endpoints(search)
    unbound = {name for _, search in searches for name in search.names} - graph.names - bound
    for _, search in searches:
        graph.conditions += _pop_evaluable_conditions(search.conditions, unbound)
    graph.conditions += _pop_evaluable_conditions(conditions, unbound)
    if bound or searches or block.operators:
        plan_traversal(block, graph, bound, allow_reversal=True)
    else:
        plan_first_pattern(block, graph)

    for selector, search in searches:
        interior = search.names & unbound
        unbound -= interior
        evaluable = _pop_evaluable_conditions(conditions, unbound)
        # WHERE constrains the search of these functions, but only filters a selector's results.
        if selector.kind in SHORTEST_PATH_FUNCTIONS:
            search.conditions += evaluable
            evaluable = []
        _plan_search(block, search, selector, interior)
        for condition in evaluable:
            block.add_filter(condition.expression)


def _to_search_pattern(pattern: ast.PathPattern, selector: ast.Selector) -> ast.PathPattern:
    """Make plain relationships in ``shortestPath`` variable-length, with length 1."""
    if selector.kind not in SHORTEST_PATH_FUNCTIONS:
        return pattern
    elements = tuple(
        replace(element, length=element.length or ast.Quantifier(1, 1))
        if isinstance(element, ast.RelationshipPattern)
        else element
        for element in pattern.elements
    )
    return replace(pattern, elements=elements)


def _get_endpoints(search: PatternGraph) -> tuple[str, str]:
    return search.nodes[0], search.edges[-1].right if search.edges else search.nodes[0]


def _pop_evaluable_conditions(
    conditions: list[PatternCondition], unbound: set[str]
) -> list[PatternCondition]:
    evaluable = [condition for condition in conditions if condition.names.isdisjoint(unbound)]
    conditions[:] = [
        condition for condition in conditions if not condition.names.isdisjoint(unbound)
    ]
    return evaluable


def _plan_search(
    block: PlanBlock, search: PatternGraph, selector: ast.Selector, interior: set[str]
) -> None:
    start, end = _get_endpoints(search)
    inner = block.create_child()
    reverse = None
    match search.edges:
        case [QuantifiedEdge() as quantified] if len(quantified.body.edges) == 1:
            _push_path_predicates(search, quantified, interior)
            reverse = build_var_expand(
                block, quantified, block.context.generate_name(), backwards=True
            )
            forward = build_var_expand(
                block, quantified, block.context.generate_name(), backwards=False
            )
            inner.add_operator(replace(forward, shortest_first=True))
            inner.add_operator(
                ops.Filter(ast.Binary("=", ast.Variable(forward.end), build_node_reference(end)))
            )
            for name, value in search.derived.items():
                inner.add_operator(ops.Bind(name, value))
            for condition in search.conditions:
                inner.add_filter(condition.expression)
        case edges:
            has_single_loop = sum(isinstance(edge, QuantifiedEdge) for edge in edges) == 1
            plan_traversal(inner, search, search.names - interior, shortest_first=has_single_loop)
    length: ast.Expression = ast.Literal(
        sum(not edge.segment.is_variable_length for edge in search.edges)
    )
    for edge in search.edges:
        if edge.segment.is_variable_length:
            length = ast.Binary(
                "+", length, build_function_call("size", edge.segment.relationships)
            )
    block.add_operator(
        ops.ShortestPaths(
            build_node_reference(start),
            build_node_reference(end),
            tuple(inner.operators),
            length,
            selector,
            reverse,
            has_path_predicates=bool(search.conditions),
        )
    )


def _push_path_predicates(
    search: PatternGraph, quantified: QuantifiedEdge, interior: set[str]
) -> None:
    """Evaluate ``all(r IN relationships(p) WHERE ...)`` and similar predicates at each hop."""
    (hop,) = quantified.body.edges
    for condition in list(search.conditions):
        match condition.expression:
            case ast.Quantified("all" | "none" as quantifier, item, source, predicate):
                pass
            case _:
                continue
        match _resolve_list_variable(source, search), quantifier:
            case _ if collect_variable_names(predicate) & interior:
                continue
            case quantified.relationship, _:
                subjects = [hop.relationship]
                search.conditions.remove(condition)
            case quantified.nodes, _:
                subjects = [hop.left, hop.right]
                if quantified.quantifier.lower:
                    search.conditions.remove(condition)
            case _:
                continue
        for subject in subjects:
            hop_predicate = replace_variable(
                predicate if quantifier == "all" else ast.Unary("NOT", predicate),
                item,
                ast.Variable(subject),
            )
            quantified.body.conditions += PatternCondition.split(hop_predicate)


def _resolve_list_variable(source: ast.Expression, search: PatternGraph) -> str | None:
    """Return the name of the variable that contains the same list as `source`, or None."""
    match source:
        case ast.Variable(name):
            alias = search.derived.get(name)
            return alias.name if isinstance(alias, ast.Variable) else name
        case ast.FunctionCall(function, (ast.Variable(name),)):
            match search.derived.get(name), function.text.lower():
                case PathConstructor(_, (segment,)), "relationships":
                    return segment.relationships.name
                case PathConstructor(_, (segment,)), "nodes":
                    return segment.nodes.name
    return None
