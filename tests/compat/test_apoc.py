"""Compare APOC procedures with the reference APOC on the Movie graph."""

import pytest

from tests.support.compare import get_outcome, list_differences
from tests.support.datasets import load_movies
from tests.support.server_pair import open_session_pair

pytestmark = pytest.mark.compat

MATCH_TOM_HANKS = "MATCH (p:Person {name: 'Tom Hanks'}) "
RETURN_NEIGHBORS = "YIELD node MATCH (node)-[r]-(other) RETURN node, r, other"

# The meta queries omit the statistics that docs/apoc.md lists as different.
QUERIES = {
    "meta-data": """CALL apoc.meta.data()
        YIELD label, property, type, unique, index, existence, other, otherLabels, elementType
        RETURN *""",
    "meta-data-of-properties": """CALL apoc.meta.data()
        YIELD label, property, type, count, array, sample, left, right
        WHERE type <> 'RELATIONSHIP' RETURN *""",
    "meta-schema": """CALL apoc.meta.schema({sample: -1}) YIELD value UNWIND keys(value) AS name
        WITH name, value[name] AS entry
        RETURN name, apoc.map.removeKey(entry, 'relationships') AS entry,
        [type IN keys(entry.relationships) | [type, entry.relationships[type].direction,
         apoc.coll.toSet(entry.relationships[type].labels), entry.relationships[type].properties]]
        AS bag""",
    "meta-stats": """CALL apoc.meta.stats()
        YIELD labelCount, relTypeCount, nodeCount, relCount, labels, relTypes, relTypesCount
        RETURN *""",
    "meta-graph": "CALL apoc.meta.graph() YIELD nodes, relationships AS bag RETURN *",
    "meta-subgraph": """CALL apoc.meta.subGraph({excludes: ['Movie']})
        YIELD nodes, relationships AS bag RETURN *""",
    "merge-nodes": """UNWIND ['Tom Hanks', 'New', 'New'] AS name
        CALL apoc.merge.node(['Person'], {name: name}, {made: true}, {met: true}) YIELD node
        WITH collect(node) AS nodes RETURN nodes""",
    "merge-relationships": MATCH_TOM_HANKS
    + """MATCH (m:Movie) UNWIND ['ACTED_IN', 'SAW'] AS type
        CALL apoc.merge.relationship(p, type, {}, {made: true}, m, {met: true}) YIELD rel
        RETURN m.title, rel""",
    "refactor-discarding": """MATCH (p:Person) WHERE p.name IN ['Tom Cruise', 'Tom Skerritt']
        WITH p ORDER BY p.name WITH collect(p) AS people
        CALL apoc.refactor.mergeNodes(people, {properties: 'discard', mergeRels: true}) """
    + RETURN_NEIGHBORS,
    "refactor-combining": """MATCH (p:Person) WHERE p.name ENDS WITH 'Wachowski'
        WITH p ORDER BY p.name WITH collect(p) AS people
        CALL apoc.refactor.mergeNodes(people, {properties: {born: 'combine'}}) """
    + RETURN_NEIGHBORS,
    "subgraph": MATCH_TOM_HANKS
    + """CALL apoc.path.subgraphAll(p, {relationshipFilter: '', minLevel: 0, maxLevel: 2})
        YIELD nodes, relationships RETURN nodes + relationships AS bag""",
    "subgraph-nodes": MATCH_TOM_HANKS
    + "CALL apoc.path.subgraphNodes(p, {labelFilter: '/Person'}) YIELD node RETURN node",
    "spanning-tree": MATCH_TOM_HANKS
    + """CALL apoc.path.spanningTree(p, {maxLevel: 3}) YIELD path
        RETURN last(nodes(path)), length(path)""",
    "expand": MATCH_TOM_HANKS
    + "CALL apoc.path.expand(p, 'ACTED_IN>|<DIRECTED', '', 1, 3) YIELD path RETURN *",
    "sequence": MATCH_TOM_HANKS
    + """CALL apoc.path.expandConfig(p, {sequence: 'Person, ACTED_IN>, Movie, <DIRECTED',
        maxLevel: 4, uniqueness: 'NODE_PATH'}) YIELD path RETURN path""",
    "degrees": "MATCH (n) RETURN n, apoc.node.degree(n, 'ACTED_IN>|<FOLLOWS')",
}


@pytest.fixture(scope="module")
def sessions(cluster, reference, data_dir):
    with open_session_pair(
        cluster, reference, lambda session: load_movies(session, data_dir)
    ) as pair:
        yield pair


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_result_matches_apoc(sessions, query):
    results = []
    for session in sessions:
        with session.begin_transaction() as transaction:
            results.append(get_outcome(transaction, query))
            transaction.rollback()
    actual, expected = results
    assert expected.rows
    assert not list_differences(
        actual, expected, unordered_columns=["bag"] if "bag" in expected.columns else []
    )
