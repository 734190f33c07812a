"""Typical application queries on the Movie graph, with and without routing."""

import pytest

from tests.support.compare import get_outcome, list_differences
from tests.support.datasets import load_movies
from tests.support.server_pair import open_session_pair
from tests.support.unordered_comparison import list_disagreements

pytestmark = pytest.mark.compat

PARAMETERS = {
    "name": "Keanu Reeves",
    "years": [1999, 2003.0, None],
    "key": "born",
    "label": "Director",
    "cast": [
        {"name": "Carrie-Anne Moss", "roles": ["Natalie"]},
        {"name": "Guy Pearce", "roles": ["Leonard"]},
        {"name": "Guy Pearce", "roles": ["Sammy"]},
    ],
}

READS = {
    "entities": "MATCH (p:Person {name: $name})-[r]->(m) RETURN p, r, m",
    "page": "MATCH (p:Person) RETURN p.name, p.born ORDER BY p.born DESC, p.name SKIP 3 LIMIT 9",
    "list-parameter": "MATCH (m:Movie) RETURN m.title, m.released IN $years AS chosen",
    "statistics": """
        MATCH (p:Person)-[:ACTED_IN]->(m) WITH m.released / 10 * 10 AS decade, p.born AS born
        RETURN decade, count(born), min(born), avg(born), stDev(born), percentileDisc(born, 0.5)""",
    "optional": """
        MATCH (m:Movie) OPTIONAL MATCH (m)<-[r:REVIEWED]-(p) WHERE r.rating > 65
        RETURN m.title, collect(p.name) AS fans, sum(r.rating) AS total""",
    "recommendation": """
        MATCH (a {name: $name})-[:ACTED_IN]->()<-[:ACTED_IN]-()-[:ACTED_IN]->()<-[:ACTED_IN]-(c)
        WHERE a <> c AND NOT (a)-[:ACTED_IN]->()<-[:ACTED_IN]-(c)
        RETURN c.name, count(*) AS strength ORDER BY strength DESC LIMIT 10""",
    "neighbourhood": "MATCH (:Person {name: 'Kevin Bacon'})-[*1..3]-(n) RETURN DISTINCT n",
    "all-shortest": """
        MATCH p = allShortestPaths((:Person {name: $name})-[*]-(:Person {name: 'Meg Ryan'}))
        RETURN p""",
    "quantified": """
        MATCH (:Person {name: $name})
        (()-[:ACTED_IN]->(m WHERE m.released < 2000)<-[:ACTED_IN]-()){2} (z)
        RETURN z.name, [each IN m | each.title] AS via""",
    "shortest-groups": """
        MATCH p = SHORTEST 2 GROUPS
        (:Person {name: 'Paul Blythe'})--{1,5}(:Movie {title: 'Cloud Atlas'})
        RETURN length(p), count(*)""",
    "map-projection": """
        MATCH (m:Movie) WHERE m.title STARTS WITH 'The M'
        RETURN m {.*, cast: [(m)<-[r:ACTED_IN]-(p) | p {.name, roles: r.roles}]} AS movie""",
    "subquery-expressions": """
        MATCH (p:Person) WHERE EXISTS { (p)-[:WROTE]->() } RETURN p.name, COUNT { (p)-->() } AS n,
        COLLECT { MATCH (p)-->(m) RETURN DISTINCT m.title ORDER BY m.title } AS titles""",
    "top-of-each": """
        MATCH (d:Person) WHERE d.born > 1960 OPTIONAL CALL (d) {
        MATCH (d)-[:DIRECTED]->(m) RETURN m ORDER BY m.released DESC, m.title LIMIT 1 }
        RETURN d.name, m.title""",
    "union": """
        MATCH (p)-[:WROTE|PRODUCED]->() RETURN p[$key] AS it UNION
        MATCH (m:!Person) WHERE m.title =~ '(?i)a.*' RETURN m.title AS it""",
    "text": """
        MATCH (m:Movie) UNWIND split(toLower(m.tagline), ' ') AS word WITH word WHERE size(word) > 6
        RETURN left(word, 1) AS initial, count(DISTINCT word) AS words ORDER BY initial""",
    "temporal": """
        MATCH (p:Person)-[:DIRECTED]->(m) WITH m, date({year: p.born}) AS born
        RETURN born, duration.between(born, date({year: m.released, month: 7})) AS age,
        datetime({date: born, timezone: 'Asia/Tokyo'}), point({x: m.released, y: born.year})""",
    "case": """
        MATCH ()-[r:REVIEWED]->() RETURN r.rating / 7, r.rating / 7.0, r.rating IS :: INTEGER,
        CASE r.rating WHEN > 90 THEN 'great' WHEN 65, 68 THEN 1 END""",
}

