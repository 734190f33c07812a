"""Decompose the five instant types into a date, a time and a zone, and reassemble them."""

from typing import NamedTuple

from boltproxy.errors import CypherTypeError
from boltproxy.values.temporal.gregorian import (
    NANOS_PER_SECOND,
    SECONDS_PER_DAY,
    validate_epoch_day,
)
from boltproxy.values.temporal.types import Date, DateTime, Instant, LocalDateTime, LocalTime, Time
from boltproxy.values.temporal.zones import Zone, build_datetime_from_local_seconds

TYPES_WITH_DATE = (Date, LocalDateTime, DateTime)
TYPES_WITH_TIME = (LocalTime, Time, LocalDateTime, DateTime)
TYPES_WITH_ZONE = (Time, DateTime)


class InstantParts(NamedTuple):
    """The local date, local time and zone of an instant. A missing date or time is zero."""

    days: int
    nanoseconds: int  # since midnight
    offset: int | None = None
    zone: Zone | None = None


def split_instant(value: Instant) -> InstantParts:
    if isinstance(value, DateTime):
        days, time = _split_local_seconds(value.seconds + value.offset, value.nanoseconds)
        return InstantParts(days, time, value.offset, value.zone or value.offset)
    if isinstance(value, Date):
        return InstantParts(value.days, 0)
    if isinstance(value, LocalDateTime):
        return InstantParts(*_split_local_seconds(value.seconds, value.nanoseconds))
    if isinstance(value, Time):
        return InstantParts(0, value.nanoseconds, value.offset, value.offset)
    return InstantParts(0, value.nanoseconds)


def assemble_instant(instant_type: type[Instant], parts: InstantParts) -> Instant:
    """Build an `instant_type` value from `parts`.

    The zone defaults to UTC. With a named zone, the offset is only a preference.
    """
    days, nanoseconds, offset, zone = parts
    if instant_type is DateTime:
        return build_zoned_datetime(days, nanoseconds, zone or 0, offset)
    if instant_type is Date:
        return Date(validate_epoch_day(days))
    if instant_type is LocalDateTime:
        return build_local_datetime(days, nanoseconds)
    return Time(nanoseconds, offset or 0) if instant_type is Time else LocalTime(nanoseconds)


def get_epoch_day(value: Instant) -> int:
    if type(value) is Date:
        return value.days
    if type(value) is DateTime:
        return (value.seconds + value.offset) // SECONDS_PER_DAY
    if not isinstance(value, TYPES_WITH_DATE):
        raise CypherTypeError(f"Cannot get the date of: {value}")
    return split_instant(value).days


def get_time_of_day(value: Instant) -> int:
    if not isinstance(value, TYPES_WITH_TIME):
        raise CypherTypeError(f"Cannot get the time of: {value}")
    return split_instant(value).nanoseconds


def build_local_datetime(days: int, nanoseconds: int) -> LocalDateTime:
    seconds, fraction = divmod(nanoseconds, NANOS_PER_SECOND)
    seconds += days * SECONDS_PER_DAY
    validate_epoch_day(seconds // SECONDS_PER_DAY)
    return LocalDateTime(seconds, fraction)


def build_zoned_datetime(
    days: int, nanoseconds: int, zone: Zone, preferred_offset: int | None = None
) -> DateTime:
    seconds, fraction = divmod(nanoseconds, NANOS_PER_SECOND)
    return build_datetime_from_local_seconds(
        days * SECONDS_PER_DAY + seconds, fraction, zone, preferred_offset
    )


def _split_local_seconds(local_seconds: int, nanoseconds: int) -> tuple[int, int]:
    days, seconds = divmod(local_seconds, SECONDS_PER_DAY)
    return days, seconds * NANOS_PER_SECOND + nanoseconds
