"""A client socket as a byte stream, with optional TLS and WebSocket layers.

This uses a raw non-blocking socket, because trio's streams yield to the scheduler on every call,
which doubles the latency of a small query. Writes append to a buffer, so cancellation never leaves
a partial message on the wire.
"""

import socket
from contextlib import suppress
from typing import Protocol

import trio

_RECEIVE_BUFFER_BYTES = 64 * 1024
_HIGH_WATER_MARK_BYTES = 64 * 1024
_LINGER_SECONDS = 1
_MAX_LINGER_SECONDS = 30  # for a client that reads only after it has sent its whole message


class ClientDisconnectedError(Exception):
    """The client disconnected, or the connection cannot continue."""


class TransportLayer(Protocol):
    """A sans-I/O protocol that carries Bolt. Raises `ClientDisconnectedError` when it closes."""

    def unwrap(self, data: bytes) -> bytes:
        """Decode `data` and return the payload bytes that it completes."""

    def wrap(self, payload: bytes) -> bytes:
        """Return the layer's pending control bytes, followed by the encoded `payload`."""


class Channel:
    """A buffered byte stream that owns its socket. One task may receive while another drains."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.outgoing = bytearray()
        self._socket = sock
        self._layers: list[TransportLayer] = []  # outermost first
        self._read_buffer = b""
        self._send_buffer = bytearray()

    @property
    def is_buffer_full(self) -> bool:
        """Whether the caller must `drain` before writing more."""
        return len(self.outgoing) + len(self._send_buffer) >= _HIGH_WATER_MARK_BYTES

    def add_layer(self, layer: TransportLayer) -> None:
        """Apply `layer` to all unread input and all future output."""
        self._layers.append(layer)
        self._read_buffer = layer.unwrap(self._read_buffer)

    async def peek(self, size: int) -> bytes:
        """Return the next `size` bytes without consuming them.

        Only for the handshake, which is half-duplex.
        """
        while len(self._read_buffer) < size:
            await self.drain()
            self._read_buffer += await self._receive_from_socket()
        return self._read_buffer[:size]

    async def read(self, size: int) -> bytes:
        data = await self.peek(size)
        self._read_buffer = self._read_buffer[size:]
        return data

    async def read_available(self) -> bytes:
        await self.peek(1)
        return await self.receive()

    async def receive(self) -> bytes:
        """Return the next payload bytes, which are empty if the layers consumed all input."""
        if self._read_buffer:
            data, self._read_buffer = self._read_buffer, b""
            return data
        data = await self._receive_from_socket()
        if self._layers and not data:
            self.try_flush()  # a layer may have a pending response, such as a pong
        return data

    async def _receive_from_socket(self) -> bytes:
        await trio.lowlevel.wait_readable(self._socket)
        try:
            data = self._socket.recv(_RECEIVE_BUFFER_BYTES)
        except BlockingIOError:
            return b""
        except OSError as error:
            raise ClientDisconnectedError(error) from None
        if not data:
            raise ClientDisconnectedError("the client closed the connection")
        for layer in self._layers:
            data = layer.unwrap(data)
        return data

    def try_flush(self) -> bool:
        """Send buffered output without blocking, and return whether all of it was sent."""
        if self._send_buffer and not self._try_send():
            return False
        if self._layers:
            data = bytes(self.outgoing)
            for layer in reversed(self._layers):
                data = layer.wrap(data)
            self._send_buffer += data
        else:
            self._send_buffer += self.outgoing
        self.outgoing.clear()
        return not self._send_buffer or self._try_send()

    def _try_send(self) -> bool:
        try:
            del self._send_buffer[: self._socket.send(self._send_buffer)]
        except BlockingIOError:
            return False
        except OSError as error:
            raise ClientDisconnectedError(error) from None
        return not self._send_buffer

    async def drain(self) -> None:
        """Send all buffered output. This is a checkpoint only if the socket would block."""
        while not self.try_flush():
            await trio.lowlevel.wait_writable(self._socket)

    async def aclose(self) -> None:
        """Flush the output, then wait for the client to disconnect.

        Closing a socket that has unread input may discard the output.
        """
        with (
            self._socket,
            trio.move_on_after(_MAX_LINGER_SECONDS),
            trio.move_on_after(_LINGER_SECONDS) as idle_scope,
            suppress(ClientDisconnectedError, OSError),
        ):
            await self.drain()
            self._socket.shutdown(socket.SHUT_WR)
            self._layers.clear()
            while True:
                await self._receive_from_socket()
                idle_scope.relative_deadline = _LINGER_SECONDS
