"""Test each documented limit on a server process.

Its memory is capped, so that a missing limit makes it run out of memory.
"""

import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from boltproxy.cypher.parser.statements import MAX_QUERY_LENGTH
from boltproxy.executor.pipeline import MAX_OPERATORS
from boltproxy.packstream.chunks import BLANK_HEADER, frame_message
from boltproxy.protocol.transport.connection_limits import MAX_UNAUTHENTICATED_CONNECTIONS
from tests.protocol.scripts import HELLO, RESET, build_pull, build_run
from tests.support.bolt import BoltClient, BoltFailureError, encode_messages
from tests.support.cluster import temporary_database
from tests.support.process import run_server

pytestmark = pytest.mark.slow

MB = 2**20
AUTH = ("ada", "password")
AUTH_OPTIONS = ("--auth", "/".join(AUTH))
MAX_MESSAGE_MB, MAX_CONNECTIONS, HEADROOM_MB = 16, 120, 400


@pytest.fixture(scope="module")
def memory_limited_server(cluster):
    limits = ("--max-message", str(MAX_MESSAGE_MB), "--max-connections", str(MAX_CONNECTIONS))
    with (
        temporary_database(cluster) as url,
        # With one malloc arena per thread, the limit would count unused address space.
        run_server(
            "--postgres", url, *AUTH_OPTIONS, *limits, env={"MALLOC_ARENA_MAX": "1"}
        ) as server,
    ):
        process = psutil.Process(server.pid)
        with connect_client(server) as client:
            client.run("RETURN size($rows)", {"rows": [{"a": 1}] * 1000})  # loads NumPy
        process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + HEADROOM_MB * MB,) * 2)
        yield server
        server.terminate()
        log = server.stderr.read()
        assert "Traceback" not in log, log


def connect_client(server):
    return BoltClient(f"bolt://{server.address}", timeout=40).log_in(AUTH)


def build_packed_run(packed):
    """Return a RUN message whose parameter is the PackStream value `packed`."""
    message = bytearray(BLANK_HEADER + b"\xb3\x10\x88RETURN 1\xa1\x81x" + packed + b"\xa0")
    frame_message(message, 0)
    return bytes(message)


def pack_repeated_list(item, count):
    return b"\xd6" + count.to_bytes(4) + item * count


