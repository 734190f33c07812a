"""Round trips of values through PostgreSQL, and the SQL functions that compare them."""

import json
import math
import random
from itertools import pairwise, product

import pytest

from boltproxy.errors import StatusError
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.store.sources import table_names
from boltproxy.store.sources.encoding import (
    decode_values,
    encode_json,
    encode_properties,
    encode_value,
    is_embedding,
    to_storable,
)
from boltproxy.store.sources.properties import get_type_name
from boltproxy.values import Date, DateTime, Duration, LocalDateTime, LocalTime, Node, Point, Time
from boltproxy.values.comparison import get_sort_key, is_equal, is_less, is_less_or_equal
from tests.store.samples import EMBEDDING, NARROW_EMBEDDING, generate_storable_values
from tests.store.support import GraphHarness, create_node
from tests.support.cluster import temporary_database

VALUES = generate_storable_values(seed=1)
NESTED = [[None], [1, None], [[1], 2], [[1, 2]], [[], 1], [["a"], "b"], [["a", "b"]], [1, "a"]]
SQL_BOOLEANS = {b"t": True, b"f": False, None: None}


def encode_nested(value):
    if type(value) is list and encode_value(value) is None:
        return b"[%b]" % b",".join(map(encode_nested, value))
    return encode_value(value) or b"null"


def encode_array(values):
    return b"[%b]" % b",".join(map(encode_nested, values))


async def evaluate_for_each(site, expression, values):
    sql = f"SELECT {expression} FROM jsonb_array_elements($1) AS v"
    return (await site.execute_sql(sql, encode_array(values))).columns[0]


@pytest.fixture
async def english_harness(cluster):
    """A graph in a database whose collation sorts 'a' before 'B'."""
    options = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
    with temporary_database(cluster, options) as url:
        pool = await ConnectionPool.open(url)
        yield await GraphHarness.create(pool)
        pool.close()


@pytest.mark.parametrize(
    ("value", "expected_json"),
    [
        (100.0, "100.0"),
        (-0.0, "0.00"),
        (1e23, "99999999999999991611392.0"),
        (-math.inf, '{"float":"-Infinity"}'),
        ("a\0\1", r'{"string":"a\u0001\u0001\u0001\u0002"}'),
        (b"\1\xff", '{"bytes":"Af8="}'),
        (Date(18262), '{"date":"2020-01-01"}'),
        (Date(-719529), '{"date":"-0001-12-31"}'),
        (Date(2932897), '{"date":"+10000-01-01"}'),
        (LocalTime(500_000_000), '{"localtime":"00:00:00.5"}'),
        (Time(0, 3600), '{"time":"00:00:00","offset":3600}'),
        (LocalDateTime(60, 1), '{"localdatetime":"1970-01-01T00:01:00.000000001"}'),
        (DateTime(0, 0, 0, "UTC"), '{"datetime":"1970-01-01T00:00:00Z","offset":0,"zone":"UTC"}'),
        (Duration(1, 2, 3, 4), '{"duration":[1,2,3,4]}'),
        (Point(7203, (1.0, 2.0)), '{"point":[1.0,2.0],"srid":7203}'),
    ],
    ids=repr,
)
def test_value_encodings_are_stable(value, expected_json):
    assert encode_value(value).decode() == expected_json


def test_embedding_encoding_is_stable():
    inline, packed = json.loads(encode_json(encode_properties({"e": [0.5] * 66})))
    head = [0.5] * 8
    assert inline == {
        "e": {"embedding": "6f5db6826c0098693fdd96f1963488e9", "dimension": 66, "head": head}
    }
    assert packed == {"e": {"float32": "AAAAPwAAAD8AAAA/" * 22, "head": head}}


@pytest.mark.parametrize("value", [None, {}, Node(1, (), {}), [[1]], [None], [b""]], ids=repr)
def test_unstorable_values_have_no_encoding(value):
    assert encode_value(value) is None


def test_equal_lists_are_packed_identically():
    mixed = [int(x) if x.is_integer() else x for x in NARROW_EMBEDDING]
    assert is_embedding(mixed)
    assert encode_value(mixed) == encode_value(NARROW_EMBEDDING)
    assert not is_embedding([1.0] * 70)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": 1}, "primitive types"),
        ([{}], "primitive types"),
        ([1, None], "null values"),
        ([[1]], "containing collections"),
        ([b""], "containing collections"),
        ([1, True], "BOOLEAN and INTEGER"),
        ([Point(7203, (0.0, 0.0)), Point(4326, (0.0, 0.0))], "different CRS"),
    ],
    ids=repr,
)
def test_rejects_invalid_property_values(value, message):
    with pytest.raises(StatusError, match=message) as raised:
        to_storable(value)
    assert raised.value.status.endswith("TypeError")


def test_a_list_of_mixed_numbers_is_stored_as_floats():
    assert repr(to_storable([1, 2.5])) == "[1.0, 2.5]"


def test_rejects_lone_surrogate():
    with pytest.raises(StatusError, match="surrogate"):
        encode_value("\ud800")


async def test_values_round_trip_exactly(harness):
    values = [*VALUES, *NESTED, None]
    cells = await evaluate_for_each(harness, "nullif(v, 'null')", values)
    assert repr(decode_values(cells)) == repr(values)
    assert repr([decode_values([cell])[0] for cell in cells]) == repr(values)


