"""Detect from a connection's first bytes whether it uses TLS, WebSocket, both or neither."""

import ssl

from boltproxy.protocol.bolt.handshake import negotiate_version
from boltproxy.protocol.bolt.versions import BoltDialect
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.protocol.transport.tls import TlsLayer

_TLS_HANDSHAKE = b"\x16"
_HTTP_REQUEST = b"GET "


async def open_channel(
    channel: Channel, tls: ssl.SSLContext | None, local_address: str
) -> BoltDialect:
    """Add the layers that the client requests to `channel`, then negotiate the Bolt version."""
    if await channel.peek(1) == _TLS_HANDSHAKE:
        if tls is None:
            raise ClientDisconnectedError(
                "the client requested TLS, but the server has no certificate"
            )
        channel.add_layer(TlsLayer(tls))
    if await channel.peek(4) == _HTTP_REQUEST:
        # Imported lazily to reduce startup time.
        from boltproxy.protocol.transport.websocket import upgrade_to_websocket

        await upgrade_to_websocket(channel, local_address)
    return await negotiate_version(channel)
