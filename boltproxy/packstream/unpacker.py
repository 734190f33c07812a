"""Decode PackStream bytes to values.

A tag has different meanings on a message and on a value, and servers and clients accept different
structures, so the caller supplies the structure builder. Sizes in the input are untrusted: no
memory is allocated before the bytes that fill it are read.
"""

import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass

from boltproxy.packstream.errors import MalformedInputError, ShapeMismatchError
from boltproxy.packstream.markers import (
    BYTES,
    CONSTANT_MARKERS,
    FLOAT,
    LIST,
    MAP,
    NUMBER_FORMATS,
    SIZE_FORMATS,
    STRING,
    STRUCTURE,
)
from boltproxy.values import Value

MAX_DEPTH = 200  # leaves stack space for code that recurses over these values

StructureBuilder = Callable[[int, list[Value]], Value]

_MIN_BULK_LIST_SIZE = 16
_MIN_COLUMNAR_MAPS = 200
_FLOAT_BYTES = 9  # including the marker
_CONTAINER_WEIGHT = 3  # in values, excluding its contents
_WEIGHTS = {LIST: 1, MAP: 2, STRUCTURE: 1, BYTES: 0}


@dataclass(slots=True)
class _DecoderState:
    build: StructureBuilder
    value_budget: int  # how many more values may be decoded


def unpack_message(
    data: bytes, build: StructureBuilder, max_size: int = sys.maxsize
) -> tuple[int, list[Value]]:
    """Return the tag and fields of a message. ``build(tag, fields)`` builds each nested structure.

    One byte can decode to a 60-byte object, so a message may contain only as many values as there
    are floats in `max_size` bytes.
    """
    value_budget = max_size // _FLOAT_BYTES
    try:
        if data[0] & 0xF0 != STRUCTURE:
            raise MalformedInputError(
                f"A message must be a structure, but starts with 0x{data[0]:02X}"
            )
        tag, count = data[1], data[0] & 0x0F
        speculate = len(data) <= value_budget  # maps decoded in bulk are not counted
        try:
            fields, end = _unpack_values(
                data, 2, count, _DecoderState(build, value_budget), MAX_DEPTH, speculate
            )
        except ShapeMismatchError:  # A single restart bounds the cost of failed speculation.
            fields, end = _unpack_values(
                data, 2, count, _DecoderState(build, value_budget), MAX_DEPTH, False
            )
    except IndexError, struct.error:
        end = len(data) + 1
    except UnicodeDecodeError as error:
        raise MalformedInputError(f"A string is not valid UTF-8: {error.reason}") from None
    if end > len(data):
        raise MalformedInputError(
            f"A message of {len(data)} bytes is truncated: it ends in the middle of a value"
        )
    if end < len(data):
        raise MalformedInputError(
            f"A message has {len(data) - end} trailing bytes after its last field"
        )
    return tag, fields


def _unpack_values(
    data: bytes,
    offset: int,
    count: int,
    state: _DecoderState,
    remaining_depth: int,
    speculate: bool,
) -> tuple[list[Value], int]:
    """Decode `count` values in one loop, so that only a container needs a function call."""
    if remaining_depth < 0:
        raise MalformedInputError(
            f"A value is nested more than {MAX_DEPTH} levels deep. Flatten its lists and maps."
        )
    values: list[Value] = []
    for _ in range(count):
        marker = data[offset]
        offset += 1
        if marker < 0x80:
            values.append(marker)
            continue
        if marker < 0xC0:
            kind, size = marker & 0xF0, marker & 0x0F
        elif marker in NUMBER_FORMATS:
            number = NUMBER_FORMATS[marker]
            values += number.unpack_from(data, offset)
            offset += number.size
            continue
        elif marker in SIZE_FORMATS:
            kind, number = SIZE_FORMATS[marker]
            (size,) = number.unpack_from(data, offset)
            offset += number.size
        elif marker in CONSTANT_MARKERS:
            values.append(CONSTANT_MARKERS[marker])
            continue
        elif marker >= 0xF0:
            values.append(marker - 0x100)
            continue
        else:
            raise MalformedInputError(f"0x{marker:02X} is not a PackStream marker")

        if kind == STRING:
            values.append(data[offset : offset + size].decode())
            offset += size
            continue
        state.value_budget -= _CONTAINER_WEIGHT + size * _WEIGHTS[kind]
        if state.value_budget < 0:
            raise MalformedInputError(
                "A message contains too many values for the message size limit, at a container "
                f"of {size:,} items. Send smaller batches."
            )
        if kind == MAP:
            items, offset = _unpack_values(
                data, offset, 2 * size, state, remaining_depth - 1, speculate
            )
            values.append(_build_map(items))
        elif kind == LIST:
            unpack = _unpack_values if size < _MIN_BULK_LIST_SIZE else _unpack_long_list
            items, offset = unpack(data, offset, size, state, remaining_depth - 1, speculate)
            values.append(items)
        elif kind == STRUCTURE:
            tag = data[offset]
            items, offset = _unpack_values(
                data, offset + 1, size, state, remaining_depth - 1, speculate
            )
            values.append(state.build(tag, items))
        else:
            values.append(data[offset : offset + size])
            offset += size
    return values, offset


def _unpack_long_list(
    data: bytes,
    offset: int,
    count: int,
    state: _DecoderState,
    remaining_depth: int,
    speculate: bool,
) -> tuple[list[Value], int]:
    """Like `_unpack_values`, but decode an embedding or a batch of rows in bulk."""
    end = offset + count * _FLOAT_BYTES
    if (
        data[offset] == FLOAT
        and remaining_depth >= 0
        and data[offset:end:_FLOAT_BYTES].count(FLOAT) == count
    ):
        numbers = bytearray(data[offset:end])
        del numbers[::_FLOAT_BYTES]
        return list(struct.unpack(f">{count}d", numbers)), end
    if speculate and count >= _MIN_COLUMNAR_MAPS and MAP < data[offset] < STRUCTURE:
        from boltproxy.packstream.columns import unpack_maps  # NumPy is slow to load

        def read_value(value_offset: int, depth: int) -> tuple[Value, int]:
            (value,), end = _unpack_values(
                data, value_offset, 1, state, remaining_depth - depth, False
            )
            return value, end

        return unpack_maps(data, offset, count, read_value)
    return _unpack_values(data, offset, count, state, remaining_depth, speculate)


def _build_map(items: list[Value]) -> dict[str, Value]:
    entries: dict[str, Value] = {}
    iterator = iter(items)
    for key in iterator:
        if type(key) is not str:
            raise MalformedInputError(f"A map's key must be a string, got {type(key).__name__}")
        if key in entries:
            raise MalformedInputError(f"A map has the duplicate key {key!r}")
        entries[key] = next(iterator)
    return entries
