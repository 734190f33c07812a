"""A blocking Bolt client for auto-commit queries that return no nodes or relationships.

The official Python driver is lossy: it supports only the years 1 to 9999, and drops the seconds of
a time zone offset. boltproxy's codec preserves every value that Neo4j can store.
"""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from boltproxy import __version__
from boltproxy.errors import StatusError
from boltproxy.packstream import (
    Dechunker,
    Packer,
    StructureFormat,
    decode_parameter,
    unpack_message,
)
from boltproxy.postgres.logins import Credentials
from boltproxy.protocol.bolt.handshake import MAGIC
from boltproxy.protocol.bolt.state_machine import RequestType

Row = list[Any]

_SCHEMES = {f"{name}{tls}" for name in ("bolt", "neo4j") for tls in ("", "+s", "+ssc")}
_BOLT_VERSION = bytes((0, 0, 0, 5))  # 5.0, supported by Neo4j 5 and later
_SUCCESS, _RECORD = 0x70, 0x71
_BATCH_BYTES = 2**22
_LOGIN_TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class ServerEndpoint:
    role: str  # the name used in error messages
    uri: str
    credentials: Credentials | None = None
    database: str | None = None


class TransferClient:
    def __init__(self, endpoint: ServerEndpoint) -> None:
        """Connect to `endpoint` and log in. Routing is never used, even with a `neo4j` scheme."""
        self.role = endpoint.role
        self._options = {"db": endpoint.database} if endpoint.database else {}
        self._dechunker = Dechunker(max_message_size=2**31)
        self._layout = StructureFormat()
        self._decode_structure = partial(decode_parameter, self._layout)
        with self._wrap_errors():
            self._socket = _open_socket(endpoint.uri)
            self._messages = self._receive_messages()
            try:
                self._log_in(endpoint.credentials)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._socket.close()

    def run_query(self, query: str, **parameters: Any) -> list[Row]:
        return [row for batch in self.stream_batches(query, **parameters) for row in batch]

    def stream_batches(self, query: str, **parameters: Any) -> Iterator[list[Row]]:
        """Yield the rows of `query` in batches of about `_BATCH_BYTES`.

        The caller must consume all batches before the next query.
        """
        with self._wrap_errors():
            self._send_messages(
                (RequestType.RUN, query, parameters, self._options), (RequestType.PULL, {"n": -1})
            )
            yield from self._read_response()
            yield from self._read_response()

    def run_in_transaction(self, queries: list[str]) -> None:
        """Run `queries` atomically in one transaction."""
        with self._wrap_errors():
            self._execute_request(RequestType.BEGIN, self._options)
        for query in queries:
            with self._wrap_errors(f", at {query}"):
                self._execute_request(RequestType.RUN, query, {}, {})
                self._execute_request(RequestType.DISCARD, {"n": -1})
        with self._wrap_errors():
            self._execute_request(RequestType.COMMIT)

    def _log_in(self, credentials: Credentials | None) -> None:
        self._socket.sendall(MAGIC + _BOLT_VERSION + bytes(12))
        if (reply := self._socket.recv(4)) != _BOLT_VERSION:
            raise StatusError(
                "The server does not support Bolt 5.0, which requires Neo4j 5 or later "
                f"(handshake reply: 0x{reply.hex()})"
            )
        hello = {"user_agent": f"boltproxy-copy/{__version__}", "scheme": "none"}
        if credentials:
            hello |= {
                "scheme": "basic",
                "principal": credentials.user,
                "credentials": credentials.password,
            }
        self._execute_request(RequestType.HELLO, hello)
        self._socket.settimeout(None)

    def _execute_request(self, *request: Any) -> None:
        self._send_messages(request)
        list(self._read_response())

    def _send_messages(self, *requests: tuple[Any, ...]) -> None:
        buffer, packer = bytearray(), Packer(self._layout)
        for request, *fields in requests:
            packer.pack_message(buffer, request, *fields)
        self._socket.sendall(buffer)

    def _read_response(self) -> Iterator[list[Row]]:
        """Yield batches of one request's records, until its summary message."""
        batch: list[Row] = []
        byte_count = 0
        for message in self._messages:
            reply: tuple[int, list[Any]] = unpack_message(message, self._decode_structure)
            tag, (body,) = reply
            if tag == _SUCCESS:
                break
            if tag != _RECORD:
                raise StatusError(f"{body.get('message')} ({body.get('code')})")
            batch.append(body)
            if (byte_count := byte_count + len(message)) >= _BATCH_BYTES:
                yield batch
                batch, byte_count = [], 0
        if batch:
            yield batch

    def _receive_messages(self) -> Iterator[bytes]:
        while data := self._socket.recv(2**16):
            self._dechunker.feed_bytes(data)
            yield from self._dechunker.iter_messages()
        raise StatusError("The server closed the connection")

    @contextmanager
    def _wrap_errors(self, error_context: str = "") -> Iterator[None]:
        try:
            yield
        except (StatusError, OSError, ValueError) as error:
            raise StatusError(f"The {self.role} failed{error_context}: {error}") from None


def _open_socket(uri: str) -> socket.socket:
    parts = urlsplit(uri)
    if parts.scheme not in _SCHEMES or not parts.hostname or "@" in uri or parts.path.strip("/"):
        raise StatusError(
            "Invalid URI: expected bolt://HOST:PORT, or bolt+s://HOST:PORT for TLS, without "
            "credentials or a database path"
        )
    connection = socket.create_connection(
        (parts.hostname, parts.port or 7687), _LOGIN_TIMEOUT_SECONDS
    )
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if "+" not in parts.scheme:
        return connection
    context = ssl.create_default_context()
    if parts.scheme.endswith("+ssc"):  # the drivers' name for a self-signed certificate
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(connection, server_hostname=parts.hostname)
