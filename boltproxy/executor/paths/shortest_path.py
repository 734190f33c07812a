"""Shortest paths, for `shortestPath`, `allShortestPaths` and the path selectors.

Breadth-first search resolves the common case, and otherwise shows which pairs are connected. The
remaining pairs are resolved by enumerating matches of increasing length.
"""

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.match_clause import SHORTEST_PATH_FUNCTIONS
from boltproxy.errors import StatusError
from boltproxy.executor.context import (
    OUTER_INDEX,
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
)
from boltproxy.executor.paths.shortest_path_search import EndpointPair, ShortestPathFinder
from boltproxy.executor.paths.variable_length_expand import (
    STOP_SIGNAL,
    RowPath,
    bind_path_variables,
)
from boltproxy.executor.row.expressions import Row
from boltproxy.executor.row.relational_operators import assign_variables
from boltproxy.planner.logical import operators as ops
from boltproxy.status import Status

_GROUP_SELECTORS = ("GROUPS", "allShortestPaths")


async def find_shortest_paths(
    execution: ExecutionContext,
    operator: ops.ShortestPaths,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    async for batch in source:
        starts = await execution.evaluate_expression(operator.start, batch)
        ends = await execution.evaluate_expression(operator.end, batch)
        pairs = [
            (row, a.id, b.id) for row, a, b in zip(batch, starts, ends, strict=True) if a and b
        ]
        results: list[list[Row] | None] = [None] * len(pairs)
        if pairs and operator.reverse:
            results = await _search_breadth_first(execution, operator, operator.reverse, pairs)
        unresolved_pairs = [
            pair for pair, matches in zip(pairs, results, strict=True) if matches is None
        ]
        fallback_results = iter(
            await _search_by_enumeration(
                execution, operator, [row for row, _, _ in unresolved_pairs]
            )
        )
        if rows := [
            row
            for matches in results
            for row in (next(fallback_results) if matches is None else matches)
        ]:
            yield rows


async def _search_breadth_first(
    execution: ExecutionContext,
    operator: ops.ShortestPaths,
    reverse: ops.VarExpand,
    pairs: list[EndpointPair],
) -> list[list[Row] | None]:
    """Return the selected matches of each of `pairs`, or None where longer paths may be needed."""
    forward, _, *checks = operator.search  # the second tests the end node, as the search does
    assert isinstance(forward, ops.VarExpand)
    selector = operator.selector
    if (
        selector.kind in SHORTEST_PATH_FUNCTIONS
        and forward.lower
        and any(a == b for _, a, b in pairs)
    ):
        raise StatusError(
            "The shortest path algorithm does not work when the start and end nodes are the same. "
            "Filter out the rows where they are, or set the pattern's lower bound to 0.",
            status=Status.EXECUTION_FAILED,
        )
    max_paths = (
        None
        if operator.has_path_predicates or selector.kind in _GROUP_SELECTORS
        else selector.count
    )
    candidates = await ShortestPathFinder(execution, forward, reverse, max_paths).find_paths(pairs)
    eligible_paths = [
        RowPath(row, *id_path)
        for (row, _, _), id_paths in zip(pairs, candidates, strict=True)
        for id_path in id_paths
        if len(id_path[0]) >= forward.lower
    ]
    checked_rows = await _apply_checks(
        execution, checks, await bind_path_variables(execution, forward, eligible_paths)
    )
    matches_by_row: dict[int, list[Row]] = {}
    for path, rows in zip(eligible_paths, checked_rows, strict=True):
        matches_by_row.setdefault(id(path.row), []).extend(rows)
    results: list[list[Row] | None] = []
    for (row, _, _), id_paths in zip(pairs, candidates, strict=True):
        selected, is_complete = _select_matches(
            selector, [(0, match) for match in matches_by_row.get(id(row), ())]
        )
        results.append(selected if is_complete or not id_paths else None)
    return results


async def _apply_checks(
    execution: ExecutionContext, checks: list[ops.LogicalOperator], rows: list[Row]
) -> list[list[Row]]:
    """Return the output of `checks` for each of `rows`.

    Most only bind the path, which needs no subquery.
    """
    binds = [child for child in checks if type(child) is ops.Bind]
    if len(binds) < len(checks):
        return await execution.collect_subquery(tuple(checks), rows)
    await assign_variables(execution, binds, rows)
    return [[row] for row in rows]


async def _search_by_enumeration(
    execution: ExecutionContext, operator: ops.ShortestPaths, rows: list[Row]
) -> list[list[Row]]:
    if not rows:
        return []
    matches_by_row: list[list[tuple[int, Row]]] = [[] for _ in rows]
    signals: list[list[bool]] = [[] for _ in rows]
    is_length_ordered = any(
        type(child) is ops.VarExpand and child.shortest_first for child in operator.search
    )
    signal_rows = (row | {STOP_SIGNAL: signal} for row, signal in zip(rows, signals, strict=True))
    async with execution.stream_subquery(operator.search, signal_rows) as stream:
        async for batch in stream:
            outer_indexes = {row[OUTER_INDEX] for row in batch}
            for row, length in zip(
                batch, await execution.evaluate_expression(operator.length, batch), strict=True
            ):
                outer_index = row[OUTER_INDEX]
                matches_by_row[outer_index].append(
                    (length, row | {OUTER_INDEX: rows[outer_index][OUTER_INDEX], STOP_SIGNAL: None})
                )
            for outer_index in outer_indexes if is_length_ordered else ():
                if _select_matches(operator.selector, matches_by_row[outer_index])[1]:
                    signals[outer_index].append(True)
    return [_select_matches(operator.selector, matches)[0] for matches in matches_by_row]


def _select_matches(
    selector: ast.Selector, matches: list[tuple[int, Row]]
) -> tuple[list[Row], bool]:
    """Return the rows that `selector` keeps, and whether it needs no more.

    `matches` holds (length, row) pairs.
    """
    matches.sort(key=lambda match: match[0])
    if selector.kind not in _GROUP_SELECTORS:
        return [row for _, row in matches[: selector.count]], len(matches) >= selector.count
    lengths = list(dict.fromkeys(length for length, _ in matches))[: selector.count]
    return [row for length, row in matches if length in lengths], len(lengths) == selector.count
