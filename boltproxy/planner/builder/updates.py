"""Plan CREATE, MERGE, SET and REMOVE."""

from dataclasses import replace

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.expression_search import get_loop_variables
from boltproxy.planner.builder.block import PlanBlock
from boltproxy.planner.builder.join_order import plan_traversal
from boltproxy.planner.builder.pattern_graph import PatternGraphBuilder
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.inheritance import can_dynamic_labels_overlap
from boltproxy.planner.logical.internal_expressions import (
    LabelNames,
    PathConstructor,
    PathSegment,
    ResolvedVariable,
    build_node_reference,
    collect_variable_names,
)

NewElement = ops.NewNode | ops.NewRelationship


def plan_create(block: PlanBlock, clauses: list[ast.Create]) -> None:
    """Plan consecutive CREATE `clauses` as one operator, because a script may have thousands."""
    bound = set(block.scope.values())
    elements: list[NewElement] = []

    def flush_elements() -> None:
        if elements:
            block.add_operator(ops.Create(tuple(elements)))
            elements.clear()

    for clause in clauses:
        for pattern in clause.patterns:
            new_elements, path = _build_new_elements(block, pattern, bound)
            if any(map(ops.has_subquery, new_elements)):
                flush_elements()
                previously_bound = bound - {element.name for element in new_elements}
                new_elements = [
                    _hoist_subqueries(block, element, previously_bound) for element in new_elements
                ]
            elements += new_elements
            if pattern.variable:
                flush_elements()
                block.add_operator(ops.Bind(block.declare_variable(pattern.variable), path))
    flush_elements()


def plan_merge(block: PlanBlock, merge: ast.Merge) -> None:
    bound = set(block.scope.values())
    values: list[ast.Variable] = []
    operator_count = len(block.operators)
    pattern = _bind_pattern_values(block, merge.pattern, values)
    value_binds = [
        operator for operator in block.operators[operator_count:] if isinstance(operator, ops.Bind)
    ]
    named_pattern = replace(
        pattern, elements=tuple(_ensure_variable(block, element) for element in pattern.elements)
    )
    search = block.create_child()
    graph_builder = PatternGraphBuilder(search)
    graph_builder.add_pattern(replace(named_pattern, variable=None))
    graph = graph_builder.build_graph()
    plan_traversal(search, graph, bound)
    block.scope = search.scope
    elements, path = _build_new_elements(block, named_pattern, set(bound))
    on_create, on_match = (
        _build_changes(block, items) for items in (merge.on_create, merge.on_match)
    )

    relationships = [
        element for element in pattern.elements if isinstance(element, ast.RelationshipPattern)
    ]
    bound_nodes = [name for name in graph.nodes if name in bound]
    is_self_referencing = any(
        element.properties and collect_variable_names(element.properties) & (graph.names - bound)
        for element in elements
    )
    types = [relationship.types for relationship in graph.edges]
    if len(relationships) == 1:
        is_isolated = bool(bound_nodes) or relationships[0].direction is not ast.Direction.EITHER
    else:
        distinct_types = all(types) and len(set().union(*types)) == sum(map(len, types))
        is_isolated = distinct_types and bound.isdisjoint(graph.nodes[1:-1])
    is_isolated &= not can_dynamic_labels_overlap(pattern, block.context.declarations)
    block.add_operator(
        ops.Merge(
            tuple(search.operators),
            ops.Create(tuple(elements)),
            tuple(map(build_node_reference, bound_nodes)),
            tuple(values),
            on_create,
            on_match,
            is_isolated=is_isolated and not is_self_referencing,
            is_symmetric=len(relationships) == 1
            and relationships[0].direction is ast.Direction.EITHER,
            recomputed_binds=tuple(
                bind for bind in value_binds if _can_modify(on_create + on_match, bind.value)
            ),
        )
    )
    if pattern.variable:
        block.add_operator(ops.Bind(block.declare_variable(pattern.variable), path))


def collect_read_keys(value: ast.Expression) -> set[str]:
    return {part.key.text for part in ast.walk_tree(value) if isinstance(part, ast.Property)}


