"""Emulation of Java's `String.valueOf` and `String.format`, which APOC exposes."""

import math
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

from boltproxy.errors import CypherArgumentError, UnsupportedFeatureError
from boltproxy.procedures.apoc.convention import check_size
from boltproxy.values import Node, Relationship, Value
from boltproxy.values.formatting import describe_value, format_float, format_literal

_SPECIFIER = re.compile(r"%(?:(\d{1,9})\$)?([-+ 0,]*)(\d{0,9})(?:\.(\d{1,9}))?(.?)", re.ASCII)


def to_java_string(value: Value) -> str:
    match value:
        case str():
            return value
        case list():
            return f"[{', '.join(map(to_java_string, value))}]"
        case dict():
            return (
                f"{{{', '.join(f'{key}={to_java_string(item)}' for key, item in value.items())}}}"
            )
        case Node() | Relationship():
            return f"{type(value).__name__}[{value.id}]"
    return format_literal(value)


def format_java_template(template: str, values: list[Value]) -> str:
    """Format `values` with `template`, as Java's `String.format` does.

    Supports the conversions `s b d x o f n %`, with flags and widths.
    """
    indexes = iter(range(len(template)))

    def format_specifier(match: re.Match[str]) -> str:
        position, flags, width, precision, conversion = match.groups("")
        if conversion in ("n", "%"):
            return "\n" if conversion == "n" else "%"
        index = int(position) - 1 if position else next(indexes)
        if not 0 <= index < len(values):
            raise CypherArgumentError(
                f"There is no value for the format specifier '{match[0]}': it refers to argument "
                f"{index + 1} of {len(values)}"
            )
        size, digits = int(width or 0), int(precision) if precision else None
        check_size(max(size, digits or 0) * template.count("%"))
        text = _apply_conversion(values[index], conversion.lower(), flags, digits)
        text = text.upper() if conversion.isupper() else text
        if "0" in flags:
            return text.zfill(size)
        return text.ljust(size) if "-" in flags else text.rjust(size)

    return _SPECIFIER.sub(format_specifier, template)


def _apply_conversion(value: Value, conversion: str, flags: str, digits: int | None) -> str:
    style = "".join(flag for flag in ("+" if "+" in flags else " ", ",") if flag in flags)
    if conversion == "b":
        return to_java_string(value is not None and value is not False)
    if conversion not in ("s", "d", "x", "o", "f"):
        raise UnsupportedFeatureError(
            f"the format conversion '%{conversion}'. Use %s, %d, %x, %o, %f, %b or %n."
        )
    if conversion == "s" or value is None:
        return to_java_string(value)[:digits]
    if type(value) is not (float if conversion == "f" else int):
        raise CypherArgumentError(
            f"'%{conversion}' cannot format {describe_value(value)}: expected "
            f"{'a FLOAT' if conversion == 'f' else 'an INTEGER'}"
        )
    if conversion != "f":
        return format(value, style) if conversion == "d" else format(value % 2**64, conversion)
    if not math.isfinite(value):
        return format_float(value)
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(repr(value)), f"{style}.{6 if digits is None else digits}f")
