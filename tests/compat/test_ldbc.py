"""The 29 queries of LDBC SNB Interactive v1.

BOLTPROXY_TEST_LDBC_QUERIES names a copy of ``cypher/queries`` from LDBC's reference
implementations, ``ldbc/ldbc_snb_interactive_v1_impls``.
"""

import os
from pathlib import Path

import pytest

from tests.support.compare import get_outcome, list_differences
from tests.support.datasets import load_ldbc, read_ldbc_parameters, read_ldbc_updates
from tests.support.server_pair import open_session_pair
from tests.support.unordered_comparison import list_disagreements

pytestmark = pytest.mark.compat

UPDATE_COUNT = 500  # the first new person is the 451st
PARAMETER_QUERIES = {
    "personId": "MATCH (n:Person)-[:KNOWS]-() RETURN DISTINCT n.id ORDER BY n.id LIMIT 10",
    "messageId": """
        MATCH (n:Post)<-[:REPLY_OF]-() RETURN DISTINCT n.id ORDER BY n.id LIMIT 5 UNION
        MATCH (n:Comment)<-[:REPLY_OF]-() RETURN DISTINCT n.id ORDER BY n.id LIMIT 5""",
}
# Complex read 3 returns no rows with its published parameters, so derive ones that match.
COMPLEX_3_PARAMETER_QUERY = """
    MATCH (x:Country)<-[:IS_LOCATED_IN]-()-[:HAS_CREATOR]->(p)-[:IS_LOCATED_IN]->()-->(home)
    WHERE x <> home WITH p, min(x.name) AS x, max(x.name) AS y WHERE x <> y
    MATCH (p)-[:KNOWS]-(friend) RETURN friend.id AS personId, x AS countryXName,
    y AS countryYName, 0 AS startDate, 2000000000000 AS endDate ORDER BY personId, x, y LIMIT 3"""
RECENT_CHANGES_QUERY = """
    MATCH (a)-[r]->(b) WHERE coalesce(r.creationDate, r.joinDate, a.creationDate, 0) >= $since
    OR b.creationDate >= $since RETURN a, r, b.id"""


@pytest.fixture(scope="module")
def read_query():
    if not (directory := os.environ.get("BOLTPROXY_TEST_LDBC_QUERIES")):
        pytest.skip("BOLTPROXY_TEST_LDBC_QUERIES is not set to a directory of queries")
    return lambda name: Path(directory, f"interactive-{name}.cypher").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def sessions(read_query, cluster, reference, data_dir):
    with open_session_pair(
        cluster, reference, lambda session: load_ldbc(session, data_dir)
    ) as pair:
        yield pair


def assert_results_match(sessions, text, parameter_sets):
    for parameters in parameter_sets:
        assert list_disagreements(*sessions, text, parameters) == []
    assert any(get_outcome(sessions[1], text, parameters).rows for parameters in parameter_sets)


def test_loads_all_nodes_and_relationships(sessions):
    for session in sessions:
        counts = session.run("RETURN COUNT { () }, COUNT { ()-->() }").values()
        assert counts == [[34_735, 70_842]]


@pytest.mark.parametrize("number", range(1, 15))
def test_complex_read_matches_neo4j(sessions, read_query, data_dir, number):
    extra_parameters = sessions[1].run(COMPLEX_3_PARAMETER_QUERY).data() if number == 3 else []
    assert_results_match(
        sessions,
        read_query(f"complex-{number}"),
        read_ldbc_parameters(data_dir, number) + extra_parameters,
    )


@pytest.mark.parametrize("number", range(1, 8))
def test_short_read_matches_neo4j(sessions, read_query, number):
    name = "personId" if number <= 3 else "messageId"
    entity_ids = sessions[1].run(PARAMETER_QUERIES[name]).value()
    assert_results_match(
        sessions, read_query(f"short-{number}"), [{name: entity_id} for entity_id in entity_ids]
    )


def test_updates_in_stream_order_match_neo4j(sessions, read_query, data_dir):
    updates, applied_update_numbers = read_ldbc_updates(data_dir)[:UPDATE_COUNT], set()
    for _, number, parameters in updates:
        actual, expected = (
            get_outcome(session, read_query(f"update-{number}"), parameters) for session in sessions
        )
        assert list_differences(actual, expected) == [], (number, parameters)
        applied_update_numbers |= {number} if expected.counters else set()
    assert applied_update_numbers == set(range(1, 9))
    assert_results_match(sessions, RECENT_CHANGES_QUERY, [{"since": updates[0][0]}])
