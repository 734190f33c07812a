"""The log through which workers publish changes to users, databases and limits.

It is an anonymous file to which all workers append. An event is published before the client
receives the commit response, and each worker reads the log before a login or a transaction, so no
later request can miss an event.
"""

import os
import tempfile
from enum import Enum, auto
from typing import NamedTuple

import msgspec


class InvalidationKind(Enum):
    PASSWORD_CHANGED = auto()
    USER_DROPPED = auto()
    DATABASE_DROP_PENDING = auto()  # its open transactions would block the drop
    DATABASE_REPLACED = auto()  # also created or dropped
    LIMITS_CHANGED = auto()


class InvalidationEvent(NamedTuple):
    kind: InvalidationKind
    name: str = ""


_LINE_DECODER = msgspec.json.Decoder(tuple[int, InvalidationEvent])


class InvalidationLog:
    """An append-only file of events. Create it before the workers are forked."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (never closed)
        self._offset = 0

    def publish_event(self, event: InvalidationEvent) -> None:
        self._file.write(msgspec.json.encode((os.getpid(), event)) + b"\n")

    def read_new_events(self) -> list[InvalidationEvent]:
        """Return the events that other processes have published since the last call."""
        descriptor = self._file.fileno()
        if not (unread_bytes := os.fstat(descriptor).st_size - self._offset):
            return []
        lines, newline, _ = os.pread(descriptor, unread_bytes, self._offset).rpartition(b"\n")
        self._offset += len(lines + newline)
        return [
            event
            for publisher_pid, event in _LINE_DECODER.decode_lines(lines)
            if publisher_pid != os.getpid()
        ]
