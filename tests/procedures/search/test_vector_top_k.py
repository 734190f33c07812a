"""An in-memory top-k similarity scan returns the same results as row-by-row evaluation."""

import pytest
from neo4j.exceptions import ClientError

from boltproxy.executor.columnar import vector_top_k
from tests.procedures.search.samples import VECTOR_INDEX, add_vectors
from tests.support.driver_helpers import fetch_rows, fetch_summary

SCORE_CLAUSE = "WITH n, vector.similarity.cosine(n.v, $v) AS s"
TOP_K_QUERY = f"MATCH (n:Doc) {SCORE_CLAUSE} ORDER BY s DESC, n.i LIMIT 3 RETURN n.i, s"
THRESHOLD_QUERY = (
    f"MATCH (n:Doc) {SCORE_CLAUSE} WHERE s > 0.52 RETURN n.i, s ORDER BY s DESC, n.i LIMIT 50"
)
RELATIONSHIP_TOP_K_CLAUSES = (
    "WITH DISTINCT r, a, b, vector.similarity.cosine(r.v, $v) AS s WHERE s > 0.4 "
    "RETURN a.i, b.i, properties(r), s ORDER BY s DESC, a.i, b.i LIMIT 4"
)
IN_MEMORY_QUERIES = {
    "best": TOP_K_QUERY,
    "fewer-than-the-limit": THRESHOLD_QUERY,
    "limit-inside-a-tie": (
        f"MATCH (n:Doc) {SCORE_CLAUSE} RETURN n.i ORDER BY s DESC, n.i DESC LIMIT 2"
    ),
    "skip": f"MATCH (n:Doc) {SCORE_CLAUSE} RETURN n ORDER BY s DESC, elementId(n) SKIP 5 LIMIT 2",
    "filtered": f"MATCH (n:Doc) WHERE n.i > 30 OR n.i < 2 {SCORE_CLAUSE} "
    "RETURN n, s ORDER BY s DESC LIMIT 5",
    "sought": f"MATCH (n:Doc) WHERE n.i IN range(9, 30) {SCORE_CLAUSE} "
    "RETURN n.i ORDER BY s DESC LIMIT 30",
    "sized": "MATCH (n:Doc) WHERE n.v IS NOT NULL AND size(n.v) = size($v) "
    f"{SCORE_CLAUSE} RETURN n.v ORDER BY s DESC LIMIT 6",
    "euclidean": "MATCH (n:Doc) RETURN n.i "
    "ORDER BY vector.similarity.euclidean($v, n.v) DESC, n.i LIMIT 7",
    "relationships": f"MATCH (a)-[r:R]->(b) {RELATIONSHIP_TOP_K_CLAUSES}",
    "relationships-of-some-nodes": (
        f"MATCH (a:Doc)-[r:R]-(b:Doc) WHERE a.i > 3 {RELATIONSHIP_TOP_K_CLAUSES}"
    ),
    "like-another": "MATCH (q:Doc {i: 9}) MATCH (n:Doc) WHERE n <> q "
    "RETURN q.i, n.i ORDER BY vector.similarity.cosine(q.v, n.v) DESC, n.i LIMIT 6",
    "union": f"{TOP_K_QUERY} UNION ALL {THRESHOLD_QUERY}",
}
FALLBACK_QUERIES = {
    "worst": f"MATCH (n:Doc) {SCORE_CLAUSE} RETURN n.i ORDER BY s LIMIT 3",
    "all": f"MATCH (n:Doc) {SCORE_CLAUSE} RETURN s ORDER BY s DESC",
    "few-match": f"MATCH (n:Doc {{i: 9}}) {SCORE_CLAUSE} RETURN n.i ORDER BY s DESC LIMIT 3",
    "a-filter-that-fails": TOP_K_QUERY.replace("WITH", "WHERE 1 / (n.i - 20) < 5 WITH"),
    "several-questions": "UNWIND [$v, reverse($v)] AS v " + TOP_K_QUERY.replace("$v", "v"),
    "grouped": f"MATCH (n:Doc) {SCORE_CLAUSE} RETURN s, count(*) ORDER BY s DESC LIMIT 1",
}
INVALID_VECTORS = {
    "missing": None,
    "no-direction": [0] * 64,
    "other-dimension": [1, 2],
    "empty": [],
    "number": 1,
    "text": "a",
}


@pytest.fixture
def check_in_memory(server, driver, monkeypatch):
    """A function that compares both strategies and returns whether the query ran in memory."""
    vector = add_vectors(driver, 40, 64)[0]
    fetch_rows(driver, "MATCH (n) WHERE n.i < 4 SET n.v = $v", {"v": vector})
    fetch_rows(driver, "MATCH (a), (b {i: a.i + 1}) CREATE (a)-[:R {v: a.v}]->(b)")
    fetch_rows(driver, "CREATE INDEX FOR (n:Doc) ON n.i")

    def run_query(query, min_vectors):
        monkeypatch.setattr(vector_top_k, "MIN_VECTOR_COUNT", min_vectors)
        server.statements.clear()
        try:
            return [
                list(record.data().values())
                for record in driver.execute_query(query, v=vector).records
            ]
        except ClientError as error:
            return error.message

    def compare(query):
        expected = run_query(query, 1000)
        assert expected
        assert run_query(query, 1) == expected
        return not any("->> 'embedding'" in sql for sql in server.statements)

    return compare


def test_only_eligible_scans_run_in_memory(check_in_memory):
    assert {
        name
        for name, query in (IN_MEMORY_QUERIES | FALLBACK_QUERIES).items()
        if check_in_memory(query)
    } == set(IN_MEMORY_QUERIES)


def test_invalid_vectors_preserve_nulls_and_errors(driver, check_in_memory):
    for name, value in INVALID_VECTORS.items():
        fetch_rows(driver, "MATCH (n {i: 20}) SET n.v = $v", {"v": value})
        assert not check_in_memory(TOP_K_QUERY), name
        assert check_in_memory(THRESHOLD_QUERY) == (value is None), name


def test_top_k_reflects_writes_with_or_without_index(driver, check_in_memory):
    for write in (
        "MATCH (n {i: 0}) DETACH DELETE n",
        "MATCH (n {i: 1}) REMOVE n:Doc",
        VECTOR_INDEX,
        "MATCH (a {i: 2}), (b {i: 30}) SET b.v = a.v, a.v = reverse(a.v)",
        "MATCH (n {i: 3}) CREATE (:Doc {i: -1, v: n.v})",
    ):
        assert check_in_memory(TOP_K_QUERY)
        fetch_rows(driver, write)
    assert check_in_memory(TOP_K_QUERY)


def test_profile_shows_executed_operators(driver, check_in_memory):
    def iter_operators(plan):
        yield plan["operatorType"], plan["rows"]
        for child in plan["children"]:
            yield from iter_operators(child)

    assert check_in_memory(IN_MEMORY_QUERIES["sought"])
    profile = fetch_summary(
        driver, f"PROFILE {IN_MEMORY_QUERIES['sought']}", {"v": [1] * 64}
    ).profile
    rows_by_operator = dict(iter_operators(profile))
    assert rows_by_operator["VectorTopK"] == rows_by_operator["Sort"] == 22
    assert "Similarity" not in rows_by_operator
