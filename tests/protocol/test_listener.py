"""Protocol detection on new sockets, and server startup and shutdown."""

import http.client
import json
import socket
import ssl
from unittest.mock import Mock

import pytest
import trio
import wsproto
from wsproto import events

from boltproxy.concurrency.watchdog import TimeSliceExceededError
from boltproxy.packstream import Dechunker
from boltproxy.protocol.bolt.handler import BoltHandler
from boltproxy.protocol.transport.connection_limits import ConnectionLimits, ConnectionRegistry
from boltproxy.protocol.transport.listener import open_listeners, serve_bolt
from tests.protocol.scripts import build_pull, build_run, summarize_replies
from tests.support.bolt import (
    CLOSED,
    MAGIC,
    MANIFEST,
    BoltClient,
    build_login_messages,
    decode_reply,
    encode_messages,
)
from tests.support.fake_engine import AUTH, BLOCK_ON_FETCH_QUERY, ECHO_QUERY, RETURN_ONE_QUERY


def send_raw_bytes(bolt, data):
    """Send `data` and return all bytes that the server sends before it closes the socket."""
    with socket.create_connection(bolt.address, 30) as sock:
        sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        return sock.makefile("rb").read()


@pytest.mark.parametrize(
    ("proposals", "expected"),
    [
        pytest.param("00070705 00020404 00000104 00000003", "00000705", id="java-5.26"),
        pytest.param("00000404 00080805", "00000404", id="the-client's-order-wins"),
        pytest.param("00050505", "00000405", id="never-5.5"),
        pytest.param("00000505", "00000000", id="only-5.5"),
        pytest.param("00141405", "00000805", id="range-from-the-future"),
        pytest.param("00000304 00000003", "00000000", id="too-old"),
    ],
)
def test_negotiates_bolt_version(bolt_server, proposals, expected):
    assert (
        send_raw_bytes(bolt_server, MAGIC + bytes.fromhex(proposals).ljust(16, b"\0")).hex()
        == expected
    )


def test_manifest_lists_supported_versions_and_rejects_others(bolt_server):
    choice = bytes.fromhex("00000505 00")
    response = send_raw_bytes(
        bolt_server,
        MAGIC
        + MANIFEST
        + bytes(12)
        + choice
        + encode_messages(*build_login_messages((5, 5), AUTH)),
    )
    versions = [
        f"{response[offset + 3]}.{response[offset + 2]}"
        for offset in range(5, len(response) - 1, 4)
    ]
    assert " ".join(versions) == "6.0 5.8 5.7 5.6 5.4 5.3 5.2 5.1 5.0 4.4"
    assert (response[:4], response[4], response[-1]) == (MANIFEST, len(versions), 0)


def test_hello_confirms_a_choice_from_the_manifest(bolt_server):
    with BoltClient(bolt_server.uri, (6, 0)) as client:
        assert (
            client.exchange(*build_login_messages((6, 0), AUTH))[0].data["protocol_version"]
            == "6.0"
        )


@pytest.mark.parametrize("data", [b"", b"\x60", b"POST / HTTP/1.1\r\n\r\n", b"\x16not TLS at all"])
def test_closes_other_protocols_without_logging(bolt_server, client, caplog, data):
    assert MAGIC not in send_raw_bytes(bolt_server, data)
    assert client.run(RETURN_ONE_QUERY) == [[1]]
    assert not caplog.records


def test_discovery_document_names_requested_host(bolt_server):
    http_connection = http.client.HTTPConnection(*bolt_server.address, timeout=30)
    http_connection.request("GET", "/", headers={"Host": "graph.example:7687"})
    document = json.load(http_connection.getresponse())
    assert document["bolt_direct"] == "bolt://graph.example:7687"
    assert document["bolt_routing"] == "neo4j://graph.example:7687"
    assert document["neo4j_version"] == "5.26.0"


@pytest.mark.parametrize(
    "headers",
    [
        pytest.param(b"no colon", id="http"),
        pytest.param(b"Host: a\r\nUpgrade: websocket", id="websocket"),
        pytest.param(b"Host: \xbb\r\nUpgrade: websocket", id="host-not-ascii"),
        pytest.param(b"Host: a\r\nConnection: \xd6\r\nUpgrade: websocket", id="token-not-ascii"),
    ],
)
def test_malformed_http_request_returns_400(bolt_server, headers):
    response = send_raw_bytes(bolt_server, b"GET / HTTP/1.1\r\n" + headers + b"\r\n\r\n")
    assert response.startswith(b"HTTP/1.1 400 ")