def get_constant_keys(change: ops.UpdateItem) -> list[str] | None:
    """Return the keys that `change` sets, or None unless it sets the same keys for every row."""
    if isinstance(change, ops.MapChange) and isinstance(change.value, ast.MapLiteral):
        return None if change.replace else [entry.key.text for entry in change.value.entries]
    if not isinstance(change, ops.PropertyChange):
        return None
    keys = [key.value for key in change.keys if isinstance(key, ast.Literal)]
    names = [key for key in keys if isinstance(key, str)]
    return names if len(names) == len(change.keys) else None


def collect_modified_keys(plan: ast.SyntaxNode) -> frozenset[str] | None:
    """Return the property keys of stored entities that `plan` may modify, or None for any key."""
    keys: set[str] = set()
    for part in ast.walk_tree(plan):
        if type(part) is ops.Delete or (type(part) is ops.CallProcedure and part.writes):
            return None
        # MERGE may wait for the locks of its bound nodes, then reload them.
        if type(part) is ops.Merge and part.bound_nodes:
            return None
        if isinstance(part, ops.PropertyChange | ops.MapChange):
            if (constant_names := get_constant_keys(part)) is None:
                return None
            keys.update(constant_names)
    return frozenset(keys)


def _can_modify(changes: tuple[ops.UpdateItem, ...], value: ast.Expression) -> bool:
    """Return whether `changes` could set a property that `value` reads."""
    read_keys = collect_read_keys(value)
    return bool(read_keys) and any(
        (keys := get_constant_keys(change)) is None or not read_keys.isdisjoint(keys)
        for change in changes
        if not isinstance(change, ops.LabelChange)
    )


def plan_set(block: PlanBlock, clause: ast.Set) -> None:
    bound = set(block.scope.values())
    changes = _build_changes(block, clause.items)
    block.add_operator(
        ops.Update(tuple(_hoist_subqueries(block, change, bound) for change in changes))
    )


def _build_new_elements(
    block: PlanBlock, pattern: ast.PathPattern, existing: set[str]
) -> tuple[list[NewElement], PathConstructor]:
    """Return the elements that `pattern` creates, nodes first, and its path.

    Adds the new names to `existing`.
    """

    def resolve_name(variable: ast.Variable | None) -> str:
        return (variable and block.scope.get(variable.name)) or block.declare_variable(variable)

    elements: list[NewElement] = []
    nodes: list[str] = []
    for node in pattern.elements[::2]:
        assert isinstance(node, ast.NodePattern)
        nodes.append(name := resolve_name(node.variable))
        if name not in existing:
            existing.add(name)
            properties = node.properties and block.resolve_expression(node.properties)
            elements.append(
                ops.NewNode(name, _resolve_labels_with_ancestors(block, node.labels), properties)
            )
    segments = []
    for left, relationship, right in zip(nodes, pattern.elements[1::2], nodes[1:], strict=False):
        assert isinstance(relationship, ast.RelationshipPattern)
        existing.add(name := resolve_name(relationship.variable))
        source, target = (
            (right, left) if relationship.direction is ast.Direction.LEFT else (left, right)
        )
        (type_,) = _resolve_label_names(block, relationship.types)
        properties = relationship.properties and block.resolve_expression(relationship.properties)
        elements.append(
            ops.NewRelationship(
                name, type_, build_node_reference(source), build_node_reference(target), properties
            )
        )
        segments.append(
            PathSegment(ast.Variable(name), ast.Variable(right), is_variable_length=False)
        )
    return elements, PathConstructor(ast.Variable(nodes[0]), tuple(segments))


def _resolve_label_names(
    block: PlanBlock, labels: ast.LabelExpression | None
) -> tuple[ast.Expression, ...]:
    match labels:
        case ast.Label(name):
            return (ast.Literal(name),)
        case ast.DynamicLabel(names):
            return (LabelNames(block.resolve_expression(names)),)
        case ast.LabelAnd(operands):
            return tuple(
                name for operand in operands for name in _resolve_label_names(block, operand)
            )
    return ()


