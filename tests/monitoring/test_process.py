"""Logs, metrics, health checks and draining, on a server process."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.support.bolt import CLOSED, BoltClient, BoltFailureError
from tests.support.cluster import run_as_superuser
from tests.support.ports import find_free_port
from tests.support.process import ServerProcess, run_server

AUTH = ("ada", "hunter2-login")
AUTH_OPTIONS = ("--auth", "/".join(AUTH))
COUNT_QUERY = "MATCH (n:Note) RETURN count(n)"
UNCOMMITTED_CREATE_MESSAGES = (
    ("BEGIN", {}),
    ("RUN", "CREATE (:Note)", {}, {}),
    ("PULL", {"n": -1}),
)


def connect_client(server, auth=AUTH):
    return BoltClient(f"bolt://{server.address}").log_in(auth)


def wait_for_log_line(server, substring):
    return next(line for line in server.stderr if substring in line)


def test_server_reports_cache_size(postgres_url):
    options = *AUTH_OPTIONS, "--monitor", "0", "--cache-memory", "1"
    with (
        run_server("--postgres", postgres_url, *options) as server,
        connect_client(server) as client,
    ):
        client.run("CREATE (:Doc {text: 'word'})")
        client.run("CREATE FULLTEXT INDEX text FOR (n:Doc) ON EACH [n.text]")
        assert server.fetch_metrics()["cache_bytes",] == 0
        client.run("CALL db.index.fulltext.queryNodes('text', 'word')")
        assert 0 < server.fetch_metrics()["cache_bytes",] <= 2**20


def test_server_reports_metrics_and_drains(postgres_url):
    with (
        run_server("--postgres", postgres_url, *AUTH_OPTIONS, "--monitor", "0") as server,
        connect_client(server) as idle_client,
        connect_client(server) as busy_client,
    ):
        idle_client.run("RETURN 1")
        with pytest.raises(BoltFailureError):
            idle_client.run("RETURN 1 / 0")
        with pytest.raises(BoltFailureError):
            connect_client(server, ("ada", "wrong"))
        busy_client.exchange(*UNCOMMITTED_CREATE_MESSAGES)
        assert server.get_http("/health") == (200, "ok\n")
        assert server.get_http("/")[0] == 404
        metrics = server.fetch_metrics()
        assert metrics[("query_seconds_count",)] == 3
        assert metrics["query_failures_total", "Neo.ClientError.Statement.ArithmeticError"] == 1
        assert metrics["refusals_total", "wrong_password"] == 1
        assert metrics[("transactions",)] == 1

        server.terminate()
        assert idle_client.receive() is CLOSED
        assert server.get_http("/health") == (503, "draining\n")
        with pytest.raises(ConnectionError):
            connect_client(server)
        assert busy_client.run(COUNT_QUERY) == [[1]]
        assert busy_client.exchange(("COMMIT",))[0].kind == "SUCCESS"
        assert busy_client.receive() is CLOSED
        assert server.wait(60) == 0
        assert "Stopping" not in server.stderr.read()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("drain_timeout", "signals"),
    [
        pytest.param("1", [signal.SIGTERM], id="time-runs-out"),
        pytest.param("600", [signal.SIGTERM, signal.SIGTERM], id="second-signal"),
        pytest.param("600", [signal.SIGINT], id="ctrl-c"),
    ],
)
def test_timeout_or_signal_aborts_drain(postgres_url, drain_timeout, signals):
    options = ("--postgres", postgres_url, *AUTH_OPTIONS, "--drain-timeout", drain_timeout)
    with run_server(*options) as server, connect_client(server) as client:
        client.exchange(*UNCOMMITTED_CREATE_MESSAGES)
        for signal_number in signals:
            server.send_signal(signal_number)
            assert "transactions=1" in wait_for_log_line(server, "transactions=")
        assert server.wait(60) == 0
        assert client.receive() is CLOSED


@pytest.mark.slow
def test_driver_writes_exactly_once_across_restart(postgres_url):
    options = (
        "--postgres",
        postgres_url,
        *AUTH_OPTIONS,
        "--listen",
        f"127.0.0.1:{find_free_port()}",
    )

    def write(number):
        driver.execute_query("CREATE (:Note {n: $n})", n=number)
        if number == 50:
            first_server.terminate()

    with (
        run_server(*options) as first_server,
        first_server.create_driver(AUTH) as driver,
        ThreadPoolExecutor(8) as threads,
    ):
        writes = threads.map(write, range(400))
        assert first_server.wait(60) == 0
        with run_server(*options) as second_server:
            list(writes)
            assert second_server.fetch_rows(AUTH, f"{COUNT_QUERY}, count(DISTINCT n.n)") == [
                [400, 400]
            ]


@pytest.mark.slow
def test_health_reflects_postgres_availability(cluster, postgres_url):
    name = conninfo_to_dict(postgres_url)["dbname"]
    with run_server("--postgres", postgres_url, *AUTH_OPTIONS, "--monitor", "0") as server:
        run_as_superuser(cluster, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        backends = f"pg_stat_activity WHERE datname = '{name}'"
        run_as_superuser(cluster, f"SELECT pg_terminate_backend(pid, 30000) FROM {backends}")
        assert server.get_http("/health") == (503, "PostgreSQL does not answer\n")
        run_as_superuser(cluster, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert server.get_http("/health") == (200, "ok\n")


@pytest.mark.slow
def test_debug_log_contains_no_secrets(postgres_url):
    options = ("--log-level", "debug", "--log-format", "json", "--slow-query", "1")
    with ServerProcess("--postgres", postgres_url, *AUTH_OPTIONS, *options) as server:
        startup_entry = json.loads(wait_for_log_line(server, "Serving"))
        server.address = startup_entry["message"].rpartition("/")[2]
        with pytest.raises(BoltFailureError):
            connect_client(server, ("eve\nforged", "hunter2-wrong"))
        with connect_client(server) as client:
            client.run("CREATE (:Note {a: 'hunter2', b: $b}) // hunter2", {"b": "hunter2"})
            for query in ("RETURN date('hunter2')", "CREATE USER x SET PASSWORD 'hunter2' oops"):
                with pytest.raises(BoltFailureError):
                    client.run(query)
        server.terminate()
        log = server.stderr.read()
    assert "hunter2" not in log
    assert conninfo_to_dict(postgres_url)["password"] not in log
    entries = [json.loads(line) for line in log.splitlines()]
    assert "CREATE (:Note {a: ?, b: $b})" in [entry.get("query") for entry in entries]
    assert "eve\nforged" in [entry.get("user") for entry in entries]
