"""The tasks of one Bolt connection: a worker, a read-ahead task and a keep-alive timer.

Reading ahead lets RESET, GOODBYE or a disconnect cancel a query. It starts only after
`READ_AHEAD_SECONDS` of execution. Until then the worker reads the socket itself, which saves a task
switch per small query. Responses are flushed when the request queue is empty, so the responses to
pipelined requests share one write.
"""

from collections import deque

import trio
from trio.lowlevel import ParkingLot

from boltproxy.errors import StatusError
from boltproxy.packstream import NOOP, Dechunker, MalformedInputError
from boltproxy.protocol.bolt.handler import BoltHandler
from boltproxy.protocol.bolt.replies import RECEIVE_TIMEOUT_SECONDS
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.protocol.transport.message_budget import (
    UNMETERED_BYTES,
    MessageBudget,
    MessageBudgetExceededError,
)

# Above either limit, reading pauses until the worker consumes queued messages.
MAX_QUEUED_BYTES = 1024 * 1024
MAX_QUEUED_MESSAGES = 4096

READ_AHEAD_SECONDS = 0.1  # polling interval of each busy connection's read-ahead task
KEEP_ALIVE_SECONDS = RECEIVE_TIMEOUT_SECONDS / 4


class BoltConnection:
    def __init__(
        self, channel: Channel, handler: BoltHandler, message_budget: MessageBudget
    ) -> None:
        self._channel = channel
        self._handler = handler
        self.session = handler.session
        self._message_budget = message_budget
        self._dechunker = Dechunker(handler.max_message_size)
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._bytes_in_use = 0  # size of the last large message, whose parameters a PULL needs
        self._is_oversized = False  # the next message exceeded the limit when it arrived
        self._is_executing = False
        self._is_worker_reading = False  # the worker is waiting on the socket
        self._is_reading_ahead = False  # the read-ahead task is waiting on the socket
        self._is_closing = False
        # Parking lots need no checkpoint or allocation, in contrast to trio channels and events.
        self._message_waiters = ParkingLot()
        self._read_ahead_waiters = ParkingLot()

    def close_when_idle(self) -> None:
        """Close once no request is pending and no transaction is open, so that a retry is safe."""
        self._is_closing = True
        if self._is_worker_reading and not self.session.in_transaction:
            self.session.interrupt()
        self._message_waiters.unpark()

    async def run(self) -> None:
        """Serve the client until either side disconnects, then roll back any open transaction."""
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._read_ahead)
                nursery.start_soon(self._send_keep_alives)
                await self._process_requests()
                nursery.cancel_scope.cancel()
        finally:
            self._queue.clear()  # free memory now, because the socket may linger
            self._dechunker.clear()
            self._message_budget.reserve_bytes(self, 0)
            await self._handler.aclose()

    async def _process_requests(self) -> None:
        while not self._handler.is_defunct:
            try:
                async with self.session.interruptible():
                    await self._process_until_interrupted()
            except StatusError as cause:
                if not self.session.is_interrupted:
                    raise
                await self._handler.handle_interruption(cause)
                self._is_executing = False

    async def _process_until_interrupted(self) -> None:
        handler, queue = self._handler, self._queue
        while True:
            if queue and not self._channel.is_buffer_full:
                self._queued_bytes -= (size := len(queue[0]))
                if size > UNMETERED_BYTES:
                    self._bytes_in_use = size
                self._is_executing = True
                await handler.handle_message(queue.popleft())
                self._is_executing = False
            else:
                await self._send_and_wait()
            if self.session.is_interrupted or handler.is_defunct:
                return

    async def _send_and_wait(self) -> None:
        await self._channel.drain()
        if self._bytes_in_use and not self._queue:
            self._bytes_in_use = 0
            self._update_reservation()
        if self._queue:
            await trio.lowlevel.checkpoint()
        elif self._is_closing and not self.session.in_transaction:
            raise ClientDisconnectedError("the server is stopping")
        elif self._is_oversized:
            # The limit is final only now, because a queued login would have increased it.
            if error := self._enqueue_messages(b""):
                self._handler.send_failure(error)
                await self._channel.drain()
                raise ClientDisconnectedError(error)
        elif self._is_reading_ahead:
            await self._message_waiters.park()
        else:
            self._is_worker_reading = True
            try:
                self._enqueue_messages(await self._channel.receive())
            finally:
                self._is_worker_reading = False
                if self._read_ahead_waiters:
                    self._read_ahead_waiters.unpark()

    async def _read_ahead(self) -> None:
        while True:
            if self._is_worker_reading:
                await self._read_ahead_waiters.park()
            await trio.sleep(READ_AHEAD_SECONDS)
            while not self._is_worker_reading and self._has_queue_capacity():
                self._is_reading_ahead = True
                self._enqueue_messages(await self._channel.receive())
                self._is_reading_ahead = False
                if self._message_waiters.unpark():
                    break

    def _has_queue_capacity(self) -> bool:
        is_full = self._queued_bytes > MAX_QUEUED_BYTES or len(self._queue) > MAX_QUEUED_MESSAGES
        return not (is_full or self._is_oversized)

    def _enqueue_messages(self, data: bytes) -> StatusError | None:
        """Queue the messages that `data` completes.

        Stops at the first oversized message and returns its error.
        """
        dechunker, handler = self._dechunker, self._handler
        dechunker.feed_bytes(data)
        available_bytes = max(
            self._message_budget.available_bytes + dechunker.partial_message_size, UNMETERED_BYTES
        )
        dechunker.max_message_size = min(available_bytes, handler.max_message_size)
        try:
            for message in dechunker.iter_messages():
                handler.handle_out_of_band(message)
                self._queue.append(message)
                self._queued_bytes += len(message)
        except MalformedInputError as error:
            self._is_oversized = True
            return (
                MessageBudgetExceededError(available_bytes)
                if available_bytes < handler.max_message_size
                else error
            )
        finally:
            self._update_reservation()
        self._is_oversized = False
        return None

    def _update_reservation(self) -> None:
        reserved_bytes = (
            self._dechunker.partial_message_size + self._queued_bytes + self._bytes_in_use
        )
        self._message_budget.reserve_bytes(self, reserved_bytes)

    async def _send_keep_alives(self) -> None:
        while True:
            await trio.sleep(KEEP_ALIVE_SECONDS)
            if self._is_executing and self._channel.try_flush():
                self._channel.outgoing += NOOP
                self._channel.try_flush()
