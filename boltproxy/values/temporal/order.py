"""Neo4j's sort order for values of one temporal type."""

from boltproxy.values.temporal.durations import compute_average_seconds
from boltproxy.values.temporal.gregorian import NANOS_PER_SECOND
from boltproxy.values.temporal.types import Date, DateTime, LocalDateTime, LocalTime, Temporal, Time


def get_temporal_sort_key(value: Temporal) -> tuple[int, ...]:
    """Return a key that sorts by instant, then offset (west first), then zone name.

    Only equal values have equal keys. Durations are not comparable with `<`, but ORDER BY sorts
    them by average length.
    """
    if isinstance(value, DateTime):
        return value.seconds, value.nanoseconds, value.offset, *(value.zone or "").encode()
    if isinstance(value, Date):
        return (value.days,)
    if isinstance(value, LocalDateTime):
        return value.seconds, value.nanoseconds
    if isinstance(value, LocalTime):
        return (value.nanoseconds,)
    if isinstance(value, Time):
        return value.nanoseconds - value.offset * NANOS_PER_SECOND, value.offset
    length = compute_average_seconds(value.months, value.days, value.seconds)
    return length, value.nanoseconds, value.months, value.days
