"""Compile Lucene wildcards and regular expressions to term range queries."""

import math
import re
import sys
import time
from functools import cache

import regex

from boltproxy.cache.search.errors import build_illegal_argument_error
from boltproxy.cache.search.text.queries import TermRangeQuery
from boltproxy.errors import UnsupportedFeatureError

_MATCH_TIMEOUT_SECONDS = 5.0
_MAX_REPETITIONS = 10_000  # product of all counts, which compilation may unroll

_WILDCARD_PART = re.compile(r"\\.|.", re.DOTALL)
_REGEXP_PART = re.compile(r'\\.|"[^"]*"|\[\^?(?:\\.|[^\]\\])+\]|\{\d+,?\d*\}|.', re.DOTALL)
_SET_PART = re.compile(r"\\.|[^-]", re.DOTALL)
_CLASSES = frozenset({r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"})
_OPERATORS = {"(": "(?:", "@": "(?:.*)", "#": "(?!)"} | {symbol: symbol for symbol in ").|?*+"}


def compile_wildcard(field: str, source: str) -> TermRangeQuery:
    parts = _WILDCARD_PART.findall(source)
    prefix_length = next(index for index, part in enumerate(parts) if part in ("*", "?"))
    prefix = "".join(part[-1] for part in parts[:prefix_length])
    if parts[prefix_length:] == ["*"]:
        return TermRangeQuery(field, prefix, _compute_prefix_upper_bound(prefix))
    segments = [""]
    for part in parts:
        if part == "*":
            segments.append("")
        else:
            segments[-1] += "." if part == "?" else re.escape(part[-1])
    # The first match of a middle segment is sufficient, so atomic groups prevent backtracking.
    middle = "".join(f"(?>.*?{segment})" for segment in segments[1:-1])
    pattern = segments[0] + middle + (f".*{segments[-1]}" if len(segments) > 1 else "")
    return TermRangeQuery(
        field, prefix, _compute_prefix_upper_bound(prefix), re.compile(pattern, re.DOTALL).fullmatch
    )


def compile_regular_expression(field: str, source: str) -> TermRangeQuery:
    parts = _REGEXP_PART.findall(source)
    pattern = "(?sa)" + "".join(map(_translate_token, parts))
    repetition_counts = (
        float(part[1:-1].partition(",")[0]) or 1 for part in parts if part[0] == "{"
    )
    if math.prod(repetition_counts) > _MAX_REPETITIONS:
        raise build_illegal_argument_error(
            f"The product of the repetition counts in /{source}/ exceeds {_MAX_REPETITIONS:,}. "
            "Reduce the counts."
        )
    try:
        compiled = regex.compile(pattern)
    except regex.error, RecursionError:
        raise build_illegal_argument_error(
            f"/{source}/ is not a valid regular expression"
        ) from None
    deadline = cache(lambda: time.monotonic() + _MATCH_TIMEOUT_SECONDS)  # starts at the first term

    def matches_term(term: str) -> object:
        try:
            return compiled.fullmatch(term, timeout=max(deadline() - time.monotonic(), 0))
        except TimeoutError:
            raise build_illegal_argument_error(
                f"/{source}/ exceeded the time limit of {_MATCH_TIMEOUT_SECONDS:g} seconds to "
                "match. Avoid nested quantifiers."
            ) from None

    return TermRangeQuery(field, predicate=matches_term)


def _translate_token(part: str) -> str:
    if part in ("&", "~", "<"):
        raise UnsupportedFeatureError(
            f"the operator {part} in a full-text regular expression. Escape it with a backslash "
            "to match it literally."
        )
    if part in ("[", "{", '"'):
        raise build_illegal_argument_error(
            f"A regular expression has an unclosed {part}. Close it, or escape it with a backslash."
        )
    match part[0]:
        case "[":
            opening = "[^" if part[1] == "^" else "["
            members = _SET_PART.sub(
                lambda member: _escape_literal(member[0]), part[len(opening) : -1]
            )
            return f"{opening}{members}]"
        case "{":
            return part
        case '"':
            return f"(?:{regex.escape(part[1:-1])})"
    return _OPERATORS.get(part) or _escape_literal(part)


def _escape_literal(part: str) -> str:
    return part if part in _CLASSES else regex.escape(part[-1])


def _compute_prefix_upper_bound(prefix: str) -> str | None:
    prefix = prefix.rstrip(chr(sys.maxunicode))
    return prefix[:-1] + chr(ord(prefix[-1]) + 1) if prefix else None
