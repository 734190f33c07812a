"""Parse bytes into records, in the CSV dialect that Neo4j reads.

That dialect distinguishes `""` from an empty field, and treats `\\"` and `\\\\` as escapes only
inside quotes. `csv` does not report whether a field was quoted, so each of the three is replaced
by a doubled quote between sentinels, which `csv` collapses only inside a quoted field.
"""

import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from http.client import HTTPException
from typing import IO, Any

from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.status import Status

CsvRecord = list[str | None]

_MAX_FIELD_CHARACTERS = 16 * 1024 * 1024  # also the limit for a line
csv.field_size_limit(_MAX_FIELD_CHARACTERS)

# The value of each sequence inside quotes, and outside.
_ESCAPES = {'""': ('"', ""), '\\"': ('"', '\\"'), "\\\\": ("\\", "\\\\")}
# The sentinels are lone surrogates, which never occur in decoded text.
_SENTINELS = {text: chr(code) for code, text in enumerate(_ESCAPES, 0xD800)}
_REPLACEMENTS = {
    sentinel + quotes + sentinel: replacement
    for text, sentinel in _SENTINELS.items()
    for quotes, replacement in zip(('"', '""'), _ESCAPES[text], strict=True)
}
_SENTINEL_PATTERN = re.compile("|".join(_REPLACEMENTS))
_DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_READ_ERRORS = (csv.Error, OSError, HTTPException, *_DECOMPRESSION_ERRORS)


def read_records(stream: io.BufferedReader, terminator: str, url: str) -> Iterator[CsvRecord]:
    """Yield the records of `stream`, skipping blank lines. An unquoted empty field is None."""
    if terminator in '"\\\r\n':
        raise UnsupportedFeatureError(f"{terminator!r} as a FIELDTERMINATOR")
    delimiter = re.escape(terminator)
    escape_pattern = re.compile(rf'\\["\\]|""(?<![^{delimiter}]"")(?![^{delimiter}\r\n])')
    line_number, sentinel_count = 0, 0

    def iter_lines() -> Iterator[str]:
        nonlocal line_number, sentinel_count
        with _open_text(stream) as text:
            for line in iter(partial(text.readline, _MAX_FIELD_CHARACTERS), ""):
                line_number += 1
                if len(line) == _MAX_FIELD_CHARACTERS:
                    raise csv.Error(f"the line exceeds {_MAX_FIELD_CHARACTERS:,} characters")
                if '""' in line or "\\" in line:
                    line, match_count = escape_pattern.subn(
                        lambda m: '{0}""{0}'.format(_SENTINELS[m[0]]), line
                    )
                    sentinel_count += match_count
                yield line

    try:
        for fields in csv.reader(iter_lines(), delimiter=terminator, strict=True):
            if sentinel_count:
                sentinel_count = 0
                yield [
                    _SENTINEL_PATTERN.sub(lambda m: _REPLACEMENTS[m[0]], f) if f else None
                    for f in fields
                ]
            elif fields:
                yield [field or None for field in fields]
    except _READ_ERRORS as error:
        raise StatusError(
            f"Cannot read '{url}' at line {line_number}: {_describe_error(error)}",
            status=Status.EXECUTION_FAILED,
        ) from None


def _open_text(stream: Any) -> io.TextIOWrapper:
    """Open `stream` as text.

    As in Neo4j, the first bytes determine the compression and encoding, not the file name.
    """
    magic = stream.peek(4)
    if magic.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    elif magic.startswith(b"PK\x03\x04"):
        stream = _open_single_member(stream)
    is_utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", "replace", newline="")


def _open_single_member(stream: IO[bytes]) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(stream)
        names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", n)]
        if len(names) != 1:
            raise ValueError(f"a zip archive must contain exactly one file, found {len(names)}")
        return archive.open(names[0])
    except (RuntimeError, ValueError, OverflowError) as error:  # encrypted, unsupported or corrupt
        raise zipfile.BadZipFile(error) from None


def _describe_error(error: Exception) -> str:
    if str(error) == "unexpected end of data":
        return "unterminated quoted field. Inside quotes, write a backslash as \\\\"
    if "expected after" in str(error):
        return "unexpected text after the closing quote of a field. Check the FIELDTERMINATOR"
    return str(error)
