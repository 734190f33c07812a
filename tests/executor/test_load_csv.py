import csv
import os
import random
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import neo4j
import pytest

from boltproxy.status import Status
from tests.executor.csv_files import CSV_CASES, assert_csv_records, build_zip
from tests.support.cluster import temporary_database
from tests.support.compare import get_outcome
from tests.support.server import ServerThread
from tests.support.values import parametrize_cases

LOAD = "LOAD CSV FROM $url AS r RETURN r"


class CsvRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        name, _, location = self.path.partition("?")
        self.send_response({"/moved": 302, "/missing": 404}.get(name, 200))
        self.send_header("Location", location)
        self.send_header("Content-Length", "100" if name in ("/short", "/stalls") else "4")
        self.end_headers()
        self.wfile.write(b"a,b\n")
        if name == "/stalls":
            self.server.closing.wait()

    def log_message(self, *_):
        pass


@contextmanager
def serve_http():
    with ThreadingHTTPServer(("127.0.0.1", 0), CsvRequestHandler) as http_server:
        http_server.requested_paths, http_server.closing = [], threading.Event()
        http_server.host = f"127.0.0.1:{http_server.server_port}"
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        try:
            yield http_server
        finally:
            http_server.closing.set()
            http_server.shutdown()


@pytest.fixture(scope="module")
def allowed_server():
    with serve_http() as http_server:
        yield http_server


@pytest.fixture(scope="module")
def import_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    import_directory, private_directory = root / "import", root / "import-private"
    import_directory.mkdir()
    private_directory.mkdir()
    (private_directory / "secret.csv").write_text("secret")
    (import_directory / "link.csv").symlink_to(private_directory / "secret.csv")
    (import_directory / "linked").symlink_to(private_directory)
    (import_directory / "loop").symlink_to(import_directory / "loop")
    os.mkfifo(import_directory / "pipe")
    return import_directory


@pytest.fixture(scope="module")
def session(cluster, import_directory, allowed_server):
    with (
        temporary_database(cluster) as url,
        ServerThread(
            url, import_dir=import_directory, import_hosts=[allowed_server.host]
        ) as server,
        server.create_driver(notifications_min_severity="OFF") as driver,
        driver.session() as session,
    ):
        yield session


@parametrize_cases(("headers", "content", "expected"), CSV_CASES)
def test_reads_common_encodings_and_dialects(session, import_directory, headers, content, expected):
    (import_directory / "table.csv").write_bytes(content)
    assert_csv_records(session, "file:///table.csv", headers, expected)


