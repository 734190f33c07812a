"""One HTTP/1.1 request and its response. Import this module lazily, because it loads h11."""

from collections.abc import Awaitable, Buffer, Callable
from http import HTTPStatus

import h11

from boltproxy.protocol.transport.channel import ClientDisconnectedError


class HttpExchange:
    def __init__(self) -> None:
        self._http = h11.Connection(h11.SERVER)

    async def read_request(self, receive: Callable[[], Awaitable[Buffer]]) -> h11.Request:
        """Return the request line and headers, read by calling `receive`.

        Raises `h11.RemoteProtocolError` if they are malformed.
        """
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(bytes(await receive()))
        if not isinstance(event, h11.Request):
            raise ClientDisconnectedError("the client sent no HTTP request")
        return event

    def build_response(self, status: HTTPStatus, headers: dict[str, str], body: bytes) -> bytes:
        """Serialize a response with `status`, `headers` and `body` that closes the connection."""
        headers = headers | {"Content-Length": str(len(body)), "Connection": "close"}
        head = h11.Response(status_code=status, reason=status.phrase, headers=list(headers.items()))
        return self._http.send(head) + self._http.send(h11.Data(body))
