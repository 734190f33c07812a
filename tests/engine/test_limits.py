"""Roles and settings: each limit is enforced and cannot be bypassed."""

import pytest

from tests.support.driver_helpers import assert_raises_status, fetch_rows, wait_until
from tests.support.server import ServerThread

ENDLESS_QUERY = "UNWIND range(1, 1000000000000) AS i RETURN count(i)"
THREE_ROWS_QUERY = "UNWIND [1, 2, 3] AS i RETURN i"


def count_nodes(site):
    return fetch_rows(site.admin, "MATCH (n) RETURN count(n)")[0][0]


def get_settings(driver):
    return dict(fetch_rows(driver, "CALL og.settings()"))


def test_max_rows_allows_limit_and_rejects_more(deployment):
    _, user = deployment.create_limited_user(max_rows=2)
    assert fetch_rows(user, THREE_ROWS_QUERY + " LIMIT 2") == [[1], [2]]
    for query in (THREE_ROWS_QUERY, "UNWIND [1, 2, 3] AS i CREATE () RETURN i"):
        with assert_raises_status("Forbidden", "max_rows = 2"):
            fetch_rows(user, query)
    assert count_nodes(deployment) == 0


def test_max_writes_accumulates_over_transaction(deployment):
    _, user = deployment.create_limited_user(max_writes=3)
    with user.session() as session, assert_raises_status("Forbidden", "max_writes = 3"):
        transaction = session.begin_transaction()
        transaction.run("CREATE (:A {x: 1})").consume()
        transaction.run("CREATE ()").consume()
    assert count_nodes(deployment) == 0
    fetch_rows(user, "CREATE (:A {x: 1})")
    assert count_nodes(deployment) == 1


@pytest.mark.parametrize(
    "query",
    [
        "UNWIND range(1, 9) AS i CALL () { CREATE () } IN TRANSACTIONS OF 2 ROWS ON ERROR CONTINUE",
        "CALL apoc.periodic.iterate('UNWIND range(1, 9) AS i RETURN i', 'CREATE ()', "
        "{batchSize: 2})",
    ],
    ids=["in-transactions", "periodic"],
)
def test_inner_transactions_share_limit_and_cannot_suppress_violation(deployment, query):
    _, user = deployment.create_limited_user(max_writes=5)
    with assert_raises_status("Forbidden", "max_writes = 5"):
        fetch_rows(user, query)
    assert count_nodes(deployment) == 4


def test_estimate_matches_limit_enforcement(deployment):
    fetch_rows(deployment.admin, "UNWIND range(1, 50) AS i CREATE (:A {i: i})")
    _, user = deployment.create_limited_user(max_cost=1000, read_only=True)
    cheap_query, product_query = (
        "MATCH (a:A) RETURN max(a.i)",
        "MATCH (a:A), (b:A), (c:A) RETURN max(a.i)",
    )
    estimate_query = "CALL og.estimate($q) YIELD would_run, advice RETURN would_run, advice[0]"
    assert fetch_rows(user, estimate_query, {"q": cheap_query}) == [[True, None]]
    assert fetch_rows(user, cheap_query) == [[50]]
    for query, limit in ((product_query, "max_cost"), ("CREATE ()", "read_only")):
        [[would_run, advice]] = fetch_rows(user, estimate_query, {"q": query})
        assert not would_run and limit in advice
        with assert_raises_status("Forbidden", limit):
            fetch_rows(user, query)
    with assert_raises_status("Forbidden", "max_cost"):
        fetch_rows(user, "CALL apoc.cypher.run($q, {})", {"q": product_query})


def test_rejects_repeatedly_failing_query_but_accepts_corrected_parameters(deployment):
    _, user = deployment.create_limited_user(max_repeated_failures=2)
    for _ in range(2):
        with assert_raises_status("ArithmeticError"):
            fetch_rows(user, "RETURN 1 / $n", {"n": 0})
    with assert_raises_status("Forbidden", "max_repeated_failures = 2"):
        fetch_rows(user, "RETURN 1 / $n", {"n": 0})
    assert fetch_rows(user, "RETURN 1 / $n", {"n": 1}) == [[1]]


