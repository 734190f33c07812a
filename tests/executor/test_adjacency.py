"""Results from the adjacency cache equal those from enumerating paths by SQL."""

import random
from collections import Counter

import pytest
import trio

from boltproxy.cache.graph import adjacency_cache
from boltproxy.cache.graph.adjacency_cache import AdjacencyCache
from boltproxy.executor.paths.neighbor_reader import AdjacencyCacheAccess
from boltproxy.store import graph, maintenance
from boltproxy.store.change_log import change_record
from tests.generated.lowered_thresholds import lower_thresholds
from tests.support.driver_helpers import fetch_rows, wait_until
from tests.support.server import ServerThread

NODE_COUNT = 14
# Only the long transaction writes these.
LONG_TRANSACTION_ENDPOINTS = {"a": NODE_COUNT, "b": NODE_COUNT + 1}
NO_NOTIFICATIONS = {"notifications_min_severity": "OFF"}
HOPS = ["-[:R{}]->", "<-[:R{}]-", "-[:R|S{}]-", "-[{}]->"]
MATCH_ENDPOINTS = "MATCH (a {id: $a}), (b {id: $b})"
WRITES = {  # with their weights
    f"{MATCH_ENDPOINTS} CREATE (a)-[:R]->(b)": 8,
    f"{MATCH_ENDPOINTS} CREATE (a)-[:S]->(b)": 3,
    f"{MATCH_ENDPOINTS} MERGE (a)-[:R]->(b)": 2,
    "MATCH ({id: $a})-[r]->() WITH r LIMIT 1 DELETE r": 3,
    "MATCH (a {id: $a}) DETACH DELETE a CREATE (:N {id: $a})": 1,
    "MATCH (a {id: $a}) REMOVE a:N": 0.5,
    "MATCH (a) WHERE a.id < 14 SET a:N": 1,
    f"{MATCH_ENDPOINTS} CREATE (a)-[r:R]->(b) WITH r DELETE r": 1,
    f"{MATCH_ENDPOINTS} UNWIND range(1, 30) AS i "
    "CREATE (a)-[r:R]->(a) WITH r WHERE i > 1 DELETE r": 0.5,
}


class PathOracle:
    """All paths of up to three hops from a node, as length, end node and relationships."""

    def __init__(self, runner, hop, lower, endpoints):
        self.variable_length = hop.format(f"*{lower}..3")
        self.quantified = hop.format("") + f"{{{lower},3}}"
        self.hop, self.a, self.b = hop.format(""), endpoints["a"], endpoints["b"]
        self.run_query = lambda query: sorted(runner.run(query, endpoints).values())
        return_clause = "RETURN length(p), b.id, [r IN relationships(p) | id(r)], b:N"
        self.paths = self.run_query(
            f"MATCH p = ({{id: $a}}){self.variable_length}(b) {return_clause}"
        )

    def list_paths_to(self, end):
        return [(length, ids) for length, reached, ids, _ in self.paths if reached == end]


def check_distinct_end_nodes(oracle):
    actual = oracle.run_query(f"MATCH ({{id: $a}}){oracle.variable_length}(b) RETURN DISTINCT b.id")
    assert [end for (end,) in actual] == sorted({end for _, end, _, _ in oracle.paths})


def check_end_node_count(oracle):
    actual = oracle.run_query(
        f"MATCH ({{id: $a}}){oracle.variable_length}(b:N) RETURN count(DISTINCT b)"
    )
    assert actual == [[len({end for _, end, _, has_label in oracle.paths if has_label})]]


def check_path_existence(oracle):
    actual = oracle.run_query(
        f"MATCH (a {{id: $a}}) RETURN EXISTS {{ (a){oracle.variable_length}(b {{id: $b}}) }}"
    )
    assert actual == [[bool(oracle.list_paths_to(oracle.b))]]


def check_shortest_path(oracle):
    actual = oracle.run_query(
        f"{MATCH_ENDPOINTS} WHERE a <> b MATCH p = shortestPath((a){oracle.variable_length}(b)) "
        "RETURN length(p)"
    )
    assert actual == [
        [length] for length, _ in oracle.list_paths_to(oracle.b)[: oracle.a != oracle.b]
    ]


def check_all_shortest_paths(oracle):
    """Check all targets, including the start node, which requires the cycle search."""
    actual = oracle.run_query(
        f"MATCH p = ALL SHORTEST ({{id: $a}}){oracle.quantified}(b) "
        "RETURN b.id, [r IN relationships(p) | id(r)]"
    )
    paths_by_end = {end: oracle.list_paths_to(end) for _, end, _, _ in oracle.paths}
    expected = [
        [end, ids]
        for end, paths in paths_by_end.items()
        for length, ids in paths
        if length == paths[0][0]
    ]
    assert actual == sorted(expected)


