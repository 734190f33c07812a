"""Apply the assignments of SET, REMOVE, ON CREATE and ON MATCH with row-by-row semantics."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, cycle

from boltproxy.concurrency.watchdog import TimeSliceExceededError, run_in_thread
from boltproxy.cypher import ast
from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.row.expressions import Closure, Row, to_item_list
from boltproxy.executor.writes.batch_evaluation import (
    MIN_BATCH_ROWS,
    try_evaluate_batch,
    try_evaluate_maps,
)
from boltproxy.executor.writes.refresh_after_lock import reload_stale_entities
from boltproxy.executor.writes.subquery_batching import INVOCATION, AccessKey, SubqueryConflictError
from boltproxy.planner.builder.updates import collect_modified_keys, get_constant_keys
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.required_properties import RequiredProperties
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Entity, Node, Relationship, Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.map_columns import iter_map_values
from boltproxy.values.subscripts import get_properties

# An assignment evaluates all of its inputs before it writes, so it can be restarted.
_Assignment = Callable[[Entity, Row], None]

_CHUNK_ROWS = 2000


class SetItemExecutor:
    """Locks the subjects of `changes` and applies the changes to rows."""

    def __init__(
        self,
        execution: ExecutionContext,
        writer: GraphWriter,
        operator: ops.LogicalOperator,
        changes: tuple[ops.UpdateItem, ...],
    ) -> None:
        self._execution = execution
        self._writer = writer
        self._operator = operator
        self._changes = changes
        self._assignments = list(
            map(_AssignmentCompiler(execution, writer, operator).compile_change, changes)
        )
        self._has_subquery = any(
            execution.prepared.get_cached_analysis(ops.has_subquery, change) for change in changes
        )

    async def evaluate_subjects(self, rows: list[Row]) -> list[Entity]:
        return [
            subject
            for change in self._changes
            for subject in await self._execution.evaluate_expression(change.subject, rows)
            if type(subject) in (Node, Relationship)
        ]

    async def lock_subjects(self, rows: list[Row]) -> None:
        """Lock and reload the subjects in `rows`, so that new values use the latest state."""
        changes_labels = any(type(change) is ops.LabelChange for change in self._changes)
        if subjects := await self.evaluate_subjects(rows):
            await self._writer.lock_entities(subjects, changes_labels)
            await reload_stale_entities(self._execution, self._operator, rows, subjects)

    async def apply_to_rows(self, rows: list[Row]) -> None:
        if len(rows) >= MIN_BATCH_ROWS and not self._execution.conflict_detector:
            for start in range(0, len(rows), _CHUNK_ROWS):
                if not await self._try_apply_batch(chunk := rows[start : start + _CHUNK_ROWS]):
                    await self._apply_row_by_row(chunk)
                await self._execution.yield_if_due()
        else:
            await self._apply_row_by_row(rows)

    async def _try_apply_batch(self, rows: list[Row]) -> bool:
        """Evaluate all values for `rows`, then write them.

        Returns False, without writing, if a value may depend on another row's write.
        """
        subjects, maps, substituted_rows = [], [], self._substitute_property_maps(rows)
        for change in self._changes:
            entities = await try_evaluate_batch(self._execution, change.subject, rows)
            if entities is None or not set(map(type, entities)) <= {Node, Relationship}:
                return False
            if (
                column := await try_evaluate_change(self._execution, change, substituted_rows)
            ) is None:
                return False
            subjects.append(entities)
            maps.append(column)
        replace_flags = [
            type(change) is ops.MapChange and change.replace for change in self._changes
        ]
        self._writer.set_properties_in_bulk(
            _interleave_columns(subjects), _interleave_columns(maps), cycle(replace_flags)
        )
        return True

    def _substitute_property_maps(self, rows: list[Row]) -> list[Row]:
        """Return `rows` with write-independent entities replaced by their property maps."""
        for name in self._execution.prepared.get_cached_analysis(
            _list_write_independent_variables, self._operator
        ):
            column: list[Value] = [row.get(name) for row in rows]
            if all(type(value) in (Node, Relationship) and not value.deleted for value in column):
                rows = [row | {name: row[name].properties} for row in rows]
        return rows

    async def _apply_row_by_row(self, rows: list[Row]) -> None:
        for row in rows:
            for subject, assign in self._assignments:
                if self._has_subquery:
                    await self._execution.run_with_subqueries(
                        partial(self._apply_assignment, subject, assign, row)
                    )
                    continue
                try:
                    self._apply_assignment(subject, assign, row)
                except TimeSliceExceededError:
                    await run_in_thread(partial(self._apply_assignment, subject, assign, row))
            await self._execution.yield_if_due()

    def _apply_assignment(self, subject: Closure, assign: _Assignment, row: Row) -> None:
        entity = subject(row, self._execution.environment)
        if type(entity) is Node or type(entity) is Relationship:
            assign(self._writer.track_entity(entity), row)
        elif entity is not None:
            raise CypherArgumentError(
                f"Expected a node or a relationship, not {describe_value(entity)}"
            )


class _AssignmentCompiler:
    """Compiles assignments for `SetItemExecutor`.

    It is a separate class because a reference cycle through bound methods would keep the query's
    data alive.
    """

    def __init__(
        self, execution: ExecutionContext, writer: GraphWriter, operator: ops.LogicalOperator
    ) -> None:
        self._execution = execution
        self._writer = writer
        self._operator = operator

    def compile_change(self, change: ops.UpdateItem) -> tuple[Closure, _Assignment]:
        """Return the closure for the subject of `change`, and the assignment to apply to it."""
        return self._compile_expression(change.subject), self._compile_assignment(change)

    def _compile_expression(self, expression: ast.Expression) -> Closure:
        return self._execution.prepared.get_compiled_expression(expression).with_time_slice()

    def _compile_assignment(self, change: ops.UpdateItem) -> _Assignment:
        if isinstance(change, ops.PropertyChange):
            entries = zip(
                map(self._compile_expression, change.keys),
                map(self._compile_expression, change.values),
                strict=True,
            )
            return partial(self._set_keys, list(entries))
        if isinstance(change, ops.MapChange):
            return partial(
                self._set_properties_from_map,
                self._compile_expression(change.value),
                change.replace,
            )
        return partial(
            self._set_labels, list(map(self._compile_expression, change.labels)), change.remove
        )

    def _set_keys(self, entries: list[tuple[Closure, Closure]], entity: Entity, row: Row) -> None:
        env = self._execution.environment
        mapping = {_to_property_key(key(row, env)): value(row, env) for key, value in entries}
        if self._execution.conflict_detector:
            self._check_property_conflicts(entity, row, mapping)
        if len(entries) == 1:
            self._writer.set_property(entity, *mapping.popitem())
        else:
            self._writer.set_properties(entity, mapping, replace=False)

    def _set_properties_from_map(
        self, value: Closure, replace: bool, entity: Entity, row: Row
    ) -> None:
        mapping = to_property_map(value(row, self._execution.environment))
        if self._execution.conflict_detector:
            if replace and not entity.properties.keys() <= mapping.keys():
                raise SubqueryConflictError
            self._check_property_conflicts(entity, row, mapping)
        self._writer.set_properties(entity, mapping, replace)

    def _set_labels(self, labels: list[Closure], remove: bool, entity: Entity, row: Row) -> None:
        if type(entity) is not Node:
            raise CypherTypeError(f"Only a node has labels, not {describe_value(entity)}")
        env = self._execution.environment
        for label in [name for names in labels for name in to_item_list(names(row, env))]:
            self._check_conflict(entity, row, (label,), changed=(label in entity.labels) == remove)
            (self._writer.remove_label if remove else self._writer.add_label)(entity, label)

    def _check_property_conflicts(
        self, entity: Entity, row: Row, mapping: Mapping[str, Value]
    ) -> None:
        for key, value in mapping.items():
            old_value = entity.properties.get(key)
            self._check_conflict(
                entity, row, key, changed=type(old_value) is not type(value) or old_value != value
            )

    def _check_conflict(self, entity: Entity, row: Row, slot: AccessKey, changed: bool) -> None:
        if detector := self._execution.conflict_detector:
            detector.check_write(self._operator, row[INVOCATION], entity, slot, changed)


def _list_write_independent_variables(operator: ops.LogicalOperator) -> list[str]:
    """Return the variables from which `operator` reads only keys that it never sets."""
    if (written_keys := collect_modified_keys(operator)) is None:
        return []
    changes = (child for child in ast.get_children(operator) if isinstance(child, ops.UpdateItem))
    values = (value for change in changes for value in list(ast.get_children(change))[1:])
    return [
        name
        for name, properties in RequiredProperties.from_nodes(values).reads.items()
        if all(type(key) is str and key not in written_keys for key in properties)
    ]


async def try_evaluate_change(
    execution: ExecutionContext, change: ops.UpdateItem, rows: list[Row]
) -> list[Value] | None:
    """Return, for each row, a property map equivalent to `change`.

    Returns None if it must be evaluated row by row, as `try_evaluate_batch` does.
    """
    maps = None
    if isinstance(change, ops.MapChange):
        maps = await try_evaluate_batch(execution, change.value, rows)
        return maps if maps and set(map(type, maps)) == {dict} else None
    if isinstance(change, ops.PropertyChange) and (keys := get_constant_keys(change)):
        maps = await try_evaluate_maps(execution, keys, list(change.values), rows)
        # The counters treat a single null assignment differently from a null in a map.
        if maps and len(keys) == 1 and type(None) in map(type, iter_map_values(maps)):
            return None
    return maps


def _interleave_columns(columns: list[list[Value]]) -> list[Value]:
    return columns[0] if len(columns) == 1 else [*chain.from_iterable(zip(*columns, strict=True))]


def to_property_map(value: Value) -> dict[str, Value]:
    mapping = get_properties(value)
    if mapping is None:
        raise CypherTypeError("Expected a map of properties, but got null")
    return mapping


def _to_property_key(value: Value) -> str:
    if type(value) is not str:
        raise CypherTypeError(f"A property key must be a STRING, not {describe_value(value)}")
    return value