def test_a_role_can_be_strict(deployment):
    fetch_rows(deployment.admin, "CREATE (:Person)")
    _, user = deployment.create_limited_user(strict=True)
    assert fetch_rows(deployment.admin, "MATCH (p:Persn) RETURN p") == []
    with assert_raises_status("SemanticError", "MATCH (p:Person)"):
        fetch_rows(user, "MATCH (p:Persn) RETURN p")


def test_work_mem_applies_only_to_that_login(deployment):
    database = deployment.create_database()
    deployment.execute_sql(
        f"CREATE FUNCTION graph_{database}.tell() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE NOTICE 'has %', current_setting('work_mem'); RETURN NULL; END $$;"
        f"CREATE TRIGGER tell AFTER INSERT ON graph_{database}.node "
        f"EXECUTE FUNCTION graph_{database}.tell()"
    )
    name, user = deployment.create_user()
    fetch_rows(user, f"CALL og.apply_role('{deployment.create_role(work_mem_kb=100)}')")
    [default_work_mem] = deployment.execute_sql("SHOW work_mem").fetchone()
    for driver, expected in (
        (user, "has 100kB"),
        (deployment.log_in(name), f"has {default_work_mem}"),
    ):
        statuses = driver.execute_query("CREATE ()", database_=database).summary.gql_status_objects
        assert any(expected in status.status_description for status in statuses)


def test_applied_role_only_restricts_and_lasts_until_logoff(deployment):
    name, user = deployment.create_limited_user(max_rows=2)
    strict_role, permissive_role = (
        deployment.create_role(max_rows=1),
        deployment.create_role(max_rows=9, strict=True),
    )
    assert fetch_rows(user, f"CALL og.apply_role('{strict_role}')") == [
        [strict_role, {"max_rows": 1}]
    ]
    assert fetch_rows(user, f"CALL og.apply_role('{permissive_role}')") == [
        [permissive_role, {"max_rows": 1, "strict": True}]
    ]
    fetch_rows(deployment.admin, f"CALL og.drop_role('{strict_role}')")
    for _ in range(2):  # the driver sends RESET after the first
        with assert_raises_status("Forbidden", "max_rows = 1"):
            fetch_rows(user, THREE_ROWS_QUERY)
    with assert_raises_status("Forbidden", "max_rows = 2"):
        fetch_rows(deployment.log_in(name), THREE_ROWS_QUERY)
    other, _ = deployment.create_user()
    # After LOGOFF and LOGON.
    assert len(fetch_rows(user, THREE_ROWS_QUERY, auth=(other, deployment.password))) == 3


def test_assigned_role_applies_to_open_connections_all_databases_and_impersonation(deployment):
    (name, user), database = deployment.create_user(), deployment.create_database()
    assert len(fetch_rows(user, THREE_ROWS_QUERY)) == 3
    role = deployment.create_role(max_rows=2)
    fetch_rows(deployment.admin, f"CALL og.assign_role('{name}', '{role}')")
    for driver, options in (
        (user, {}),
        (user, {"database": database}),
        (deployment.admin, {"impersonated_user": name}),
    ):
        with assert_raises_status("Forbidden", "max_rows"):
            fetch_rows(driver, THREE_ROWS_QUERY, **options)
    fetch_rows(deployment.admin, f"CALL og.drop_role('{role}')")
    assert len(fetch_rows(user, THREE_ROWS_QUERY)) == 3


def test_setting_propagates_to_another_proxy(deployment):
    name, _ = deployment.create_user()
    with (
        ServerThread(deployment.server.postgres_url, auth=(name, deployment.password)) as other,
        other.create_driver() as other_driver,
    ):
        assert get_settings(other_driver)["audit_retention_days"] == 30
        deployment.set_setting("audit_retention_days", 7)
        wait_until(lambda: get_settings(other_driver)["audit_retention_days"] == 7)


