"""Check MATCH: quantified path patterns, selectors and shortestPath.

A variable of a quantified pattern is a single node or relationship inside it, and a list outside.
"""

from collections.abc import Iterator
from itertools import pairwise

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.errors import InvalidPatternError, VariableConflictError
from boltproxy.cypher.analysis.expression_search import iter_free_variables, walk_pruned_tree
from boltproxy.cypher.analysis.hints import check_hint
from boltproxy.cypher.analysis.inference import register_type_rule
from boltproxy.cypher.analysis.pattern_elements import (
    PATH_LIST,
    RELATIONSHIP_LIST,
    bind_elements,
    check_condition,
    check_element,
    check_elements,
    check_variable_length,
    get_element_type,
    iter_elements,
)
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType
from boltproxy.errors import Span

_QuantifiablePart = ast.RelationshipPattern | ast.PathGroup

SHORTEST_PATH_FUNCTIONS = ("shortestPath", "allShortestPaths")


def check_match(match: ast.Match, scope: Scope) -> None:
    for path in match.patterns:
        _check_path(path, is_only_pattern=len(match.patterns) == 1)
    if quantified_parts := [
        part for path in match.patterns for part in _iter_quantified_parts(path)
    ]:
        _reject_variable_length(match)
        _check_group_variables(quantified_parts, match, scope)
    for path in sorted(match.patterns, key=lambda path: bool(_get_shortest_path_function(path))):
        _declare_path_variables(path, scope)
    path_variables = {path.variable.name for path in match.patterns if path.variable}
    for path in match.patterns:
        for part in path.elements:
            _check_predicates(part, scope)
            if path_variables and (
                _get_quantifier(part) or isinstance(part, ast.PathGroup) or _has_gql_selector(path)
            ):
                _reject_path_references(part, path_variables, match)
    for hint in match.hints:
        check_hint(hint, match, scope)
    check_condition(match.where, scope)


def _get_quantifier(part: ast.PathPart) -> ast.Quantifier | None:
    return None if isinstance(part, ast.NodePattern) else part.quantifier


def _get_shortest_path_function(path: ast.PathPattern) -> str | None:
    kind = path.selector.kind if path.selector else None
    return kind if kind in SHORTEST_PATH_FUNCTIONS else None


def _has_gql_selector(path: ast.PathPattern) -> bool:
    return path.selector is not None and path.selector.kind not in SHORTEST_PATH_FUNCTIONS


def _iter_quantified_parts(path: ast.PathPattern) -> Iterator[_QuantifiablePart]:
    for part in path.elements:
        if not isinstance(part, ast.NodePattern) and part.quantifier:
            yield part
        elif isinstance(part, ast.PathGroup):
            yield from _iter_quantified_parts(part.path)


def _collect_variable_types(part: ast.PathPart) -> dict[str, StaticType]:
    elements = iter_elements(part.path) if isinstance(part, ast.PathGroup) else [part]
    return {
        element.variable.name: get_element_type(element) for element in elements if element.variable
    }


def _check_path(path: ast.PathPattern, *, is_only_pattern: bool) -> None:
    if function := _get_shortest_path_function(path):
        _check_shortest_path(path, function)
    elif path.selector and not is_only_pattern:
        raise InvalidPatternError(
            "Multiple path patterns cannot be used in the same clause in combination with a "
            "selective path selector. Use a separate MATCH for each path pattern.",
            path.elements[0],
        )
    elif path.selector and not path.selector.count:
        count_name = "group" if path.selector.kind == "GROUPS" else "path"
        raise InvalidPatternError(
            f"The {count_name} count needs to be greater than 0.", path.selector
        )
    check_path_structure(path)
    if all(
        (repetition := _get_quantifier(part)) and not repetition.lower for part in path.elements
    ):
        raise InvalidPatternError(
            "A top-level path pattern in a `MATCH` clause must be written such that it always "
            "evaluates to at least one node pattern. Add an adjacent node pattern, such as `()`.",
            path.elements[0],
        )


