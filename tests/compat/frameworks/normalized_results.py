"""Normalize a client's results and stored graph for comparison between two servers."""

import json
import re
import time
import zlib
from datetime import date

import neo4j.graph
import neo4j.time

from tests.support.compare import to_typed_value

# Neo4j's vector indexes quantize, which changes scores at about the third decimal.
SCORE_TOLERANCE = 0.005

_NONDETERMINISTIC_PATTERNS = {
    "<id>": re.compile(r"^\d:[\w-]+:\d+$"),
    "<generated name>": re.compile(r"^(?:constraint|index)_[\da-f]{1,8}$"),
    "<uuid>": re.compile(r"[\da-f]{8}-?(?:[\da-f]{4}-?){3}[\da-f]{12}"),
    "<now>": re.compile(rf"{date.today().year}-\d\d-\d\d[T ][\d:.]+"),
}
_MIN_EMBEDDING_LENGTH = 100
_DAY_SECONDS = 86_400


def dump_graph(driver, database):
    """Return every node, relationship, index and constraint of `database`, normalized."""
    queries = {
        "nodes": "MATCH (n) RETURN n",
        "relationships": "MATCH (a)-[r]->(b) RETURN a, r, b",
        "indexes": """SHOW INDEXES YIELD name, type, entityType, labelsOrTypes, properties, state,
            owningConstraint, options WHERE type <> 'LOOKUP'""",
        "constraints": "SHOW CONSTRAINTS YIELD name, type, entityType, labelsOrTypes, properties",
    }
    with driver.session(database=database) as session:
        return {
            f"stored {section}": _sort_by_json(
                normalize_result(list(row)) for row in session.run(query)
            )
            for section, query in queries.items()
        }


def normalize_result(value, ordered=True):
    """Return `value` with the ids and timestamps that vary between runs masked."""
    match value:
        case neo4j.graph.Node():
            return [sorted(value.labels), normalize_result(dict(value))]
        case neo4j.graph.Relationship():
            return [value.type, normalize_result(dict(value))]
        case neo4j.time.DateTime():
            return ["datetime", normalize_result(value.iso_format())]
        case dict():
            return {key: normalize_result(value[key], ordered) for key in sorted(value)}
        case [float(), *_] if len(value) >= _MIN_EMBEDDING_LENGTH:
            return f"<embedding {zlib.crc32(repr(value).encode())}>"
        case list():
            items = [normalize_result(item, ordered) for item in value]
            return items if ordered else _sort_by_json(items)
        case str():
            for placeholder, pattern in _NONDETERMINISTIC_PATTERNS.items():
                value = pattern.sub(placeholder, value)
        case int() | float() if abs(value - time.time()) < _DAY_SECONDS:
            return "<now>"
    return value


def find_mismatches(actual, expected, path=""):
    """Yield the path and values of each difference between `actual` and `expected`."""
    match actual, expected:
        case dict(), dict() if actual.keys() == expected.keys():
            for key in actual:
                yield from find_mismatches(actual[key], expected[key], f"{path}/{key}")
        case list(), list() if len(actual) == len(expected):
            for index, pair in enumerate(zip(actual, expected, strict=True)):
                yield from find_mismatches(*pair, f"{path}/{index}")
        case float(), float() if abs(actual - expected) < SCORE_TOLERANCE:
            pass
        case _ if to_typed_value(actual) != to_typed_value(expected):
            yield f"{path}: {actual!r} against {expected!r}"


def _sort_by_json(items):
    return sorted(items, key=lambda item: json.dumps(item, default=repr))
