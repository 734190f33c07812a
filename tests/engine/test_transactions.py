import threading
from concurrent.futures import ThreadPoolExecutor

import neo4j
import pytest

from tests.support.bolt import BoltClient
from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary, wait_until

COUNT_QUERY = "MATCH (n) RETURN count(n)"
CREATE_INDEX_QUERY = "CREATE INDEX FOR (n:A) ON (n.x)"
BLOCKED_PIDS_SQL = "SELECT pid FROM pg_locks WHERE NOT granted"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param("MATCH (n:None) SET n.x = 1", CREATE_INDEX_QUERY, id="schema-after-write"),
        pytest.param(CREATE_INDEX_QUERY, "CREATE ()", id="write-after-schema"),
        pytest.param("CREATE ()", "SHOW DATABASES", id="administration-after-write"),
        pytest.param("SHOW DATABASES", "RETURN 1", id="read-after-administration"),
    ],
)
def test_rejects_incompatible_statement_kinds_in_transaction(deployment, first, second):
    with deployment.admin.session() as session:
        transaction = session.begin_transaction()
        transaction.run(first).consume()
        with assert_raises_status("ForbiddenDueToTransactionType"):
            transaction.run(second).consume()


def test_reads_see_schema_changes_of_same_transaction(deployment):
    show_query = "SHOW RANGE INDEXES YIELD properties"
    with deployment.admin.session() as session, session.begin_transaction() as transaction:
        transaction.run(COUNT_QUERY).consume()
        transaction.run(CREATE_INDEX_QUERY).consume()
        assert transaction.run(show_query).values() == [[["x"]]]
        transaction.rollback()
    assert fetch_rows(deployment.admin, show_query) == []


def test_read_mode_rejects_only_writes(deployment):
    for query in ("CREATE ()", CREATE_INDEX_QUERY, "CREATE DATABASE unborn"):
        with assert_raises_status("AccessMode"):
            fetch_rows(deployment.admin, query, default_access_mode="READ")
    for query in ("CALL dbms.components()", "SHOW DATABASES", "EXPLAIN CREATE ()"):
        fetch_rows(deployment.admin, query, default_access_mode="READ")


def test_accepts_own_bookmark_and_rejects_invalid_one(deployment):
    with deployment.admin.session() as session:
        session.run("CREATE ()").consume()
        bookmarks = session.last_bookmarks()
    assert fetch_rows(deployment.admin, COUNT_QUERY, bookmarks=bookmarks) == [[1]]
    with assert_raises_status("InvalidBookmark"):
        fetch_rows(
            deployment.admin, COUNT_QUERY, bookmarks=neo4j.Bookmarks.from_raw_values(["nonsense"])
        )


def test_several_open_results_and_a_rollback(deployment):
    with (
        deployment.admin.session(fetch_size=2) as session,
        session.begin_transaction() as transaction,
    ):
        transaction.run("UNWIND range(1, 9) AS i CREATE (:N {i: i})").consume()
        ascending = transaction.run("MATCH (n:N) RETURN n.i ORDER BY n.i")
        descending = transaction.run("MATCH (n:N) RETURN n.i ORDER BY n.i DESC")
        transaction.run("MATCH (n:N) SET n.i = 0").consume()
        pairs = [(a[0], b[0]) for a, b in zip(ascending, descending, strict=True)]
        assert pairs == [(i, 10 - i) for i in range(1, 10)]
        transaction.rollback()
    assert fetch_rows(deployment.admin, COUNT_QUERY) == [[0]]


def test_a_deadlock_is_retried(deployment):
    fetch_rows(deployment.admin, "CREATE (:N {k: 1, n: 0}), (:N {k: 2, n: 0})")
    first_lock_barrier, attempts = threading.Barrier(2, timeout=30), []

    def increment_nodes(transaction, keys):
        attempts.append(keys)
        for key in keys:
            transaction.run("MATCH (n:N {k: $k}) SET n.n = n.n + 1", k=key).consume()
            if key == keys[0] and attempts.count(keys) == 1:
                first_lock_barrier.wait()

    def write(keys):
        with deployment.admin.session(initial_retry_delay=0.01) as session:
            session.execute_write(increment_nodes, keys)

    with ThreadPoolExecutor() as threads:
        list(threads.map(write, [(1, 2), (2, 1)]))
    assert len(attempts) == 3
    assert fetch_rows(deployment.admin, "MATCH (n:N) RETURN n.n") == [[2], [2]]


