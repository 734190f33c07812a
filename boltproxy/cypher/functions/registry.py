"""The function registry, shared by analysis, the runtime and SHOW FUNCTIONS.

A function body is called with one argument per declared parameter, including defaults.
`bind_function` checks only the outer type of an argument: the body must check list elements, and a
FLOAT parameter may receive an integer. A float passed as an INTEGER is truncated, and a byte array
passed as a LIST is converted to a list.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import contains
from typing import Any

from boltproxy.cypher import ast
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherTypeError
from boltproxy.values import Value
from boltproxy.values.arithmetic import truncate_to_integer
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import CypherType, convert_to_list, get_python_types


@dataclass(frozen=True, slots=True)
class FunctionOverload:
    """One overload of a function."""

    name: str
    parameters: tuple[Field, ...]
    returns: CypherType
    body: Any  # a callable, an aggregate class, or None if the evaluator implements it
    description: str = ""
    category: str = "Scalar"
    variadic: bool = False  # the last parameter repeats
    null_in_null_out: bool = True
    volatile: bool = False  # two calls with the same arguments may return different results
    needs_clock: bool = False  # the body takes a Clock before its arguments
    aggregate: bool = False
    # Replaces `body`: analysis rewrites a call to the returned expression, possibly a subquery.
    expansion: Callable[[ast.FunctionCall], ast.Expression] | None = None

    def supports_argument_count(self, argument_count: int) -> bool:
        min_count = sum(parameter.required for parameter in self.parameters)
        return min_count <= argument_count and (
            self.variadic or argument_count <= len(self.parameters)
        )

    def get_parameter(self, position: int) -> Field:
        return self.parameters[min(position, len(self.parameters) - 1)]


_OVERLOADS: dict[str, tuple[FunctionOverload, ...]] = {}


def register_overload(overload: FunctionOverload) -> None:
    _OVERLOADS[overload.name.lower()] = (*get_overloads(overload.name), overload)


def function[Body: Callable[..., Value]](
    name: str, parameters: Sequence[Field], returns: CypherType, **options: Any
) -> Callable[[Body], Body]:
    """Return a decorator that registers a function body under `name`.

    The body's docstring is the user-visible description. `options` are `FunctionOverload` fields.
    """

    def register_body(body: Body) -> Body:
        fields = {"description": " ".join((inspect.getdoc(body) or "").split()), **options}
        register_overload(FunctionOverload(name, tuple(parameters), returns, body, **fields))
        return body

    return register_body


def get_overloads(name: str) -> tuple[FunctionOverload, ...]:
    """Return the overloads of the case-insensitive `name`, or an empty tuple if it is unknown."""
    return _OVERLOADS.get(name.lower(), ())


def list_functions() -> tuple[FunctionOverload, ...]:
    return tuple(overload for name in sorted(_OVERLOADS) for overload in _OVERLOADS[name])


@cache
def bind_function(name: str, argument_count: int) -> Callable[..., Value]:
    """Return a callable that dispatches evaluated arguments to an overload of `name`.

    Analysis must have accepted the call. If any overload needs the clock, the callable takes it as
    its first argument.
    """
    takes_clock = any(overload.needs_clock for overload in get_overloads(name))
    candidates = [
        overload
        for overload in get_overloads(name)
        if overload.supports_argument_count(argument_count)
    ]
    dispatch_table = [
        (
            _get_accepted_types(overload, argument_count),
            _adapt_body(overload, argument_count, takes_clock),
        )
        for overload in candidates
    ]
    propagates_null = any(overload.null_in_null_out for overload in candidates)

    def call_overload(*arguments: Value) -> Value:
        values = arguments[1:] if takes_clock else arguments
        for accepted_types, body in dispatch_table:
            if _matches_types(values, accepted_types):
                return body(*arguments)
        if propagates_null and any(value is None for value in values):
            return None
        for accepted_types, body in dispatch_table:
            coerced = list(map(_coerce_argument, values, accepted_types, strict=True))
            if _matches_types(coerced, accepted_types):
                return body(*arguments[:takes_clock], *coerced)
        raise _build_type_error(candidates, values)

    if takes_clock or argument_count != 1:
        return call_overload
    bodies_by_type = {
        value_type: body
        for (accepted_types,), body in reversed(dispatch_table)
        for value_type in accepted_types
    }
    get_body = bodies_by_type.get
    return lambda argument: get_body(type(argument), call_overload)(argument)


def _get_accepted_types(overload: FunctionOverload, argument_count: int) -> list[frozenset[type]]:
    null_types = frozenset[type](() if overload.null_in_null_out else (type(None),))
    accepted_types = (
        get_python_types(overload.get_parameter(position).type)
        for position in range(argument_count)
    )
    return [
        (value_types | {int} if float in value_types else value_types) | null_types
        for value_types in accepted_types
    ]


def _matches_types(values: Sequence[Value], accepted_types: Sequence[frozenset[type]]) -> bool:
    return all(map(contains, accepted_types, map(type, values), strict=True))


def _coerce_argument(value: Value, accepted_types: frozenset[type]) -> Value:
    if type(value) is float and accepted_types <= {int, type(None)}:
        return truncate_to_integer(value)
    return convert_to_list(value) if type(value) is bytes and bytes not in accepted_types else value


def _adapt_body(
    overload: FunctionOverload, argument_count: int, takes_clock: bool
) -> Callable[..., Value]:
    """Wrap the body of `overload` to add default arguments and drop an unused clock argument."""
    body: Callable[..., Value] = overload.body
    defaults = [parameter.default for parameter in overload.parameters[argument_count:]]
    start_index = int(takes_clock and not overload.needs_clock)
    if not defaults and not start_index:
        return body
    return lambda *arguments: body(*arguments[start_index:], *defaults)


def _build_type_error(
    candidates: Sequence[FunctionOverload], values: Sequence[Value]
) -> CypherTypeError:
    expected = " or ".join(
        f"({', '.join(str(parameter.type) for parameter in overload.parameters)})"
        for overload in candidates
    )
    actual = ", ".join(map(describe_value, values))
    return CypherTypeError(
        f"Invalid input for function '{candidates[0].name}()': expected {expected}, got {actual}"
    )
