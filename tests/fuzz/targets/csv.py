"""Fuzz LOAD CSV with plain and compressed files. The first byte is the field terminator."""

import gzip
import io
import zipfile

from boltproxy.executor.csv.csv_records import read_records

_TEXT = 'a,"b ""c""",""\r\n"\\"d\\\\",,"e\nf"\n\nné,\\,"'


def _build_zip(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("né.csv"), _TEXT, method)
    return buffer.getvalue()


SEEDS = [
    b"," + content
    for content in (
        *map(_TEXT.encode, ("utf-8", "utf-8-sig", "utf-16")),
        gzip.compress(_TEXT.encode(), mtime=0),
        *map(_build_zip, (0, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)),
    )
]


def try_input(data):
    stream = io.BufferedReader(io.BytesIO(data[1:]))
    for record in read_records(stream, data[:1].decode("latin-1") or ",", "file:///a.csv"):
        "".join(filter(None, record)).encode()  # raises if a surrogate marker remains
