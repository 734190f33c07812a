"""Closures for label tests, and for the expressions that the planner derives from patterns."""

import math
from collections.abc import Callable, Collection

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast, functions
from boltproxy.errors import CypherArgumentError, CypherTypeError, StatusError
from boltproxy.executor.row.expressions import (
    Closure,
    EvaluationEnvironment,
    ExpressionScope,
    Row,
    compile_expression,
    to_item_list,
)
from boltproxy.planner.logical import internal_expressions
from boltproxy.planner.logical.inheritance import InheritedLabelExpression
from boltproxy.planner.logical.operators import RowCount
from boltproxy.store.sources.properties import check_label
from boltproxy.values import Node, Path, Point, Relationship, Value, spatial
from boltproxy.values.comparison import get_group_key
from boltproxy.values.formatting import describe_value

_LabelTest = Callable[[Collection[str], Row, EvaluationEnvironment], bool]

_MAX_ID = 2**63 - 1


@compile_expression.register
def _compile_has_labels(expression: ast.HasLabels, scope: ExpressionScope) -> Closure:
    labels, type_hierarchies = expression.labels, {}
    if isinstance(labels, InheritedLabelExpression):
        type_hierarchies = {name: (name, *supertypes) for name, supertypes in labels.ancestors}
        labels = labels.expression
    subject, test = (
        compile_expression(expression.subject, scope),
        _compile_label_test(labels, scope),
    )

    def has_labels(row: Row, env: EvaluationEnvironment) -> bool | None:
        entity = subject(row, env)
        if type(entity) is Node:
            return test(() if entity.deleted else entity.labels, row, env)
        if type(entity) is Relationship:
            return test(type_hierarchies.get(entity.type) or (entity.type,), row, env)
        if entity is None:
            return None
        raise CypherTypeError(
            f"Expected a node or a relationship, but got {describe_value(entity)}"
        )

    return has_labels


def _compile_label_test(labels: ast.LabelExpression, scope: ExpressionScope) -> _LabelTest:
    match labels:
        case ast.Label(name):
            return lambda entity_labels, row, env: name in entity_labels
        case ast.LabelNot(operand):
            test = _compile_label_test(operand, scope)
            return lambda entity_labels, row, env: not test(entity_labels, row, env)
        case ast.LabelAnd(operands) | ast.LabelOr(operands):
            tests = [_compile_label_test(operand, scope) for operand in operands]
            combine = all if isinstance(labels, ast.LabelAnd) else any
            return lambda entity_labels, row, env: combine(
                operand_test(entity_labels, row, env) for operand_test in tests
            )
        case ast.DynamicLabel(names, any_of):
            required, combine = compile_expression(names, scope), any if any_of else all
            return lambda entity_labels, row, env: combine(
                name in entity_labels for name in required(row, env)
            )
    return lambda entity_labels, row, env: bool(entity_labels)


@compile_expression.register
def _compile_label_names(
    expression: internal_expressions.LabelNames, scope: ExpressionScope
) -> Closure:
    operand = compile_expression(expression.operand, scope)

    def evaluate_names(row: Row, env: EvaluationEnvironment) -> list[str]:
        value = operand(row, env)
        label_names = value if type(value) is list else [value]
        if any(type(name) is not str for name in label_names):
            raise CypherTypeError(
                "Expected a label or type to be a string or a list of strings: "
                f"{describe_value(value)}"
            )
        for name in label_names:
            check_label(name)
        return label_names

    return evaluate_names


@compile_expression.register
def _compile_as_entity(
    expression: internal_expressions.AsEntity, scope: ExpressionScope
) -> Closure:
    operand = compile_expression(expression.operand, scope)
    expected = Node if expression.kind is EntityKind.NODE else Relationship

    def check_entity_type(row: Row, env: EvaluationEnvironment) -> Value:
        value = operand(row, env)
        if type(value) is expected or value is None:
            return value
        raise CypherTypeError(f"Expected a {expected.__name__}, but got {describe_value(value)}")

    return check_entity_type


@compile_expression.register
def _compile_entity_id(
    expression: internal_expressions.EntityId, scope: ExpressionScope
) -> Closure:
    operand, prefix = compile_expression(expression.operand, scope), expression.prefix

    def to_id(value: Value) -> int | None:
        if prefix and type(value) is str:
            digits = value.removeprefix(prefix)
            value = int(digits) if digits.isdecimal() and len(digits) < 20 else None
        if type(value) in (int, float) and 0 <= value <= _MAX_ID:
            return int(value)
        return None

    if expression.is_list:
        return lambda row, env: [
            i for i in map(to_id, to_item_list(operand(row, env))) if i is not None
        ]
    return lambda row, env: to_id(operand(row, env))


