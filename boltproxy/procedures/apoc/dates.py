"""`apoc.date.*`, which represents time as units since the epoch, and `apoc.temporal.format`."""

import re
import time
from collections.abc import Callable

from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.procedures.apoc.convention import function
from boltproxy.procedures.apoc.date_patterns import format_instant, parse_fields
from boltproxy.values import Date, DateTime, LocalDateTime, LocalTime, Time, Value, temporal
from boltproxy.values.arithmetic import check_overflow
from boltproxy.values.formatting import describe_value
from boltproxy.values.temporal import Instant
from boltproxy.values.temporal.construction import build_instant_from_map
from boltproxy.values.temporal.formatting import format_offset
from boltproxy.values.temporal.gregorian import get_month_start, truncate_divmod
from boltproxy.values.temporal.zones import parse_zone
from boltproxy.values.types import ANY, INTEGER, STRING

_UNIT, _ZONE, _PATTERN = (STRING, "ms"), (STRING, ""), (STRING, "yyyy-MM-dd HH:mm:ss")
_DATE_PATTERN = "yyyy-MM-dd"

_UNITS = {
    **dict.fromkeys(("ms", "milli", "millis", "milliseconds"), "millisecond"),
    **{
        name: unit
        for unit in ("second", "minute", "hour", "day")
        for name in (unit[0], unit, f"{unit}s")
    },
}
_FIELDS = {
    **_UNITS,
    **dict.fromkeys(("w", "weekday", "weekdays"), "dayOfWeek"),
    **{name: unit for unit in ("month", "year") for name in (unit, f"{unit}s")},
}
_MILLISECONDS_PER_UNIT = {
    "millisecond": 1,
    "second": 1000,
    "minute": 60_000,
    "hour": 3_600_000,
    "day": 86_400_000,
}

_NAMED_PATTERNS = {
    **dict.fromkeys(("date", "iso_local_date", "year_month_day"), _DATE_PATTERN),
    "basic_date": "yyyyMMdd",
    "date_time": "yyyy-MM-dd'T'HH:mm:ss.SSSZ",
    "date_hour_minute_second": "yyyy-MM-dd'T'HH:mm:ss",
    "hour_minute": "HH:mm",
    "hour_minute_second": "HH:mm:ss",
    "year_month": "yyyy-MM",
    "year": "yyyy",
}
# The parts of each ISO format: date, time, offset, region. Lower case marks an optional part.
_ISO_FORMATS = {
    "iso_date": "Do",
    "iso_time": "To",
    "iso_local_time": "T",
    "iso_offset_time": "TO",
    "iso_offset_date": "DO",
    "iso_local_date_time": "DT",
    "iso_offset_date_time": "DTO",
    "iso_zoned_date_time": "DTOr",
    "iso_date_time": "DTor",
    "iso_instant": "DTO",
}


@function("date.currentTimestamp", INTEGER, volatile=True)
def get_current_timestamp() -> int:
    """Return the current time in milliseconds since the epoch."""
    return time.time_ns() // 1_000_000


@function("date.convert", INTEGER, time=INTEGER, unit=STRING, toUnit=STRING)
def convert_unit(amount: int, unit: str, to_unit: str) -> int:
    """Convert an amount of time between units: ms, s, m, h or d."""
    source_factor, target_factor = (
        _MILLISECONDS_PER_UNIT[_resolve_unit(_UNITS, name)] for name in (unit, to_unit)
    )
    return check_overflow(truncate_divmod(amount * source_factor, target_factor)[0])


@function("date.add", INTEGER, time=INTEGER, unit=STRING, addValue=INTEGER, addUnit=STRING)
def add_time(amount: int, unit: str, addend: int, addend_unit: str) -> int:
    """Add two amounts of time. The result has the unit of the first."""
    return check_overflow(amount + convert_unit(addend, addend_unit, unit))


@function("date.field", INTEGER, time=INTEGER, unit=(STRING, "d"), timezone=(STRING, "UTC"))
def get_time_field(milliseconds: int, unit: str, zone: str) -> Value:
    """Return one component of a timestamp in milliseconds since the epoch."""
    return temporal.get_component(
        _convert_epoch_milliseconds(milliseconds, zone), _resolve_unit(_FIELDS, unit)
    )


@function(
    "date.format",
    STRING,
    nulls="timezone",
    time=INTEGER,
    unit=_UNIT,
    format=_PATTERN,
    timezone=_ZONE,
)
def format_time(amount: int, unit: str, pattern: str, zone: str | None) -> str:
    """Format an epoch timestamp with a pattern."""
    return format_instant(
        _convert_epoch_milliseconds(convert_unit(amount, unit, "ms"), zone), pattern, is_legacy=True
    )