def check_k_shortest_paths(oracle):
    actual = oracle.run_query(
        f"{MATCH_ENDPOINTS} MATCH p = SHORTEST 3 (a){oracle.quantified}(b) RETURN length(p)"
    )
    assert actual == [[length] for length, _ in oracle.list_paths_to(oracle.b)[:3]]


def check_degrees(oracle):
    hops = Counter(id_ for (id_,) in oracle.run_query(f"MATCH (a){oracle.hop}() RETURN a.id"))
    for count_clause in (
        f"RETURN a.id, COUNT {{ (a){oracle.hop}() }}",
        f"RETURN a.id, size([(a){oracle.hop}() | 1])",
        f"OPTIONAL MATCH (a){oracle.hop}(b) RETURN a.id, count(b)",
    ):
        assert oracle.run_query(f"MATCH (a) {count_clause}") == [
            [id_, hops[id_]] for id_ in range(NODE_COUNT + 2)
        ]


def check_degrees_by_label(oracle):
    hops = Counter(id_ for (id_,) in oracle.run_query(f"MATCH (a){oracle.hop}(:N) RETURN a.id"))
    actual = oracle.run_query(f"MATCH (a) WITH a MATCH (a){oracle.hop}(:N) RETURN a.id, count(*)")
    assert actual == sorted(map(list, hops.items()))
    actual = oracle.run_query(
        f"MATCH (a) WITH a MATCH (a){oracle.hop}(:N) RETURN a.missing, count(*)"
    )
    assert actual == ([[None, hops.total()]] if hops else [])
    actual = oracle.run_query(f"MATCH (a) WHERE COUNT {{ (a){oracle.hop}(:N) }} > 1 RETURN a.id")
    assert actual == sorted([id_] for id_, count in hops.items() if count > 1)


CHECKS = [
    check_distinct_end_nodes,
    check_end_node_count,
    check_path_existence,
    check_shortest_path,
    check_all_shortest_paths,
    check_k_shortest_paths,
    check_degrees,
    check_degrees_by_label,
]


@pytest.fixture
def served_adjacencies(monkeypatch):
    """Enable the cache for small graphs, and list the adjacencies served to queries."""
    adjacencies, get_adjacency = [], AdjacencyCacheAccess.get_adjacency

    async def record_adjacency(self):
        if adjacency := await get_adjacency(self):
            adjacencies.append(adjacency)
        return adjacency

    monkeypatch.setattr(AdjacencyCacheAccess, "get_adjacency", record_adjacency)
    with lower_thresholds():
        yield adjacencies


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_cached_results_are_current_with_writers_on_two_servers(
    postgres_url, monkeypatch, served_adjacencies, seed
):
    monkeypatch.setattr(change_record, "MAX_CHANGED_ENTITIES", 25)
    monkeypatch.setattr(adjacency_cache, "MAX_DELTA_SIZE", 6)
    monkeypatch.setattr(graph, "_MAINTENANCE_INTERVAL_SECONDS", 0.1)
    monkeypatch.setattr(maintenance, "RETAINED_CHANGE_COUNT", 5)
    random_ = random.Random(seed)
    cached_checks = set()

    def choose_endpoints():
        return {"a": random_.randrange(NODE_COUNT), "b": random_.randrange(NODE_COUNT)}

    def run_checks(runner, endpoints, checks):
        oracle = PathOracle(runner, random_.choice(HOPS), random_.choice([0, 1, 1]), endpoints)
        for check in checks:
            served_adjacencies.clear()
            check(oracle)
            cached_checks.update([check] if served_adjacencies else [])

    with (
        ServerThread(postgres_url) as first_server,
        ServerThread(postgres_url) as second_server,
        first_server.create_driver(**NO_NOTIFICATIONS) as first_driver,
        second_server.create_driver(**NO_NOTIFICATIONS) as second_driver,
        first_driver.session() as reader,
        second_driver.session() as long_write_session,
        second_driver.session() as long_read_session,
        long_read_session.begin_transaction() as long_read,
    ):
        fetch_rows(
            first_driver, "UNWIND range(0, $n) AS i CREATE (:N {id: i})", {"n": NODE_COUNT + 1}
        )
        for finish_method in ("commit", "rollback", "commit", "commit"):
            long_write = long_write_session.begin_transaction()
            long_write.run(
                f"{MATCH_ENDPOINTS} CREATE (a)-[:R]->(b), (b)-[:R]->(a)", LONG_TRANSACTION_ENDPOINTS
            ).consume()
            for _ in range(12):
                with random_.choice([first_driver, second_driver]).session() as session:
                    transaction, endpoints = session.begin_transaction(), choose_endpoints()
                    (write,) = random_.choices(list(WRITES), list(WRITES.values()))
                    transaction.run(write, endpoints).consume()
                    for runner in (transaction, reader):
                        run_checks(runner, endpoints, random_.sample(CHECKS, 2))
                    random_.choice([transaction.commit, transaction.commit, transaction.rollback])()
                for runner in (reader, long_read):
                    run_checks(
                        runner,
                        random_.choice([endpoints, choose_endpoints()]),
                        random_.sample(CHECKS, 3),
                    )
            run_checks(reader, LONG_TRANSACTION_ENDPOINTS, CHECKS)
            getattr(long_write, finish_method)()
            run_checks(reader, LONG_TRANSACTION_ENDPOINTS, CHECKS)
    assert cached_checks == set(CHECKS)


