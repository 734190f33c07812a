"""PackStream, Bolt's value encoding, and the chunk framing of messages. Performs no I/O."""

from boltproxy.packstream.chunks import NOOP, Dechunker
from boltproxy.packstream.errors import MalformedInputError
from boltproxy.packstream.packer import Packer
from boltproxy.packstream.structures import Structure, StructureFormat, decode_parameter
from boltproxy.packstream.unpacker import unpack_message

__all__ = [
    "NOOP",
    "Dechunker",
    "MalformedInputError",
    "Packer",
    "Structure",
    "StructureFormat",
    "decode_parameter",
    "unpack_message",
]