def test_only_administrator_without_role_limits_can_administer(deployment):
    (name, user), role = deployment.create_user(), deployment.create_role(max_rows=5)
    limited_admin = deployment.log_in("chief")
    fetch_rows(limited_admin, f"CALL og.apply_role('{role}')")
    for query in (
        f"CALL og.create_role('{role}', {{}})",
        f"CALL og.drop_role('{role}')",
        f"CALL og.assign_role('{name}', '{role}')",
        "CALL og.set_setting('audit_enabled', false)",
        "CREATE USER escape SET PASSWORD 'long enough'",
    ):
        for driver in (user, limited_admin):
            with assert_raises_status("Forbidden", "Permission denied"):
                fetch_rows(driver, query)


def test_a_role_rolls_back_with_its_transaction(deployment):
    with deployment.admin.session() as session, session.begin_transaction() as transaction:
        transaction.run("CALL og.create_role('fleeting', {})").consume()
        transaction.rollback()
    with assert_raises_status("ArgumentError", "no role `fleeting`"):
        fetch_rows(deployment.admin, "CALL og.apply_role('fleeting')")


INVALID_CALLS = {
    "mistyped-limit": ("create_role('r', {max_row: 1})", "Did you mean `max_rows`"),
    "unit-left-out": ("create_role('r', {statement_timeout: 1})", "`statement_timeout_ms`"),
    "negative": ("create_role('r', {max_rows: -1})", "`max_rows` has an invalid value"),
    "wrong-type": ("create_role('r', {read_only: date()})", "`read_only` has an invalid value"),
    "not-a-number": ("create_role('r', {max_cost: 0.0 / 0.0})", "`max_cost` has an invalid value"),
    "no-time-at-all": ("create_role('r', {statement_timeout_ms: 0})", ">= 1"),
    "no-name": ("create_role('', {})", "name must have"),
    "unknown-role": ("drop_role('nonesuch')", "no role `nonesuch`"),
    "unknown-user": ("assign_role('chef', $role)", "Did you mean `chief`"),
    "oneself": ("assign_role('chief', $role)", "og.apply_role"),
    "mistyped-setting": ("set_setting('audit_enable', true)", "Did you mean `audit_enabled`"),
    "bad-setting": (
        "set_setting('query_memory_mb', 'lots')",
        "`query_memory_mb` has an invalid value",
    ),
    "bad-retention": ("set_setting('history_retention_days', -1)", "retention must be"),
    "negative-audit": ("audit(-1)", "cannot be negative"),
}


@pytest.mark.parametrize(("call", "message"), INVALID_CALLS.values(), ids=INVALID_CALLS)
def test_invalid_arguments_have_descriptive_errors(deployment, call, message):
    with assert_raises_status("ArgumentError", message):
        fetch_rows(deployment.admin, f"CALL og.{call}", {"role": deployment.create_role()})


def test_lists_default_settings_and_history_retention(deployment):
    deployment.set_setting("history_retention_days", 3)
    assert get_settings(deployment.admin) == {
        "audit_enabled": True,
        "audit_retention_days": 30,
        "history_retention_days": 3,
        "idle_transaction_timeout_seconds": 600,
        "query_memory_mb": 2048,
        "query_timeout_seconds": 600,
    }
    assert deployment.execute_sql(
        "SELECT retention_days FROM graph_neo4j.history_setting"
    ).fetchone() == (3,)


def test_error_names_the_shorter_timeout(deployment):
    _, user = deployment.create_limited_user(statement_timeout_ms=50)
    deployment.set_setting("query_timeout_seconds", 1)
    with assert_raises_status("TransactionTimedOut", "statement_timeout_ms = 50"):
        fetch_rows(user, ENDLESS_QUERY)
    with assert_raises_status("TransactionTimedOut", "query_timeout_seconds = 1"):
        fetch_rows(deployment.admin, ENDLESS_QUERY)


def test_idle_transaction_is_rolled_back_and_commit_reports_timeout(deployment):
    with deployment.admin.session() as session:
        transaction = session.begin_transaction()
        transaction.run("CREATE ()").consume()
        deployment.set_setting("idle_transaction_timeout_seconds", 0.2)
        wait_until(lambda: len(fetch_rows(deployment.admin, "SHOW TRANSACTIONS")) == 1)
        with assert_raises_status("TransactionTimedOut", "idle_transaction_timeout_seconds = 0.2"):
            transaction.commit()
    assert count_nodes(deployment) == 0
