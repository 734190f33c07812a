"""Compile a resolved expression to a closure over a row, which defines its semantics.

A closure never awaits. At a subquery it records a `SubqueryRequest` and raises
`SubqueryPendingError`; the caller resolves the requests of a whole batch together and re-evaluates
those rows.
"""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import Any, NamedTuple

from boltproxy.cypher import ast, functions
from boltproxy.errors import StatusError
from boltproxy.executor.row.in_list import MIN_HASHED_LIST_LENGTH, InListCache
from boltproxy.planner.logical.internal_expressions import (
    CSV_FUNCTIONS,
    is_row_independent,
    is_volatile,
)
from boltproxy.planner.logical.operators import SubqueryExpression
from boltproxy.values import Node, Relationship, Value
from boltproxy.values.operators import BINARY_OPERATORS, UNARY_OPERATORS, to_predicate
from boltproxy.values.subscripts import get_element, get_properties, get_property, slice_list
from boltproxy.values.temporal import Clock
from boltproxy.values.types import LIST_TYPES, convert_to_list, is_instance_of

Row = dict[str, Value]


class SubqueryPendingError(Exception):
    """The value depends on an unresolved `SubqueryRequest`."""


class SubqueryRequest(NamedTuple):
    """A request to run `nested` for `row` and store its value in `results[key]`."""

    nested: SubqueryExpression
    row: Row
    results: dict[Hashable, Value]
    key: Hashable


@dataclass(slots=True)
class EvaluationEnvironment:
    parameters: Mapping[str, Value]
    clock: Clock
    constants: dict[int, Value] = field(default_factory=dict)
    # By the id of each IN expression.
    in_lists: dict[int, InListCache] = field(default_factory=lambda: defaultdict(InListCache))
    results: dict[Hashable, Value] = field(default_factory=dict)  # for the row being evaluated
    requests: list[SubqueryRequest] = field(default_factory=list)


Closure = Callable[[Row, EvaluationEnvironment], Value]


@dataclass(frozen=True, slots=True)
class ExpressionScope:
    """The context in which a subexpression is compiled."""

    is_reevaluated: bool  # the root has a subquery, so a row may be evaluated more than once
    loop_variables: tuple[str, ...] = ()
    case_subject: str = ""

    def with_loop_variables(self, *variables: ast.Variable) -> ExpressionScope:
        names = tuple(variable.name for variable in variables)
        return replace(self, loop_variables=self.loop_variables + names)

    def get_evaluation_key(self, expression: ast.Expression, row: Row) -> Hashable:
        """Return a key that identifies this evaluation of `expression` among those of `row`."""
        values = (row[name] for name in self.loop_variables)
        return id(expression), *(v if type(v) in (Node, Relationship) else repr(v) for v in values)


@singledispatch
def compile_expression(expression: Any, scope: ExpressionScope) -> Closure:
    raise NotImplementedError(type(expression))


def to_item_list(value: Value) -> list[Value]:
    """Return the items of `value` for UNWIND and comprehensions.

    Null has no items, and any other non-list value is a single item.
    """
    if value is None:
        return []
    return convert_to_list(value) if type(value) in LIST_TYPES else [value]


@compile_expression.register
def _compile_literal(expression: ast.Literal, scope: ExpressionScope) -> Closure:
    value = expression.value
    return lambda row, env: value


@compile_expression.register
def _compile_parameter(expression: ast.Parameter, scope: ExpressionScope) -> Closure:
    name = expression.name
    return lambda row, env: env.parameters[name]


@compile_expression.register
def _compile_optional_parameter(
    expression: ast.OptionalParameter, scope: ExpressionScope
) -> Closure:
    return lambda row, env: env.parameters.get(expression.name, expression.default)


@compile_expression.register
def _compile_variable(expression: ast.Variable, scope: ExpressionScope) -> Closure:
    name = expression.name
    return lambda row, env: row[name]


