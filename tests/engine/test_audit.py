"""The audit log records each query once, with its outcome and without its data."""

from contextlib import suppress

import neo4j
import psycopg
import pytest
from neo4j.exceptions import Neo4jError

from boltproxy.limits.masking import MAX_LOGGED_QUERY_LENGTH, mask_query
from tests.support.driver_helpers import assert_raises_status, fetch_rows, wait_until
from tests.support.server import ServerThread

MASKING_CASES = {
    "literals": ("RETURN 'a', \"b\", -1.5e3, 0x1F, true, null", "RETURN ?, ?, -?, ?, ?, null"),
    "names-stay": ("MATCH (n1:`A 2`)\n  RETURN n1.x3, $p", "MATCH (n1:`A 2`) RETURN n1.x3, $p"),
    "comments": ("RETURN /* secret */ x // secret", "RETURN x"),
    "escaped-quote": (r"RETURN 'it\'s secret', x", "RETURN ?, x"),
    "quote-as-unicode-escape": (r"RETURN \u0027secret\u0027", "RETURN ?"),
    "never-closed": ("RETURN x, 'secret", "RETURN x, ..."),
    "stray-quote": ("RETURN 'it's secret, isn't it'", "RETURN ? ..."),
    "bare-password": ("CREATE USER u SET PASSWORD secret", "CREATE USER u SET PASSWORD ..."),
    "nul": ("RETURN `a\0`", "RETURN `a\ufffd`"),
    "too-long": ("RETURN '" + "s" * MAX_LOGGED_QUERY_LENGTH, "RETURN ..."),
}


@pytest.mark.parametrize(("text", "expected"), MASKING_CASES.values(), ids=MASKING_CASES)
def test_masks_literals_and_comments(text, expected):
    assert mask_query(text[: MAX_LOGGED_QUERY_LENGTH + 1], failed=True) == expected


def test_clean_shutdown_writes_one_entry_per_query(postgres_url):
    endless_query = "UNWIND range(1, 1000000000000) AS i RETURN count(i)"
    with ServerThread(postgres_url) as server, server.create_driver() as driver:
        for query in (
            "CREATE (:A {x: 'secret'})-[:R]->({x: $p})",
            "UNWIND range(1, 3) AS i RETURN i",
            "RETRUN 'secret'",
            "RETURN toInteger('secret' + $p) + 1 / 0",
            "MATCH (a:A) DELETE a",
            neo4j.Query(endless_query, timeout=0.05),
            "ALTER USER ada SET PASSWORD 'secret'",
        ):
            with suppress(Neo4jError):
                fetch_rows(driver, query, {"p": "secret"})
        with driver.session() as session, session.begin_transaction() as transaction:
            transaction.run("CREATE (:Undone)").consume()
            transaction.run("RETURN 'secret'").consume()
            transaction.rollback()
        open_transaction = server.create_driver().session().begin_transaction()
        open_transaction.run("UNWIND range(1, 1000000000000) AS i RETURN i").peek()
    with psycopg.connect(postgres_url) as connection:
        *entries, last_entry = connection.execute(
            "SELECT query, rows_out, split_part(error_code, '.', 4) "
            "FROM boltproxy_server.audit ORDER BY at"
        )
        assert "secret" not in str([*connection.execute("TABLE boltproxy_server.audit_batch")])
    assert entries == [
        ("CREATE (:A {x: ?})-[:R]->({x: $p})", 0, None),
        ("UNWIND range(?, ?) AS i RETURN i", 3, None),
        ("RETRUN ? ...", 0, "SyntaxError"),
        ("RETURN toInteger(? + $p) + ? / ?", 0, "ArithmeticError"),
        ("MATCH (a:A) DELETE a", 0, "ConstraintValidationFailed"),
        ("UNWIND range(?, ?) AS i RETURN count(i)", 0, "TransactionTimedOutClientConfiguration"),
        ("ALTER USER ada SET PASSWORD ?", 0, "UnsupportedOperationError"),
        ("CREATE (:Undone)", 0, None),
        ("RETURN ?", 1, None),
    ]
    assert last_entry[::2] == ("UNWIND range(?, ?) AS i RETURN i", "Terminated")


def test_users_see_their_own_entries_and_administrators_all(deployment):
    (ada, ada_driver), (bo, bo_driver) = (
        deployment.create_limited_user(max_rows=2),
        deployment.create_user(),
    )
    database = deployment.create_database()
    for driver, name in ((ada_driver, "a"), (bo_driver, "b"), (ada_driver, "c")):
        fetch_rows(driver, f"RETURN 1 AS {name}", database=database)
    with assert_raises_status("Forbidden"):
        fetch_rows(ada_driver, "UNWIND $l AS d RETURN d", {"l": [1, 2, 3]}, database=database)

    def fetch_latest_entries(driver, limit):
        columns = "principal, lang, right(query, 1), error_code"
        query = f"CALL og.audit({limit}) YIELD principal, lang, query, error_code RETURN {columns}"
        return fetch_rows(driver, query, database=database)

    ada_entries = [
        [ada, "cypher", "d", "Neo.ClientError.Security.Forbidden"],
        [ada, "cypher", "c", None],
    ]
    assert fetch_latest_entries(deployment.admin, 3) == [*ada_entries, [bo, "cypher", "b", None]]
    assert fetch_latest_entries(bo_driver, 100) == [[bo, "cypher", "b", None]]
    assert fetch_latest_entries(ada_driver, 2) == ada_entries
    assert fetch_latest_entries(ada_driver, 0) == []


def test_audit_log_can_be_disabled(deployment):
    deployment.set_setting("audit_enabled", False)
    _, user = deployment.create_user()
    fetch_rows(user, "RETURN 1")
    assert fetch_rows(user, "CALL og.audit()") == []


def test_entries_are_retained_after_write_failure(deployment):
    _, user = deployment.create_user()
    deployment.execute_sql(
        "ALTER TABLE boltproxy_server.audit_batch ADD CONSTRAINT no CHECK (false) NOT VALID"
    )
    try:
        fetch_rows(user, "RETURN 1")
        with assert_raises_status("ConstraintValidationFailed"):
            fetch_rows(deployment.admin, "CALL og.audit()")
    finally:
        deployment.execute_sql("ALTER TABLE boltproxy_server.audit_batch DROP CONSTRAINT no")
    assert fetch_rows(user, "CALL og.audit() YIELD query RETURN query") == [["RETURN ?"]]


def test_old_entries_are_pruned(deployment):
    name, user = deployment.create_user()
    fetch_rows(user, "RETURN 1")
    fetch_rows(deployment.admin, "CALL og.audit()")
    user_filter = f"WHERE principal = '{name}'"
    batch_table = "boltproxy_server.audit_batch"
    assert deployment.execute_sql(
        f"UPDATE {batch_table} SET last_at = now() - interval '31 days' {user_filter}"
    ).rowcount
    with ServerThread(deployment.server.postgres_url):
        wait_until(
            lambda: not deployment.execute_sql(f"SELECT FROM {batch_table} {user_filter}").rowcount
        )
    assert fetch_rows(deployment.admin, "CALL og.audit(1)")
