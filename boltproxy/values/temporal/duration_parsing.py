"""Parse durations in unit form (`P1Y2.5D`) or datetime form (`P0001-00-02T12:00`)."""

import re

from boltproxy.values.temporal.durations import build_approximate_duration, build_exact_duration
from boltproxy.values.temporal.errors import TemporalInputError, TemporalParseError
from boltproxy.values.temporal.gregorian import NANOS_PER_SECOND, check_range
from boltproxy.values.temporal.parsing import parse_second_fraction
from boltproxy.values.temporal.types import Duration

_AMOUNT = r"[+-]?\d+(?:[.,]\d+)?"
_FLAGS = re.ASCII | re.VERBOSE | re.IGNORECASE
_DURATION = re.compile(
    rf"""([+-]?) P (?:({_AMOUNT})Y)? (?:({_AMOUNT})M)? (?:({_AMOUNT})W)? (?:({_AMOUNT})D)?
    (?: T(?=.) (?:({_AMOUNT})H)? (?:({_AMOUNT})M)? (?: ([+-]?\d+) (?:[.,](\d{{1,9}}))? S )? )?""",
    _FLAGS,
)
_DURATION_AS_DATETIME = re.compile(
    r"""([+-]?) P (?: (\d{4}) (?P<dash>-?) (\d\d) (?P=dash) (\d\d) )?
    (?: T (\d\d)
        (?: (?P<colon>:?) (\d\d) (?: (?P=colon) (\d\d) (?: [.,](\d{1,9}) )? )? )? )?""",
    _FLAGS,
)


def parse_duration(text: str) -> Duration:
    match = _DURATION.fullmatch(text)
    if match is None or match.lastindex == 1:
        return _parse_datetime_form(text)
    sign = -1 if match[1] == "-" else 1
    *amounts, whole_seconds, fraction = match.groups("")[1:]
    nanoseconds = _parse_integer(whole_seconds) * NANOS_PER_SECOND
    nanoseconds += parse_second_fraction(fraction) * (-1 if whole_seconds.startswith("-") else 1)
    joined_amounts = "".join(amounts)
    if "." not in joined_amounts and "," not in joined_amounts:
        years, months, weeks, days, hours, minutes = map(_parse_integer, amounts)
        nanoseconds += (hours * 3600 + minutes * 60) * NANOS_PER_SECOND
        return build_exact_duration(
            sign * (years * 12 + months), sign * (weeks * 7 + days), sign * nanoseconds
        )
    if whole_seconds or not re.fullmatch(r"[^.,]*[.,]\d+", " ".join(amounts).strip()):
        raise TemporalParseError("Duration", text)  # only the last amount may have a fraction
    year_amount, month_amount, week_amount, day_amount, hour_amount, minute_amount = (
        sign * float(amount.replace(",", ".") or 0) for amount in amounts
    )
    return build_approximate_duration(
        year_amount * 12 + month_amount,
        week_amount * 7 + day_amount,
        hour_amount * 3600 + minute_amount * 60,
        0,
    )


def _parse_datetime_form(text: str) -> Duration:
    match = _DURATION_AS_DATETIME.fullmatch(text)
    if match is None or match.lastindex == 1:
        raise TemporalParseError("Duration", text)
    years, months, days, hours, minutes, seconds = map(
        _parse_integer, match.group(2, 4, 5, 6, 8, 9)
    )
    check_range("months", months, 0, 12)
    check_range("days", days, 0, 31)
    check_range("hours", hours, 0, 24)
    check_range("minutes", minutes, 0, 60)
    check_range("seconds", seconds, 0, 60)
    sign = -1 if match[1] == "-" else 1
    nanoseconds = (
        hours * 3600 + minutes * 60 + seconds
    ) * NANOS_PER_SECOND + parse_second_fraction(match[10])
    return build_exact_duration(sign * (years * 12 + months), sign * days, sign * nanoseconds)


def _parse_integer(digits: str | None) -> int:
    # Check the length first, because int() raises ValueError for very long input.
    if digits and (len(digits) > 100 or not -(2**63) <= int(digits) < 2**63):
        raise TemporalInputError(
            f"Duration amount is out of range: {digits} is not a 64-bit integer"
        )
    return int(digits or 0)