def build_max_size_run(item):
    return build_packed_run(pack_repeated_list(item, (MAX_MESSAGE_MB - 1) * MB // len(item)))


OVER_LIMIT_CASES = {
    "message-size": (lambda: build_run("RETURN 1", {"x": bytes(64 * MB)}), "larger than the limit"),
    "empty-lists": (lambda: build_max_size_run(b"\x90"), "too many values"),
    "empty-maps-in-short-lists": (
        lambda: build_max_size_run(b"\x9f" + b"\xa0" * 15),
        "too many values",
    ),
    "like-maps": (
        lambda: build_max_size_run(b"\xa1\x81a\xa1\x81a\xa1\x81a\xa0"),
        "too many values",
    ),
    "dates": (lambda: build_max_size_run(b"\x9f" + b"\xb1D\x01" * 15), "too many values"),
    "a-list-that-lies": (lambda: build_packed_run(b"\xd6\xff\xff\xff\xff"), "too many values"),
    "nested-parameter": (lambda: build_packed_run(b"\x91" * MB + b"\x01"), "nested more than 200"),
    "query-length": (
        lambda: build_run("RETURN [" + "1," * MAX_QUERY_LENGTH + "1]"),
        "longer than the limit",
    ),
    "nested-query": (lambda: build_run("RETURN " + "(" * 50_000), "nested more than 150"),
    "chained-operators": (lambda: build_run("RETURN 1" + "+1" * 5000), "operators deep"),
    "chained-clauses": (lambda: build_run("MERGE (:A) " * 3000), "more than 1,500 operators"),
    "nested-value": (
        lambda: build_run("WITH reduce(a = [], x IN range(1, 50000) | [a]) AS v RETURN v = v"),
        "nested this deeply",
    ),
    "all-the-memory": (lambda: build_run("RETURN size(range(1, 19000000) + 1)"), "out of memory"),
}


@pytest.mark.parametrize(
    ("build_request", "expected_message"), OVER_LIMIT_CASES.values(), ids=OVER_LIMIT_CASES
)
def test_exceeding_limit_returns_descriptive_error(
    memory_limited_server, build_request, expected_message
):
    with (
        connect_client(memory_limited_server) as other_client,
        connect_client(memory_limited_server) as client,
    ):
        replies = client.exchange(build_request(), build_pull())
        assert (
            expected_message
            in next(reply for reply in replies if reply.kind == "FAILURE").data["message"]
        )
        assert other_client.run("RETURN 1") == [[1]]


@pytest.mark.parametrize(
    ("clauses", "operator_count"),
    [
        pytest.param("MERGE (:A) ", 1, id="merges"),
        pytest.param("MERGE (:A) WITH 1 AS a MATCH (:A) ", 4, id="merges-and-reads"),
    ],
)
def test_max_operator_count_does_not_overflow_stack(memory_limited_server, clauses, operator_count):
    with connect_client(memory_limited_server) as client:
        assert client.run(clauses * (MAX_OPERATORS // operator_count - 1) + "RETURN 1") == [[1]]


def test_pattern_filters_do_not_count_toward_operator_limit(memory_limited_server):
    with connect_client(memory_limited_server) as client:
        assert client.run("MATCH ()" + "-->()" * 60 + " RETURN 1") == []


def test_limits_message_size_before_login(memory_limited_server):
    with BoltClient(f"bolt://{memory_limited_server.address}") as client:
        _, failure = client.exchange(HELLO, ("LOGON", {"x": bytes(64 * MB)}))
    assert "limit of 8,192 bytes" in failure.data["message"]


def test_slow_planning_is_non_blocking_and_cancellable(memory_limited_server):
    with (
        connect_client(memory_limited_server) as other_client,
        connect_client(memory_limited_server) as client,
    ):
        client.send(build_run("MATCH ()" + "-->()" * 2000 + " RETURN 1"))
        while not other_client.run("SHOW TRANSACTIONS WHERE currentQuery STARTS WITH 'MATCH'"):
            pass
        assert "Terminated" in client.exchange(RESET)[0].data["neo4j_code"]


def test_accepts_concurrent_connections_up_to_limit_then_fails_transiently(memory_limited_server):
    with ExitStack() as stack, ThreadPoolExecutor(100) as threads:
        for client in threads.map(connect_client, [memory_limited_server] * MAX_CONNECTIONS):
            stack.enter_context(client)
        with pytest.raises(BoltFailureError, match="limit of 120 connections") as exc_info:
            connect_client(memory_limited_server)
    assert "TransientError" in str(exc_info.value)


def test_idle_unauthenticated_sockets_do_not_block_logins(memory_limited_server):
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    host, port = memory_limited_server.address.split(":")
    with ExitStack() as stack:
        idle_sockets = [
            stack.enter_context(socket.create_connection((host, port), 20))
            for _ in range(MAX_UNAUTHENTICATED_CONNECTIONS + 50)
        ]
        with connect_client(memory_limited_server) as client:
            assert client.run("RETURN 1") == [[1]]
        assert idle_sockets[0].recv(1) == b""


def test_ten_thousand_embeddings_fit_the_default_limits(postgres_url):
    row = encode_messages(("RUN", {"id": 1, "embedding": [0.5] * 1536}))[4:-2]
    with (
        run_server("--postgres", postgres_url, *AUTH_OPTIONS) as server,
        connect_client(server) as client,
    ):
        replies = client.exchange(build_packed_run(pack_repeated_list(row, 10_000)), build_pull())
    assert [reply.kind for reply in replies] == ["SUCCESS", "RECORD", "SUCCESS"]
