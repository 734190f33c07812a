"""An equi-join between two patterns has linear cost and the same result as a product."""

import pytest

from boltproxy.executor.row import hash_join
from tests.support.cluster import temporary_database
from tests.support.compare import get_outcome, list_differences
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread
from tests.support.values import parametrize_cases

NODES_PER_LABEL = 60
EDGE_CASE_VALUES = [1, 1.0, "1", True, float("nan"), None, [1], [1.0], [float("nan")], -0.0, 0]
PRODUCT_MATCH = "MATCH (a:A), (b:B) WHERE "


@pytest.fixture(scope="module")
def drivers(cluster):
    driver_options = {"notifications_min_severity": "OFF"}
    with (
        temporary_database(cluster) as url,
        ServerThread(url) as pushdown_server,
        ServerThread(url, pushdown=False) as no_pushdown_server,
        pushdown_server.create_driver(**driver_options) as pushdown_driver,
        no_pushdown_server.create_driver(**driver_options) as no_pushdown_driver,
    ):
        fetch_rows(pushdown_driver, "CREATE INDEX FOR (b:B) ON (b.rank)")
        fetch_rows(
            pushdown_driver,
            "UNWIND range(0, $n - 1) AS i WITH {i: i, name: 'é' + i, odd: $odd[i]} AS map "
            "CREATE (a:A)-[:R]->(b:B) SET a = map, b = map, b.rank = map.i, b.parity = map.i % 2",
            {"n": NODES_PER_LABEL, "odd": EDGE_CASE_VALUES},
        )
        fetch_rows(pushdown_driver, "CALL db.labels()")  # refreshes the catalog
        yield pushdown_driver, no_pushdown_driver


def iter_details(operator):
    yield operator["args"]["Details"]
    for child in operator.get("children", ()):
        yield from iter_details(child)


def get_max_rows(operator):
    return max([operator["rows"], *map(get_max_rows, operator.get("children", ()))])


@parametrize_cases(
    ("query", "count"),
    {
        "two-scans": (PRODUCT_MATCH + "trim(a.name) = trim(b.name)", NODES_PER_LABEL),
        "a-seek": (
            PRODUCT_MATCH + "b.rank >= 0 AND reverse(b.name) = reverse(a.name)",
            NODES_PER_LABEL,
        ),
        "a-list": ("UNWIND range(1, 30) AS i MATCH (b:B) WHERE trim(b.name) = 'é' + i", 30),
    },
)
def test_untranslatable_join_avoids_cartesian_product(drivers, query, count):
    records, summary, _ = drivers[0].execute_query(f"PROFILE {query} RETURN count(*)")
    assert records[0][0] == count
    assert get_max_rows(summary.profile) <= 2 * NODES_PER_LABEL


@parametrize_cases(
    ("query", "fence_count"),
    {
        "optional": ("MATCH (a:A) OPTIONAL MATCH (b:B {i: a.i}) RETURN count(b)", 0),
        "exists": ("MATCH (a:A) WHERE EXISTS { (:B {i: a.i}) } RETURN count(a)", 0),
        "by-an-index": ("MATCH (a:A) OPTIONAL MATCH (b:B {rank: a.i}) RETURN count(b)", 1),
    },
)
def test_scan_only_subquery_has_no_optimization_fence(drivers, query, fence_count):
    ((sql,),) = fetch_rows(drivers[0], "CALL og.cypher_sql($query)", {"query": query})
    assert sql.count("OFFSET 0") == fence_count
    assert fetch_rows(drivers[0], query) == [[NODES_PER_LABEL]]


@parametrize_cases(
    ("clauses", "total"),
    {
        "call": (
            "CALL (a) { MATCH (b:B {i: a.i}) RETURN max(b.i) AS n }",
            sum(range(NODES_PER_LABEL)),
        ),
        "count": ("WITH COUNT { (:B {i: a.i + 1}) } AS n", NODES_PER_LABEL - 1),
        "exists": (
            "WITH a WHERE EXISTS { (:B {i: a.i + 1})<--() } WITH 1 AS n",
            NODES_PER_LABEL - 1,
        ),
        "optional": ("OPTIONAL MATCH (:B {i: a.i})<--() WITH 1 AS n", NODES_PER_LABEL),
        "union": (
            "CALL (a) { MATCH (:B {i: a.i}) RETURN 1 AS n UNION RETURN 2 AS n }",
            3 * NODES_PER_LABEL,
        ),
    },
)
def test_complex_subquery_receives_batched_input(drivers, clauses, total):
    records, summary, _ = drivers[0].execute_query(f"PROFILE MATCH (a:A) {clauses} RETURN sum(n)")
    (scan,) = (sql for sql in iter_details(summary.profile) if "'B'" in sql)
    assert records[0][0] == total
    assert "FROM input CROSS JOIN" in scan


