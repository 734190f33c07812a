"""Cypher arithmetic on Java's 64-bit integers and doubles. Integer overflow is an error."""

import math
from collections.abc import Callable

from boltproxy.errors import CypherArithmeticError, CypherTypeError
from boltproxy.values import Value, temporal
from boltproxy.values.formatting import describe_value, to_string
from boltproxy.values.size_limits import check_list_length, check_string_length
from boltproxy.values.types import LIST_TYPES, NUMBER_TYPES, STORABLE_TYPES, convert_to_list

MIN_INTEGER = -(2**63)
MAX_INTEGER = 2**63 - 1


def check_overflow(integer: int) -> int:
    if MIN_INTEGER <= integer <= MAX_INTEGER:
        return integer
    raise CypherArithmeticError(f"long overflow: {integer} is not a 64-bit integer")


def truncate_to_integer(number: float) -> int:
    """Convert `number` like Java's cast to long: toward zero, saturating, with NaN as zero."""
    return 0 if number != number else int(max(MIN_INTEGER, min(number, MAX_INTEGER)))


def add_values(left: Value, right: Value) -> Value:
    left_type, right_type = type(left), type(right)
    if left_type is int and right_type is int:
        return check_overflow(left + right)
    if left_type in NUMBER_TYPES and right_type in NUMBER_TYPES:
        return left + right
    if left_type is str and right_type is str:
        check_string_length(len(left) + len(right))
        return left + right
    if left is None or right is None:
        return None
    if left_type in LIST_TYPES or right_type in LIST_TYPES:
        left, right = convert_to_list(left), convert_to_list(right)
        check_list_length(len(left) + len(right))
        return left + right
    if str in (left_type, right_type) and {left_type, right_type} <= STORABLE_TYPES:
        return to_string(left) + to_string(right)
    return _apply_to_non_numbers("+", left, right, temporal.add_temporal)


def subtract_values(left: Value, right: Value) -> Value:
    if type(left) is int and type(right) is int:
        return check_overflow(left - right)
    if type(left) in NUMBER_TYPES and type(right) in NUMBER_TYPES:
        return left - right
    return _apply_to_non_numbers("-", left, right, temporal.subtract_temporal)


def multiply_values(left: Value, right: Value) -> Value:
    if type(left) is int and type(right) is int:
        return check_overflow(left * right)
    if type(left) in NUMBER_TYPES and type(right) in NUMBER_TYPES:
        return left * right
    return _apply_to_non_numbers("*", left, right, temporal.multiply_duration)


def divide_values(left: Value, right: Value) -> Value:
    if type(right) is int:
        _check_divisor(right)  # an integer zero is an error even if `left` is a float or null
    if type(left) is int and type(right) is int:
        quotient = abs(left) // abs(right)
        if (left < 0) != (right < 0):
            return -quotient
        return quotient if quotient <= MAX_INTEGER else MIN_INTEGER  # Neo4j wraps this overflow
    if type(left) in NUMBER_TYPES and type(right) in NUMBER_TYPES:
        return left / right if right else left * math.copysign(math.inf, right)
    return _apply_to_non_numbers("/", left, right, temporal.divide_duration)


def compute_modulo(left: Value, right: Value) -> Value:
    if type(left) is int and type(right) is int:
        _check_divisor(right)
        remainder = abs(left) % abs(right)
        return -remainder if left < 0 else remainder
    if type(left) in NUMBER_TYPES and type(right) in NUMBER_TYPES:
        return math.fmod(left, right) if right and math.isfinite(left) else math.nan
    return _apply_to_non_numbers("%", left, right)


def compute_power(base: Value, exponent: Value) -> Value:
    if type(base) not in NUMBER_TYPES or type(exponent) not in NUMBER_TYPES:
        return _apply_to_non_numbers("^", base, exponent)
    if abs(base) == 1 and not math.isfinite(exponent):
        return math.nan  # C's pow returns 1 here
    try:
        return math.pow(base, exponent)
    except OverflowError, ValueError:
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if float(exponent) % 2 == 1 else math.inf


def negate_value(value: Value) -> Value:
    return subtract_values(0, value)


def _check_divisor(divisor: int) -> None:
    if not divisor:
        raise CypherArithmeticError("/ by zero")


def _apply_to_non_numbers(
    operator: str,
    left: Value,
    right: Value,
    temporal_operation: Callable[[Value, Value], Value] | None = None,
) -> Value:
    if left is None or right is None:
        return None
    if temporal_operation and (result := temporal_operation(left, right)) is not NotImplemented:
        return result
    raise CypherTypeError(
        f"Cannot apply `{operator}` to {describe_value(left)} and {describe_value(right)}"
    )
