"""Execute a plan and return its records."""

import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing

from boltproxy.counters import Counters
from boltproxy.executor import pipeline
from boltproxy.executor.context import BATCH_ROWS, ColumnBatch, ExecutionContext
from boltproxy.executor.csv.url_reader import UrlReader
from boltproxy.executor.prepared_plan import PreparedPlan
from boltproxy.executor.procedure import Procedure, ProcedureContext
from boltproxy.executor.row.expressions import EvaluationEnvironment
from boltproxy.executor.writes.inner_transactions import refresh_entities
from boltproxy.executor.writes.write_retry import run_with_retry
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.values import Value
from boltproxy.values.temporal import Clock

Records = Sequence[Sequence[Value]]


def create_execution(
    prepared: PreparedPlan,
    transaction: GraphTransaction,
    parameters: Mapping[str, Value],
    procedures: Mapping[str, Procedure],
    context: ProcedureContext,
    url_reader: UrlReader,
) -> ExecutionContext:
    prepared.execution_count += 1
    environment = EvaluationEnvironment(
        parameters, Clock(transaction.start_time_ns, time.time_ns())
    )
    return ExecutionContext(
        prepared, transaction, environment, procedures, context, url_reader, pipeline.build_pipeline
    )


def execute_query(execution: ExecutionContext) -> AsyncGenerator[Records]:
    """Return non-empty batches of records. A read streams; a write finishes before the first."""
    plan = execution.prepared.plan
    if plan.writes or plan.in_transactions:
        return _write_then_stream(execution)
    return stream_records(execution)


async def stream_records(execution: ExecutionContext) -> AsyncGenerator[Records]:
    """Yield the plan's records without retry or flush, as a nested query requires."""
    results = execution.prepared.plan.results
    async with await pipeline.start_query(execution) as stream:
        async for batch in stream.batches:
            if results:
                yield (
                    batch.to_records(results)
                    if isinstance(batch, ColumnBatch)
                    else [[row[name] for name in results] for row in batch]
                )


async def execute_autonomous_write(execution: ExecutionContext) -> Counters:
    """Execute the plan only for its writes, and return its counters.

    Entities in the parameters come from another transaction, so they are reloaded first.
    """
    original_parameters = dict(execution.environment.parameters)

    async def run_writes() -> None:
        (parameters,) = await refresh_entities(execution, [original_parameters])
        execution.environment = EvaluationEnvironment(parameters, execution.environment.clock)
        async with aclosing(stream_records(execution)) as batches:
            async for _ in batches:
                pass

    counters = (await execution.transaction.get_writer()).start_query()
    await run_with_retry(execution, execution.prepared.plan.root, run_writes)
    return counters


async def _write_then_stream(execution: ExecutionContext) -> AsyncGenerator[Records]:
    async def run_writes() -> Records:
        async with aclosing(stream_records(execution)) as batches:
            return [record async for batch in batches for record in batch]

    plan, transaction = execution.prepared.plan, execution.transaction
    if plan.in_transactions:
        buffered = await run_writes()
    else:
        (await transaction.get_writer()).start_query()
        buffered = await run_with_retry(execution, plan.root, run_writes)
    if writer := transaction.writer:
        await writer.flush()
        execution.counters.add(writer.counters)
    for start in range(0, len(buffered), BATCH_ROWS):
        yield buffered[start : start + BATCH_ROWS]
