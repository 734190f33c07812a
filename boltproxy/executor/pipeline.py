"""Interpret a physical plan as a pipeline of batch streams."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from boltproxy.errors import UnsupportedFeatureError
from boltproxy.executor import sql_fragment
from boltproxy.executor.columnar import batch_similarity, vector_top_k
from boltproxy.executor.context import (
    OUTER_INDEX,
    Batch,
    Batches,
    BatchStream,
    ExecutionContext,
    MixedBatches,
    OperatorFunction,
    OuterRows,
    iter_batches,
)
from boltproxy.executor.csv.load_csv import load_csv
from boltproxy.executor.input_batch import InputBatch
from boltproxy.executor.paths import pruning_expand, shortest_path, variable_length_expand
from boltproxy.executor.prepared_plan import PreparedPlan
from boltproxy.executor.row import (
    count_operators,
    hash_join,
    procedure_call,
    relational_operators,
    subqueries,
)
from boltproxy.executor.writes import merges, updates
from boltproxy.executor.writes.inner_transactions import execute_in_transactions
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.rule_operators import Choose
from boltproxy.planner.physical.operators import (
    AdaptivePlan,
    HashJoin,
    PhysicalOperator,
    PhysicalPlan,
    PlanOperator,
    RowOperator,
    SqlFragment,
)

MAX_OPERATORS = 1500  # each may call its predecessor, and the stack depth is limited

# Returns the guard's output for a materialized input, or None to decline that input.
type _GuardFunction = Callable[
    [ExecutionContext, Any, InputBatch, OuterRows], Awaitable[MixedBatches | None]
]

_GUARDS: Mapping[type, _GuardFunction] = {
    SqlFragment: sql_fragment.try_speculative_fragment,
    HashJoin: hash_join.try_hash_join,
    rule_operators.CountFromCatalog: count_operators.try_count_from_catalog,
    rule_operators.CountReachable: count_operators.try_count_reachable_nodes,
    rule_operators.VectorTopK: vector_top_k.try_rank_from_cache,
}

_ROW_OPERATORS: Mapping[type[ops.LogicalOperator], OperatorFunction[Any]] = {
    rule_operators.Similarity: batch_similarity.compute_similarity,
    rule_operators.FetchEntities: batch_similarity.fetch_entities,
    ops.Unwind: relational_operators.unwind_lists,
    ops.LoadCsv: load_csv,
    ops.Aggregate: relational_operators.aggregate_rows,
    ops.Sort: relational_operators.sort_rows,
    ops.Slice: relational_operators.slice_rows,
    ops.VarExpand: variable_length_expand.expand_variable_length,
    rule_operators.PruningVarExpand: pruning_expand.expand_with_pruning,
    rule_operators.DegreeTable: count_operators.bind_degree_table,
    ops.ShortestPaths: shortest_path.find_shortest_paths,
    ops.Apply: subqueries.apply_subquery,
    ops.Union: subqueries.execute_union,
    ops.InTransactions: execute_in_transactions,
    ops.CallProcedure: procedure_call.call_procedure,
}
# These run in place of `_ROW_OPERATORS` if the operator writes.
_WRITE_OPERATORS: Mapping[type, Callable[[ExecutionContext, Any, Batch], Awaitable[Batch]]] = {
    ops.Create: updates.execute_create,
    ops.Update: updates.execute_update,
    ops.Delete: updates.execute_delete,
    ops.Merge: merges.execute_merge,
    ops.Apply: subqueries.apply_writing_subquery,
    ops.CallProcedure: procedure_call.call_writing_procedure,
}


async def start_query(execution: ExecutionContext) -> BatchStream:
    """Return the output of the plan of `execution`, whose input is one empty row."""
    rows: Batch = [{OUTER_INDEX: 0}]
    match plan := _plan_sequence(execution.prepared, execution.prepared.plan.root.operators):
        case (AdaptivePlan() as adaptive,):  # its input is already known
            batch = InputBatch(execution, rows)
            return await _start_plan(execution, await batch.specialize_plan(adaptive), batch, rows)
    return _connect_operators(execution, plan, BatchStream.from_rows(rows), rows)


def build_pipeline(
    execution: ExecutionContext,
    operators: ops.OperatorSequence,
    source: BatchStream,
    outer_rows: OuterRows,
) -> BatchStream:
    """Return the output of the physical plan of `operators`, with `source` as its input."""
    return _connect_operators(
        execution, _plan_sequence(execution.prepared, operators), source, outer_rows
    )


def _plan_sequence(prepared: PreparedPlan, operators: ops.OperatorSequence) -> PhysicalPlan:
    if len(operators) > MAX_OPERATORS and _count_row_groups(prepared, operators) > MAX_OPERATORS:
        raise UnsupportedFeatureError(
            f"a query of more than {MAX_OPERATORS:,} operators (got {len(operators):,}): split "
            "it, or UNWIND a list of parameters"
        )
    return prepared.plan_sequence(operators)


def _count_row_groups(prepared: PreparedPlan, operators: ops.OperatorSequence) -> int:
    count = 0
    while operators:
        count, operators = count + 1, operators[len(prepared.take_row_group(operators)) :]
    return count


def _connect_operators(
    execution: ExecutionContext, plan: PhysicalPlan, source: BatchStream, outer_rows: OuterRows
) -> BatchStream:
    """Return the output of `plan` for `source`. No operator runs until that output is read."""
    for operator in plan:
        batches = _STREAM_FUNCTIONS[type(operator)](execution, operator, source, outer_rows)
        if execution.profile and type(operator) is not AdaptivePlan:
            batches = execution.profile.measure_batches(operator, batches)
        source = BatchStream(batches, source)
    return source


async def _start_plan(
    execution: ExecutionContext, plan: PhysicalPlan, batch: InputBatch, outer_rows: OuterRows
) -> BatchStream:
    """Return the output of `plan` for `batch`. Only a leading guard runs before it is read."""
    first, profile = plan[0], execution.profile
    if isinstance(first, Choose):
        batches = await _GUARDS[type(first.guard)](execution, first.guard, batch, outer_rows)
        remaining = first.primary if batches else first.fallback
        if profile:
            profile.choices.setdefault(first, remaining)
        if not batches:
            return await _start_plan(execution, remaining, batch, outer_rows)
        operator = first.guard
    elif isinstance(first, SqlFragment):
        batches = sql_fragment.stream_fragment(execution, first, batch)
        operator, remaining = first, plan[1:]
    else:
        return _connect_operators(execution, plan, BatchStream.from_rows(batch.rows), outer_rows)
    if profile and isinstance(operator, PhysicalOperator):
        batches = profile.measure_batches(operator, batches)
    return _connect_operators(execution, remaining, BatchStream(batches), outer_rows)


def _stream_row_operator(
    execution: ExecutionContext,
    row_operator: RowOperator,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    group = row_operator.operators
    if filters := [operator for operator in group if type(operator) is ops.Filter]:
        return relational_operators.filter_rows(execution, filters, source)
    if binds := [operator for operator in group if type(operator) is ops.Bind]:
        return relational_operators.bind_variables(execution, binds, source)
    (operator,) = group
    if type(operator) in _WRITE_OPERATORS and execution.prepared.get_cached_analysis(
        ops.has_writes, operator
    ):
        return _stream_write_operator(execution, operator, source)
    return _ROW_OPERATORS[type(operator)](execution, operator, source, outer_rows)


async def _stream_write_operator(
    execution: ExecutionContext, operator: ops.LogicalOperator, source: BatchStream
) -> Batches:
    """Consume all of `source` before `operator` writes, and finish its writes before any output.

    A clause therefore sees all writes of earlier clauses and none of later ones.
    """
    rows = await _WRITE_OPERATORS[type(operator)](execution, operator, await source.collect_rows())
    async for batch in iter_batches(rows):
        yield batch


async def _stream_choice(
    execution: ExecutionContext,
    choose: Choose[PlanOperator],
    source: BatchStream,
    outer_rows: OuterRows,
) -> MixedBatches:
    batch = InputBatch(execution, await source.collect_rows())
    async with await _start_plan(execution, (choose,), batch, outer_rows) as stream:
        async for output in stream.batches:
            yield output


async def _stream_adaptive_plan(
    execution: ExecutionContext, adaptive: AdaptivePlan, source: BatchStream, outer_rows: OuterRows
) -> MixedBatches:
    """Specialize `adaptive` once if `source` has a single row, and otherwise for each batch."""
    prefetched = [first] if (first := await anext(source, None)) else []
    is_single_row = first is not None and len(first) == len(outer_rows) == 1
    if is_single_row and (second := await anext(source, None)):
        prefetched.append(second)
        is_single_row = False
    if is_single_row:
        batch = InputBatch(execution, prefetched[0])
        stream = await _start_plan(
            execution, await batch.specialize_plan(adaptive), batch, outer_rows
        )
    elif (
        first
        and len(outer_rows) > 1
        and await hash_join.should_run_per_outer_row(execution, adaptive.operators, first)
    ):
        stream = BatchStream(
            _stream_per_outer_row(
                execution, adaptive, first + await source.collect_rows(), outer_rows
            )
        )
    else:
        per_batch, remaining = execution.prepared.plan_for_batches(adaptive)
        if execution.profile and remaining:
            execution.profile.choices.setdefault(adaptive, (per_batch, *remaining))
        batches = _stream_per_batch(execution, per_batch, prefetched, source, outer_rows)
        stream = _connect_operators(execution, remaining, BatchStream(batches, source), outer_rows)
    async with stream:
        async for output in stream.batches:
            yield output


async def _stream_per_outer_row(
    execution: ExecutionContext,
    adaptive: AdaptivePlan,
    input_rows: Batch,
    outer_rows: OuterRows,
) -> Batches:
    """Run `adaptive` separately for each outer row, so that its LIMIT can be pushed down."""
    groups: list[Batch] = [[] for _ in outer_rows]
    for row in input_rows:
        groups[row[OUTER_INDEX]].append(row | {OUTER_INDEX: 0})
    for outer_row, group in zip(outer_rows, groups, strict=True):
        async with _connect_operators(
            execution, (adaptive,), BatchStream.from_rows(group), [outer_row | {OUTER_INDEX: 0}]
        ) as stream:
            async for batch in stream:
                yield [row | {OUTER_INDEX: outer_row[OUTER_INDEX]} for row in batch]


async def _stream_per_batch(
    execution: ExecutionContext,
    adaptive: AdaptivePlan,
    prefetched: list[Batch],
    source: BatchStream,
    outer_rows: OuterRows,
) -> MixedBatches:
    while rows := prefetched.pop(0) if prefetched else await anext(source, None):
        batch = InputBatch(execution, rows)
        plan = await batch.specialize_plan(adaptive)
        async with await _start_plan(execution, plan, batch, outer_rows) as stream:
            async for output in stream.batches:
                yield output


_STREAM_FUNCTIONS: Mapping[
    type, Callable[[ExecutionContext, Any, BatchStream, OuterRows], MixedBatches]
] = {RowOperator: _stream_row_operator, AdaptivePlan: _stream_adaptive_plan, Choose: _stream_choice}
