"""Decode a long list of maps with identical keys, such as a batch of rows, column by column.

The offset of each map is speculated from the first map's leading bytes, and verified when each map
ends at the next one's offset. This module does not validate input: anything unexpected raises
`ShapeMismatchError`, and the sequential decoder then accepts or rejects it.
"""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltproxy.errors import StatusError
from boltproxy.packstream.errors import ShapeMismatchError
from boltproxy.packstream.markers import FLOAT, MAP, NUMBER_FORMATS, SIZE_FORMATS, STRING
from boltproxy.values import Value
from boltproxy.values.map_columns import build_maps

OffsetArray = NDArray[np.int64]  # one offset per list item
DecodedColumn = tuple[list[Value], OffsetArray]  # the values and their end offsets
ValueReader = Callable[[int, int], tuple[Value, int]]  # (offset, depth) to (value, end offset)

_MAX_DEPTH = 3
_MAX_PREFIX_BYTES = 16
_INTEGER_FORMATS = {
    marker: number.format for marker, number in NUMBER_FORMATS.items() if marker != FLOAT
}
_STRING_SIZE_FORMATS = {
    marker: number.format for marker, (kind, number) in SIZE_FORMATS.items() if kind == STRING
}
_IS_INTEGER = np.array(
    [not 0x80 <= marker < 0xF0 or marker in _INTEGER_FORMATS for marker in range(256)]
)
_IS_STRING = np.array(
    [marker & 0xF0 == STRING or marker in _STRING_SIZE_FORMATS for marker in range(256)]
)


def unpack_maps(
    data: bytes, offset: int, count: int, read_value: ValueReader
) -> tuple[list[Value], int]:
    """Decode `count` maps at `offset`, and return them with their end offset.

    The first map must have 1 to 15 entries.
    """
    try:
        prefix = re.compile(
            re.escape(data[offset : read_value(offset + 1, 1)[1]][:_MAX_PREFIX_BYTES])
        )
        match_offsets = map(re.Match.start, islice(prefix.finditer(data, offset), count))
        starts = np.fromiter(match_offsets, np.int64)
        if len(starts) < count:
            raise ShapeMismatchError
        maps, ends = _ColumnDecoder(data, starts, read_value).read_column(starts, 0)
    except IndexError, ValueError, StatusError:
        raise ShapeMismatchError from None
    if (ends[:-1] != starts[1:]).any():
        raise ShapeMismatchError
    return maps, int(ends[-1])


class _ColumnDecoder:
    def __init__(self, data: bytes, starts: OffsetArray, read_value: ValueReader) -> None:
        self._data = data
        self._read_value = read_value
        self._limits = np.append(starts[1:], len(data))  # prevents reading a byte for two items

    def read_column(self, offsets: OffsetArray, depth: int) -> DecodedColumn:
        markers = self._read_at_offsets("B", offsets)
        first = int(markers[0])
        if _IS_INTEGER[markers].all():
            numbers, ends = self._read_numbers(
                markers, offsets, _INTEGER_FORMATS, markers.view(np.int8)
            )
            return numbers.tolist(), ends
        if _IS_STRING[markers].all():
            return self._read_strings(markers, offsets)
        if (markers == first).all():
            if first == FLOAT:
                return self._read_at_offsets(">d", offsets + 1).astype(float).tolist(), offsets + 9
            if first & 0xF0 == MAP and depth < _MAX_DEPTH:
                return self._read_maps(first & 0x0F, offsets + 1, depth + 1)
        return self._read_values_sequentially(offsets, depth)

    def _read_maps(self, size: int, offsets: OffsetArray, depth: int) -> DecodedColumn:
        columns: dict[str, list[Value]] = {}
        for _ in range(size):
            key, end = self._read_value(int(offsets[0]), depth)
            length = end - int(offsets[0])
            if type(key) is not str or key in columns or (offsets + length > self._limits).any():
                raise ShapeMismatchError
            encoded_keys = self._read_at_offsets(f"S{length}", offsets)
            if (encoded_keys != encoded_keys[0]).any():
                raise ShapeMismatchError
            columns[key], offsets = self.read_column(offsets + length, depth)
        return build_maps(list(columns), columns.values(), len(offsets)), offsets

    def _read_strings(self, markers: NDArray[np.uint8], offsets: OffsetArray) -> DecodedColumn:
        sizes, starts = self._read_numbers(markers, offsets, _STRING_SIZE_FORMATS, markers & 0x0F)
        ends, data = starts + sizes, self._data
        if (ends > self._limits).any():
            raise ShapeMismatchError
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [data[start:end].decode() for start, end in spans], ends

    def _read_values_sequentially(self, offsets: OffsetArray, depth: int) -> DecodedColumn:
        values, ends = [], []
        for offset, limit in zip(offsets.tolist(), self._limits.tolist(), strict=True):
            value, end = self._read_value(offset, depth)
            if end > limit:
                raise ShapeMismatchError
            values.append(value)
            ends.append(end)
        return values, np.array(ends)

    def _read_numbers(
        self,
        markers: NDArray[np.uint8],
        offsets: OffsetArray,
        formats: dict[int, str],
        tiny: NDArray[Any],
    ) -> tuple[OffsetArray, OffsetArray]:
        """Return the number after each marker, or else its inline `tiny` value, and the end
        offsets.
        """
        numbers, ends = tiny.astype(np.int64), offsets + 1
        for marker, format_ in formats.items():
            if len(indexes := np.flatnonzero(markers == marker)):
                numbers[indexes] = self._read_at_offsets(format_, ends[indexes])
                ends[indexes] += np.dtype(format_).itemsize
        return numbers, ends

    def _read_at_offsets(self, format_: str, offsets: OffsetArray) -> NDArray[Any]:
        count = len(self._data) - np.dtype(format_).itemsize + 1
        values: NDArray[Any] = np.ndarray(count, format_, self._data, strides=(1,))[offsets]
        return values
