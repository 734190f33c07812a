"""PostgreSQL commits but its response is lost. The driver's retry policy applies unchanged."""

import pytest

from tests.durability.tcp_proxy import COMMIT_COMPLETE, TcpProxy
from tests.support.cluster import temporary_database
from tests.support.driver_helpers import assert_raises_status, fetch_rows, wait_until
from tests.support.server import ServerThread
from tests.support.values import parametrize_cases

CREATE_NOTE = "CREATE (:Note)"
COUNT_NOTES = "MATCH (n:Note) RETURN count(n)"
CREATE_INDEX = "CREATE INDEX notes FOR (n:Note) ON n.k"
COUNT_INDEXES = "SHOW RANGE INDEXES YIELD name RETURN count(*)"
SET_SETTING = "CALL og.set_setting('audit_retention_days', 77)"
COUNT_SETTINGS = "CALL og.settings() YIELD value WHERE value = 77 RETURN count(*)"


@pytest.fixture(scope="module")
def proxied_server(cluster):
    with (
        temporary_database(cluster) as url,
        TcpProxy(url) as tcp_proxy,
        ServerThread(tcp_proxy.url) as server,
        server.create_driver(notifications_min_severity="OFF") as driver,
    ):
        yield tcp_proxy, server, driver


@pytest.fixture
def tcp_proxy(proxied_server):
    proxied_server[1].reset_graph()
    return proxied_server[0]


@pytest.fixture
def driver(proxied_server):
    return proxied_server[2]


def run_managed(driver, query):
    driver.execute_query(query)


def run_explicit(driver, query):
    with driver.session() as session, session.begin_transaction() as transaction:
        transaction.run(query)


@parametrize_cases(
    ("run", "query", "count"),
    {
        "auto-commit": (fetch_rows, CREATE_NOTE, COUNT_NOTES),
        "managed": (run_managed, CREATE_NOTE, COUNT_NOTES),
        "explicit": (run_explicit, CREATE_NOTE, COUNT_NOTES),
        "index": (run_managed, CREATE_INDEX, COUNT_INDEXES),
        "database": (
            run_managed,
            "CREATE DATABASE more",
            "SHOW DATABASE more YIELD * RETURN count(*)",
        ),
        "inner-transaction": (
            fetch_rows,
            f"CALL () {{ {CREATE_NOTE} }} IN TRANSACTIONS",
            COUNT_NOTES,
        ),
        "inner-transaction-that-may-fail": (
            fetch_rows,
            f"CALL () {{ {CREATE_NOTE} }} IN TRANSACTIONS ON ERROR CONTINUE",
            COUNT_NOTES,
        ),
        "batch-with-retries": (
            run_managed,
            f"CALL apoc.periodic.iterate('RETURN 1 AS one', '{CREATE_NOTE}', {{retries: 3}})",
            COUNT_NOTES,
        ),
    },
)
def test_an_unknown_outcome_is_not_retried(tcp_proxy, driver, run, query, count):
    tcp_proxy.disconnect_on = COMMIT_COMPLETE
    with assert_raises_status("TransactionCommitFailed", "may or may not have committed") as caught:
        run(driver, query)
    assert not caught.value.is_retryable()
    assert fetch_rows(driver, count) == [[1]]


@parametrize_cases(
    ("query", "commits", "count"),
    # 2: graph and server schema.
    {"index": (CREATE_INDEX, 1, COUNT_INDEXES), "setting": (SET_SETTING, 2, COUNT_SETTINGS)},
)
def test_commit_is_acknowledged_when_postgres_disconnects_afterwards(
    tcp_proxy, driver, query, commits, count
):
    tcp_proxy.remaining_commits = commits
    try:
        fetch_rows(driver, query)
        assert tcp_proxy.outage.is_set()
    finally:
        tcp_proxy.outage.clear()
    assert wait_until(lambda: driver.execute_query(count).records[0][0]) == 1


def test_connection_loss_before_commit_is_retried(tcp_proxy, driver):
    attempts = []

    def write_notes(transaction):
        tcp_proxy.outage.clear()
        transaction.run(CREATE_NOTE).consume()
        if not attempts:
            tcp_proxy.outage.set()
        attempts.append(transaction)
        transaction.run(CREATE_NOTE).consume()

    with driver.session(initial_retry_delay=0.01) as session:
        session.execute_write(write_notes)
    assert fetch_rows(driver, COUNT_NOTES) == [[2]]
