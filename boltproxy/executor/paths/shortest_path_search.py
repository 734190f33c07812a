"""Find shortest paths between node pairs, in the adjacency cache or with SQL per level."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from boltproxy.algorithms.breadth_first import (
    BidirectionalSearch,
    IdPath,
    NeighborProvider,
    NeighborRequests,
    PathSearch,
    PathSearchOptions,
    ShortestCycleSearch,
    SingleSourceSearch,
    run_in_lockstep,
    run_search,
    take_paths,
)
from boltproxy.algorithms.k_shortest_paths import KShortestPathSearch
from boltproxy.concurrency.cancellation import CancellationToken
from boltproxy.concurrency.watchdog import map_computation, run_repeatable_kernel
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.paths.neighbor_reader import Expansion, NeighborReader
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops

if TYPE_CHECKING:
    from boltproxy.algorithms.adjacency import Adjacency

EndpointPair = tuple[Row, int, int]  # a row, its start node id and its end node id

MIN_SINGLE_SOURCE_TARGETS = 100  # from here, single-source search beats bidirectional search


class _SearchTask(NamedTuple):
    """The input of one search."""

    row: Row  # any of the rows that share this search
    start: int
    targets: list[int]


class _FetchedNeighbors:
    """The adjacency fetched by SQL so far, for one row or for all rows."""

    def __init__(self, reader: NeighborReader, row: Row) -> None:
        self.reader, self.row = reader, row
        self.adjacency: dict[int, tuple[list[int], list[int]]] = {}

    def get_degree(self, node: int) -> int:
        return 1

    def get_relationship_ids(self, node: int) -> Sequence[int]:
        return self.adjacency[node][0]

    def get_neighbors(self, node: int) -> Sequence[int]:
        return self.adjacency[node][1]


class ShortestPathFinder:
    def __init__(
        self,
        execution: ExecutionContext,
        forward: ops.VarExpand,
        reverse: ops.VarExpand,
        max_paths: int | None,
    ) -> None:
        """Find up to `max_paths` paths per pair, shortest first; if None, all shortest paths."""
        self._execution = execution
        self._reverse = reverse
        self._forward_reader = NeighborReader(execution, forward)
        self._max_length = math.inf if forward.upper is None else forward.upper
        self._max_paths = max_paths

    async def find_paths(self, pairs: list[EndpointPair]) -> list[list[IdPath]]:
        is_row_dependent = self._forward_reader.is_dependent_on(pairs[0][0])
        tasks = self._build_tasks(pairs, is_row_dependent)
        results = (
            None
            if await self._forward_reader.get_cached_adjacency()
            else await self._search_by_sql(tasks, is_row_dependent)
        )
        if results is None:
            results = await self._search_in_cache(
                tasks, await self._forward_reader.require_adjacency()
            )
        paths_by_pair = {
            (is_row_dependent and id(row), start, target): paths
            for (row, start, targets), task_results in zip(tasks, results, strict=True)
            for target, paths in zip(targets, task_results, strict=True)
        }
        return [
            paths_by_pair[is_row_dependent and id(row), start, end] for row, start, end in pairs
        ]

    def _build_tasks(self, pairs: list[EndpointPair], is_row_dependent: bool) -> list[_SearchTask]:
        groups: dict[Hashable, tuple[Row, int, dict[int, None]]] = {}
        for row, start, end in pairs:
            key = is_row_dependent and id(row), start, start == end
            groups.setdefault(key, (row, start, {}))[2][end] = None
        tasks = []
        for row, start, ends in groups.values():
            if len(ends) >= MIN_SINGLE_SOURCE_TARGETS:
                tasks.append(_SearchTask(row, start, list(ends)))
            else:
                tasks += [_SearchTask(row, start, [end]) for end in ends]
        return tasks

    def _create_search(
        self, start: int, targets: list[int], options: PathSearchOptions
    ) -> PathSearch:
        if targets == [start] and self._forward_reader.operator.lower:
            return ShortestCycleSearch(start, options)
        if len(targets) >= MIN_SINGLE_SOURCE_TARGETS:
            return SingleSourceSearch(start, targets, options)
        if self._max_paths and self._max_paths > 1:
            return KShortestPathSearch(start, targets[0], options, self._max_paths)
        return BidirectionalSearch(start, targets[0], options)

    def _build_options(
        self, forward: NeighborProvider, backward: NeighborProvider, token: CancellationToken
    ) -> PathSearchOptions:
        return PathSearchOptions(forward, backward, self._max_length, self._max_paths != 1, token)

    async def _search_in_cache(
        self, tasks: list[_SearchTask], adjacency: Adjacency
    ) -> list[list[list[IdPath]]]:
        nodes = list({node for _, start, targets in tasks for node in (start, *targets)})
        adjacency, dense_ids = adjacency.assign_dense_ids(nodes)
        to_dense_id = dict(zip(nodes, dense_ids, strict=True))
        to_node_id = adjacency.ids.data.__getitem__
        outgoing, incoming = self._forward_reader.directions
        views = adjacency.get_view(outgoing, incoming), adjacency.get_view(incoming, outgoing)

        def run_task(task: _SearchTask, token: CancellationToken) -> list[list[IdPath]]:
            targets = [to_dense_id[target] for target in task.targets]
            options = self._build_options(*views, token)
            search = run_search(self._create_search(to_dense_id[task.start], targets, options))
            return [
                [
                    (relationships, tuple(map(to_node_id, path_nodes)))
                    for relationships, path_nodes in take_paths(
                        search, target, self._max_paths, token
                    )
                ]
                for target in targets
            ]

        return await run_repeatable_kernel(lambda token: [run_task(task, token) for task in tasks])

    async def _search_by_sql(
        self, tasks: list[_SearchTask], is_row_dependent: bool
    ) -> list[list[list[IdPath]]] | None:
        """Return the paths of `tasks`, or None if the adjacency cache has become available."""
        readers = (
            self._forward_reader,
            NeighborReader(self._execution, self._reverse, opposite=self._forward_reader),
        )
        options: dict[Hashable, PathSearchOptions] = {}
        searches = []
        for row, start, targets in tasks:
            if (key := is_row_dependent and id(row)) not in options:
                forward, backward = (_FetchedNeighbors(reader, row) for reader in readers)
                options[key] = self._build_options(forward, backward, CancellationToken())
            searches.append((self._create_search(start, targets, options[key]), targets))
        for requests in run_in_lockstep(search for search, _ in searches):
            for reader in readers:
                if not await _fetch_neighbors(reader, requests):
                    return None
            await self._execution.yield_if_due()
        return await run_repeatable_kernel(
            lambda token: [
                [list(take_paths(search, target, self._max_paths, token)) for target in targets]
                for search, targets in searches
            ]
        )


async def _fetch_neighbors(reader: NeighborReader, requests: NeighborRequests) -> bool:
    """Load the adjacency in `requests` by SQL. Return False if the cache became available."""
    missing = {
        (fetched, node): None
        for fetched, nodes in requests
        if isinstance(fetched, _FetchedNeighbors) and fetched.reader is reader
        for node in nodes
        if node not in fetched.adjacency
    }
    results = await reader.expand_by_sql([(fetched.row, node) for fetched, node in missing])
    if results is None:
        return False

    def store_neighbors(entry: tuple[tuple[_FetchedNeighbors, int], list[Expansion]]) -> None:
        (fetched, node), expansions = entry
        fetched.adjacency[node] = (
            [relationship for (relationship,), _ in expansions],
            [end for _, (end,) in expansions],
        )

    await map_computation(store_neighbors, list(zip(missing, results, strict=True)))
    return True
