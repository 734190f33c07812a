"""On small random graphs, each search in the adjacency cache matches path enumeration."""

import math
import random
import struct
from itertools import count

import numpy as np
import pytest

from boltproxy.algorithms import breadth_first, k_shortest_paths, reachability
from boltproxy.algorithms.adjacency import Adjacency
from boltproxy.algorithms.breadth_first import (
    BidirectionalSearch,
    PathSearchOptions,
    ShortestCycleSearch,
    SingleSourceSearch,
    run_search,
)
from boltproxy.algorithms.k_shortest_paths import KShortestPathSearch
from boltproxy.concurrency.cancellation import CancellationToken, KernelCancelledError

TOKEN = CancellationToken()
DIRECTIONS = [(True, False), (False, True), (True, True)]
NODE_IDS = [3, 4, 5, 700, 701, 2**40, 2**40 + 1, 2**62]


def generate_graph_states(seed):
    """Yield each state of a random graph, as relationships and as an updated `Adjacency`."""
    random_, ids = random.Random(seed), count(1)

    def generate_relationships(max_count):
        return [
            (next(ids), *random_.choices(NODE_IDS, k=2))
            for _ in range(random_.randint(0, max_count))
        ]

    def sample_relationships(relationships):
        return random_.sample(relationships, min(len(relationships), random_.randint(0, 3)))

    relationships, created = generate_relationships(8), generate_relationships(2)
    deleted = sample_relationships(relationships + created)
    stored = [
        relationship
        for relationship in relationships + created
        if relationship not in deleted + created or seed % 2
    ]
    packed = bytearray().join(struct.pack(">qqq", *relationship) for relationship in stored)
    adjacency = Adjacency.from_packed(packed, created, deleted)
    for _ in range(4):
        relationships = [
            relationship for relationship in relationships + created if relationship not in deleted
        ]
        yield relationships, adjacency
        created = generate_relationships(3)
        deleted = sample_relationships(relationships + created)
        adjacency = adjacency.apply_changes(created, deleted)


def list_hops(relationships, node, outgoing, incoming):
    outgoing_hops = {(id_, b) for id_, a, b in relationships if outgoing and a == node}
    return outgoing_hops | {(id_, a) for id_, a, b in relationships if incoming and b == node}


def enumerate_paths(relationships, start, directions, max_length):
    paths = [((), (start,))]
    for path_relationships, path_nodes in paths:
        if len(path_relationships) < max_length and path_nodes[-1] not in path_nodes[:-1]:
            hops = list_hops(relationships, path_nodes[-1], *directions)
            paths += [
                ((*path_relationships, relationship_id), (*path_nodes, end))
                for relationship_id, end in hops
                if relationship_id not in path_relationships
            ]
    return paths


@pytest.mark.parametrize("directions", DIRECTIONS, ids=["out", "in", "either"])
def test_adjacency_reflects_changes(directions):
    for seed in range(30):
        for relationships, updated in generate_graph_states(seed):
            adjacency, dense_ids = updated.assign_dense_ids(NODE_IDS)
            view, ids = adjacency.get_view(*directions), adjacency.ids
            expected = [sorted(list_hops(relationships, node, *directions)) for node in NODE_IDS]
            actual = [
                zip(view.get_relationship_ids(n), ids[view.get_neighbors(n)], strict=True)
                for n in dense_ids
            ]
            assert list(map(sorted, actual)) == expected
            assert list(map(view.get_degree, dense_ids)) == list(map(len, expected))
            assert view.get_degrees(np.array(dense_ids)).tolist() == list(map(len, expected))
            origins, ends = view.expand_nodes(np.array(dense_ids))
            pairs = [(a, b) for a, hops in zip(NODE_IDS, expected, strict=True) for _, b in hops]
            assert sorted(zip(ids[origins], ids[ends], strict=True)) == sorted(pairs)


@pytest.mark.parametrize(
    ("relationships", "slots", "table"),
    [
        pytest.param([(1, 3, 6), (2, 3, 4)], 9, "[3:6]={2,0,-1,0}", id="a-gap-is-unknown"),
        pytest.param([(1, 3, 6), (2, 3, 4)], 3, "[3:4]={2,0}", id="truncated"),
        pytest.param([(1, 2**31, 2**31 + 1)], 9, None, id="ids-too-high-for-subscripts"),
        pytest.param([], 9, None, id="no-relationships"),
    ],
)
def test_formats_degree_table(relationships, slots, table):
    assert Adjacency.from_edges(relationships).build_degree_table(True, False, slots) == table


