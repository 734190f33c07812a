"""A batched similarity scan returns the same results as row-by-row evaluation."""

import pytest

from tests.procedures.search.samples import add_documents, add_vectors
from tests.support.driver_helpers import assert_raises_status, fetch_rows
from tests.support.server import ServerThread

QUERIES = {
    "best-nodes": "MATCH (n:Doc) WITH n, COSINE(<n.v>, $v) AS s WHERE s > 0.5 "
    "RETURN n.i, properties(n), labels(n), s ORDER BY s DESC LIMIT 3",
    "best-relationships": "MATCH (a)-[r:R]->(b) WITH DISTINCT r, a, b, COSINE($v, <r.v>) AS s "
    "RETURN a.i, r.v, type(r), s ORDER BY s DESC LIMIT 3",
    "in-a-filter": "MATCH (n) WHERE vector.similarity.euclidean(<n.v>, $v) > 0.007 "
    "RETURN n ORDER BY n.i",
    "in-a-sort": "MATCH (n:Doc) RETURN n.i ORDER BY COSINE(<n.v>, $v), n.i",
    "a-vector-for-each-row": "UNWIND [{v: $v}, {v: reverse($v)}, {}] AS q MATCH (n:Doc) "
    "WITH q, n, COSINE(<n.v>, q.v) AS s ORDER BY s, n.i RETURN q, collect(n)[..2]",
    "two-stored-vectors": "MATCH (a)-[:R]->(b) RETURN a, b, COSINE(<a.v>, <b.v>) ORDER BY a.i",
    "guarded": "MATCH (n:Doc) RETURN CASE WHEN n.i < 0 THEN COSINE(<n.v>, [1]) END",
    "then-expanded": "MATCH (n:Doc) WITH n ORDER BY COSINE(<n.v>, $v) LIMIT 1 "
    "MATCH (n)-[r]-(m) RETURN n, count(m)",
    "union": "MATCH (n:Doc) RETURN n ORDER BY COSINE(<n.v>, $v) LIMIT 1 "
    "UNION ALL MATCH (n:Doc) RETURN n ORDER BY COSINE(<n.v>, $v) DESC LIMIT 1",
}


def expand_template(query, prefix="", suffix=""):
    query = query.replace("COSINE", "vector.similarity.cosine")
    for name in "nrab":
        query = query.replace(f"<{name}.v>", f"{prefix}{name}.v{suffix}")
    return query


@pytest.mark.parametrize("dimension", [5, 70], ids=["inline", "packed"])
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_batch_scores_match_row_by_row_scores(driver, query, dimension):
    parameters = {"v": add_vectors(driver, 20, dimension)[0]}
    fetch_rows(driver, "CREATE (:Doc {i: 20})")
    fetch_rows(driver, "MATCH (a), (b {i: a.i + 1}) CREATE (a)-[:R {v: a.v}]->(b)")

    def run_query(text):
        return [record.data() for record in driver.execute_query(text, parameters).records]

    expected = [
        list(record.values()) for record in run_query(expand_template(query, "coalesce(", ")"))
    ]
    assert expected
    for _ in "cold", "cached":
        assert [list(record.values()) for record in run_query(expand_template(query))] == expected


def test_embedding_is_cached_until_it_changes(server, driver):
    vector = add_vectors(driver, 21, 64)[4]
    best_match_query = expand_template(
        "MATCH (n:Doc) RETURN n.i ORDER BY COSINE(n.v, $v) DESC, n.i LIMIT 1"
    )
    assert fetch_rows(driver, best_match_query, {"v": vector}) == [[4]]
    server.statements.clear()
    assert fetch_rows(driver, best_match_query, {"v": vector}) == [[4]]
    assert not any("embeddings -> 'v'" in sql for sql in server.statements)
    server.statements.clear()
    fetch_rows(driver, best_match_query.replace("RETURN n.i", "RETURN n"), {"v": vector})
    (entity_fetch_sql,) = (
        sql for sql in server.statements if ".labels" in sql.partition(" FROM ")[0]
    )
    assert "id = ANY" in entity_fetch_sql
    fetch_rows(driver, "MATCH (n {i: 4}) SET n.v = reverse(n.v)")
    assert fetch_rows(driver, best_match_query, {"v": vector}) != [[4]]


def test_scan_succeeds_when_vectors_exceed_cache(postgres_url):
    count_query = expand_template("MATCH (n:Doc) WITH COSINE(n.v, $v) AS s RETURN count(s)")
    with ServerThread(postgres_url, cache_memory_mb=1) as server, server.create_driver() as driver:
        vector = add_vectors(driver, 150, 2048)[0]
        assert fetch_rows(driver, count_query, {"v": vector}) == [[150]]


@pytest.mark.parametrize(
    ("stored", "code"),
    [([0, 0], "ArgumentError"), ([0.5] * 64, "ArgumentError"), ("a", "TypeError")],
    ids=["no-direction", "other-dimension", "no-list"],
)
def test_scan_fails_on_invalid_vector(driver, stored, code):
    add_documents(driver, [{"v": [1, 0]}, {"v": stored}])
    with assert_raises_status(code, "vector.similarity.cosine"):
        fetch_rows(driver, expand_template("MATCH (n:Doc) RETURN COSINE(n.v, [1, 1])"))
