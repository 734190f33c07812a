"""The unmodified official driver against the protocol layer, with a fake engine."""

import datetime
import math

import neo4j
import pytest
import pytz
from neo4j import exceptions, spatial, time
from neo4j.vector import Vector

from tests.support.fake_engine import (
    AUTH,
    BLOCK_ON_FETCH_QUERY,
    CREATE_QUERY,
    ECHO_QUERY,
    INVALID_QUERY,
    PATH_QUERY,
    RANGE_QUERY,
    RETURN_ONE_QUERY,
    UNKNOWN_LABEL_QUERY,
)


@pytest.fixture
def driver(bolt_server):
    with create_driver(bolt_server) as neo4j_driver:
        yield neo4j_driver


def create_driver(bolt, scheme="bolt", auth=AUTH, **settings):
    uri = bolt.uri.replace("bolt", scheme)
    return neo4j.GraphDatabase.driver(uri, auth=auth, telemetry_disabled=True, **settings)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j", "bolt+ssc", "neo4j+ssc"])
def test_one_port_serves_all_uri_schemes(bolt_server, scheme):
    with create_driver(bolt_server, scheme) as driver:
        records, summary, _ = driver.execute_query(RANGE_QUERY, n=2500)
    assert [record["x"] for record in records] == list(range(1, 2501))
    assert (summary.server.agent, summary.server.protocol_version) == ("Neo4j/5.26.0", (6, 0))
    assert summary.database == "neo4j"


def test_all_value_types_round_trip(driver):
    berlin = pytz.timezone("Europe/Berlin")
    values = [
        *(None, True, -(2**63), 2**63 - 1, -math.inf, "né😀", b"\x00\xff", "x" * 200_000),
        {"a": [{}, []]},
        time.Date(1, 1, 1),
        time.Time(23, 59, 59, 999_999_999),
        time.Time(1, 2, 3, tzinfo=pytz.FixedOffset(-90)),
        time.DateTime(1969, 12, 31, 23, 59, 59, 1),
        time.DateTime(2024, 6, 1, tzinfo=pytz.FixedOffset(330)),
        time.DateTime.from_native(berlin.localize(datetime.datetime(2024, 10, 27, 2, 30))),
        time.Duration(months=-1, days=2, seconds=-3, nanoseconds=-4),
        spatial.CartesianPoint((1.0, 2.0)),
        spatial.WGS84Point((1.0, 2.0, 3.0)),
    ]
    assert driver.execute_query(ECHO_QUERY, x=values).records[0]["x"] == values


def test_path_preserves_relationship_directions(driver):
    path = driver.execute_query(PATH_QUERY).records[0]["x"]
    assert [node["n"] for node in path.nodes] == [1, 2, 3]
    assert [
        (relationship.start_node["n"], relationship.end_node["n"]) for relationship in path
    ] == [(1, 2), (3, 2)]


def test_rejects_vector_type_as_unsupported(driver):
    with pytest.raises(exceptions.ClientError, match="VECTOR"):
        driver.execute_query(ECHO_QUERY, x=Vector([1, 2], "i8"))


def test_reads_two_results_interleaved(driver):
    with driver.session(fetch_size=7) as session, session.begin_transaction() as transaction:
        first, second = transaction.run(RANGE_QUERY, n=700), transaction.run(RANGE_QUERY, n=700)
        pairs = [
            (first_record["x"], second_record["x"])
            for first_record, second_record in zip(first, second, strict=True)
        ]
    assert pairs == [(number, number) for number in range(1, 701)]


def test_passes_transaction_options_to_engine(driver, engine):
    bookmarks = neo4j.Bookmarks.from_raw_values(["earlier"])
    settings = {"default_access_mode": "READ", "impersonated_user": "ann", "bookmarks": bookmarks}
    with driver.session(database="neo4j", **settings) as session:
        session.run(neo4j.Query(RETURN_ONE_QUERY, metadata={"app": "x"}, timeout=90)).consume()
        assert session.last_bookmarks().raw_values == {"bookmark"}
    options = engine.transactions[0].options
    assert (options.database, options.read_only, options.auto_commit) == ("neo4j", True, True)
    assert (options.timeout, options.metadata) == (90, {"app": "x"})
    assert (options.bookmarks, options.impersonated_user) == (["earlier"], "ann")


def test_a_session_may_log_in_as_another_user(driver, engine):
    driver.execute_query(RETURN_ONE_QUERY)
    driver.execute_query(RETURN_ONE_QUERY, auth_=("ann", AUTH[1]))
    assert [transaction.user for transaction in engine.transactions] == ["neo4j", "ann"]
    assert len({transaction.options.connection_id for transaction in engine.transactions}) == 1


@pytest.mark.parametrize("auth", [("neo4j", "wrong"), None, neo4j.bearer_auth("token")])
def test_rejects_invalid_or_unsupported_credentials(bolt_server, auth):
    with create_driver(bolt_server, auth=auth) as driver, pytest.raises(exceptions.AuthError):
        driver.verify_connectivity()


def test_summary_has_counters_and_notifications(driver):
    assert driver.execute_query(CREATE_QUERY).summary.counters.nodes_created == 1
    no_data, warning = driver.execute_query(UNKNOWN_LABEL_QUERY).summary.gql_status_objects
    assert (no_data.gql_status, warning.gql_status) == ("02000", "01N50")
    assert warning.position.column == 10
    assert warning.status_description.endswith("Did you mean Person?")


def test_an_error_keeps_its_class_message_and_position(driver):
    with pytest.raises(exceptions.CypherSyntaxError) as exc_info:
        driver.execute_query(INVALID_QUERY)
    assert exc_info.value.message.startswith("Invalid input 'RETRN' (line 1")
    assert exc_info.value.gql_status == "42001"
    assert exc_info.value.diagnostic_record["_position"] == {"offset": 0, "line": 1, "column": 1}


def test_a_timeout_stops_the_query(driver, engine):
    with pytest.raises(exceptions.ClientError, match="TransactionTimedOutClientConfiguration"):
        driver.execute_query(neo4j.Query(BLOCK_ON_FETCH_QUERY, timeout=0.001))
    assert [transaction.outcome for transaction in engine.transactions] == ["rollback"]
