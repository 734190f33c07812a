"""Concurrent writes from several clients are neither lost nor duplicated."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.driver_helpers import fetch_rows
from tests.support.values import parametrize_cases

CLIENT_COUNT, ROUND_COUNT = 8, 4
TOTAL_WRITES = CLIENT_COUNT * ROUND_COUNT
COUNTER_QUERY = "MATCH (n:Counter) RETURN n.count"


@parametrize_cases(
    ("write", "check", "expected"),
    {
        "set": ("MATCH (n:Counter) SET n.count = n.count + 1", COUNTER_QUERY, [TOTAL_WRITES]),
        "merge-of-a-node": (
            "MERGE (n:Item {key: $round}) ON CREATE SET n.count = 1 "
            "ON MATCH SET n.count = n.count + 1",
            "MATCH (n:Item) RETURN count(n), sum(n.count)",
            [ROUND_COUNT, TOTAL_WRITES],
        ),
        "merge-of-a-relationship": (
            "MERGE (a:Item {key: $round}) MERGE (b:Item {key: -1 - $round}) "
            "MERGE (a)-[r:NEXT]->(b) SET r.count = coalesce(r.count, 0) + 1",
            "MATCH ()-[r]->() RETURN count(r), sum(r.count)",
            [ROUND_COUNT, TOTAL_WRITES],
        ),
        "merge-of-a-batch-of-relationships": (
            "MATCH (a:Lock), (b:Counter) UNWIND range(1, 20) AS i "
            "MERGE (a)-[:NEXT {round: $round, i: i}]->(b)",
            "MATCH ()-[r]->() RETURN count(r)",
            [20 * ROUND_COUNT],
        ),
        "lock-then-read-what-was-matched-before": (
            "MATCH (lock:Lock), (n:Counter) SET lock.round = $round "
            "WITH n, n.count AS before SET n.count = before + 1",
            COUNTER_QUERY,
            [TOTAL_WRITES],
        ),
        "lock-by-merge-then-read": (
            "MATCH (n:Counter) MERGE (lock:Lock) ON MATCH SET lock.round = $round "
            "WITH n, n.count AS before SET n.count = before + 1",
            COUNTER_QUERY,
            [TOTAL_WRITES],
        ),
        "lock-then-append-to-a-chain": (
            "MATCH (lock:Lock) SET lock.round = $round WITH lock "
            "MATCH (lock)-[:NEXT*0..]->(last) WHERE NOT (last)-[:NEXT]->() "
            "CREATE (last)-[:NEXT]->()",
            "MATCH (n)-[:NEXT]->() RETURN count(*), count(DISTINCT n)",
            [TOTAL_WRITES, TOTAL_WRITES],
        ),
    },
)
def test_concurrent_writes_are_not_lost_or_duplicated(server, write, check, expected):
    with server.create_driver(notifications_min_severity="OFF") as driver:
        fetch_rows(driver, "CREATE CONSTRAINT FOR (n:Item) REQUIRE n.key IS UNIQUE")
        fetch_rows(driver, "CREATE (:Counter {count: 0}), (:Lock)")

        def run_client(_):
            for number in range(ROUND_COUNT):
                fetch_rows(driver, write, {"round": number})

        with ThreadPoolExecutor(CLIENT_COUNT) as threads:
            list(threads.map(run_client, range(CLIENT_COUNT)))
        assert fetch_rows(driver, check) == [expected]


@pytest.mark.parametrize(
    "clauses",
    [
        "UNWIND [1, 2] AS i MATCH (n:Source) SET n.copy = n.v RETURN DISTINCT n.v",
        "MATCH (n:Source), (same:Source) SET n.lock = 1 CREATE (m {v: same.v}) RETURN m.v",
        "MATCH (n:Source) MERGE (n)-[r:R]->(n) ON CREATE SET r.v = n.v RETURN r.v",
        "MATCH (n:Source), (same:Source) SET n.lock = 1 RETURN same.v",
        "MATCH (same:Source) CALL () { MATCH (n:Source) SET n.lock = 1 } RETURN same.v",
        "MATCH p = (n:Source) SET n:Locked RETURN [x IN nodes(p) | x.v][0]",
    ],
    ids=["in-each-row", "by-another-name", "of-a-merged-end", "returned", "outside", "in-a-path"],
)
def test_concurrently_set_property_is_read_after_lock_wait(server, clauses):
    with (
        server.create_driver() as driver,
        driver.session() as other,
        ThreadPoolExecutor(1) as thread,
    ):
        fetch_rows(driver, "CREATE (:Source {v: 'old'})")
        with other.begin_transaction() as lock_holder:
            lock_holder.run("MATCH (n:Source) SET n.v = 'new'").consume()
            server.statements.clear()
            future = thread.submit(fetch_rows, driver, clauses)
            while not (future.done() or any(" UPDATE" in sql for sql in server.statements)):
                time.sleep(0.005)
        assert future.result() == [["new"]]
