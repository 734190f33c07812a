"""Lossless conversion between Cypher values and jsonb. docs/storage.md lists the encodings.

Each value has one encoding, so jsonb equality is the equivalence that DISTINCT uses. The only
exception is a byte array, which in Cypher equals the list of its bytes.
"""

import math
import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import is_
from typing import Any

import msgspec

from boltproxy.errors import CypherArgumentError
from boltproxy.store.sources import embeddings
from boltproxy.store.sources.embeddings import EXACT_INTEGER_LIMIT, is_embedding
from boltproxy.store.sources.properties import SCALAR_TYPES, to_storable
from boltproxy.values import Date, DateTime, Duration, LocalDateTime, LocalTime, Point, Time, Value
from boltproxy.values.map_columns import iter_map_values
from boltproxy.values.temporal.formatting import format_date, format_datetime, format_time
from boltproxy.values.temporal.gregorian import NANOS_PER_SECOND, SECONDS_PER_DAY, get_month_start

__all__ = [
    "decode_properties",
    "decode_values",
    "decode_vectors",
    "encode_json",
    "encode_json_lines",
    "encode_properties",
    "encode_property_maps",
    "encode_value",
    "is_embedding",
    "to_storable",
]

type Json = Any  # any value that msgspec encodes or decodes

# numeric has no negative zero, but it preserves a scale that its equality ignores.
_NEGATIVE_ZERO = "0.00"
_NEGATIVE_ZERO_PATTERN = re.compile(rb"\.00[,\]}]")  # a leading digit class would slow the search

_CONTAINER_TYPES = frozenset((dict, list))
_JSON_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder()
_SIGNED_ZERO_DECODER = msgspec.json.Decoder(
    float_hook=lambda text: -0.0 if text == _NEGATIVE_ZERO else float(text)
)


def encode_value(value: Value) -> bytes | None:
    """Return the JSON of a scalar or a flat list of scalars, or None for any other `value`."""
    if type(value) is list:
        if (vector := embeddings.convert_to_vector(value)) is not None:
            return encode_json(_pack_vector(vector)[1])
        if _has_only_native_json(value):
            return encode_json(value)
        if not set(map(type, value)).issubset(SCALAR_TYPES):
            return None
    elif type(value) not in _ENCODERS:
        return None
    return encode_json(_to_json_value(value))


def encode_properties(properties: Mapping[str, Value]) -> tuple[Json, Json]:
    """Return a row's `properties` and `embeddings` columns. All values must be storable."""
    inline = {}
    packed: dict[str, Json] = {}
    for key, value in properties.items():
        value_type = type(value)
        if (
            value_type is list
            and (vector := embeddings.convert_to_vector(value, is_homogeneous=True)) is not None
        ):
            inline[key], packed[key] = _pack_vector(vector)
        else:
            inline[key] = value if value_type is int else _ENCODERS[value_type](value)
    return inline, packed or None


def encode_property_maps(maps: Sequence[dict[str, Value]]) -> tuple[Sequence[Json], Sequence[Json]]:
    """Apply `encode_properties` to `maps` and return two columns.

    The second is empty if all null.
    """
    if _has_only_native_json(list(iter_map_values(maps))):
        return maps, ()
    inline, packed = zip(*map(encode_properties, maps), strict=True)
    return inline, packed if any(packed) else ()


def encode_json(document: Json, encode: Callable[[Json], bytes] = _JSON_ENCODER.encode) -> bytes:
    try:
        return encode(document)
    except UnicodeEncodeError as error:
        raise CypherArgumentError(
            "A string with a lone surrogate (U+D800 to U+DFFF) cannot be stored. Remove the "
            f"surrogate U+{ord(error.object[error.start]):04X}."
        ) from None


def encode_json_lines(documents: Sequence[Json]) -> bytes:
    """Encode `documents` as newline-separated JSON, without a trailing newline."""
    return encode_json(documents, _JSON_ENCODER.encode_lines)[:-1]


def decode_values(cells: Sequence[bytes | None]) -> list[Value]:
    """Decode a column of complete values (no embedding markers), or of nested arrays of them."""
    text = _join_json_array(cells, b"null")
    values = _parse_json(text)
    return _decode_tagged(values) if b"{" in text else values  # type: ignore[no-any-return]


def decode_vectors(cells: Sequence[bytes | None]) -> list[Value]:
    """Decode a column of complete values, returning each embedding as a NumPy array."""
    values = _DECODER.decode(_join_json_array(cells, b"null"))
    return [
        embeddings.unpack_embedding(value)
        if type(value) is dict and "head" in value
        else _decode_tagged([value])[0]
        for value in values
    ]


def decode_properties(
    properties_cells: Sequence[bytes | None], embeddings_cells: Sequence[bytes | None]
) -> list[dict[str, Value]]:
    """Decode the `properties` and `embeddings` columns.

    A null row from an outer join gives `{}`.
    """
    text = _join_json_array(properties_cells, b"{}")
    rows: list[dict[str, Value]] = _parse_json(text)
    if text.count(b"{") == len(rows):
        return rows
    for row, cell, packed in zip(rows, properties_cells, embeddings_cells, strict=True):
        if packed:
            row.update(_parse_json(packed))
        if cell and cell.find(b"{", 1) > 0:
            for key, value in row.items():
                if type(value) is dict or type(value) is list:
                    row[key] = _decode_tagged(value)
    return rows


