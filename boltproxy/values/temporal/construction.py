"""Build instants from maps such as `{year: 1984, week: 10}` or `{date: d, hour: 12}`.

A map may select parts of other values. Its fields are then applied from the largest unit to the
smallest. A named zone is resolved after each field, so the order matters near an offset transition.
"""

from collections.abc import Callable, Mapping
from typing import Any

from boltproxy.errors import CypherArgumentError
from boltproxy.values.formatting import describe_value
from boltproxy.values.temporal import gregorian
from boltproxy.values.temporal.decomposition import (
    TYPES_WITH_DATE,
    TYPES_WITH_TIME,
    InstantParts,
    assemble_instant,
    get_epoch_day,
    get_time_of_day,
    split_instant,
)
from boltproxy.values.temporal.fields import (
    CLOCK_FIELDS,
    DATE_FIELDS,
    EPOCH_FIELDS,
    SUBSECOND_FIELDS,
    parse_integer_field,
    parse_zone_field,
    sum_subsecond_fields,
    validate_fields,
)
from boltproxy.values.temporal.gregorian import (
    CLOCK_UNITS,
    NANOS_PER_DAY,
    NANOS_PER_SECOND,
    check_range,
)
from boltproxy.values.temporal.types import DateTime, Instant, Time
from boltproxy.values.temporal.zones import (
    Zone,
    build_datetime_from_epoch_seconds,
    get_current_offset,
)

_YEAR_ZERO = gregorian.get_month_start(0, 1)


def build_instant_from_epoch_nanoseconds(
    instant_type: type[Instant], epoch_nanoseconds: int, zone: Zone
) -> Instant:
    """Return the `instant_type` value of `epoch_nanoseconds` in `zone`."""
    seconds, nanoseconds = divmod(epoch_nanoseconds, NANOS_PER_SECOND)
    return assemble_instant(
        instant_type, split_instant(build_datetime_from_epoch_seconds(seconds, nanoseconds, zone))
    )


def convert_instant(instant_type: type[Instant], value: Instant) -> Instant:
    """Project `value` to `instant_type`, as `date(datetime())` does."""
    if type(value) is instant_type:
        return value
    days = get_epoch_day(value) if instant_type in TYPES_WITH_DATE else 0
    nanoseconds = get_time_of_day(value) if instant_type in TYPES_WITH_TIME else 0
    return assemble_instant(
        instant_type, split_instant(value)._replace(days=days, nanoseconds=nanoseconds)
    )


def build_instant_from_map(instant_type: type[Instant], entries: Mapping[str, Any]) -> Instant:
    fields = validate_fields(instant_type, entries)
    zone = parse_zone_field(fields["timezone"]) if "timezone" in fields else None
    if (
        instant_type is DateTime
        and len(fields) == 1
        and (epoch := _get_epoch_nanoseconds(fields)) is not None
    ):
        return build_datetime_from_epoch_seconds(*divmod(epoch, NANOS_PER_SECOND), 0)
    parts, has_source_zone = _select_base_parts(fields, zone or 0)
    if instant_type is not DateTime:
        parts = parts._replace(zone=None)  # or the zone's gaps would shift a local value
    elif fields.keys().isdisjoint(EPOCH_FIELDS):
        # In an overlap, use the earlier instant.
        parts = _resolve_in_zone(parts._replace(offset=None))
    value = assemble_instant(instant_type, _apply_fields(parts, fields))

    if zone is not None and isinstance(value, Time):
        offset = get_current_offset(zone)
        shift = (offset - value.offset) * NANOS_PER_SECOND if has_source_zone else 0
        return Time((value.nanoseconds + shift) % NANOS_PER_DAY, offset)
    if zone is not None and isinstance(value, DateTime):
        return build_datetime_from_epoch_seconds(value.seconds, value.nanoseconds, zone)
    return value


def _get_epoch_nanoseconds(fields: Mapping[str, Any]) -> int | None:
    for name, unit in EPOCH_FIELDS.items():
        if name in fields:
            if type(count := fields[name]) is not int:
                raise CypherArgumentError(
                    f"{name} must be an integer value, but was {describe_value(count)}"
                )
            return count * unit
    return None


