"""Breadth-first search between nodes, without I/O: a search yields the nodes it needs.

A level is only a set of nodes. Predecessors are computed afterwards, and only for the nodes on a
shortest path.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple, Protocol

from boltproxy.concurrency.cancellation import CancellationToken

Ids = tuple[int, ...]
IdPath = tuple[Ids, Ids]  # the relationship ids and node ids of a path

_MAX_UNCOMPARED_HOPS = 500  # expanding this many costs no more than counting the other side's


class NeighborProvider(Protocol):
    """The adjacency of each node. Relationships and neighbors are in the same order."""

    def get_degree(self, node: int) -> int:
        """Return the degree of `node`, possibly estimated. Must accept any node."""

    def get_relationship_ids(self, node: int) -> Sequence[int]: ...

    def get_neighbors(self, node: int) -> Sequence[int]: ...


# Nodes whose adjacency must be loaded next.
NeighborRequests = list[tuple[NeighborProvider, Collection[int]]]


class PathSearchOptions(NamedTuple):
    forward: NeighborProvider
    backward: NeighborProvider
    max_length: float
    all_paths: bool  # if false, one shortest path is enough
    token: CancellationToken  # checked for each level


class _SearchTree:
    """The nodes reached from `root` without using the relationship `excluded_id`."""

    def __init__(self, root: int, neighbors: NeighborProvider, excluded_id: int | None) -> None:
        self.neighbors = neighbors
        self.frontier = {root}
        self._filtered_neighbors = (
            neighbors if excluded_id is None else _FilteredNeighbors(neighbors, excluded_id)
        )
        self._root = root
        self._expanded: set[int] = set()  # all nodes before the frontier
        self._levels: list[tuple[Iterable[int], set[int]]] = []  # expanded and reached nodes
        self._predecessors: dict[int, list[tuple[int, int]]] = {}  # (relationship, predecessor)

    def is_cheaper_than(self, larger: _SearchTree) -> bool:
        """Return whether the next level has few hops, or no more than that of `larger`."""
        hop_count = sum(map(self.neighbors.get_degree, self.frontier))
        other_hop_counts = accumulate(map(larger.neighbors.get_degree, larger.frontier))
        return hop_count <= _MAX_UNCOMPARED_HOPS or any(map(hop_count.__le__, other_hop_counts))

    def advance(self) -> None:
        self._expanded |= self.frontier
        reached: set[int] = set().union(*map(self._filtered_neighbors.get_neighbors, self.frontier))
        reached -= self._expanded
        self._append_level(self.frontier, reached)

    def try_reach_targets(self, targets: set[int], all_paths: bool) -> bool:
        """Append a final level of the neighbors in `targets`. Return whether there are any."""
        get_neighbors = self._filtered_neighbors.get_neighbors
        adjacent = (node for node in self.frontier if not targets.isdisjoint(get_neighbors(node)))
        if expanded := list(islice(adjacent, None if all_paths else 1)):
            self._append_level(
                expanded,
                {end for node in expanded for end in targets.intersection(get_neighbors(node))},
            )
        return bool(expanded)

    def _append_level(self, expanded: Iterable[int], reached: set[int]) -> None:
        self._levels.append((expanded, reached))
        self.frontier = reached

    def record_predecessors(self, nodes: Iterable[int], all_paths: bool) -> None:
        """Record how `nodes` were reached, for `iter_paths_to_root`."""
        required, neighbors = set(nodes), self._filtered_neighbors
        for expanded, reached in reversed(self._levels):
            level_targets = required & reached
            for node in expanded:
                if not level_targets:
                    break
                if level_targets.isdisjoint(neighbor_ids := neighbors.get_neighbors(node)):
                    continue
                required.add(node)
                for relationship, end in zip(
                    neighbors.get_relationship_ids(node), neighbor_ids, strict=True
                ):
                    if end in level_targets:
                        self._predecessors.setdefault(end, []).append((relationship, node))
                        if not all_paths:
                            level_targets.remove(end)

    def iter_paths_to_root(self, node: int) -> Iterator[IdPath]:
        """Yield each shortest path to the root from `node`, whose predecessors are recorded."""
        relationships: list[int] = []
        nodes = [node]
        branches: list[tuple[int, int, int]] = []  # (hop count, relationship, predecessor)
        while True:
            if nodes[-1] == self._root:
                yield tuple(relationships), tuple(nodes)
            for relationship, predecessor in reversed(self._predecessors.get(nodes[-1], ())):
                branches.append((len(relationships), relationship, predecessor))
            if not branches:
                return
            hop_count, relationship, predecessor = branches.pop()
            relationships[hop_count:], nodes[hop_count + 1 :] = [relationship], [predecessor]


class _FilteredNeighbors(NamedTuple):
    neighbors: NeighborProvider
    excluded_id: int

    def get_relationship_ids(self, node: int) -> Sequence[int]:
        return [
            relationship
            for relationship in self.neighbors.get_relationship_ids(node)
            if relationship != self.excluded_id
        ]

    def get_neighbors(self, node: int) -> Sequence[int]:
        hops = zip(
            self.neighbors.get_relationship_ids(node),
            self.neighbors.get_neighbors(node),
            strict=True,
        )
        return [end for relationship, end in hops if relationship != self.excluded_id]


class PathSearch(Protocol):
    def run(self) -> Iterator[NeighborRequests]: ...

    def iter_paths_to(self, target: int) -> Iterator[IdPath]:
        """Yield each shortest path from the start to `target`, after `run` has finished."""


class BidirectionalSearch:
    """Searches from both ends, always expanding the side with fewer hops."""

    def __init__(
        self, start: int, end: int, options: PathSearchOptions, excluded_id: int | None = None
    ) -> None:
        self._forward = _SearchTree(start, options.forward, excluded_id)
        self._backward = _SearchTree(end, options.backward, excluded_id)
        self._options = options
        self._meeting_nodes = {start} & {end}
        self.length = 0

    def run(self) -> Iterator[NeighborRequests]:
        side, other = self._backward, self._forward
        _, _, max_length, all_paths, token = self._options
        while not self._meeting_nodes and side.frontier and self.length < max_length:
            token.check()
            if len(other.frontier) <= len(side.frontier):  # on a tie the sides alternate
                side, other = other, side
            if not side.is_cheaper_than(other):
                side, other = other, side
            yield [(side.neighbors, side.frontier)]
            self.length += 1
            if side.try_reach_targets(other.frontier, all_paths):
                self._meeting_nodes = side.frontier
                side.record_predecessors(self._meeting_nodes, all_paths)
                other.record_predecessors(self._meeting_nodes, all_paths)
            elif self.length < max_length:
                side.advance()

    def iter_paths_to(self, target: int) -> Iterator[IdPath]:
        for meeting_node in self._meeting_nodes:
            for relationships, nodes in self._forward.iter_paths_to_root(meeting_node):
                for suffix_relationships, suffix_nodes in self._backward.iter_paths_to_root(
                    meeting_node
                ):
                    yield relationships[::-1] + suffix_relationships, nodes[::-1] + suffix_nodes[1:]


class SingleSourceSearch:
    """Searches from one start node to many targets."""

    def __init__(self, start: int, targets: Collection[int], options: PathSearchOptions) -> None:
        self._side = _SearchTree(start, options.forward, None)
        self._targets = targets
        self._options = options

    def run(self) -> Iterator[NeighborRequests]:
        side, length = self._side, 0
        unreached = set(self._targets) - side.frontier
        while unreached and side.frontier and length < self._options.max_length:
            self._options.token.check()
            yield [(side.neighbors, side.frontier)]
            side.advance()
            unreached -= side.frontier
            length += 1
        side.record_predecessors(self._targets, self._options.all_paths)

    def iter_paths_to(self, target: int) -> Iterator[IdPath]:
        for relationships, nodes in self._side.iter_paths_to_root(target):
            yield relationships[::-1], nodes[::-1]


class ShortestCycleSearch:
    """Finds the shortest cycles: a first hop, then a return path that excludes that hop."""

    def __init__(self, start: int, options: PathSearchOptions) -> None:
        self._start = start
        self._options = options
        self._return_searches: dict[int, BidirectionalSearch] = {}  # by first hop

    def run(self) -> Iterator[NeighborRequests]:
        start, forward, max_length = self._start, self._options.forward, self._options.max_length
        if max_length:
            yield [(forward, [start])]
            return_options = self._options._replace(max_length=max_length - 1)
            first_hops = zip(
                forward.get_relationship_ids(start), forward.get_neighbors(start), strict=True
            )
            self._return_searches = {
                hop: BidirectionalSearch(end, start, return_options, hop) for hop, end in first_hops
            }
            yield from run_in_lockstep(self._return_searches.values())

    def iter_paths_to(self, target: int) -> Iterator[IdPath]:
        successful = {
            hop: search
            for hop, search in self._return_searches.items()
            if any(search.iter_paths_to(target))
        }
        min_length = min((search.length for search in successful.values()), default=0)
        for hop, search in successful.items():
            for relationships, nodes in (
                search.iter_paths_to(target) if search.length == min_length else ()
            ):
                yield (hop, *relationships), (self._start, *nodes)


def take_paths(
    search: PathSearch, target: int, limit: int | None, token: CancellationToken
) -> Iterator[IdPath]:
    """Yield up to `limit` paths of `search` to `target`.

    There can be exponentially many, so `token` is checked for each.
    """
    for path in islice(search.iter_paths_to(target), limit):
        token.check()
        yield path


def run_in_lockstep(searches: Iterable[PathSearch]) -> Iterator[NeighborRequests]:
    """Advance `searches` together, so that one SQL statement loads a level for all of them."""
    generators = [search.run() for search in searches]
    while pending := [
        (generator, requests) for generator in generators if (requests := next(generator, None))
    ]:
        generators = [generator for generator, _ in pending]
        yield [request for _, requests in pending for request in requests]


def run_search(search: PathSearch) -> PathSearch:
    """Run `search` to completion and return it. Its adjacency must be in memory."""
    for _ in search.run():
        pass
    return search
