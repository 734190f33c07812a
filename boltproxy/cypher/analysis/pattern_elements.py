"""Checks that apply to pattern elements in any clause, and to patterns in expressions."""

from collections.abc import Iterator

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisPhase
from boltproxy.cypher.analysis.errors import (
    InvalidPatternError,
    PatternAsValueError,
    PatternIntroducesVariableError,
    SizeOfPatternError,
    TypeMismatchError,
)
from boltproxy.cypher.analysis.inference import infer_type, register_type_rule, require_type
from boltproxy.cypher.analysis.labels import check_labels, check_token_name, find_label_operator
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType

PatternElement = ast.NodePattern | ast.RelationshipPattern

RELATIONSHIP_LIST = types.make_list_type(types.RELATIONSHIP)
PATH_LIST = types.make_list_type(types.PATH)


def iter_elements(path: ast.PathPattern) -> Iterator[PatternElement]:
    for element in path.elements:
        if isinstance(element, ast.PathGroup):
            yield from iter_elements(element.path)
        else:
            yield element


def get_label_expression(element: PatternElement) -> ast.LabelExpression | None:
    return element.labels if isinstance(element, ast.NodePattern) else element.types


def get_element_type(element: PatternElement) -> StaticType:
    if isinstance(element, ast.NodePattern):
        return types.NODE
    return RELATIONSHIP_LIST if element.length else types.RELATIONSHIP


def bind_elements(path: ast.PathPattern, scope: Scope) -> None:
    for element in iter_elements(path):
        if element.variable:
            scope.bind_variable(element.variable, get_element_type(element))


def check_elements(path: ast.PathPattern, scope: Scope, clause: str = "MATCH") -> None:
    for element in iter_elements(path):
        check_element(element, scope, clause)


def check_element(element: PatternElement, scope: Scope, clause: str = "MATCH") -> None:
    """Check the labels, properties and WHERE of `element`.

    All variables of its pattern must already be in `scope`.
    """
    if isinstance(element, ast.RelationshipPattern):
        _check_relationship(element)
    if labels := get_label_expression(element):
        is_node = isinstance(element, ast.NodePattern)
        check_labels(labels, scope, is_node=is_node, clause=clause)
    properties = element.properties
    if isinstance(properties, ast.MapLiteral):
        for entry in properties.entries:
            check_token_name(entry.key.text, entry.key)
    elif properties and clause != "CREATE":
        raise InvalidPatternError(
            f"Parameter maps cannot be used in `{clause}` patterns "
            f"(use a literal map instead, e.g. `{{id: ${properties.name}.id}}`)",
            properties,
        )
    if properties:
        infer_type(properties, scope)
    check_condition(element.where, scope)


def reject_inline_where(element: PatternElement, location: str) -> None:
    if element.where:
        kind = "Node" if isinstance(element, ast.NodePattern) else "Relationship"
        raise InvalidPatternError(
            f"{kind} pattern predicates are not allowed in {location}, "
            "but only in a MATCH clause or inside a pattern comprehension",
            element.where,
        )


def check_variable_length(relationship: ast.RelationshipPattern) -> None:
    hint = "Quantify the relationship instead, as in `-[...]->+`."
    if relationship.where:
        raise InvalidPatternError(
            "Relationship pattern predicates are not supported for variable-length "
            f"relationships. {hint}",
            relationship.where,
        )
    if relationship.types and (operator := find_label_operator(relationship.types, ast.LabelOr)):
        raise InvalidPatternError(
            f"Variable length relationships must not use relationship type expressions. {hint}",
            operator,
        )


def _check_relationship(relationship: ast.RelationshipPattern) -> None:
    if isinstance(relationship.types, ast.LabelAnd) and relationship.types.colons:
        raise InvalidPatternError(
            "Relationship types in a relationship type expressions may not be combined using "
            "':'. Separate alternatives with '|'.",
            relationship.types,
            suggestions=["|"],
        )
    if relationship.length:
        check_variable_length(relationship)


def check_condition(condition: ast.Expression | None, scope: Scope) -> None:
    """Check that `condition` is boolean. A pattern predicate is valid only in this position."""
    if condition is None:
        return
    if type(condition) is ast.PatternPredicate and id(condition) not in scope.state.projected_types:
        check_pattern_predicate(condition, scope)
        return
    actual_type = infer_type(condition, scope)
    if all(map(types.is_list, actual_type)):
        message = "Coercion of list to boolean is not allowed. Please use `NOT isEmpty(...)`."
        scope.state.defer_error(AnalysisPhase.USAGE, TypeMismatchError(message, condition))
    elif not any(map(types.is_list, actual_type)):
        require_type(condition, actual_type, types.BOOLEAN)


def check_pattern_predicate(
    predicate: ast.PatternPredicate, scope: Scope, call: ast.FunctionCall | None = None
) -> None:
    inner_scope = scope.create_child()
    for element in iter_elements(predicate.pattern):
        if element.variable and element.variable.name not in scope:
            raise PatternIntroducesVariableError(element.variable, predicate, call)
        reject_inline_where(element, "an expression")
    bind_elements(predicate.pattern, inner_scope)
    check_elements(predicate.pattern, inner_scope)


@register_type_rule(ast.PatternPredicate)
def infer_pattern_value_type(
    predicate: ast.PatternPredicate, scope: Scope, call: ast.FunctionCall | None = None
) -> StaticType:
    check_pattern_predicate(predicate, scope, call)
    error_class = (
        SizeOfPatternError if call and call.name.text.lower() == "size" else PatternAsValueError
    )
    scope.state.defer_error(AnalysisPhase.USAGE, error_class(predicate, call))
    return PATH_LIST


@register_type_rule(ast.PatternComprehension)
def _infer_pattern_comprehension_type(
    comprehension: ast.PatternComprehension, scope: Scope
) -> StaticType:
    inner_scope, path = scope.create_child(), comprehension.pattern
    bind_elements(path, inner_scope)
    if path.variable:
        inner_scope.declare_loop_variable(path.variable, types.PATH)
    check_elements(path, inner_scope)
    check_condition(comprehension.where, inner_scope)
    return types.make_list_type(infer_type(comprehension.projection, inner_scope))
