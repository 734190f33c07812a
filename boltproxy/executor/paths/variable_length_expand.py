"""Expand a variable-length pattern in Python, one iteration at a time.

It is used when the pattern's body has no SQL form. Paths consist of ids. Entities are fetched only
for the paths that are output, and only if the query reads them.
"""

from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from boltproxy.algorithms.breadth_first import Ids
from boltproxy.errors import StatusError
from boltproxy.executor.context import BATCH_ROWS, Batches, BatchStream, ExecutionContext, OuterRows
from boltproxy.executor.paths.neighbor_reader import NeighborReader, load_required_entities
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.status import Status

# Row key: a list that a search makes non-empty when it needs no longer paths.
STOP_SIGNAL = "@stop_signal"

_MAX_PATHS = 5_000_000


class RowPath(NamedTuple):
    row: Row
    relationships: Ids
    nodes: Ids


class _Frontier(NamedTuple):
    """The expansion state of a contiguous range of input rows."""

    iteration_count: int
    active: list[RowPath]  # paths of `iteration_count` iterations, in input row order
    buffered: list[RowPath]  # shorter matches, buffered until the earlier rows are finished


async def expand_variable_length(
    execution: ExecutionContext, operator: ops.VarExpand, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    """Yield the matches in input row order, or by length if `operator.shortest_first`."""
    rows = await source.collect_rows()
    starts = await execution.evaluate_expression(operator.start, rows)
    paths = [RowPath(row, (), (node.id,)) for row, node in zip(rows, starts, strict=True) if node]
    row_indexes = {
        id(row): 0 if operator.shortest_first else index for index, row in enumerate(rows)
    }

    def get_row_index(path: RowPath) -> int:
        return row_indexes[id(path.row)]

    reader = NeighborReader(execution, operator)
    frontiers = [_Frontier(0, paths, [])] if paths else []
    while frontiers:
        iteration_count, active, buffered = frontier = frontiers.pop()
        if len(active) + len(buffered) > BATCH_ROWS and (
            halves := _split_frontier(frontier, get_row_index)
        ):
            frontiers += reversed(halves)
            continue
        if iteration_count >= operator.lower:
            buffered = sorted(buffered + active, key=get_row_index)
        if iteration_count == operator.upper:
            active = []
        ready_count = (
            bisect_right(buffered, get_row_index(active[0]), key=get_row_index)
            if active
            else len(buffered)
        )
        for start in range(0, ready_count, BATCH_ROWS):
            yield await bind_path_variables(
                execution, operator, buffered[start : min(ready_count, start + BATCH_ROWS)]
            )
        if active:
            frontiers.append(
                _Frontier(
                    iteration_count + 1, await _extend_paths(reader, active), buffered[ready_count:]
                )
            )
        await execution.yield_if_due()


def _split_frontier(
    frontier: _Frontier, get_row_index: Callable[[RowPath], int]
) -> list[_Frontier]:
    """Split `frontier` in two by input row. Return [] if at most one row is still active."""
    iteration_count, active, buffered = frontier
    if not active or get_row_index(active[0]) == get_row_index(active[-1]):
        return []
    middle = (get_row_index(active[0]) + get_row_index(active[-1])) // 2
    active_split, buffered_split = (
        bisect_right(paths, middle, key=get_row_index) for paths in (active, buffered)
    )
    return [
        _Frontier(iteration_count, active[:active_split], buffered[:buffered_split]),
        _Frontier(iteration_count, active[active_split:], buffered[buffered_split:]),
    ]


async def _extend_paths(reader: NeighborReader, paths: list[RowPath]) -> list[RowPath]:
    paths = [path for path in paths if not path.row.get(STOP_SIGNAL)]
    expansions = await reader.expand_nodes([(path.row, path.nodes[-1]) for path in paths])
    if sum(map(len, expansions)) > _MAX_PATHS:
        raise StatusError(
            f"A path pattern has more than {_MAX_PATHS:,} matches of one length. Add an upper "
            "bound, a direction or relationship types.",
            status=Status.TRANSACTION_OUT_OF_MEMORY,
        )
    return [
        RowPath(row, path_relationships + relationships, path_nodes + nodes)
        for (row, path_relationships, path_nodes), path_expansions in zip(
            paths, expansions, strict=True
        )
        for relationships, nodes in path_expansions
        if not any(relationship in path_relationships for relationship in relationships)
    ]


async def bind_path_variables(
    execution: ExecutionContext, operator: ops.VarExpand, paths: list[RowPath]
) -> list[Row]:
    """Return a row for each of `paths`, with the variables that `operator` defines."""
    relationship_ids = (id_ for path in paths for id_ in path.relationships)
    node_ids = (id_ for path in paths for id_ in path.nodes)
    relationships = await load_required_entities(
        execution, SqlType.RELATIONSHIP, [operator.relationships], relationship_ids
    )
    nodes = await load_required_entities(
        execution, SqlType.NODE, [operator.nodes, operator.end], node_ids
    )
    stride = -1 if operator.backwards else 1
    return [
        row
        | {
            operator.end: nodes[path_nodes[-1]],
            operator.nodes: [nodes[id_] for id_ in path_nodes[::stride]],
            operator.relationships: [relationships[id_] for id_ in path_relationships[::stride]],
        }
        for row, path_relationships, path_nodes in paths
    ]
