"""The timestamps that a query uses as the current time."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Clock:
    """The start times of the transaction and the statement, in nanoseconds since the epoch."""

    transaction: int
    statement: int