@function(
    "date.parse",
    INTEGER,
    nulls="timezone",
    time=STRING,
    unit=_UNIT,
    format=_PATTERN,
    timezone=_ZONE,
)
def parse_time(text: str, unit: str, pattern: str, zone: str | None) -> int | None:
    """Parse a string into an epoch timestamp. An out-of-range component carries over."""
    if not text.strip():
        return None
    get_field = parse_fields(text, pattern, is_legacy=True).get
    years, month = divmod(get_field("month", 1) - 1, 12)
    days = get_month_start(get_field("year", 1970) + years, month + 1) + get_field("day", 1) - 1
    seconds = ((days * 24 + get_field("hour", 0)) * 60 + get_field("minute", 0)) * 60 + get_field(
        "second", 0
    )
    date_time = temporal.build_datetime_from_local_seconds(
        seconds, 0, get_field("timezone", parse_zone(zone or "UTC"))
    )
    return convert_unit(
        date_time.seconds * 1000 + get_field("nanosecond", 0) // 1_000_000, "ms", unit
    )


@function("date.toISO8601", STRING, time=INTEGER, unit=_UNIT)
def format_iso_date(amount: int, unit: str) -> str:
    """Format an epoch timestamp as ISO 8601."""
    return format_time(amount, unit, "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'", None)


@function("date.fromISO8601", INTEGER, time=STRING)
def parse_iso_date(text: str) -> Value:
    """Parse an ISO 8601 string into milliseconds since the epoch."""
    return temporal.get_component(temporal.parse_datetime(text), "epochMillis")


@function(
    "date.convertFormat",
    STRING,
    temporal=STRING,
    currentFormat=STRING,
    convertTo=(STRING, _DATE_PATTERN),
)
def convert_format(text: str, source_pattern: str, target_pattern: str) -> str | None:
    """Convert a date or time string from one format to another."""
    return format_temporal(_parse_temporal(text, source_pattern), target_pattern) if text else None


@function("temporal.format", STRING, temporal=ANY, format=(STRING, _DATE_PATTERN))
def format_temporal(value: Value, pattern: str) -> str | None:
    """Format a date or time with a pattern or a named format such as `iso_date_time`."""
    if value is None:
        return None
    if not isinstance(value, Instant):
        raise CypherTypeError(f"Expected a date or a time, not {describe_value(value)}")
    name = pattern.lower()
    if name not in _ISO_FORMATS:
        return format_instant(value, _NAMED_PATTERNS.get(name, pattern), is_legacy=False)
    if name == "iso_instant" and type(value) is DateTime:
        value = temporal.build_datetime_from_epoch_seconds(value.seconds, value.nanoseconds, 0)
    return _format_iso(value, _ISO_FORMATS[name], digits=3 if name == "iso_instant" else 1)


def _format_iso(value: Instant, parts: str, digits: int) -> str:
    """Format the `parts` of `value` as ISO 8601.

    Trailing zeros of the fractional second are removed in groups of `digits`.
    """
    segments = [format_instant(value, _DATE_PATTERN, is_legacy=False)] if "D" in parts else []
    if "T" in parts:
        time_text = format_instant(value, "HH:mm:ss.SSSSSSSSS", is_legacy=False)
        segments.append(re.sub(rf"\.0+$|(?:0{{{digits}}})+$", "", time_text))
    text = "T".join(segments)
    if "O" in parts or ("o" in parts and isinstance(value, Time | DateTime)):
        text += str(temporal.get_component(value, "offset"))
    if "r" in parts and isinstance(value, DateTime) and value.zone:
        text += f"[{value.zone}]"
    return text


def _parse_temporal(text: str, pattern: str) -> Instant:
    name = pattern.lower()
    if parts := _ISO_FORMATS.get(name):
        has_zone = "O" in parts or re.search(r":.*[Z+-]", text)
        parser: Callable[[str], Instant] = temporal.parse_date
        if parts.startswith("DT"):
            parser = temporal.parse_datetime if has_zone else temporal.parse_local_datetime
        elif "T" in parts:
            parser = temporal.parse_time if has_zone else temporal.parse_local_time
        return parser(text)
    fields = parse_fields(text, _NAMED_PATTERNS.get(name, pattern), is_legacy=False)
    zone = fields.get("timezone")
    if type(zone) is int:
        fields["timezone"] = format_offset(zone)
    if "year" not in fields:
        return build_instant_from_map(LocalTime if zone is None else Time, fields)
    if zone is not None:
        return build_instant_from_map(DateTime, fields)
    return build_instant_from_map(LocalDateTime if "hour" in fields else Date, fields)


def _convert_epoch_milliseconds(milliseconds: int, zone: str | None) -> DateTime:
    seconds, remainder = divmod(milliseconds, 1000)
    return temporal.build_datetime_from_epoch_seconds(
        seconds, remainder * 1_000_000, parse_zone(zone or "UTC")
    )


def _resolve_unit(units: dict[str, str], name: str) -> str:
    if name.lower() not in units:
        raise CypherArgumentError(f"The unit {name!r} is not one of {', '.join(units)}")
    return units[name.lower()]
