"""CALL ... IN TRANSACTIONS: commit a subquery's writes after each chunk of rows.

No earlier clause has written, so the inner transactions run sequentially on the query's own
connection.
"""

from collections.abc import AsyncIterator
from itertools import count

from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.executor.context import (
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
    iter_batches,
)
from boltproxy.executor.row.expressions import Row
from boltproxy.executor.row.subqueries import apply_writing_subquery
from boltproxy.executor.writes.batch_evaluation import is_entity_free
from boltproxy.executor.writes.write_retry import run_with_retry
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.required_properties import (
    FULL_ENTITY,
    EntityFetchLevel,
    RequirementSet,
    list_dereferenced_variables,
)
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.postgres.errors import CommitOutcomeUnknownError
from boltproxy.values import Entity, Node, Relationship, Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.graph import map_entities
from boltproxy.values.map_columns import iter_map_values

_transaction_numbers = count(1)


async def execute_in_transactions(
    execution: ExecutionContext,
    operator: ops.InTransactions,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    chunk_size = await execution.evaluate_row(operator.size, outer_rows[0])
    if type(chunk_size) is not int or chunk_size < 1:
        raise CypherArgumentError(
            f"OF ... ROWS must be a positive integer, not {describe_value(chunk_size)}"
        )
    plan, transaction = execution.prepared.plan, execution.transaction
    is_output_used = bool(plan.results) or operator is not plan.root.operators[-1]
    results: list[Row] = []
    is_stopped = False
    async for rows in _iter_chunks(
        BatchStream.from_rows(await source.collect_rows()) if operator.after_reads else source,
        chunk_size,
    ):
        output_rows = (
            [row | dict.fromkeys(operator.call.names) for row in rows] if is_output_used else []
        )
        status: dict[str, Value] = {
            "started": not is_stopped,
            "committed": False,
            "transactionId": None
            if is_stopped
            else f"inner-transaction-{next(_transaction_numbers)}",
            "errorMessage": None,
        }
        if not is_stopped:
            try:
                output_rows = await _commit_chunk(execution, operator.call, rows, is_output_used)
                status["committed"] = True
            except StatusError as error:
                if operator.on_error == "FAIL" or isinstance(error, CommitOutcomeUnknownError):
                    raise
                await transaction.rollback()
                status["errorMessage"] = error.message
                is_stopped = operator.on_error == "BREAK"
        if is_output_used:
            results += (
                (row | {operator.status: status} for row in output_rows)
                if operator.status
                else output_rows
            )
    if results:
        await transaction.get_writer()
    async for batch in iter_batches(await refresh_entities(execution, results)):
        yield batch


async def _iter_chunks(source: BatchStream, chunk_size: int) -> AsyncIterator[list[Row]]:
    rows: list[Row] = []
    async for batch in source:
        rows += batch
        full_chunk_rows = len(rows) - len(rows) % chunk_size
        for start in range(0, full_chunk_rows, chunk_size):
            yield rows[start : start + chunk_size]
        del rows[:full_chunk_rows]
    if rows:
        yield rows


async def _commit_chunk(
    execution: ExecutionContext, call: ops.Apply, rows: list[Row], is_output_used: bool
) -> list[Row]:
    async def write_chunk() -> list[Row]:
        return await apply_writing_subquery(
            execution, call, await refresh_entities(execution, rows, properties)
        )

    read_values = [
        row.get(name)
        for name in execution.prepared.get_cached_analysis(list_dereferenced_variables, call)
        for row in rows
    ]
    needs_only_ids = not is_output_used and is_entity_free(read_values, len(rows))
    properties = frozenset({EntityFetchLevel.IDENTITY}) if needs_only_ids else FULL_ENTITY
    writer = await execution.transaction.get_writer()
    results = await run_with_retry(execution, call, write_chunk)
    await execution.transaction.commit()
    execution.counters.add(writer.counters)
    return results


async def refresh_entities(
    execution: ExecutionContext, rows: list[Row], properties: RequirementSet = FULL_ENTITY
) -> list[Row]:
    """Return copies of `rows` with their entities reloaded, including others' committed changes."""
    if is_entity_free(list(iter_map_values(rows)), len(rows)):
        return list(map(dict.copy, rows))
    ids: dict[type, set[int]] = {Node: set(), Relationship: set()}

    def record_id(entity: Entity) -> Entity:
        ids[type(entity)].add(entity.id)
        return entity

    copies: list[Row] = map_entities(rows, record_id)
    if not any(ids.values()):
        return copies
    loaded = {
        Node: await execution.load_entities(SqlType.NODE, ids[Node], properties),
        Relationship: await execution.load_entities(
            SqlType.RELATIONSHIP, ids[Relationship], properties
        ),
    }

    def get_current(entity: Entity) -> Entity:
        current_entity: Entity = loaded[type(entity)].get(entity.id, entity)
        current_entity.deleted = entity.id not in loaded[type(entity)]
        return current_entity

    return map_entities(copies, get_current)  # type: ignore[no-any-return]
