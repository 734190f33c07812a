"""Diagnose a comparison with a constant: report the stored values and suggest the nearest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process, utils

from boltproxy.agent import term_normalization
from boltproxy.agent.ast_queries import collect_variable_names, find_nodes
from boltproxy.agent.edits import Fix, TextEdit, get_source_text
from boltproxy.agent.empty_result.findings import DataCauseCode, EmptyResultCause
from boltproxy.agent.empty_result.prober import QueryProber
from boltproxy.cypher import ast
from boltproxy.errors import Span
from boltproxy.values import Date, DateTime, LocalDateTime, Value
from boltproxy.values.formatting import describe_value, format_literal, to_string

_COMMUTED_OPERATORS = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "IN": "HOLDS"}
_STRING_OPERATORS = ("CONTAINS", "STARTS WITH", "ENDS WITH")
_CONSTRUCTORS: dict[type, str] = {
    Date: "date",
    DateTime: "datetime",
    LocalDateTime: "localdatetime",
}
_MAX_COMPARED_VALUES = 5_000
_MAX_DISPLAY_LENGTH = 80
_MIN_SIMILARITY = 80  # on a scale of 0 to 100


@dataclass(frozen=True, slots=True)
class ConstantPredicate:
    """A term normalized to `subject operator constant`. HOLDS is IN with its operands swapped."""

    subject: str
    operator: str
    constant: ast.Expression
    span: Span

    @classmethod
    def from_term(cls, text: str, term: ast.SyntaxNode) -> ConstantPredicate | None:
        if not isinstance(term, ast.Binary):
            return None
        operator, left, right = term.operator, term.left, term.right
        if (
            _is_constant(right)
            and not _is_constant(left)
            and operator in (*_COMMUTED_OPERATORS, *_STRING_OPERATORS)
        ):
            return cls(get_source_text(text, left), operator, right, term.span)
        if _is_constant(left) and not _is_constant(right) and operator in _COMMUTED_OPERATORS:
            return cls(get_source_text(text, right), _COMMUTED_OPERATORS[operator], left, term.span)
        return None


def _is_constant(expression: ast.Expression) -> bool:
    return not collect_variable_names(expression) and not any(
        find_nodes(expression, ast.PathPattern)
    )


async def diagnose_value_mismatch(
    prober: QueryProber, text: str, prefix_text: str, predicate: ConstantPredicate
) -> EmptyResultCause:
    """Compare the constant of `predicate` with the values in the rows of `prefix_text`."""
    requested = (
        await prober.fetch_rows(f"RETURN {get_source_text(text, predicate.constant)} AS value")
    )[0]["value"]
    if requested is None:
        return EmptyResultCause(
            DataCauseCode.NO_MATCH, "No comparison with null is true. Test with IS NULL."
        )
    keyword = "UNWIND" if predicate.operator == "HOLDS" else "WITH"
    values_query = (
        f"{prefix_text}\nWITH {predicate.subject} AS tested {keyword} tested AS value "
        "WITH value WHERE value IS NOT NULL"
    )
    if predicate.operator == "IN":
        requested = requested[0] if type(requested) is list and requested else None
    is_range = predicate.operator[0] in "<>"
    if type(requested) is str and not is_range:
        return await _diagnose_string_mismatch(prober, values_query, predicate, requested)
    [row] = await prober.fetch_rows(
        f"{values_query} RETURN min(value) AS minimum, max(value) AS maximum"
    )
    if row["minimum"] is None:
        return _build_all_null_cause(predicate)
    if is_range:
        return _diagnose_range_predicate(predicate, row["minimum"], row["maximum"])
    return await _diagnose_number_mismatch(
        prober, values_query, predicate, requested, row["minimum"], row["maximum"]
    )


def _build_all_null_cause(predicate: ConstantPredicate) -> EmptyResultCause:
    return EmptyResultCause(
        DataCauseCode.NO_MATCH, f"{predicate.subject} is null in every input row of this predicate."
    )


def _diagnose_range_predicate(
    predicate: ConstantPredicate, minimum: Value, maximum: Value
) -> EmptyResultCause:
    operator, bound = (">=", maximum) if predicate.operator[0] == ">" else ("<=", minimum)
    bound_text = _format_literal(bound)
    # A count is always >= 0, so that fix would filter nothing.
    is_useful = bound_text is not None and (operator, bound_text) != (">=", "0")
    term = f"{predicate.subject} {operator} {bound_text}"
    if predicate.constant.span.start == predicate.span.start:
        term = f"{bound_text} {_COMMUTED_OPERATORS[operator]} {predicate.subject}"
    return EmptyResultCause(
        DataCauseCode.OUT_OF_RANGE,
        _format_range(minimum, maximum),
        fixes=((TextEdit(predicate.span, term),),) if is_useful else (),
    )


async def _diagnose_number_mismatch(
    prober: QueryProber,
    values_query: str,
    predicate: ConstantPredicate,
    requested: Value,
    minimum: Value,
    maximum: Value,
) -> EmptyResultCause:
    message = _format_range(minimum, maximum)
    if not {type(requested), type(minimum), type(maximum)} <= {int, float}:
        return EmptyResultCause(DataCauseCode.NO_SUCH_VALUE, message)
    rows = await prober.fetch_rows(
        f"{values_query} RETURN DISTINCT value ORDER BY abs(toFloat(value) - "
        f"{format_literal(requested)}), value "
        "LIMIT 3"
    )
    nearest = tuple(format_literal(row["value"]) for row in rows)
    # A numerically close identifier denotes a different entity.
    is_identifier = "id" in term_normalization.split_words(predicate.subject)
    return EmptyResultCause(
        DataCauseCode.NO_SUCH_VALUE,
        f"{message} The nearest stored values are {', '.join(nearest)}.",
        nearest,
        () if is_identifier else _build_replacement_fixes(predicate, nearest[:1]),
    )


async def _diagnose_string_mismatch(
    prober: QueryProber, values_query: str, predicate: ConstantPredicate, requested: str
) -> EmptyResultCause:
    return_clause = f"RETURN DISTINCT value LIMIT {_MAX_COMPARED_VALUES}"
    rows = await prober.fetch_rows(f"{values_query} {return_clause}")
    if not rows:
        return _build_all_null_cause(predicate)
    if len(rows) == _MAX_COMPARED_VALUES:
        # Too many values to compare. A single typo leaves at least one half of the string intact.
        middle = len(requested) // 2
        half_filter = " OR ".join(
            f"toLower(toStringOrNull(value)) CONTAINS {format_literal(half.lower())}"
            for half in (requested[:middle], requested[middle:])
        )
        rows = [
            *rows,
            *await prober.fetch_rows(f"{values_query} AND ({half_filter}) {return_clause}"),
        ]
    stored = sorted({row["value"] for row in rows if type(row["value"]) is str})
    if not stored:
        return EmptyResultCause(
            DataCauseCode.NO_SUCH_VALUE,
            f"An example of a stored value is {_format_value(rows[0]['value'])}.",
        )

    is_substring_search = predicate.operator in _STRING_OPERATORS
    scorer = fuzz.partial_ratio if is_substring_search else fuzz.WRatio
    ranked = process.extract(requested, stored, scorer=scorer, processor=utils.default_process)
    nearest = [value for value, _, _ in ranked[:3]]
    candidates = [
        _find_closest_substring(requested, value) if is_substring_search else value
        for value in nearest
    ]
    return EmptyResultCause(
        DataCauseCode.NO_SUCH_VALUE,
        f"The nearest stored values are {', '.join(map(_format_value, nearest))}.",
        tuple(value[:_MAX_DISPLAY_LENGTH] for value in nearest),
        _build_replacement_fixes(
            predicate,
            [format_literal(value) for value in candidates if _is_misspelling(requested, value)],
        ),
    )


def _find_closest_substring(requested: str, value: str) -> str:
    """Return the substring of `value` that is most similar to `requested`."""
    alignment = fuzz.partial_ratio_alignment(requested.lower(), value.lower())
    substring = value[alignment.dest_start : alignment.dest_end] if alignment else value
    if substring.lower() == requested.lower() or not alignment:
        return substring
    overlapping = [
        word
        for word in re.finditer(r"\w+", value)
        if word.start() < alignment.dest_end and word.end() > alignment.dest_start
    ]
    return value[overlapping[0].start() : overlapping[-1].end()] if overlapping else substring


def _is_misspelling(requested: str, stored: str) -> bool:
    """Return whether `requested` is a misspelling or abbreviation of `stored`."""
    requested_words, stored_words = (
        term_normalization.split_words(requested),
        term_normalization.split_words(stored),
    )
    if (
        not requested_words
        or not stored_words
        or [*filter(str.isdigit, requested_words)] != [*filter(str.isdigit, stored_words)]
    ):
        return False
    if set(requested_words) <= set(stored_words) or set(
        requested_words
    ) - term_normalization.STOP_WORDS == set(stored_words):
        return True
    return fuzz.ratio("".join(requested_words), "".join(stored_words)) >= _MIN_SIMILARITY


def _build_replacement_fixes(
    predicate: ConstantPredicate, literals: Sequence[str]
) -> tuple[Fix, ...]:
    constant = predicate.constant
    if predicate.operator == "IN":
        if not isinstance(constant, ast.ListLiteral):
            return ()
        constant = constant.items[0]
    return tuple(
        (TextEdit(constant.span, literal_text),) for literal_text in dict.fromkeys(literals)
    )


def _format_literal(value: Value) -> str | None:
    if type(value) in _CONSTRUCTORS:
        return f"{_CONSTRUCTORS[type(value)]}('{to_string(value)}')"
    return format_literal(value) if type(value) in (int, float, str) else None


def _format_range(minimum: Value, maximum: Value) -> str:
    if minimum == maximum:
        return f"The only stored value is {_format_value(minimum)}."
    return f"The stored values range from {_format_value(minimum)} to {_format_value(maximum)}."


def _format_value(value: Value) -> str:
    if type(value) is str and len(value) > _MAX_DISPLAY_LENGTH:
        value = f"{value[:_MAX_DISPLAY_LENGTH]}..."
    return _format_literal(value) or describe_value(value)
