"""Tests of APOC functions. The expected values in `APOC_CASES` come from APOC 5.26."""

import pytest
from neo4j.exceptions import Neo4jError

from boltproxy.status import Status
from tests.support.compare import to_typed_value
from tests.support.driver_helpers import assert_raises_status
from tests.support.values import parametrize_cases

CALL_FAILED = Status.PROCEDURE_CALL_FAILED

APOC_CASES = {
    "sum-is-a-float": ("coll.sum([3, 1])", 4.0),
    "sum-of-nothing": ("coll.sum([])", None),
    "sum-of-lists": ("coll.sum([[1], 2])", Status.TYPE_ERROR),
    "whole-sum": ("coll.sumLongs([1.9, 2])", 3),
    "mean": ("coll.avg([1, 2])", 1.5),
    "least-skips-null": ("coll.min([null, 2, 1])", 1),
    "greatest": ("coll.max(['a', 'b'])", "b"),
    "set-equates-numbers": ("coll.toSet([1, 1.0, 2])", [1, 2]),
    "flatten-once": ("coll.flatten([[1, [2]], 3])", [1, [2], 3]),
    "flatten-fully": ("coll.flatten([[1, [2]], 3], true)", [1, 2, 3]),
    "sort-of-null": ("coll.sort(null)", []),
    "sort-maps-descends": ("coll.sortMaps([{a: 1}, {}, {a: 2}], 'a')", [{"a": 2}, {"a": 1}, {}]),
    "sort-by-two": (
        "coll.sortMulti([{a: 1, b: 2}, {a: 1, b: 1}, {a: 2, b: 1}], ['^b', 'a'], 1, 1)",
        [{"a": 1, "b": 1}],
    ),
    "null-is-never-found": ("coll.indexOf([null], null)", -1),
    "contains": ("coll.contains([1, 2], 2.0)", True),
    "occurrences": ("coll.occurrences([1, 2, 1], 1)", 2),
    "empty-holds-nothing": ("coll.containsAll([], [])", False),
    "has-repeats": ("coll.containsDuplicates([1, 1])", True),
    "permutation": ("coll.isEqualCollection([1, 2], [2, 1])", True),
    "union": ("coll.union([1, 2, 2], [3])", [1, 2, 3]),
    "union-with-null": ("coll.unionAll(null, [1])", [1]),
    "intersection": ("coll.intersection([1, 2, 2], [2])", [2]),
    "subtract": ("coll.subtract([1, 1, 2], [2])", [1]),
    "remove-all": ("coll.removeAll([1, 1, 2], [2])", [1, 1]),
    "disjunction": ("coll.disjunction([1, 2], [2, 3])", [1, 3]),
    "frequencies": ("coll.frequencies(['a', 'a'])", [{"count": 2, "item": "a"}]),
    "frequency-map": ("coll.frequenciesAsMap([1, 1, 2])", {"1": 2, "2": 1}),
    "second-appearances": ("coll.duplicates([3, 1, 1, 3])", [1, 3]),
    "counted-repeats": ("coll.duplicatesWithCount([1, 2, 2])", [{"count": 2, "item": 2}]),
    "runs": ("coll.dropDuplicateNeighbors([1, 1, 2, 1])", [1, 2, 1]),
    "zip-pads": ("coll.zip([1, 2], [3])", [[1, 3], [2, None]]),
    "pairs": ("coll.pairs([1, 2])", [[1, 2], [2, None]]),
    "whole-pairs": ("coll.pairsMin([1, 2, 3])", [[1, 2], [2, 3]]),
    "partition": ("coll.partition([1, 2, 3], 2)", [[1, 2], [3]]),
    "empty-partitions": ("coll.partition([1], 0)", CALL_FAILED),
    "choices": (
        "coll.combinations([1, 2, 3, 4], 2)",
        [[1, 2], [1, 3], [2, 3], [1, 4], [2, 4], [3, 4]],
    ),
    "set-element": ("coll.set([1, 2], 1, 5)", [1, 5]),
    "insert-beyond": ("coll.insert([1], 2, 5)", [1]),
    "insert-all": ("coll.insertAll([1, 2], 1, [5])", [1, 5, 2]),
    "remove-two": ("coll.remove([1, 2, 3], 1, 2)", [1]),
    "lone-random-item": ("coll.randomItems([7], 2, true)", [7, 7]),
    "pairs-to-map": ("map.fromPairs([['a', 1], ['b']])", {"a": 1, "b": None}),
    "uneven-lists": ("map.fromLists(['a'], [1, 2])", CALL_FAILED),
    "merge-with-null": ("map.merge(null, {a: 1})", {"a": 1}),
    "merge-list": ("map.mergeList([{a: 1}, {a: 2}])", {"a": 2}),
    "set-null": ("map.setKey({a: 1}, 'b', null)", {"a": 1, "b": None}),
    "set-values": ("map.setValues({a: 1}, ['b', 2])", {"a": 1, "b": 2}),
    "remove-deeply": (
        "map.removeKeys({b: {a: 1}, c: [{a: 1}, 2]}, ['a'], {recursive: true})",
        {"c": [2]},
    ),
    "clean": ("map.clean({a: 1, b: null, c: '', d: 0.0, e: 2}, ['a'], ['', 0, '2'])", {"d": 0.0}),
    "missing-key": ("map.get({a: 1}, 'b')", CALL_FAILED),
    "default": ("map.mget({a: 1}, ['a', 'b'], [0, 5])", [1, 5]),
    "submap": ("map.submap({a: 1, c: 1}, ['a', 'b'], null, false)", {"a": 1, "b": None}),
    "values": ("map.values({a: 1}, ['a', 'b'])", [1]),
    "group": ("map.groupBy([{a: 1}, {a: 1, b: 2}, {}], 'a')", {"1": {"a": 1, "b": 2}}),
    "flatten-map": ("map.flatten({a: {b: {c: 1}}})", {"a.b.c": 1}),
    "sorted-entries": ("map.sortedProperties({C: 2, b: 1})", [["b", 1], ["C", 2]]),
    "join": ("text.join(['a', null], '-')", "a-null"),
    "groups-in-replacement": ("text.replace('ab ab', '(a)(?<x>b)', '${x}$1')", "ba ba"),
    "no-such-group": ("text.replace('ab', 'a', '$3')", CALL_FAILED),
    "bad-expression": ("text.replace('ab', '(', '')", CALL_FAILED),
    "split-drops-the-end": ("text.split('a,,b,,', ',')", ["a", "", "b"]),
    "split-limit": ("text.split('a,b,c', ',', 2)", ["a", "b,c"]),
    "split-characters": ("text.split('ab', '')", ["a", "b"]),
    "regex-groups": (
        "text.regexGroups('a1 b', '([a-z])([0-9])?')",
        [["a1", "a", "1"], ["b", "b", None]],
    ),
    "index-from": ("text.indexOf('hello', 'l', 3)", 3),
    "clean-text": ("text.clean('Größe, é!')", "groessee"),
    "distance": ("text.distance('kitten', 'sitting')", 3),
    "similarity": ("text.levenshteinSimilarity('abcd', 'abce')", 0.75),
    "fuzzy": ("text.fuzzyMatch('ab', 'ac')", False),
    "uneven-hamming": ("text.hammingDistance('a', 'ab')", CALL_FAILED),
    "capitals": ("text.capitalizeAll('a bc')", "A Bc"),
    "camel": ("text.camelCase('FOO_BAR baz')", "fooBarBaz"),
    "snake": ("text.snakeCase('fooBar baz')", "foo-bar-baz"),
    "constant": ("text.toUpperCase('fooBar baz')", "FOO_BAR_BAZ"),
    "slug": ("text.slug(' a, b ')", "a-b"),
    "pad": ("text.lpad('7', 3, '0')", "007"),
    "format": (
        "text.format('%-3s|%05.2f %,d %x %1$S', ['a', 2.345, 1234, 255])",
        "a  |02.35 1,234 ff A",
    ),
    "format-mismatch": ("text.format('%d', [1.5])", CALL_FAILED),
    "url": ("text.urlencode('a b~*é')", "a+b%7E*%C3%A9"),
    "unpadded-base64": ("text.base64Decode('w6k')", "é"),
    "digest": ("util.md5(['a', 1, 2.0, null])", "a364f9d45f7c26d959d9e1f5541f3299"),
    "json": (
        "convert.toJson([1e20, 'é', null, date('2020-01-02'), 0.0 / 0])",
        '[1.0E20,"é",null,"2020-01-02","NaN"]',
    ),
    "json-point": (
        "convert.toJson(point({x: 1, y: 2}))",
        '{"crs":"cartesian","x":1.0,"y":2.0,"z":null}',
    ),
    "from-json": ("convert.fromJsonMap('{\"a\": [1, 2.0, null]}')", {"a": [1, 2.0, None]}),
    "wrong-json": ("convert.fromJsonList('{}')", CALL_FAILED),
    "broken-json": ("convert.fromJsonMap('{')", CALL_FAILED),
    "lone-value": ("convert.toList('a')", ["a"]),
    "default-format": ("date.format(1700000000123)", "2023-11-14 22:13:20"),
    "format-in-a-zone": (
        "date.format(1700000000, 's', 'EEE d MMM yy h:mm a XXX', 'Asia/Kolkata')",
        "Wed 15 Nov 23 3:43 AM +05:30",
    ),
    "parse-carries-over": ("date.parse('20201304', 'd', 'yyyyMMdd')", 18631),
    "parse-names": (
        "date.parse('4 March 1999 1:05 PM', 's', 'd MMM yyyy h:mm a', 'Europe/Berlin')",
        920549100,
    ),
    "unparseable": ("date.parse('nope')", CALL_FAILED),
    "iso": ("date.toISO8601(1, 's')", "1970-01-01T00:00:01.000Z"),
    "from-iso": ("date.fromISO8601('1970-01-01T00:00:00.5Z')", 500),
    "toward-zero": ("date.convert(-90, 's', 'm')", -1),
    "add": ("date.add(10, 'd', 36, 'h')", 11),
    "field": ("date.field(0, 'h', 'Asia/Tokyo')", 9),
    "reformat": ("date.convertFormat('04/11/2020', 'dd/MM/yyyy')", "2020-11-04"),
    "iso-formats": (
        "date.convertFormat('2020-11-04T10:00Z', 'iso_zoned_date_time', 'iso_offset_date_time')",
        "2020-11-04T10:00:00Z",
    ),
    "temporal": (
        "temporal.format(date('2020-01-05'), 'EEEE d MMMM uuuu')",
        "Sunday 5 January 2020",
    ),
    "date-has-no-hour": ("temporal.format(date('2020-01-05'), 'HH')", CALL_FAILED),
    "type-names": (
        "meta.cypher.types({a: [1], b: [1, 'x'], c: datetime()})",
        {"a": "LIST OF INTEGER", "b": "LIST OF ANY", "c": "DATE_TIME"},
    ),
    "some-properties": ("any.properties({a: 1, b: 2}, ['a'])", {"a": 1}),
    "valid": ("util.validatePredicate(false, 'x', [])", True),
}

