"""Tests of `--workers` with real processes. Concurrent clients use different workers."""

import os
import signal
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from boltproxy.postgres.logins import Credentials
from tests.support.bolt import CLOSED, BoltClient, BoltFailureError
from tests.support.cluster import temporary_database
from tests.support.driver_helpers import assert_raises_status, wait_until
from tests.support.process import ServerProcess, run_server

pytestmark = pytest.mark.slow

PASSWORD = "first-password"
ADMIN = ("foreman", PASSWORD)
TWO_WORKERS = ("--workers", "2")
OWN_TRANSACTION_ID_QUERY = (
    "SHOW TRANSACTIONS YIELD transactionId, currentQuery WHERE currentQuery STARTS WITH 'SHOW'"
)
OPEN_WRITE_MESSAGES = (("BEGIN", {}), ("RUN", "CREATE (:Note)", {}, {}), ("PULL", {"n": -1}))


def list_workers(server):
    children = psutil.Process(server.pid).children()
    return [child for child in children if "postgres" not in child.name()]


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def connect_client(server, auth=ADMIN):
    return BoltClient(f"bolt://{server.address}").log_in(auth)


def get_worker_serial(client):
    """Return the serial number of the worker that serves `client`."""
    return int(client.run(OWN_TRANSACTION_ID_QUERY)[0][0].rpartition("-")[2]) // 10**12


@contextmanager
def connect_to_each_worker(server, auth=ADMIN):
    with ExitStack() as stack:
        clients = {}

        def add_client():
            client = stack.enter_context(connect_client(server, auth))
            clients.setdefault(get_worker_serial(client), client)
            return len(clients) == 2

        wait_until(add_client)
        yield list(clients.values())


@contextmanager
def expect_failure(code):
    with pytest.raises(BoltFailureError, match=code):
        yield


@pytest.fixture(scope="module")
def two_worker_server(cluster):
    cluster.ensure_administrator(Credentials(*ADMIN))
    with (
        temporary_database(cluster) as url,
        run_server(
            "--postgres", url, *TWO_WORKERS, "--pool-size", "11", "--monitor", "0"
        ) as server,
    ):
        yield server


def create_user(two_worker_server, name):
    two_worker_server.fetch_rows(ADMIN, f"CREATE USER {name} SET PASSWORD '{PASSWORD}'")
    return name, PASSWORD


def test_every_worker_reads_what_another_wrote(two_worker_server):
    with connect_to_each_worker(two_worker_server) as (writer, reader):
        for count in range(1, 4):
            writer.run("CREATE (:Seen)")
            assert reader.run("MATCH (s:Seen) RETURN count(s)") == [[count]]


def test_new_password_applies_immediately_in_every_worker(two_worker_server):
    old_auth = create_user(two_worker_server, "crew_ada")
    with connect_to_each_worker(two_worker_server, old_auth) as clients:
        two_worker_server.fetch_rows(ADMIN, "ALTER USER crew_ada SET PASSWORD 'second-password'")
        for client in clients:
            with expect_failure("AuthorizationExpired"):
                client.run("RETURN 1")
    with connect_to_each_worker(two_worker_server):
        for _ in range(4):
            with assert_raises_status("Unauthorized"):
                two_worker_server.fetch_rows(old_auth, "RETURN 1")
    assert two_worker_server.fetch_rows(("crew_ada", "second-password"), "RETURN 1") == [[1]]


def test_dropping_a_user_ends_their_transactions_in_every_worker(two_worker_server):
    two_worker_server.fetch_rows(ADMIN, "CREATE (:Held {n: 0}), (:Held {n: 1})")
    with connect_to_each_worker(
        two_worker_server, create_user(two_worker_server, "crew_bob")
    ) as clients:
        for n, client in enumerate(clients):
            delete_message = ("RUN", "MATCH (h:Held {n: $n}) DELETE h", {"n": n}, {})
            client.exchange(("BEGIN", {}), delete_message, ("PULL", {"n": -1}))
        two_worker_server.fetch_rows(ADMIN, "DROP USER crew_bob")
        assert two_worker_server.fetch_rows(
            ADMIN, "MATCH (h:Held) SET h.free = true RETURN count(h)"
        ) == [[2]]


def test_limit_applies_immediately_in_every_worker(two_worker_server):
    two_worker_server.fetch_rows(ADMIN, "CALL og.create_role('looker', {read_only: true})")
    with connect_to_each_worker(
        two_worker_server, create_user(two_worker_server, "crew_cy")
    ) as clients:
        two_worker_server.fetch_rows(ADMIN, "CALL og.assign_role('crew_cy', 'looker')")
        for client in clients:
            with expect_failure("Forbidden"):
                client.run("CREATE ()")


