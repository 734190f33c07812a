"""Limit the total memory of large messages across all connections of a process.

A message that exceeds the budget is rejected. Waiting could deadlock, because the connections that
use the budget may be waiting for the sender's locks.
"""

from boltproxy.errors import StatusError
from boltproxy.status import Status

UNMETERED_BYTES = 2**20  # per connection


class MessageBudgetExceededError(StatusError):
    status = Status.OUT_OF_MEMORY

    def __init__(self, available_bytes: int) -> None:
        super().__init__(
            f"Message exceeds the {available_bytes:,} bytes available in the shared message "
            "buffer. Retry, reduce the batch size, or increase --max-message."
        )


class MessageBudget:
    def __init__(self, capacity_bytes: int) -> None:
        self.available_bytes = capacity_bytes
        self._reservations: dict[object, int] = {}

    def reserve_bytes(self, owner: object, byte_count: int) -> None:
        """Set the reservation of `owner` to `byte_count`, replacing its previous one."""
        self.available_bytes += self._reservations.pop(owner, 0)
        if byte_count > UNMETERED_BYTES:
            self._reservations[owner] = byte_count
            self.available_bytes -= byte_count
