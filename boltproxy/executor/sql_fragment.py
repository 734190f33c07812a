"""Execute a SQL fragment: send its statement and read the result as column batches."""

from contextlib import nullcontext

from boltproxy.executor.context import ColumnBatch, ExecutionContext, MixedBatches, OuterRows
from boltproxy.executor.input_batch import InputBatch
from boltproxy.planner.physical.operators import SqlFragment
from boltproxy.planner.sql.fragments import SqlStatement
from boltproxy.postgres.connection import PostgresError, ResultStream
from boltproxy.store.sources.encoding import decode_values

_DATA_EXCEPTION_CLASS = "22"


async def stream_fragment(
    execution: ExecutionContext,
    fragment: SqlFragment,
    batch: InputBatch,
    started: ResultStream | None = None,
) -> MixedBatches:
    """Yield the result of `fragment` for `batch`, from `started` if it has been sent already."""
    statement = fragment.statement
    stream = started or await _send_statement(execution, statement, batch)
    try:
        while not stream.is_finished and (result_set := await stream.fetch_batch()) is not None:
            yield ColumnBatch(
                statement.read_columns(result_set, execution.entity_tracker),
                batch.rows,
                decode_values(result_set.columns[0])
                if statement.is_batched
                else [0] * len(result_set),
            )
            await execution.yield_if_due()
    finally:
        if not stream.is_finished:
            await stream.close()


async def try_speculative_fragment(
    execution: ExecutionContext, fragment: SqlFragment, batch: InputBatch, outer_rows: OuterRows
) -> MixedBatches | None:
    """Return the result of `fragment`, or None if a type speculation of the plan has failed.

    In a transaction block, a savepoint keeps that failure from aborting the transaction.
    """
    if execution.prepared.is_deoptimized:
        return None
    transaction = execution.transaction
    connection = await transaction.get_connection() if transaction.has_written else None
    try:
        with connection.use_savepoint("speculation") if connection else nullcontext():
            stream = await _send_statement(execution, fragment.statement, batch)
    except PostgresError as error:
        if not error.sqlstate.startswith(_DATA_EXCEPTION_CLASS):
            raise
        execution.prepared.is_deoptimized = True
        return None
    return stream_fragment(execution, fragment, batch, stream)


async def _send_statement(
    execution: ExecutionContext, statement: SqlStatement, batch: InputBatch
) -> ResultStream:
    parameters = statement.encode_parameters(batch.get_values, len(batch.rows))
    stream = await execution.transaction.stream_sql(statement.sql, parameters)
    execution.reset_yield_deadline()
    return stream
