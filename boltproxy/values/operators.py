"""The AST's operators, as functions of evaluated operands."""

from collections.abc import Callable, Mapping

from boltproxy.errors import CypherTypeError
from boltproxy.values import Value, arithmetic, java_regex
from boltproxy.values.comparison import is_equal, is_in, is_less, is_less_or_equal
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import LIST_TYPES, convert_to_list


def to_predicate(value: Value) -> bool | None:
    """Coerce `value` to a boolean or null. A non-empty list and any map are true."""
    if value is True or value is False or value is None:
        return value
    if type(value) in LIST_TYPES:
        return bool(value)
    if type(value) is dict:
        return True
    raise CypherTypeError(f"Don't know how to treat that as a predicate: {describe_value(value)}")


def _evaluate_not(value: Value) -> bool | None:
    result = to_predicate(value)
    return None if result is None else not result


def _is_not_equal(left: Value, right: Value) -> bool | None:
    equal = is_equal(left, right)
    return None if equal is None else not equal


def _evaluate_in(value: Value, items: Value) -> bool | None:
    return None if items is None else is_in(value, convert_to_list(items))


def _concatenate_values(left: Value, right: Value) -> Value:
    operand_types = {type(left), type(right)} - {type(None)}
    if operand_types == {str} or operand_types.issubset(LIST_TYPES):
        return arithmetic.add_values(left, right)
    raise CypherTypeError(f"Cannot concatenate {describe_value(left)} and {describe_value(right)}")


def _match_regex(text: Value, pattern: Value) -> bool | None:
    if type(text) is not str or pattern is None:
        return None
    if type(pattern) is not str:
        raise CypherTypeError(
            f"A regular expression must be a STRING, not {describe_value(pattern)}"
        )
    return java_regex.is_full_match(pattern, text)


def _build_string_predicate(
    predicate: Callable[[str, str], bool],
) -> Callable[[Value, Value], bool | None]:
    return lambda text, substring: (
        predicate(text, substring) if type(text) is str and type(substring) is str else None
    )


BINARY_OPERATORS: Mapping[str, Callable[[Value, Value], Value]] = {
    "=": is_equal,
    "<>": _is_not_equal,
    "<": is_less,
    "<=": is_less_or_equal,
    ">": lambda left, right: is_less(right, left),
    ">=": lambda left, right: is_less_or_equal(right, left),
    "+": arithmetic.add_values,
    "-": arithmetic.subtract_values,
    "*": arithmetic.multiply_values,
    "/": arithmetic.divide_values,
    "%": arithmetic.compute_modulo,
    "^": arithmetic.compute_power,
    "||": _concatenate_values,
    "=~": _match_regex,
    "IN": _evaluate_in,
    "STARTS WITH": _build_string_predicate(str.startswith),
    "ENDS WITH": _build_string_predicate(str.endswith),
    "CONTAINS": _build_string_predicate(str.__contains__),
}

UNARY_OPERATORS: Mapping[str, Callable[[Value], Value]] = {
    "NOT": _evaluate_not,
    "+": lambda value: value,
    "-": arithmetic.negate_value,
}
