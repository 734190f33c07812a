"""HTTP on the Bolt port: the WebSocket upgrade and Neo4j Browser's discovery document.

Any origin may connect, as hosted Browser instances require. This is safe, because every login needs
a password and no cookie or other ambient credential is accepted.
"""

import json
from http import HTTPStatus

import h11
from wsproto import ConnectionType, WSConnection, events
from wsproto.utilities import RemoteProtocolError

from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.protocol.transport.http_exchange import HttpExchange
from boltproxy.server_identity import NEO4J_VERSION


class WebSocketLayer:
    def __init__(self, request: h11.Request) -> None:
        self._websocket = WSConnection(ConnectionType.SERVER)
        self._websocket.initiate_upgrade_connection(list(request.headers), request.target)
        self._pending_output = self._websocket.send(events.AcceptConnection())
        self._pending_pong = b""  # only the latest ping needs a response
        self._is_closed = False

    def unwrap(self, data: bytes) -> bytes:
        self._websocket.receive_data(data)
        chunks = []
        for event in self._websocket.events():
            if isinstance(event, events.BytesMessage):
                chunks.append(event.data)
            elif isinstance(event, events.Ping):
                self._pending_pong = self._websocket.send(event.response())
            elif isinstance(event, events.CloseConnection):
                self._pending_output += self._websocket.send(event.response())
                self._is_closed = True
                raise ClientDisconnectedError("the WebSocket was closed")
            elif isinstance(event, events.TextMessage):
                raise ClientDisconnectedError("expected a binary WebSocket frame, got a text frame")
        return b"".join(chunks)

    def wrap(self, payload: bytes) -> bytes:
        data = self._pending_output + self._pending_pong
        self._pending_output = self._pending_pong = b""
        if payload and not self._is_closed:
            data += self._websocket.send(events.BytesMessage(payload))
        return data


async def upgrade_to_websocket(channel: Channel, local_address: str) -> None:
    """Upgrade `channel` to WebSocket, or respond to its HTTP request and disconnect."""
    exchange = HttpExchange()
    try:
        request = await exchange.read_request(channel.read_available)
        headers = dict(request.headers)
        if headers.get(b"upgrade", b"").lower() == b"websocket":
            channel.add_layer(WebSocketLayer(request))
            return
    except (h11.RemoteProtocolError, RemoteProtocolError, UnicodeError) as error:
        channel.outgoing += _build_json_response(
            exchange, HTTPStatus.BAD_REQUEST, {"error": str(error)}
        )
    else:
        address = headers.get(b"host", b"").decode("latin-1") or local_address
        channel.outgoing += _build_json_response(
            exchange, HTTPStatus.OK, _build_discovery_document(address)
        )
    raise ClientDisconnectedError("an HTTP response was sent")


def _build_discovery_document(address: str) -> dict[str, object]:
    return {
        "bolt_routing": f"neo4j://{address}",
        "bolt_direct": f"bolt://{address}",
        "neo4j_version": NEO4J_VERSION,
        "neo4j_edition": "community",
        "auth_config": {"oidc_providers": []},
    }


def _build_json_response(
    exchange: HttpExchange, status: HTTPStatus, document: dict[str, object]
) -> bytes:
    headers = {"Content-Type": "application/json", "Access-Control-Allow-Origin": "*"}
    return exchange.build_response(status, headers, json.dumps(document).encode())
