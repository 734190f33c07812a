"""Java date patterns, such as `yyyy-MM-dd'T'HH:mm`, in the English locale.

Java has two dialects. `apoc.date.format` and `apoc.date.parse` use the legacy one, in which `S` is
a millisecond count instead of a fraction, and `u` is the weekday instead of the year.
"""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from boltproxy.errors import CypherArgumentError, UnsupportedFeatureError
from boltproxy.values import Value
from boltproxy.values.temporal import Instant, get_component
from boltproxy.values.temporal.formatting import format_offset
from boltproxy.values.temporal.zones import OFFSET_PATTERN, parse_offset, parse_zone

_TOKEN = re.compile(r"([A-Za-z])\1*|'((?:[^']|'')+)'|''|[^']")
_MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NUMERIC_COMPONENTS = {
    **dict.fromkeys("yu", "year"),
    **dict.fromkeys("ML", "month"),
    **dict.fromkeys("HhkK", "hour"),
    "d": "day",
    "D": "ordinalDay",
    "m": "minute",
    "s": "second",
    "Q": "quarter",
}

PatternToken = tuple[str, int] | str  # a pattern letter with its repeat count, or literal text


def format_instant(value: Instant, pattern: str, is_legacy: bool) -> str:
    return "".join(
        token if isinstance(token, str) else _format_field(value, *token, is_legacy)
        for token in _tokenize_pattern(pattern)
    )


def parse_fields(text: str, pattern: str, is_legacy: bool) -> dict[str, Value]:
    """Parse `text` with `pattern` into unvalidated components, keyed by Cypher name.

    If `is_legacy` is true, trailing text is ignored.
    """
    tokens = _tokenize_pattern(pattern)
    regex = _compile_pattern(pattern)
    if not (match := regex.match(text) if is_legacy else regex.fullmatch(text)):
        raise CypherArgumentError(
            f"Unparseable date: {text!r} does not match the pattern {pattern!r}"
        )
    fields: dict[str, Value] = {}
    letters = (token for token in tokens if not isinstance(token, str))
    for (letter, count), field_text in zip(letters, match.groups(), strict=True):
        fields.update(_parse_field(letter, count, field_text, is_legacy))
    if fields.pop("afternoon", False) and fields.get("hour", 0) < 12:
        fields["hour"] = fields.get("hour", 0) + 12
    return fields


@lru_cache(maxsize=256)
def _tokenize_pattern(pattern: str) -> tuple[PatternToken, ...]:
    if pattern.count("'") % 2:
        raise CypherArgumentError(f"The pattern {pattern!r} has an unclosed quote")
    return tuple(
        (match[1], len(match[0])) if match[1] else (match[2] or match[0]).replace("''", "'")
        for match in _TOKEN.finditer(pattern)
    )


def _format_field(value: Instant, letter: str, count: int, is_legacy: bool) -> str:
    def get_field(name: str) -> Value:
        return get_component(value, name)

    match letter:
        case "M" | "L" if count > 2:
            return _format_name(_MONTHS, get_field("month"), count)
        case "E":
            return _format_name(_WEEKDAYS, get_field("dayOfWeek"), count)
        case "a":
            return "PM" if get_field("hour") >= 12 else "AM"
        case "S" if not is_legacy:
            return f"{get_field('nanosecond'):09}"[:count]
        case "X" | "Z":
            return _format_zone_offset(get_field("offsetSeconds"), letter, count, is_legacy)
        case "V":
            return str(get_field("timezone"))
        case "z" if get_field("timezone") in ("UTC", "Z"):
            return "UTC" if is_legacy else str(get_field("timezone"))
        case "S" | "u" if is_legacy:
            number = get_field("millisecond" if letter == "S" else "dayOfWeek")
        case "y" | "u" if count == 2:
            number = get_field("year") % 100
        case "h" | "K" | "k":
            hours_per_cycle = 24 if letter == "k" else 12
            number = get_field("hour") % hours_per_cycle or (
                0 if letter == "K" else hours_per_cycle
            )
        case _ if letter in _NUMERIC_COMPONENTS and not (letter == "Q" and count > 2):
            number = get_field(_NUMERIC_COMPONENTS[letter])
        case _:
            raise UnsupportedFeatureError(f"`{letter * count}` in a date pattern")
    return f"{number:0{count}}"


def _format_name(names: tuple[str, ...], number: int, count: int) -> str:
    return names[number - 1][: None if count > 3 else 3]


def _format_zone_offset(seconds: int, letter: str, count: int, is_legacy: bool) -> str:
    if not seconds:
        return "Z" if letter == "X" else "+0000"
    text = format_offset(seconds)
    if letter == "X" and count > 2:
        return text
    hours_only = (letter, count) == ("X", 1) and (is_legacy or not seconds % 3600)
    return text[:3] if hours_only else text.replace(":", "")


@lru_cache(maxsize=256)
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    tokens = _tokenize_pattern(pattern)
    regex_parts = []
    for token, next_token in zip(tokens, (*tokens[1:], ""), strict=False):
        if isinstance(token, str):
            regex_parts.append(re.escape(token))
        elif _is_numeric_field(token):
            # A numeric field that precedes another one must have a fixed width.
            regex_parts.append(
                f"([0-9]{{{token[1] if _is_numeric_field(next_token) else '1,9'}}}+)"
            )
        elif token[0] in "XZzV":
            regex_parts.append(f"((?>[A-Za-z][A-Za-z_/]+(?:[+-][0-9:]+)?|{OFFSET_PATTERN}))")
        elif token[0] in "MLEa":
            regex_parts.append("([A-Za-z]++)")
        else:
            raise UnsupportedFeatureError(f"`{token[0]}` in a date pattern")
    return re.compile("".join(regex_parts), re.ASCII)


def _is_numeric_field(token: PatternToken) -> bool:
    if isinstance(token, str):
        return False
    return token[0] in "yudHhKkmsS" or (token[0] in "ML" and token[1] <= 2)


def _parse_field(
    letter: str, count: int, text: str, is_legacy: bool
) -> Iterator[tuple[str, Value]]:
    match letter:
        case "M" | "L" if count > 2:
            yield "month", _parse_calendar_name(_MONTHS, text)
        case "E":
            _parse_calendar_name(_WEEKDAYS, text)
        case "a":
            yield "afternoon", _parse_calendar_name(("AM", "PM"), text) == 2
        case "X" | "Z" | "z" | "V":
            yield "timezone", parse_offset(text) if text[0] in "+-" else parse_zone(text)
        case "S":
            yield "nanosecond", int(text) * 1_000_000 if is_legacy else int(text.ljust(9, "0"))
        case "u" if is_legacy:
            pass
        case "y" | "u" if count <= 2 and len(text) == 2:
            min_year = date.today().year - 80 if is_legacy else 2000
            yield "year", min_year + (int(text) - min_year) % 100
        case "h" | "k":
            yield "hour", 0 if int(text) == (12 if letter == "h" else 24) else int(text)
        case _:
            yield _NUMERIC_COMPONENTS[letter], int(text)


def _parse_calendar_name(names: tuple[str, ...], text: str) -> int:
    for number, name in enumerate(names, 1):
        if text.lower() in (name.lower(), name[:3].lower()):
            return number
    raise CypherArgumentError(f"Unparseable date: {text!r} is not one of {', '.join(names)}")
