"""32 concurrent clients on two proxies, with only the driver's own retries."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from boltproxy.postgres.embedded.postmaster import SUPERUSER
from tests.durability.proxies import ProxyProcess, assert_integrity, create_retrying_driver
from tests.support.cluster import run_as_superuser, temporary_database
from tests.support.datasets import clear_graph
from tests.support.driver_helpers import fetch_rows, wait_until

pytestmark = pytest.mark.slow

CLIENT_COUNT, ROUND_COUNT = 32, 4
TRANSACTION_COUNT = CLIENT_COUNT * ROUND_COUNT
ITEM_COUNT = 12


@pytest.fixture(scope="module")
def deployment(cluster):
    """Two proxies whose first starts race: a lock delays schema creation until both attempt it."""
    with temporary_database(cluster) as url, ExitStack() as stack:
        name = conninfo_to_dict(url)["dbname"]
        run_as_superuser(cluster, f"ALTER DATABASE {name} SET deadlock_timeout = '20ms'")
        with psycopg.connect(cluster.get_url(SUPERUSER, name)) as lock_connection:
            lock_connection.execute("LOCK pg_namespace IN SHARE MODE")
            proxies = [stack.enter_context(ProxyProcess("--postgres", url)) for _ in range(2)]
            wait_until(
                lambda: (
                    lock_connection.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount > 1
                )
            )
        for proxy in proxies:
            proxy.wait_until_serving()
        yield url, [proxy.client for proxy in proxies]


@pytest.fixture
def drivers(deployment):
    url, drivers = deployment
    with drivers[0].session() as session:
        clear_graph(session)
    fetch_rows(drivers[0], "CREATE CONSTRAINT FOR (n:Item) REQUIRE n.key IS UNIQUE")
    yield drivers
    assert_integrity("--postgres", url)


def create_items(driver):
    fetch_rows(
        driver, f"UNWIND range(0, {ITEM_COUNT - 1}) AS key CREATE (:Item {{key: key, count: 0}})"
    )


def run_concurrently(
    drivers, choose_queries, concurrent_action=lambda: None, round_count=ROUND_COUNT
):
    """Run transactions from `choose_queries` on all clients, each with two random keys."""

    def run_client(client_index):
        rng = random.Random(client_index)
        # One driver per client: after a failure, a shared pool may hand out a connection in use.
        address = drivers[client_index % len(drivers)].address
        with create_retrying_driver(address) as driver, driver.session() as session:
            for _ in range(round_count):
                a, b = rng.sample(range(ITEM_COUNT), 2)
                session.execute_write(run_queries, choose_queries(rng), {"a": a, "b": b})

    def run_queries(transaction, queries, keys):
        for query in queries:
            transaction.run(query, keys).consume()

    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        results = executor.map(run_client, range(CLIENT_COUNT))
        concurrent_action()
        list(results)


def query_both_proxies(drivers, query):
    first, second = (fetch_rows(driver, query) for driver in drivers)
    assert first == second
    return first


def build_increment_query(key, amount):
    return f"MATCH (n:Item {{key: ${key}}}) SET n.count = n.count + {amount}"


def test_counters_lose_no_increment(drivers):
    create_items(drivers[0])
    run_concurrently(drivers, lambda _: [build_increment_query("a", 1)])
    assert query_both_proxies(drivers, "MATCH (n:Item) RETURN sum(n.count)") == [
        [TRANSACTION_COUNT]
    ]


def test_transfers_keep_their_total(drivers):
    def build_transfer(rng):
        amount = rng.randint(1, 1000)
        return [
            build_increment_query("a", -amount),
            build_increment_query("b", amount),
            "CREATE (:Receipt)",
        ]

    create_items(drivers[0])
    run_concurrently(drivers, build_transfer)
    assert query_both_proxies(drivers, "MATCH (n:Item) RETURN sum(n.count)") == [[0]]
    assert query_both_proxies(drivers, "MATCH (n:Receipt) RETURN count(n)") == [[TRANSACTION_COUNT]]


def test_concurrent_merge_creates_no_duplicates(drivers):
    merge = (
        "MERGE (a:Item {key: $a}) MERGE (b:Item {key: $b}) MERGE (a)-[r:NEXT]->(b) "
        "ON CREATE SET r.count = 1 ON MATCH SET r.count = r.count + 1"
    )
    run_concurrently(drivers, lambda _: [merge])
    assert query_both_proxies(drivers, "MATCH (n) RETURN count(n)") == [[ITEM_COUNT]]
    pairs = "MATCH (a)-[r]->(b) WITH a, b, count(r) AS made, sum(r.count) AS merged "
    assert query_both_proxies(drivers, pairs + "RETURN max(made), sum(merged)") == [
        [1, TRANSACTION_COUNT]
    ]


def test_a_delete_racing_a_create_leaves_nothing_dangling(drivers):
    relate = "MATCH (a:Item {key: $a}), (b:Item {key: $b}) CREATE (a)-[:NEXT {at: 1}]->(b)"
    merge = "MERGE (a:Item {key: $a}) MERGE (b:Item {key: $b}) MERGE (a)-[:NEXT]->(b)"
    change = "MATCH (a:Item {key: $a}) SET a.count = a.count + 1, a:Changed CREATE (a)-[:NEXT]->(a)"
    delete = "MATCH (n:Item {key: $a}) DETACH DELETE n"
    create_items(drivers[0])
    run_concurrently(drivers, lambda rng: [rng.choice([relate, merge, change, delete])])
    catalog_count = query_both_proxies(drivers, "MATCH ()-[r]->() RETURN count(r)")
    assert (
        query_both_proxies(drivers, "MATCH (a)-->(b) RETURN count(a.key + b.key)") == catalog_count
    )


def test_merge_succeeds_while_key_is_repeatedly_deleted(drivers):
    merge, delete = "MERGE (:Item {key: 0})", "MATCH (n:Item {key: 0}) DELETE n"
    run_concurrently(
        drivers, lambda rng: [rng.choice([merge, delete])], round_count=4 * ROUND_COUNT
    )
    assert query_both_proxies(drivers, "MATCH (n:Item) RETURN count(n) <= 1") == [[True]]


def test_catalog_stays_exact_while_both_endpoints_are_relabeled(drivers):
    def choose_label_changes(rng):
        first_label, second_label = rng.choices("XYZ", k=2)
        match_both = "MATCH (a:Item {key: $a}), (b:Item {key: $b}) "
        return rng.choices(
            [
                f"{match_both} SET a:{first_label} REMOVE b:{second_label}",
                f"MATCH (a:Item {{key: $a}})-->(b) SET b:{first_label} REMOVE a:{second_label}",
                f"{match_both} CREATE (a)-[:{first_label} {{k: 1}}]->(b)",
                f"MATCH (:Item {{key: $a}})-[r:{first_label}]->(:{second_label}) DELETE r",
            ],
            k=rng.randint(1, 2),
        )

    create_items(drivers[0])
    run_concurrently(drivers, choose_label_changes)
    for label in "XYZ":
        for pattern in (f"(:{label})-[r]->()", f"()-[r]->(:{label})"):
            catalog_count = query_both_proxies(drivers, f"MATCH {pattern} RETURN count(r)")
            assert (
                query_both_proxies(drivers, f"MATCH {pattern} RETURN count(r.k)") == catalog_count
            )


def test_concurrent_identical_ddl_succeeds_during_writes(drivers):
    ddl_queries = [
        "CREATE INDEX IF NOT EXISTS FOR (n:Item) ON n.count",
        "CREATE INDEX IF NOT EXISTS FOR ()-[r:NEXT]-() ON r.at",
        "CREATE CONSTRAINT IF NOT EXISTS FOR (n:Item) REQUIRE n.count IS NOT NULL",
        "CREATE CONSTRAINT IF NOT EXISTS FOR (n:Other) REQUIRE n.key IS NODE KEY",
        "CREATE INDEX passing IF NOT EXISTS FOR (n:Item) ON n.other",
        "DROP INDEX passing IF EXISTS",
    ]
    increments = []

    def choose_queries(rng):
        if rng.random() < 0.5:
            return [rng.choice(ddl_queries)]
        increments.append(1)
        return [build_increment_query("a", 1)]

    create_items(drivers[0])
    run_concurrently(drivers, choose_queries)
    assert query_both_proxies(drivers, "MATCH (n:Item) RETURN sum(n.count)") == [[len(increments)]]
    assert query_both_proxies(drivers, "SHOW CONSTRAINTS YIELD name RETURN count(*)") == [[3]]
    index_count_query = "SHOW RANGE INDEXES YIELD name WHERE name <> 'passing' RETURN count(*)"
    assert query_both_proxies(drivers, index_count_query) == [[4]]


def test_concurrent_create_database_succeeds(drivers):
    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        for query in ("CREATE DATABASE more IF NOT EXISTS", "USE more CREATE ()"):
            list(executor.map(fetch_rows, drivers * (CLIENT_COUNT // 2), [query] * CLIENT_COUNT))
    assert query_both_proxies(drivers, "USE more MATCH (n) RETURN count(n)") == [[CLIENT_COUNT]]


def test_integrity_check_passes_during_writes(deployment, drivers):
    def check_repeatedly():
        for _ in range(5):
            assert_integrity("--postgres", deployment[0])

    grow = "MATCH (a:Item {key: $a}) CREATE (a)-[:HAS]->(:Part {of: $a})"
    shrink = "MATCH (p:Part {of: $a}) DETACH DELETE p"
    create_items(drivers[0])
    run_concurrently(drivers, lambda rng: [rng.choice([grow, grow, shrink])], check_repeatedly)
