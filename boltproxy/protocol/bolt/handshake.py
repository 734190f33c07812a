"""Negotiate the Bolt protocol version.

The client proposes four version ranges in order of preference. A proposal may instead request the
server's manifest and select a version from it, which is the only way to negotiate Bolt 6.
"""

from boltproxy.protocol.bolt.versions import SUPPORTED_VERSIONS, BoltDialect, BoltVersion
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError

MAGIC = b"\x60\x60\xb0\x17"

_MANIFEST_REQUEST = b"\x00\x00\x01\xff"
_NO_VERSION = bytes(4)
_MAX_VARINT_BYTES = 10


def _encode_version(version: BoltVersion) -> bytes:
    major, minor = version
    return bytes((0, 0, minor, major))


_VERSIONS_BY_ENCODING = {_encode_version(version): version for version in SUPPORTED_VERSIONS}
_MANIFEST = b"".join(
    (_MANIFEST_REQUEST, bytes((len(SUPPORTED_VERSIONS),)), *_VERSIONS_BY_ENCODING, b"\x00")
)


async def negotiate_version(channel: Channel) -> BoltDialect:
    if (preamble := await channel.read(4)) != MAGIC:
        raise ClientDisconnectedError(
            f"the client did not send the Bolt magic number {MAGIC.hex()}, got {preamble.hex()}"
        )
    proposals = [await channel.read(4) for _ in range(4)]
    for proposal in proposals:
        if proposal == _MANIFEST_REQUEST:
            return await _negotiate_from_manifest(channel)
        _, minor_range, max_minor, major = proposal
        for version in SUPPORTED_VERSIONS:
            if version[0] == major and max_minor - minor_range <= version[1] <= max_minor:
                channel.outgoing += _encode_version(version)
                return BoltDialect.from_version(version)
    channel.outgoing += _NO_VERSION
    raise ClientDisconnectedError(
        "the client proposed no Bolt version from 4.4 to 6.0, got "
        f"{b''.join(proposals).hex(' ', 4)}"
    )


async def _negotiate_from_manifest(channel: Channel) -> BoltDialect:
    channel.outgoing += _MANIFEST
    version = _VERSIONS_BY_ENCODING.get(encoding := await channel.read(4))
    if version is None:
        raise ClientDisconnectedError(
            f"the client selected a version that is not in the manifest: {encoding.hex()}"
        )
    for _ in range(_MAX_VARINT_BYTES):  # skip the capabilities; the server offers none
        if await channel.read(1) < b"\x80":
            return BoltDialect.from_version(version, from_manifest=True)
    raise ClientDisconnectedError(
        f"the client's capabilities are malformed: the varint exceeds {_MAX_VARINT_BYTES} bytes"
    )
