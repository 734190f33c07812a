"""The six temporal types, with nanosecond precision and the fields of their Bolt structures.

`str` implements Cypher's `toString`, and `==` Cypher's equality: the same instant in two zones is
two distinct values. The constructors do not validate. A `Struct` is several times faster to
construct than a frozen dataclass.
"""

from msgspec import Struct

from boltproxy.values.temporal.formatting import (
    format_date,
    format_datetime,
    format_duration,
    format_offset,
    format_time,
)
from boltproxy.values.temporal.gregorian import NANOS_PER_SECOND


class Date(Struct, frozen=True, gc=False):
    days: int  # since 1970-01-01

    def __str__(self) -> str:
        return format_date(self.days)


class LocalTime(Struct, frozen=True, gc=False):
    nanoseconds: int  # since midnight

    def __str__(self) -> str:
        return format_time(self.nanoseconds)


class Time(Struct, frozen=True, gc=False):
    nanoseconds: int  # since local midnight
    offset: int  # seconds east of UTC

    def __str__(self) -> str:
        return format_time(self.nanoseconds) + format_offset(self.offset)


class LocalDateTime(Struct, frozen=True, gc=False):
    seconds: int  # since 1970-01-01T00:00
    nanoseconds: int

    def __str__(self) -> str:
        return format_datetime(self.seconds, self.nanoseconds)


class DateTime(Struct, frozen=True, gc=False):
    seconds: int  # since the epoch, in UTC
    nanoseconds: int
    offset: int  # seconds east of UTC, at that instant
    zone: str | None = None

    def __str__(self) -> str:
        local = format_datetime(self.seconds + self.offset, self.nanoseconds)
        return local + format_offset(self.offset) + (f"[{self.zone}]" if self.zone else "")


class Duration(Struct, frozen=True, gc=False):
    months: int
    days: int
    seconds: int
    nanoseconds: int  # 0 to 999,999,999, regardless of the sign of `seconds`

    @property
    def clock_nanoseconds(self) -> int:
        """The sum of `seconds` and `nanoseconds`, in nanoseconds."""
        return self.seconds * NANOS_PER_SECOND + self.nanoseconds

    def __str__(self) -> str:
        return format_duration(self.months, self.days, self.clock_nanoseconds)


Instant = Date | LocalTime | Time | LocalDateTime | DateTime
Temporal = Instant | Duration
