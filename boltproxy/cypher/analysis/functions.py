"""Check function calls: names, arguments, and the positions where aggregates are valid."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisPhase
from boltproxy.cypher.analysis.errors import (
    InvalidAggregationError,
    InvalidCallError,
    PropertyExistsSyntaxError,
    UnknownFunctionError,
)
from boltproxy.cypher.analysis.expression_search import is_aggregate, walk_pruned_tree
from boltproxy.cypher.analysis.inference import infer_type, register_type_rule, require_type
from boltproxy.cypher.analysis.pattern_elements import (
    check_pattern_predicate,
    infer_pattern_value_type,
)
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType
from boltproxy.cypher.functions import get_overloads, list_functions

_RANDOM_FUNCTIONS = ("rand", "randomuuid")

# Functions for which Neo4j accepts other types than its published signature lists.
_PARAMETER_TYPE_OVERRIDES = {
    "tostring": [types.SCALAR],
    "tointeger": [types.BOOLEAN | types.NUMBER | types.STRING | types.LIST],
}

# Result types that depend on the argument types, which a signature cannot express.
_GENERIC_RESULT_TYPES: dict[str, Callable[[Sequence[StaticType]], StaticType]] = {
    "coalesce": types.union_types,
    "collect": lambda arguments: types.make_list_type(arguments[0]),
    **dict.fromkeys(("head", "last"), lambda arguments: types.get_element_type(arguments[0])),
    **dict.fromkeys(("max", "min", "reverse", "tail"), lambda arguments: arguments[0]),
}


@register_type_rule(ast.CountStar)
def _infer_count_star_type(count: ast.CountStar, scope: Scope) -> StaticType:
    _check_aggregate_allowed(count, "count", scope)
    return types.INTEGER


@register_type_rule(ast.FunctionCall)
def _infer_call_type(call: ast.FunctionCall, scope: Scope) -> StaticType:
    name, is_aggregate_call = call.name.text.lower(), is_aggregate(call)
    if name == "exists":
        return _infer_exists_type(call, scope)
    if is_aggregate_call:
        _check_aggregate_allowed(call, call.name.text, scope)
        _check_aggregate_arguments(call, scope)
    elif call.distinct:
        raise InvalidCallError(f"Invalid use of DISTINCT with function '{call.name.text}'", call)
    argument_types = [
        infer_pattern_value_type(argument, scope, call)
        if isinstance(argument, ast.PatternPredicate)
        else infer_type(argument, scope)
        for argument in call.arguments
    ]
    if not get_overloads(name):
        registered_names = (function.name for function in list_functions())
        scope.state.defer_error(
            AnalysisPhase.RESOLUTION, UnknownFunctionError(call, registered_names)
        )
        return types.ANY
    if not (signature := _merge_overload_signatures(name, len(argument_types))):
        raise _build_arity_error(call, len(get_overloads(name)[0].parameters))
    parameters, result_type = signature
    arguments = list(map(require_type, call.arguments, argument_types, parameters, strict=False))
    _check_literal_arguments(name, call)
    if expand := get_overloads(name)[0].expansion:
        scope.state.replace_node(call, expand(call))
    return _GENERIC_RESULT_TYPES[name](arguments) if name in _GENERIC_RESULT_TYPES else result_type


@lru_cache(maxsize=1024)
def _merge_overload_signatures(
    name: str, argument_count: int
) -> tuple[list[StaticType], StaticType] | None:
    """Return the union of the parameter and result types of the overloads of `name`.

    Only overloads that accept `argument_count` arguments are included. Returns None if there are
    none.
    """
    candidates = [
        function
        for function in get_overloads(name)
        if function.supports_argument_count(argument_count)
    ]
    if not candidates:
        return None
    parameters = _PARAMETER_TYPE_OVERRIDES.get(name) or [
        types.union_types(
            types.get_accepted_types(function.get_parameter(index).type) for function in candidates
        )
        for index in range(argument_count)
    ]
    return parameters, types.union_types(
        types.convert_cypher_type(function.returns) for function in candidates
    )


def _build_arity_error(call: ast.FunctionCall, expected_count: int) -> InvalidCallError:
    prefix = "Too many" if len(call.arguments) > expected_count else "Insufficient"
    return InvalidCallError(f"{prefix} parameters for function '{call.name.text}'", call)


def _infer_exists_type(call: ast.FunctionCall, scope: Scope) -> StaticType:
    if len(call.arguments) != 1:
        raise _build_arity_error(call, 1)
    (argument,) = call.arguments
    if isinstance(argument, ast.PatternPredicate):
        check_pattern_predicate(argument, scope, call)
        return types.BOOLEAN
    infer_type(argument, scope)
    if isinstance(argument, ast.Property | ast.Subscript):
        raise PropertyExistsSyntaxError(call)
    raise InvalidCallError("Argument to exists(...) is not a pattern", argument)


def _check_aggregate_allowed(call: ast.Expression, name: str, scope: Scope) -> None:
    if not scope.allows_aggregates:
        raise InvalidAggregationError(
            f"Invalid use of aggregating function {name}(...) in this context. "
            "Compute it in a preceding WITH, and use its alias here.",
            call,
        )


def reject_aggregates(*parts: ast.SyntaxNode | None) -> None:
    """Reject aggregates in `parts`, which are an UNWIND source or a loop body.

    As in Neo4j, this includes aggregates inside subqueries.
    """
    for part in filter(None, parts):
        if aggregate := next(filter(is_aggregate, ast.walk_tree(part)), None):
            raise InvalidAggregationError(
                "Can't use aggregating expressions inside of expressions executing over lists. "
                "Compute it in an earlier WITH.",
                aggregate,
            )


def _check_aggregate_arguments(call: ast.FunctionCall, scope: Scope) -> None:
    for argument in call.arguments:
        if nested_aggregate := next(filter(is_aggregate, ast.walk_tree(argument)), None):
            raise InvalidAggregationError(
                "Can't use aggregate functions inside of aggregate functions. "
                "Compute the inner aggregate in a preceding WITH.",
                nested_aggregate,
            )
        for node in walk_pruned_tree(argument, ast.Subquery, ast.Case):
            if type(node) is ast.FunctionCall and node.name.text.lower() in _RANDOM_FUNCTIONS:
                message = "Can't use non-deterministic (random) functions inside of aggregate"
                error = InvalidAggregationError(f"{message} functions.", node)
                scope.state.defer_error(AnalysisPhase.PLANNING, error)


def _check_literal_arguments(name: str, call: ast.FunctionCall) -> None:
    match name, call.arguments:
        case "percentilecont" | "percentiledisc", (_, ast.Literal(value) as percentile):
            if not isinstance(value, int | float) or not 0 <= value <= 1:
                raise InvalidCallError(
                    f"Invalid input '{'NULL' if value is None else value}' is not a valid "
                    "argument, must be a number in the range 0.0 to 1.0",
                    percentile,
                )
        case "point", (ast.MapLiteral(entries) as coordinates,):
            keys = [entry.key.text for entry in entries]
            if not ({"x", "y"} <= set(keys) or {"latitude", "longitude"} <= set(keys)):
                raise InvalidCallError(
                    f"A map with keys {', '.join(map(repr, keys))} is not describing a valid "
                    "point. Specify `x` and `y`, or `latitude` and `longitude`.",
                    coordinates,
                )
