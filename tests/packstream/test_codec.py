import math
import struct
from contextlib import suppress
from functools import partial
from types import MappingProxyType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.packstream import (
    NOOP,
    Dechunker,
    MalformedInputError,
    Packer,
    Structure,
    StructureFormat,
    decode_parameter,
    unpack_message,
)
from boltproxy.packstream.unpacker import MAX_DEPTH
from boltproxy.status import Status
from boltproxy.values import (
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
    Node,
    Path,
    Point,
    Relationship,
    Time,
)
from boltproxy.values.temporal import build_datetime_from_epoch_seconds

CURRENT_FORMAT, LEGACY_FORMAT = (
    StructureFormat(),
    StructureFormat(element_ids=False, utc_datetimes=False),
)
fast_settings = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def pack_records(*values, structure_format=CURRENT_FORMAT):
    out = bytearray()
    Packer(structure_format).pack_records(out, [[value] for value in values])
    return bytes(out)


def read_messages(*fragments, limit=2**20):
    dechunker, messages = Dechunker(limit), []
    for fragment in fragments:
        dechunker.feed_bytes(fragment)
        messages += dechunker.iter_messages()
    return messages


def pack_value(value, structure_format=CURRENT_FORMAT):
    return read_messages(pack_records(value, structure_format=structure_format))[0].removeprefix(
        b"\xb1\x71\x91"
    )


def unpack_value(data, structure_format=CURRENT_FORMAT):
    return unpack_message(b"\xb1\x10" + data, partial(decode_parameter, structure_format))[1][0]


@pytest.mark.parametrize(
    ("value", "expected_prefix"),
    [
        *[(None, "c0"), (False, "c2"), (True, "c3"), (-0.0, "c18000000000000000")],
        *[(-16, "f0"), (127, "7f"), (-17, "c8ef"), (-128, "c880"), (128, "c90080")],
        *[(-129, "c9ff7f"), (2**15 - 1, "c97fff"), (2**15, "ca00008000"), (-(2**31), "ca80000000")],
        *[(2**31, "cb0000000080000000"), (-(2**63), "cb8000000000000000")],
        *[("", "80"), ("é", "82c3a9"), ("a" * 15, "8f"), ("a" * 16, "d010"), ("a" * 256, "d10100")],
        *[("a" * 65536, "d200010000"), (b"", "cc00"), (bytes(256), "cd0100")],
        *[(bytes(65536), "ce00010000"), ([1], "9101"), ([0] * 16, "d410"), ([0] * 256, "d50100")],
        *[([0] * 65536, "d600010000"), ({"a": 1}, "a1816101")],
        (dict.fromkeys("abcdefghijklmnop"), "d810"),
        (Date(1), "b14401"),
        (Time(1, 2), "b2540102"),
        (LocalTime(1), "b17401"),
        (LocalDateTime(1, 2), "b2640102"),
        (DateTime(1, 2, 3), "b349010203"),
        (DateTime(1, 2, 0, "UTC"), "b369010283555443"),
        (Duration(1, 2, 3, 4), "b44501020304"),
        (Point(7203, (1.0, 2.0)), "b358c91c23c13ff0"),
        (Point(9157, (1.0, 2.0, 3.0)), "b459c923c5"),
    ],
    ids=lambda parameter: repr(parameter)[:20],
)
def test_each_value_has_its_shortest_encoding(value, expected_prefix):
    assert pack_value(value).hex().startswith(expected_prefix)
    assert repr(unpack_value(pack_value(value))) == repr(value)


