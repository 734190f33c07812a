"""Type conversion functions such as `toInteger`, each with `OrNull` and `List` variants.

A string that cannot be parsed returns null. A value of an unsupported type is an error in the base
function, and null in both variants.
"""

import math
import re
from collections.abc import Callable
from decimal import Decimal

from boltproxy.cypher.functions.registry import FunctionOverload, function, register_overload
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherTypeError
from boltproxy.values import Value, formatting
from boltproxy.values.arithmetic import MAX_INTEGER, MIN_INTEGER, truncate_to_integer
from boltproxy.values.types import (
    ANY,
    BOOLEAN,
    FLOAT,
    INTEGER,
    LIST,
    NUMBER,
    STORABLE_TYPES,
    STRING,
    CypherType,
    build_list_type,
    get_python_types,
)

_BOOLEAN_SOURCE_TYPES = BOOLEAN | STRING | INTEGER
_INTEGER_SOURCE_TYPES = BOOLEAN | STRING | NUMBER
_FLOAT_SOURCE_TYPES = STRING | NUMBER

_PADDING = "".join(map(chr, range(ord(" ") + 1)))  # the characters that Java's parsers skip
_MAX_SAFE_DIGITS = 18  # this many digits cannot overflow
_DIGITS = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)"
_INTEGER_PATTERN = re.compile(rf"{_DIGITS}(?:[eE][+-]?\d{{1,9}})?")
_FLOAT_PATTERN = re.compile(
    rf"({_DIGITS}(?:[eE][+-]?\d+)?)[fFdD]?|([+-]?(?:NaN|Infinity))"
    r"|([+-]?0[xX](?:[\da-fA-F]+(?:\.[\da-fA-F]*)?|\.[\da-fA-F]+)[pP][+-]?\d+)[fFdD]?",
    re.ASCII,
)


@function("toBoolean", [Field("input", _BOOLEAN_SOURCE_TYPES)], BOOLEAN)
def to_boolean(value: str | int) -> bool | None:
    """A string or integer as a boolean; null for a string other than 'true' or 'false'."""
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return bool(value)


@function("toInteger", [Field("input", _INTEGER_SOURCE_TYPES)], INTEGER)
def to_integer(value: str | float) -> int | None:
    """A boolean, string or number as an integer; null for a non-numeric string."""
    if not isinstance(value, str):
        return truncate_to_integer(value)
    if value.isdecimal() and len(value) <= _MAX_SAFE_DIGITS:
        return int(value)
    if not _INTEGER_PATTERN.fullmatch(value):
        return None
    number = Decimal(value)
    if not MIN_INTEGER <= number <= MAX_INTEGER:
        raise CypherTypeError(f"{formatting.describe_value(value)} is too large for an INTEGER")
    return int(number)


@function("toFloat", [Field("input", _FLOAT_SOURCE_TYPES)], FLOAT)
def to_float(value: str | float) -> float | None:
    """A string or number as a float; null for a non-numeric string."""
    if not isinstance(value, str):
        return float(value)
    match = _FLOAT_PATTERN.fullmatch(value.strip(_PADDING))
    if not match:
        return None
    decimal, special, hexadecimal = match.groups()
    try:
        return float.fromhex(hexadecimal) if hexadecimal else float(decimal or special)
    except OverflowError:
        return -math.inf if hexadecimal.startswith("-") else math.inf


@function("toString", [Field("input", ANY)], STRING, category="String")
def to_string(value: Value) -> str:
    """A boolean, number, temporal value or point as a string."""
    if type(value) not in STORABLE_TYPES:
        raise CypherTypeError(
            f"Invalid input for function 'toString()': {formatting.describe_value(value)}"
        )
    return formatting.to_string(value)


def _register_lenient_variants(
    name: str, convert: Callable[[Value], Value], source_types: frozenset[type], returns: CypherType
) -> None:
    def convert_or_null(value: Value) -> Value:
        try:
            return convert(value) if type(value) in source_types else None
        except CypherTypeError:
            return None

    register_overload(
        FunctionOverload(
            f"{name}OrNull",
            (Field("input", ANY),),
            returns,
            convert_or_null,
            f"Like {name}(), but null for a value that cannot be converted.",
            "String" if returns is STRING else "Scalar",
        )
    )
    register_overload(
        FunctionOverload(
            f"{name}List",
            (Field("input", LIST),),
            build_list_type(returns),
            lambda items: list(map(convert_or_null, items)),
            f"The list with {name}OrNull() applied to each element.",
            "List",
        )
    )


_register_lenient_variants(
    "toBoolean", to_boolean, get_python_types(_BOOLEAN_SOURCE_TYPES), BOOLEAN
)
_register_lenient_variants(
    "toInteger", to_integer, get_python_types(_INTEGER_SOURCE_TYPES), INTEGER
)
_register_lenient_variants("toFloat", to_float, get_python_types(_FLOAT_SOURCE_TYPES), FLOAT)
_register_lenient_variants("toString", to_string, STORABLE_TYPES, STRING)
