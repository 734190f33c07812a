"""Vectorized record encoding produces the same bytes as encoding one record at a time."""

import math

import pytest

from boltproxy.packstream import Packer
from tests.packstream.test_codec import CURRENT_FORMAT

BOUNDARIES = [sign * 2**bits for sign in (1, -1) for bits in (0, 4, 7, 8, 15, 16, 31, 32, 62)]
INTEGERS = [boundary + delta for boundary in BOUNDARIES for delta in (-1, 0, 1)] + [
    2**63 - 1,
    -(2**63),
]
FLOATS = [0.5, -0.0, 1.0, math.nan, -math.inf, 5e-324]

RECORDS = {
    "integers": lambda i: (INTEGERS[i % len(INTEGERS)], i),
    "floats": lambda i: [FLOATS[i % len(FLOATS)]],
    "a-column-of-each": lambda i: (i / 3, -i),
    "widest": lambda i: [2**62 + i] * 15,
    "too-wide": lambda i: [2**62 + i] * 30,
    "no-columns": lambda i: (),
    "widths-differ": lambda i: [i] * (1 + i // 150),
    "a-boolean-is-no-integer": lambda i: [True if i == 7 else i],
    "an-integer-is-no-float": lambda i: [7 if i == 7 else i / 2],
    "a-null": lambda i: (i, None if i == 7 else i),
}


@pytest.mark.parametrize("create_record", RECORDS.values(), ids=RECORDS)
def test_batched_encoding_matches_sequential_encoding(create_record):
    records, packer = list(map(create_record, range(300))), Packer(CURRENT_FORMAT)
    batched, sequential = bytearray(b"earlier"), bytearray(b"earlier")
    packer.pack_records(batched, records)
    for record in records:
        packer.pack_records(sequential, [record])
    assert batched == sequential
