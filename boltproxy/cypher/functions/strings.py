"""Functions of strings. Positions and lengths count code points."""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Literal

from boltproxy.cypher.functions.registry import function
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherArgumentError, CypherTypeError, StatusError
from boltproxy.status import Status
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.size_limits import check_string_length
from boltproxy.values.types import INTEGER, STRING, build_list_type

register_string_function = partial(function, category="String")

_INPUT = Field("input", STRING)
_ORIGINAL = Field("original", STRING)
_START = Field("start", INTEGER)
_LENGTH = Field("length", INTEGER)
_CHARACTERS = Field("trimCharacterString", STRING)
_SIDE = Field("trimSpecification", STRING)

# Java's whitespace, which excludes non-breaking spaces.
_WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a"
    "\u2028\u2029\u205f\u3000"
)
_STRIP_BY_SIDE: dict[str, Callable[[str, str], str]] = {
    "LEADING": str.lstrip,
    "TRAILING": str.rstrip,
    "BOTH": str.strip,
}


@register_string_function("toLower", [_INPUT], STRING)
@register_string_function("lower", [_INPUT], STRING)
def to_lower(text: str) -> str:
    """The string in lower case."""
    return text.lower()


@register_string_function("toUpper", [_INPUT], STRING)
@register_string_function("upper", [_INPUT], STRING)
def to_upper(text: str) -> str:
    """The string in upper case."""
    return text.upper()


@function("char_length", [_INPUT], INTEGER)
@function("character_length", [_INPUT], INTEGER)
def count_code_points(text: str) -> int:
    """The number of code points in the string."""
    return len(text)


@register_string_function("ltrim", [_INPUT, _CHARACTERS], STRING)
@register_string_function("ltrim", [_INPUT], STRING)
def trim_start(text: str, characters: str = _WHITESPACE) -> str:
    """The string without the whitespace, or the given characters, at its start."""
    return text.lstrip(characters)


@register_string_function("rtrim", [_INPUT, _CHARACTERS], STRING)
@register_string_function("rtrim", [_INPUT], STRING)
def trim_end(text: str, characters: str = _WHITESPACE) -> str:
    """The string without the whitespace, or the given characters, at its end."""
    return text.rstrip(characters)


@register_string_function("btrim", [_INPUT, _CHARACTERS], STRING)
@register_string_function("btrim", [_INPUT], STRING)
@register_string_function("trim", [_INPUT], STRING)
def trim_both_ends(text: str, characters: str = _WHITESPACE) -> str:
    """The string with both of its ends trimmed."""
    return text.strip(characters)


@register_string_function("trim", [_SIDE, _INPUT], STRING)
def trim_side(side: str, text: str) -> str:
    """The string without the whitespace at its LEADING end, its TRAILING end, or BOTH."""
    return _STRIP_BY_SIDE.get(side, str.strip)(text, _WHITESPACE)


@register_string_function("trim", [_SIDE, _CHARACTERS, _INPUT], STRING)
def trim_character(side: str, character: str, text: str) -> str:
    """The string without runs of one character at its LEADING end, its TRAILING end, or BOTH."""
    if len(character) != 1:
        raise CypherArgumentError(
            f"trim() requires a single character to trim, got {describe_value(character)}"
        )
    return _STRIP_BY_SIDE.get(side, str.strip)(text, character)


@register_string_function("left", [_ORIGINAL, _LENGTH], STRING)
def get_prefix(text: str, length: int) -> str:
    """The first characters of the string."""
    return get_substring(text, 0, length)


@register_string_function("right", [_ORIGINAL, _LENGTH], STRING)
def get_suffix(text: str, length: int) -> str:
    """The last characters of the string."""
    return get_substring(text, max(len(text) - length, 0), length)


@register_string_function("substring", [_ORIGINAL, _START, _LENGTH], STRING)
@register_string_function("substring", [_ORIGINAL, _START], STRING)
def get_substring(text: str, start: int, length: int = sys.maxsize) -> str:
    """The substring from a zero-based start index, to the end or of the given length."""
    if text and (start < 0 or length < 0):
        raise StatusError(
            f"A string index or length cannot be negative, got {min(start, length)}",
            status=Status.EXECUTION_FAILED,
        )
    return text[start : start + length]


@register_string_function(
    "replace", [_ORIGINAL, Field("search", STRING), Field("replace", STRING)], STRING
)
def replace_substring(text: str, search: str, replacement: str) -> str:
    """The string with every occurrence of search replaced."""
    check_string_length(len(text) + text.count(search) * (len(replacement) - len(search)))
    return text.replace(search, replacement)


@register_string_function(
    "split",
    [_ORIGINAL, Field("splitDelimiters", STRING | build_list_type(STRING))],
    build_list_type(STRING),
)
def split_string(text: str, delimiters: str | list[Value]) -> list[str] | None:
    """The substrings between occurrences of a delimiter, or of any delimiter in a list."""
    if not text:
        return [""]
    if isinstance(delimiters, str):
        return text.split(delimiters) if delimiters else list(text)
    if None in delimiters:
        return None
    if set(map(type, delimiters)) - {str}:
        raise CypherTypeError(
            f"split() requires STRING delimiters, got {describe_value(delimiters)}"
        )
    if text in delimiters:  # otherwise the first listed delimiter that matches takes precedence
        return ["", ""]
    alternatives = "|".join(map(re.escape, filter(None, delimiters)))
    substrings = re.split(alternatives, text) if alternatives else [text]
    return list("".join(substrings)) if "" in delimiters else substrings


@register_string_function("normalize", [_INPUT, Field("normalForm", STRING)], STRING)
@register_string_function("normalize", [_INPUT], STRING)
def normalize_string(text: str, form: Literal["NFC", "NFD", "NFKC", "NFKD"] = "NFC") -> str:
    """The string in a Unicode normal form: NFC, unless NFD, NFKC or NFKD is named."""
    return unicodedata.normalize(form, text)
