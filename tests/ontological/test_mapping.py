"""Mapping of the extension's replies to Bolt, on recordings and on the real extension."""

import datetime
import logging

import pytest
from neo4j.exceptions import Neo4jError

from boltproxy.errors import StatusError
from tests.ontological.extension import SMALL_GRAPH, call_og_cypher
from tests.ontological.recordings import install_fake_extension
from tests.support.cluster import temporary_database
from tests.support.server import ServerThread

UNSUPPORTED = "Neo.ClientError.Statement.UnsupportedOperationError"


@pytest.fixture(scope="module", params=["recorded", "real"])
def server(request):
    is_replay = request.param == "recorded"
    if is_replay:
        database = temporary_database(request.getfixturevalue("cluster"))
    else:
        database = request.getfixturevalue("extension_database")()
    with database as url:
        if is_replay:
            install_fake_extension(url)
        else:
            call_og_cypher(url, SMALL_GRAPH)
        with ServerThread(url) as server_thread:
            yield server_thread


@pytest.fixture(scope="module")
def driver(server):
    with server.create_driver() as driver:
        yield driver


@pytest.fixture
def tx(session):
    """A transaction that is rolled back, so that every test starts with the same graph."""
    transaction = session.begin_transaction()
    yield transaction
    transaction.close()


def capture_error(runner, query, parameters=None):
    with pytest.raises(Neo4jError) as caught:
        list(runner.run(query, parameters))
    return caught.value


RESULT_CASES = {
    "columns-in-return-order": (
        "MATCH (p:Person {name: $name}) RETURN p.name AS z, p.born, count(*), count(p.born) AS a",
        [{"z": "Ann", "p.born": 1970, "count(*)": 1, "a": 1}],
    ),
    "whole-float": ("MATCH (p:Person {name: 'Ann'}) RETURN p.height AS h", [{"h": 2.0}]),
    "property-named-id": ("MATCH (p:Person {name: 'Ann'}) RETURN p.id", [{"p.id": "a-1"}]),
    "parameter-keeps-its-type": ("MATCH (m:Movie) RETURN $year AS year", [{"year": 1000}]),
    "numbers-sort-as-numbers": (
        "MATCH (p)-->(:Movie) RETURN min(p.born) AS first, max(p.born) AS last",
        [{"first": 985, "last": 1970}],
    ),
    "aggregates-of-nothing": (
        "MATCH (m:Movie) WHERE m.released < $year RETURN collect(m) AS all, sum(m.released) AS n",
        [{"all": [], "n": 0}],
    ),
    "escapes-and-comments": (
        'MATCH (p:Person) /* \' */ WHERE p.name = "\\u0041nn" // \r RETURN p.name AS name;',
        [{"name": "Ann"}],
    ),
    "null-is-not-unequal": (
        "MATCH (p:Person) WHERE (p.born)<>(1970) OR NOT (p.born + 1) = 986 RETURN count(*) AS n",
        [{"n": 2}],
    ),
    "null-is-not-equal": (
        "MATCH (p:Person) WHERE p.height = p.height RETURN p.name",
        [{"p.name": "Ann"}],
    ),
    "star": (
        "MATCH (m:Movie) UNWIND [1] AS a WITH m.title AS b, a RETURN *",
        [{"a": 1, "b": "Up"}],
    ),
    "relationship-list": (
        "MATCH (:Person {name: 'Cy'})-[r*2]->() RETURN [each IN r | type(each)] AS types",
        [{"types": ["FOLLOWS", "REVIEWED"]}],
    ),
    "no-graph-needed": ("RETURN null = null AS a UNION RETURN 1 AS a", [{"a": None}, {"a": 1}]),
    "labels": (
        "CALL db.labels() YIELD label RETURN collect(label) AS all",
        [{"all": ["Critic", "Movie", "Person"]}],
    ),
    "databases": (
        "SHOW DATABASES YIELD name",
        [{"name": "default"}, {"name": "neo4j"}, {"name": "system"}],
    ),
    "engine": ("CALL og.version() YIELD engine", [{"engine": "ontological"}]),
}


@pytest.mark.parametrize(("query", "expected"), RESULT_CASES.values(), ids=RESULT_CASES)
def test_returns_expected_results(session, query, expected):
    assert repr(session.run(query, name="Ann", year=1000).data()) == repr(expected)


def test_query_on_system_returns_its_warnings(driver):
    query = "CALL dbms.components() YIELD name RETURN null:Missing AS has_label"
    records, summary, _ = driver.execute_query(query, database_="system")
    assert [record["has_label"] for record in records] == [None]
    assert [status.gql_status for status in summary.gql_status_objects] == ["01N50", "00000"]


