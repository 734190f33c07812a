"""The proleptic Gregorian calendar for Neo4j's two billion years, in days since 1970-01-01.

Python's `date` ends at the year 9999. The calendar repeats every 400 years, including weekdays, so
each conversion maps into the first cycle and then adds the cycles back.
"""

import calendar
from datetime import date
from functools import lru_cache

from boltproxy.errors import CypherArgumentError

NANOS_PER_SECOND = 1_000_000_000
SECONDS_PER_DAY = 86_400
NANOS_PER_DAY = SECONDS_PER_DAY * NANOS_PER_SECOND
DAYS_PER_CYCLE = 146_097
SECONDS_PER_MONTH = DAYS_PER_CYCLE * SECONDS_PER_DAY // (400 * 12)  # on average
MAX_YEAR = 999_999_999

# Each unit's length in nanoseconds, and its modulus.
CLOCK_UNITS = {
    "hour": (3600 * NANOS_PER_SECOND, 24),
    "minute": (60 * NANOS_PER_SECOND, 60),
    "second": (NANOS_PER_SECOND, 60),
    "millisecond": (1_000_000, 1000),
    "microsecond": (1000, 1_000_000),
    "nanosecond": (1, NANOS_PER_SECOND),
}

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


def check_range(field: str, value: int, minimum: int, maximum: int) -> int:
    if not minimum <= value <= maximum:
        raise CypherArgumentError(
            f"Invalid value for {field} (valid values {minimum} - {maximum}): {value}"
        )
    return value


def truncate_divmod(dividend: int, divisor: int) -> tuple[int, int]:
    """Like ``divmod`` for a positive divisor, but both results take the dividend's sign."""
    quotient = dividend // divisor if dividend >= 0 else -(-dividend // divisor)
    return quotient, dividend - quotient * divisor


def _map_to_first_cycle(days: int) -> tuple[int, date]:
    cycles, ordinal = divmod(days + _EPOCH_ORDINAL - 1, DAYS_PER_CYCLE)
    return cycles * 400, date.fromordinal(ordinal + 1)


def to_calendar_date(days: int) -> tuple[int, int, int]:
    """Return the year, month and day of the month of the epoch day `days`."""
    years, day = _map_to_first_cycle(days)
    return years + day.year, day.month, day.day


def to_week_date(days: int) -> tuple[int, int, int]:
    """Return the ISO week-based year, week and weekday (Monday is 1) of the epoch day `days`."""
    years, day = _map_to_first_cycle(days)
    year, week, weekday = day.isocalendar()
    return years + year, week, weekday


def to_quarter_date(days: int) -> tuple[int, int, int]:
    """Return the year, quarter and day of the quarter of the epoch day `days`."""
    year, month, _ = to_calendar_date(days)
    quarter = (month + 2) // 3
    return year, quarter, days - get_month_start(year, quarter * 3 - 2) + 1


def to_ordinal_date(days: int) -> tuple[int, int]:
    """Return the year and day of the year of the epoch day `days`."""
    year = to_calendar_date(days)[0]
    return year, days - get_month_start(year, 1) + 1


@lru_cache(maxsize=4096)
def get_month_start(year: int, month: int) -> int:
    """Return the first epoch day of `month`, which may be outside 1 to 12."""
    cycles, months = divmod((year - 1) * 12 + month - 1, 400 * 12)
    first_day = date(months // 12 + 1, months % 12 + 1, 1)
    return cycles * DAYS_PER_CYCLE + first_day.toordinal() - _EPOCH_ORDINAL


def get_first_week_start(year: int) -> int:
    """Return the epoch day of the Monday in the week that contains January 4 of `year`."""
    january_fourth = get_month_start(year, 1) + 3
    return january_fourth - (january_fourth + 3) % 7


def count_weeks_in_year(year: int) -> int:
    return (get_first_week_start(year + 1) - get_first_week_start(year)) // 7


def add_months(days: int, months: int) -> int:
    """Add `months` to the epoch day `days`, clamping to the last day of the resulting month."""
    if not months:
        return days
    year, month, day = to_calendar_date(days)
    start = get_month_start(year, month + months)
    return min(start + day, get_month_start(year, month + months + 1)) - 1


def validate_year(year: int) -> int:
    return check_range("Year", year, -MAX_YEAR, MAX_YEAR)


def convert_calendar_date(year: int, month: int, day: int) -> int:
    start = get_month_start(validate_year(year), check_range("MonthOfYear", month, 1, 12))
    return start + check_range("DayOfMonth", day, 1, get_month_start(year, month + 1) - start) - 1


def convert_week_date(year: int, week: int, day: int) -> int:
    """Return the epoch day of an ISO week date. Week 53 of a 52-week year overflows."""
    weeks = check_range("WeekOfWeekBasedYear", week, 1, 53) - 1
    start = get_first_week_start(validate_year(year))
    return validate_epoch_day(start + weeks * 7 + check_range("DayOfWeek", day, 1, 7) - 1)


def convert_quarter_date(year: int, quarter: int, day: int) -> int:
    """Return the epoch day of a quarter date. An excess `day` overflows into the next quarter."""
    month = check_range("QuarterOfYear", quarter, 1, 4) * 3 - 2
    start = get_month_start(validate_year(year), month)
    return start + check_range("DayOfQuarter", day, 1, 99) - 1


def convert_ordinal_date(year: int, day: int) -> int:
    start = get_month_start(validate_year(year), 1)
    return start + check_range("DayOfYear", day, 1, 365 + calendar.isleap(year)) - 1


def compute_time_of_day(hour: int, minute: int, second: int, nanosecond: int) -> int:
    """Return the time of day in nanoseconds since midnight."""
    seconds = (
        check_range("HourOfDay", hour, 0, 23) * 3600
        + check_range("MinuteOfHour", minute, 0, 59) * 60
        + check_range("SecondOfMinute", second, 0, 59)
    )
    return seconds * NANOS_PER_SECOND + check_range("NanoOfSecond", nanosecond, 0, 999_999_999)


MIN_DAY = get_month_start(-MAX_YEAR, 1)
MAX_DAY = get_month_start(MAX_YEAR + 1, 1) - 1


def validate_epoch_day(days: int) -> int:
    return check_range("EpochDay", days, MIN_DAY, MAX_DAY)
