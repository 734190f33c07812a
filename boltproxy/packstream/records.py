"""Encode many numeric records column by column.

Each record is a matrix row with nine bytes per number, and the bytes that a small integer does not
need are then removed. The output is identical to that of `Packer`. Raises `ShapeMismatchError`
unless each column has only integers or only floats.
"""

from collections.abc import Sequence

import numpy as np

from boltproxy.packstream.chunks import END_OF_MESSAGE
from boltproxy.packstream.errors import ShapeMismatchError
from boltproxy.packstream.markers import FLOAT
from boltproxy.values import Value

_MAX_COLUMNS = 15  # so that a message's length fits in one byte

# The integer ranges and, for each, its marker and a mask over the marker and eight value bytes.
_BOUNDS = np.array([-(2**31), -(2**15), -(2**7), -16, 2**7, 2**15, 2**31])
_MARKERS = np.array([0xCB, 0xCA, 0xC9, 0xC8, 0, 0xC9, 0xCA, 0xCB], np.uint8)
_BYTE_MASKS = np.array(
    [
        [marker != 0, *(index >= 8 - size for index in range(8))]
        for marker, size in zip(_MARKERS, (8, 4, 2, 1, 1, 2, 4, 8), strict=True)
    ]
)
_SIZES = _BYTE_MASKS.sum(axis=1, dtype=np.uint8)


def pack_numbers(prefix: bytes, records: Sequence[Sequence[Value]]) -> bytes:
    """Return one framed message per record.

    Each starts with `prefix`, whose length field is zero.
    """
    columns = list(zip(*records, strict=True))
    if len(columns) > _MAX_COLUMNS:
        raise ShapeMismatchError
    dtypes = [_infer_dtype(column) for column in columns]
    row_template = np.frombuffer(prefix + bytes(9 * len(columns)) + END_OF_MESSAGE, np.uint8)
    matrix = np.tile(row_template, (len(records), 1))
    mask = np.ones(matrix.shape, bool)
    matrix[:, 1] = len(prefix) - 2
    for index, (dtype, column) in enumerate(zip(dtypes, columns, strict=True)):
        offset = len(prefix) + 9 * index
        numbers = np.fromiter(column, dtype, len(column))
        big_endian = numbers.astype(numbers.dtype.newbyteorder(">"))
        matrix[:, offset + 1 : offset + 9] = big_endian.view(np.uint8).reshape(-1, 8)
        if dtype is np.float64:
            matrix[:, offset] = FLOAT
            matrix[:, 1] += 9
        else:
            ranges = _BOUNDS.searchsorted(numbers, "right")
            matrix[:, offset] = _MARKERS[ranges]
            matrix[:, 1] += _SIZES[ranges]
            mask[:, offset : offset + 9] = _BYTE_MASKS.take(ranges, axis=0)
    return matrix[mask].tobytes()


def _infer_dtype(column: Sequence[Value]) -> type[np.int64 | np.float64]:
    value_types = set(map(type, column))
    if value_types == {int}:
        return np.int64
    if value_types == {float}:
        return np.float64
    raise ShapeMismatchError
