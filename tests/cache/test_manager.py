"""All caches of all databases share one budget."""

import numpy as np
import pytest

from boltproxy.cache.manager import CacheManager, GraphCache
from boltproxy.engine import databases
from boltproxy.store.graph import Graph
from tests.generated.lowered_thresholds import lower_thresholds
from tests.support.driver_helpers import fetch_rows, wait_until
from tests.support.server import ServerThread

DATABASES = ("first", "second")
NODE_COUNT = 500
VECTORS = np.random.default_rng(1).normal(size=(NODE_COUNT, 256)).tolist()
SETUP = (
    "UNWIND range(0, size($vectors) - 1) AS i "
    "CREATE (:Doc {i: i + $offset, v: $vectors[i], text: 'word' + i})",
    "MATCH (a:Doc), (b:Doc {i: a.i + 1}) CREATE (a)-[:NEXT]->(b)",
    "CREATE VECTOR INDEX vector FOR (n:Doc) ON n.v",
    "CREATE FULLTEXT INDEX text FOR (n:Doc) ON EACH [n.text]",
)
# One for each kind of cache. Each returns `$offset + 7`.
QUERIES = [
    "MATCH (:Doc {i: $offset})-[:NEXT*1..7]->(b) WITH DISTINCT b RETURN max(b.i)",
    "CALL db.index.vector.queryNodes('vector', 1, $v) YIELD node RETURN node.i",
    "CALL db.index.fulltext.queryNodes('text', 'word7') YIELD node RETURN node.i",
    "MATCH (n:Doc) WITH n, vector.similarity.euclidean(n.v, $v) AS s WHERE s = 1 RETURN n.i",
    "CALL og.schema() YIELD entity_types RETURN $offset + 6 + size(entity_types)",
]
ENTRY_TYPES = {"_AdjacencyEntry", "IndexEntry", "EmbeddingEntry", "SampledSchema"}


class RecordingManager(CacheManager):
    """Records the graph name and entry type of what it stores and evicts, and its peak size."""

    def __init__(self, budget_bytes):
        super().__init__(budget_bytes)
        self.stored, self.evicted, self.peak_bytes = set(), set(), 0

    def __setitem__(self, key, entry):
        super().__setitem__(key, entry)
        self.peak_bytes = max(self.peak_bytes, self.currsize)
        if entry.nbytes:
            self.stored.add(describe_key(key))

    def popitem(self):
        key, entry = super().popitem()
        self.evicted.add(describe_key(key))
        return key, entry


def describe_key(key):
    cache, entry_type, _ = key
    return cache.graph.name, entry_type.__name__


@pytest.fixture
def running_server(postgres_url, monkeypatch, budget_mb):
    """A driver for a server with two populated databases, and the server's cache manager."""
    managers = []

    def create_manager(budget_bytes):
        managers.append(RecordingManager(budget_bytes))
        return managers[-1]

    monkeypatch.setattr(databases, "CacheManager", create_manager)
    with (
        ServerThread(postgres_url, cache_memory_mb=budget_mb) as server,
        server.create_driver(notifications_min_severity="OFF") as driver,
    ):
        for index, database in enumerate(DATABASES):
            fetch_rows(driver, f"CREATE DATABASE {database}", database="system")
            for query in SETUP:
                parameters = {"vectors": VECTORS, "offset": 1000 * index}
                fetch_rows(driver, query, parameters, database=database)
        (manager,) = managers
        with lower_thresholds():
            yield driver, manager


def assert_correct_results(driver):
    for _ in range(3):
        for index, database in enumerate(DATABASES):
            parameters = {"v": VECTORS[7], "offset": 1000 * index}
            for query in QUERIES:
                rows = fetch_rows(driver, query, parameters, database=database)
                assert rows == [[1000 * index + 7]], query


@pytest.mark.parametrize("budget_mb", [1])
def test_evicts_across_entry_types_and_databases(running_server):
    driver, manager = running_server
    assert_correct_results(driver)
    assert manager.evicted == {(name, type_) for name in DATABASES for type_ in ENTRY_TYPES}
    assert manager.peak_bytes <= 2**20


@pytest.mark.parametrize("budget_mb", [0])
def test_results_are_correct_if_no_entry_fits(running_server):
    driver, manager = running_server
    assert_correct_results(driver)
    assert not manager.stored


@pytest.mark.parametrize("budget_mb", [1])
def test_full_text_index_over_budget_is_retained(running_server):
    driver, manager = running_server
    fetch_rows(driver, "UNWIND range(1, 50000) AS i CREATE (:Long {text: 'word' + i})")
    fetch_rows(driver, "CREATE FULLTEXT INDEX long FOR (n:Long) ON EACH [n.text]")
    query = "CALL db.index.fulltext.queryNodes('long', 'word7') YIELD node RETURN node.text"
    assert fetch_rows(driver, query) == [["word7"]]
    (key,) = manager
    assert manager[key].value.nbytes > 2**20


@pytest.mark.parametrize("budget_mb", [100])
def test_dropping_database_frees_only_its_entries(running_server):
    driver, manager = running_server
    assert_correct_results(driver)
    assert not manager.evicted
    size_before = manager.currsize
    fetch_rows(driver, "DROP DATABASE first", database="system")
    wait_until(lambda: manager.currsize < 0.6 * size_before)
    assert set(map(describe_key, manager)) == {("second", type_) for type_ in ENTRY_TYPES}


async def test_entry_that_outgrows_budget_is_removed_without_evicting_others(pool):
    manager = CacheManager(100)
    cache = GraphCache(manager, Graph(pool, "neo4j"))
    cache.put("other", np.zeros(30, np.uint8))
    cache.put("growing", np.zeros(30, np.uint8))
    cache.put("growing", np.zeros(101, np.uint8))
    assert [key for key, _ in cache.list_entries(np.ndarray)] == ["other"]
    assert manager.currsize == 30


async def test_listing_entries_keeps_eviction_order(pool):
    manager = CacheManager(2)
    first, second = (GraphCache(manager, Graph(pool, name)) for name in DATABASES)
    first.put("old", np.zeros(1, np.uint8))
    second.put("recent", np.zeros(1, np.uint8))
    assert first.list_entries(np.ndarray)
    second.put("new", np.zeros(1, np.uint8))
    assert not first.list_entries(np.ndarray)


async def test_closed_cache_stores_nothing(pool):
    manager = CacheManager(100)
    cache = GraphCache(manager, Graph(pool, "neo4j"))
    cache.close()
    cache.put("late", np.zeros(0))
    assert not manager
