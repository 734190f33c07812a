"""Build durations from integer or fractional amounts.

Months, days and seconds are stored separately, because they have no fixed ratio. Only a fractional
part carries into the next smaller unit, using its unit's average length.
"""

from collections.abc import Mapping
from typing import Any

from boltproxy.errors import CypherArgumentError, CypherArithmeticError
from boltproxy.values.temporal.errors import TemporalInputError
from boltproxy.values.temporal.gregorian import (
    NANOS_PER_DAY,
    NANOS_PER_SECOND,
    SECONDS_PER_DAY,
    SECONDS_PER_MONTH,
)
from boltproxy.values.temporal.types import Duration

_INT64_LIMIT = 2**63
_NANOS_PER_MONTH = SECONDS_PER_MONTH * NANOS_PER_SECOND

_UNITS = (
    "years",
    "months",
    "weeks",
    "days",
    "hours",
    "minutes",
    "seconds",
    "milliseconds",
    "microseconds",
    "nanoseconds",
)


def build_duration_from_map(entries: Mapping[str, Any]) -> Duration:
    if not entries:
        raise CypherArgumentError("At least one temporal unit must be specified.")
    amounts: dict[str, float] = dict.fromkeys(_UNITS, 0)
    for key, amount in entries.items():
        if key.lower() not in amounts:
            raise TemporalInputError(f"Unknown field: {key}. A duration has {', '.join(_UNITS)}.")
        if type(amount) not in (int, float):
            from boltproxy.values.formatting import describe_value  # avoids a circular import

            raise TemporalInputError(
                f"{key} must be a number value, but was {describe_value(amount)}"
            )
        amounts[key.lower()] = amount
    is_exact = all(type(amount) is int for amount in amounts.values())
    years, months, weeks, days, hours, minutes, seconds, millis, micros, nanos = (
        amounts.values() if is_exact else map(float, amounts.values())
    )
    months = years * 12 + months
    days = weeks * 7 + days
    seconds = hours * 3600 + minutes * 60 + seconds
    nanos = millis * 1_000_000 + micros * 1000 + nanos
    if is_exact:
        return build_exact_duration(int(months), int(days), int(seconds * NANOS_PER_SECOND + nanos))
    return build_approximate_duration(months, days, seconds, nanos)


def compute_average_seconds(months: int, days: int, seconds: int) -> int:
    return months * SECONDS_PER_MONTH + days * SECONDS_PER_DAY + seconds


def build_exact_duration(months: int = 0, days: int = 0, nanoseconds: int = 0) -> Duration:
    seconds, fraction = divmod(nanoseconds, NANOS_PER_SECOND)
    lengths = (
        months * SECONDS_PER_MONTH,
        days * SECONDS_PER_DAY,
        seconds,
        compute_average_seconds(months, days, seconds),
    )
    if min(lengths) < -_INT64_LIMIT or max(lengths) >= _INT64_LIMIT:
        raise CypherArgumentError(
            "Invalid value for duration, will cause overflow. "
            f"Value was months={months}, days={days}, seconds={seconds}, nanos={fraction}"
        )
    return Duration(months, days, seconds, fraction)


def build_approximate_duration(
    months: float, days: float, seconds: float, nanos: float
) -> Duration:
    """Build a duration from fractional amounts.

    The order of the floating-point operations reproduces Neo4j's rounding.
    """
    whole_months = _truncate_amount(months)
    days += _NANOS_PER_MONTH * (months - whole_months) / NANOS_PER_DAY
    whole_days = _truncate_amount(days)
    seconds += NANOS_PER_DAY * (days - whole_days) / NANOS_PER_SECOND
    whole_seconds = _truncate_amount(seconds)
    nanos += NANOS_PER_SECOND * (seconds - whole_seconds)
    return build_exact_duration(
        whole_months, whole_days, whole_seconds * NANOS_PER_SECOND + _truncate_amount(nanos)
    )


def _truncate_amount(amount: float) -> int:
    if amount != amount:
        return 0
    if abs(amount) > _INT64_LIMIT:
        raise CypherArithmeticError(f"long overflow: {amount} is too large for a duration")
    return min(int(amount), _INT64_LIMIT - 1)
