"""Under row-level security, results equal those of a graph without the hidden nodes."""

import psycopg
import pytest

from tests.generated.lowered_thresholds import lower_thresholds
from tests.support.driver_helpers import assert_raises_status, fetch_rows

GRAPH = """
    CREATE (a:Person {name: 'ann', v: [1.0, 0.0]}), (b:Person {name: 'bob', v: [0.0, 1.0]}),
           (c:Person {name: 'cy', v: [1.0, 2.0]}),
           (h:Person:Spy {name: 'zorro', hidden: true, cipher: 7, v: [1.0, 1.0]}),
           (a)-[:KNOWS {note: 'open'}]->(b), (b)-[:KNOWS {note: 'open'}]->(c),
           (a)-[:KNOWS {note: 'open zorro'}]->(h), (h)-[:KNOWS {note: 'zorro'}]->(c),
           (h)-[:BRIBES {sum: 5}]->(b)"""
INDEXES = (
    "CREATE VECTOR INDEX v FOR (n:Person) ON n.v OPTIONS {indexConfig: {`vector.dimensions`: 2}}",
    "CREATE FULLTEXT INDEX names FOR (n:Person) ON EACH [n.name]",
    "CREATE FULLTEXT INDEX notes FOR ()-[r:KNOWS]-() ON EACH [r.note]",
)
MATCH_ANN = "MATCH (a:Person {name: 'ann'}) "
QUERIES = (
    "MATCH (n) RETURN count(n)",
    "MATCH ()-[r]->() RETURN count(r)",
    "MATCH ()-[r:BRIBES]-() RETURN r.sum",
    "MATCH ()-[r:KNOWS]->() RETURN r.note",
    "MATCH ()-[r]->() WHERE id(r) IN range(0, 9) RETURN type(r)",
    "MATCH (n:Person) RETURN n.name, COUNT { (n)--() }, EXISTS { (n)<-[:BRIBES]-() }",
    "MATCH (n:Person) OPTIONAL MATCH (n)-[r]->() RETURN n.name, count(r)",
    MATCH_ANN + "MATCH (a)-->(b) RETURN count(b)",
    MATCH_ANN + "MATCH (a)-->()-->(c) RETURN c.name",
    MATCH_ANN + "OPTIONAL MATCH (a)-[r]->() RETURN r.note",
    MATCH_ANN + "RETURN [(a)-[r]->() | r.note]",
    MATCH_ANN + "MATCH p = (a)-[*]-() RETURN [n IN nodes(p) | n.name]",
    MATCH_ANN + "MATCH (a)-[*1..4]->(b) RETURN count(DISTINCT b)",
    MATCH_ANN + "MATCH p = allShortestPaths((a)-[*]->({name: 'cy'})) RETURN length(p)",
    MATCH_ANN + "RETURN apoc.node.degree(a)",
    MATCH_ANN + "CALL apoc.path.subgraphNodes(a, {}) YIELD node RETURN node.name",
    "CALL db.index.vector.queryNodes('v', 2, [1.0, 1.0]) YIELD node, score RETURN score",
    "CALL db.index.fulltext.queryNodes('names', 'zorro ann') YIELD score RETURN score",
    "CALL db.index.fulltext.queryRelationships('notes', 'zorro open') YIELD score RETURN score",
    "CALL db.labels()",
    "CALL db.relationshipTypes()",
    "CALL db.propertyKeys()",
    "CALL db.schema.nodeTypeProperties()",
    "CALL db.schema.relTypeProperties()",
    "CALL apoc.meta.stats() YIELD nodeCount, relCount, labels RETURN *",
    "CALL og.schema() YIELD entity_types, relation_types, examples RETURN *",
    "CALL og.schema_for('does zorro bribe a spy?') YIELD matched_types RETURN *",
    "CALL og.explain_error('MATCH (n:Spi) RETURN n.ciphr') YIELD problems RETURN *",
    "CALL og.diagnose_empty('MATCH (n:Person {name: \"zoro\"}) RETURN n') YIELD steps RETURN *",
)


@pytest.fixture
def database(deployment):
    name = deployment.create_database()
    for query in (GRAPH, *INDEXES):
        fetch_rows(deployment.admin, query, database=name)
    return name


def enable_row_security(site, database):
    node_table = f"graph_{database}.node"
    site.execute_sql(f"CREATE POLICY open ON {node_table} USING (NOT properties ? 'hidden')")
    site.execute_sql(f"ALTER TABLE {node_table} ENABLE ROW LEVEL SECURITY")


@pytest.mark.parametrize("impersonated", [False, True], ids=["logged-in", "impersonated"])
def test_policy_applies_immediately_to_existing_plans_and_caches(
    deployment, database, impersonated
):
    name, driver = deployment.create_user()
    options = {"impersonated_user": name} if impersonated else {}

    def run_queries(driver, **options):
        with lower_thresholds():  # so that the adjacency cache is built too
            results = {q: fetch_rows(driver, q, database=database, **options) for q in QUERIES}
        return {query: sorted(records, key=str) for query, records in results.items()}

    driver = deployment.admin if impersonated else driver
    unrestricted_results = run_queries(driver, **options)
    enable_row_security(deployment, database)
    restricted_results = run_queries(driver, **options)
    assert run_queries(deployment.admin) == unrestricted_results
    fetch_rows(deployment.admin, "MATCH (h:Spy) DETACH DELETE h", database=database)
    assert restricted_results == run_queries(deployment.admin)
    assert [
        query for query in QUERIES if restricted_results[query] == unrestricted_results[query]
    ] == []


def test_history_is_hidden_with_its_entity(deployment, database):
    _, user = deployment.create_user()
    fetch_rows(deployment.admin, "CALL og.enable_history('Person')", database=database)
    fetch_rows(deployment.admin, "CALL og.enable_history('BRIBES')", database=database)
    id_query = "MATCH (h:Spy)-[r:BRIBES]->() RETURN elementId(h), elementId(r)"
    [ids] = fetch_rows(deployment.admin, id_query, database=database)
    history_query = "UNWIND $ids AS id CALL og.history(id) YIELD op RETURN op"
    assert len(fetch_rows(user, history_query, {"ids": ids}, database=database)) == 2
    enable_row_security(deployment, database)
    assert fetch_rows(user, history_query, {"ids": ids}, database=database) == []


def test_node_with_hidden_neighbors_cannot_be_deleted(deployment, database):
    _, user = deployment.create_user()
    enable_row_security(deployment, database)
    with assert_raises_status("Forbidden", "row-level security"):
        fetch_rows(user, MATCH_ANN + "DETACH DELETE a", database=database)


def test_change_log_is_unreadable_after_set_role_to_restricted_user(deployment, database):
    name, _ = deployment.create_user()
    enable_row_security(deployment, database)
    read_changes_sql = f"SELECT graph_{database}.read_changes('', '0', '{{}}', false) IS NULL"
    with psycopg.connect(deployment.server.postgres_url) as connection:
        assert connection.execute(read_changes_sql).fetchone() == (False,)
        connection.execute(f"SET ROLE {name}")
        assert connection.execute(read_changes_sql).fetchone() == (True,)