def check_path_structure(path: ast.PathPattern) -> None:
    """Check the sequence of nodes, relationships and groups in `path`."""
    for pair in pairwise(path.elements):
        if not any(
            isinstance(element, ast.RelationshipPattern) or _get_quantifier(element)
            for element in pair
        ):
            raise InvalidPatternError(
                "Juxtaposition is currently only supported for quantified path patterns. "
                "Separate the two patterns with a relationship or a comma.",
                pair[1],
            )
    for part in path.elements:
        if isinstance(part, ast.PathGroup):
            _check_group(
                part, allows_path_variable=_has_gql_selector(path) and len(path.elements) == 1
            )
        if repetition := _get_quantifier(part):
            _check_repetition(part, repetition)


def _check_group(group: ast.PathGroup, *, allows_path_variable: bool) -> None:
    path, kind = group.path, "quantified" if group.quantifier else "parenthesized"
    if path.selector:
        raise InvalidPatternError(
            f"{path.selector.kind}(...) is only allowed as a top-level element "
            f"and not inside a {kind} path pattern",
            path.selector,
        )
    if path.variable and group.quantifier:
        message = "Assigning a path in a quantified path pattern is not yet supported."
        raise InvalidPatternError(message, path)
    if path.variable and not allows_path_variable:
        raise InvalidPatternError(
            f"Sub-path assignment is currently not supported. Assign `{path.variable.name}` to "
            "the whole path.",
            path,
        )
    if group.quantifier and (nested := next(_iter_quantified_parts(path), None)):
        raise InvalidPatternError("Quantified path patterns are not allowed to be nested.", nested)
    check_path_structure(path)


def _check_repetition(part: ast.PathPart, repetition: ast.Quantifier) -> None:
    elements = iter_elements(part.path) if isinstance(part, ast.PathGroup) else [part]
    relationships = [
        element for element in elements if isinstance(element, ast.RelationshipPattern)
    ]
    if not relationships:
        message = "A quantified path pattern needs to have at least one relationship."
        raise InvalidPatternError(message, part)
    for relationship in relationships:
        if relationship.length:
            message = "Variable length relationships cannot be part of a quantified path pattern."
            raise InvalidPatternError(message, relationship)
    if repetition.upper == 0:
        message = "A quantifier for a path pattern must not be limited by 0."
        raise InvalidPatternError(message, repetition)
    if repetition.upper and repetition.lower > repetition.upper:
        raise InvalidPatternError(
            "A quantifier for a path pattern must not have a lower bound which exceeds its "
            f"upper bound. Got {{{repetition.lower},{repetition.upper}}}.",
            repetition,
        )


def _reject_variable_length(match: ast.Match) -> None:
    for node in walk_pruned_tree(match, ast.Subquery):
        if isinstance(node, ast.RelationshipPattern) and node.length:
            raise InvalidPatternError(
                "Mixing variable-length relationships ('-[*]-') with quantified relationships "
                "('()-->*()') or quantified path patterns ('(()-->())*') is not allowed.",
                node,
            )


def _check_group_variables(
    quantified_parts: list[_QuantifiablePart], match: ast.Match, scope: Scope
) -> None:
    elements = [
        element for path in match.patterns for element in iter_elements(path) if element.variable
    ]
    for part in quantified_parts:
        part_elements = (
            list(iter_elements(part.path)) if isinstance(part, ast.PathGroup) else [part]
        )
        other_elements = [
            element
            for element in elements
            if not any(element is part_element for part_element in part_elements)
        ]
        for name in _collect_variable_types(part):
            if name in scope:
                reason = (
                    "is already defined in a previous clause, it cannot be referenced as a node "
                    "or as a relationship variable inside of a quantified path pattern"
                )
            elif any(
                other is not part and name in _collect_variable_types(other)
                for other in quantified_parts
            ):
                reason = "occurs in multiple quantified path patterns and needs to be renamed"
            elif any(name in _collect_variable_types(other) for other in other_elements):
                reason = (
                    "occurs both inside and outside a quantified path pattern "
                    "and needs to be renamed"
                )
            else:
                continue
            raise VariableConflictError(f"The variable `{name}` {reason}.", part)