@pytest.mark.parametrize(
    "thresholds",
    [
        pytest.param({}, id="in-python"),
        pytest.param(
            {"_MAX_SCALAR_NODES": 0, "_SORT_TO_SCAN_COST_RATIO": 0, "_BOTTOM_UP_RATIO": 0},
            id="sorting",
        ),
        pytest.param({"_MAX_SCALAR_NODES": 0}, id="scanning-and-bottom-up"),
    ],
)
def test_reachability_matches_path_enumeration(monkeypatch, thresholds):
    for name, value in thresholds.items():
        monkeypatch.setattr(reachability, name, value)
    random_ = random.Random(1)
    for seed in range(60):
        for relationships, adjacency in generate_graph_states(seed):
            for start in random_.sample(NODE_IDS, 4):
                directions, lower = random_.choice(DIRECTIONS), random_.choice([0, 1, 1])
                upper = random_.choice([1, 2, 3, 4, 5, math.inf])
                paths = enumerate_paths(relationships, start, directions, upper)
                ends = {
                    path_nodes[-1]
                    for path_relationships, path_nodes in paths
                    if len(path_relationships) >= lower
                }
                reached = reachability.find_reachable_nodes(
                    adjacency, start, *directions, lower, upper, TOKEN
                )
                assert sorted(reached) == sorted(ends)
                if (other := random_.choice(NODE_IDS)) != start:
                    is_connected = reachability.is_reachable(
                        adjacency, start, other, *directions, upper, TOKEN
                    )
                    assert is_connected == (other in ends)


@pytest.mark.parametrize("all_paths", [True, False], ids=["all", "one"])
@pytest.mark.parametrize(
    "search_class", [BidirectionalSearch, SingleSourceSearch, ShortestCycleSearch]
)
def test_search_finds_shortest_paths(monkeypatch, search_class, all_paths):
    monkeypatch.setattr(breadth_first, "_MAX_UNCOMPARED_HOPS", 1)
    random_ = random.Random(2)
    for seed in range(60):
        for relationships, updated in generate_graph_states(seed):
            adjacency, dense_ids = updated.assign_dense_ids(NODE_IDS)
            directions, max_length = (
                random_.choice(DIRECTIONS),
                random_.choice([0, 1, 2, 3, math.inf]),
            )
            views = adjacency.get_view(*directions), adjacency.get_view(*reversed(directions))
            start, end = random_.choices(dense_ids, k=2)
            arguments = {
                BidirectionalSearch: [end],
                SingleSourceSearch: [dense_ids],
                ShortestCycleSearch: [],
            }[search_class]
            search = search_class(
                start, *arguments, PathSearchOptions(*views, max_length, all_paths, TOKEN)
            )
            list(search.run())
            paths = enumerate_paths(relationships, adjacency.ids[start], directions, max_length)[
                search_class is ShortestCycleSearch :
            ]
            for target in {
                BidirectionalSearch: [end],
                SingleSourceSearch: dense_ids,
                ShortestCycleSearch: [start],
            }[search_class]:
                target_paths = [path for path in paths if path[1][-1] == adjacency.ids[target]]
                shortest = [
                    path for path in target_paths if len(path[0]) == len(target_paths[0][0])
                ]
                actual = [
                    (relationship_ids, tuple(adjacency.ids[list(nodes)]))
                    for relationship_ids, nodes in search.iter_paths_to(target)
                ]
                if all_paths:
                    assert sorted(actual) == sorted(shortest)
                else:
                    assert set(actual) <= set(shortest)
                    assert bool(actual) == bool(shortest)


def test_search_avoids_expanding_high_degree_node():
    adjacency = Adjacency.from_edges([(leaf, 0, leaf) for leaf in range(1, 1000)] + [(0, 1, 1000)])
    view = adjacency.get_view(True, True)
    for start, end in [(0, 1000), (1000, 0), (5, 1000), (1000, 5), (5, 6)]:
        search = BidirectionalSearch(
            start, end, PathSearchOptions(view, view, math.inf, True, TOKEN)
        )
        assert not any(0 in nodes for requests in search.run() for _, nodes in requests)
        assert len(list(search.iter_paths_to(end))) == 1


