import logging

import pytest

from boltproxy.postgres.logins import Credentials
from tests.support.bolt import BoltClient, BoltFailureError
from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary

SECRET = "s3cret 'né' \\ word"


def test_a_new_user_reads_and_writes_old_and_new_databases(deployment):
    name, user = deployment.create_user()
    for database in ("neo4j", deployment.create_database()):
        assert fetch_rows(user, "CREATE (n:A {x: 1}) RETURN n.x", database=database) == [[1]]
        assert fetch_rows(user, "CALL db.labels()", database=database) == [["A"]]
    assert fetch_rows(user, "SHOW CURRENT USER") == [[name, ["PUBLIC"], False, None, None]]
    show_output = dict(fetch_rows(deployment.admin, "SHOW USERS YIELD user, roles"))
    assert (show_output[name], show_output["chief"]) == (["PUBLIC"], ["admin", "PUBLIC"])
    assert not {"boltproxy", "postgres"} & show_output.keys()


def test_revoked_privileges_apply_to_new_database(deployment):
    (reader_name, reader), (denied_name, denied_user) = (
        deployment.create_user(),
        deployment.create_user(),
    )
    deployment.execute_sql(f"REVOKE INSERT ON graph_neo4j.node FROM {reader_name}")
    deployment.execute_sql(f"REVOKE USAGE ON SCHEMA graph_neo4j FROM {denied_name}")
    database = deployment.create_database()
    assert fetch_rows(reader, "MATCH (n) RETURN n", database=database) == []
    with assert_raises_status("Forbidden"):
        fetch_rows(reader, "CREATE ()", database=database)
    with assert_raises_status("Forbidden"):
        fetch_rows(denied_user, "MATCH (n) RETURN n", database=database)


def test_commands_count_their_updates(deployment):
    name = deployment.generate_name() + "\"';--"
    for command, expected_updates in [
        ("CREATE USER $name SET PASSWORD $p CHANGE NOT REQUIRED", 1),
        ("CREATE USER $name IF NOT EXISTS SET PASSWORD $p", 0),
        ("CREATE OR REPLACE USER $name SET PASSWORD $p", 2),
        ("ALTER USER $name SET PASSWORD $p", 1),
        ("DROP USER $name", 1),
        ("DROP USER $name IF EXISTS", 0),
        ("ALTER USER $name IF EXISTS SET PASSWORD $p", 0),
    ]:
        summary = fetch_summary(deployment.admin, command, {"name": name, "p": SECRET})
        assert (summary.query_type, summary.counters.system_updates) == ("s", expected_updates)


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("CREATE USER chief SET PASSWORD 'long enough'", "ArgumentError", "already exists"),
        ("CREATE USER `a b` SET PASSWORD 'long enough'", "ArgumentError", "not valid"),
        ("CREATE USER public SET PASSWORD 'long enough'", "ArgumentError", "not valid"),
        (f"CREATE USER {'x' * 64} SET PASSWORD 'long enough'", "ArgumentError", "not valid"),
        ("CREATE USER a SET PASSWORD 'short'", "ArgumentError", "at least 8"),
        ("CREATE USER a SET PASSWORD 'long \\u0000 enough'", "ArgumentError", "NUL"),
        ("CREATE USER a SET PASSWORD $number", "TypeError", "STRING"),
        (
            "CREATE USER a SET PASSWORD 'long enough' CHANGE REQUIRED",
            "UnsupportedOperationError",
            "",
        ),
        ("CREATE OR REPLACE USER postgres SET PASSWORD 'long enough'", "ArgumentError", "exists"),
        ("ALTER USER boltproxy SET PASSWORD 'long enough'", "ArgumentError", "does not exist"),
        ("DROP USER nobody", "ArgumentError", "does not exist"),
        ("DROP USER chief", "ArgumentError", "yourself"),
        (
            "ALTER CURRENT USER SET PASSWORD FROM 'wrong' TO 'long enough'",
            "ArgumentError",
            "Invalid",
        ),
    ],
)
def test_rejects_invalid_user_commands(deployment, command, code, message):
    with assert_raises_status(code, message):
        fetch_rows(deployment.admin, command, {"number": 12345678})


def test_only_administrators_manage_users_and_only_managed_roles(deployment):
    _, user = deployment.create_user()
    for command in (
        "SHOW USERS",
        "CREATE USER a SET PASSWORD 'long enough'",
        "ALTER USER chief SET PASSWORD 'long enough'",
        "DROP USER chief",
        "CREATE DATABASE mine",
        "DROP DATABASE neo4j",
    ):
        with assert_raises_status("Forbidden"):
            fetch_rows(user, command)
    unmanaged_role = deployment.generate_name()
    deployment.execute_sql(f"CREATE ROLE {unmanaged_role} LOGIN")
    deployment.execute_sql(f"GRANT USAGE ON SCHEMA graph_neo4j TO {unmanaged_role}")
    deployment.execute_sql(f"GRANT SELECT ON graph_neo4j.node TO {unmanaged_role}")
    with assert_raises_status("Forbidden", "manage it in PostgreSQL"):
        fetch_rows(deployment.admin, f"DROP USER {unmanaged_role}")


