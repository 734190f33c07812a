"""Bolt framing: a message is a sequence of length-prefixed chunks, terminated by an empty chunk.

An empty chunk outside a message is a NOOP, which either peer may send as a keep-alive.
"""

from collections.abc import Iterator

from boltproxy.packstream.errors import MalformedInputError

NOOP = END_OF_MESSAGE = BLANK_HEADER = b"\x00\x00"
MAX_CHUNK_SIZE = 0xFFFF


def frame_message(out: bytearray, start: int) -> None:
    """Frame the message that follows the `BLANK_HEADER` at ``out[start]``, in place."""
    size = len(out) - start - 2
    if size <= 0xFF:
        out[start + 1] = size
    elif size <= MAX_CHUNK_SIZE:
        out[start : start + 2] = size.to_bytes(2)
    else:
        body = memoryview(out[start + 2 :])
        del out[start:]
        for offset in range(0, size, MAX_CHUNK_SIZE):
            chunk = body[offset : offset + MAX_CHUNK_SIZE]
            out += len(chunk).to_bytes(2)
            out += chunk
    out += END_OF_MESSAGE


class Dechunker:
    """Reassembles messages from a byte stream that may be split at any offset."""

    def __init__(self, max_message_size: int) -> None:
        self.max_message_size = max_message_size
        self._buffer = b""
        self._message = bytearray()

    @property
    def partial_message_size(self) -> int:
        """The number of bytes of the next message that have been reassembled."""
        return len(self._message)

    def clear(self) -> None:
        self._buffer = b""
        self._message.clear()

    def feed_bytes(self, data: bytes) -> None:
        self._buffer += data

    def iter_messages(self) -> Iterator[bytes]:
        """Yield each complete message.

        Raises `MalformedInputError` at a message above `max_message_size` and keeps its offset, so
        the caller can increase the limit and resume.
        """
        data, message, start = self._buffer, self._message, 0
        length = len(data)
        try:
            while start + 2 <= length:
                size = data[start] << 8 | data[start + 1]
                if len(message) + size > self.max_message_size:
                    raise MalformedInputError(
                        f"A message is larger than the limit of {self.max_message_size:,} bytes. "
                        "Send smaller batches; --max-message sets the limit for authenticated "
                        "clients."
                    )
                end = start + 2 + size
                if end > length:
                    return
                chunk, start = data[start + 2 : end], end
                if size and not message and data.startswith(END_OF_MESSAGE, end):
                    start += 2
                    yield chunk
                elif size:
                    message += chunk
                elif message:
                    complete_message = bytes(message)
                    message.clear()
                    yield complete_message
        finally:
            self._buffer = data[start:]