def test_drop_database_terminates_transactions_in_every_worker(two_worker_server):
    two_worker_server.fetch_rows(ADMIN, "CREATE DATABASE doomed")
    with connect_to_each_worker(two_worker_server) as clients:
        for client in clients:
            client.exchange(("BEGIN", {"db": "doomed"}), *OPEN_WRITE_MESSAGES[1:])
        two_worker_server.fetch_rows(ADMIN, "DROP DATABASE doomed")
        assert [client.exchange(("COMMIT",))[0].kind for client in clients] == ["FAILURE"] * 2


def test_metrics_are_aggregated_and_killed_worker_is_replaced(two_worker_server):
    with connect_to_each_worker(two_worker_server) as clients:
        before = two_worker_server.fetch_metrics()["query_seconds_count",]
        for client in clients:
            client.run("RETURN 1")
        assert two_worker_server.fetch_metrics()["query_seconds_count",] == before + 2
        serials = set(map(get_worker_serial, clients))
        wait_until(lambda: two_worker_server.fetch_metrics()["pool_size",] == 11)
        list_workers(two_worker_server)[0].kill()
    with connect_to_each_worker(two_worker_server) as clients:
        assert len(serials & set(map(get_worker_serial, clients))) == 1
        assert two_worker_server.fetch_metrics()["query_seconds_count",] > before + 2
        wait_until(lambda: two_worker_server.fetch_metrics()["pool_size",] == 11)


@pytest.mark.parametrize(
    "signal_all_processes", [False, True], ids=["to-the-parent", "to-every-process"]
)
def test_sigterm_drains_every_worker(postgres_url, signal_all_processes):
    with (
        run_server("--postgres", postgres_url, "--auth", "/".join(ADMIN), *TWO_WORKERS) as server,
        connect_to_each_worker(server) as clients,
        connect_client(server) as idle,
    ):
        workers = list_workers(server)
        for client in clients:
            client.exchange(*OPEN_WRITE_MESSAGES)
        for process in (server, *workers) if signal_all_processes else (server,):
            os.kill(process.pid, signal.SIGTERM)
        assert idle.receive() is CLOSED
        drain_log_lines = (line for line in server.stderr if "Draining" in line)
        assert next(drain_log_lines) and next(drain_log_lines)
        assert [client.exchange(("COMMIT",))[0].kind for client in clients] == ["SUCCESS"] * 2
        assert server.wait(60) == 0
        assert all(map(has_exited, workers))


def test_connection_limit_is_global_and_workers_exit_with_parent(postgres_url):
    options = ("--auth", "/".join(ADMIN), "--max-connections", "3", *TWO_WORKERS)
    with run_server("--postgres", postgres_url, *options) as server, ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(connect_client(server))
        with expect_failure("limit of 3 connections"):
            connect_client(server)
        workers = list_workers(server)
        server.kill()
        assert len(workers) == 2
        wait_until(lambda: all(map(has_exited, workers)))


def test_demo_is_loaded_once_and_every_worker_enforces_timeout(postgres_url):
    slow_query = "RETURN reduce(s = 0, i IN $l | s + reduce(t = 0, j IN $l | t + 1))"
    options = ("--auth", "/".join(ADMIN), "--demo", "--query-timeout", "1", *TWO_WORKERS)
    with (
        run_server("--postgres", postgres_url, *options) as server,
        connect_to_each_worker(server) as clients,
    ):
        assert server.startup_output.count("demo") == 1
        for client in clients:
            with expect_failure("TimedOut"):
                client.run(slow_query, {"l": list(range(30_000))})


def test_workers_share_embedded_cluster_that_parent_restarts(tmp_path):
    with run_server("--data", tmp_path, "--auth", "/".join(ADMIN), *TWO_WORKERS) as server:
        server.fetch_rows(ADMIN, "CREATE (:Kept)")
        pid_file = tmp_path / "cluster" / "postmaster.pid"
        postmaster = psutil.Process(int(pid_file.read_text().split()[0]))
        postmaster.send_signal(signal.SIGQUIT)
        wait_until(lambda: has_exited(postmaster))
        assert server.fetch_rows(ADMIN, "MATCH (k:Kept) RETURN count(k)") == [[1]]
        server.terminate()
        assert server.wait(60) == 0
        assert not pid_file.exists()


@pytest.mark.parametrize(
    ("options", "code", "expected_message"),
    [
        pytest.param(("--pool-size", "5"), 2, "--pool-size of at least 6", id="small-pool"),
        pytest.param((), 1, "Cannot connect to PostgreSQL", id="no-postgres"),
    ],
)
def test_startup_failure_is_reported_once(tmp_path, options, code, expected_message):
    with ServerProcess("--postgres", f"host={tmp_path}", *TWO_WORKERS, *options) as server:
        assert server.wait(60) == code
        stderr = server.stderr.read()
    assert stderr.count(expected_message) == 1
    assert "Traceback" not in stderr
