"""Compute reachability within a hop limit by level-wise BFS over CSR adjacency arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boltproxy.algorithms.adjacency import (
    Adjacency,
    AdjacencyView,
    IdArray,
    IndexArray,
    sort_distinct_ids,
)
from boltproxy.algorithms.breadth_first import BidirectionalSearch, PathSearchOptions, run_search
from boltproxy.concurrency.cancellation import CancellationToken

_MAX_SCALAR_HOPS = 200  # up to this size, a level is faster in Python than in NumPy
_MAX_SCALAR_NODES = 8
_BOTTOM_UP_RATIO = 4  # no bottom-up step while unvisited nodes exceed this many frontiers
_SORT_TO_SCAN_COST_RATIO = 200  # nodes scanned in the time it takes to sort one


def find_reachable_nodes(
    adjacency: Adjacency,
    start: int,
    outgoing: bool,
    incoming: bool,
    min_hops: int,
    max_hops: float,
    token: CancellationToken,
) -> IdArray:
    """Return the ids of the nodes reachable from `start` within `max_hops`.

    `min_hops` is 0 or 1. With 1, `start` is included only if it lies on a cycle. `token` is checked
    for each level.
    """
    adjacency, (root,) = adjacency.assign_dense_ids([start])
    forward, backward = (
        adjacency.get_view(outgoing, incoming),
        adjacency.get_view(incoming, outgoing),
    )
    unvisited = np.ones(len(adjacency.ids), np.bool_)
    is_directed = outgoing != incoming
    unvisited[root] = min_hops and is_directed  # so that it can be reached like any other node
    frontier: Sequence[int] | IndexArray = [root]
    depth, remaining_count = 0, len(unvisited)
    while len(frontier) and depth < max_hops:
        token.check()
        remaining_count -= len(frontier)
        if (
            len(frontier) <= _MAX_SCALAR_NODES
            and sum(map(forward.get_degree, frontier)) <= _MAX_SCALAR_HOPS
        ):
            frontier = _expand_frontier_scalar(forward, frontier, unvisited.data)
        else:
            frontier = np.asarray(frontier)
            if len(frontier) * _BOTTOM_UP_RATIO > remaining_count and _is_bottom_up_cheaper(
                forward, frontier, backward, unvisited
            ):
                frontier = _expand_frontier_bottom_up(backward, frontier, unvisited)
            else:
                frontier = _mark_nodes_visited(forward.expand_nodes(frontier).neighbors, unvisited)
        depth += 1
    if min_hops and not is_directed:
        unvisited[root] = not _is_on_cycle(forward, root, max_hops, token)
    return adjacency.ids.take((~unvisited).nonzero()[0])


def is_reachable(
    adjacency: Adjacency,
    start: int,
    target: int,
    outgoing: bool,
    incoming: bool,
    max_hops: float,
    token: CancellationToken,
) -> bool:
    """Return whether `target`, which differs from `start`, is reachable within `max_hops`."""
    adjacency, (root, dense_target) = adjacency.assign_dense_ids([start, target])
    views = adjacency.get_view(outgoing, incoming), adjacency.get_view(incoming, outgoing)
    options = PathSearchOptions(*views, max_hops, all_paths=False, token=token)
    return any(
        run_search(BidirectionalSearch(root, dense_target, options)).iter_paths_to(dense_target)
    )


def _expand_frontier_scalar(
    forward: AdjacencyView, frontier: Sequence[int] | IndexArray, unvisited: memoryview
) -> list[int]:
    reached = []
    for node in frontier:
        for end in forward.get_neighbors(node):
            if unvisited[end]:
                unvisited[end] = False
                reached.append(end)
    return reached


def _is_bottom_up_cheaper(
    forward: AdjacencyView,
    frontier: IndexArray,
    backward: AdjacencyView,
    unvisited: NDArray[np.bool_],
) -> bool:
    return bool(
        forward.get_degrees(frontier).sum() > backward.get_degrees(unvisited.nonzero()[0]).sum()
    )


def _expand_frontier_bottom_up(
    backward: AdjacencyView, frontier: IndexArray, unvisited: NDArray[np.bool_]
) -> IndexArray:
    """Return the unvisited nodes adjacent to `frontier`, by scanning their reverse adjacency.

    This is cheaper than a top-down step when few nodes are unvisited.
    """
    in_frontier = np.zeros_like(unvisited)
    in_frontier[frontier] = True
    hops = backward.expand_nodes(unvisited.nonzero()[0])
    return _mark_nodes_visited(hops.origins[in_frontier.take(hops.neighbors)], unvisited)


def _mark_nodes_visited(nodes: IndexArray, unvisited: NDArray[np.bool_]) -> IndexArray:
    """Mark `nodes` as visited, and return the distinct ones that were unvisited."""
    if len(nodes) * _SORT_TO_SCAN_COST_RATIO < len(unvisited):
        new_nodes = sort_distinct_ids(nodes[unvisited.take(nodes)])
        unvisited[new_nodes] = False
        return new_nodes
    previous = unvisited.copy()
    unvisited[nodes.astype(np.intp)] = False
    return np.flatnonzero(previous != unvisited)


def _is_on_cycle(
    view: AdjacencyView, root: int, max_length: float, token: CancellationToken
) -> bool:
    """Return whether `root` lies on an undirected cycle of at most `max_length` hops.

    Reusing a relationship is not a cycle, so the subtrees of two first hops must meet.
    """
    first_neighbors = view.get_neighbors(root)
    level = dict(zip(first_neighbors, first_neighbors, strict=True))  # node -> first hop
    if root in level:
        return max_length >= 1
    if len(level) < len(first_neighbors):
        return max_length >= 2
    length = 3  # of a cycle closed by a hop within the level
    previous_level: dict[int, int] = {root: root}
    while length <= max_length and len(set(level.values())) > 1:
        reached: dict[int, int] = {}
        for node, first_neighbor in level.items():
            token.check()
            for end in view.get_neighbors(node):
                if end in level:
                    other = level[end]
                elif end in previous_level or length == max_length:
                    continue
                else:
                    other = reached.setdefault(end, first_neighbor)
                if other != first_neighbor:
                    return True
        previous_level, level, length = level, reached, length + 2
    return False