async def test_properties_round_trip_exactly(harness):
    async with harness.write() as writer:
        await writer.reserve_ids(len(VALUES), 0)
        written = {create_node(writer, [], {"v": v, "w": 1}).id: {"v": v, "w": 1} for v in VALUES}
    assert repr(
        {id: n.properties for id, n in sorted((await harness.fetch_nodes()).items())}
    ) == repr(written)
    await harness.assert_catalog_is_exact()


async def test_sql_type_names_match_python(harness):
    names = await evaluate_for_each(harness, "@type_name(v)", VALUES)
    assert [name.decode() for name in names] == list(map(get_type_name, VALUES))


async def test_sql_sort_key_order_matches_python(english_harness):
    values = sorted([*VALUES, *NESTED], key=get_sort_key)
    ranks = await evaluate_for_each(
        english_harness, 'dense_rank() OVER (ORDER BY @sort_key(v) COLLATE "C"), v', values
    )
    keys = await evaluate_for_each(english_harness, "@sort_key(v)", values)
    for (a, key_a), (b, key_b) in pairwise(zip(values, keys, strict=True)):
        assert key_a == key_b if get_sort_key(a) == get_sort_key(b) else key_a < key_b, (a, b)
    assert int(ranks[-1]) == len(set(keys))


async def test_index_key_is_bounded_and_monotonic(english_harness):
    # In a list or point, -0.0 both equals 0.0 and sorts before it; no key can satisfy both.
    values = [v for v in VALUES if type(v) is float or "-0.0," not in repr(v)]
    values.sort(key=get_sort_key)
    keys = await evaluate_for_each(english_harness, "@index_key(v)", values)
    assert keys == sorted(keys)
    assert max(len(key.decode()) for key in keys) == table_names.MAX_INDEX_KEY_LENGTH


async def test_index_key_starts_with_type_prefix(harness):
    string, boolean, number = await evaluate_for_each(harness, "@index_key(v)", ["abc", True, 1])
    assert string.decode() == table_names.STRING_KEY_PREFIX + "abc"
    assert (chr(boolean[0]), chr(number[0])) == (
        table_names.BOOLEAN_KEY_PREFIX,
        table_names.NUMBER_KEY_PREFIX,
    )


async def test_embedding_marker_and_payload_have_same_index_key(harness):
    await harness.add_node(e=EMBEDDING)
    keys = "@index_key(properties -> 'e'), @index_key(embeddings -> 'e')"
    result = await harness.execute_sql(
        f"SELECT {keys}, left(@sort_key(embeddings -> 'e'), 160) FROM @node"
    )
    assert len(set(result.to_rows()[0])) == 1


async def test_jsonb_equality_and_digests_are_cyphers_equality(harness):
    values = [v for v in VALUES if type(v) is not bytes and is_equal(v, v)]
    values += [letter * size for letter in "aé" for size in (79, 80, 158, 159, 160, 161)]
    values += [digit * 10.0**power for digit in (1, 2) for power in (-200, -99, 18, 19, 200)]
    pairs = list(product(enumerate(values, 1), repeat=2))
    expected = {(i, j) for (i, a), (j, b) in pairs if is_equal(a, b)}
    for key in ("v", "@digest(v)", "(@index_key(v), @tiebreak(v))"):
        groups = await harness.execute_sql(
            "SELECT json_agg(i) FROM jsonb_array_elements($1) WITH ORDINALITY AS items(v, i) "
            f"GROUP BY {key}",
            encode_array(values),
        )
        members = map(json.loads, groups.columns[0])
        assert {pair for group in members for pair in product(group, repeat=2)} == expected


async def test_sql_comparisons_match_python(english_harness):
    values = sorted([*VALUES, *NESTED], key=get_sort_key)
    rng = random.Random(2)
    adjacent_pairs = [(a, b) for i, a in enumerate(values) for b in values[max(0, i - 2) : i + 3]]
    pairs = adjacent_pairs + [rng.sample(values, 2) for _ in range(500)]
    result = await english_harness.execute_sql(
        "SELECT @equal(p -> 0, p -> 1), @less(p -> 0, p -> 1, false), @less(p -> 0, p -> 1, true) "
        "FROM jsonb_array_elements($1) AS p",
        b"[%b]" % b",".join(map(encode_array, pairs)),
    )
    for (a, b), row in zip(pairs, result.to_rows(), strict=True):
        assert [SQL_BOOLEANS[cell] for cell in row] == [
            is_equal(a, b),
            is_less(a, b),
            is_less_or_equal(a, b),
        ], (
            a,
            b,
        )


async def test_sql_functions_propagate_null(harness):
    result = await harness.execute_sql(
        "SELECT @sort_key(NULL), @index_key(NULL), @tiebreak(NULL), @type_name(NULL), "
        "@equal('1', NULL), @equal(NULL, '1'), @less('1', NULL, true), @less('1', '2', NULL)"
    )
    assert set(result.to_rows()[0]) == {None}


async def test_key_functions_are_inlined_over_case_expression(harness):
    complete_value = (
        "CASE WHEN jsonb_typeof(properties->'k') = 'object' "
        "THEN coalesce(embeddings->'k', properties->'k') ELSE properties->'k' END"
    )
    calls = (
        f"@sort_key({complete_value}), @index_key({complete_value}), @less({complete_value}, '1', "
        "true)"
    )
    plan = b"".join(
        (await harness.execute_sql(f"EXPLAIN VERBOSE SELECT {calls} FROM @node")).columns[0]
    )
    for name in (b"sort_key", b"index_key", b"value_key", b"number_key", b"less"):
        assert b"." + name not in plan