@pytest.mark.parametrize("stop_method", ["RESET", "GOODBYE", "socket", "TERMINATE"])
def test_a_running_statement_is_cancelled_in_postgres(deployment, stop_method):
    fetch_rows(deployment.admin, "CREATE (:N {n: 0})")
    with (
        deployment.admin.session() as session,
        session.begin_transaction() as lock_holder,
        BoltClient(deployment.server.uri).log_in(("chief", deployment.password)) as client,
    ):
        lock_holder.run("MATCH (n:N) SET n.n = 1").consume()
        client.send(("RUN", "MATCH (n:N) SET n.n = 2", {}, {}), ("PULL", {"n": -1}))
        wait_until(lambda: deployment.execute_sql(BLOCKED_PIDS_SQL).fetchall())
        if stop_method == "socket":
            client.close()
        elif stop_method == "TERMINATE":
            show_query = (
                "SHOW TRANSACTIONS YIELD transactionId, currentQuery AS q WHERE q ENDS WITH '2'"
            )
            ((name, _),) = fetch_rows(deployment.admin, show_query)
            fetch_rows(deployment.admin, "TERMINATE TRANSACTION $name", {"name": name})
        else:
            client.send((stop_method,))
        wait_until(lambda: not deployment.execute_sql(BLOCKED_PIDS_SQL).fetchall())
    assert fetch_rows(deployment.admin, "MATCH (n:N) RETURN n.n") == [[1]]


def test_users_list_and_terminate_only_their_own_transactions(deployment):
    (name, user), (_, other) = deployment.create_user(), deployment.create_user()
    show_query = "SHOW TRANSACTIONS YIELD * WHERE metaData.app = 'x' RETURN transactionId, username"
    with user.session() as session:
        transaction = session.begin_transaction(metadata={"app": "x"})
        assert transaction.run("CALL tx.getMetaData()").values() == [[{"app": "x"}]]
        ((transaction_id, owner),) = fetch_rows(deployment.admin, show_query)
        assert owner == name
        assert fetch_rows(user, show_query) == [[transaction_id, name]]
        assert fetch_rows(other, show_query) == []
        terminate_query = f"TERMINATE TRANSACTIONS '{transaction_id}'"
        assert fetch_rows(other, terminate_query) == [
            [transaction_id, None, "Transaction not found."]
        ]
        assert fetch_rows(user, terminate_query) == [
            [transaction_id, name, "Transaction terminated."]
        ]
        with assert_raises_status("Terminated"):
            transaction.run("RETURN 1").consume()
    assert fetch_rows(deployment.admin, show_query) == []


def list_notifications(summary):
    statuses = summary.metadata["statuses"]
    return [
        (status["neo4j_code"], status["description"])
        for status in statuses
        if "neo4j_code" in status
    ]


def test_a_notice_from_postgres_is_a_notification(deployment):
    name = deployment.create_database()
    deployment.execute_sql(
        f"CREATE FUNCTION graph_{name}.greet() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE NOTICE 'hello' USING HINT = 'there'; RETURN NULL; END $$"
    )
    deployment.execute_sql(
        f"CREATE TRIGGER greet AFTER INSERT ON graph_{name}.node "
        f"EXECUTE FUNCTION graph_{name}.greet()"
    )
    summary = fetch_summary(deployment.admin, "CREATE ()", database=name)
    assert list_notifications(summary) == [
        ("Neo.ClientNotification.PostgreSQL.Notice", "hello there")
    ]
    assert list_notifications(fetch_summary(deployment.admin, COUNT_QUERY, database=name)) == []


def test_internal_statements_produce_no_notifications(deployment):
    name = deployment.create_database()
    for query in (
        "CREATE INDEX i FOR (n:A) ON (n.x)",
        "CREATE CONSTRAINT c FOR (n:A) REQUIRE n.k IS UNIQUE",
        "CREATE CONSTRAINT e FOR (n:A) REQUIRE n.k IS NOT NULL",
        "MERGE (:A {k: 1})-[:R]->(:A {k: 2})",
        "UNWIND [3, 4] AS k CALL (k) { CREATE (:A {k: k}) } IN TRANSACTIONS OF 1 ROW",
        "MATCH (n) DETACH DELETE n",
        "DROP INDEX i",
        "DROP CONSTRAINT c",
        "DROP CONSTRAINT e",
        f"DROP DATABASE {name}",
    ):
        assert list_notifications(fetch_summary(deployment.admin, query, database=name)) == [], (
            query
        )