def _join_json_array(cells: Sequence[bytes | None], null_replacement: bytes) -> bytes:
    elements: Sequence[Any] = cells if all(cells) else [cell or null_replacement for cell in cells]
    return b"[%b]" % b",".join(elements)


def _parse_json(text: bytes) -> Json:
    return (_SIGNED_ZERO_DECODER if _NEGATIVE_ZERO_PATTERN.search(text) else _DECODER).decode(text)


def _to_json_value(value: Value) -> Json:
    return _ENCODERS[type(value)](value)


def _encode_string(text: str) -> Json:
    if "\0" in text or "\1" in text:  # PostgreSQL text has no NUL; this escape preserves order
        return {"string": text.replace("\1", "\1\2").replace("\0", "\1\1")}
    return text


def _encode_float(number: float) -> Json:
    if 0 < abs(number) < EXACT_INTEGER_LIMIT:
        return number
    if number == 0:
        return msgspec.Raw(_NEGATIVE_ZERO) if math.copysign(1, number) < 0 else number
    if math.isfinite(number):  # the shortest digits could compare differently with an integer
        return msgspec.Raw(f"{int(number)}.0")
    return {"float": "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"}


def _encode_datetime(value: DateTime) -> Json:
    instant = format_datetime(value.seconds, value.nanoseconds)
    tagged = {"datetime": f"{instant}Z", "offset": value.offset}
    return tagged if value.zone is None else {**tagged, "zone": value.zone}


def _pack_vector(vector: embeddings.Vector) -> tuple[Json, Json]:
    marker, payload = embeddings.pack_embedding(vector)
    if "zeros" in payload:
        payload["zeros"] = _to_json_value(payload["zeros"])
    return marker, payload


def _has_only_native_json(values: list[Value]) -> bool:
    value_types = set(map(type, values))
    if not value_types <= {bool, int, float, str}:
        return False
    text = "".join([value for value in values if type(value) is str]) if str in value_types else ""
    floats = [value for value in values if type(value) is float] if float in value_types else []
    return _encode_string(text) is text and all(
        map(is_, map(_encode_float, floats), floats, strict=True)
    )


_ENCODERS: dict[type, Callable[[Value], Json]] = {
    bool: bool,
    int: int,
    float: _encode_float,
    str: _encode_string,
    list: lambda items: list(map(_to_json_value, items)),
    bytes: lambda data: {"bytes": b2a_base64(data, newline=False).decode()},
    Date: lambda v: {"date": format_date(v.days)},
    LocalTime: lambda v: {"localtime": format_time(v.nanoseconds)},
    Time: lambda v: {"time": format_time(v.nanoseconds), "offset": v.offset},
    LocalDateTime: lambda v: {"localdatetime": format_datetime(v.seconds, v.nanoseconds)},
    DateTime: _encode_datetime,
    Duration: lambda v: {"duration": [v.months, v.days, v.seconds, v.nanoseconds]},
    Point: lambda v: {"point": [_encode_float(float(x)) for x in v.coordinates], "srid": v.srid},
}


def _decode_tagged(parsed: Json) -> Value:
    """Replace each tagged object in `parsed` with the value that it encodes."""
    if type(parsed) is list:
        if _CONTAINER_TYPES.isdisjoint(map(type, parsed)):
            return parsed
        return [_decode_tagged(item) if type(item) in _CONTAINER_TYPES else item for item in parsed]
    for tag in parsed:
        if decode := _DECODERS.get(tag):
            return decode(parsed)
    raise ValueError(f"Invalid stored value: no type tag among the keys {list(parsed)}")


def _parse_days(text: str) -> int:
    return _parse_month_start(text[:-3]) + int(text[-2:]) - 1


@lru_cache(maxsize=4096)
def _parse_month_start(text: str) -> int:
    return get_month_start(int(text[:-3]), int(text[-2:]))


def _parse_nanoseconds(text: str) -> int:
    seconds = int(text[:2]) * 3600 + int(text[3:5]) * 60 + int(text[6:8])
    return seconds * NANOS_PER_SECOND + int(text[9:].ljust(9, "0"))


def _parse_instant(text: str) -> tuple[int, int]:
    day, _, time = text.removesuffix("Z").partition("T")
    seconds, nanoseconds = divmod(_parse_nanoseconds(time), NANOS_PER_SECOND)
    return _parse_days(day) * SECONDS_PER_DAY + seconds, nanoseconds


_DECODERS: dict[str, Callable[[Json], Value]] = {
    "float": lambda o: float(o["float"]),
    "string": lambda o: re.sub("\1(.)", lambda pair: chr(ord(pair[1]) - 1), o["string"]),
    "bytes": lambda o: a2b_base64(o["bytes"]),
    "date": lambda o: Date(_parse_days(o["date"])),
    "localtime": lambda o: LocalTime(_parse_nanoseconds(o["localtime"])),
    "time": lambda o: Time(_parse_nanoseconds(o["time"]), o["offset"]),
    "localdatetime": lambda o: LocalDateTime(*_parse_instant(o["localdatetime"])),
    "datetime": lambda o: DateTime(*_parse_instant(o["datetime"]), o["offset"], o.get("zone")),
    "duration": lambda o: Duration(*o["duration"]),
    "point": lambda o: Point(o["srid"], tuple(_decode_tagged(o["point"]))),
    "float32": lambda o: embeddings.unpack_embedding(o).tolist(),
    "float64": lambda o: embeddings.unpack_embedding(o).tolist(),
}
