"""Aggregating functions. Each is a class, with one instance per group of rows.

`add` receives batches of the group's values in order, without nulls and after DISTINCT. Floats are
accumulated sequentially in Neo4j's order, so that results are bit-identical.
"""

import math
from collections.abc import Callable, Iterable
from copy import replace
from functools import partial, reduce
from operator import add

from boltproxy.cypher.functions.registry import function
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.values import Duration, Value, arithmetic
from boltproxy.values.arithmetic import MAX_INTEGER, MIN_INTEGER
from boltproxy.values.comparison import can_compare_natively, get_sort_key
from boltproxy.values.formatting import describe_value
from boltproxy.values.temporal.durations import build_approximate_duration
from boltproxy.values.temporal.gregorian import SECONDS_PER_DAY
from boltproxy.values.types import ANY, DURATION, FLOAT, INTEGER, LIST, NUMBER, NUMBER_TYPES

register_aggregate = partial(
    function, category="Aggregating", aggregate=True, null_in_null_out=False
)

_ANY_INPUT = [Field("input", ANY)]
_SUMMABLE_INPUT = [Field("input", NUMBER | DURATION)]
_PERCENTILE = Field("percentile", FLOAT)


@register_aggregate("count", _ANY_INPUT, INTEGER)
class Count:
    """The number of non-null values."""

    def __init__(self) -> None:
        self._count = 0

    def add_values(self, values: list[Value]) -> None:
        self._count += len(values)

    def get_result(self) -> int:
        return self._count


@register_aggregate("collect", _ANY_INPUT, LIST)
class Collect:
    """The non-null values, as a list."""

    def __init__(self) -> None:
        self._values: list[Value] = []

    def add_values(self, values: list[Value]) -> None:
        self._values += values

    def get_result(self) -> list[Value]:
        return self._values


@register_aggregate("min", _ANY_INPUT, ANY)
class Minimum:
    """The smallest non-null value, in ORDER BY order."""

    _select: Callable[..., Value] = min

    def __init__(self) -> None:
        self._extremum: Value = None

    def add_values(self, values: list[Value]) -> None:
        candidates = values if self._extremum is None else [self._extremum, *values]
        sort_key = None if can_compare_natively(candidates) else get_sort_key
        self._extremum = self._select(candidates, key=sort_key)

    def get_result(self) -> Value:
        return self._extremum


@register_aggregate("max", _ANY_INPUT, ANY)
class Maximum(Minimum):
    """The largest non-null value, in ORDER BY order."""

    _select = max


@register_aggregate("sum", _SUMMABLE_INPUT, NUMBER | DURATION)
class Sum:
    """The sum of numbers or of durations. A sum that overflows an integer becomes a float."""

    def __init__(self) -> None:
        self._total: Value = None

    def add_values(self, values: list[Value]) -> None:
        if self._total is None:
            self._total = Duration(0, 0, 0, 0) if type(values[0]) is Duration else 0
        if type(self._total) is Duration:
            _require_types("sum", values, (Duration,))
            self._total = reduce(arithmetic.add_values, values, self._total)
            return
        value_types = _require_types("sum", values, NUMBER_TYPES)
        if int not in value_types or abs(self._total) + sum(map(abs, values)) < MAX_INTEGER // 2:
            self._total = reduce(add, values, self._total)
        else:
            self._total = reduce(_add_with_float_fallback, values, self._total)

    def get_result(self) -> Value:
        return 0 if self._total is None else self._total


@register_aggregate("avg", _SUMMABLE_INPUT, NUMBER | DURATION)
class Average:
    """The mean of numbers or of durations."""

    def __init__(self) -> None:
        self._numbers = _RunningMean()
        self._durations: list[_RunningMean] = []  # of months, days, seconds and nanoseconds

    def add_values(self, values: list[Value]) -> None:
        if not self._numbers.count and not self._durations and type(values[0]) is Duration:
            self._durations = [_RunningMean() for _ in range(4)]
        if not self._durations:
            _require_types("avg", values, NUMBER_TYPES)
            self._numbers.add_values(values)
            return
        _require_types("avg", values, (Duration,))
        fields = (
            (duration.months, duration.days, duration.seconds, duration.nanoseconds)
            for duration in values
        )
        for mean, column in zip(self._durations, zip(*fields, strict=True), strict=True):
            mean.add_values(column)

    def get_result(self) -> Value:
        if self._durations:
            mean = build_approximate_duration(*(field.mean for field in self._durations))
            days = max(mean.seconds, 0) // SECONDS_PER_DAY
            return replace(
                mean, days=mean.days + days, seconds=mean.seconds - days * SECONDS_PER_DAY
            )
        return self._numbers.mean if self._numbers.count else None


