"""Type rules for literals, operators, lookups and iteration over lists."""

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import operators
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.errors import TypeMismatchError, VariableConflictError
from boltproxy.cypher.analysis.functions import reject_aggregates
from boltproxy.cypher.analysis.inference import (
    expect_type,
    infer_type,
    register_type_rule,
    require_type,
)
from boltproxy.cypher.analysis.labels import check_token_name
from boltproxy.cypher.analysis.pattern_elements import check_condition
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType

_LITERAL_TYPES: dict[type, StaticType] = {
    bool: types.BOOLEAN,
    int: types.INTEGER,
    float: types.FLOAT,
    str: types.STRING,
    type(None): types.ANY,
}
_TYPES_WITH_PROPERTIES = types.MAP_LIKE | types.POINT | types.TEMPORAL
_CASE_SUBJECT = "\0subject"  # stored as a variable, under a name that no query uses


@register_type_rule(ast.Literal)
def _infer_literal_type(literal: ast.Literal, _: Scope) -> StaticType:
    return _LITERAL_TYPES[type(literal.value)]


@register_type_rule(ast.Parameter)
def _infer_parameter_type(parameter: ast.Parameter, scope: Scope) -> StaticType:
    scope.state.parameters.add(parameter.name)
    return types.ANY


@register_type_rule(ast.OptionalParameter)
def _infer_optional_parameter_type(parameter: ast.OptionalParameter, scope: Scope) -> StaticType:
    return types.ANY


@register_type_rule(ast.Variable)
def _infer_variable_type(variable: ast.Variable, scope: Scope) -> StaticType:
    return scope.look_up_variable(variable)


@register_type_rule(ast.ListLiteral)
def _infer_list_type(literal: ast.ListLiteral, scope: Scope) -> StaticType:
    return types.make_list_type(
        types.infer_common_type([infer_type(item, scope) for item in literal.items])
    )


@register_type_rule(ast.MapLiteral, ast.MapProjection)
def _infer_map_type(literal: ast.MapLiteral | ast.MapProjection, scope: Scope) -> StaticType:
    if isinstance(literal, ast.MapProjection):
        subject = infer_type(literal.subject, scope)
        if not subject <= types.TEMPORAL:
            require_type(literal.subject, subject, types.MAP_LIKE)
    for entry in literal.entries:
        infer_type(entry.value, scope)
    return types.MAP


@register_type_rule(ast.Property)
def _infer_property_type(lookup: ast.Property, scope: Scope) -> StaticType:
    subject = expect_type(lookup.subject, _TYPES_WITH_PROPERTIES, scope)
    check_token_name(lookup.key.text, lookup.key)
    return types.STORABLE if subject in (types.NODE, types.RELATIONSHIP) else types.ANY


@register_type_rule(ast.Subscript)
def _infer_subscript_type(lookup: ast.Subscript, scope: Scope) -> StaticType:
    subject, index = infer_type(lookup.subject, scope), infer_type(lookup.index, scope)
    list_types, map_types = (
        types.narrow_type(subject, types.LIST),
        types.narrow_type(subject, types.MAP_LIKE),
    )
    is_literal_key = isinstance(lookup.index, ast.Literal) and index == types.STRING
    if (list_types and map_types) or (is_literal_key and subject <= types.TEMPORAL):
        return types.ANY
    if not list_types and not map_types:
        expected = types.LIST if index == types.INTEGER else types.MAP_LIKE
        raise TypeMismatchError.from_types(lookup.subject, expected, subject)
    expected_index_type = types.INTEGER if list_types else types.STRING
    if not types.narrow_type(index, expected_index_type):
        key = "map key" if "Map" in map_types else "node or relationship property key"
        raise TypeMismatchError(
            f"Type mismatch: {'list index' if list_types else key} must be given as "
            f"{types.describe_type(expected_index_type)}, but was {types.describe_type(index)}",
            lookup.index,
        )
    return types.get_element_type(list_types) if list_types else types.ANY


@register_type_rule(ast.Slice)
def _infer_slice_type(lookup: ast.Slice, scope: Scope) -> StaticType:
    subject = expect_type(lookup.subject, types.LIST, scope)
    for bound in filter(None, (lookup.start, lookup.end)):
        expect_type(bound, types.INTEGER, scope)
    return subject


@register_type_rule(ast.Unary)
def _infer_unary_type(unary: ast.Unary, scope: Scope) -> StaticType:
    if unary.operator == "NOT":
        check_condition(unary.operand, scope)
        return types.BOOLEAN
    operand = infer_type(unary.operand, scope)
    if unary.operator == "+" and operand <= types.TEMPORAL:
        return operand
    return require_type(unary.operand, operand, types.NUMBER)


