"""One execution of a plan: it chains the operators and evaluates their expressions.

A subquery runs once for a whole batch of outer rows. Each row stores the index of its outer row
under `OUTER_INDEX`; aggregation, sorting and slicing are partitioned by that index.
"""

import time
from collections.abc import AsyncGenerator, Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import msgspec
import trio

from boltproxy.cache.manager import GraphSnapshot
from boltproxy.concurrency.watchdog import TimeSliceExceededError, map_computation, run_in_thread
from boltproxy.counters import Counters
from boltproxy.cypher import ast
from boltproxy.executor.csv.url_reader import UrlReader
from boltproxy.executor.prepared_plan import PreparedPlan
from boltproxy.executor.procedure import Procedure, ProcedureContext
from boltproxy.executor.profile import QueryProfile
from boltproxy.executor.row.expressions import (
    EvaluationEnvironment,
    Row,
    SubqueryPendingError,
    SubqueryRequest,
)
from boltproxy.executor.writes.subquery_batching import ConflictDetector
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.required_properties import FULL_ENTITY, RequirementSet
from boltproxy.planner.sql.result_columns import EntityTracker, build_fetch_statement
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.values import Value

OUTER_INDEX = "@outer_index"
BATCH_ROWS = 10_000

Batch = list[Row]  # never empty when passed between operators
Batches = AsyncGenerator[Batch]
OuterRows = list[Row]

_YIELD_INTERVAL_SECONDS = 0.002


class ColumnBatch(msgspec.Struct):
    """Output rows as one list per variable. Each extends the input row at its `input_indexes`."""

    columns: dict[str, list[Value]]
    input_rows: Batch
    input_indexes: list[int]

    def __len__(self) -> int:
        return len(self.input_indexes)

    def to_rows(self) -> Batch:
        rows = [self.input_rows[index].copy() for index in self.input_indexes]
        for name, values in self.columns.items():
            for row, value in zip(rows, values, strict=True):
                row[name] = value
        return rows

    def to_records(self, names: Iterable[str]) -> list[tuple[Value, ...]]:
        columns = [
            self.columns.get(name) or [self.input_rows[index][name] for index in self.input_indexes]
            for name in names
        ]
        return list(zip(*columns, strict=True))


MixedBatches = AsyncGenerator[Batch | ColumnBatch]


class BatchStream:
    """An operator's output. Closing it also closes all upstream streams.

    Iterating it yields rows. A consumer that also accepts columns iterates `batches` instead.
    """

    __slots__ = ("_source", "batches")

    def __init__(self, batches: MixedBatches, source: BatchStream | None = None) -> None:
        self.batches = batches
        self._source = source

    @classmethod
    def from_rows(cls, rows: list[Row]) -> BatchStream:
        return cls(iter_batches(rows))

    def __aiter__(self) -> BatchStream:
        return self

    async def __anext__(self) -> Batch:
        batch = await anext(self.batches)
        return batch.to_rows() if isinstance(batch, ColumnBatch) else batch

    async def __aenter__(self) -> BatchStream:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def collect_rows(self) -> list[Row]:
        async with self:
            return [row async for batch in self for row in batch]

    async def aclose(self) -> None:
        source, self._source = self._source, None  # so each is closed only once
        try:
            await self.batches.aclose()
        finally:
            if source:
                await source.aclose()


async def iter_batches(rows: list[Row]) -> Batches:
    for start in range(0, len(rows), BATCH_ROWS):
        yield rows[start : start + BATCH_ROWS]


