"""Encode values as framed messages, appended to the caller's buffer.

Records are the hot path. One loop handles the common types inline, so a scalar needs no function
call. Each message is written directly to the send buffer, and its length is filled in afterwards.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby

from boltproxy.errors import UnsupportedFeatureError
from boltproxy.packstream.chunks import BLANK_HEADER, frame_message
from boltproxy.packstream.errors import ShapeMismatchError
from boltproxy.packstream.structures import STRUCTURE_ENCODERS, StructureFormat
from boltproxy.values import Value

_RECORD = 0x71
_RECORD_START = BLANK_HEADER + bytes((0xB1, _RECORD))
_MIN_VECTORIZED_RECORDS = 128
_NUMERIC_TYPES = frozenset((int, float))

_pack_float = struct.Struct(">Bd").pack
_pack_int8 = struct.Struct(">Bb").pack
_pack_int16 = struct.Struct(">Bh").pack
_pack_int32 = struct.Struct(">Bi").pack
_pack_int64 = struct.Struct(">Bq").pack
_flatten = chain.from_iterable


class Packer:
    """Writes messages atomically: one that cannot be packed leaves no bytes in the buffer."""

    def __init__(self, layout: StructureFormat) -> None:
        self._layout = layout

    def pack_message(self, out: bytearray, tag: int, *fields: Value) -> None:
        self._pack_messages(out, BLANK_HEADER + bytes((0xB0 + len(fields), tag)), (fields,))

    def pack_records(self, out: bytearray, records: Iterable[Sequence[Value]]) -> None:
        for width, group in groupby(records, len):
            header = bytes((0x90 + width,)) if width < 16 else _encode_size_header(0xD4, width)
            prefix, bodies = _RECORD_START + header, list(group)
            if len(bodies) >= _MIN_VECTORIZED_RECORDS and _NUMERIC_TYPES.issuperset(
                map(type, bodies[0])
            ):
                from boltproxy.packstream.records import pack_numbers  # imports NumPy

                with suppress(ShapeMismatchError):
                    out += pack_numbers(prefix, bodies)
                    continue
            self._pack_messages(out, prefix, bodies)

    def _pack_messages(
        self, out: bytearray, prefix: bytes, bodies: Iterable[Iterable[Value]]
    ) -> None:
        for fields in bodies:
            start = len(out)
            out += prefix
            try:
                self._pack_values(out, fields)
            except Exception as error:
                del out[start:]
                if isinstance(error, RecursionError):
                    raise UnsupportedFeatureError(
                        "returning a value nested this deeply: it exceeds the recursion limit. "
                        "Flatten its lists and maps."
                    ) from None
                raise
            frame_message(out, start)

    def _pack_values(self, out: bytearray, values: Iterable[Value]) -> None:
        for value in values:
            value_type = type(value)
            if value_type is str:
                try:
                    encoded = value.encode()
                except UnicodeEncodeError:  # an unpaired surrogate, which Neo4j sends as "?"
                    encoded = value.encode(errors="replace")
                if (size := len(encoded)) < 16:
                    out.append(0x80 + size)
                else:
                    out += _encode_size_header(0xD0, size)
                out += encoded
            elif value_type is int:
                if -16 <= value < 0x80:
                    out.append(value & 0xFF)
                elif -0x80 <= value < 0:
                    out += _pack_int8(0xC8, value)
                elif -0x8000 <= value < 0x8000:
                    out += _pack_int16(0xC9, value)
                elif -0x8000_0000 <= value < 0x8000_0000:
                    out += _pack_int32(0xCA, value)
                else:
                    out += _pack_int64(0xCB, value)
            elif value_type is list or value_type is tuple:
                if (size := len(value)) < 16:
                    out.append(0x90 + size)
                else:
                    out += _encode_size_header(0xD4, size)
                self._pack_values(out, value)
            elif value_type is float:
                out += _pack_float(0xC1, value)
            elif value_type is dict:
                if (size := len(value)) < 16:
                    out.append(0xA0 + size)
                else:
                    out += _encode_size_header(0xD8, size)
                self._pack_values(out, _flatten(value.items()))
            elif value is None:
                out.append(0xC0)
            elif value_type is bool:
                out.append(0xC3 if value else 0xC2)
            elif value_type in STRUCTURE_ENCODERS:
                tag, fields = STRUCTURE_ENCODERS[value_type](value, self._layout)
                out.append(0xB0 + len(fields))
                out.append(tag)
                self._pack_values(out, fields)
            elif value_type is bytes:
                out += _encode_size_header(0xCC, len(value))
                out += value
            else:
                self._pack_values(out, (_to_builtin(value),))


def _encode_size_header(first_marker: int, size: int) -> bytes:
    """Encode `size` with the 8, 16 or 32-bit marker, counting from `first_marker`."""
    if size <= 0xFF:
        return (first_marker << 8 | size).to_bytes(2)
    if size <= 0xFFFF:
        return (first_marker + 1 << 16 | size).to_bytes(3)
    return (first_marker + 2 << 32 | size).to_bytes(5)


def _to_builtin(value: object) -> Value:
    """Convert an enum member, a named tuple or a read-only mapping to its built-in type."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(f"{type(value).__qualname__} is not a Cypher value")
