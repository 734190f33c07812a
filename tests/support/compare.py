"""The outcome of a query on one server, and the differences between two outcomes.

Entities are compared by content, because ids differ between servers. Any other tolerance must be
requested; `tests.support.unordered_comparison` derives the applicable ones from a query.
"""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from neo4j.exceptions import Neo4jError
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time

_SUM_TOLERANCE = 1e-11  # relative
_MAX_REPORTED_ROWS = 3


class TypedValue(NamedTuple):
    """A value that equals only one of its own type: in Python, ``0 == 0.0 == False``."""

    type: str
    content: Any

    def __repr__(self):
        if self.type in ("list", "bag"):
            return repr(list(self.content))
        if self.type == "map":
            return repr(dict(self.content))
        if self.type == "float":
            return self.content
        return (
            repr(self.content) if self.type in _PRIMITIVE_TYPES else f"{self.type}{self.content!r}"
        )


_PRIMITIVE_TYPES = ("NoneType", "bool", "int", "str")


def to_typed_value(value):
    match value:
        case float():
            return TypedValue("float", repr(value))
        case Point():
            return TypedValue("point", (value.srid, *map(repr, value)))
        case Duration():
            return TypedValue(
                "duration", (value.months, value.days, value.seconds, value.nanoseconds)
            )
        case Date() | Time() | DateTime():
            zone = getattr(getattr(value, "tzinfo", None), "zone", None)
            return TypedValue(type(value).__name__, (value.iso_format(), zone))
        case Node():
            return TypedValue("node", (tuple(sorted(value.labels)), to_typed_value(dict(value))))
        case Relationship():
            return TypedValue("relationship", (value.type, to_typed_value(dict(value))))
        case Path():
            hops = zip(value.nodes, value.relationships, strict=False)
            is_forward = [
                relationship.start_node.element_id == node.element_id for node, relationship in hops
            ]
            parts = (value.nodes, value.relationships, is_forward)
            return TypedValue("path", tuple(to_typed_value(list(part)) for part in parts))
        case list():
            return TypedValue("list", tuple(map(to_typed_value, value)))
        case dict():
            return TypedValue(
                "map", tuple((key, to_typed_value(value[key])) for key in sorted(value))
            )
        case bytes() | bytearray():
            return TypedValue("bytes", bytes(value))
    return TypedValue(type(value).__name__, value)


def to_typed_rows(rows):
    return [tuple(map(to_typed_value, row)) for row in rows]


@dataclass(frozen=True)
class QueryOutcome:
    columns: tuple = ()
    rows: list = field(default_factory=list)  # tuples of `TypedValue`
    counters: dict = field(default_factory=dict)  # only the nonzero ones
    query_type: str | None = None
    error: str | None = None  # a status code
    message: str = field(default="", compare=False)

    def transform_columns(self, columns, transform):
        """Return a copy with `transform` applied to every value in `columns`, innermost first."""
        indexes = {index for index, name in enumerate(self.columns) if name in columns}
        if not indexes:
            return self
        rows = [
            tuple(
                _transform_value(value, transform) if index in indexes else value
                for index, value in enumerate(row)
            )
            for row in self.rows
        ]
        return replace(self, rows=rows)


def get_outcome(session, query, parameters=None):
    """Run `query` on `session`, which may be a transaction, and return its `QueryOutcome`."""
    try:
        result = session.run(query, parameters)
        columns, rows = tuple(result.keys()), to_typed_rows(result)
        summary = result.consume()
    except Neo4jError as error:
        return QueryOutcome(error=error.code, message=error.message)
    counters = {name: n for name, n in summary.metadata.get("stats", {}).items() if n}
    return QueryOutcome(columns, rows, counters, summary.query_type)


def list_differences(
    actual, expected, *, ordered=False, unordered_columns=(), approximate_columns=(), id_columns=()
):
    """Return one line per difference. The column sets are passed to `normalize_outcomes`."""
    if mismatches := list_summary_differences(actual, expected):
        return mismatches
    actual, expected = normalize_outcomes(
        [actual, expected],
        unordered_columns=unordered_columns,
        approximate_columns=approximate_columns,
        id_columns=id_columns,
    )
    return list_row_differences(actual.rows, expected.rows, ordered)


def list_summary_differences(actual, expected):
    if actual.error != expected.error:
        left, right = (
            f"{outcome.error}: {outcome.message}" if outcome.error else "no error"
            for outcome in (actual, expected)
        )
        return [f"{left[:300]} against {right[:300]}"]
    return [
        f"{attribute}: {getattr(actual, attribute)} against {getattr(expected, attribute)}"
        for attribute in ("columns", "counters", "query_type")
        if getattr(actual, attribute) != getattr(expected, attribute)
    ]


def list_row_differences(actual, expected, ordered):
    left, right = Counter(actual), Counter(expected)
    if left != right:
        extra, missing = (
            list(rows.elements())[:_MAX_REPORTED_ROWS] for rows in (left - right, right - left)
        )
        return [f"{len(actual)} rows against {len(expected)}; unmatched: {extra} against {missing}"]
    if ordered and actual != expected:
        index = next(index for index, row in enumerate(actual) if row != expected[index])
        return [f"in order, row {index} is {actual[index]} against {expected[index]}"]
    return []


def normalize_outcomes(outcomes, *, unordered_columns=(), approximate_columns=(), id_columns=()):
    """Return `outcomes` without the details that Cypher leaves unspecified.

    These are list order in `unordered_columns`, the last bits of floats in `approximate_columns`,
    and integer and string values in `id_columns`.
    """
    floats = set()

    def record_float(value):
        if value.type == "float" and math.isfinite(float(value.content)):
            floats.add(float(value.content))
        return value

    for outcome in outcomes:
        outcome.transform_columns(approximate_columns, record_float)
    rounded, lowest = {}, math.nan
    for number in sorted(floats):
        if not math.isclose(number, lowest, rel_tol=_SUM_TOLERANCE):
            lowest = number
        rounded[to_typed_value(number)] = to_typed_value(lowest)
    return [
        outcome.transform_columns(approximate_columns, lambda value: rounded.get(value, value))
        .transform_columns(id_columns, _mask_id)
        .transform_columns(unordered_columns, _to_multiset)
        for outcome in outcomes
    ]


def _transform_value(value, transform):
    if value.type in ("list", "bag"):
        value = TypedValue(
            value.type, tuple(_transform_value(item, transform) for item in value.content)
        )
    elif value.type == "map":
        value = TypedValue(
            "map", tuple((key, _transform_value(item, transform)) for key, item in value.content)
        )
    return transform(value)


def _to_multiset(value):
    return (
        TypedValue("bag", tuple(sorted(value.content, key=repr))) if value.type == "list" else value
    )


def _mask_id(value):
    return TypedValue(value.type, "id") if value.type in ("int", "str") else value
