"""The operator that calls a procedure for each row."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from functools import partial
from typing import Any

from boltproxy.cypher.signatures import Field, ProcedureSignature
from boltproxy.errors import CypherTypeError
from boltproxy.executor.context import (
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
)
from boltproxy.executor.procedure import ProcedureRows, SearchRequirements
from boltproxy.executor.row.expressions import Row
from boltproxy.executor.writes.subquery_batching import INVOCATION
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.required_properties import (
    FULL_ENTITY,
    EntityFetchLevel,
    get_item_requirements,
)
from boltproxy.planner.sql.result_columns import EntityTracker, create_stubs
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.values import Value
from boltproxy.values.arithmetic import truncate_to_integer
from boltproxy.values.formatting import describe_value
from boltproxy.values.graph import map_entities
from boltproxy.values.types import FLOAT, INTEGER, PATH, get_python_types


async def call_procedure(
    execution: ExecutionContext,
    operator: ops.CallProcedure,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    async for batch in source:
        async with aclosing(_invoke_procedure(execution, operator, batch)) as pages:
            async for page in pages:
                if page:
                    yield page


async def call_writing_procedure(
    execution: ExecutionContext, operator: ops.CallProcedure, rows: list[Row]
) -> list[Row]:
    return [row async for page in _invoke_procedure(execution, operator, rows) for row in page]


async def _invoke_procedure(
    execution: ExecutionContext, operator: ops.CallProcedure, rows: list[Row]
) -> Batches:
    procedure = execution.procedures[operator.procedure]
    signature = procedure.signature
    outputs = [output.name for output in signature.outputs]
    yields = [(name, outputs.index(column)) for column, name in operator.yields]
    columns = [
        [
            _coerce_argument(signature, parameter, value)
            for value in await execution.evaluate_expression(argument, rows)
        ]
        for parameter, argument in zip(signature.parameters, operator.arguments, strict=True)
    ]
    if detector := execution.conflict_detector:
        for row, entity, key in zip(rows, *columns[:2], strict=True):
            detector.check_write(operator, row[INVOCATION], entity, key, changed=True)
    context = execution.procedure_context
    results: Any = []
    if signature.ranked_by:
        requirements = await _get_search_requirements(
            execution, operator, signature.ranked_by, rows[0]
        )
        results = await procedure.body(context, requirements, *columns)
    elif procedure.batched:
        fetch = (
            [partial(_fetch_entities, execution, operator, signature)] if procedure.fetches else []
        )
        results = await procedure.body(context, *fetch, *columns) if rows else []
    else:
        for _, *arguments in zip(rows, *columns, strict=True):
            results.append(await procedure.body(context, *arguments))
            await execution.yield_if_due()
    if not outputs:
        yield rows
    elif isinstance(results, AsyncGenerator):
        async with aclosing(results):
            async for page in results:
                yield _join_results(rows, page, yields, execution.entity_tracker)
    else:
        yield _join_results(rows, results, yields, execution.entity_tracker)


async def _get_search_requirements(
    execution: ExecutionContext, operator: ops.CallProcedure, score_column: str, row: Row
) -> SearchRequirements:
    plan = execution.prepared.plan
    entity_variables = (name for column, name in operator.yields if column != score_column)
    properties = frozenset().union(*map(plan.required.get_fetch_set, entity_variables))
    counts = [await execution.evaluate_row(count, row) for count in operator.limit_terms]
    return SearchRequirements(
        FULL_ENTITY if plan.writes else properties, sum(counts) if counts else None
    )


async def _fetch_entities(
    execution: ExecutionContext,
    operator: ops.CallProcedure,
    signature: ProcedureSignature,
    output: str,
    sql_type: SqlType,
    ids: Iterable[int],
) -> dict[int, Any]:
    plan = execution.prepared.plan
    if plan.writes:
        return await execution.load_entities(sql_type, ids)
    names = (name for column, name in operator.yields if column == output)
    properties = {required for name in names for required in plan.required.get_requirements(name)}
    (output_type,) = (field.type for field in signature.outputs if field.name == output)
    if output_type == PATH:
        properties = get_item_requirements(
            properties, "nodes" if sql_type is SqlType.NODE else "relationships"
        )
    elif output_type.name == "LIST":
        properties = get_item_requirements(properties)
    if properties <= {EntityFetchLevel.IDENTITY}:
        return {stub.id: stub for stub in create_stubs(sql_type, list(set(ids)))}
    return await execution.load_entities(sql_type, ids, frozenset(properties))


def _join_results(
    rows: list[Row],
    results: Iterable[ProcedureRows],
    yields: list[tuple[str, int]],
    track: EntityTracker,
) -> list[Row]:
    return [
        row
        | {
            name: map_entities(record[index], track) if track else record[index]
            for name, index in yields
        }
        for row, records in zip(rows, results, strict=True)
        for record in records
    ]


def _coerce_argument(signature: ProcedureSignature, parameter: Field, value: Value) -> Value:
    if value is None or type(value) in get_python_types(parameter.type):
        return value
    if type(value) is int and parameter.type == FLOAT:
        return float(value)
    if type(value) is float and parameter.type == INTEGER:
        return truncate_to_integer(value)
    raise CypherTypeError(
        f"Invalid argument `{parameter.name}` of {signature.name}: "
        f"expected {parameter.type}, but got {describe_value(value)}"
    )
