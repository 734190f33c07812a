"""Fuzz PackStream decoding in each layout. Every accepted message must round-trip."""

from functools import partial

from boltproxy.packstream import (
    Dechunker,
    Packer,
    Structure,
    StructureFormat,
    decode_parameter,
    unpack_message,
)

_VALUES = [
    [None, True, -17, 300, 70_000, 2**40, 1.5, "né", "x" * 20, b"bytes", [0.5] * 70],
    {"a": {"b": [[], {}]}, **dict.fromkeys("cdefghijklmnopqrs", 1)},
    *(Structure(ord(tag), [2**40]) for tag in "Dt"),
    *(Structure(ord(tag), [2**40, 3600]) for tag in "Td"),
    *(Structure(ord(tag), [2**40, 2**40, 3600]) for tag in "IF"),
    *(Structure(ord(tag), [2**40, 1, "Europe/Oslo"]) for tag in "if"),
    [{"a": n % 3 * 100, "b": "x"} for n in range(200)],  # read in bulk
    Structure(ord("E"), [2**40] * 4),
    Structure(ord("X"), [4326, 1.0, 2.0]),
    Structure(ord("Y"), [9157, 1.0, 2.0, 3.0]),
]


def _pack_message(layout, tag, fields):
    buffer, dechunker = bytearray(), Dechunker(2**20)
    Packer(layout).pack_message(buffer, tag, *fields)
    dechunker.feed_bytes(bytes(buffer))
    return next(dechunker.iter_messages())


SEEDS = [_pack_message(StructureFormat(), 0x10, [value]) for value in _VALUES]


def try_input(data):
    layout = StructureFormat(utc_datetimes=len(data) % 2 == 0)
    build = partial(decode_parameter, layout)
    packed = _pack_message(layout, *unpack_message(data, build))
    assert _pack_message(layout, *unpack_message(packed, build)) == packed
