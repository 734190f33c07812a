import pytest

from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary
from tests.support.server import ServerThread

COUNT_QUERY = "MATCH (n) RETURN count(n)"


def test_databases_are_isolated_and_names_are_case_insensitive(deployment):
    name = deployment.create_database()
    assert fetch_summary(deployment.admin, "CREATE (:Here)", database=name.upper()).database == name
    assert fetch_rows(deployment.admin, COUNT_QUERY, database=name) == [[1]]
    assert fetch_rows(deployment.admin, COUNT_QUERY) == [[0]]
    databases = fetch_rows(deployment.admin, "SHOW DATABASES YIELD name, type, default")
    assert databases == [
        [name, "standard", False],
        ["neo4j", "standard", True],
        ["system", "system", False],
    ]


def test_commands_count_their_updates(deployment):
    name = deployment.generate_name()
    for command, expected_updates in [
        ("CREATE DATABASE $name", 1),
        ("CREATE DATABASE $name IF NOT EXISTS", 0),
        ("CREATE OR REPLACE DATABASE $name WAIT", 2),
        ("DROP DATABASE $name", 1),
        ("DROP DATABASE $name IF EXISTS", 0),
    ]:
        summary = fetch_summary(deployment.admin, command, {"name": name})
        assert (summary.query_type, summary.counters.system_updates) == ("s", expected_updates)
        assert not summary.metadata.get("statuses", [{}])[0].get("neo4j_code")
    with assert_raises_status("DatabaseNotFound"):
        fetch_rows(deployment.admin, "RETURN 1", database=name)


def test_a_rollback_undoes_a_command(deployment):
    with deployment.admin.session() as session, session.begin_transaction() as transaction:
        transaction.run("CREATE DATABASE undone").consume()
        assert transaction.run("SHOW DATABASE UNDONE YIELD name").values() == [["undone"]]
        transaction.rollback()
    assert fetch_rows(deployment.admin, "SHOW DATABASE undone") == []


@pytest.mark.parametrize(
    ("database", "query", "code"),
    [
        (None, "CREATE DATABASE NEO4J", "ExistingDatabaseFound"),
        (None, "CREATE DATABASE `a b`", "ArgumentError"),
        (None, "CREATE DATABASE systematic", "ArgumentError"),
        (None, f"CREATE DATABASE {'x' * 58}", "ArgumentError"),
        (None, "CREATE DATABASE seeded OPTIONS {seedURI: 'x'}", "UnsupportedOperationError"),
        (None, "DROP DATABASE absent", "DatabaseNotFound"),
        (None, "DROP DATABASE system", "Forbidden"),
        (None, "USE absent RETURN 1", "DatabaseNotFound"),
        (None, "USE system SHOW DATABASES", "SyntaxError"),
        (None, "CALL () { USE system RETURN 1 AS a } RETURN a", "SemanticError"),
        (None, "USE system RETURN 1 AS a UNION RETURN 1 AS a", "SemanticError"),
        (None, "USE system MATCH (n) RETURN n", "SemanticError"),
        ("absent", "RETURN 1", "DatabaseNotFound"),
        ("system", "RETURN 1", "SemanticError"),
        ("system", "CREATE ()", "SemanticError"),
        ("system", "SHOW INDEXES", "SemanticError"),
        ("system", "CREATE INDEX FOR (n:A) ON (n.x)", "SemanticError"),
        ("system", "CALL og.schema()", "SemanticError"),
        ("system", "CALL db.ping() YIELD success RETURN COUNT { () }", "SemanticError"),
        ("system", "CALL db.indexes()", "ProcedureNotFound"),
    ],
)
def test_rejects_invalid_database_statements(deployment, database, query, code):
    with assert_raises_status(code):
        fetch_rows(deployment.admin, query, database=database)


@pytest.mark.parametrize(
    "query",
    [
        "CALL db.ping()",
        "CALL db.labels()",
        "CALL dbms.components() YIELD name RETURN name",
        "SHOW PROCEDURES YIELD name",
        "SHOW DATABASES",
    ],
)
def test_system_database_accepts_supported_statements(deployment, query):
    summary = fetch_summary(deployment.admin, query, database="SYSTEM")
    assert (summary.database, summary.query_type) == ("system", "s")


def test_use_routes_to_another_database(deployment):
    name = deployment.create_database()
    fetch_rows(deployment.admin, f"USE {name} CREATE (:There)", database="system")
    fetch_rows(deployment.admin, f"USE {name} CREATE INDEX there FOR (n:There) ON (n.x)")
    assert fetch_rows(deployment.admin, f"USE {name.upper()} {COUNT_QUERY}") == [[1]]
    assert fetch_rows(deployment.admin, f"USE {name} CALL db.labels()") == [["There"]]
    assert fetch_rows(deployment.admin, f"USE {name} SHOW RANGE INDEXES YIELD name") == [["there"]]
    assert fetch_rows(deployment.admin, COUNT_QUERY) == [[0]]


def test_a_transaction_reads_many_databases_and_writes_one(deployment):
    name = deployment.create_database()
    with deployment.admin.session() as session:
        transaction = session.begin_transaction()
        transaction.run(f"USE {name} CREATE ()").consume()
        assert transaction.run(COUNT_QUERY).values() == [[0]]
        assert transaction.run(f"USE {name} {COUNT_QUERY}").values() == [[1]]
        with assert_raises_status("AccessMode", "more than one database"):
            transaction.run("CREATE ()").consume()
    assert fetch_rows(deployment.admin, COUNT_QUERY, database=name) == [[0]]


def test_drop_terminates_blocking_transactions(deployment):
    name = deployment.create_database()
    with deployment.admin.session(database=name) as session:
        transaction = session.begin_transaction()
        transaction.run("CREATE ()").consume()
        fetch_rows(deployment.admin, f"DROP DATABASE {name}")
        with assert_raises_status("Terminated"):
            transaction.commit()


def test_another_proxy_replaces_and_drops_a_database(deployment):
    name = deployment.create_database()
    schema_query = "CALL og.schema()"
    with ServerThread(deployment.server.postgres_url) as other, other.create_driver() as driver:
        fetch_rows(driver, "CREATE (:Old)", database=name)
        assert "Old" in str(fetch_rows(driver, schema_query, database=name))

        fetch_rows(deployment.admin, f"CREATE OR REPLACE DATABASE {name}")
        fetch_rows(deployment.admin, "CREATE (:New)", database=name)
        assert "Old" not in str(fetch_rows(driver, schema_query, database=name))
        fetch_rows(driver, "CREATE (:New)", database=name)
        assert fetch_rows(driver, "MATCH (n) RETURN labels(n)", database=name) == [[["New"]]] * 2

        fetch_rows(deployment.admin, f"DROP DATABASE {name}")
        for query in (COUNT_QUERY, "RETURN 1"):
            with assert_raises_status("DatabaseNotFound"):
                fetch_rows(driver, query, database=name)

        fetch_rows(deployment.admin, f"CREATE DATABASE {name}")
        assert fetch_rows(driver, COUNT_QUERY, database=name) == [[0]]
