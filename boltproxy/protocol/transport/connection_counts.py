"""Count connections across the workers that share a port, for limits and load balancing."""

from collections.abc import MutableSequence
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import RawArray
from typing import cast

import trio

_YIELD_SECONDS = 0.005


@dataclass(frozen=True, slots=True)
class ConnectionCounts:
    """Per-worker connection counts. Each worker writes only its own index, so no lock is needed."""

    connected: MutableSequence[int] = field(default_factory=lambda: [0])
    authenticated: MutableSequence[int] = field(default_factory=lambda: [0])
    worker_index: int = 0

    @classmethod
    def create_shared_counts(cls, worker_count: int) -> ConnectionCounts:
        """Allocate counts in shared memory. Call this before forking the workers."""
        connected, authenticated = (cast(list[int], RawArray("q", worker_count)) for _ in range(2))
        return cls(connected, authenticated)

    def update(self, connected: int, authenticated: int) -> None:
        self.connected[self.worker_index], self.authenticated[self.worker_index] = (
            connected,
            authenticated,
        )


class LoadBalancingListener(trio.abc.Listener[trio.SocketStream]):
    """A listener that lets workers with fewer connections accept first.

    Drivers keep connections open, so the worker that wakes fastest would otherwise get all the
    load.
    """

    def __init__(self, socket: trio.socket.SocketType, counts: ConnectionCounts) -> None:
        self._listener = trio.SocketListener(socket)
        self._counts = counts

    async def accept(self) -> trio.SocketStream:
        connected, worker_index = self._counts.connected, self._counts.worker_index
        while True:
            await trio.lowlevel.wait_readable(self._listener.socket)
            if connected[worker_index] > min(connected):
                await trio.sleep(_YIELD_SECONDS)
            with trio.move_on_after(_YIELD_SECONDS):  # another worker may have accepted it
                return await self._listener.accept()

    async def aclose(self) -> None:
        await self._listener.aclose()
