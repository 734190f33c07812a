"""Search indexes are cached for all users, but return only the rows that each may read."""

from boltproxy.executor.columnar import vector_top_k
from tests.support.driver_helpers import assert_raises_status, fetch_rows

SEARCH_QUERIES = {
    "text": "CALL db.index.fulltext.queryNodes('text', 'fox', {limit: 1}) YIELD node AS e",
    "vector": "CALL db.index.vector.queryNodes('vector', 1, [1, 0]) YIELD node AS e",
    "end": "CALL db.index.vector.queryRelationships('hops', 1, [1, 0]) YIELD relationship AS e",
    "scan": "MATCH (e:Doc) WITH e ORDER BY vector.similarity.cosine(e.v, [1, 0]) DESC LIMIT 1",
}
SETUP_COMMANDS = (
    "CREATE (:Doc {name: 'secret', a: 'fox', v: [1, 0]})-[:R {name: 'secret', v: [1, 0]}]->"
    "(o:Doc {name: 'open', a: 'red fox', v: [1, 1]})-[:R {name: 'open', v: [1, 1]}]->(o)",
    "CREATE FULLTEXT INDEX text FOR (n:Doc) ON EACH [n.a]",
    "CREATE VECTOR INDEX vector FOR (n:Doc) ON n.v",
    "CREATE VECTOR INDEX hops FOR ()-[r:R]-() ON r.v",
)


def test_search_ranks_only_visible_entities(deployment, monkeypatch):
    monkeypatch.setattr(vector_top_k, "MIN_VECTOR_COUNT", 1)
    database = deployment.create_database()
    name, user = deployment.create_user()
    for command in SETUP_COMMANDS:
        fetch_rows(deployment.admin, command, database=database)

    def fetch_top_results(driver):
        return {
            kind: fetch_rows(driver, f"{search} RETURN e.name", database=database)
            for kind, search in SEARCH_QUERIES.items()
        }

    assert fetch_top_results(user) == {kind: [["secret"]] for kind in SEARCH_QUERIES}
    node_table = f"graph_{database}.node"
    deployment.execute_sql(f"ALTER TABLE {node_table} ENABLE ROW LEVEL SECURITY")
    deployment.execute_sql(
        f"CREATE POLICY open ON {node_table} USING (properties ->> 'name' = 'open')"
    )
    assert fetch_top_results(user) == {kind: [["open"]] for kind in SEARCH_QUERIES}
    assert fetch_top_results(deployment.admin) == {kind: [["secret"]] for kind in SEARCH_QUERIES}
    deployment.execute_sql(f"REVOKE SELECT ON {node_table} FROM {name}")
    for search in SEARCH_QUERIES.values():
        with assert_raises_status("Forbidden"):
            fetch_rows(user, f"{search} RETURN 1", database=database)
