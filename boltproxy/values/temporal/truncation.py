"""Truncate an instant to the start of a unit, as in `date.truncate('month', d, {day: 2})`."""

from collections.abc import Callable, Mapping
from typing import Any

from boltproxy.errors import CypherTypeError
from boltproxy.values.temporal import gregorian
from boltproxy.values.temporal.construction import build_instant_from_map
from boltproxy.values.temporal.decomposition import (
    TYPES_WITH_DATE,
    TYPES_WITH_ZONE,
    assemble_instant,
    get_epoch_day,
    get_time_of_day,
    split_instant,
)
from boltproxy.values.temporal.errors import TemporalInputError
from boltproxy.values.temporal.fields import parse_zone_field
from boltproxy.values.temporal.gregorian import CLOCK_UNITS, get_month_start, truncate_divmod
from boltproxy.values.temporal.types import Date, DateTime, Instant, LocalDateTime, Time
from boltproxy.values.temporal.zones import get_current_offset


def _build_year_truncator(year_count: int) -> Callable[[int], int]:
    return lambda days: get_month_start(
        truncate_divmod(gregorian.to_calendar_date(days)[0], year_count)[0] * year_count, 1
    )


_DATE_TRUNCATORS: dict[str, Callable[[int], int]] = {
    "millennium": _build_year_truncator(1000),
    "century": _build_year_truncator(100),
    "decade": _build_year_truncator(10),
    "year": _build_year_truncator(1),
    "weekYear": lambda days: gregorian.get_first_week_start(gregorian.to_week_date(days)[0]),
    "quarter": lambda days: days - gregorian.to_quarter_date(days)[2] + 1,
    "month": lambda days: days - gregorian.to_calendar_date(days)[2] + 1,
    "week": lambda days: days - gregorian.to_week_date(days)[2] + 1,
    "day": lambda days: days,
}
_SELECTORS = {Date: "date", LocalDateTime: "datetime", DateTime: "datetime"}


def truncate_instant(
    instant_type: type[Instant], unit: str, value: Instant, entries: Mapping[str, Any]
) -> Instant:
    """Truncate `value` to `unit`, then apply the fields in `entries`.

    A new zone preserves the local time, not the instant.
    """
    days, nanoseconds = _truncate_to_unit(instant_type, unit, value)
    parts = split_instant(value)._replace(days=days, nanoseconds=nanoseconds)
    if instant_type is DateTime:
        parts = split_instant(assemble_instant(instant_type, parts._replace(offset=None)))

    fields = dict(entries)
    if instant_type in TYPES_WITH_ZONE and fields.get("timezone") is not None:
        zone = parse_zone_field(fields["timezone"])
        parts = parts._replace(
            zone=zone, offset=get_current_offset(zone) if instant_type is Time else parts.offset
        )
    truncated = assemble_instant(instant_type, parts)
    if not fields:
        return truncated

    # Setting one subsecond field clears the others, so set the retained ones again.
    if unit == "millisecond" and ("microsecond" in fields or "nanosecond" in fields):
        fields["millisecond"] = nanoseconds // 1_000_000 % 1000
    elif unit == "microsecond" and "nanosecond" in fields:
        fields["millisecond"], fields["microsecond"] = divmod(nanoseconds // 1000 % 1_000_000, 1000)
    return build_instant_from_map(
        instant_type, {**fields, _SELECTORS.get(instant_type, "time"): truncated}
    )


def _truncate_to_unit(instant_type: type[Instant], unit: str, value: Instant) -> tuple[int, int]:
    if unit in _DATE_TRUNCATORS:
        if instant_type in TYPES_WITH_DATE:
            return _DATE_TRUNCATORS[unit](get_epoch_day(value)), 0
        if unit != "day":
            raise CypherTypeError(
                f"Unit is too large to be used for truncation: {unit}. A {instant_type.__name__} "
                "requires 'day' or a smaller unit."
            )
        get_time_of_day(value)
        return 0, 0
    if unit not in CLOCK_UNITS or unit == "nanosecond":
        raise TemporalInputError(f"Unsupported unit: {unit}")
    if instant_type is Date:
        raise CypherTypeError(
            f"Unit too small for truncation: {unit}. A Date requires 'day' or a larger unit."
        )
    nanoseconds = get_time_of_day(value)
    days = get_epoch_day(value) if instant_type in TYPES_WITH_DATE else 0
    return days, nanoseconds - nanoseconds % CLOCK_UNITS[unit][0]
