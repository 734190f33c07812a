"""Patch the driver to decode temporal values as the ISO text that the TCK uses.

The driver's types would hide some differences and introduce others: they are limited to the years 1
to 9999, drop the seconds of an offset and normalize durations. The text is therefore built from the
wire fields.
"""

import re
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from unittest.mock import patch

from neo4j._codec.hydration.bolt.v1 import temporal as v1
from neo4j._codec.hydration.bolt.v2 import temporal as v2

_IN_NAMED_ZONE = re.compile(r"'([\d-]+T[\d:]+)(?:\.(\d+))?(Z|[+-][\d:]+)\[([^]]+)]'")
_NANOSECONDS_PER_SECOND = 10**9
_SECONDS_PER_DAY = 86_400
_DAYS_IN_400_YEARS = 146_097


@contextmanager
def patch_temporal_decoding():
    """Decode temporal values as text on the connections opened in this context."""
    with (
        patch.multiple(
            v1, hydrate_date=format_date, hydrate_time=format_time, hydrate_duration=format_duration
        ),
        patch.object(v2, "hydrate_datetime", format_datetime),
    ):
        yield


def format_date(epoch_days):
    cycles, days = divmod(epoch_days, _DAYS_IN_400_YEARS)  # the calendar repeats
    day = date(1970, 1, 1) + timedelta(days)
    year = day.year + 400 * cycles
    return (f"{year:04}" if 0 <= year <= 9999 else f"{year:+05}") + f"-{day:%m-%d}"


def format_time(nanoseconds, offset=None):
    seconds, fraction = divmod(nanoseconds, _NANOSECONDS_PER_SECOND)
    text = _format_time_of_day(seconds, with_seconds=bool(fraction))
    if fraction:
        text += "." + f"{fraction:09}".removesuffix("000").removesuffix("000")
    if offset is None:
        return text
    return text + (
        ("+" if offset > 0 else "-") + _format_time_of_day(abs(offset)) if offset else "Z"
    )


def format_datetime(seconds, nanoseconds, zone=None):
    """Format a datetime. If `zone`, an offset or a name, is set, `seconds` is in UTC."""
    if isinstance(zone, str):
        return f"{format_datetime(seconds, nanoseconds, 0)} in {zone}"
    days, second = divmod(seconds + (zone or 0), _SECONDS_PER_DAY)
    return (
        f"{format_date(days)}T{format_time(second * _NANOSECONDS_PER_SECOND + nanoseconds, zone)}"
    )


def normalize_zoned_datetimes(actual, expected):
    """Rewrite each named-zone instant in `actual` as it appears in `expected`, if it does.

    The wire format has no offset for these, and time zone databases differ for historical dates.
    """
    for match in _IN_NAMED_ZONE.finditer(expected):
        local_datetime, fraction, offset, zone = match.groups("")
        seconds = int(datetime.fromisoformat(local_datetime + offset).timestamp())
        instant = format_datetime(seconds, int(fraction.ljust(9, "0")), zone)
        actual = actual.replace(repr(instant), match[0])
    return actual


def format_duration(months, days, seconds, nanoseconds):
    years, months = _compute_truncated_divmod(months, 12)
    hours, remainder = _compute_truncated_divmod(
        seconds * _NANOSECONDS_PER_SECOND + nanoseconds, 3600 * _NANOSECONDS_PER_SECOND
    )
    minutes, remainder = _compute_truncated_divmod(remainder, 60 * _NANOSECONDS_PER_SECOND)
    whole_seconds, fraction = divmod(abs(remainder), _NANOSECONDS_PER_SECOND)
    second = (
        f"{'-' * (remainder < 0)}{whole_seconds}.{fraction:09}".rstrip("0").rstrip(".")
        if remainder
        else 0
    )
    date_part, time_part = (
        _format_units("YMD", years, months, days),
        _format_units("HMS", hours, minutes, second),
    )
    return f"P{date_part}T{time_part}".removesuffix("T") if date_part or time_part else "PT0S"


def _format_time_of_day(seconds, *, with_seconds=False):
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
    return f"{text}:{seconds % 60:02}" if with_seconds or seconds % 60 else text


def _compute_truncated_divmod(amount, unit):
    """Like `divmod(amount, unit)`, but round toward zero."""
    quotient = abs(amount) // unit * (-1 if amount < 0 else 1)
    return quotient, amount - quotient * unit


def _format_units(letters, *amounts):
    return "".join(
        f"{amount}{letter}" for letter, amount in zip(letters, amounts, strict=True) if amount
    )
