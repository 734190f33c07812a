"""CSV files in common encodings and dialects, and the records that Neo4j reads from each."""

import gzip
import io
import zipfile

from boltproxy.status import Status
from tests.support.compare import get_outcome, to_typed_rows

_EXPECTED_RECORDS = [["a", "b"], ["1", "é"]]
_TEXT = "a,b\n1,é\n"


def build_zip(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


WITHOUT_HEADERS = {
    "empty": (b"", []),
    "utf-8": (_TEXT.encode(), _EXPECTED_RECORDS),
    "bom-before-a-quote": ('"a",b\n1,é'.encode("utf-8-sig"), _EXPECTED_RECORDS),
    "utf-16": (_TEXT.encode("utf-16"), _EXPECTED_RECORDS),
    "utf-16-big-endian": (f"\ufeff{_TEXT}".encode("utf-16-be"), _EXPECTED_RECORDS),
    "other-encodings-are-marked": (b"\xe9,x", [["\ufffd", "x"]]),
    "crlf": ("a,b\r\n1,é\r\n".encode(), _EXPECTED_RECORDS),
    "cr": ("a,b\r1,é".encode(), _EXPECTED_RECORDS),
    "gzip": (gzip.compress(_TEXT.encode()), _EXPECTED_RECORDS),
    "zip": (build_zip(table=_TEXT), _EXPECTED_RECORDS),
    "blank-lines": (b"\na\r\n\r\n \n\n", [["a"], [" "]]),
    "quoted-line-breaks": (b'"x\r\ny","\n\n"\n1', [["x\r\ny", "\n\n"], ["1"]]),
    "empty-is-null-unless-quoted": (b',"",\n"",,""\n""', [[None, "", None], ["", None, ""], [""]]),
    "doubled-quotes": (b'"""","a,"",b","\n""\n"', [['"', 'a,",b', '\n"\n']]),
    "spaces-stay": (b' 1 , "2" ', [[" 1 ", ' "2" ']]),
    "quotes-inside-a-bare-field": (b'1"x,2""', [['1"x', '2""']]),
    "backslash-escapes-between-quotes": (rb'"x\"y","p\\q\n"', [['x"y', r"p\q\n"]]),
    "backslash-is-plain-elsewhere": (rb"C:\x,\\host,q\"r", [[r"C:\x", r"\\host", r"q\"r"]]),
    "nul": (b"1\x002", [["1\x002"]]),
    "long-field": (b"x" * 200_000, [["x" * 200_000]]),
    "text-after-a-closing-quote": (b'"1"x,2\n', Status.EXECUTION_FAILED),
    "quote-never-closed": (b'"1,2\n3,4\n', Status.EXECUTION_FAILED),
    "gzip-cut-short": (gzip.compress(_TEXT.encode())[:15], Status.EXECUTION_FAILED),
}

WITH_HEADERS = {
    "empty": (b"", []),
    "only-a-header": (b"a,b", []),
    "short-row": (b"a,b\n1", [{"a": "1", "b": None}]),
    "long-row": (b"a,b\n1,2,3", [{"a": "1", "b": "2"}]),
    "last-of-equal-names-wins": (b"a,a\n1,2", [{"a": "2"}]),
    "unnamed-column": (b",b\n1,2", [{"": "1", "b": "2"}]),
}

CSV_CASES = {
    **{name: ("", *case) for name, case in WITHOUT_HEADERS.items()},
    **{f"headers-{name}": ("WITH HEADERS", *case) for name, case in WITH_HEADERS.items()},
}


def assert_csv_records(session, url, headers, expected):
    actual = get_outcome(
        session, f"LOAD CSV {headers} FROM $url AS r RETURN linenumber(), r", {"url": url}
    )
    if isinstance(expected, Status):
        assert actual.error == expected
    else:
        assert actual.error is None
        assert actual.rows == to_typed_rows(enumerate(expected, 2 if headers else 1))