def test_nodes_relationships_and_paths(session):
    query = (
        "MATCH path = (:Movie)<-[r:REVIEWED]-(bob)-[:FOLLOWS*1..1]-(:Person) RETURN path, r, bob"
    )
    path, review, bob = session.run(query).single(strict=True)
    assert (bob.labels, dict(bob)) == ({"Person", "Critic"}, {"name": "Bob", "born": 985})
    assert (review.type, dict(review), review.start_node) == ("REVIEWED", {"rating": 90}, bob)
    assert [node.get("name") or node["title"] for node in path.nodes] == ["Up", "Bob", "Cy"]
    assert [relationship.type for relationship in path] == ["REVIEWED", "FOLLOWS"]


def test_write_has_counters_and_no_maintenance_notice(tx):
    result = tx.run(
        "MATCH (m:Movie) CREATE (:Prize {year: $year})-[:WON]->(m) RETURN m.title", year=-1
    )
    assert result.values() == [["Up"]]
    summary = result.consume()
    counters = summary.counters
    assert (counters.nodes_created, counters.relationships_created) == (1, 1)
    assert (counters.properties_set, summary.query_type) == (1, "rw")
    assert not [status for status in summary.gql_status_objects if status.is_notification]


def test_unknown_label_produces_one_warning_per_run(session):
    for _ in range(3):
        summary = session.run("MATCH (p:Persn) RETURN p").consume()
        (warning,) = summary.metadata["statuses"][1:] or summary.metadata["statuses"]
        assert warning["neo4j_code"] == "Neo.ClientNotification.Statement.UnknownLabelWarning"
        assert warning["diagnostic_record"]["_position"] == {"offset": 9, "line": 1, "column": 10}
        assert "`Person`" in warning["description"]
        assert sum(status.is_notification for status in summary.gql_status_objects) == 1


def test_schema_is_read_from_extension_tables(session):
    schema = session.run("CALL og.schema()").single()
    entities = {entity_type["name"]: entity_type for entity_type in schema["entity_types"]}
    assert (entities["Person"]["instances"], entities["Critic"]["extends"]) == (3, ["Person"])
    assert "(:Person)-[:ACTED_IN {roles: LIST<STRING> e.g. ['Ellie']}]->(:Movie)" in schema["text"]


def test_diagnose_empty_queries_extension(session):
    result = session.run("CALL og.diagnose_empty($q)", q="MATCH (p:Person {name: 'ann'}) RETURN p")
    assert result.single()["fixed_query"] == "MATCH (p:Person {name: 'Ann'}) RETURN p"


ERROR_CASES = {
    "syntax": ("MATCH (p:Person RETURN p", "Statement.SyntaxError"),
    "missing-parameter": ("MATCH (p:Person {name: $name}) RETURN p", "Statement.ParameterMissing"),
    "connected-node": ("MATCH (m:Movie) DELETE m", "Schema.ConstraintValidationFailed"),
    "wrong-type": ("MATCH (m:Movie {released: 'soon'}) RETURN m", "Statement.TypeError"),
    "no-label": ("CREATE ()", "Statement.UnsupportedOperationError"),
    "its-sql-fails": (
        "MATCH (m:Movie) WHERE m.title + '!' = 'Up!' RETURN m",
        "Statement.UnsupportedOperationError",
    ),
}


@pytest.mark.parametrize(("query", "code"), ERROR_CASES.values(), ids=ERROR_CASES)
def test_errors_have_neo4j_codes(tx, query, code):
    assert capture_error(tx, query).code == f"Neo.ClientError.{code}"


