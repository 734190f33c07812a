"""Compute the duration between two instants, which may have different types.

A missing time is midnight. A missing date or zone is taken from the other value. Months and days
are counted in the local time of the first value, and seconds as elapsed time.
"""

from boltproxy.errors import CypherTypeError
from boltproxy.values.temporal.arithmetic import add_temporal
from boltproxy.values.temporal.decomposition import (
    TYPES_WITH_DATE,
    build_zoned_datetime,
    get_epoch_day,
    split_instant,
)
from boltproxy.values.temporal.durations import build_exact_duration
from boltproxy.values.temporal.gregorian import (
    NANOS_PER_DAY,
    NANOS_PER_SECOND,
    add_months,
    to_calendar_date,
    truncate_divmod,
)
from boltproxy.values.temporal.types import Date, DateTime, Duration, Instant, LocalDateTime
from boltproxy.values.temporal.zones import get_offset_at, get_zone


def compute_duration_between(start: Instant, end: Instant) -> Duration:
    if (span_nanoseconds := _get_fixed_offset_span(start, end)) is not None:
        day = get_epoch_day(start)
        months = _count_months_between(
            day, day + truncate_divmod(span_nanoseconds, NANOS_PER_DAY)[0]
        )
        span_nanoseconds -= (add_months(day, months) - day) * NANOS_PER_DAY
        days, remainder = truncate_divmod(span_nanoseconds, NANOS_PER_DAY)
        return Duration(months, days, *divmod(remainder, NANOS_PER_SECOND))
    first, last = _align_datetimes(start, end)
    months = days = 0
    if isinstance(start, TYPES_WITH_DATE) and isinstance(end, TYPES_WITH_DATE):
        months = _count_whole_months(first, last)
        start = add_temporal(start, Duration(months, 0, 0, 0))
        days = _count_whole_days(*_align_datetimes(start, end))
        first, last = _align_datetimes(add_temporal(start, Duration(0, days, 0, 0)), end)
    return build_exact_duration(months, days, _get_elapsed_nanoseconds(first, last))


def compute_duration_in_months(start: Instant, end: Instant) -> Duration:
    _require_date(start, end)
    return build_exact_duration(months=_count_whole_months(*_align_datetimes(start, end)))


def compute_duration_in_days(start: Instant, end: Instant) -> Duration:
    _require_date(start, end)
    if (span_nanoseconds := _get_fixed_offset_span(start, end)) is not None:
        return build_exact_duration(days=truncate_divmod(span_nanoseconds, NANOS_PER_DAY)[0])
    return build_exact_duration(days=_count_whole_days(*_align_datetimes(start, end)))


def compute_duration_in_seconds(start: Instant, end: Instant) -> Duration:
    span_nanoseconds = _get_fixed_offset_span(start, end)
    return build_exact_duration(
        nanoseconds=_get_elapsed_nanoseconds(*_align_datetimes(start, end))
        if span_nanoseconds is None
        else span_nanoseconds
    )


def _get_fixed_offset_span(start: Instant, end: Instant) -> int | None:
    """Return the nanoseconds from `start` to `end`, if no offset transition can affect them.

    Returns None unless both have a date and the same type.
    """
    if type(start) is Date and type(end) is Date:
        return (end.days - start.days) * NANOS_PER_DAY
    if type(start) is LocalDateTime and type(end) is LocalDateTime:
        return _get_elapsed_nanoseconds(start, end)
    if type(start) is DateTime and type(end) is DateTime and not start.zone:
        return _get_elapsed_nanoseconds(start, end)
    return None


def _require_date(start: Instant, end: Instant) -> None:
    if not isinstance(start, TYPES_WITH_DATE) and not isinstance(end, TYPES_WITH_DATE):
        raise CypherTypeError(
            f"Unsupported unit: months and days require a date, but got the times {start} and "
            f"{end}. Use duration.inSeconds()."
        )


def _align_datetimes(start: Instant, end: Instant) -> tuple[DateTime, DateTime]:
    """Convert `start` and `end` to datetimes, both in the zone of `start`."""
    first, last = _fill_missing_parts(start, end), _fill_missing_parts(end, start)
    offset = get_offset_at(last.seconds, get_zone(first))
    return first, DateTime(last.seconds, last.nanoseconds, offset, first.zone)


def _fill_missing_parts(value: Instant, other: Instant) -> DateTime:
    if isinstance(value, DateTime):
        return value
    days = get_epoch_day(value) if isinstance(value, TYPES_WITH_DATE) else split_instant(other).days
    parts = split_instant(value)
    zone = split_instant(other).zone if parts.zone is None else parts.zone
    return build_zoned_datetime(days, parts.nanoseconds, zone or 0)


def _get_elapsed_nanoseconds(
    first: DateTime | LocalDateTime, last: DateTime | LocalDateTime
) -> int:
    return (last.seconds - first.seconds) * NANOS_PER_SECOND + last.nanoseconds - first.nanoseconds


def _count_whole_days(first: DateTime, last: DateTime) -> int:
    local_nanoseconds = (
        _get_elapsed_nanoseconds(first, last) + (last.offset - first.offset) * NANOS_PER_SECOND
    )
    return truncate_divmod(local_nanoseconds, NANOS_PER_DAY)[0]


def _count_whole_months(first: DateTime, last: DateTime) -> int:
    days = get_epoch_day(first)
    return _count_months_between(days, days + _count_whole_days(first, last))


def _count_months_between(start: int, end: int) -> int:
    first_year, first_month, first_day = to_calendar_date(start)
    year, month, day = to_calendar_date(end)
    # With 32 days per month, a month is complete exactly when the day of the month is reached.
    days = ((year - first_year) * 12 + month - first_month) * 32 + day - first_day
    return truncate_divmod(days, 32)[0]
