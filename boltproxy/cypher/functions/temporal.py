"""Functions that read the clock, and that build, truncate and subtract temporal values.

Neo4j implements these as user-defined functions, so most accept ANY and check types at runtime.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from boltproxy.cypher.functions.registry import function
from boltproxy.cypher.signatures import Field
from boltproxy.errors import StatusError
from boltproxy.status import Status
from boltproxy.values import Value, temporal, types
from boltproxy.values.formatting import describe_value
from boltproxy.values.temporal import Clock, DateTime, Duration, Instant, between
from boltproxy.values.temporal.construction import (
    build_instant_from_epoch_nanoseconds,
    build_instant_from_map,
    convert_instant,
)
from boltproxy.values.temporal.durations import build_duration_from_map
from boltproxy.values.temporal.fields import parse_zone_field
from boltproxy.values.temporal.gregorian import NANOS_PER_SECOND, check_range
from boltproxy.values.temporal.truncation import truncate_instant
from boltproxy.values.types import ANY, DURATION, INTEGER, MAP, NUMBER, STRING, CypherType

# Sentinel for an omitted argument, since null must return null. Neo4j's signatures show this text.
_OMITTED = "DEFAULT_TEMPORAL_ARGUMENT"

_register_temporal_function = partial(function, category="Temporal")


@dataclass(frozen=True, slots=True)
class _InstantFunctions:
    """The functions of one instant type, such as `date` and `date.*`."""

    name: str
    instant_class: type[Instant]
    returns: CypherType
    parse: Callable[[str], Instant]

    def register_functions(self) -> None:
        name, returns = self.name, self.returns
        source, zone = Field("input", ANY, _OMITTED), Field("timezone", ANY, _OMITTED)
        register_with_clock = partial(
            _register_temporal_function, returns=returns, needs_clock=True
        )
        register_with_clock(
            name, [source], description=f"The current {returns}, or one read from the input."
        )(self.build_instant)
        for clock_name, read_clock in _CLOCK_READERS.items():
            register_with_clock(
                f"{name}.{clock_name}",
                [zone],
                description=f"The current {returns} by the {clock_name} clock.",
                volatile=clock_name == "realtime",
            )(partial(self.get_current_instant, read_clock))
        register_with_clock(
            f"{name}.truncate",
            [Field("unit", STRING), source, Field("fields", MAP, None)],
            description=f"The {returns} at the start of the input's unit, with the fields set.",
            null_in_null_out=False,
        )(self.truncate_value)

    def build_instant(self, clock: Clock, source: Value) -> Instant:
        if source == _OMITTED:
            return self.get_current_instant(_CLOCK_READERS["statement"], clock, source)
        if isinstance(source, str):
            return self.parse(source)
        if isinstance(source, Instant):
            return convert_instant(self.instant_class, source)
        entries = _require_map(self.name, source)
        match [(key.lower(), value) for key, value in entries.items()]:
            case [("timezone", str(zone))]:
                return self.get_current_instant(_CLOCK_READERS["statement"], clock, zone)
        return build_instant_from_map(self.instant_class, entries)

    def get_current_instant(
        self, read_clock: Callable[[Clock], int], clock: Clock, zone: Value
    ) -> Instant:
        if not isinstance(zone, str):
            raise _build_invalid_call_error(self.name, zone)
        return build_instant_from_epoch_nanoseconds(
            self.instant_class, read_clock(clock), 0 if zone == _OMITTED else parse_zone_field(zone)
        )

    def truncate_value(self, clock: Clock, unit: Value, source: Value, fields: Value) -> Instant:
        if source == _OMITTED:
            source = self.build_instant(clock, source)
        if unit is None or not isinstance(source, Instant):
            raise _build_invalid_call_error(f"{self.name}.truncate", unit, source)
        return truncate_instant(self.instant_class, unit, source, fields or {})


# Neo4j records the start of a transaction or statement with millisecond precision.
_CLOCK_READERS: dict[str, Callable[[Clock], int]] = {
    "transaction": lambda clock: clock.transaction // 1_000_000 * 1_000_000,
    "statement": lambda clock: clock.statement // 1_000_000 * 1_000_000,
    "realtime": lambda _: time.time_ns(),
}

for _functions in (
    _InstantFunctions("date", temporal.Date, types.DATE, temporal.parse_date),
    _InstantFunctions("localtime", temporal.LocalTime, types.LOCAL_TIME, temporal.parse_local_time),
    _InstantFunctions("time", temporal.Time, types.ZONED_TIME, temporal.parse_time),
    _InstantFunctions(
        "localdatetime", temporal.LocalDateTime, types.LOCAL_DATETIME, temporal.parse_local_datetime
    ),
    _InstantFunctions("datetime", DateTime, types.ZONED_DATETIME, temporal.parse_datetime),
):
    _functions.register_functions()


@function("timestamp", [], INTEGER, needs_clock=True)
def get_timestamp(clock: Clock) -> int:
    """The milliseconds from the epoch to the start of the statement."""
    return clock.statement // 1_000_000


@_register_temporal_function(
    "datetime.fromepoch",
    [Field("seconds", NUMBER), Field("nanoseconds", NUMBER)],
    types.ZONED_DATETIME,
    null_in_null_out=False,
)
def convert_epoch_seconds(seconds: Value, nanoseconds: Value) -> Instant:
    """The instant this many seconds and nanoseconds after the epoch, in UTC."""
    if type(seconds) is not int or type(nanoseconds) is not int:
        raise _build_invalid_call_error("datetime.fromepoch", seconds, nanoseconds)
    return temporal.build_datetime_from_epoch_seconds(
        seconds, check_range("nanoseconds", nanoseconds, 0, NANOS_PER_SECOND - 1), 0
    )


@_register_temporal_function(
    "datetime.fromepochmillis",
    [Field("milliseconds", NUMBER)],
    types.ZONED_DATETIME,
    null_in_null_out=False,
)
def convert_epoch_milliseconds(milliseconds: Value) -> Instant:
    """The instant this many milliseconds after the epoch, in UTC."""
    if type(milliseconds) is not int:
        raise _build_invalid_call_error("datetime.fromepochmillis", milliseconds)
    return build_instant_from_epoch_nanoseconds(DateTime, milliseconds * 1_000_000, 0)


@_register_temporal_function("duration", [Field("input", ANY)], DURATION)
def build_duration(source: Value) -> Duration:
    """A duration from ISO 8601 text, or from a map of units to amounts."""
    if isinstance(source, str):
        return temporal.parse_duration(source)
    return build_duration_from_map(_require_map("duration", source))


def _compute_duration_between(
    name: str, measure: Callable[[Instant, Instant], Duration], start: Value, end: Value
) -> Duration:
    if not isinstance(start, Instant) or not isinstance(end, Instant):
        raise _build_invalid_call_error(name, start, end)
    return measure(start, end)


for _name, _body, _units in (
    ("duration.between", between.compute_duration_between, "months, days and seconds"),
    ("duration.inMonths", between.compute_duration_in_months, "whole months"),
    ("duration.inDays", between.compute_duration_in_days, "whole days"),
    ("duration.inSeconds", between.compute_duration_in_seconds, "seconds"),
):
    _register_temporal_function(
        _name,
        [Field("from", ANY), Field("to", ANY)],
        DURATION,
        description=f"The time from one instant to another, in {_units}.",
    )(partial(_compute_duration_between, _name, _body))


def _require_map(name: str, source: Value) -> dict[str, Value]:
    if not isinstance(source, dict):
        raise _build_invalid_call_error(name, source)
    return source


def _build_invalid_call_error(name: str, *arguments: Value) -> StatusError:
    actual = ", ".join(map(describe_value, arguments))
    return StatusError(
        f"Invalid call signature for {name}(): Provided input was [{actual}]",
        status=Status.PROCEDURE_CALL_FAILED,
    )
