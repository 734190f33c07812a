"""Fuzz each temporal parser. Every accepted value must be formattable and serializable."""

from contextlib import suppress

from boltproxy.errors import StatusError
from boltproxy.packstream import Packer, StructureFormat
from boltproxy.values.temporal import parsing
from boltproxy.values.temporal.duration_parsing import parse_duration
from tests.fuzz.splicing import build_splice_mutator

SEEDS = [
    *(b"2015-07-21", b"2015W302", b"2015-Q2-60", b"2015202", b"+999999999-12-31", b"-0001-01"),
    *(b"21:40:32.142+01:00", b"T214032,5Z", b"21-18", b"2015-W30-2T21:40"),
    *(b"2015-03-29T02:30[Europe/Oslo]", b"1800-07-21T21:40+01:00[Etc/GMT-1]", b"2015T1[UTC+1]"),
    *(b"P1Y2.5M-3W4DT5H6M7.000000008S", b"-PT0,75M", b"P2012-02-02T14:37:21.545", b"P20120202"),
]
mutate_input = build_splice_mutator(SEEDS)

_PARSERS = (
    parsing.parse_date,
    parsing.parse_local_time,
    parsing.parse_time,
    parsing.parse_local_datetime,
    parsing.parse_datetime,
    parse_duration,
)


def try_input(data):
    for parse in _PARSERS:
        with suppress(StatusError):
            value = parse(data.decode(errors="ignore"))
            Packer(StructureFormat()).pack_records(bytearray(), [[value, str(value)]])
