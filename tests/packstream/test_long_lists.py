"""Bulk decoding of a list matches sequential decoding, for valid and invalid input."""

import math
import random

import pytest

from boltproxy.errors import StatusError
from boltproxy.packstream import unpacker
from boltproxy.values import Date
from tests.packstream.test_codec import pack_value, unpack_value

ROW_COUNT = 300
INTEGERS = [0, -1, -16, -17, 127, 128, -129, 2**15, -(2**31) - 1, 2**63 - 1, -(2**63)]
STRINGS = ["", "é\0", "a" * 15, "b" * 16, "c" * 256]
FLOATS = [0.5, -0.0, math.nan, math.inf, 5e-324]
MIXED = [None, True, 1, 1.0, "a", b"\xc1", [1, "a"], {"a": {}}, Date(1)]
PACKED_ROW = pack_value({"id": 1, "v": 2})

UNIFORM_ROWS = {
    "integers": lambda i: {"id": i, "v": INTEGERS[i % len(INTEGERS)]},
    "strings": lambda i: {"v": STRINGS[i % len(STRINGS)], "a key of many bytes": "x"},
    "floats": lambda i: {"v": FLOATS[i % len(FLOATS)]},
    "mixed": lambda i: {"id": i, "v": MIXED[i % len(MIXED)]},
    "nested": lambda i: {"id": i, "a": {"b": {"c": {"d": {"e": i}}}, "empty": {}}},
    "embeddings": lambda i: {"id": i, "v": FLOATS * 4},
}
NONUNIFORM_ROWS = {
    "a-key-fewer": lambda i: {"id": i} if i == 7 else {"id": i, "v": 1},
    "another-key": lambda i: {"id": i, "w" if i == 7 else "v": 1},
    "a-key-that-ends-in-nul": lambda i: {"id": i, "v\0" if i == 7 else "v": 0},
    "not-a-map": lambda i: None if i == ROW_COUNT - 1 else {"id": i},
    "a-row-inside-bytes": lambda i: {"id": i, "v": PACKED_ROW},
    "a-row-inside-a-row": lambda i: {"id": i, "v": {"id": 1, "v": 2}},
    "floats": lambda i: FLOATS[i % len(FLOATS)],
    "floats-but-one": lambda i: 1 if i == ROW_COUNT - 1 else 0.5,
}


def decode_or_get_error(data):
    try:
        return repr(unpack_value(data))
    except StatusError as error:
        return error.message


@pytest.mark.parametrize("create_row", UNIFORM_ROWS.values(), ids=UNIFORM_ROWS)
def test_uniform_maps_are_decoded_by_column(create_row, monkeypatch):
    rows = list(map(create_row, range(ROW_COUNT)))
    map_calls = []
    build_map = unpacker._build_map
    monkeypatch.setattr(
        unpacker, "_build_map", lambda items: map_calls.append(items) or build_map(items)
    )
    assert repr(unpack_value(pack_value([rows, rows]))) == repr([rows, rows])
    assert not any(items[:1] == [next(iter(rows[0]))] for items in map_calls)


@pytest.mark.parametrize("create_row", NONUNIFORM_ROWS.values(), ids=NONUNIFORM_ROWS)
def test_nonuniform_long_lists_round_trip(create_row):
    value = [list(map(create_row, range(ROW_COUNT))), create_row(0)]
    assert repr(unpack_value(pack_value(value))) == repr(value)


@pytest.mark.parametrize(
    "create_row",
    [*UNIFORM_ROWS.values(), NONUNIFORM_ROWS["floats"]],
    ids=[*UNIFORM_ROWS, "only-floats"],
)
def test_bulk_and_sequential_decoding_agree_on_corrupt_input(create_row, monkeypatch):
    data, rng = pack_value(list(map(create_row, range(ROW_COUNT)))), random.Random(1)
    offsets = [*range(12), *rng.sample(range(len(data)), 12), len(data) - 1]
    corrupt_inputs = [data[:offset] + rng.randbytes(1) + data[offset + 1 :] for offset in offsets]
    corrupt_inputs += [data[:offset] for offset in offsets] + [data.replace(b"\x81v", b"\x82id")]
    bulk_outcomes = list(map(decode_or_get_error, corrupt_inputs))
    monkeypatch.setattr(unpacker, "_MIN_BULK_LIST_SIZE", math.inf)
    assert bulk_outcomes == list(map(decode_or_get_error, corrupt_inputs))