class WebSocketClient:
    """A cross-origin WebSocket client."""

    def __init__(self, sock):
        self._socket = sock
        self._websocket = wsproto.WSConnection(wsproto.ConnectionType.CLIENT)
        self._events = self._receive_events()
        origin = [(b"origin", b"https://elsewhere.example")]
        accept_event = self.send_event(events.Request("localhost", "/", extra_headers=origin))
        assert isinstance(accept_event, events.AcceptConnection)
        version_event = self.send_event(events.BytesMessage(MAGIC + b"\0\0\x08\x05" + bytes(12)))
        assert version_event.data == b"\0\0\x08\x05"

    def _receive_events(self):
        while data := self._socket.recv(65536):
            self._websocket.receive_data(data)
            yield from self._websocket.events()

    def send_event(self, event):
        self._socket.sendall(self._websocket.send(event))
        return next(self._events)

    def exchange(self, *messages):
        self._socket.sendall(self._websocket.send(events.BytesMessage(encode_messages(*messages))))
        dechunker, replies = Dechunker(2**20), []
        for event in self._events:
            dechunker.feed_bytes(event.data)
            replies += map(decode_reply, dechunker.iter_messages())
            if sum(reply.kind != "RECORD" for reply in replies) == len(messages):
                break
        return summarize_replies(replies)


@pytest.fixture(params=["ws", "wss"])
def websocket_client(request, bolt_server, certificate_authority):
    sock = socket.create_connection(bolt_server.address, 30)
    if request.param == "wss":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        certificate_authority.configure_trust(context)
        sock = context.wrap_socket(sock, server_hostname="127.0.0.1")
    with sock:
        yield WebSocketClient(sock)


def test_bolt_over_websocket(websocket_client):
    large_text = "x" * 300_000
    replies = websocket_client.exchange(
        *build_login_messages((5, 8), AUTH), build_run(ECHO_QUERY, {"x": large_text}), build_pull()
    )
    assert replies == f"ok ok ok {large_text} ok"
    assert websocket_client.send_event(events.Ping(b"there?")) == events.Pong(b"there?")
    assert websocket_client.send_event(events.CloseConnection(1000)).code == 1000


@pytest.mark.parametrize("auth", [None, ("neo4j", "")], ids=["no-login", "no-password"])
def test_websocket_client_requires_password(websocket_client, auth):
    assert (
        websocket_client.exchange(
            *build_login_messages((5, 8), auth), build_run(RETURN_ONE_QUERY), build_pull()
        )
        == "ok Unauthorized"
    )


async def test_rejects_tls_without_certificate(nursery, engine):
    listeners = await open_listeners("127.0.0.1", 0)
    nursery.start_soon(serve_bolt, listeners, engine, None, ConnectionRegistry(ConnectionLimits()))
    async with await trio.open_tcp_stream(*listeners[0].getsockname()) as stream:
        await stream.send_all(b"\x16\x03\x01")
        assert await stream.receive_some() == b""


async def test_a_port_in_use_is_an_os_error(bolt_server):
    with pytest.raises(OSError, match="in use"):
        await open_listeners(*bolt_server.address)


@pytest.mark.parametrize("error_class", [ZeroDivisionError, TimeSliceExceededError])
def test_error_in_one_connection_does_not_affect_others(
    bolt_server, client, caplog, monkeypatch, error_class
):
    with BoltClient(bolt_server.uri) as failing_client, monkeypatch.context() as patch:
        patch.setattr(BoltHandler, "handle_out_of_band", Mock(side_effect=error_class))
        assert failing_client.exchange(build_run(RETURN_ONE_QUERY)) == [CLOSED]
    assert client.run(RETURN_ONE_QUERY) == [[1]]
    bolt_server.stop()
    assert error_class.__name__ in caplog.text


def test_stopping_rolls_back_and_closes(bolt_server, client, engine):
    client.exchange(build_run(BLOCK_ON_FETCH_QUERY))
    client.send(build_pull())
    engine.wait_for_event("stalled")
    bolt_server.stop()
    assert engine.transactions[0].outcome == "rollback"
    assert client.receive() is CLOSED
