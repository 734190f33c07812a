"""Dates, times and durations with Neo4j's range, precision and semantics.

The default time zone is UTC.
"""

from boltproxy.values.temporal.arithmetic import (
    add_temporal,
    divide_duration,
    multiply_duration,
    subtract_temporal,
)
from boltproxy.values.temporal.clock import Clock
from boltproxy.values.temporal.components import get_component
from boltproxy.values.temporal.duration_parsing import parse_duration
from boltproxy.values.temporal.order import get_temporal_sort_key
from boltproxy.values.temporal.parsing import (
    parse_date,
    parse_datetime,
    parse_local_datetime,
    parse_local_time,
    parse_time,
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
from boltproxy.values.temporal.zones import (
    build_datetime_from_epoch_seconds,
    build_datetime_from_local_seconds,
)

__all__ = [
    "Clock",
    "Date",
    "DateTime",
    "Duration",
    "Instant",
    "LocalDateTime",
    "LocalTime",
    "Temporal",
    "Time",
    "add_temporal",
    "build_datetime_from_epoch_seconds",
    "build_datetime_from_local_seconds",
    "divide_duration",
    "get_component",
    "get_temporal_sort_key",
    "multiply_duration",
    "parse_date",
    "parse_datetime",
    "parse_duration",
    "parse_local_datetime",
    "parse_local_time",
    "parse_time",
    "subtract_temporal",
]