UNSUPPORTED_CASES = {
    "MATCH (p:Person) RETURN p UNION MATCH (p:Movie) RETURN p": "UNION",
    "MATCH (p:Person) WHERE p.born = null RETURN p": "comparing with null",
    "MATCH (p:Person) WHERE p.born = $nothing RETURN p": "null $nothing",
    "MATCH (p:Person)-[*]->(q) RETURN q": "no upper bound",
    "MATCH (p:Person)-[*5..2]->(q) RETURN q": "empty length range *5..2",
    "MATCH (p:Person) WITH p LIMIT 1 SET p.born = 1": "WITH at this position in a write query",
    "CREATE (p:Person) WITH p MATCH (m:Movie) RETURN m": "WITH at this position in a write query",
    "MATCH (p:Person) SET p.born = p.born + 1": "`p.born + 1` in a write",
    "CREATE (:Person {born: -1})": "negative integer",
    "CREATE (:Person {born: timestamp()})": "timestamp()",
    "MATCH (p:Person) SET p = {}": "replacing all properties",
    "MATCH (p:Critic) REMOVE p:Critic SET p:Fan": "labels",
    "UNWIND ['Ann'] AS name MERGE (p:Person {name: name})": "properties of a MERGE",
    "MERGE (:Person {name: 'Ann'})": "MERGE that binds no variable",
    "MATCH (p:Person {id: 'a-1'}) RETURN p": "property named id",
    "MATCH (p:Person) WHERE p.name =~ 'n' RETURN p": "=~",
    "MATCH (p:Person) WHERE p.name STARTS WITH $wild RETURN p": "$wild",
    "MATCH (p)-[{rating: 1}]->() RETURN p": "properties on a relationship",
    "MATCH (p) WHERE p.born > $year RETURN p": "non-string parameter $year",
    "MATCH (p) WHERE p.born IN [1970] RETURN p": "testing `p.born` for list membership",
    "MATCH (p)--(q) WHERE p.born < q.born RETURN p": "the properties in `p.born < q.born`",
    "MATCH (p:Person) WHERE 1 < p.born < 3 RETURN p": "chained comparisons",
    "MATCH (p:Person|Movie) RETURN p": "choice of labels",
    "MATCH (p:Person)-[:FOLLOWS]->()-[*1..2]-(q) RETURN q": "variable-length hop",
    "MATCH (m:Movie) OPTIONAL MATCH (m)--(p:Critic) RETURN p": "OPTIONAL MATCH",
    "MATCH p = shortestPath((:Person)-[*..3]-(:Movie)) RETURN p": "shortest paths",
    "MATCH (m:Movie) RETURN COUNT { (m)--() }": "subqueries",
    "MATCH ()-[r:REVIEWED]->() RETURN startNode(r).name": "reads the graph beyond its arguments",
    "CREATE CONSTRAINT FOR (p:Person) REQUIRE p.name IS NOT NULL": "node constraint of type EXISTS",
    "DROP CONSTRAINT anything": "DROP CONSTRAINT",
    "CREATE DATABASE other": "administration commands",
    "EXPLAIN MATCH (p:Person) RETURN p": "EXPLAIN",
    "CALL og.disable_history('Person')": "og.disable_history",
    "CALL apoc.create.node(['Person'], {})": "apoc.create.node",
    "CALL og.set_setting('history_retention_days', 1)": "history_retention_days",
}


@pytest.mark.parametrize(
    ("query", "expected_feature"), UNSUPPORTED_CASES.items(), ids=UNSUPPORTED_CASES.values()
)
def test_unsupported_feature_is_rejected_and_named(tx, query, expected_feature):
    error = capture_error(tx, query, {"nothing": None, "wild": "_", "year": 1000})
    assert error.code == UNSUPPORTED
    assert expected_feature in error.message.partition("\n")[0]


@pytest.mark.parametrize(
    "value",
    [b"bytes", float("nan"), -0.0, "nul\0", [datetime.date(2020, 1, 1)], {"_id": 1}, {"\0": 1}],
    ids=repr,
)
def test_rejects_parameter_not_representable_in_json(tx, value):
    error = capture_error(tx, "CREATE (:Person {name: $value})", {"value": value})
    assert error.code == UNSUPPORTED
    assert "the parameter $value" in error.message


def test_access_mode_and_database_are_enforced(driver):
    with driver.session(default_access_mode="READ") as session:
        assert capture_error(session, "CREATE (:Person)").code.endswith("AccessMode")
    with driver.session(database="absent") as session:
        assert capture_error(session, "RETURN 1").code.endswith("DatabaseNotFound")


@pytest.mark.parametrize(
    ("limit", "value", "query"),
    [
        ("max_rows", 2, "MATCH (p:Person) RETURN p"),
        ("max_writes", 1, "CREATE (:Person {name: 'Di'})"),
        ("read_only", True, "CREATE (:Person {name: 'Di'})"),
    ],
)
def test_role_limit_fails_query_and_keeps_session(server, limit, value, query):
    with server.create_driver() as driver, driver.session() as session:
        session.run("CALL og.create_role('agent', $limits)", limits={limit: value}).consume()
        session.run("CALL og.apply_role('agent')").consume()
        assert session.run("MATCH (p:Person) RETURN count(p)").value() == [3]
        assert limit in capture_error(session, query).message
        assert session.run("MATCH (p:Person) RETURN count(p)").value() == [3]


def test_auto_selects_builtin_engine_if_its_graph_exists(postgres_url, caplog):
    caplog.set_level(logging.INFO, "boltproxy.engine")
    install_fake_extension(postgres_url)
    for name in ("auto", "builtin", "auto", "ontological"):
        with ServerThread(postgres_url, name=name):
            pass
    expected_engines = ("ontological", "builtin", "builtin", "ontological")
    assert caplog.messages == [f"Using the {name} engine" for name in expected_engines]


def test_missing_extension_fails_at_startup(postgres_url):
    with pytest.raises(ExceptionGroup) as caught, ServerThread(postgres_url, name="ontological"):
        pass
    assert caught.group_contains(StatusError, match="requires the ontological extension")
