"""A blocking Bolt client that sends arbitrary messages, for protocol tests and benchmarks."""

import socket
from collections import deque
from typing import NamedTuple
from urllib.parse import urlsplit

from boltproxy.packstream import Dechunker, Packer, Structure, StructureFormat, unpack_message

MAGIC = b"\x60\x60\xb0\x17"
MANIFEST = b"\x00\x00\x01\xff"
REQUESTS = {
    "HELLO": 0x01,
    "GOODBYE": 0x02,
    "RESET": 0x0F,
    "RUN": 0x10,
    "BEGIN": 0x11,
    "COMMIT": 0x12,
    "ROLLBACK": 0x13,
    "DISCARD": 0x2F,
    "PULL": 0x3F,
    "TELEMETRY": 0x54,
    "ROUTE": 0x66,
    "LOGON": 0x6A,
    "LOGOFF": 0x6B,
}
REPLIES = {0x70: "SUCCESS", 0x71: "RECORD", 0x7E: "IGNORED", 0x7F: "FAILURE"}
AGENT = {"user_agent": "raw/1", "bolt_agent": {"product": "raw/1"}}

_PACKER = Packer(StructureFormat())


class BoltReply(NamedTuple):
    kind: str  # one of REPLIES, or CLOSED
    data: object = None


CLOSED = BoltReply("CLOSED")


class BoltFailureError(Exception):
    """A FAILURE or a closed connection where SUCCESS was expected."""


def encode_messages(*messages):
    """Frame messages such as ``("PULL", {"n": -1})``. Bytes pass through as they are."""
    buffer = bytearray()
    for message in messages:
        if isinstance(message, bytes):
            buffer += message
        else:
            name, *fields = message
            _PACKER.pack_message(buffer, REQUESTS.get(name, name), *fields)
    return bytes(buffer)


def decode_reply(message):
    tag, fields = unpack_message(message, Structure)
    return BoltReply(REPLIES[tag], *fields)


def build_auth_token(auth):
    if auth is None:
        return {"scheme": "none"}
    return {"scheme": "basic", "principal": auth[0], "credentials": auth[1]}


def build_login_messages(version, auth, **hello_fields):
    """Return the messages that log in with `auth` on Bolt `version`."""
    if version < (5, 1):
        return [("HELLO", AGENT | hello_fields | build_auth_token(auth))]
    return [("HELLO", AGENT | hello_fields), ("LOGON", build_auth_token(auth))]


class BoltClient:
    """A connection that has completed only the handshake. Structures decode as `Structure`."""

    def __init__(self, uri, version=(5, 8), timeout=30):
        address = urlsplit(uri)
        self.version = version
        self.socket = socket.create_connection((address.hostname, address.port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._dechunker = Dechunker(max_message_size=2**31)
        self._received = deque()
        version_bytes = bytes((0, 0, version[1], version[0]))
        uses_manifest = version >= (6, 0)
        self.socket.sendall(MAGIC + (MANIFEST if uses_manifest else version_bytes) + bytes(12))
        response = self.socket.recv(256)
        if uses_manifest and response.startswith(MANIFEST):
            self.socket.sendall(version_bytes + b"\x00")
        elif response != version_bytes:
            self.close()
            raise BoltFailureError(f"Bolt {version} was rejected: {response.hex()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def send(self, *messages):
        """Send the messages in one write."""
        self.socket.sendall(encode_messages(*messages))

    def receive(self):
        while not self._received:
            try:
                data = self.socket.recv(65536)
            except ConnectionResetError:
                return CLOSED
            if not data:
                return CLOSED
            self._dechunker.feed_bytes(data)
            self._received.extend(self._dechunker.iter_messages())
        return decode_reply(self._received.popleft())

    def exchange(self, *messages):
        """Send `messages` and return the replies, up to the last summary or the disconnect."""
        try:
            self.send(*messages)
        except ConnectionError:
            return [CLOSED]
        replies, pending_count = [], len(messages)
        while pending_count:
            replies.append(reply := self.receive())
            if reply is CLOSED:
                break
            pending_count -= reply.kind != "RECORD"
        return replies

    def log_in(self, auth, **hello_fields):
        """Log in with ``(user, password)``, or None. Returns this client."""
        self._exchange_or_raise(*build_login_messages(self.version, auth, **hello_fields))
        return self

    def run(self, query, parameters=None, **options):
        """Run a query in one round trip, and return its rows."""
        replies = self._exchange_or_raise(
            ("RUN", query, parameters or {}, options), ("PULL", {"n": -1})
        )
        return [reply.data for reply in replies[1:-1]]

    def _exchange_or_raise(self, *messages):
        replies = self.exchange(*messages)
        if replies[-1].kind != "SUCCESS":
            self.exchange(("RESET",))
            raise BoltFailureError(next(r for r in replies if r.kind in ("FAILURE", "CLOSED")))
        return replies
