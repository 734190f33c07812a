"""The catalog is shared by all users, but reveals only what each user's rows would."""

import pytest

from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary

ESTIMATE_QUERIES = (
    "EXPLAIN MATCH (n:Secret) RETURN n",
    "PROFILE MATCH (n:Secret) RETURN n",
    "CALL og.estimate('MATCH (n:Secret) RETURN n')",
)
METADATA_QUERIES = (
    "CALL db.labels()",
    "CALL db.propertyKeys()",
    "CALL db.schema.visualization()",
    "CALL og.schema()",
    *ESTIMATE_QUERIES,
)
MISTYPED_QUERY = "MATCH (n:Secrett) RETRUN n"


@pytest.fixture
def database(deployment):
    name = deployment.create_database()
    fetch_rows(deployment.admin, "CREATE (:Secret {code: 1}), (:Open)", database=name)
    fetch_rows(deployment.admin, "CREATE INDEX open FOR (n:Open) ON (n.x)", database=name)
    return name


def get_syntax_error_message(driver, database):
    with assert_raises_status("SyntaxError") as caught:
        fetch_rows(driver, MISTYPED_QUERY, database=database)
    return caught.value.message


def test_user_without_privilege_cannot_read_metadata(deployment, database):
    name, user = deployment.create_user()
    assert "Secret)" in get_syntax_error_message(user, database)
    deployment.execute_sql(f"REVOKE SELECT ON graph_{database}.node FROM {name}")
    for query in (*METADATA_QUERIES, "SHOW INDEXES", "SHOW CONSTRAINTS", "RETURN 1"):
        with assert_raises_status("Forbidden"):
            fetch_rows(user, query, database=database)
    with assert_raises_status("Forbidden"):
        fetch_rows(user, f"USE {database} CALL db.labels()")
    assert "Secret)" not in get_syntax_error_message(user, database)
    assert fetch_rows(user, "SHOW DATABASES YIELD name", database=database) == [
        ["neo4j"],
        ["system"],
    ]


def test_row_level_security_hides_the_schema_too(deployment, database):
    _, user = deployment.create_user()
    assert fetch_rows(user, "CALL db.labels()", database=database) == [["Open"], ["Secret"]]
    deployment.execute_sql(f"ALTER TABLE graph_{database}.node ENABLE ROW LEVEL SECURITY")
    deployment.execute_sql(
        f"CREATE POLICY open ON graph_{database}.node USING ('Open' = ANY (labels))"
    )
    assert fetch_rows(user, "CALL db.labels()", database=database) == [["Open"]]
    for query in ESTIMATE_QUERIES:
        with assert_raises_status("UnsupportedOperationError", "row-level security"):
            fetch_rows(user, query, database=database)
    assert "Secret)" not in get_syntax_error_message(user, database)
    for label in ("Secret", "Secrett"):
        summary = fetch_summary(user, f"MATCH (n:{label}) RETURN n", database=database)
        assert [status.gql_status for status in summary.gql_status_objects] == ["02000"]
    assert fetch_rows(user, "MATCH (n) RETURN count(n)", database=database) == [[1]]
    assert fetch_rows(user, "SHOW RANGE INDEXES YIELD name", database=database) == [["open"]]
    assert fetch_rows(deployment.admin, "CALL db.labels()", database=database) == [
        ["Open"],
        ["Secret"],
    ]


@pytest.mark.parametrize(
    "command",
    [
        "CREATE CONSTRAINT IF NOT EXISTS FOR (n:Secret) REQUIRE n.code IS UNIQUE",
        "CALL apoc.schema.assert({}, {Secret: ['code']}, false)",
        "CALL og.add_property('Secret', 'code', 'INTEGER')",
        "CALL og.create_type('Vacant', 'entity', [], true)",
        "CALL og.add_role('KEEPS', 'keeper', 'Secret', 0, 0, 1)",
    ],
)
def test_constraint_on_hidden_rows_is_rejected_unless_it_exists(deployment, database, command):
    _, user = deployment.create_user()
    declare_query = (
        "CALL og.create_type('Secret', 'entity') CALL og.create_type('KEEPS', 'relation')"
    )
    fetch_rows(deployment.admin, declare_query, database=database)
    deployment.execute_sql(f"ALTER TABLE graph_{database}.node ENABLE ROW LEVEL SECURITY")
    with assert_raises_status("UnsupportedOperationError", "row-level security"):
        fetch_rows(user, command, database=database)
    fetch_rows(deployment.admin, command, database=database)
    assert fetch_summary(user, command, database=database).counters.constraints_added == 0


def test_an_administrator_sees_only_what_the_impersonated_user_does(deployment, database):
    name, _ = deployment.create_user()
    deployment.execute_sql(f"ALTER TABLE graph_{database}.node ENABLE ROW LEVEL SECURITY")
    options = {"database": database, "impersonated_user": name}
    assert fetch_rows(deployment.admin, "MATCH (n) RETURN count(n)", **options) == [[0]]
    assert fetch_rows(deployment.admin, "CALL db.labels()", **options) == []