@pytest.mark.parametrize("max_partial_paths", [5, 10**6], ids=["limited", "exhaustive"])
def test_k_shortest_paths_are_ordered_and_skip_none(monkeypatch, max_partial_paths):
    monkeypatch.setattr(k_shortest_paths, "_MAX_PARTIAL_PATHS", max_partial_paths)
    random_ = random.Random(3)
    for seed in range(60):
        for relationships, updated in generate_graph_states(seed):
            adjacency, dense_ids = updated.assign_dense_ids(NODE_IDS)
            directions, max_length = random_.choice(DIRECTIONS), random_.randint(1, 4)
            views = adjacency.get_view(*directions), adjacency.get_view(*reversed(directions))
            (start, end), max_count = random_.choices(dense_ids, k=2), random_.randint(2, 6)
            search = run_search(
                KShortestPathSearch(
                    start, end, PathSearchOptions(*views, max_length, True, TOKEN), max_count
                )
            )
            actual = [
                (relationship_ids, tuple(adjacency.ids[list(nodes)]))
                for relationship_ids, nodes in search.iter_paths_to(end)
            ]
            paths = [((), (adjacency.ids[start],))]
            for path_relationships, path_nodes in paths:  # these may continue after a cycle
                hops = (
                    list_hops(relationships, path_nodes[-1], *directions)
                    if len(path_relationships) < max_length
                    else ()
                )
                paths += [
                    ((*path_relationships, relationship_id), (*path_nodes, neighbor))
                    for relationship_id, neighbor in hops
                    if relationship_id not in path_relationships
                ]
            target_paths = [path for path in paths if path[1][-1] == adjacency.ids[end]]
            assert len(set(actual) & set(target_paths)) == len(actual)
            assert [len(relationship_ids) for relationship_ids, _ in actual] == [
                len(relationship_ids) for relationship_ids, _ in target_paths[: len(actual)]
            ]
            assert max_partial_paths == 5 or len(actual) >= min(max_count, len(target_paths))


def test_k_shortest_paths_expand_few_nodes_of_large_graph():
    random_ = random.Random(4)
    adjacency = Adjacency.from_edges(
        [(i, i // 4, random_.randrange(20_000)) for i in range(80_000)]
    )
    view = adjacency.get_view(True, True)
    search = KShortestPathSearch(1, 99, PathSearchOptions(view, view, math.inf, True, TOKEN), 20)
    assert sum(len(nodes) for requests in search.run() for _, nodes in requests) < 2000
    assert len(list(search.iter_paths_to(99))) >= 20


class ExpiringToken(CancellationToken):
    """A token that is cancelled after `check_count` checks."""

    def __init__(self, check_count):
        super().__init__()
        self.remaining_checks = check_count

    def check(self):
        self.remaining_checks -= 1
        if self.remaining_checks < 0:
            self.deadline = -math.inf
        super().check()


@pytest.mark.parametrize(
    "create_search",
    [
        pytest.param(lambda options: BidirectionalSearch(0, 50, options), id="bidirectional"),
        pytest.param(lambda options: SingleSourceSearch(0, [50], options), id="single-source"),
        pytest.param(lambda options: ShortestCycleSearch(0, options), id="cycle"),
        pytest.param(lambda options: KShortestPathSearch(0, 9, options, 2), id="k-shortest"),
    ],
)
def test_search_stops_when_cancelled(create_search):
    ring = Adjacency.from_edges([(node, node, (node + 1) % 100) for node in range(100)])
    view = ring.get_view(True, True)
    with pytest.raises(KernelCancelledError):
        run_search(create_search(PathSearchOptions(view, view, math.inf, True, ExpiringToken(10))))


def test_enumeration_of_k_shortest_paths_stops_when_cancelled():
    # Ten hops with two parallel relationships each: 10 levels, but 1,024 shortest paths.
    chain = Adjacency.from_edges([(id_, id_ // 2, id_ // 2 + 1) for id_ in range(20)])
    views = chain.get_view(True, False), chain.get_view(False, True)
    options = PathSearchOptions(*views, math.inf, True, ExpiringToken(100))
    with pytest.raises(KernelCancelledError):
        run_search(KShortestPathSearch(0, 10, options, 1000))


def test_reachability_stops_when_cancelled():
    chain = Adjacency.from_edges([(node, node, node + 1) for node in range(100)])
    with pytest.raises(KernelCancelledError):
        reachability.find_reachable_nodes(chain, 0, True, False, 1, math.inf, ExpiringToken(10))
