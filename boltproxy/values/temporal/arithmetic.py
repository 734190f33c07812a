"""Cypher's operators on temporal values. Each returns NotImplemented for other operands."""

import math
from collections.abc import Callable
from typing import Any

from boltproxy.errors import CypherArgumentError, CypherArithmeticError
from boltproxy.values.temporal.decomposition import (
    build_local_datetime,
    build_zoned_datetime,
    get_epoch_day,
    get_time_of_day,
)
from boltproxy.values.temporal.durations import build_approximate_duration, build_exact_duration
from boltproxy.values.temporal.gregorian import (
    NANOS_PER_DAY,
    NANOS_PER_SECOND,
    SECONDS_PER_DAY,
    add_months,
    truncate_divmod,
    validate_epoch_day,
)
from boltproxy.values.temporal.types import (
    Date,
    DateTime,
    Duration,
    Instant,
    LocalDateTime,
    LocalTime,
    Temporal,
    Time,
)
from boltproxy.values.temporal.zones import build_datetime_from_epoch_seconds, get_zone


def add_temporal(left: object, right: object) -> Any:
    if isinstance(right, Duration) and isinstance(left, Temporal):
        return _add_duration(left, right, 1)
    if isinstance(left, Duration) and isinstance(right, Instant):
        return _add_duration(right, left, 1)
    return NotImplemented


def subtract_temporal(left: object, right: object) -> Any:
    if isinstance(right, Duration) and isinstance(left, Temporal):
        return _add_duration(left, right, -1)
    return NotImplemented


def multiply_duration(left: Any, right: Any) -> Any:
    if type(right) is Duration:
        left, right = right, left
    if type(left) is not Duration:
        return NotImplemented
    if type(right) is int:
        return build_exact_duration(
            left.months * right, left.days * right, left.clock_nanoseconds * right
        )
    if type(right) is float:
        return _scale_duration(left, lambda amount: amount * right)
    return NotImplemented


def divide_duration(left: Any, right: Any) -> Any:
    if type(left) is not Duration or type(right) not in (int, float):
        return NotImplemented
    if right == 0:
        if type(right) is int:
            raise CypherArithmeticError("/ by zero")
        return multiply_duration(left, math.copysign(math.inf, right))
    return _scale_duration(left, lambda amount: amount / right)


def _scale_duration(duration: Duration, scale: Callable[[float], float]) -> Duration:
    amounts = duration.months, duration.days, duration.seconds, duration.nanoseconds
    try:
        return build_approximate_duration(*(scale(float(amount)) for amount in amounts))
    except CypherArithmeticError as error:
        raise CypherArgumentError(error.message) from None


def _add_duration(value: Temporal, duration: Duration, sign: int) -> Temporal:
    months, days, nanoseconds = (
        sign * duration.months,
        sign * duration.days,
        sign * duration.clock_nanoseconds,
    )
    if isinstance(value, Duration):
        return build_exact_duration(
            value.months + months, value.days + days, value.clock_nanoseconds + nanoseconds
        )
    if isinstance(value, LocalTime):
        return LocalTime((value.nanoseconds + nanoseconds) % NANOS_PER_DAY)
    if isinstance(value, Time):
        return Time((value.nanoseconds + nanoseconds) % NANOS_PER_DAY, value.offset)
    try:
        if isinstance(value, DateTime):
            return _add_to_datetime(value, months, days, nanoseconds)
        day = validate_epoch_day(add_months(get_epoch_day(value), months)) + days
        if isinstance(value, LocalDateTime):
            return build_local_datetime(
                validate_epoch_day(day), get_time_of_day(value) + nanoseconds
            )
        return Date(
            validate_epoch_day(day + sign * truncate_divmod(duration.seconds, SECONDS_PER_DAY)[0])
        )
    except CypherArgumentError as error:
        raise CypherArithmeticError(error.message) from None


def _add_to_datetime(value: DateTime, months: int, days: int, nanoseconds: int) -> DateTime:
    """Add `months` and then `days` in local time, then `nanoseconds` as elapsed time."""
    zone = get_zone(value)
    if months:
        day = add_months(get_epoch_day(value), months)
        value = build_zoned_datetime(day, get_time_of_day(value), zone, value.offset)
    if days:
        value = build_zoned_datetime(
            get_epoch_day(value) + days, get_time_of_day(value), zone, value.offset
        )
    seconds, fraction = divmod(value.nanoseconds + nanoseconds, NANOS_PER_SECOND)
    return build_datetime_from_epoch_seconds(value.seconds + seconds, fraction, zone)