@pytest.mark.parametrize("is_own_password", [False, True], ids=["alter-user", "alter-current-user"])
def test_old_password_is_invalidated_immediately(deployment, is_own_password, caplog):
    caplog.set_level(logging.DEBUG, "boltproxy")
    name, user = deployment.create_user()
    passwords = {"old": deployment.password, "new": SECRET}
    with BoltClient(deployment.server.uri).log_in((name, deployment.password)) as open_connection:
        if is_own_password:
            fetch_rows(user, "ALTER CURRENT USER SET PASSWORD FROM $old TO $new", passwords)
        else:
            fetch_rows(deployment.admin, f"ALTER USER {name} SET PASSWORD $new", passwords)
        with pytest.raises(BoltFailureError, match="AuthorizationExpired"):
            open_connection.run("RETURN 1")
    with assert_raises_status("Unauthorized"):
        fetch_rows(deployment.log_in(name), "RETURN 1")
    assert fetch_rows(deployment.log_in(name, SECRET), "MATCH (n) RETURN count(n)") == [[0]]
    logged_text = caplog.text + "".join(deployment.server.statements)
    assert "s3cret" not in logged_text
    assert deployment.password not in logged_text


def test_a_password_is_hidden_from_the_list_of_transactions(deployment):
    with BoltClient(deployment.server.uri).log_in(("chief", deployment.password)) as client:
        command = "CREATE USER unborn SET PASSWORD 's3cret-word'"
        client.exchange(("BEGIN", {}), ("RUN", command, {"also": "s3cret"}, {}))
        show_output = str(fetch_rows(deployment.admin, "SHOW TRANSACTIONS YIELD *"))
    assert "******" in show_output
    assert "s3cret" not in show_output


def test_drop_user_terminates_transactions_and_login(deployment):
    name, user = deployment.create_user()
    with user.session() as session:
        transaction = session.begin_transaction()
        transaction.run("CREATE ()").consume()
        fetch_rows(deployment.admin, f"DROP USER {name}")
        with assert_raises_status("Terminated"):
            transaction.commit()
    with assert_raises_status("Unauthorized"):
        fetch_rows(deployment.log_in(name), "RETURN 1")


def test_the_operator_can_make_any_user_an_administrator(deployment, cluster):
    name, user = deployment.create_user()
    cluster.ensure_administrator(Credentials(name, deployment.password))
    assert fetch_rows(user, "CALL dbms.showCurrentUser()") == [[name, ["admin", "PUBLIC"], []]]


def test_a_single_login_has_no_users_to_manage(server):
    with server.create_driver() as driver:
        assert fetch_rows(driver, "SHOW USERS YIELD user") == [["neo4j"]]
        with assert_raises_status("UnsupportedOperationError", "--auth"):
            fetch_rows(driver, "CREATE USER a SET PASSWORD 'long enough'")


def test_impersonation_requires_role_membership(deployment):
    (name, user), (other, _) = deployment.create_user(), deployment.create_user()
    deployment.execute_sql(f"REVOKE INSERT ON graph_neo4j.node FROM {other}")
    current_user_query = "SHOW CURRENT USER YIELD user"
    assert fetch_rows(deployment.admin, current_user_query, impersonated_user=other) == [[other]]
    for query in ("CREATE ()", "SHOW USERS"):
        with assert_raises_status("Forbidden"):
            fetch_rows(deployment.admin, query, impersonated_user=other)
    for target in (other, "chief", "nobody", "none"):
        with assert_raises_status("Forbidden", "impersonate"):
            fetch_rows(user, current_user_query, impersonated_user=target)
    deployment.execute_sql(f"GRANT {other} TO {name}")
    assert fetch_rows(user, "MATCH (n) RETURN count(n)", impersonated_user=other) == [[0]]
    deployment.execute_sql(f"REVOKE {other} FROM {name}")
    with assert_raises_status("Forbidden", "impersonate"):
        fetch_rows(user, current_user_query, impersonated_user=other)


def test_impersonated_name_is_escaped_in_connection_options(deployment):
    special_name = f"{deployment.generate_name()} -c x=\\y"
    deployment.execute_sql(f'CREATE ROLE "{special_name}" ROLE boltproxy')
    deployment.execute_sql(f'GRANT USAGE ON SCHEMA graph_neo4j TO "{special_name}"')
    deployment.execute_sql(
        f'GRANT SELECT ON graph_neo4j.node, graph_neo4j.relationship TO "{special_name}"'
    )
    assert (
        fetch_rows(deployment.admin, "MATCH (n) RETURN n LIMIT 1", impersonated_user=special_name)
        == []
    )