REJECTED_CASES = {
    "huge-repeat": ("text.repeat('ab', 10000000000)", CALL_FAILED),
    "huge-padding": ("text.format('%999999999d', [1])", CALL_FAILED),
    "huge-choice": ("coll.combinations(range(1, 100), 50)", CALL_FAILED),
    "half-a-character": (r"""convert.fromJsonList('["\\ud800"]')""", CALL_FAILED),
    "overflow": ("date.convert(9223372036854775807, 'd', 'ms')", CALL_FAILED),
    "json-path": ("convert.fromJsonMap('{}', '$.a')", Status.UNSUPPORTED_OPERATION),
    "rare-letter": ("date.format(0, 'ms', 'G')", Status.UNSUPPORTED_OPERATION),
    "computed-filter": ("node.degree(null, 'A' + '>')", Status.UNSUPPORTED_OPERATION),
}


@pytest.fixture(scope="module")
def driver(shared_server):
    """A module-scoped driver: these tests access no data, so the graph needs no reset."""
    with shared_server.create_driver() as open_driver:
        yield open_driver


@parametrize_cases("call, expected", APOC_CASES | REJECTED_CASES)
def test_function_returns_expected_value_or_status(driver, call, expected):
    try:
        (record,) = driver.execute_query(f"RETURN apoc.{call}").records
    except Neo4jError as error:
        assert error.code == expected
    else:
        assert to_typed_value(record[0]) == to_typed_value(expected)


def test_validation_message_follows_java_exception_name(driver):
    with assert_raises_status("ProcedureCallFailed", "Caused by: java.lang.RuntimeException: no 7"):
        driver.execute_query("RETURN apoc.util.validatePredicate(true, 'no %d', [7])")
