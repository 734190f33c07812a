"""Track client connections, enforce their limits, and drain them on shutdown.

Unauthenticated connections have a separate limit, so that they cannot use up the slots of
authenticated ones. Above that limit, the oldest one from the host that has the most is evicted.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import trio

from boltproxy.errors import StatusError
from boltproxy.protocol.bolt.connection import BoltConnection
from boltproxy.protocol.transport.connection_counts import ConnectionCounts
from boltproxy.protocol.transport.message_budget import MessageBudget
from boltproxy.session.login_rate_limit import RejectionReason
from boltproxy.status import Status

MAX_UNAUTHENTICATED_CONNECTIONS = 1000
_MAX_CONCURRENT_FULL_SIZE_MESSAGES = 2


class ConnectionLimits(NamedTuple):
    max_connections: int = 2000  # authenticated only
    max_message_mb: int = 256

    @property
    def max_message_bytes(self) -> int:
        return self.max_message_mb * 2**20


@dataclass(slots=True, eq=False)
class ClientConnection:
    """The state of one accepted socket."""

    host: str
    cancel_scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    connection: BoltConnection | None = None  # set after the handshake


class ConnectionRegistry:
    """The client connections of one worker, with their limits."""

    def __init__(
        self, limits: ConnectionLimits, connection_counts: ConnectionCounts | None = None
    ) -> None:
        self.connection_counts = connection_counts or ConnectionCounts()
        self.limits = limits
        self.message_budget = MessageBudget(
            _MAX_CONCURRENT_FULL_SIZE_MESSAGES * limits.max_message_bytes
        )
        self.accept_scope = trio.CancelScope()
        self.rejection_counts = dict.fromkeys(RejectionReason, 0)
        self._unauthenticated: dict[ClientConnection, None] = {}  # oldest first
        self._authenticated: set[ClientConnection] = set()

    def __len__(self) -> int:
        return len(self._unauthenticated) + len(self._authenticated)

    @property
    def is_draining(self) -> bool:
        return self.accept_scope.cancel_called

    def count_open_transactions(self) -> int:
        return sum(
            client.connection.session.in_transaction
            for client in self._authenticated
            if client.connection
        )

    def drain(self) -> None:
        """Stop accepting, and close each connection as soon as it has no open transaction."""
        self.accept_scope.cancel()
        for client in self._unauthenticated:
            client.cancel_scope.cancel()
        for client in self._authenticated:
            assert client.connection is not None
            client.connection.close_when_idle()

    @contextmanager
    def register_connection(self, host: str) -> Iterator[ClientConnection]:
        """Register a connection from `host` for the duration of the block.

        The block is cancelled if the connection is evicted or the server drains before it
        authenticates.
        """
        client = ClientConnection(host)
        self._unauthenticated[client] = None
        if self.is_draining:
            client.cancel_scope.cancel()
        elif len(self._unauthenticated) > MAX_UNAUTHENTICATED_CONNECTIONS:
            self._evict_unauthenticated_connection()
        self._publish_counts()
        try:
            with client.cancel_scope:
                yield client
        finally:
            self._unauthenticated.pop(client, None)
            self._authenticated.discard(client)
            self._publish_counts()

    def mark_authenticated(self, client: ClientConnection) -> None:
        """Count `client` as authenticated, or raise an error if `max_connections` is reached."""
        if client not in self._unauthenticated:
            return
        if sum(self.connection_counts.authenticated) >= self.limits.max_connections:
            self.rejection_counts[RejectionReason.CONNECTION_LIMIT] += 1
            raise StatusError(
                f"The server has reached its limit of {self.limits.max_connections:,} connections. "
                "Close unused connections or increase --max-connections.",
                status=Status.NO_THREADS_AVAILABLE,
            )
        del self._unauthenticated[client]
        self._authenticated.add(client)
        self._publish_counts()

    def _publish_counts(self) -> None:
        self.connection_counts.update(len(self), len(self._authenticated))

    def _evict_unauthenticated_connection(self) -> None:
        ((busiest_host, _),) = Counter(
            candidate.host for candidate in self._unauthenticated
        ).most_common(1)
        oldest = next(
            candidate for candidate in self._unauthenticated if candidate.host == busiest_host
        )
        del self._unauthenticated[oldest]
        oldest.cancel_scope.cancel()
        self.rejection_counts[RejectionReason.UNAUTHENTICATED_LIMIT] += 1