def _select_base_parts(fields: Mapping[str, Any], zone: Zone) -> tuple[InstantParts, bool]:
    """Return the parts to which `fields` apply, and whether their source has its own zone."""
    if (epoch := _get_epoch_nanoseconds(fields)) is not None:
        return split_instant(build_instant_from_epoch_nanoseconds(DateTime, epoch, zone)), True
    sources = {name: fields[name] for name in ("datetime", "date", "time") if name in fields}
    for name, source in sources.items():
        if not isinstance(source, Instant):
            raise CypherArgumentError(
                f"{name} must be a temporal instant, such as a DATE or a ZONED DATETIME, but was "
                f"{describe_value(source)}"
            )
    date = sources.get("datetime") or sources.get("date")
    time = sources.get("datetime") or sources.get("time")
    if date:
        days = get_epoch_day(date)
    else:
        days = gregorian.get_first_week_start(0) if "week" in fields else _YEAR_ZERO
    if not time:
        return InstantParts(days, 0, 0, zone), False
    _, _, offset, source_zone = split_instant(time)
    parts = InstantParts(
        days, get_time_of_day(time), offset, zone if source_zone is None else source_zone
    )
    return parts, source_zone is not None


def _apply_fields(parts: InstantParts, fields: Mapping[str, Any]) -> InstantParts:
    for name in DATE_FIELDS:
        if name in fields:
            number = parse_integer_field(name, fields[name], default=0 if name == "year" else 1)
            setter = (
                _replace_week_year if name == "year" and "week" in fields else _DATE_SETTERS[name]
            )
            parts = _resolve_in_zone(parts._replace(days=setter(parts.days, number)))
    for name in CLOCK_FIELDS:
        if name in fields:
            unit, count = CLOCK_UNITS[name]
            number = parse_integer_field(name, fields[name])
            delta = check_range(name, number, 0, count - 1) - parts.nanoseconds // unit % count
            parts = _resolve_in_zone(parts._replace(nanoseconds=parts.nanoseconds + delta * unit))
    if fields.keys().isdisjoint(SUBSECOND_FIELDS):
        return parts
    whole_seconds = parts.nanoseconds - parts.nanoseconds % NANOS_PER_SECOND
    return parts._replace(nanoseconds=whole_seconds + sum_subsecond_fields(fields))


def _resolve_in_zone(parts: InstantParts) -> InstantParts:
    return (
        split_instant(assemble_instant(DateTime, parts)) if isinstance(parts.zone, str) else parts
    )


def _replace_year(days: int, year: int) -> int:
    years = gregorian.validate_year(year) - gregorian.to_calendar_date(days)[0]
    return gregorian.add_months(days, years * 12)


def _replace_week_year(days: int, year: int) -> int:
    _, week, weekday = gregorian.to_week_date(days)
    return gregorian.convert_week_date(
        year, min(week, gregorian.count_weeks_in_year(year)), weekday
    )


def _replace_quarter(days: int, quarter: int) -> int:
    quarters = check_range("quarter", quarter, 1, 4) - gregorian.to_quarter_date(days)[1]
    return gregorian.add_months(days, quarters * 3)


def _replace_month(days: int, month: int) -> int:
    months = check_range("month", month, 1, 12) - gregorian.to_calendar_date(days)[1]
    return gregorian.add_months(days, months)


# Week 53 and quarter day 92 are always accepted, and overflow into the next year or quarter.
_DATE_SETTERS: dict[str, Callable[[int, int], int]] = {
    "year": _replace_year,
    "quarter": _replace_quarter,
    "month": _replace_month,
    "week": lambda days, number: (
        days + (check_range("week", number, 1, 53) - gregorian.to_week_date(days)[1]) * 7
    ),
    "ordinalday": lambda days, number: gregorian.convert_ordinal_date(
        gregorian.to_calendar_date(days)[0], number
    ),
    "dayofquarter": lambda days, number: (
        days + check_range("dayOfQuarter", number, 1, 92) - gregorian.to_quarter_date(days)[2]
    ),
    "dayofweek": lambda days, number: (
        days + check_range("dayOfWeek", number, 1, 7) - gregorian.to_week_date(days)[2]
    ),
    "day": lambda days, number: gregorian.convert_calendar_date(
        *gregorian.to_calendar_date(days)[:2], number
    ),
}