@compile_expression.register
def _compile_property(expression: ast.Property, scope: ExpressionScope) -> Closure:
    key = expression.key.text
    if isinstance(expression.subject, ast.Variable):
        name = expression.subject.name
        return lambda row, env: get_property(row[name], key)
    subject = compile_expression(expression.subject, scope)
    return lambda row, env: get_property(subject(row, env), key)


@compile_expression.register
def _compile_subscript(expression: ast.Subscript, scope: ExpressionScope) -> Closure:
    subject, index = (
        compile_expression(expression.subject, scope),
        compile_expression(expression.index, scope),
    )
    return lambda row, env: get_element(subject(row, env), index(row, env))


@compile_expression.register
def _compile_slice(expression: ast.Slice, scope: ExpressionScope) -> Closure:
    subject = compile_expression(expression.subject, scope)
    start = compile_expression(expression.start or ast.Literal(0), scope)
    end = compile_expression(expression.end or ast.Literal(sys.maxsize), scope)
    return lambda row, env: slice_list(subject(row, env), start(row, env), end(row, env))


@compile_expression.register
def _compile_list(expression: ast.ListLiteral, scope: ExpressionScope) -> Closure:
    items = [compile_expression(item, scope) for item in expression.items]

    def build_list(row: Row, env: EvaluationEnvironment) -> Value:
        return [item(row, env) for item in items]

    if (
        len(items) >= MIN_HASHED_LIST_LENGTH
        and is_row_independent(expression)
        and not is_volatile(expression)
    ):
        return _cache_per_execution(expression, build_list)
    return build_list


@compile_expression.register
def _compile_map(expression: ast.MapLiteral, scope: ExpressionScope) -> Closure:
    entries = [
        (entry.key.text, compile_expression(entry.value, scope)) for entry in expression.entries
    ]
    return lambda row, env: {key: value(row, env) for key, value in entries}


@compile_expression.register
def _compile_map_projection(expression: ast.MapProjection, scope: ExpressionScope) -> Closure:
    name, all_properties = expression.subject.name, expression.all_properties
    entries = compile_expression(ast.MapLiteral(expression.entries), scope)

    def project_map(row: Row, env: EvaluationEnvironment) -> Value:
        if (subject := row[name]) is None:
            return None
        return (get_properties(subject) if all_properties else {}) | entries(row, env)

    return project_map


@compile_expression.register
def _compile_unary_operator(expression: ast.Unary, scope: ExpressionScope) -> Closure:
    apply, operand = (
        UNARY_OPERATORS[expression.operator],
        compile_expression(expression.operand, scope),
    )
    return lambda row, env: apply(operand(row, env))


@compile_expression.register
def _compile_binary_operator(expression: ast.Binary, scope: ExpressionScope) -> Closure:
    match expression:
        case ast.Binary("/", ast.Literal(float()) as dividend, ast.Literal(int(divisor))):
            # Neo4j folds this at planning time, in floats, so division by zero is not an error.
            expression = ast.Binary("/", dividend, ast.Literal(float(divisor)))
    apply = BINARY_OPERATORS[expression.operator]
    left, right = (
        compile_expression(expression.left, scope),
        compile_expression(expression.right, scope),
    )
    if expression.operator == "IN":
        key = id(expression)
        return lambda row, env: env.in_lists[key].is_in(left(row, env), right(row, env))
    return lambda row, env: apply(left(row, env), right(row, env))


@compile_expression.register
def _compile_logical_operator(expression: ast.Logical, scope: ExpressionScope) -> Closure:
    operands = [compile_expression(operand, scope) for operand in expression.operands]
    short_circuit_value = expression.operator == "OR"

    def evaluate_xor(row: Row, env: EvaluationEnvironment) -> bool | None:
        values = [to_predicate(operand(row, env)) for operand in operands]
        return None if None in values else values.count(True) % 2 == 1

    def evaluate_and_or(row: Row, env: EvaluationEnvironment) -> bool | None:
        """Evaluate AND or OR. An operand that determines the result suppresses other errors."""
        result: bool | None = not short_circuit_value
        first_error = None
        for operand in operands:
            try:
                operand_value = operand(row, env)
                value: bool | None = (
                    operand_value
                    if operand_value is True or operand_value is False
                    else to_predicate(operand_value)
                )
            except StatusError as error:
                first_error = first_error or error
                continue
            if value is short_circuit_value:
                return short_circuit_value
            if value is None:
                result = None
        if first_error:
            raise first_error
        return result

    return evaluate_xor if expression.operator == "XOR" else evaluate_and_or