@register_type_rule(ast.Binary)
def _infer_binary_type(binary: ast.Binary, scope: Scope) -> StaticType:
    operator, left = binary.operator, infer_type(binary.left, scope)
    if operator in operators.ARITHMETIC_SIGNATURES:
        if not operators.infer_result_type(operator, left, types.ANY):
            raise TypeMismatchError.from_types(
                binary.left, operators.get_left_operand_types(operator), left
            )
        right = infer_type(binary.right, scope)
        if result := operators.infer_result_type(operator, left, right):
            return result
        raise TypeMismatchError.from_types(
            binary.right, operators.get_right_operand_types(operator, left), right
        )
    if operator == "=~":
        require_type(binary.left, left, types.STRING)
        expect_type(binary.right, types.STRING, scope)
    elif operator == "IN":
        expect_type(binary.right, types.LIST, scope)
    else:
        infer_type(binary.right, scope)
    return types.BOOLEAN


@register_type_rule(ast.Logical)
def _infer_logical_type(logical: ast.Logical, scope: Scope) -> StaticType:
    for operand in logical.operands:
        check_condition(operand, scope)
    return types.BOOLEAN


@register_type_rule(ast.IsNull, ast.IsTyped, ast.IsNormalized)
def _infer_predicate_type(
    predicate: ast.IsNull | ast.IsTyped | ast.IsNormalized, scope: Scope
) -> StaticType:
    infer_type(predicate.operand, scope)
    return types.BOOLEAN


@register_type_rule(ast.Case)
def _infer_case_type(case: ast.Case, scope: Scope) -> StaticType:
    condition_scope = scope
    if case.subject:
        condition_scope = scope.create_child(allows_aggregates=scope.allows_aggregates)
        condition_scope.variables[_CASE_SUBJECT] = infer_type(case.subject, scope)
    result_types = []
    for branch in case.branches:
        check_condition(branch.condition, condition_scope)
        result_types.append(infer_type(branch.result, scope))
    if case.default:
        result_types.append(infer_type(case.default, scope))
    return types.union_types(result_types)


@register_type_rule(ast.CaseSubject)
def _infer_case_subject_type(_: ast.CaseSubject, scope: Scope) -> StaticType:
    return scope.variables[_CASE_SUBJECT]


def _create_loop_scope(
    loop: ast.ListComprehension | ast.Quantified | ast.Reduce, scope: Scope
) -> Scope:
    inner_scope = scope.create_child()
    inner_scope.declare_loop_variable(
        loop.variable, types.get_element_type(expect_type(loop.source, types.LIST, scope))
    )
    return inner_scope


@register_type_rule(ast.ListComprehension)
def _infer_list_comprehension_type(
    comprehension: ast.ListComprehension, scope: Scope
) -> StaticType:
    reject_aggregates(comprehension.where, comprehension.projection)
    inner_scope = _create_loop_scope(comprehension, scope)
    check_condition(comprehension.where, inner_scope)
    return types.make_list_type(
        infer_type(comprehension.projection or comprehension.variable, inner_scope)
    )


@register_type_rule(ast.Quantified)
def _infer_quantified_type(quantified: ast.Quantified, scope: Scope) -> StaticType:
    reject_aggregates(quantified.where)
    check_condition(quantified.where, _create_loop_scope(quantified, scope))
    return types.BOOLEAN


@register_type_rule(ast.Reduce)
def _infer_reduce_type(reduce: ast.Reduce, scope: Scope) -> StaticType:
    initial_type, accumulator = infer_type(reduce.initial, scope), reduce.accumulator
    reject_aggregates(reduce.step)
    inner_scope = _create_loop_scope(reduce, scope)
    if accumulator.name == reduce.variable.name:
        raise VariableConflictError(f"Variable `{accumulator.name}` already declared", accumulator)
    inner_scope.declare_loop_variable(accumulator, initial_type)
    step_type = infer_type(reduce.step, inner_scope)
    type_groups = (types.NUMBER, types.MAP_LIKE, types.LIST)
    compatible_groups = (
        type_group for type_group in type_groups if types.narrow_type(initial_type, type_group)
    )
    if not types.narrow_type(step_type, initial_type.union(*compatible_groups)):
        raise TypeMismatchError(
            f"Type mismatch: accumulator is {types.describe_type(initial_type)} "
            f"but expression has type {types.describe_type(step_type)}",
            reduce.step,
        )
    return types.union_types([initial_type, step_type])