@register_aggregate("stdev", [Field("input", FLOAT)], FLOAT)
class SampleStandardDeviation:
    """The sample standard deviation."""

    _delta_degrees_of_freedom = 1

    def __init__(self) -> None:
        self._count = 0
        self._mean = 0.0
        self._sum_of_squares = 0.0

    def add_values(self, values: list[Value]) -> None:
        _require_types("stdev", values, NUMBER_TYPES)
        for number in values:  # Welford's method
            self._count += 1
            deviation = number - self._mean
            self._mean += deviation / self._count
            self._sum_of_squares += deviation * (number - self._mean)

    def get_result(self) -> float:
        if self._count < 2:
            return 0.0
        variance = self._sum_of_squares / (self._count - self._delta_degrees_of_freedom)
        return math.sqrt(variance) if variance >= 0 else math.nan


@register_aggregate("stdevp", [Field("input", FLOAT)], FLOAT)
class PopulationStandardDeviation(SampleStandardDeviation):
    """The population standard deviation."""

    _delta_degrees_of_freedom = 0


@register_aggregate("percentileDisc", [Field("input", NUMBER), _PERCENTILE], NUMBER)
class DiscretePercentile:
    """The value at a percentile from 0 to 1, by the nearest-rank method."""

    def __init__(self) -> None:
        self._numbers: list[float] = []
        self._fraction = 0.0

    def add_values(self, values: list[Value], fraction: Value) -> None:
        _require_types("percentile", values, NUMBER_TYPES)
        if not self._numbers:
            _require_types("percentile", [fraction], NUMBER_TYPES)
            if not 0 <= fraction <= 1:
                raise CypherArgumentError(
                    f"Invalid percentile {fraction}: expected a number from 0.0 to 1.0"
                )
            self._fraction = fraction
        self._numbers += values

    def get_result(self) -> float | None:
        return (
            self._compute_percentile(sorted(self._numbers, key=get_sort_key))
            if self._numbers
            else None
        )

    def _compute_percentile(self, sorted_numbers: list[float]) -> float:
        return sorted_numbers[max(math.ceil(self._fraction * len(sorted_numbers)) - 1, 0)]


@register_aggregate("percentileCont", [Field("input", FLOAT), _PERCENTILE], FLOAT)
class ContinuousPercentile(DiscretePercentile):
    """The value at a percentile from 0 to 1, by linear interpolation."""

    def _compute_percentile(self, sorted_numbers: list[float]) -> float:
        position = self._fraction * (len(sorted_numbers) - 1)
        lower_index, upper_index = math.floor(position), math.ceil(position)
        if lower_index == upper_index:
            return sorted_numbers[lower_index]
        return sorted_numbers[lower_index] * (upper_index - position) + sorted_numbers[
            upper_index
        ] * (position - lower_index)


class _RunningMean:
    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0

    def add_values(self, numbers: Iterable[float]) -> None:
        count, mean = self.count, self.mean
        for number in numbers:
            count += 1
            mean += number if math.isinf(mean) else (number - mean) / count
        self.count, self.mean = count, mean


def _add_with_float_fallback(total: float, number: float) -> float:
    exact_sum = total + number
    return exact_sum if MIN_INTEGER <= exact_sum <= MAX_INTEGER else float(total) + float(number)


def _require_types(name: str, values: list[Value], allowed_types: tuple[type, ...]) -> set[type]:
    """Return the types of `values`. Raises `CypherTypeError` unless all are `allowed_types`."""
    value_types = set(map(type, values))
    if value_types.difference(allowed_types):
        invalid_value = next(value for value in values if type(value) not in allowed_types)
        expected = "a duration" if Duration in allowed_types else "a number"
        raise CypherTypeError(
            f"{name}() expected {expected}, but got {describe_value(invalid_value)}"
        )
    return value_types
