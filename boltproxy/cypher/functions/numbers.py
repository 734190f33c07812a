"""Numeric, logarithmic and trigonometric functions.

Where Python's `math` raises an exception, these return NaN or an infinity, as Java does.
"""

import decimal
import math
import random
from collections.abc import Callable
from functools import partial

from boltproxy.cypher.functions.registry import FunctionOverload, function, register_overload
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.status import Status
from boltproxy.values.arithmetic import MIN_INTEGER, divide_values, truncate_to_integer
from boltproxy.values.types import BOOLEAN, FLOAT, INTEGER, NUMBER, STRING

register_numeric_function = partial(function, category="Numeric")

_NUMBER_INPUT = [Field("input", NUMBER)]
_FLOAT_INPUT = [Field("input", FLOAT)]
_VALUE, _PRECISION = Field("value", FLOAT), Field("precision", NUMBER)

_ROUNDING_MODES = {
    "UP": decimal.ROUND_UP,
    "DOWN": decimal.ROUND_DOWN,
    "CEILING": decimal.ROUND_CEILING,
    "FLOOR": decimal.ROUND_FLOOR,
    "HALF_UP": decimal.ROUND_HALF_UP,
    "HALF_DOWN": decimal.ROUND_HALF_DOWN,
    "HALF_EVEN": decimal.ROUND_HALF_EVEN,
    "UNNECESSARY": decimal.ROUND_DOWN,
}


@register_numeric_function("abs", _NUMBER_INPUT, NUMBER)
def compute_abs(number: float) -> float:
    """The absolute value of the number."""
    return number if type(number) is int and number == MIN_INTEGER else abs(number)  # Java wraps


@register_numeric_function("sign", _NUMBER_INPUT, INTEGER)
def compute_sign(number: float) -> int:
    """-1 for a negative number, 1 for a positive one, and otherwise 0."""
    return (number > 0) - (number < 0)


@register_numeric_function("isNaN", _NUMBER_INPUT, BOOLEAN)
def is_nan(number: float) -> bool:
    """Whether the number is NaN."""
    return math.isnan(number)


@register_numeric_function("ceil", _FLOAT_INPUT, FLOAT)
def compute_ceil(number: float) -> float:
    """The smallest integral value greater than or equal to the number."""
    return math.copysign(math.ceil(number), number) if math.isfinite(number) else number


@register_numeric_function("floor", _FLOAT_INPUT, FLOAT)
def compute_floor(number: float) -> float:
    """The largest integral value less than or equal to the number."""
    return -compute_ceil(-float(number))


@register_numeric_function("round", [_VALUE], FLOAT)
def round_to_integer(number: float) -> float:
    """The nearest integral value; ties round toward positive infinity."""
    if not math.isfinite(number):
        return number
    lower = math.floor(number)
    return float(truncate_to_integer(lower + (number - lower >= 0.5)))


@register_numeric_function("round", [_VALUE, _PRECISION], FLOAT)
def round_to_precision(number: float, precision: float) -> float:
    """The number rounded to precision decimal digits; unless it is 0, ties go away from zero."""
    if truncate_to_integer(precision) == 0:
        return round_to_integer(number)
    return round_with_mode(number, precision, "HALF_UP")


@register_numeric_function("round", [_VALUE, _PRECISION, Field("mode", STRING)], FLOAT)
def round_with_mode(number: float, precision: float, mode: str) -> float:
    """The number rounded to precision decimal digits, in a mode such as FLOOR or HALF_EVEN."""
    if mode not in _ROUNDING_MODES:
        raise CypherArgumentError(
            f"Unknown rounding mode {mode!r}: use {', '.join(_ROUNDING_MODES)}"
        )
    decimal_digits = truncate_to_integer(precision)
    if decimal_digits < 0:
        raise CypherArgumentError(f"The precision of round() cannot be negative, got {precision}")
    if not math.isfinite(number):
        return number
    decimal_value = decimal.Decimal(repr(float(number)))
    if decimal_digits >= -int(decimal_value.as_tuple().exponent):
        return number + 0.0
    rounded = decimal_value.quantize(
        decimal.Decimal(1).scaleb(-decimal_digits), _ROUNDING_MODES[mode]
    )
    if mode == "UNNECESSARY" and rounded != decimal_value:
        raise StatusError(
            f"Rounding necessary: {number} has more than {decimal_digits} decimal digits, and the "
            "mode of round() is UNNECESSARY",
            status=Status.EXECUTION_FAILED,
        )
    return float(rounded) + 0.0  # never a negative zero


@register_numeric_function("rand", [], FLOAT, volatile=True)
def generate_random_float() -> float:
    """A random number from 0 inclusive to 1 exclusive."""
    return random.random()


@function("e", [], FLOAT, category="Logarithmic")
def get_euler_number() -> float:
    """The base of natural logarithms."""
    return math.e


@function("pi", [], FLOAT, category="Trigonometric")
def get_pi() -> float:
    """The ratio of a circle's circumference to its diameter."""
    return math.pi


@function("atan2", [Field("y", FLOAT), Field("x", FLOAT)], FLOAT, category="Trigonometric")
def compute_atan2(y: float, x: float) -> float:
    """The angle of the point (x, y), in radians."""
    return math.atan2(y, x)


def _wrap_math_errors(compute: Callable[[float], float]) -> Callable[[float], float]:
    def call_function(number: float) -> float:
        try:
            return compute(float(number))
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if number == 0 else math.nan  # only logarithms reject zero

    return call_function


_UNARY_FLOAT_FUNCTIONS: dict[str, list[tuple[str, Callable[[float], float], str]]] = {
    "Logarithmic": [
        ("exp", math.exp, "e to the power of the number."),
        ("log", math.log, "The natural logarithm."),
        ("log10", math.log10, "The logarithm to base 10."),
        ("sqrt", math.sqrt, "The square root."),
    ],
    "Trigonometric": [
        ("sin", math.sin, "The sine of an angle in radians."),
        ("cos", math.cos, "The cosine of an angle in radians."),
        ("tan", math.tan, "The tangent of an angle in radians."),
        (
            "cot",
            lambda angle: divide_values(1.0, math.tan(angle)),
            "The cotangent of an angle in radians.",
        ),
        (
            "haversin",
            lambda angle: (1 - math.cos(angle)) / 2,
            "The haversine of an angle in radians.",
        ),
        ("asin", math.asin, "The angle, in radians, with this sine."),
        ("acos", math.acos, "The angle, in radians, with this cosine."),
        ("atan", math.atan, "The angle, in radians, with this tangent."),
        ("degrees", math.degrees, "An angle in radians, as degrees."),
        ("radians", math.radians, "An angle in degrees, as radians."),
    ],
}
for _category, _definitions in _UNARY_FLOAT_FUNCTIONS.items():
    for _name, _compute, _description in _definitions:
        register_overload(
            FunctionOverload(
                _name, (*_FLOAT_INPUT,), FLOAT, _wrap_math_errors(_compute), _description, _category
            )
        )
