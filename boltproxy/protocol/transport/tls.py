"""The TLS layer of a channel, built on `ssl.MemoryBIO`."""

import ssl

from boltproxy.protocol.transport.channel import ClientDisconnectedError

_TLS_RECORD_BYTES = 16 * 1024


class TlsLayer:
    def __init__(self, context: ssl.SSLContext) -> None:
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def unwrap(self, data: bytes) -> bytes:
        self._incoming.write(data)
        chunks = []
        try:
            while chunk := self._tls.read(_TLS_RECORD_BYTES):  # reading also drives the handshake
                chunks.append(chunk)
        except ssl.SSLWantReadError:
            return b"".join(chunks)
        except ssl.SSLError as error:
            raise ClientDisconnectedError(error) from None
        raise ClientDisconnectedError("the client closed the TLS session")

    def wrap(self, payload: bytes) -> bytes:
        try:
            if payload:
                self._tls.write(payload)
        except ssl.SSLError as error:
            raise ClientDisconnectedError(error) from None
        return self._outgoing.read()