WRITES = {
    "create": """
        MATCH (p:Person {name: $name})
        CREATE path = (p)-[:ACTED_IN {roles: ['John']}]->(:Movie:Action {title: 'John Wick'})
        RETURN path""",
    "merge-batch": """
        MERGE (m:Movie {title: 'Memento'}) WITH m UNWIND $cast AS member
        MERGE (p:Person {name: member.name}) MERGE (p)-[r:ACTED_IN]->(m)
        ON CREATE SET r.roles = member.roles ON MATCH SET r.roles = r.roles + member.roles""",
    "merge-derived": """
        MATCH (a)-[:DIRECTED]->()<-[:DIRECTED]-(b) WHERE a.name < b.name
        MERGE (a)-[r:WORKS_WITH]-(b) ON CREATE SET r.n = 1 ON MATCH SET r.n = r.n + 1""",
    "set-aggregate": """
        MATCH (m:Movie)<-[r:REVIEWED]-() WITH m, max(r.rating) AS best
        SET m += {best: best, tagline: null} RETURN m""",
    "replace-properties": "MATCH (m:Movie) WHERE m.released < 1990 SET m = m {.title} RETURN m",
    "dynamic-label": "MATCH (p)-[:DIRECTED]->() SET p:$($label) RETURN count(DISTINCT p)",
    "remove": "MATCH (p:Person)-[:FOLLOWS|WROTE]->() REMOVE p.born, p:Person",
    "foreach": """
        MATCH (:Person {name: 'Tom Hanks'})-[r:ACTED_IN]->(m)
        FOREACH (role IN r.roles | CREATE (:Role {name: role})-[:IN]->(m))""",
    "turn-around": """
        MATCH (a)-[r:REVIEWED]->(b) CREATE (b)-[s:BY]->(a) SET s = properties(r) DELETE r""",
    "detach-delete": "MATCH (m:Movie)<--() WHERE m.title CONTAINS 'Matrix' DETACH DELETE m",
    "read-own-writes": """
        MATCH (m:Movie) CALL (m) { CREATE (m)<-[:OF]-(:Poster {title: m.title}) }
        WITH count(*) AS made MATCH (p:Poster)-->() RETURN made, count(p)""",
}

FAILURES = {
    "map-as-property": "MATCH (m:Movie) SET m.cast = $cast",
    "division-by-zero": "MATCH (m:Movie) SET m.x = 1 / (m.released - 1999)",
}

DUMP_GRAPH_QUERY = "MATCH (a) OPTIONAL MATCH (a)-[r]->(b) RETURN a, r, b"


@pytest.fixture(scope="module", params=["bolt", "neo4j"])
def sessions(request, cluster, reference, data_dir):
    with open_session_pair(
        cluster, reference, lambda session: load_movies(session, data_dir), request.param
    ) as pair:
        yield pair


@pytest.mark.parametrize("query", READS.values(), ids=READS)
def test_read_matches_neo4j(sessions, query):
    assert list_disagreements(*sessions, query, PARAMETERS) == []
    assert get_outcome(sessions[0], query, PARAMETERS).rows


@pytest.mark.parametrize("query", WRITES.values(), ids=WRITES)
def test_write_matches_neo4j(sessions, query):
    def run_and_roll_back(session):
        with session.begin_transaction() as transaction:
            results = (
                get_outcome(transaction, query, PARAMETERS),
                get_outcome(transaction, DUMP_GRAPH_QUERY),
            )
            transaction.rollback()
        return results

    (actual, actual_graph), (expected, expected_graph) = map(run_and_roll_back, sessions)
    assert (
        list_differences(actual, expected) == list_differences(actual_graph, expected_graph) == []
    )
    assert actual.counters


@pytest.mark.parametrize("query", FAILURES.values(), ids=FAILURES)
def test_failed_write_matches_neo4j(sessions, query):
    actual, expected = (get_outcome(session, query, PARAMETERS) for session in sessions)
    assert actual.error == expected.error is not None
    assert list_disagreements(*sessions, DUMP_GRAPH_QUERY) == []
