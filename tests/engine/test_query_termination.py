"""A query that exceeds a limit is terminated, writes nothing and blocks no other client.

The server runs in a separate process, because it measures its own memory usage.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from neo4j.exceptions import Neo4jError

from tests.support.cluster import temporary_database
from tests.support.driver_helpers import fetch_rows
from tests.support.process import run_server
from tests.support.server import AUTH

pytestmark = pytest.mark.slow

HUGE_RANGE = "range(1, 1000000000000)"
WITH_LARGE_LIST = "WITH range(1, 200000) AS l "
WITH_LONG_STRING = "WITH apoc.text.repeat('a', 100000) AS s "
SLOW_EXPRESSION = (
    "reduce(s = 0, i IN range(1, 200000) | s + reduce(t = 0, j IN range(1, 200000) | t + 1))"
)
WITH_NESTED_LIST = "WITH reduce(l = [1], i IN range(1, 60) | [l, l]) AS l "
BACKTRACKING_REGEX = "'(a|aa)+c?(?<!b)'"
MATCH_FIVE_NODES = "MATCH (a:P), (b:P), (c:P), (d:P), (e:P) "

SLOW_QUERIES = {
    "product": MATCH_FIVE_NODES + "WHERE a.id + b.id + c.id + d.id < e.id * 2 RETURN count(*)",
    "product-sorted": MATCH_FIVE_NODES
    + "RETURN a.id ORDER BY a.id * e.id + b.id * d.id - c.id LIMIT 1",
    "product-in-python": MATCH_FIVE_NODES + "RETURN sum(size(toUpper(toString(a.id + e.id))))",
    "product-after-write": "CREATE (:Half) WITH 1 AS x "
    + MATCH_FIVE_NODES
    + "RETURN sum(a.id * e.id)",
    "trails": "MATCH p = (:P {id: 1})-[:RING*]-() RETURN count(p)",
    "quantified-trails": "MATCH (:P {id: 1}) (()-[:RING]-())+ (b) RETURN sum(b.id)",
    "ten-hops": "MATCH (:P)" + "-[:R]-()" * 10 + " RETURN count(*)",
    "unwind": f"UNWIND {HUGE_RANGE} AS i RETURN count(i)",
    "unwind-twice": WITH_LARGE_LIST + "UNWIND l AS i UNWIND l AS j RETURN max(i + j)",
    "unwind-filtered": f"UNWIND {HUGE_RANGE} AS i WITH i WHERE i < 0 RETURN i",
    "subquery": WITH_LARGE_LIST
    + "UNWIND l AS i CALL (l) { UNWIND l AS j RETURN sum(j) AS s } RETURN max(s)",
    "count-subquery": f"RETURN COUNT {{ UNWIND {HUGE_RANGE} AS i RETURN i }}",
    "reduce": f"RETURN {SLOW_EXPRESSION}",
    "comprehension": WITH_LARGE_LIST + "RETURN [i IN l WHERE size([j IN l WHERE j < 0]) > 0]",
    "quantifier": WITH_LARGE_LIST + "RETURN all(i IN l WHERE none(j IN l WHERE j < 0))",
    "membership": WITH_LARGE_LIST + "UNWIND l AS i RETURN sum(CASE WHEN -0.5 * i IN l THEN 1 END)",
    "as-argument": f"MATCH (p:P) WHERE p.id = {SLOW_EXPRESSION} RETURN p",
    "beside-a-subquery": (
        f"MATCH (p:P) RETURN toUpper(toString(COUNT {{ (p)--() }} + {SLOW_EXPRESSION}))"
    ),
    "in-create": f"CREATE (:Half) CREATE (:Half {{x: {SLOW_EXPRESSION}}})",
    "in-set": f"MATCH (p:P) SET p.half = 1 SET p.x = {SLOW_EXPRESSION}",
    "in-merge": f"MERGE (h:Half) ON CREATE SET h.x = {SLOW_EXPRESSION}",
    "in-sort-key": f"UNWIND [1, 2] AS k RETURN k ORDER BY k + {SLOW_EXPRESSION}",
    "in-procedure": f"CALL apoc.cypher.run('RETURN {SLOW_EXPRESSION} AS x', {{}})",
    "past-on-error": (
        f"CALL () {{ CREATE ({{x: {SLOW_EXPRESSION}}}) }} IN TRANSACTIONS ON ERROR CONTINUE"
    ),
    "endless-retries": "CALL apoc.periodic.iterate('RETURN 0 AS i', 'CREATE (:Half {x: 1 / i})', "
    "{retries: 1000000000})",
    "nested-compared": WITH_NESTED_LIST + "RETURN [l, 1] < [l, 2]",
    "nested-returned": WITH_NESTED_LIST + "RETURN l",
    "nested-grouped": WITH_NESTED_LIST + "WITH DISTINCT l RETURN 1",
    "nested-counted": WITH_NESTED_LIST + "RETURN count(DISTINCT l)",
    "nested-maximum": WITH_NESTED_LIST + "UNWIND [l, l] AS x RETURN size(max(x))",
    "nested-sorted": WITH_NESTED_LIST + "UNWIND [l, l] AS x WITH x ORDER BY x RETURN 1",
    "nested-as-argument": WITH_NESTED_LIST + "MATCH (p:P) WHERE [p.id, l] = [p.id, l] RETURN p",
    "backtracking": f"RETURN '{'a' * 60}b' =~ {BACKTRACKING_REGEX}",
    "backtracking-a-little": (
        f"UNWIND {HUGE_RANGE} AS i RETURN max('{'a' * 22}b' + i =~ {BACKTRACKING_REGEX})"
    ),
    "sleep": "CALL apoc.util.sleep(1000000)",
}
HIGH_MEMORY_QUERIES = {
    "collect": f"UNWIND {HUGE_RANGE} AS i RETURN size(collect([i, i, i]))",
    "distinct": f"UNWIND {HUGE_RANGE} AS i WITH DISTINCT i RETURN count(*)",
    "sort": f"UNWIND {HUGE_RANGE} AS i RETURN i ORDER BY -i",
    "lists-of-lists": WITH_LARGE_LIST + "RETURN size([i IN l | l + i])",
    "wide-rows": WITH_LARGE_LIST + "UNWIND l AS i RETURN size(collect(l + i))",
    "wide-records": WITH_LONG_STRING + "RETURN [i IN range(1, 100000) | s]",
    "create": f"UNWIND {HUGE_RANGE} AS i CREATE (:Half {{i: i}})",
}
OVERSIZED_VALUE_QUERIES = {
    "range": f"RETURN size({HUGE_RANGE})",
    "doubled-list": "RETURN size(reduce(l = [1], i IN range(1, 60) | l + l))",
    "doubled-string": "RETURN size(reduce(s = 'a', i IN range(1, 60) | s + s))",
    "replace": WITH_LONG_STRING + "RETURN size(replace(s, 'a', s))",
}
BULK_WRITE_QUERIES = {
    "delete-all": "MATCH (n) DETACH DELETE n",
    "delete-relationships": "MATCH ()-[r]->() DELETE r",
    "delete-a-hub": "MATCH (n:P) WHERE n.id < 40 DETACH DELETE n",
    "set-all": "MATCH (n) SET n.half = 1",
    "label-all": "MATCH (n) SET n:Half",
    "foreach": "FOREACH (i IN range(1, 1000) | CREATE (:Half))",
    "through-apoc": "CALL apoc.cypher.doIt('MATCH (n) DETACH DELETE n', {})",
}
LARGE_RESULT_QUERIES = {
    "all-pairs": MATCH_FIVE_NODES + "RETURN a.id, e.id",
    "all-integers": f"UNWIND {HUGE_RANGE} AS i RETURN i",
}
HIGH_COST_QUERIES = {
    "product": MATCH_FIVE_NODES + "RETURN sum(a.id)",
    "paths": "MATCH p = (:P)-[*]-() RETURN p",
}

LIMIT_VIOLATION_CASES = [
    pytest.param(query, limits, expected_message, id=f"{kind}-{name}")
    for kind, queries, limits, expected_message in (
        ("time", SLOW_QUERIES, {"statement_timeout_ms": 1500}, "statement_timeout_ms = 1500"),
        ("memory", HIGH_MEMORY_QUERIES, {}, "query_memory_mb = 400"),
        ("size", OVERSIZED_VALUE_QUERIES, {}, "size limit for one value"),
        ("writes", BULK_WRITE_QUERIES, {"max_writes": 100}, "max_writes = 100"),
        ("rows", LARGE_RESULT_QUERIES, {"max_rows": 5000}, "max_rows = 5000"),
        ("cost", HIGH_COST_QUERIES, {"max_cost": 100_000}, "max_cost = 100000"),
        (
            "pairs",
            {"distance": WITH_LONG_STRING + "RETURN apoc.text.distance(s, s)"},
            {},
            "product of the string lengths",
        ),
        ("regex", {"alone": SLOW_QUERIES["backtracking"]}, {}, "regular expression"),
    )
    for name, query in queries.items()
]
GRAPH_STATE_QUERY = (
    "MATCH (n) RETURN count(n), count(n.half), sum(size(labels(n))), sum(COUNT { (n)-->() })"
)

_role_counter = count()


@pytest.fixture(scope="module")
def process(cluster):
    options = "--auth", "/".join(AUTH), "--query-memory", "400", "--query-timeout", "120"
    with temporary_database(cluster) as url, run_server("--postgres", url, *options) as server:
        server.fetch_rows(AUTH, "UNWIND range(0, 299) AS id CREATE (:P {id: id})")
        server.fetch_rows(AUTH, "CREATE INDEX FOR (p:P) ON (p.id)")
        for type_, offsets in (("RING", "[1, 2]"), ("R", "range(3, 12)")):
            server.fetch_rows(
                AUTH,
                f"MATCH (a:P) UNWIND {offsets} AS step MATCH (b:P {{id: (a.id + step) % 300}}) "
                f"CREATE (a)-[:{type_}]->(b)",
            )
        yield server


def apply_limits(driver, limits):
    role = {"name": f"role{next(_role_counter)}", "limits": limits}
    fetch_rows(driver, "CALL og.create_role($name, $limits)", role)
    fetch_rows(driver, "CALL og.apply_role($name)", role)


@pytest.mark.parametrize(("query", "limits", "expected_message"), LIMIT_VIOLATION_CASES)
def test_query_exceeding_limit_is_terminated(process, query, limits, expected_message):
    with (
        process.create_driver(AUTH) as agent,
        process.create_driver(AUTH) as other,
        ThreadPoolExecutor() as pool,
    ):
        before = fetch_rows(other, GRAPH_STATE_QUERY)
        apply_limits(agent, limits)
        future, served_count = pool.submit(fetch_rows, agent, query), 0
        while not future.done():
            assert fetch_rows(other, "MATCH (p:P {id: 7}) RETURN p.id") == [[7]]
            served_count += 1
        with pytest.raises(Neo4jError, match=expected_message):
            future.result()
        if "statement_timeout_ms" in limits:
            assert served_count > 2  # two may complete outside the query's run time
        assert fetch_rows(other, GRAPH_STATE_QUERY) == before


@pytest.mark.parametrize("query", ["MATCH (p:P RETURN p", "RETURN 1 / 0", SLOW_QUERIES["unwind"]])
def test_repeated_failures_are_rejected(process, query):
    with process.create_driver(AUTH) as agent:
        apply_limits(agent, {"max_repeated_failures": 3, "statement_timeout_ms": 300})
        for attempt in range(6):
            with pytest.raises(Neo4jError) as caught:
                fetch_rows(agent, query)
            assert ("max_repeated_failures = 3" in caught.value.message) == (attempt >= 3)