def _resolve_labels_with_ancestors(
    block: PlanBlock, labels: ast.LabelExpression | None
) -> tuple[ast.Expression, ...]:
    """Return `labels` with their ancestors, so that the plan lists every label that a node gets."""
    names = _resolve_label_names(block, labels)
    constant_names = [str(name.value) for name in names if isinstance(name, ast.Literal)]
    implied = block.context.declarations.expand_ancestors(constant_names)
    return *names, *(ast.Literal(label) for label in implied if label not in constant_names)


def _ensure_variable[S: ast.SyntaxNode](block: PlanBlock, element: S) -> S:
    """Name `element` if it is anonymous: matching and creating must bind the same variables."""
    if isinstance(element, ast.NodePattern | ast.RelationshipPattern) and not element.variable:
        return replace(element, variable=ast.Variable(block.context.generate_name("\0merged")))
    return element


def _bind_pattern_values(
    block: PlanBlock, pattern: ast.PathPattern, values: list[ast.Variable]
) -> ast.PathPattern:
    """Bind the values in `pattern` once for matching and creating, and append them to `values`."""
    pattern_variables = {
        element.variable.name
        for element in pattern.elements
        if not isinstance(element, ast.PathGroup) and element.variable
    } - block.scope.keys()

    def bind_value(value: ast.Expression, wrap: type[LabelNames] | None = None) -> ast.Expression:
        if collect_variable_names(value) & pattern_variables:
            return value
        resolved = block.resolve_expression(value)
        values.append(block.bind_to_variable(wrap(resolved) if wrap else resolved))
        return ResolvedVariable(values[-1].name)

    def rewrite_part(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
        match part:
            case ast.MapEntry(key, value):
                return ast.MapEntry(key, bind_value(value))
            case ast.DynamicLabel(names, any_of):
                return ast.DynamicLabel(bind_value(names, LabelNames), any_of)
        return None

    return ast.rewrite_tree(pattern, rewrite_part)


def _build_changes(
    block: PlanBlock, items: tuple[ast.Assignment, ...]
) -> tuple[ops.UpdateItem, ...]:
    changes: list[ops.UpdateItem] = []
    for previous, item in zip((None, *items), items, strict=False):
        match item:
            case ast.SetProperties(subject, value, replace_all):
                changes.append(
                    ops.MapChange(
                        block.resolve_expression(subject),
                        block.resolve_expression(value),
                        replace_all,
                    )
                )
            case ast.SetLabels(subject, labels, remove):
                names = (_resolve_label_names if remove else _resolve_labels_with_ancestors)(
                    block, ast.LabelAnd(labels)
                )
                changes.append(ops.LabelChange(block.resolve_expression(subject), names, remove))
            case ast.SetProperty(target, new_value):
                entity = block.resolve_expression(target.subject)
                key = (
                    ast.Literal(target.key.text)
                    if isinstance(target, ast.Property)
                    else target.index
                )
                keys = (block.resolve_expression(key),)
                values = (block.resolve_expression(new_value or ast.Literal(None)),)
                match previous, changes[-1:]:
                    # REMOVE counts only the keys that existed, so its items are not merged. Nor are
                    # items that refer to one entity by two names.
                    case ast.SetProperty(previous_target), [ops.PropertyChange() as last] if (
                        new_value and previous_target.subject == target.subject
                    ):
                        changes[-1] = replace(
                            last, keys=last.keys + keys, values=last.values + values
                        )
                    case _:
                        changes.append(ops.PropertyChange(entity, keys, values))
    return tuple(changes)


def _hoist_subqueries[S: ast.SyntaxNode](block: PlanBlock, write: S, bound: set[str]) -> S:
    """Move the subqueries in `write` to separate operators, where all rows share one statement."""
    unavailable = set(block.scope.values()) - bound

    def rewrite_part(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
        unavailable.update(variable.name for variable in get_loop_variables(part))
        if isinstance(part, ops.SubqueryExpression):
            return (
                block.bind_to_variable(part)
                if unavailable.isdisjoint(collect_variable_names(part))
                else part
            )
        return None

    return ast.rewrite_tree(write, rewrite_part)
