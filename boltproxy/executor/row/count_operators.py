"""Operators that count from the catalog, the adjacency cache or a set of reached ids."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from boltproxy.catalog.statistics import Catalog
from boltproxy.concurrency.watchdog import run_computation
from boltproxy.cypher import ast
from boltproxy.executor.context import (
    OUTER_INDEX,
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
)
from boltproxy.executor.input_batch import InputBatch
from boltproxy.executor.paths.neighbor_reader import AdjacencyCacheAccess, to_direction_flags
from boltproxy.planner.logical import rule_operators


async def try_count_from_catalog(
    execution: ExecutionContext,
    operator: rule_operators.CountFromCatalog,
    batch: InputBatch,
    outer_rows: OuterRows,
) -> Batches | None:
    """Return the count for each of `outer_rows`, or None if the catalog does not determine it."""
    row_counts = Counter(row[OUTER_INDEX] for row in batch.rows)
    has_duplicates = operator.distinct and len(row_counts) < len(batch.rows)
    if has_duplicates or not (catalog := await _get_unrestricted_catalog(execution)):
        return None
    count = _sum_catalog_counts(catalog, operator)
    totals = [count * row_counts[index] for index in range(len(outer_rows))]
    return _bind_totals(operator, outer_rows, totals)


async def try_count_reachable_nodes(
    execution: ExecutionContext,
    operator: rule_operators.CountReachable,
    batch: InputBatch,
    outer_rows: OuterRows,
) -> Batches | None:
    """Return the count for each of `outer_rows`, or None if the nodes' labels must be read."""
    if operator.labels and not await _has_guaranteed_labels(execution, operator):
        for row in batch.rows:  # the fallback binds the ids as a list
            row[operator.ids.name] = list(row[operator.ids.name])
        return None
    id_lists: list[list[Sequence[int]]] = [[] for _ in outer_rows]
    for row in batch.rows:
        id_lists[row[OUTER_INDEX]].append(row[operator.ids.name])
    totals = [len(ids[0]) if len(ids) == 1 else len(set().union(*ids)) for ids in id_lists]
    return _bind_totals(operator, outer_rows, totals)


async def bind_degree_table(
    execution: ExecutionContext,
    operator: rule_operators.DegreeTable,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    rows = await source.collect_rows()
    cache_access, table = AdjacencyCacheAccess(execution, operator.types), None
    if not (adjacency := await cache_access.get_adjacency()):
        cache_access.record_statement(operator.estimated_hops)
    elif not operator.labels or await _has_guaranteed_labels(execution, operator):
        table = await run_computation(
            partial(
                adjacency.build_degree_table,
                *to_direction_flags(operator.direction),
                operator.max_slots,
            )
        )
    yield [row | {operator.name: table} for row in rows]


async def _bind_totals(
    operator: rule_operators.CountGuard, outer_rows: OuterRows, totals: list[int]
) -> Batches:
    yield [
        row | dict.fromkeys(operator.names, total)
        for row, total in zip(outer_rows, totals, strict=True)
    ]


async def _get_unrestricted_catalog(execution: ExecutionContext) -> Catalog | None:
    """Return the catalog if its counts are exact for this query, otherwise None.

    They are not if they include rows hidden from the user, or miss this query's deletions.
    """
    snapshot = await execution.acquire_snapshot()
    return await snapshot.transaction.get_catalog() if snapshot else None


def _sum_catalog_counts(catalog: Catalog, operator: rule_operators.CountFromCatalog) -> int:
    if operator.types is None:
        return sum(count for labels, count in catalog.nodes.items() if operator.source <= labels)
    return sum(
        count
        for (source, type_, target), count in catalog.relationships.items()
        if (not operator.types or type_ in operator.types)
        and operator.source <= source
        and operator.target <= target
    )


async def _has_guaranteed_labels(
    execution: ExecutionContext,
    operator: rule_operators.CountReachable | rule_operators.DegreeTable,
) -> bool:
    """Return whether every possible end node of the hop has `operator.labels`.

    The hops were read between the plan's catalog and the current one, so both must have the same
    schema version.
    """
    catalog, planning_catalog = (
        await _get_unrestricted_catalog(execution),
        execution.prepared.plan.estimator.catalog,
    )
    if catalog is None or catalog.schema_version != planning_catalog.schema_version:
        return False
    return all(
        (operator.direction is ast.Direction.LEFT or operator.labels <= target)
        and (operator.direction is ast.Direction.RIGHT or operator.labels <= source)
        for source, type_, target in catalog.relationships
        if not operator.types or type_ in operator.types
    )
