import numpy as np
import pytest

from tests.procedures.search.samples import (
    VECTOR_INDEX,
    add_documents,
    add_vectors,
    search_vectors,
    with_config,
)
from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary
from tests.support.server import ServerThread

STORED_VALUES = [[1, 0], [0.5, 0.3], [0, 0], [-1, 0], [1, 2, 3], "a", ["a", "b"], [], [np.nan, 1.0]]
INVALID_ARGUMENTS = {
    "no-neighbours": (0, [1, 0], "must be positive"),
    "null-count": (None, [1, 0], "must not be null"),
    "other-dimension": (1, [1, 0, 0], "has 3 dimensions, but indexed vectors have 2"),
    "no-direction": (1, [0, 0], "positive and finite l2-norm"),
    "null-element": (1, [None, 1], "only contain finite values"),
    "no-list": (1, "a", "numerical array"),
}


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("cosine", {0: 1.0, 1: 0.9287464618682861, 3: 0.0}),
        ("euclidean", {0: 1.0, 1: 0.746268630027771, 2: 0.5, 3: 0.20000000298023224}),
    ],
)
def test_finds_only_valid_vectors_of_query_dimension(driver, function, expected):
    fetch_rows(driver, *with_config(VECTOR_INDEX, vector__similarity_function=function))
    add_documents(driver, [{"v": value} for value in STORED_VALUES])
    assert list(search_vectors(driver, 9, [1, 0]).items()) == list(expected.items())
    assert search_vectors(driver, 9, [1, 2, 3]) == {4: pytest.approx(1.0)}


def test_ties_are_ordered_newest_first(driver):
    fetch_rows(driver, VECTOR_INDEX)
    add_documents(driver, [{"v": [1, 1]}, {"v": [1, 1]}, {"v": [1, 0]}])
    assert list(search_vectors(driver, 3, [1, 0])) == [2, 1, 0]


@pytest.mark.parametrize(("k", "v", "message"), INVALID_ARGUMENTS.values(), ids=INVALID_ARGUMENTS)
def test_rejects_invalid_arguments(driver, k, v, message):
    fetch_rows(driver, *with_config(VECTOR_INDEX, vector__dimensions=2))
    with assert_raises_status("ProcedureCallFailed", message):
        search_vectors(driver, k, v)


@pytest.fixture(params=[100, 0], ids=["cached", "streamed"])
def budgeted_driver(postgres_url, request):
    """A driver for a server whose cache budget in MB is the parameter."""
    with (
        ServerThread(postgres_url, cache_memory_mb=request.param) as server,
        server.create_driver(notifications_min_severity="OFF") as open_driver,
    ):
        yield open_driver


@pytest.mark.parametrize(
    ("function", "count", "dimension"), [("cosine", 200, 70), ("euclidean", 12, 4096)]
)
def test_index_scores_match_similarity_function(budgeted_driver, function, count, dimension):
    driver = budgeted_driver
    fetch_rows(driver, *with_config(VECTOR_INDEX, vector__similarity_function=function))
    v = add_vectors(driver, count, dimension)[3]
    scan_query = (
        f"MATCH (n:Doc) RETURN n.i, vector.similarity.{function}(n.v, $v) AS s ORDER BY s DESC"
    )
    assert (
        list(search_vectors(driver, 10, v).items())
        == list(map(tuple, fetch_rows(driver, scan_query, {"v": v})))[:10]
    )


def test_distinguishes_close_vectors_with_large_magnitude(driver):
    fetch_rows(driver, *with_config(VECTOR_INDEX, vector__similarity_function="euclidean"))
    add_documents(driver, [{"v": [10**6, 10**6 + i]} for i in range(50)])
    assert list(search_vectors(driver, 1, [10**6, 10**6 + 31])) == [31]


def test_per_row_set_and_query_calls_are_batched(server, driver):
    fetch_rows(driver, "CREATE VECTOR INDEX edges FOR ()-[r:R]-() ON r.v")
    server.statements.clear()
    write_summary = fetch_summary(
        driver,
        "UNWIND range(1, 100) AS i CREATE ()-[r:R]->() WITH r, i "
        "CALL db.create.setRelationshipVectorProperty(r, 'v', [0.1, i / 1000.0])",
    )
    result_rows = fetch_rows(
        driver,
        "MATCH ()-[r:R]->() CALL db.index.vector.queryRelationships('edges', 1, r.v) "
        "YIELD relationship WHERE relationship = r RETURN count(*), min(r.v[0])",
    )
    assert result_rows == [[100, float(np.float32(0.1))]]
    assert write_summary.counters.properties_set == 0
    assert len(server.statements) < 40


@pytest.mark.parametrize("vector", [[], ["a"], [1e39], None])
def test_set_vector_property_rejects_non_vectors(driver, vector):
    query = "CREATE (n) WITH n CALL db.create.setNodeVectorProperty(n, 'v', $v)"
    with assert_raises_status("ProcedureCallFailed", "db.create.setNodeVectorProperty"):
        fetch_rows(driver, query, {"v": vector})
