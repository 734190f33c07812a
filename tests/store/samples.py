"""Values of every storable type, including the edge cases of the encoding."""

import math
import random
import struct

from boltproxy.values import Date, DateTime, Duration, LocalDateTime, LocalTime, Point, Time
from boltproxy.values.temporal.gregorian import MAX_DAY, MIN_DAY

EMBEDDING = [i / 7 for i in range(1, 71)]
NARROW_EMBEDDING = [i / 8 - 3 for i in range(70)]

INTEGERS = [0, 1, -1, 9, 10, -10, 2**53, 2**53 + 1, 2**62 + 1, 2**63 - 1, -(2**63)]
FLOATS = [
    *(0.0, -0.0, 1.0, 100.0, 0.1, -0.1, -0.11, 1e-7, 5e-324, -5e-324, 2.0**53, 2.0**62, 2.0**63),
    *(1e15, 1e19, -1e19, 1e23, 1.7976931348623157e308, -1.7976931348623157e308),
    *(math.inf, -math.inf, math.nan),
]
STRINGS = [
    *("", "a", "A", "ab", "a b", "B", "é", "z", "\uffff", "😀", "\0", "\1", "\2", "a\0", "a\0b"),
    *("a\1", "\1\1", "0.00,", "{", '"\\', "head", "bytes", "x" * 200, "x" * 200 + "y", "😀" * 900),
]
DAYS = [0, -1, 18262, -719529, -719528, -800000, 2932896, 2932897, MIN_DAY + 1, MAX_DAY - 1]
NANOS = [0, 1, 500_000_000, 999_999_999]
SCALARS_BY_TYPE = [
    [True, False],
    INTEGERS,
    FLOATS,
    STRINGS,
    [Date(days) for days in DAYS],
    [LocalTime(seconds * 10**9 + nanos) for seconds in (0, 86399) for nanos in NANOS],
    [Time(ns, offset) for ns in (0, 1, 3600 * 10**9) for offset in (0, 3600, -64800)],
    [LocalDateTime(days * 86400 + 61, nanos) for days in DAYS[:5] for nanos in NANOS[::2]],
    [
        DateTime(seconds, nanos, *zone)
        for seconds, nanos in ((0, 0), (0, 5), (-(10**12), 0))
        for zone in ((0,), (0, "UTC"), (-3600,), (3600,), (3600, "Europe/Paris"))
    ],
    [
        Duration(*parts)
        for parts in (
            *((0, 0, 0, 0), (0, 1, 0, 0), (0, 0, 86400, 0), (1, 0, 0, 0), (0, 0, 2629746, 0)),
            *((0, 0, -1, 5), (-1, 3, 0, 0), (0, 0, 2**63 - 1, 1)),
        )
    ],
    [Point(7203, xy) for xy in ((0.0, 1.0), (-0.0, 1.0), (1.0, -2.5), (1.0, 1e300))],
    [Point(4326, (0.0, 1.0))],
    [Point(9157, (1.0, 2.0, 3.0))],
]
LONG_LISTS = [
    EMBEDDING,
    EMBEDDING[:63],
    [*EMBEDDING, 1.0],
    [*EMBEDDING, math.nan],
    [*EMBEDDING, 1e300],
    [*EMBEDDING, 0.0, 5e-324, -0.0],
    [*EMBEDDING, -0.0, 5e-324, 0.0],
    NARROW_EMBEDDING,
    [*NARROW_EMBEDDING, 2.0**-149],
    [1.0] * 70,
    [1] * 70,
]
BYTES = [b"", b"\1", b"\1\xff", b"\x80"]


def generate_storable_values(seed):
    rng = random.Random(seed)
    scalars = [value for values in SCALARS_BY_TYPE for value in values]
    floats = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(10)]
    lists = [
        rng.choices(values, k=rng.randint(1, 3)) for values in SCALARS_BY_TYPE for _ in range(3)
    ]
    edge_cases = [[], [1], [1, -1], [0.0, 2.0], [-0.0, 2.0], ["a"], ["a", ""], ["a\0"], [math.nan]]
    return [*scalars, *floats, *lists, *edge_cases, *LONG_LISTS, *BYTES]
