"""Find the end nodes of a variable-length pattern without enumerating its paths."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from boltproxy.concurrency.cancellation import CancellationToken
from boltproxy.concurrency.watchdog import run_computation, run_repeatable_kernel
from boltproxy.executor.context import BATCH_ROWS, Batches, BatchStream, ExecutionContext, OuterRows
from boltproxy.executor.paths.neighbor_reader import NeighborReader
from boltproxy.executor.paths.shortest_path_search import EndpointPair
from boltproxy.planner.logical import rule_operators

if TYPE_CHECKING:
    from boltproxy.algorithms.adjacency import Adjacency


async def expand_with_pruning(
    execution: ExecutionContext,
    operator: rule_operators.PruningVarExpand,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    expand = operator.var_expand
    max_hops = math.inf if expand.upper is None else expand.upper
    reader = NeighborReader(execution, expand)

    async for batch in source:
        starts = await execution.evaluate_expression(expand.start, batch)
        targets = (
            await execution.evaluate_expression(operator.target, batch)
            if operator.target
            else starts
        )
        pairs = [
            (row, a.id, b.id) for row, a, b in zip(batch, starts, targets, strict=True) if a and b
        ]
        adjacency = await reader.get_cached_adjacency() or await _load_neighborhood(
            execution, reader, pairs, max_hops
        )
        rows, id_count = [], 0
        for row, start, target in pairs:
            end_ids = await run_repeatable_kernel(
                partial(_find_end_nodes, adjacency, reader, start, target, max_hops)
            )
            rows.append(row | {operator.ids: end_ids if operator.is_count_only else list(end_ids)})
            id_count += len(end_ids)
            if id_count >= BATCH_ROWS:
                yield rows
                rows, id_count = [], 0
            await execution.yield_if_due()
        if rows:
            yield rows


def _find_end_nodes(
    adjacency: Adjacency,
    reader: NeighborReader,
    start: int,
    target: int,
    max_hops: float,
    token: CancellationToken,
) -> Sequence[int]:
    """Return all reachable end nodes, or at most `target` if it differs from `start`."""
    # NumPy is slow to import.
    from boltproxy.algorithms.reachability import find_reachable_nodes, is_reachable

    if target == start:
        return find_reachable_nodes(
            adjacency, start, *reader.directions, reader.operator.lower, max_hops, token
        ).data
    is_connected = is_reachable(adjacency, start, target, *reader.directions, max_hops, token)
    return [target] if is_connected else []


async def _load_neighborhood(
    execution: ExecutionContext,
    reader: NeighborReader,
    pairs: list[EndpointPair],
    max_hops: float,
) -> Adjacency:
    """Return an adjacency with every relationship within `max_hops` of a start node in `pairs`."""
    from boltproxy.algorithms.adjacency import Adjacency

    outgoing, _ = reader.directions
    relationships: dict[int, tuple[int, int, int]] = {}
    frontier = {start for _, start, _ in pairs}
    seen = set(frontier)
    depth = 0
    while frontier and depth < max_hops:
        nodes = list(frontier)
        if (
            expansions := await reader.expand_by_sql([(pairs[0][0], node) for node in nodes])
        ) is None:
            return await reader.require_adjacency()
        frontier = set()
        for node, node_expansions in zip(nodes, expansions, strict=True):
            for (id_,), (end,) in node_expansions:
                relationships[id_] = (id_, node, end) if outgoing else (id_, end, node)
                frontier.add(end)
            await execution.yield_if_due()
        frontier -= seen
        seen |= frontier
        depth += 1
    return await run_computation(partial(Adjacency.from_edges, relationships.values()))
