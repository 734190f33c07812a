"""Format values for `toString`, and as Cypher literals for messages."""

import math
from decimal import Decimal

from boltproxy.values import Node, Path, Relationship, Value
from boltproxy.values.size_limits import is_expensive_to_traverse
from boltproxy.values.types import convert_to_list, infer_value_type

_MAX_DESCRIPTION_LENGTH = 100
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def format_float(number: float) -> str:
    """Format `number` as Java does: shortest digits, with an exponent outside 0.001 to 1e7."""
    if 1e-3 <= abs(number) < 1e7 or number == 0:
        return repr(number)
    if math.isnan(number):
        return "NaN"
    sign = "-" if number < 0 else ""
    if math.isinf(number):
        return f"{sign}Infinity"
    shortest = Decimal(repr(abs(number))).normalize()
    if len(shortest.as_tuple().digits) == 1:  # Java prints the nearest two digits
        shortest = Decimal(f"{abs(number):.1e}")
    first_digit, *other_digits = shortest.as_tuple().digits
    return f"{sign}{first_digit}.{''.join(map(str, other_digits))}E{shortest.adjusted()}"


def to_string(value: Value) -> str:
    """Return `toString` of a boolean, number, string, temporal value or point."""
    if type(value) is float:
        return format_float(value)
    if type(value) is bool:
        return "true" if value else "false"
    return str(value)


def format_literal(value: Value) -> str:
    """Format `value` in approximately Cypher literal syntax."""
    match value:
        case None:
            return "null"
        case str():
            return f"'{value.translate(_ESCAPES)}'"
        case list() | bytes():
            return f"[{', '.join(map(format_literal, convert_to_list(value)))}]"
        case dict():
            entries = (f"{quote_name(key)}: {format_literal(item)}" for key, item in value.items())
            return f"{{{', '.join(entries)}}}"
        case Node():
            return f"({value.id})"
        case Relationship():
            return f"[{value.id}]"
        case Path():
            hops = zip(value.relationships, value.nodes[1:], strict=True)
            return format_literal(value.nodes[0]) + "".join(
                f"-{format_literal(relationship)}-{format_literal(node)}"
                for relationship, node in hops
            )
    return to_string(value)


def quote_name(name: str) -> str:
    return name if name.isidentifier() else quote_with_backticks(name)


def quote_with_backticks(name: str) -> str:
    """Quote `name`, escaping backslashes because Unicode escapes also apply inside backticks."""
    return "`" + name.replace("`", "``").replace("\\", "\\u005C") + "`"


def describe_value(value: Value) -> str:
    """Return the type and truncated literal of `value` for error messages: `STRING 'abc'`."""
    if value is None:
        return "null"
    if is_expensive_to_traverse([value]):
        return "a large " + ("MAP" if type(value) is dict else "LIST")
    text = format_literal(value)
    if len(text) > _MAX_DESCRIPTION_LENGTH:
        text = f"{text[:_MAX_DESCRIPTION_LENGTH]}..."
    return f"{infer_value_type(value).name} {text}"