@compile_expression.register
def _compile_endpoint_id(
    expression: internal_expressions.EndpointId, scope: ExpressionScope
) -> Closure:
    relationship = compile_expression(
        internal_expressions.AsEntity(EntityKind.RELATIONSHIP, expression.relationship), scope
    )
    attribute = "source" if expression.is_source else "target"
    return lambda row, env: getattr(relationship(row, env), attribute, None)


@compile_expression.register
def _compile_virtual_endpoint(
    expression: internal_expressions.VirtualEndpoint, scope: ExpressionScope
) -> Closure:
    relationship, index = (
        compile_expression(expression.relationship, scope),
        0 if expression.is_source else 1,
    )

    def get_virtual_endpoint(row: Row, env: EvaluationEnvironment) -> Node | None:
        endpoints: tuple[Node, Node] | None = getattr(
            relationship(row, env), "virtual_endpoints", None
        )
        return endpoints[index] if endpoints else None

    return get_virtual_endpoint


@compile_expression.register
def _compile_region_bound(
    expression: internal_expressions.RegionBound, scope: ExpressionScope
) -> Closure:
    first, second = (
        compile_expression(expression.first, scope),
        compile_expression(expression.second, scope),
    )
    span = spatial.compute_circle_x_range if expression.is_circle else spatial.compute_box_x_range
    types = (int, float) if expression.is_circle else (Point,)

    def compute_bound(row: Row, env: EvaluationEnvironment) -> Point | None:
        point, other = first(row, env), second(row, env)
        if type(point) is not Point or type(other) not in types:
            return None
        west, east = span(point, other)
        return Point(point.srid, (east, math.inf) if expression.is_upper else (west, -math.inf))

    return compute_bound


@compile_expression.register
def _compile_disjointness_test(
    expression: internal_expressions.DisjointRelationships, scope: ExpressionScope
) -> Closure:
    left, right = expression.left.name, expression.right.name
    return lambda row, env: set(to_item_list(row[left])).isdisjoint(to_item_list(row[right]))


@compile_expression.register
def _compile_path_constructor(
    expression: internal_expressions.PathConstructor, scope: ExpressionScope
) -> Closure:
    def build_path(row: Row, env: EvaluationEnvironment) -> Path:
        nodes = [row[expression.start.name]]
        relationships: list[Relationship] = []
        for segment in expression.segments:
            segment_relationships, segment_nodes = (
                row[segment.relationships.name],
                row[segment.nodes.name],
            )
            relationships += (
                segment_relationships if segment.is_variable_length else [segment_relationships]
            )
            nodes += segment_nodes[1:] if segment.is_variable_length else [segment_nodes]
        return Path(tuple(nodes), tuple(relationships))

    return build_path


@compile_expression.register
def _compile_list_aggregate(
    expression: internal_expressions.ListAggregate, scope: ExpressionScope
) -> Closure:
    create_accumulator, name = (
        functions.get_overloads(expression.function)[0].body,
        expression.values.name,
    )

    def aggregate_values(row: Row, env: EvaluationEnvironment) -> Value:
        accumulator, values = create_accumulator(), row[name]
        if values:
            accumulator.add_values(
                filter_unseen_values(values, set()) if expression.distinct else values
            )
        return accumulator.get_result()

    return aggregate_values


def filter_unseen_values(values: list[Value], seen: set[object]) -> list[Value]:
    """Return the distinct `values` whose keys are not in `seen`, and add their keys to it."""
    new_values = []
    for value in values:
        if (key := get_group_key(value)) not in seen:
            seen.add(key)
            new_values.append(value)
    return new_values


@compile_expression.register
def _compile_row_count(expression: RowCount, scope: ExpressionScope) -> Closure:
    operand = compile_expression(expression.operand, scope)

    def evaluate_row_count(row: Row, env: EvaluationEnvironment) -> int:
        value = operand(row, env)
        if type(value) is not int or value < 0:
            raise CypherArgumentError(
                f"{expression.clause}: Invalid input. {describe_value(value)} is not a valid "
                "value. Must be a non-negative integer."
            )
        return value

    return evaluate_row_count


@compile_expression.register
def _compile_sql_only(
    expression: internal_expressions.EmbeddingDigest | internal_expressions.DegreeLookup,
    scope: ExpressionScope,
) -> Closure:
    return lambda row, env: None


@compile_expression.register
def _compile_deferred_result(
    expression: internal_expressions.DeferredResult, scope: ExpressionScope
) -> Closure:
    name = expression.variable.name

    def unwrap_result(row: Row, env: EvaluationEnvironment) -> Value:
        if isinstance(value := row[name], StatusError):
            raise value
        return value

    return unwrap_result
