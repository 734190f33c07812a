"""Parse the ISO 8601 formats that Neo4j accepts, and the output of `str` for any instant."""

import re

from boltproxy.errors import CypherArgumentError, CypherSyntaxError
from boltproxy.values.temporal import gregorian
from boltproxy.values.temporal.decomposition import (
    build_local_datetime,
    build_zoned_datetime,
    get_time_of_day,
)
from boltproxy.values.temporal.errors import TemporalParseError
from boltproxy.values.temporal.types import Date, DateTime, LocalDateTime, LocalTime, Time
from boltproxy.values.temporal.zones import OFFSET_PATTERN, parse_offset, parse_zone

# The extended format has all separators and optional leading zeros. The basic format (group names
# that end in `_`) has no separators.
_DATE_PATTERN = r"""
    (?: (?P<year> \d{4} | [+-]\d{1,9} )
        (?: -(?P<month>\d\d?) (?: -(?P<day>\d\d?) )?
          | -?W(?P<week>\d\d?) (?: -(?P<weekday>\d) )?
          | -?Q(?P<quarter>\d) (?: -(?P<quarterday>\d\d?) )?
          | -(?P<ordinal>\d{3}) )?
      | (?P<year_> \d{4} )
        (?: (?P<month_>\d\d) (?P<day_>\d\d)?
          | W(?P<week_>\d\d) (?P<weekday_>\d)?
          | Q(?P<quarter_>\d) (?P<quarterday_>\d\d)?
          | (?P<ordinal_>\d{3}) ) )
"""
_TIME_PATTERN = r"""
    (?P<hour> \d\d? )
    (?: :(?P<minute>\d\d?) (?: :(?P<second>\d\d?) (?: [.,](?P<fraction>\d{1,9}) )? )?
      | (?<=\d\d) (?P<minute_>\d\d) (?: (?P<second_>\d\d) (?: [.,](?P<fraction_>\d{1,9}) )? )? )?
"""
_OFFSET_PATTERN = f"(?P<offset>{OFFSET_PATTERN})?"
_ZONE_PATTERN = r"(?: \[ (?P<zone> [\w~./+:\ -]+ ) \] )?"

_FLAGS = re.ASCII | re.VERBOSE
_DATE = re.compile(_DATE_PATTERN, _FLAGS)
_LOCAL_TIME = re.compile(f"T?{_TIME_PATTERN}", _FLAGS)
_TIME = re.compile(f"T?{_TIME_PATTERN}{_OFFSET_PATTERN}{_ZONE_PATTERN}", _FLAGS | re.IGNORECASE)
_LOCAL_DATETIME = re.compile(f"{_DATE_PATTERN}(?:T{_TIME_PATTERN})?", _FLAGS | re.IGNORECASE)
_DATETIME = re.compile(
    f"{_DATE_PATTERN}(?:T{_TIME_PATTERN}{_OFFSET_PATTERN}{_ZONE_PATTERN})?", _FLAGS | re.IGNORECASE
)


def parse_date(text: str) -> Date:
    return Date(_parse_epoch_day(_require_match(_DATE, text, "Date")))


def parse_local_time(text: str) -> LocalTime:
    return LocalTime(_parse_time_of_day(_require_match(_LOCAL_TIME, text, "LocalTime")))


def parse_time(text: str) -> Time:
    match = _require_match(_TIME, text, "Time")
    if match["zone"]:
        raise CypherArgumentError(
            "A time without a date requires an offset such as +01:00, not a named time zone: "
            f"{text}"
        )
    return Time(_parse_time_of_day(match), parse_offset(match["offset"] or "Z"))


def parse_local_datetime(text: str) -> LocalDateTime:
    match = _require_match(_LOCAL_DATETIME, text, "LocalDateTime")
    return build_local_datetime(_parse_epoch_day(match), _parse_time_of_day(match))


def parse_datetime(text: str) -> DateTime:
    match = _require_match(_DATETIME, text, "DateTime")
    days, nanoseconds = _parse_epoch_day(match), _parse_time_of_day(match)
    offset = parse_offset(match["offset"]) if match["offset"] else None
    zone = parse_zone(match["zone"]) if match["zone"] else offset or 0
    value = build_zoned_datetime(days, nanoseconds, zone, offset)
    has_zone_and_offset = match["zone"] and offset is not None
    if has_zone_and_offset and (offset != value.offset or get_time_of_day(value) != nanoseconds):
        raise CypherArgumentError(f"Timezone and offset do not match: {text}")
    return value


def _require_match(pattern: re.Pattern[str], text: str, type_name: str) -> re.Match[str]:
    match = pattern.fullmatch(text)
    if match is None:
        raise TemporalParseError(type_name, text)
    return match


def _parse_epoch_day(match: re.Match[str]) -> int:
    year = int(match["year"] or match["year_"])
    week, quarter = match["week"] or match["week_"], match["quarter"] or match["quarter_"]
    try:
        if month := match["month"] or match["month_"]:
            day = int(match["day"] or match["day_"] or 1)
            return gregorian.convert_calendar_date(year, int(month), day)
        if week:
            day = int(match["weekday"] or match["weekday_"] or 1)
            days = gregorian.convert_week_date(year, int(week), day)
        elif quarter:
            day = int(match["quarterday"] or match["quarterday_"] or 1)
            days = gregorian.convert_quarter_date(year, int(quarter), day)
        else:
            return gregorian.convert_ordinal_date(
                year, int(match["ordinal"] or match["ordinal_"] or 1)
            )
    except CypherArgumentError as error:
        raise CypherSyntaxError(error.message) from None
    if week and int(week) > gregorian.count_weeks_in_year(year):
        raise CypherArgumentError(f"Year {year} does not contain {week} weeks.")
    if quarter and gregorian.to_quarter_date(days)[2] != day:
        raise CypherArgumentError(f"Quarter {quarter} of {year} does not contain {day} days.")
    return days


def _parse_time_of_day(match: re.Match[str]) -> int:
    try:
        return gregorian.compute_time_of_day(
            int(match["hour"] or 0),
            int(match["minute"] or match["minute_"] or 0),
            int(match["second"] or match["second_"] or 0),
            parse_second_fraction(match["fraction"] or match["fraction_"]),
        )
    except CypherArgumentError as error:
        raise CypherSyntaxError(error.message) from None


def parse_second_fraction(digits: str | None) -> int:
    """Convert `digits`, the fractional part of a second, to nanoseconds."""
    return int(digits.ljust(9, "0")) if digits else 0
