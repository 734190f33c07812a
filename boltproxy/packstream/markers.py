"""Marker bytes. A small string, list, map or structure has its size in the low four bits."""

import struct

STRING, LIST, MAP, STRUCTURE, FLOAT, BYTES = 0x80, 0x90, 0xA0, 0xB0, 0xC1, 0xCC
CONSTANT_MARKERS = {0xC0: None, 0xC2: False, 0xC3: True}
NUMBER_FORMATS = {
    FLOAT: struct.Struct(">d"),
    0xC8: struct.Struct(">b"),
    0xC9: struct.Struct(">h"),
    0xCA: struct.Struct(">i"),
    0xCB: struct.Struct(">q"),
}
SIZE_FORMATS = {
    first_marker + index: (kind, struct.Struct(size_format))
    for kind, first_marker in ((BYTES, 0xCC), (STRING, 0xD0), (LIST, 0xD4), (MAP, 0xD8))
    for index, size_format in enumerate((">B", ">H", ">I"))
}
