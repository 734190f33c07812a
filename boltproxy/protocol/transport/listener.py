"""Accept clients, and isolate the errors of each connection."""

import itertools
import logging
import socket
import ssl
from functools import partial
from typing import NamedTuple

import trio

from boltproxy.concurrency.watchdog import TimeSliceExceededError
from boltproxy.engine.interface import Engine
from boltproxy.protocol.bolt.connection import BoltConnection
from boltproxy.protocol.bolt.handler import BoltHandler, PeerInfo
from boltproxy.protocol.bolt.replies import SuccessCache
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.protocol.transport.connection_counts import LoadBalancingListener
from boltproxy.protocol.transport.connection_limits import ClientConnection, ConnectionRegistry
from boltproxy.protocol.transport.protocol_detection import open_channel
from boltproxy.session.login_rate_limit import LoginRateLimiter
from boltproxy.session.session import LOGIN_TIMEOUT_SECONDS, Session, SessionManager

logger = logging.getLogger(__name__)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def open_listeners(host: str, port: int) -> list[trio.socket.SocketType]:
    """Listen on each address of `host`. Raises `OSError` if `port` is in use."""
    return [listener.socket for listener in await trio.open_tcp_listeners(port, host=host)]


async def serve_bolt(
    listeners: list[trio.socket.SocketType],
    engine: Engine,
    tls: ssl.SSLContext | None,
    registry: ConnectionRegistry,
) -> None:
    """Serve until `registry` has drained, then close `listeners`.

    Cancellation rolls back open transactions. With `tls`, clients may use encrypted or unencrypted
    connections.
    """
    connection_numbers = itertools.count()
    manager = SessionManager(engine, LoginRateLimiter(registry.rejection_counts))
    success_cache: SuccessCache = {}

    async def serve_client(stream: trio.SocketStream) -> None:
        connection_id = f"bolt-{next(connection_numbers)}"
        try:
            with socket.socket(fileno=stream.socket.detach()) as sock:
                host, peer = _initialize_socket(sock, connection_id)
                with registry.register_connection(host) as client:
                    await _serve_connection(
                        Channel(sock), peer, client, tls, registry, manager, success_cache
                    )
        except* ClientDisconnectedError as errors:
            logger.debug("%s ended: %s", connection_id, str(errors.exceptions[0]))
        except* Exception, TimeSliceExceededError:
            logger.exception("%s ended with an unexpected error", connection_id)

    balanced_listeners = [
        LoadBalancingListener(listener, registry.connection_counts) for listener in listeners
    ]
    async with trio.open_nursery() as timer_nursery:
        timer_nursery.start_soon(manager.timer.run)
        async with trio.open_nursery() as handler_nursery:
            with registry.accept_scope:
                await trio.serve_listeners(
                    serve_client, balanced_listeners, handler_nursery=handler_nursery
                )
        timer_nursery.cancel_scope.cancel()


async def _serve_connection(
    channel: Channel,
    peer: PeerInfo,
    client: ClientConnection,
    tls: ssl.SSLContext | None,
    registry: ConnectionRegistry,
    manager: SessionManager,
    success_cache: SuccessCache,
) -> None:
    """Perform the handshake on `channel`, then serve `client` until it disconnects."""
    try:
        with trio.move_on_after(LOGIN_TIMEOUT_SECONDS) as handshake_scope:
            dialect = await open_channel(channel, tls, peer.server_address)
        if handshake_scope.cancelled_caught:
            raise ClientDisconnectedError(
                f"the client did not complete the handshake within {LOGIN_TIMEOUT_SECONDS} s"
            )
        session = Session(manager, client.host, partial(registry.mark_authenticated, client))
        handler = BoltHandler(
            session, dialect, peer, channel, registry.limits.max_message_bytes, success_cache
        )
        client.connection = BoltConnection(channel, handler, registry.message_budget)
        await client.connection.run()
    finally:
        await channel.aclose()


def _initialize_socket(sock: socket.socket, connection_id: str) -> tuple[str, PeerInfo]:
    try:
        # Without TCP keep-alive, an unreachable client would hold its locks indefinitely.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        host, port = sock.getpeername()[:2]
        return host, PeerInfo(
            connection_id, str(Address(host, port)), str(Address(*sock.getsockname()[:2]))
        )
    except OSError as error:
        raise ClientDisconnectedError(error) from None
