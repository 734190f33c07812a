"""The properties of temporal values, such as ``date.year`` and ``duration.minutesOfHour``."""

from collections.abc import Callable

from boltproxy.errors import CypherTypeError
from boltproxy.values.temporal.decomposition import get_epoch_day, get_time_of_day
from boltproxy.values.temporal.errors import TemporalInputError
from boltproxy.values.temporal.formatting import format_offset
from boltproxy.values.temporal.gregorian import (
    CLOCK_UNITS,
    NANOS_PER_SECOND,
    to_calendar_date,
    to_ordinal_date,
    to_quarter_date,
    to_week_date,
    truncate_divmod,
)
from boltproxy.values.temporal.types import DateTime, Duration, Temporal, Time

_DATE_COMPONENTS: dict[str, tuple[Callable[[int], tuple[int, ...]], int]] = {
    "year": (to_calendar_date, 0),
    "month": (to_calendar_date, 1),
    "day": (to_calendar_date, 2),
    "weekyear": (to_week_date, 0),
    "week": (to_week_date, 1),
    "dayofweek": (to_week_date, 2),
    "weekday": (to_week_date, 2),
    "quarter": (to_quarter_date, 1),
    "dayofquarter": (to_quarter_date, 2),
    "quarterday": (to_quarter_date, 2),
    "ordinalday": (to_ordinal_date, 1),
}

_ZONE_COMPONENTS: dict[str, Callable[[Time | DateTime], int | str]] = {
    "timezone": lambda value: getattr(value, "zone", None) or format_offset(value.offset),
    "offset": lambda value: format_offset(value.offset),
    "offsetminutes": lambda value: truncate_divmod(value.offset, 60)[0],
    "offsetseconds": lambda value: value.offset,
}

_DATETIME_COMPONENTS: dict[str, Callable[[DateTime], int]] = {
    "epochseconds": lambda value: truncate_divmod(_to_epoch_milliseconds(value), 1000)[0],
    "epochmillis": lambda value: _to_epoch_milliseconds(value),
}

_DURATION_COMPONENTS: dict[str, Callable[[Duration], int]] = {
    "years": lambda value: truncate_divmod(value.months, 12)[0],
    "quarters": lambda value: truncate_divmod(value.months, 3)[0],
    "months": lambda value: value.months,
    "weeks": lambda value: truncate_divmod(value.days, 7)[0],
    "days": lambda value: value.days,
    "hours": lambda value: truncate_divmod(value.seconds, 3600)[0],
    "minutes": lambda value: truncate_divmod(value.seconds, 60)[0],
    "seconds": lambda value: value.seconds,
    "milliseconds": lambda value: _to_subsecond_units(value, 1000),
    "microseconds": lambda value: _to_subsecond_units(value, 1_000_000),
    "nanoseconds": lambda value: _to_subsecond_units(value, NANOS_PER_SECOND),
    "quartersofyear": lambda value: truncate_divmod(truncate_divmod(value.months, 12)[1], 3)[0],
    "monthsofyear": lambda value: truncate_divmod(value.months, 12)[1],
    "monthsofquarter": lambda value: truncate_divmod(value.months, 3)[1],
    "daysofweek": lambda value: truncate_divmod(value.days, 7)[1],
    "minutesofhour": lambda value: truncate_divmod(truncate_divmod(value.seconds, 3600)[1], 60)[0],
    "secondsofminute": lambda value: truncate_divmod(value.seconds, 60)[1],
    "millisecondsofsecond": lambda value: value.nanoseconds // 1_000_000,
    "microsecondsofsecond": lambda value: value.nanoseconds // 1000,
    "nanosecondsofsecond": lambda value: value.nanoseconds,
}


def get_component(value: Temporal, key: str) -> int | str:
    """Return the component `key` of `value`, case-insensitively. Raises if it has none."""
    name = key.lower()
    if isinstance(value, Duration):
        if name in _DURATION_COMPONENTS:
            return _DURATION_COMPONENTS[name](value)
    elif name in _DATE_COMPONENTS:
        decompose, index = _DATE_COMPONENTS[name]
        return decompose(get_epoch_day(value))[index]
    elif name in CLOCK_UNITS:
        unit, count = CLOCK_UNITS[name]
        return get_time_of_day(value) // unit % count
    elif name in _ZONE_COMPONENTS and isinstance(value, Time | DateTime):
        return _ZONE_COMPONENTS[name](value)
    elif name in _DATETIME_COMPONENTS and isinstance(value, DateTime):
        return _DATETIME_COMPONENTS[name](value)
    raise CypherTypeError(f"No such field: {key}")


def _to_epoch_milliseconds(value: DateTime) -> int:
    milliseconds = value.seconds * 1000 + value.nanoseconds // 1_000_000
    if not -(2**63) <= milliseconds < 2**63:
        raise TemporalInputError(f"long overflow: {value} is too far from the epoch")
    return milliseconds


def _to_subsecond_units(value: Duration, units_per_second: int) -> int:
    """Convert the seconds of `value` to a smaller unit, wrapping at 64 bits as Neo4j does."""
    count = (
        value.seconds * units_per_second + value.nanoseconds * units_per_second // NANOS_PER_SECOND
    )
    return (count + 2**63) % 2**64 - 2**63
