"""Relational operators: filter, bind, unwind, aggregate, sort and slice."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from boltproxy.concurrency.watchdog import map_computation, run_computation_once
from boltproxy.cypher import ast, functions
from boltproxy.cypher.functions.lists import build_lazy_range
from boltproxy.errors import (
    CypherArgumentError,
    CypherArithmeticError,
    CypherTypeError,
    StatusError,
)
from boltproxy.executor.context import (
    BATCH_ROWS,
    OUTER_INDEX,
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
    iter_batches,
)
from boltproxy.executor.row.expressions import Row, to_item_list
from boltproxy.executor.row.graph_expressions import filter_unseen_values
from boltproxy.planner.logical import operators as ops
from boltproxy.values import Value
from boltproxy.values.comparison import can_compare_natively, get_group_key, get_sort_key
from boltproxy.values.operators import to_predicate

_UNWIND_CHUNK_ROWS = 1000


async def filter_rows(
    execution: ExecutionContext, filters: list[ops.Filter], source: BatchStream
) -> Batches:
    """Apply `filters`. As with AND, an error is suppressed if a later filter drops the row."""
    async for batch in source:
        failed: list[ops.Filter] = []
        for operator in filters:
            try:
                batch = await _apply_filter(execution, operator, batch)
            except StatusError:
                if operator is filters[-1] and not failed:
                    raise
                failed.append(operator)
        for operator in failed:
            batch = await _apply_filter(execution, operator, batch)
        if batch:
            yield batch


async def _apply_filter(
    execution: ExecutionContext, operator: ops.Filter, rows: list[Row]
) -> list[Row]:
    outcomes = await execution.evaluate_expression(operator.condition, rows)
    return [
        row
        for row, outcome in zip(rows, outcomes, strict=True)
        if outcome is True or to_predicate(outcome)
    ]


async def assign_variables(
    execution: ExecutionContext, binds: Iterable[ops.Bind], rows: list[Row]
) -> None:
    """Evaluate `binds` in order and assign their values to `rows` in place."""
    for operator in binds:
        name, values = operator.name, await execution.evaluate_expression(operator.value, rows)
        for row, value in zip(rows, values, strict=True):
            row[name] = value


async def bind_variables(
    execution: ExecutionContext, binds: list[ops.Bind], source: BatchStream
) -> Batches:
    """Apply `binds`. A failing batch is bisected, so rows before the failing one are output."""
    async for batch in source:
        pending = [batch]
        while pending:
            rows = pending.pop()
            try:
                await assign_variables(execution, binds, rows)
            except CypherArgumentError, CypherArithmeticError, CypherTypeError:
                if len(rows) == 1:
                    raise
                pending += rows[len(rows) // 2 :], rows[: len(rows) // 2]
            else:
                yield rows


async def unwind_lists(
    execution: ExecutionContext, operator: ops.Unwind, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    name = operator.name
    async for batch in source:
        unwound: list[Row] = []
        for row, items in zip(
            batch, await _evaluate_unwind_source(execution, operator.source, batch), strict=True
        ):
            while chunk := [row | {name: item} for item in islice(items, _UNWIND_CHUNK_ROWS)]:
                unwound += chunk
                if len(unwound) >= BATCH_ROWS:
                    yield unwound
                    unwound = []
                await execution.yield_if_due()
        if unwound:
            yield unwound


async def _evaluate_unwind_source(
    execution: ExecutionContext, source: ast.Expression, rows: list[Row]
) -> Iterator[Iterator[Value]]:
    if isinstance(source, ast.FunctionCall) and source.name.text.lower() == "range":
        bounds = [
            await execution.evaluate_expression(argument, rows) for argument in source.arguments
        ]
        if all(type(bound) is int for column in bounds for bound in column):
            return map(iter, map(build_lazy_range, *bounds, strict=True))
    return map(iter, map(to_item_list, await execution.evaluate_expression(source, rows)))


@dataclass(slots=True)
class _AggregateState:
    """The state of one aggregation for one group."""

    accumulator: Any
    seen: set[object] | None

    @classmethod
    def from_aggregation(cls, aggregation: ops.Aggregation) -> _AggregateState:
        accumulator = functions.get_overloads(aggregation.function)[0].body()
        return cls(accumulator, set() if aggregation.distinct else None)

    def add_arguments(self, arguments: list[list[Value]], row_indexes: list[int]) -> None:
        values = row_indexes
        if arguments:
            column = arguments[0]
            values = [value for index in row_indexes if (value := column[index]) is not None]
        if self.seen is not None:
            values = filter_unseen_values(values, self.seen)
        if values:
            self.accumulator.add_values(values, *(extra[row_indexes[0]] for extra in arguments[1:]))


async def aggregate_rows(
    execution: ExecutionContext, operator: ops.Aggregate, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    names = [OUTER_INDEX, *(key.name for key in operator.keys)]
    groups: dict[Hashable, tuple[Row, list[_AggregateState]]] = {}
    key_numbers: dict[Hashable, int] = {}

    def create_group(key: Hashable, row: Row) -> Row:
        output_row = outer_rows[row[OUTER_INDEX]] | {name: row[name] for name in names}
        groups[key] = output_row, list(map(_AggregateState.from_aggregation, operator.aggregations))
        return output_row

    def add_batch(
        position: int, arguments: list[list[Value]], row_indexes: dict[Hashable, list[int]]
    ) -> None:
        for group, indexes in row_indexes.items():
            groups[group][1][position].add_arguments(arguments, indexes)

    if not operator.keys:
        for outer_index in range(len(outer_rows)):
            create_group((get_group_key(outer_index),), {OUTER_INDEX: outer_index})
    async for batch in source:
        await execution.yield_if_due()
        row_indexes: dict[Hashable, list[int]] = {}
        columns = [
            await _compute_group_keys([row[name] for row in batch], key_numbers) for name in names
        ]
        for index, key in enumerate(zip(*columns, strict=True)):
            row_indexes.setdefault(key, []).append(index)
        new_groups = [
            create_group(key, batch[indexes[0]])
            for key, indexes in row_indexes.items()
            if key not in groups
        ]
        if new_groups and not operator.aggregations:
            yield new_groups
        await execution.yield_if_due()
        for position, aggregation in enumerate(operator.aggregations):
            arguments = [
                await execution.evaluate_expression(argument, batch)
                for argument in aggregation.arguments
            ]
            accumulate = partial(add_batch, position, arguments, row_indexes)
            await run_computation_once(accumulate, inputs=arguments)
    if operator.aggregations and groups:
        for row, states in groups.values():
            for aggregation, state in zip(operator.aggregations, states, strict=True):
                row[aggregation.name] = state.accumulator.get_result()
        async for batch in iter_batches([row for row, _ in groups.values()]):
            yield batch


async def _compute_group_keys(
    values: list[Value], key_numbers: dict[Hashable, int]
) -> list[Hashable]:
    """Return the group key of each of `values`.

    Many rows may share one long list, so each container is hashed once and interned in
    `key_numbers`.
    """
    containers = {id(value): value for value in values if type(value) in (list, bytes, dict)}
    if not containers:
        return await map_computation(get_group_key, values)
    keys = await map_computation(get_group_key, list(containers.values()))
    interned = {
        object_id: (list, key_numbers.setdefault(key, len(key_numbers)))
        for object_id, key in zip(containers, keys, strict=True)
    }
    return [interned.get(id(value)) or get_group_key(value) for value in values]


async def sort_rows(
    execution: ExecutionContext, operator: ops.Sort, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    limit = None
    if operator.limit_terms and len(outer_rows) == 1:
        limit = sum(
            [await execution.evaluate_row(count, outer_rows[0]) for count in operator.limit_terms]
        )
    entries: list[tuple[Value, ...]] = []  # each row's sort keys, followed by the row

    async def sort_entries() -> None:
        for position, item in reversed(list(enumerate(operator.keys))):
            keys = [entry[position] for entry in entries]
            if not can_compare_natively(keys):
                keys = await map_computation(get_sort_key, keys)
            order = sorted(range(len(keys)), key=keys.__getitem__, reverse=item.descending)
            entries[:] = [entries[index] for index in order]
        if limit is not None:
            del entries[limit:]

    async for batch in source:
        columns = [
            await execution.evaluate_expression(item.expression, batch) for item in operator.keys
        ]
        entries += zip(*columns, batch, strict=True)
        if (
            operator.is_presorted
            and limit
            and len(entries) > limit
            and entries[-1][0] != entries[limit - 1][0]
        ):
            await source.aclose()  # no later row can tie with a retained one
            break
        if limit is not None and len(entries) > 2 * limit + BATCH_ROWS:
            await sort_entries()
    await sort_entries()
    for start in range(0, len(entries), BATCH_ROWS):
        yield [entry[-1] for entry in entries[start : start + BATCH_ROWS]]


async def slice_rows(
    execution: ExecutionContext, operator: ops.Slice, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    start = await execution.evaluate_row(operator.skip, outer_rows[0]) if operator.skip else 0
    end = (
        start + await execution.evaluate_row(operator.limit, outer_rows[0])
        if operator.limit
        else float("inf")
    )
    counts = [0] * len(outer_rows)
    if end == start and not operator.drain:
        return
    async for batch in source:
        output_rows = []
        for row in batch:
            if start <= counts[row[OUTER_INDEX]] < end:
                output_rows.append(row)
            counts[row[OUTER_INDEX]] += 1
        if is_complete := not operator.drain and min(counts) >= end:
            await source.aclose()  # otherwise a later operator's statement would spool the rest
        if output_rows:
            yield output_rows
        if is_complete:
            return