@parametrize_cases(
    ("clauses", "count"),
    {
        "exists": (
            "WHERE EXISTS { MATCH (b:B)<--() WHERE b.parity = a.i % 3 }",
            NODES_PER_LABEL * 2 // 3,
        ),
        "limit": (
            "CALL (a) { MATCH (b:B) WHERE b.parity = a.i % 2 RETURN b LIMIT 1 }",
            NODES_PER_LABEL,
        ),
        "a-total-after-the-limit": (
            "CALL (a) { MATCH (b:B) WHERE b.parity = a.i % 3 WITH b LIMIT 1 RETURN count(b) AS n } "
            "WITH n WHERE n = 0",
            NODES_PER_LABEL // 3,
        ),
    },
)
def test_limited_subquery_does_not_enumerate_all_matches(drivers, monkeypatch, clauses, count):
    monkeypatch.setattr(hash_join, "_MAX_MATCHES_PER_ROW", 10)
    query = f"MATCH (a:A) {clauses} RETURN count(*)"
    records, summary, _ = drivers[0].execute_query(f"PROFILE {query}")
    assert records[0][0] == count
    assert get_max_rows(summary.profile) <= 2 * NODES_PER_LABEL


@parametrize_cases(
    ("query",),
    {
        "mixed-types": (PRODUCT_MATCH + "[a.odd][0] = [b.odd][0] RETURN a.i, b.i",),
        "lists-with-null": (PRODUCT_MATCH + "[a.odd, a.odd] = [b.odd, b.odd] RETURN a.i, b.i",),
        "a-side-fails": (PRODUCT_MATCH + "trim(a.odd) = trim(b.odd) RETURN a.i, b.i",),
        "a-failure-is-excused": (
            PRODUCT_MATCH + "a.i = 2 - b.i % 1 AND a.i + b.i = 4 "
            "AND trim(a.odd) = trim(b.odd) RETURN a.i, b.i",
        ),
        "a-hop-follows": (
            "MATCH (a:A) MATCH (b:B)<--(c) WHERE trim(a.name) = trim(b.name) RETURN a.i, c.i",
        ),
        "optional": ("MATCH (a:A) OPTIONAL MATCH (b:B {odd: a.odd}) RETURN a.i, b.i",),
        "optional-in-python": (
            "MATCH (a:A) OPTIONAL MATCH (b:B) WHERE [b.odd][0] = a.odd "
            "RETURN a.i, b.i, a.odd = b.odd",
        ),
        "not-exists": ("MATCH (a:A) WHERE NOT EXISTS { (:B {odd: a.odd}) } RETURN a.i",),
        "own-writes": (
            "UNWIND [1, 2] AS turn CALL (turn) { "
            + PRODUCT_MATCH
            + "trim(a.name) = trim(b.name) SET b.name = 'é' + (b.i + turn * 7) "
            "RETURN count(*) AS n } RETURN n",
        ),
    },
)
def test_hash_join_matches_filtered_product(drivers, query):
    outcomes = []
    for driver in drivers:
        with driver.session() as session, session.begin_transaction() as transaction:
            outcomes.append(get_outcome(transaction, query))
            transaction.close()
    assert not list_differences(*outcomes)
    assert outcomes[0].rows or "TypeError" in outcomes[0].error


@parametrize_cases(
    ("clauses", "count"),
    {
        "in": ("MATCH (n) WHERE n IN chosen", NODES_PER_LABEL),
        "not-in": ("MATCH (n:B) WHERE NOT n IN chosen", NODES_PER_LABEL),
        "null-is-unknown": ("OPTIONAL MATCH (n:Absent) WITH * WHERE NOT n IN chosen", 0),
    },
)
def test_long_node_list_is_hashed(drivers, clauses, count):
    query = f"PROFILE MATCH (a:A) WITH collect(a) AS chosen {clauses} RETURN count(*)"
    records, summary, _ = drivers[0].execute_query(query)
    assert records[0][0] == count
    assert "IN (SELECT unnest($" in str(summary.profile)