_seconds, _nanoseconds = st.integers(-(10**12), 10**12), st.integers(0, 10**9 - 1)
_offsets, _nanoseconds_of_day = st.integers(-64800, 64800), st.integers(0, 86_400 * 10**9 - 1)
VALUES = st.recursive(
    st.one_of(
        *(st.none(), st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats()),
        *(st.text(), st.binary(), st.builds(Date, st.integers(-(10**9), 10**9))),
        *(
            st.builds(LocalTime, _nanoseconds_of_day),
            st.builds(Time, _nanoseconds_of_day, _offsets),
        ),
        st.builds(LocalDateTime, _seconds, _nanoseconds),
        st.builds(
            build_datetime_from_epoch_seconds,
            _seconds,
            _nanoseconds,
            _offsets | st.just("Europe/Berlin"),
        ),
        st.builds(Duration, _offsets, _offsets, _seconds, _nanoseconds),
        st.builds(Point, st.just(7203), st.tuples(st.floats(-9, 9), st.floats(-9, 9))),
    ),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@fast_settings
@given(VALUES, VALUES)
def test_values_round_trip_with_split_at_every_byte(first, second):
    stream = pack_records(first) + NOOP + pack_records(second)
    expected = read_messages(stream)
    assert repr([unpack_value(message[3:]) for message in expected]) == repr([first, second])
    assert read_messages(*(bytes([byte]) for byte in stream)) == expected
    for split_offset in range(len(stream)):
        assert read_messages(stream[:split_offset], stream[split_offset:]) == expected


@fast_settings
@given(VALUES, st.randoms(use_true_random=False))
def test_corrupt_input_raises_only_status_errors(value, random):
    data = pack_value(value)
    for split_offset in range(len(data)):
        with pytest.raises(MalformedInputError):
            unpack_value(data[:split_offset])
    for _ in range(10):
        offset = random.randrange(len(data))
        with suppress(StatusError):
            unpack_value(data[:offset] + random.randbytes(1) + data[offset + 1 :])


@pytest.mark.parametrize("size", [255, 256, 65534, 65535, 65536, 2 * 65535, 2 * 65535 + 1])
def test_messages_round_trip_at_chunk_size_boundaries(size):
    payloads = (bytes(size - overhead) for overhead in (5, 6, 8))
    value = next(candidate for candidate in payloads if len(pack_value(candidate)) + 3 == size)
    assert [unpack_value(message[3:]) for message in read_messages(pack_records(1, value, 2))] == [
        1,
        value,
        2,
    ]


def test_size_limit_sums_chunks_and_is_checked_at_header():
    assert read_messages(b"\x00\x02ab\x00\x01c\x00\x00", limit=3) == [b"abc"]
    with pytest.raises(MalformedInputError, match="limit of 3 bytes"):
        read_messages(b"\x00\x02ab\x00\x02", limit=3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xc7", "0xC7 is not a PackStream marker"),
        (b"\xd6\xff\xff\xff\xff", "ends in the middle"),
        (b"\xd2\xff\xff\xff\xff", "ends in the middle"),
        (b"\x01\x01", "1 trailing bytes after"),
        (b"\x81\xff", "not valid UTF-8"),
        (b"\xa1\x01\x01", "key must be a string"),
        (b"\xa2\x81a\x01\x81a\x02", "duplicate key 'a'"),
        (b"\x91" * (MAX_DEPTH + 1) + b"\x01", "nested more than"),
        (pack_value(Structure(0x5A, [])), "0x5A is not a structure"),
        (pack_value(Structure(0x44, [])), "Date structure requires 1 fields, got 0"),
        (pack_value(Structure(0x44, [True])), "`days` of a Date has the wrong type"),
        (pack_value(Date(2**62)), "`days` of a Date is out of range"),
        (pack_value(LocalTime(-1)), "out of range"),
        (pack_value(Time(0, 99_999)), "`offset` of a Time is out of range"),
        (pack_value(LocalDateTime(2**62, 0)), "Invalid LocalDateTime"),
        (pack_value(DateTime(-(2**63), 0, 0, "Europe/Berlin")), "Invalid DateTime"),
        (pack_value(DateTime(0, 0, 0, "../etc")), "not a known time zone"),
        (pack_value(Duration(2**62, 0, 0, 0)), "Invalid Duration"),
        (pack_value(Point(9157, (1.0, 1.0))), "Invalid Point"),
        (pack_value(Point(7203, (math.nan, 1.0))), "Invalid Point"),
    ],
    ids=lambda parameter: parameter if isinstance(parameter, str) else "",
)
def test_malformed_input_error_states_cause(data, message):
    with pytest.raises(MalformedInputError, match=message):
        unpack_value(data)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (DateTime(1, 2 * 10**9, 0), DateTime(3, 0, 0)),
        (DateTime(1, 1, 0, "+01:00"), DateTime(1, 1, 3600)),
        (LocalDateTime(1, -5), LocalDateTime(0, 999_999_995)),
        (Duration(1, 1, 1, -5), Duration(1, 1, 0, 999_999_995)),
        (Point(4326, (200.0, 10.0)), Point(4326, (-160.0, 10.0))),
    ],
)
def test_parameters_are_normalized_like_neo4j(sent, expected):
    assert unpack_value(pack_value(sent)) == expected


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_legacy_datetimes_use_local_seconds(zone):
    value = DateTime(1, 2, 3600, zone)
    assert pack_value(value, LEGACY_FORMAT)[1:5] == (b"f" if zone else b"F") + b"\xc9" + (
        3601
    ).to_bytes(2)
    assert unpack_value(pack_value(value, LEGACY_FORMAT), LEGACY_FORMAT) == value


ANN, BOB = Node(1, ("A",), {"k": 1}), Node(2, (), {})
KNOWS, LOOP = Relationship(7, "R", 1, 2, {}), Relationship(8, "R", 1, 1, {})


def get_structure_fields(value, structure_format=CURRENT_FORMAT):
    return unpack_message(b"\xb1\x71" + pack_value(value, structure_format), Structure)[1][0].fields


def test_entities_have_element_ids_from_5_0():
    assert get_structure_fields(ANN) == [1, ["A"], {"k": 1}, ANN.element_id]
    assert get_structure_fields(KNOWS, LEGACY_FORMAT) == [7, 1, 2, "R", {}]
    assert get_structure_fields(KNOWS)[5:] == [KNOWS.element_id, ANN.element_id, BOB.element_id]


def test_a_path_lists_each_entity_once():
    nodes, relationships, indices = get_structure_fields(
        Path((ANN, BOB, ANN, ANN), (KNOWS, KNOWS, LOOP))
    )
    assert [entity.fields[0] for entity in nodes + relationships] == [1, 2, 7, 8]
    assert indices == [1, 1, -1, 0, 2, 0]


@pytest.mark.parametrize(
    ("value", "name"),
    [(ANN, "node"), (KNOWS, "relationship"), (Structure(0x56, [b"\xc8", b"a"]), "VECTOR")],
)
def test_unsupported_parameter_error_names_type(value, name):
    with pytest.raises(UnsupportedFeatureError, match=name):
        unpack_value(pack_value(value))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a\ud83d", "a?"),
        (Status.FORBIDDEN, "Neo.ClientError.Security.Forbidden"),
        (MappingProxyType({"a": (1,)}), {"a": [1]}),
    ],
)
def test_values_are_coerced_to_builtin_types(value, expected):
    assert pack_value(value) == pack_value(expected)


def _create_cyclic_list():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (object(), TypeError),
        (2**63, struct.error),
        (_create_cyclic_list(), UnsupportedFeatureError),
    ],
)
def test_failed_record_leaves_no_partial_bytes(value, error):
    out = bytearray()
    with pytest.raises(error):
        Packer(CURRENT_FORMAT).pack_records(out, [[1], [2, value]])
    assert out == pack_records(1)
