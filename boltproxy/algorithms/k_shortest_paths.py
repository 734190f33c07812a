"""Find the k shortest paths between two nodes when fewer than k have the minimum length.

Enumerating longer paths costs the degree to the power of the length. Precomputing distances to the
end node halves that exponent.
"""

from collections.abc import Iterator
from itertools import islice

from boltproxy.algorithms.breadth_first import (
    BidirectionalSearch,
    IdPath,
    NeighborRequests,
    PathSearchOptions,
    take_paths,
)

_MAX_EXTRA_HOPS = 4
_MAX_PARTIAL_PATHS = 200_000


class KShortestPathSearch:
    """Finds up to `path_count` shortest paths.

    It may stop with fewer, but never omits a path shorter than one that it returns.
    """

    def __init__(self, start: int, end: int, options: PathSearchOptions, path_count: int) -> None:
        self._start, self._end = start, end
        self._options = options
        self._path_count = path_count
        self._paths: list[IdPath] = []
        self._distances = {end: 0}  # to the end node, for all within `_depth` hops
        self._depth = 0
        self._frontier = {end}

    def run(self) -> Iterator[NeighborRequests]:
        shortest_search = BidirectionalSearch(self._start, self._end, self._options)
        yield from shortest_search.run()
        self._paths += take_paths(shortest_search, self._end, self._path_count, self._options.token)
        for length in range(
            shortest_search.length + 1, shortest_search.length + _MAX_EXTRA_HOPS + 1
        ):
            if not 0 < len(self._paths) < self._path_count or length > self._options.max_length:
                return
            yield from self._compute_distances(length // 2)
            paths: list[IdPath] = [((), (self._start,))]
            for remaining_hops in reversed(range(length)):
                yield [(self._options.forward, {nodes[-1] for _, nodes in paths})]
                paths = list(islice(self._extend_paths(paths, remaining_hops), _MAX_PARTIAL_PATHS))
                if len(paths) == _MAX_PARTIAL_PATHS:
                    return
            self._paths += paths

    def iter_paths_to(self, target: int) -> Iterator[IdPath]:
        return iter(self._paths)

    def _compute_distances(self, depth: int) -> Iterator[NeighborRequests]:
        backward = self._options.backward
        while self._depth < depth:
            yield [(backward, self._frontier)]
            self._frontier = (
                set().union(*map(backward.get_neighbors, self._frontier)) - self._distances.keys()
            )
            self._depth += 1
            self._distances |= dict.fromkeys(self._frontier, self._depth)

    def _extend_paths(self, paths: list[IdPath], remaining_hops: int) -> Iterator[IdPath]:
        """Yield the one-hop extensions of `paths` that may reach the end in `remaining_hops`."""
        forward, default_distance = self._options.forward, self._depth + 1
        for relationships, nodes in paths:
            self._options.token.check()
            for relationship, neighbor in zip(
                forward.get_relationship_ids(nodes[-1]),
                forward.get_neighbors(nodes[-1]),
                strict=True,
            ):
                if (
                    self._distances.get(neighbor, default_distance) <= remaining_hops
                    and relationship not in relationships
                ):
                    yield (*relationships, relationship), (*nodes, neighbor)
