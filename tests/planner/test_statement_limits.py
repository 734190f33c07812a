"""Queries that exceed one statement's limits, and the effect of LIMIT on estimated cost."""

import pytest

from boltproxy.executor.paths import variable_length_expand
from boltproxy.planner.sql import fragments, parameters
from tests.support.driver_helpers import fetch_rows
from tests.support.values import parametrize_cases

COLUMN_COUNT = 1700  # PostgreSQL selects up to 1,664 columns


def format_list(template, count=COLUMN_COUNT):
    return ", ".join(template.format(i) for i in range(count))


@pytest.fixture
def driver(server):
    with server.create_driver(notifications_min_severity="OFF") as driver:
        yield driver


@parametrize_cases(
    ("query_suffix", "expected"),
    {
        "columns": (f"RETURN {format_list('n.k{}')}", [7] + [None] * (COLUMN_COUNT - 1)),
        "keys": (f"RETURN [{format_list('n.k{}')}][0]", [7]),
        "aggregates": (f"RETURN {format_list('count(n.k{})')}", [1] + [0] * (COLUMN_COUNT - 1)),
        "sort-keys": (f"RETURN n.k0 ORDER BY {format_list('n.k{}', 900)}", [7]),
        "arguments-for-many-rows": (
            f"UNWIND [{{}}, {{}}] AS x MATCH (m) RETURN max(coalesce(m.k0, "
            f"{format_list('x.k{}')}))",
            [7],
        ),
        "a-term-that-doubles": (
            "WITH n.k0 AS x " + "WITH coalesce(x, x) AS x " * 60 + "RETURN x",
            [7],
        ),
        "a-term-that-doubles-within": (
            "RETURN " + "(" * 30 + "n.k0" + " < n.k0)" * 30,
            [None],
        ),
    },
)
def test_query_exceeding_statement_limits_succeeds(driver, query_suffix, expected):
    fetch_rows(driver, "CREATE ({k0: 7})")
    assert fetch_rows(driver, f"MATCH (n) {query_suffix}") == [expected]


def test_statement_stays_within_parameter_limit(server, driver, monkeypatch):
    monkeypatch.setattr(fragments, "_MAX_PARAMETERS", 3)
    fetch_rows(driver, "CREATE ({k0: 7})")
    server.statements.clear()
    assert fetch_rows(driver, f"MATCH (n) RETURN coalesce(n.k1, {format_list('{}', 9)})") == [[0]]
    assert not any("$9" in sql for sql in server.statements)


def test_long_list_is_not_resent_per_row(server, driver, monkeypatch):
    monkeypatch.setattr(parameters, "_MAX_REPEATED_ITEMS", 10)
    fetch_rows(driver, "CREATE ({k: 7}), ({k: 70})")
    server.statements.clear()
    query = "WITH range(1, 9) AS list UNWIND list AS i MATCH (n) WHERE n.k IN list RETURN count(n)"
    assert fetch_rows(driver, query) == [[9]]
    assert not any("jsonb_array_elements" in sql for sql in server.statements)


def test_var_expand_preserves_row_order_across_batches(driver, monkeypatch):
    monkeypatch.setattr(variable_length_expand, "BATCH_ROWS", 4)
    fetch_rows(driver, "UNWIND range(0, 8) AS i CREATE (:N {i: i})")
    fetch_rows(driver, "MATCH (a), (b) WHERE b.i = a.i + 1 CREATE (a)-[:R]->(b)")
    query = """MATCH (n) WITH n ORDER BY n.i DESC
        OPTIONAL MATCH (n) (()-->(b) WHERE rand() < 2)+ (m) RETURN n.i, m.i"""
    reachable_pairs = [[n, m] for n in reversed(range(8)) for m in range(n + 1, 9)]
    assert fetch_rows(driver, query) == [[8, None], *reachable_pairs]


@parametrize_cases(
    ("query", "is_cost_reduced"),
    {
        "a-scan": ("MATCH (n) RETURN n LIMIT 1", True),
        "a-product": ("MATCH (a), (b) RETURN a, b SKIP 1 LIMIT 1", True),
        "a-long-skip": ("MATCH (n) RETURN n SKIP 500 LIMIT 1", False),
        "a-parameter": ("MATCH (n) RETURN n LIMIT $n", False),
        "a-sort": ("MATCH (n) RETURN n ORDER BY n.k LIMIT 1", False),
        "a-grouping": ("MATCH (n) RETURN n.k, count(*) LIMIT 1", False),
        "a-vector-top-k": (
            "MATCH (n:Counted) WITH n, vector.similarity.cosine(n.v, [1, 0]) AS score "
            "RETURN score ORDER BY score DESC LIMIT 1",
            False,
        ),
        "a-write": ("MATCH (n) SET n.k = 1 RETURN n LIMIT 1", False),
    },
)
def test_limit_reduces_cost_of_streaming_operators(driver, query, is_cost_reduced):
    fetch_rows(driver, "UNWIND range(1, 500) AS i CREATE (:Counted)")
    fetch_rows(driver, "MATCH (n) RETURN count(n)")
    cost_query = "CALL og.estimate($query) YIELD estimated_cost RETURN estimated_cost"
    ((estimated_cost,),) = fetch_rows(driver, cost_query, {"query": query})
    assert estimated_cost < 10 if is_cost_reduced else estimated_cost >= 500


def test_scan_estimate_equals_node_count(driver):
    fetch_rows(driver, "UNWIND range(1, 500) AS i CREATE (:Counted)")
    fetch_rows(driver, "MATCH (n) RETURN count(n)")
    estimate_query = (
        "CALL og.estimate('MATCH (n:Counted) RETURN n') YIELD estimated_rows AS r RETURN r"
    )
    assert fetch_rows(driver, estimate_query) == [[500]]