@pytest.mark.parametrize("terminator", [",", ";", "\t", "|", "^", "]", "§"])
def test_quoted_fields_round_trip(session, import_directory, terminator):
    random_, tokens = random.Random(1), ["a", '"', '""', "\n", "\r\n", " ", terminator]
    records = [
        ["".join(random_.choices(tokens, k=random_.randrange(5))) for _ in "abc"]
        for _ in range(300)
    ]
    with (import_directory / "table.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=terminator, quoting=csv.QUOTE_ALL).writerows(records)
    query = f"LOAD CSV FROM 'file:///table.csv' AS r FIELDTERMINATOR '{terminator}' RETURN r"
    assert session.run(query).value() == records


def test_each_row_may_name_a_file(session, import_directory):
    for name in ("a b", "c"):
        (import_directory / name).write_text(name)
    query = "UNWIND ['a%20b', 'c'] AS name LOAD CSV FROM 'file:///' + name AS r RETURN r[0], file()"
    assert session.run(query).values() == [
        [n, str(import_directory.resolve() / n)] for n in ("a b", "c")
    ]


def test_returns_rows_before_invalid_line(session, import_directory):
    (import_directory / "table.csv").write_text("1\n" * 2500 + '"oops"!\n')
    load = "LOAD CSV FROM 'file:///table.csv' AS r"
    assert session.run(f"{load} WITH r LIMIT 2500 RETURN count(*)").value() == [2500]
    failed = get_outcome(
        session, f"{load} CALL (r) {{ CREATE (:Line) }} IN TRANSACTIONS OF 1200 ROWS"
    )
    assert "line 2501" in failed.message
    assert session.run("MATCH (n:Line) RETURN count(n)").value() == [2400]


def test_rejects_archive_with_several_files(session, import_directory):
    (import_directory / "two.zip").write_bytes(build_zip(a="1", b="2"))
    assert "exactly one file" in get_outcome(session, LOAD, {"url": "file:///two.zip"}).message


@parametrize_cases(
    ("header", "offset", "replacement"),
    {
        "name-not-utf-8": (b"PK\x01\x02", 46, b"\xff"),
        "second-name-not-utf-8": (b"PK\x03\x04", 30, b"\xff"),
        "unknown-version": (b"PK\x01\x02", 6, b"\xe1"),
        "lzma-that-is-not": (b"PK\x03\x04", 37, b"\xff"),
    },
)
def test_rejects_corrupt_archive(session, import_directory, header, offset, replacement):
    path = import_directory / "damaged.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("éa", "1")
    data = bytearray(path.read_bytes())
    index = data.index(header) + offset
    data[index : index + 1] = replacement
    path.write_bytes(data)
    assert "Cannot read" in get_outcome(session, LOAD, {"url": "file:///damaged.zip"}).message


@parametrize_cases(
    ("url", "cause"),
    {
        "parent": ("file:///../import-private/secret.csv", "outside --import-dir"),
        "encoded-parent": (
            "file:///%2e%2e%2fimport-private/secret.csv",
            "outside --import-dir",
        ),
        "absolute-path": ("file:///{directory}-private/secret.csv", "no such file"),
        "link-to-a-file": ("file:///link.csv", "outside --import-dir"),
        "link-to-a-directory": ("file:///linked/secret.csv", "outside --import-dir"),
        "link-to-itself": ("file:///loop", "Cannot load"),
        "pipe": ("file:///pipe", "no such file"),
        "directory": ("file:///", "no such file"),
        "nul": ("file:///a%00", "null"),
        "two-slashes": ("file://table.csv", "file:///"),
        "no-scheme": ("table.csv", "file:///"),
        "malformed": ("http://[", "Invalid"),
        "not-found": ("http://{listed}/missing", "404"),
        "truncated": ("http://{listed}/short", "closed before the end"),
        "redirect-to-a-file": ("http://{listed}/moved?file://{directory}/link.csv", "not allowed"),
    },
)
def test_url_errors_state_their_cause(session, import_directory, allowed_server, url, cause):
    actual = get_outcome(
        session, LOAD, {"url": url.format(directory=import_directory, listed=allowed_server.host)}
    )
    assert actual.error == Status.EXTERNAL_RESOURCE_FAILED
    assert cause in actual.message


def test_file_url_requires_import_directory(shared_server):
    with shared_server.create_driver() as driver, driver.session() as session:
        assert "--import-dir" in get_outcome(session, LOAD, {"url": "file:///table.csv"}).message


@pytest.mark.parametrize("path", ["table.csv", "moved?/table.csv"])
def test_reads_from_allowed_host(session, allowed_server, path):
    assert session.run(LOAD, url=f"http://{allowed_server.host}/{path}").value() == [["a", "b"]]


@pytest.mark.parametrize("url", ["http://{1}/", "http://{0}/moved?http://{1}/", "http://{0}@{1}/"])
def test_sends_no_request_to_unlisted_host(session, allowed_server, url):
    with serve_http() as other:
        actual = get_outcome(session, LOAD, {"url": url.format(allowed_server.host, other.host)})
    assert "--import-host" in actual.message
    assert other.requested_paths == []


def test_timeout_interrupts_stalled_download(session, allowed_server):
    actual = get_outcome(
        session, neo4j.Query(LOAD, timeout=0.1), {"url": f"http://{allowed_server.host}/stalls"}
    )
    assert actual.error == Status.TRANSACTION_TIMED_OUT_CLIENT_CONFIGURATION
