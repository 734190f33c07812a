"""Tests of SHOW commands. Expected columns, query types and codes come from Neo4j 5.26."""

import pytest

from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary

SCHEMA_COMMANDS = (
    "CREATE RANGE INDEX `a` FOR (n:`A`) ON (n.`x`, n.`y`)",
    "CREATE TEXT INDEX `b``` FOR ()-[r:`R`]-() ON (r.`x`)",
    "CREATE CONSTRAINT `c` FOR (n:`A`) REQUIRE (n.`u`) IS UNIQUE",
    "CREATE CONSTRAINT `d` FOR ()-[r:`R`]-() REQUIRE (r.`u`, r.`w`) IS UNIQUE",
    "CREATE CONSTRAINT `e` FOR (n:`B`) REQUIRE (n.`k`) IS NODE KEY",
    "CREATE CONSTRAINT `f` FOR (n:`B`) REQUIRE (n.`m`) IS NOT NULL",
    "CREATE CONSTRAINT `g` FOR (n:`B`) REQUIRE (n.`t`) IS :: STRING",
)
DATABASE_COLUMNS = (
    "name type aliases access address role writer requestedStatus currentStatus statusMessage"
)


@pytest.fixture(scope="module")
def driver(shared_server):
    shared_server.reset_graph()
    with shared_server.create_driver() as open_driver:
        for command in SCHEMA_COMMANDS:
            fetch_rows(open_driver, command)
        yield open_driver


@pytest.mark.parametrize(
    ("subject", "query_type", "default_columns", "column_count"),
    [
        (
            "INDEXES",
            "r",
            "id name state populationPercent type entityType labelsOrTypes properties "
            "indexProvider owningConstraint lastRead readCount",
            16,
        ),
        (
            "CONSTRAINTS",
            "r",
            "id name type entityType labelsOrTypes properties ownedIndex propertyType",
            10,
        ),
        ("PROCEDURES", "r", "name description mode worksOnSystem", 13),
        ("FUNCTIONS", "r", "name category description", 12),
        ("DATABASES", "s", f"{DATABASE_COLUMNS} default home constituents", 26),
        ("HOME DATABASE", "s", f"{DATABASE_COLUMNS} constituents", 24),
        ("USERS", "s", "user roles passwordChangeRequired suspended home", 5),
        ("CURRENT USER", "s", "user roles passwordChangeRequired suspended home", 5),
        ("SETTINGS", "r", "name value isDynamic defaultValue description", 9),
        (
            "TRANSACTIONS",
            "r",
            "database transactionId currentQueryId connectionId clientAddress username "
            "currentQuery startTime status elapsedTime",
            39,
        ),
    ],
)
def test_columns_match_neo4j(driver, subject, query_type, default_columns, column_count):
    records, summary, keys = driver.execute_query(f"SHOW {subject}")
    assert records
    assert (keys, summary.query_type) == (default_columns.split(), query_type)
    assert len(driver.execute_query(f"SHOW {subject} YIELD *").keys) == column_count


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SHOW RANGE INDEXES YIELD name", [["a"], ["c"], ["d"], ["e"]]),
        ("SHOW LOOKUP INDEXES YIELD labelsOrTypes, properties", [[None, None]] * 2),
        ("SHOW INDEXES YIELD name AS n, type WHERE type = $type RETURN n", [["b`"]]),
        ("SHOW INDEXES YIELD type, name ORDER BY name SKIP 2 LIMIT 1 RETURN *", [["RANGE", "c"]]),
        ("SHOW INDEXES YIELD * RETURN count(owningConstraint)", [[3]]),
        (
            "SHOW TEXT INDEXES YIELD options",
            [[{"indexConfig": {}, "indexProvider": "text-2.0"}]],
        ),
        (
            "SHOW CONSTRAINTS YIELD type, ownedIndex, propertyType",
            [
                ["UNIQUENESS", "c", None],
                ["RELATIONSHIP_UNIQUENESS", "d", None],
                ["NODE_KEY", "e", None],
                ["NODE_PROPERTY_EXISTENCE", None, None],
                ["NODE_PROPERTY_TYPE", None, "STRING"],
            ],
        ),
        ("SHOW UNIQUE CONSTRAINTS YIELD name", [["c"], ["d"]]),
        ("SHOW REL UNIQUENESS CONSTRAINTS YIELD name", [["d"]]),
        ("SHOW CONSTRAINTS WHERE name = 'none'", []),
        (
            "SHOW PROCEDURES YIELD name, signature WHERE name = 'db.awaitIndex' RETURN signature",
            [["db.awaitIndex(indexName :: STRING, timeOutSeconds = 300 :: INTEGER)"]],
        ),
        ("SHOW PROCEDURES YIELD name WHERE name STARTS WITH 'SHOW'", []),
        (
            "SHOW BUILT IN FUNCTIONS YIELD name, aggregating WHERE name = 'count'",
            [["count", True]],
        ),
        ("SHOW USER DEFINED FUNCTIONS YIELD name WHERE name = 'count'", []),
        ("SHOW DEFAULT DATABASE YIELD name", [["neo4j"]]),
        ("SHOW SETTINGS ['db.transaction.timeout', 'none'] YIELD value", [["0s"]]),
        ("SHOW TRANSACTIONS 'none'", []),
        ("SHOW TRANSACTIONS YIELD parameters", [[{"type": "TEXT"}]]),
    ],
)
def test_show_returns_expected_rows(driver, query, expected):
    assert fetch_rows(driver, query, {"type": "TEXT"}) == expected


def test_create_statement_matches_original_command(driver):
    indexes = fetch_rows(
        driver, "SHOW INDEXES YIELD * WHERE type <> 'LOOKUP' RETURN createStatement"
    )
    constraints = fetch_rows(driver, "SHOW CONSTRAINTS YIELD createStatement")
    assert {text for (text,) in indexes + constraints} == set(SCHEMA_COMMANDS)


def test_show_produces_no_notifications(driver):
    summary = fetch_summary(driver, "SHOW INDEXES YIELD options RETURN options.indexConfig.none")
    assert [status.gql_status for status in summary.gql_status_objects] == ["00000"]


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("SHOW INDEXES YIELD none", "SyntaxError"),
        ("SHOW INDEXES WHERE options IS NULL", "SyntaxError"),
        ("SHOW INDEXES YIELD name ORDER BY type", "SyntaxError"),
        ("SHOW INDEXES YIELD name, name", "SyntaxError"),
        ("SHOW HOME DATABASE YIELD home", "SyntaxError"),
        ("SHOW INDEXES WHERE name = $absent", "ParameterMissing"),
        ("SHOW TRANSACTIONS 1", "TypeError"),
        ("SHOW SETTINGS null", "TypeError"),
        ("TERMINATE TRANSACTIONS []", "SemanticError"),
        ("TERMINATE TRANSACTIONS 'seven'", "InvalidArguments"),
    ],
)
def test_rejects_invalid_commands(driver, query, code):
    with assert_raises_status(code):
        fetch_rows(driver, query)