@pytest.mark.parametrize("unlabeled_change", ["created", "deleted"])
def test_count_excludes_concurrently_changed_unlabeled_node(
    postgres_url, monkeypatch, served_adjacencies, unlabeled_change
):
    """The adjacency cache and the catalog are each current, but at different times."""
    count_query = "MATCH (:Hub)-[:R*]->(b:N) RETURN count(DISTINCT b)"
    create, delete = "MATCH (a:Hub) CREATE (a)-[:R]->(:Stray)", "MATCH (n:Stray) DETACH DELETE n"
    original = graph.Graph.fetch_changed_entities

    async def fetch_with_race(self, position):
        monkeypatch.setattr(graph.Graph, "fetch_changed_entities", original)
        if unlabeled_change == "created":
            await trio.to_thread.run_sync(fetch_rows, driver, create)
        changed = await original(self, position)
        if unlabeled_change == "deleted":
            await trio.to_thread.run_sync(fetch_rows, driver, delete)
            await self.refresh()
        return changed

    monkeypatch.setattr(graph, "_MAINTENANCE_INTERVAL_SECONDS", 3600)
    with ServerThread(postgres_url) as server, server.create_driver(**NO_NOTIFICATIONS) as driver:
        fetch_rows(driver, "CREATE (:Hub)-[:R]->(:N)")
        wait_until(lambda: fetch_rows(driver, count_query) and served_adjacencies)
        fetch_rows(driver, create if unlabeled_change == "deleted" else "CREATE (:N)")
        monkeypatch.setattr(graph.Graph, "fetch_changed_entities", fetch_with_race)
        assert fetch_rows(driver, count_query) == [[1]]
        assert graph.Graph.fetch_changed_entities is original, "the concurrent write did not run"


def test_small_writes_update_cache_without_reload(postgres_url, monkeypatch, served_adjacencies):
    monkeypatch.setattr(graph, "_MAINTENANCE_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(change_record, "MAX_CHANGED_ENTITIES", 5)
    refreshes, original = [], AdjacencyCache.refresh_entries

    async def record_refresh(self):
        await original(self)
        if self._cache.list_entries(object):
            refreshes.append(self)

    monkeypatch.setattr(AdjacencyCache, "refresh_entries", record_refresh)
    count_query = "MATCH (:Hub)-[:R*]->(b) RETURN count(DISTINCT b)"
    with ServerThread(postgres_url) as server, server.create_driver(**NO_NOTIFICATIONS) as driver:
        fetch_rows(driver, "CREATE (:Hub)-[:R]->()")
        wait_until(lambda: fetch_rows(driver, count_query) and served_adjacencies)
        for _ in range(4):
            fetch_rows(driver, "MATCH (a:Hub) UNWIND range(1, 4) AS i CREATE (a)-[:R]->()")
            refreshes.clear()
            wait_until(lambda: any(count > 1 for count in Counter(refreshes[:]).values()))
        assert fetch_rows(driver, count_query) == [[17]]
    assert served_adjacencies[-1].delta_size == 16
    assert served_adjacencies[-1].base is served_adjacencies[0].base


def test_evicts_least_recently_used_adjacency(postgres_url, served_adjacencies):
    """Each type takes 0.4 MB of the 1 MB budget."""
    with (
        ServerThread(postgres_url, cache_memory_mb=1) as server,
        server.create_driver(**NO_NOTIFICATIONS) as driver,
    ):
        fetch_rows(
            driver,
            "CREATE (h:Hub) FOREACH (_ IN range(1, 9000) | "
            "CREATE (h)-[:A]->(), (h)-[:B]->(), (h)-[:C]->())",
        )

        def get_adjacency_for(types):
            served_adjacencies.clear()
            for _ in range(2):
                fetch_rows(driver, f"MATCH (:Hub)-[:{types}*]-(b) RETURN count(DISTINCT b)")
            return served_adjacencies[-1].base if served_adjacencies else None

        a, b = get_adjacency_for("A"), get_adjacency_for("B")
        assert get_adjacency_for("A") is a
        assert get_adjacency_for("C")
        assert get_adjacency_for("A") is a
        assert get_adjacency_for("B") not in (b, None)
        assert get_adjacency_for("A|B|C") is None
