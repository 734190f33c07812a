"""Sample values for graphs and queries, chosen where SQL and Cypher semantics differ."""

import json
import math
from typing import NamedTuple

import pytz
from neo4j.spatial import CartesianPoint, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time

from tests.generated.value_types import ANY, BOOLEAN, INTEGER, MIXED, STRING


class Sample(NamedTuple):
    text: str  # the Cypher literal
    value: object  # the driver parameter value


def _create_json_samples(*values):
    return [Sample(json.dumps(value, ensure_ascii=False), value) for value in values]


def _create_embedding_sample(last):
    """Return a float list that is long enough to be stored as an embedding."""
    text = f"([x IN range(1, 127) | x + 0.5] + [{last}])"
    return Sample(text, [x + 0.5 for x in range(1, 128)] + [last])


def _create_datetime_sample(hour, offset):
    value = DateTime(2020, 1, 1, hour, tzinfo=pytz.FixedOffset(60 * offset))
    return Sample(f"datetime('2020-01-01T{hour}:00+0{offset}:00')", value)


NULL = Sample("null", None)

_INTEGERS = _create_json_samples(1, 0, 2, 3, -1)
_BOOLEANS = _create_json_samples(True, False)
_STRINGS = [
    *_create_json_samples(
        "a", "", "A", "b", "B", "ab", "a b", "aB", "é", "e\u0301", "z", "1", "10", "_", "%"
    ),
    *_create_json_samples("a\0", "a\0b", "\1", "a'\"\\", "\uff5e", "😀", "null"),
    Sample("(reduce(s = '', x IN range(1, 700) | s + 'a') + 'b')", "a" * 700 + "b"),
    Sample("(reduce(s = '', x IN range(1, 700) | s + 'a') + 'B')", "a" * 700 + "B"),
]
_NUMBERS = [
    *_create_json_samples(0.5, -1.5, 2.5, 0.1, 1e-300, 10, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)),
    *_create_json_samples(math.inf, -math.inf),
    Sample("1e300", 1e300),
]
_LISTS = [
    *_create_json_samples([], [1], [1, 2], [2], [0.5], ["a"], ["a", "B"], ["B"], [True]),
    *map(_create_embedding_sample, (0.25, 0.75)),
    Sample("[date('2020-01-01')]", [Date(2020, 1, 1)]),
]
_TEMPORAL_AND_SPATIAL = [
    Sample("date('2020-01-01')", Date(2020, 1, 1)),
    Sample("date('0999-12-31')", Date(999, 12, 31)),
    Sample("localtime('12:00:00.000000001')", Time(12, 0, 0, 1)),
    Sample("time('12:00+01:00')", Time(12, tzinfo=pytz.FixedOffset(60))),
    Sample("localdatetime('2020-01-01T12:00')", DateTime(2020, 1, 1, 12)),
    _create_datetime_sample(12, 1),
    _create_datetime_sample(13, 2),
    _create_datetime_sample(12, 3),
    Sample("duration('P1D')", Duration(days=1)),
    Sample("duration('PT24H')", Duration(hours=24)),
    Sample("duration('P1M')", Duration(months=1)),
    Sample("point({x: 1, y: 2})", CartesianPoint((1.0, 2.0))),
    Sample("point({x: 2, y: 1})", CartesianPoint((2.0, 1.0))),
    Sample("point({longitude: 1, latitude: 2})", WGS84Point((1.0, 2.0))),
]
_EQUAL_PAIRS = _create_json_samples(
    1, 1.0, 0, 0.0, -0.0, 2.0, [1], [1.0], [1.0, 2.0], 2**53 + 1, 2.0**53, 2**53
)
_NAN = _create_json_samples(math.nan, math.nan, [1.5, math.nan])

_MIXED = [_INTEGERS, _NUMBERS, _STRINGS, _LISTS, _TEMPORAL_AND_SPATIAL, _BOOLEANS]

# Comparisons between values of the same family are the most likely to find a difference.
SAMPLE_FAMILIES = {
    INTEGER: [_INTEGERS],
    STRING: [_STRINGS],
    BOOLEAN: [_BOOLEANS],
    MIXED: _MIXED,
    ANY: [_EQUAL_PAIRS, _EQUAL_PAIRS, _EQUAL_PAIRS, _NAN, *_MIXED],
}
