"""Operators that run a subquery for each row: OPTIONAL MATCH, CALL, FOREACH and UNION."""

from contextlib import aclosing

from boltproxy.errors import StatusError
from boltproxy.executor.context import (
    OUTER_INDEX,
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
)
from boltproxy.executor.row.expressions import Row
from boltproxy.executor.writes.batch_evaluation import is_entity_independent
from boltproxy.executor.writes.subquery_batching import (
    INVOCATION,
    ConflictDetector,
    SubqueryConflictError,
    analyze_conflicts,
)
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.status import QUERY_ERROR_PREFIXES
from boltproxy.values import Path, Relationship

_RELATIONSHIP_TYPES = Relationship, Path


async def apply_subquery(
    execution: ExecutionContext, operator: ops.Apply, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    can_stream = execution.prepared.get_cached_analysis(_is_outer_order_preserved, operator)
    async for batch in source:
        if operator.unit:
            # The output is unused, but the subquery may raise an error.
            async with execution.stream_subquery(operator.operators, batch) as stream:
                async for _ in stream:
                    pass
            yield batch
        elif can_stream or len(batch) == 1:
            async with aclosing(_stream_joined_rows(execution, operator, batch)) as batches:
                async for joined in batches:
                    yield joined
        elif joined := _join_results(
            operator, batch, await execution.collect_subquery(operator.operators, batch)
        ):
            yield joined


def _is_outer_order_preserved(operator: ops.Apply) -> bool:
    reordering_types = ops.Union, ops.Sort, rule_operators.Choose
    return not any(isinstance(child, reordering_types) for child in operator.operators)


async def _stream_joined_rows(
    execution: ExecutionContext, operator: ops.Apply, rows: list[Row]
) -> Batches:
    """Stream the subquery's output for `rows`. A row is unmatched once a later row matches."""

    def build_null_rows(start: int, end: int) -> list[Row]:
        return (
            [row | dict.fromkeys(operator.names) for row in rows[start:end]]
            if operator.optional
            else []
        )

    next_index = 0
    async with execution.stream_subquery(operator.operators, rows) as stream:
        async for batch in stream:
            joined = []
            for row in batch:
                if (outer_index := row[OUTER_INDEX]) >= next_index:
                    joined += build_null_rows(next_index, outer_index)
                    next_index = outer_index + 1
                row[OUTER_INDEX] = rows[outer_index][OUTER_INDEX]
                joined.append(row)
            yield joined
    if joined := build_null_rows(next_index, len(rows)):
        yield joined


async def apply_writing_subquery(
    execution: ExecutionContext, operator: ops.Apply, rows: list[Row]
) -> list[Row]:
    """Run a writing subquery for `rows`. Each invocation sees only the earlier ones' writes."""
    if len(rows) <= 1:
        return _join_results(
            operator, rows, await execution.collect_subquery(operator.operators, rows)
        )
    outer_detector = execution.conflict_detector
    can_batch = execution.can_batch_subqueries and not execution.transaction.has_autonomous_commit
    read_write_sets = (
        execution.prepared.get_cached_analysis(analyze_conflicts, operator) if can_batch else None
    )
    if (
        read_write_sets
        and read_write_sets.deletes_matched_relationships
        and not is_entity_independent(execution, operator, rows, _RELATIONSHIP_TYPES)
    ):
        read_write_sets = None
    if outer_detector is None and read_write_sets is None:
        results = []
        for row in rows:
            results += await execution.collect_subquery(operator.operators, [row])
            await execution.yield_if_due()
        return _join_results(operator, rows, results)
    numbered = [
        row | {INVOCATION: (*row.get(INVOCATION, ()), index)} for index, row in enumerate(rows)
    ]
    if read_write_sets and not outer_detector:
        execution.conflict_detector = ConflictDetector(read_write_sets)
    try:
        return _join_results(
            operator, rows, await execution.collect_subquery(operator.operators, numbered)
        )
    except StatusError as error:
        if (
            read_write_sets
            and read_write_sets.can_fail_spuriously
            and error.status.startswith(QUERY_ERROR_PREFIXES)
        ):
            raise SubqueryConflictError from error
        raise
    finally:
        execution.conflict_detector = outer_detector


def _join_results(operator: ops.Apply, rows: list[Row], results: list[list[Row]]) -> list[Row]:
    if operator.unit:
        return rows
    joined = []
    for row, result_rows in zip(rows, results, strict=True):
        joined += result_rows or (
            [row | dict.fromkeys(operator.names)] if operator.optional else []
        )
    return joined


async def execute_union(
    execution: ExecutionContext, operator: ops.Union, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    rows = await source.collect_rows()
    for branch in operator.branches:
        renames = list(zip(operator.names, (result.name for result in branch.results), strict=True))
        async with execution.build_pipeline(
            execution, branch.operators, BatchStream.from_rows([dict(r) for r in rows]), outer_rows
        ) as stream:
            async for batch in stream:
                for row in batch:
                    row.update((name, row[result]) for name, result in renames)
                yield batch
