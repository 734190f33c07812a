"""Fuzz a client connection from its first byte: HTTP, WebSocket, handshake and requests."""

import logging
import socket

import trio
from trio.testing import wait_all_tasks_blocked

from boltproxy.protocol.bolt.handler import PeerInfo
from boltproxy.protocol.transport import websocket  # noqa: F401 (the server imports it too late to be instrumented)
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.protocol.transport.connection_limits import ConnectionLimits, ConnectionRegistry
from boltproxy.protocol.transport.listener import _serve_connection
from tests.protocol.scripts import (
    COMMIT,
    LOGOFF,
    RESET,
    ROLLBACK,
    ROUTE,
    build_begin,
    build_discard,
    build_pull,
    build_run,
)
from tests.support import fake_engine
from tests.support.bolt import MAGIC, MANIFEST, build_login_messages, encode_messages

_OPTIONS = {
    "db": "neo4j",
    "mode": "r",
    "tx_timeout": 9000,
    "tx_metadata": {"a": 1},
    "bookmarks": ["b"],
    "imp_user": "u",
    "notifications_minimum_severity": "OFF",
    "notifications_disabled_classifications": ["HINT"],
}
_REQUESTS = [
    *(
        build_run(query)
        for query in (
            fake_engine.PATH_QUERY,
            fake_engine.UNKNOWN_LABEL_QUERY,
            fake_engine.INVALID_QUERY,
        )
    ),
    *(
        build_run(query)
        for query in (fake_engine.BLOCK_ON_FETCH_QUERY, fake_engine.DIVIDE_BY_ZERO_QUERY)
    ),
    build_run(fake_engine.RETURN_ONE_QUERY, {"x": [1.5]}, **_OPTIONS),
    *(
        build_begin(**_OPTIONS),
        build_pull(),
        build_pull(1, qid=0),
        build_discard(),
        ("TELEMETRY", 1),
        ("GOODBYE",),
    ),
    *(COMMIT, ROLLBACK, RESET, ROUTE, LOGOFF, *build_login_messages((5, 8), fake_engine.AUTH)),
]
_UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Protocol: a\r\nSec-WebSocket-Extensions: b\r\n\r\n"
)


def _build_handshake(version):
    version_bytes = bytes((0, 0, *reversed(version)))
    offers = (
        MANIFEST + bytes(12) + version_bytes + b"\0"
        if version >= (6, 0)
        else version_bytes + bytes(12)
    )
    hello = {"routing": {"address": "a:1"}, "patch_bolt": ["utc"]}
    return (
        MAGIC + offers + encode_messages(*build_login_messages(version, fake_engine.AUTH, **hello))
    )


def _build_websocket_frame(opcode, payload):
    size = len(payload)
    length = bytes((0x80 + size,)) if size < 126 else b"\xfe" + size.to_bytes(2)
    return bytes((0x80 + opcode,)) + length + bytes(4) + payload


SEEDS = [
    *(
        _build_handshake(version)
        + encode_messages(build_begin(**_OPTIONS), *_REQUESTS[:2], build_pull(qid=0), COMMIT)
        for version in ((4, 4), (5, 0), (5, 4), (5, 8), (6, 0))
    ),
    b"GET / HTTP/1.1\r\nHost: h\r\n\r\n",
    _UPGRADE
    + _build_websocket_frame(9, b"ping")
    + _build_websocket_frame(2, _build_handshake((5, 8))),
    _UPGRADE + _build_websocket_frame(2, MAGIC) + _build_websocket_frame(8, b"\x03\xe8bye"),
]


class _ErrorCollector(logging.Handler):
    """A log handler that collects the unexpected errors that a session logs without raising."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.errors = []

    def emit(self, record):
        self.errors.append(record.exc_info[1])


_error_collector = _ErrorCollector()
logging.getLogger("boltproxy").addHandler(_error_collector)


def mutate_input(data, random):
    if random.random() < 0.5 or not data:
        return data + encode_messages(random.choice(_REQUESTS))
    index = random.randrange(len(data))  # replacing one byte preserves the framing
    return data[:index] + random.randbytes(1) + data[index + 1 :]


def try_input(data):
    trio.run(_run_connection, data)
    if _error_collector.errors:
        error, *_ = _error_collector.errors
        _error_collector.errors.clear()
        raise error


async def _run_connection(data):
    async def serve():
        try:
            with registry.register_connection("a") as client_connection:
                peer = PeerInfo("bolt-0", "a:1", "b:2")
                await _serve_connection(
                    Channel(server_socket), peer, client_connection, None, registry, manager, {}
                )
        except* ClientDisconnectedError:
            pass
        except* Exception as errors:
            _error_collector.errors.append(errors.exceptions[0])

    registry = ConnectionRegistry(ConnectionLimits())
    manager = fake_engine.create_session_manager(fake_engine.FakeEngine())
    server_socket, client_socket = socket.socketpair()
    with server_socket, client_socket:
        client_socket.sendall(data)
        async with trio.open_nursery() as timer_nursery:
            timer_nursery.start_soon(manager.timer.run)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(serve)
                await wait_all_tasks_blocked()
                client_socket.close()
            timer_nursery.cancel_scope.cancel()