def _declare_path_variables(path: ast.PathPattern, scope: Scope) -> None:
    function = _get_shortest_path_function(path)
    for part in path.elements:
        if _get_quantifier(part):
            if isinstance(part, ast.PathGroup):
                bind_elements(part.path, scope.create_child())
            for name, item_type in _collect_variable_types(part).items():
                scope.variables[name] = types.make_list_type(item_type)
        elif isinstance(part, ast.PathGroup):
            _declare_path_variables(part.path, scope)
        elif part.variable and function and isinstance(part, ast.RelationshipPattern):
            _reject_bound_relationship(part, function, scope)
            scope.declare_variable(part.variable, RELATIONSHIP_LIST)
        elif part.variable:
            scope.bind_variable(part.variable, get_element_type(part))
    if path.variable:
        scope.declare_variable(path.variable, types.PATH)


def _check_predicates(part: ast.PathPart, scope: Scope) -> None:
    if _get_quantifier(part):
        scope = scope.create_child()
        scope.variables.update(_collect_variable_types(part))
    if isinstance(part, ast.PathGroup):
        for inner_part in part.path.elements:
            _check_predicates(inner_part, scope)
        check_condition(part.where, scope)
    else:
        check_element(part, scope)


def _reject_path_references(part: ast.PathPart, path_variables: set[str], match: ast.Match) -> None:
    referenced_names = {variable.name for variable in iter_free_variables(part, path_variables)}
    for path in match.patterns:
        if path.variable and path.variable.name in referenced_names:
            kind = "quantified" if _get_quantifier(part) else "parenthesized"
            raise InvalidPatternError(
                f"From within a {kind} path pattern, one may only reference variables, that are "
                f"already bound in a previous `MATCH` clause. `{path.variable.name}` is defined "
                "in the same clause.",
                path.variable,
            )


def _check_shortest_path(path: ast.PathPattern, function: str) -> ast.RelationshipPattern:
    if quantified := next(_iter_quantified_parts(path), None):
        raise InvalidPatternError(
            f"{function}(...) contains quantified pattern. This is currently not supported. "
            "Write `-[*]-`, or use the selector `SHORTEST 1`.",
            quantified,
        )
    match path.elements:
        case (ast.NodePattern(), ast.RelationshipPattern() as relationship, ast.NodePattern()):
            check_variable_length(relationship)
        case _:
            message = f"{function}(...) requires a pattern containing a single relationship"
            raise InvalidPatternError(message, path.selector or path)
    if relationship.properties:
        raise InvalidPatternError(
            f"{function}(...) contains properties. This is currently not supported. "
            "Test them in WHERE, with `all(r IN relationships(path) WHERE ...)`.",
            path.selector or path,
        )
    if (length := relationship.length) and length.lower > 1:
        raise InvalidPatternError(
            f"{function}(...) does not support a minimal length different from 0 or 1, got "
            f"{length.lower}",
            length,
            span=Span(length.span.start + len("*"), length.span.end),
        )
    return relationship


def _reject_bound_relationship(
    relationship: ast.RelationshipPattern, function: str, scope: Scope
) -> None:
    if relationship.variable and relationship.variable.name in scope:
        raise InvalidPatternError(
            f"Bound relationships not allowed in {function}(...): `{relationship.variable.name}` "
            "is already bound",
            relationship,
        )


@register_type_rule(ast.ShortestPathExpression)
def _infer_shortest_path_type(expression: ast.ShortestPathExpression, scope: Scope) -> StaticType:
    path, inner_scope = expression.pattern, scope.create_child()
    function = _get_shortest_path_function(path) or "shortestPath"
    _reject_bound_relationship(_check_shortest_path(path, function), function, scope)
    for element in iter_elements(path):
        if element.variable:
            scope.look_up_variable(element.variable)
        elif isinstance(element, ast.NodePattern):
            message = f"A {function}(...) requires bound nodes when not part of a MATCH clause."
            raise InvalidPatternError(message, expression)
    bind_elements(path, inner_scope)
    check_elements(path, inner_scope)
    return types.PATH if function == "shortestPath" else PATH_LIST