@compile_expression.register
def _compile_is_null(expression: ast.IsNull, scope: ExpressionScope) -> Closure:
    operand, negated = compile_expression(expression.operand, scope), expression.negated
    return lambda row, env: (operand(row, env) is None) is not negated


@compile_expression.register
def _compile_is_typed(expression: ast.IsTyped, scope: ExpressionScope) -> Closure:
    operand = compile_expression(expression.operand, scope)
    return lambda row, env: (
        is_instance_of(operand(row, env), expression.type) is not expression.negated
    )


@compile_expression.register
def _compile_is_normalized(expression: ast.IsNormalized, scope: ExpressionScope) -> Closure:
    operand = compile_expression(expression.operand, scope)
    form: Any = expression.form

    def test_normalization(row: Row, env: EvaluationEnvironment) -> bool | None:
        if type(text := operand(row, env)) is not str:
            return None
        return bool(unicodedata.is_normalized(form, text)) is not expression.negated

    return test_normalization


@compile_expression.register
def _compile_function_call(expression: ast.FunctionCall, scope: ExpressionScope) -> Closure:
    call = _compile_uncached_call(expression, scope)
    if is_volatile(expression):
        return _cache_per_evaluation(expression, call, scope) if scope.is_reevaluated else call
    return _cache_per_execution(expression, call) if is_row_independent(expression) else call


def _cache_per_execution(expression: ast.Expression, call: Closure) -> Closure:
    key = id(expression)

    def get_cached_value(row: Row, env: EvaluationEnvironment) -> Value:
        if key not in env.constants:
            env.constants[key] = call(row, env)
        return env.constants[key]

    return get_cached_value


def _compile_uncached_call(expression: ast.FunctionCall, scope: ExpressionScope) -> Closure:
    name = expression.name.text.lower()
    arguments = [compile_expression(argument, scope) for argument in expression.arguments]
    if name in CSV_FUNCTIONS:
        return lambda row, env: row.get(CSV_FUNCTIONS[name])
    if name == "coalesce":
        return lambda row, env: next(
            (value for argument in arguments if (value := argument(row, env)) is not None), None
        )
    body = functions.bind_function(name, len(arguments))
    if any(overload.needs_clock for overload in functions.get_overloads(name)):
        return lambda row, env: body(env.clock, *[argument(row, env) for argument in arguments])
    if len(arguments) == 1:
        (single_argument,) = arguments
        return lambda row, env: body(single_argument(row, env))
    return lambda row, env: body(*[argument(row, env) for argument in arguments])


def _cache_per_evaluation(
    expression: ast.Expression, call: Closure, scope: ExpressionScope
) -> Closure:
    def get_cached_value(row: Row, env: EvaluationEnvironment) -> Value:
        key = scope.get_evaluation_key(expression, row)
        if key not in env.results:
            env.results[key] = call(row, env)
        return env.results[key]

    return get_cached_value


@compile_expression.register
def _compile_subquery(expression: SubqueryExpression, scope: ExpressionScope) -> Closure:
    def request_result(row: Row, env: EvaluationEnvironment) -> Value:
        key = scope.get_evaluation_key(expression, row)
        if key in env.results:
            return env.results[key]
        env.requests.append(SubqueryRequest(expression, dict(row), env.results, key))
        raise SubqueryPendingError

    return request_result


