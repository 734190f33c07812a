import pytest

from tests.executor.semantics_cases import SEMANTICS_CASES
from tests.generated.lowered_thresholds import lower_thresholds
from tests.support.compare import to_typed_rows
from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary


@pytest.mark.parametrize(("setup", "query", "expected"), SEMANTICS_CASES)
def test_query_returns_expected_rows(driver, setup, query, expected):
    fetch_rows(driver, setup)
    assert to_typed_rows(fetch_rows(driver, query)) == to_typed_rows(expected)


@pytest.mark.compat
@pytest.mark.parametrize(("setup", "query", "expected"), SEMANTICS_CASES)
def test_neo4j_has_same_semantics(reference, setup, query, expected):
    with reference.create_driver(notifications_min_severity="OFF") as driver:
        fetch_rows(driver, setup)
        try:
            assert to_typed_rows(fetch_rows(driver, query)) == to_typed_rows(expected)
        finally:
            fetch_rows(driver, "MATCH (n) DETACH DELETE n")


def test_a_key_set_twice_counts_once(driver):
    assert fetch_summary(driver, "CREATE (n) SET n.c = 1, n.c = 2").counters.properties_set == 1


def test_remove_counts_only_existing_keys(driver):
    fetch_rows(driver, "CREATE (:A {a: 1, b: 1}), (:B {c: 1})")
    summary = fetch_summary(driver, "UNWIND [1, 2] AS i MATCH (n:A) REMOVE n.a, n.b, n.c")
    assert summary.counters.properties_set == 2


def test_a_subquery_that_neither_returns_nor_writes_still_runs(driver):
    with assert_raises_status("ArithmeticError"):
        fetch_rows(driver, "UNWIND [1, 0] AS x CALL (x) { WITH 1 / x AS y FINISH } RETURN x")


def test_a_call_without_parentheses_takes_an_optional_argument_from_the_parameters(driver):
    fetch_rows(driver, "UNWIND range(1, 60) AS i CREATE (:$('Label' + i))")
    (complete,), (truncated,) = (
        driver.execute_query("CALL og.schema", parameters).records
        for parameters in ({}, {"token_budget": 400})
    )
    assert complete["truncated"] is None and truncated["truncated"]["total"] == 60


def test_degree_counts_sum_per_group_and_add_no_empty_group(driver):
    fetch_rows(driver, "CREATE (a {k: 1})-[:R]->(b {k: 1})-[:R]->(c:C {k: 2}), (a)-[:R]->(c)")
    with lower_thresholds():
        assert fetch_rows(driver, "MATCH (n)-[r:R]->() RETURN n.k, count(r), count(*)") == [
            [1, 3, 3]
        ]
        assert fetch_rows(driver, "MATCH (n {k: 1})-->(m:C) RETURN n.k, count(m)") == [[1, 2]]