@dataclass(slots=True, eq=False)
class ExecutionContext:
    """The state of one execution of a `PreparedPlan`."""

    prepared: PreparedPlan
    transaction: GraphTransaction
    environment: EvaluationEnvironment
    procedures: Mapping[str, Procedure]
    procedure_context: ProcedureContext
    url_reader: UrlReader
    # `pipeline.build_pipeline`, whose module imports this one.
    build_pipeline: Callable[
        [ExecutionContext, ops.OperatorSequence, BatchStream, OuterRows], BatchStream
    ]
    counters: Counters = field(default_factory=Counters)  # of the committed inner transactions
    can_batch_subqueries: bool = False  # true only where a conflict can be rolled back
    conflict_detector: ConflictDetector | None = None
    profile: QueryProfile | None = None
    _last_yield_time: float = field(default_factory=time.monotonic)

    @property
    def entity_tracker(self) -> EntityTracker:
        writer = self.transaction.writer
        return writer.track_entity if writer and self.prepared.plan.writes else None

    async def acquire_snapshot(self) -> GraphSnapshot | None:
        """Return access to the shared caches, or None if the query must read by SQL."""
        return (
            await self.procedure_context.cache.acquire_snapshot(self.transaction)
            if self.prepared.pushdown
            else None
        )

    def stream_subquery(self, operators: ops.OperatorSequence, rows: Iterable[Row]) -> BatchStream:
        """Stream the output of `operators` with `rows` as the outer rows. `rows` is not empty."""
        outer_rows = [row | {OUTER_INDEX: outer_index} for outer_index, row in enumerate(rows)]
        return self.build_pipeline(self, operators, BatchStream.from_rows(outer_rows), outer_rows)

    async def collect_subquery(
        self, operators: ops.OperatorSequence, rows: list[Row]
    ) -> list[list[Row]]:
        """Return the output rows of `operators` for each of `rows`."""
        results: list[list[Row]] = [[] for _ in rows]
        if rows:
            async with self.stream_subquery(operators, rows) as stream:
                async for batch in stream:
                    for row in batch:
                        outer_index = row[OUTER_INDEX]
                        row[OUTER_INDEX] = rows[outer_index][OUTER_INDEX]
                        results[outer_index].append(row)
        return results

    async def evaluate_expression(self, expression: ast.Expression, rows: list[Row]) -> list[Value]:
        closure, has_subquery, is_constant_time = self.prepared.get_compiled_expression(expression)
        environment = self.environment
        if is_constant_time:
            return [closure(row, environment) for row in rows]
        await self.yield_if_due()
        if not has_subquery:
            return await map_computation(lambda row: closure(row, environment), rows)
        values: list[Value] = [None] * len(rows)
        pending: dict[int, dict[Hashable, Value]] = {index: {} for index in range(len(rows))}

        def try_evaluate_row(index: int) -> bool:
            environment.results = pending[index]
            try:
                values[index] = closure(rows[index], environment)
            except SubqueryPendingError:
                return False
            return True

        while indexes := list(pending):
            requests = environment.requests = []
            for index in compress(indexes, await map_computation(try_evaluate_row, indexes)):
                del pending[index]
            await self._resolve_subqueries(requests)
        return values

    async def evaluate_row(self, expression: ast.Expression, row: Row) -> Value:
        return (await self.evaluate_expression(expression, [row]))[0]

    async def run_with_subqueries(self, evaluate: Callable[[], None]) -> None:
        """Call `evaluate` for one row, repeating it until its subquery requests are resolved."""
        results: dict[Hashable, Value] = {}
        while True:
            self.environment.results = results
            requests = self.environment.requests = []
            try:
                try:
                    return evaluate()
                except TimeSliceExceededError:
                    return await run_in_thread(evaluate)
            except SubqueryPendingError:
                await self._resolve_subqueries(requests)

    async def load_entities(
        self,
        sql_type: SqlType,
        ids: Iterable[int],
        properties: RequirementSet = FULL_ENTITY,
        *,
        untracked: bool = False,
    ) -> dict[int, Any]:
        """Return the existing entities among `ids`, by id.

        With `untracked`, they are copies that the writer does not track.
        """
        if not (distinct_ids := set(ids)):
            return {}
        sql, decode = build_fetch_statement(self.prepared.tables, sql_type, properties)
        connection = await self.transaction.get_connection()
        result_set = await connection.execute(sql, [format_integer_array(distinct_ids)])
        return {
            entity.id: entity
            for entity in decode(result_set.columns, None if untracked else self.entity_tracker)
        }

    async def yield_if_due(self) -> None:
        """Yield to the event loop if due, so that other tasks and cancellation can run."""
        if time.monotonic() - self._last_yield_time > _YIELD_INTERVAL_SECONDS:
            await trio.lowlevel.checkpoint()
            self.reset_yield_deadline()

    def reset_yield_deadline(self) -> None:
        """Restart the yield interval, after the caller has awaited I/O or a checkpoint."""
        self._last_yield_time = time.monotonic()

    async def _resolve_subqueries(self, requests: list[SubqueryRequest]) -> None:
        by_subquery: dict[int, list[SubqueryRequest]] = {}
        for request in requests:
            by_subquery.setdefault(id(request.nested), []).append(request)
        for group in by_subquery.values():
            results = await self._execute_subquery(
                group[0].nested, [request.row for request in group]
            )
            for request, result in zip(group, results, strict=True):
                request.results[request.key] = result

    async def _execute_subquery(
        self, nested: ops.SubqueryExpression, rows: list[Row]
    ) -> list[Value]:
        if nested.result:
            name = nested.result.name
            lists = [
                [row[name] for row in result_rows]
                for result_rows in await self.collect_subquery(nested.operators, rows)
            ]
            return (
                lists
                if nested.kind == "COLLECT"
                else [next(iter(values), None) for values in lists]
            )
        counts = [0] * len(rows)
        async with self.stream_subquery(
            self.prepared.get_cached_analysis(self.prepared.get_subquery_operators, nested), rows
        ) as stream:
            async for batch in stream:
                for row in batch:
                    counts[row[OUTER_INDEX]] += 1
                if nested.kind == "EXISTS" and all(counts):
                    break
        return list(map(bool, counts)) if nested.kind == "EXISTS" else list(counts)


type OperatorFunction[S: ops.LogicalOperator] = Callable[
    [ExecutionContext, S, BatchStream, OuterRows], Batches
]