@compile_expression.register
def _compile_case(expression: ast.Case, scope: ExpressionScope) -> Closure:
    name = f"@case{id(expression)}"
    subject = expression.subject and compile_expression(expression.subject, scope)
    condition_scope = replace(scope, case_subject=name) if subject else scope
    branches = [
        (
            compile_expression(branch.condition, condition_scope),
            compile_expression(branch.result, scope),
        )
        for branch in expression.branches
    ]
    default = compile_expression(expression.default or ast.Literal(None), scope)

    def evaluate_case(row: Row, env: EvaluationEnvironment) -> Value:
        if subject:
            row[name] = subject(row, env)
        for condition, result in branches:
            if to_predicate(condition(row, env)):
                return result(row, env)
        return default(row, env)

    return evaluate_case


@compile_expression.register
def _compile_case_subject(expression: ast.CaseSubject, scope: ExpressionScope) -> Closure:
    return compile_expression(ast.Variable(scope.case_subject), scope)


@compile_expression.register
def _compile_comprehension(expression: ast.ListComprehension, scope: ExpressionScope) -> Closure:
    source, inner_scope = (
        compile_expression(expression.source, scope),
        scope.with_loop_variables(expression.variable),
    )
    where = compile_expression(expression.where or ast.Literal(True), inner_scope)
    projection = compile_expression(expression.projection or expression.variable, inner_scope)

    def project_item(row: Row, env: EvaluationEnvironment) -> list[Value]:
        return [projection(row, env)] if to_predicate(where(row, env)) else []

    def evaluate_comprehension(row: Row, env: EvaluationEnvironment) -> Value:
        if (items := source(row, env)) is None:
            return None
        return [
            value
            for projected in _evaluate_items(
                expression.variable.name, items, project_item, row, env
            )
            for value in projected
        ]

    return evaluate_comprehension


@compile_expression.register
def _compile_quantifier_predicate(expression: ast.Quantified, scope: ExpressionScope) -> Closure:
    source = compile_expression(expression.source, scope)
    where = compile_expression(expression.where, scope.with_loop_variables(expression.variable))
    quantifier = expression.quantifier
    counted_outcome, short_circuit_count = quantifier != "all", 2 if quantifier == "single" else 1

    def evaluate_quantifier(row: Row, env: EvaluationEnvironment) -> bool | None:
        if (items := source(row, env)) is None:
            return None
        match_count, has_null = 0, False
        for outcome in map(
            to_predicate, _evaluate_items(expression.variable.name, items, where, row, env)
        ):
            match_count += outcome is counted_outcome
            has_null |= outcome is None
            if match_count == short_circuit_count:
                return quantifier == "any"
        if has_null:
            return None
        return match_count == 1 if quantifier == "single" else quantifier != "any"

    return evaluate_quantifier


def _evaluate_items(
    name: str, items: Value, body: Closure, row: Row, env: EvaluationEnvironment
) -> Iterator[Value]:
    """Yield the value of `body` for each of `items`, bound to `name`.

    Once an item is pending, the remaining items only record their subquery requests.
    """
    is_pending = False
    for item in to_item_list(items):
        row[name] = item
        try:
            value = body(row, env)
        except SubqueryPendingError:
            is_pending = True
        except StatusError:
            if not is_pending:
                raise
        else:
            if not is_pending:
                yield value
    if is_pending:
        raise SubqueryPendingError


@compile_expression.register
def _compile_reduce(expression: ast.Reduce, scope: ExpressionScope) -> Closure:
    initial, source = (
        compile_expression(expression.initial, scope),
        compile_expression(expression.source, scope),
    )
    step = compile_expression(
        expression.step, scope.with_loop_variables(expression.accumulator, expression.variable)
    )
    accumulator, name = expression.accumulator.name, expression.variable.name

    def evaluate_reduce(row: Row, env: EvaluationEnvironment) -> Value:
        if (items := source(row, env)) is None:
            return None
        total = initial(row, env)
        for item in to_item_list(items):
            row[accumulator], row[name] = total, item
            total = step(row, env)
        return total

    return evaluate_reduce
