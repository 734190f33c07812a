"""MERGE: match all rows at once, then process them in order and create what is missing.

A row must match what earlier rows created. Usually that is only what a row with the same values
created. If more may have changed, the remaining rows are matched again in small windows.
"""

import math
from collections.abc import Hashable
from itertools import compress, repeat

from boltproxy.cypher import ast
from boltproxy.errors import StatusError
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.row.expressions import Row
from boltproxy.executor.row.relational_operators import assign_variables
from boltproxy.executor.writes import updates
from boltproxy.executor.writes.batch_evaluation import MIN_BATCH_ROWS, is_entity_independent
from boltproxy.executor.writes.set_items import SetItemExecutor, try_evaluate_change
from boltproxy.planner.builder.updates import collect_read_keys, get_constant_keys
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import is_volatile
from boltproxy.status import Status
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Entity, Node, Value
from boltproxy.values.comparison import get_group_key, is_equal

# By key: the first row with that key, once per match, with the pattern's variables bound.
MatchesByKey = dict[Hashable, list[Row]]


async def execute_merge(
    execution: ExecutionContext, operator: ops.Merge, rows: list[Row]
) -> list[Row]:
    merger = _MergeExecutor(execution, await execution.transaction.get_writer(), operator)
    total_merged, window = 0, len(rows)
    while total_merged < len(rows):
        next_rows = rows[total_merged : total_merged + window]
        if total_merged:
            await assign_variables(execution, operator.recomputed_binds, next_rows)
        merged_count = await merger.merge_rows(next_rows)
        total_merged += merged_count
        window = 2 * merged_count if merged_count == window else merged_count
    return merger.merged


class _MergeExecutor:
    def __init__(
        self, execution: ExecutionContext, writer: GraphWriter, operator: ops.Merge
    ) -> None:
        self.merged: list[Row] = []
        self._execution = execution
        self._writer = writer
        self._operator = operator
        self._names = [element.name for element in operator.create.elements]
        self._entries = [
            (element, entry)
            for element in operator.create.elements
            if isinstance(element.properties, ast.MapLiteral)
            for entry in element.properties.entries
        ]
        self._on_create = SetItemExecutor(execution, writer, operator, operator.on_create)
        self._on_match = SetItemExecutor(execution, writer, operator, operator.on_match)
        self._static_labels = execution.prepared.get_cached_analysis(
            _get_static_labels, operator.create
        )
        self._keys = {entry.key.text for _, entry in self._entries}
        self._keys_in_values = {
            key for bind in operator.recomputed_binds for key in collect_read_keys(bind.value)
        }

    async def merge_rows(self, rows: list[Row]) -> int:
        """Merge `rows` until their matches may be stale. Return the number of rows merged."""
        execution, operator = self._execution, self._operator
        endpoints = [
            await updates.evaluate_endpoints(execution, endpoint, rows)
            for endpoint in operator.bound_nodes
        ]
        keys = self._compute_row_keys(rows, endpoints)
        first_rows: dict[Hashable, Row] = {}
        for key, row in zip(keys, rows, strict=True):
            first_rows.setdefault(key, row)
        matches = await (
            self._match_with_locked_endpoints(first_rows, keys, endpoints)
            if endpoints
            else self._find_matches(first_rows)
        )
        if operator.on_match or operator.on_create:
            await self._lock_subjects(rows, keys, matches)
        await updates.reserve_ids(self._writer, operator.create, len(matches))

        is_isolated = operator.is_isolated and await self._has_no_label_subsets(rows)
        if is_isolated and await self._can_batch_changes(rows):
            await self._merge_batch(rows, keys, first_rows, matches)
            return len(rows)
        for count, (row, key) in enumerate(zip(rows, keys, strict=True), 1):
            if row_matches := matches[key]:
                matches_are_stale = False
                for match in row_matches:
                    self.merged.append(merged := self._bind_match(row, match))
                    if operator.on_match:
                        matches_are_stale |= await self._apply_changes(self._on_match, merged)
            else:
                await self._create_missing_patterns({key: row}, matches)
                self.merged.append(row)
                matches_are_stale = bool(operator.on_create) and await self._apply_changes(
                    self._on_create, row
                )
                matches_are_stale |= not is_isolated
            if matches_are_stale:
                return count
            if not count % 1000:
                await execution.yield_if_due()
        return len(rows)

    async def _can_batch_changes(self, rows: list[Row]) -> bool:
        """Return whether no change affects a match, and all ON CREATE can precede all ON MATCH."""
        operator, execution = self._operator, self._execution
        for change in (*operator.on_create, *operator.on_match):
            if execution.prepared.get_cached_analysis(ops.has_subquery, change):
                return False
            keys = get_constant_keys(change)
            is_disjoint = keys is not None and (self._keys | self._keys_in_values).isdisjoint(keys)
            if not is_disjoint and not await self._is_pattern_preserved(change, rows):
                return False
        return not operator.on_match or all(
            change.subject in [ast.Variable(name) for name in self._names]
            and is_entity_independent(execution, change, rows)
            for change in operator.on_create
        )

    async def _is_pattern_preserved(self, change: ops.UpdateItem, rows: list[Row]) -> bool:
        """Return whether `change` keeps the pattern's values, as `n += row` usually does."""
        if len(rows) < MIN_BATCH_ROWS or len(self._names) > 1 or self._keys_in_values - self._keys:
            return False
        merged_variable = ast.Variable(self._names[0])
        if (
            change.subject != merged_variable
            or list(ast.walk_tree(change)).count(merged_variable) > 1
            or is_volatile(change)
        ):
            return False
        if (maps := await try_evaluate_change(self._execution, change, rows)) is None:
            return False
        replaces = isinstance(change, ops.MapChange) and change.replace
        for _, entry in self._entries:
            pattern_values = await self._execution.evaluate_expression(entry.value, rows)
            defaults = repeat(None) if replaces else pattern_values
            assigned_values = list(map(dict.get, maps, repeat(entry.key.text), defaults))
            if _compute_match_keys(assigned_values) != _compute_match_keys(pattern_values):
                return False
        return True

    async def _merge_batch(
        self,
        rows: list[Row],
        keys: list[Hashable],
        first_rows: dict[Hashable, Row],
        matches: MatchesByKey,
    ) -> None:
        missing = {key: row for key, row in first_rows.items() if not matches[key]}
        await self._create_missing_patterns(missing, matches)
        matched: list[Row] = []
        for row, key in zip(rows, keys, strict=True):
            row_matches = matches[key]
            if first_rows[key] is not row:
                row_matches = [self._bind_match(row, match) for match in row_matches]
            self.merged += row_matches
            if row_matches[0] is not row:
                matched += row_matches
        if self._operator.on_create:
            await self._on_create.apply_to_rows(list(missing.values()))
        if self._operator.on_match:
            await self._on_match.apply_to_rows(matched)

    def _bind_match(self, row: Row, match: Row) -> Row:
        return row | {name: match[name] for name in self._names if name in match}

    def _compute_row_keys(self, rows: list[Row], endpoints: list[list[Node]]) -> list[Hashable]:
        """Return a key for each of `rows`. Rows with equal keys have the same matches."""
        operator = self._operator
        columns = [
            _compute_match_keys([row[value.name] for row in rows]) for value in operator.values
        ]
        if operator.is_symmetric and len(endpoints) == 2:
            columns.append(list(map(frozenset, zip(*endpoints, strict=True))))
        else:
            columns += ([node.id for node in endpoint] for endpoint in endpoints)
        if not operator.is_isolated:
            columns.append(list(range(len(rows))))
        if len(columns) == 1:
            return columns[0]
        return list(zip(*columns, strict=True)) if columns else [()] * len(rows)

    async def _find_matches(self, rows: dict[Hashable, Row]) -> MatchesByKey:
        results = await self._execution.collect_subquery(self._operator.match, list(rows.values()))
        return dict(zip(rows, results, strict=True))

    async def _match_with_locked_endpoints(
        self, rows: dict[Hashable, Row], keys: list[Hashable], endpoints: list[list[Node]]
    ) -> MatchesByKey:
        """Match `rows`, then lock the endpoints of the missing ones and match those again.

        A concurrent transaction needs the same endpoint locks to create the relationship.
        """
        writer = self._writer
        # For large batches it is cheaper to check whether anything was committed in between.
        commit_marker = await writer.fetch_snapshot() if len(rows) >= MIN_BATCH_ROWS else None
        matches = await self._find_matches(rows)
        if missing := {key: rows[key] for key, row_matches in matches.items() if not row_matches}:
            is_missing = list(map(missing.__contains__, keys))
            await writer.reserve_endpoints(
                node for endpoint in endpoints for node in compress(endpoint, is_missing)
            )
            if commit_marker is None or commit_marker != await writer.fetch_snapshot():
                matches |= await self._find_matches(missing)
        return matches

    async def _lock_subjects(
        self, rows: list[Row], keys: list[Hashable], matches: MatchesByKey
    ) -> None:
        null_bindings = dict.fromkeys(self._names)
        matched: list[Row] = []
        unmatched: list[Row] = []
        for row, key in zip(rows, keys, strict=True):
            matched += (self._bind_match(row, match) for match in matches[key])
            if not matches[key]:
                unmatched.append(row | null_bindings)
        await self._on_match.lock_subjects(matched + unmatched)
        await self._on_create.lock_subjects(unmatched)

    async def _has_no_label_subsets(self, rows: list[Row]) -> bool:
        """Return whether a node created with one row's dynamic labels cannot match another's."""
        if self._static_labels is not None:
            return True
        for element in self._operator.create.elements:
            if isinstance(element, ops.NewNode):
                labels = await updates.evaluate_labels(self._execution, element.labels, rows)
                distinct_labels = set(map(tuple, labels))
                label_sets = set(map(frozenset, distinct_labels))
                if len(label_sets) < len(distinct_labels) or len(set(map(len, label_sets))) > 1:
                    return False
        return True

    async def _create_missing_patterns(
        self, rows: dict[Hashable, Row], matches: MatchesByKey
    ) -> None:
        for element, entry in self._entries:
            if isinstance(entry.value, ast.Variable):
                name = entry.value.name
                _check_merge_values(element, entry.key.text, [row[name] for row in rows.values()])
        create = self._operator.create
        await updates.create_elements(self._execution, self._writer, create, list(rows.values()))
        for key, row in rows.items():
            matches[key] = [row]

    async def _apply_changes(self, changes: SetItemExecutor, row: Row) -> bool:
        """Apply `changes` to `row`. Return whether they modified data that the pattern reads."""
        subjects = set(map(self._writer.track_entity, await changes.evaluate_subjects([row])))
        # No other row can take its pattern values from entities that this row just created.
        created = [row[name] for name in self._names] if changes is self._on_create else ()
        previous_state = [self._get_pattern_state(entity, entity in created) for entity in subjects]
        await changes.apply_to_rows([row])
        return previous_state != [
            self._get_pattern_state(entity, entity in created) for entity in subjects
        ]

    def _get_pattern_state(self, entity: Entity, is_new: bool) -> object:
        keys = self._keys if is_new else (*self._keys, *self._keys_in_values)
        values = [get_group_key(entity.properties.get(key)) for key in keys]
        if not isinstance(entity, Node):
            return values
        labels = self._static_labels
        return values, [label for label in entity.labels if labels is None or label in labels]


def _compute_match_keys(values: list[Value]) -> list[Hashable]:
    return values if set(map(type, values)) <= {int, str} else list(map(_compute_match_key, values))


def _compute_match_key(value: Value) -> Hashable:
    """Return a hashable key. A list with NaN does not equal itself, so its key is unique."""
    return object() if type(value) is list and not is_equal(value, value) else get_group_key(value)


def _get_static_labels(pattern: ops.Create) -> set[Value] | None:
    """Return the node labels of `pattern`, or None if any is dynamic."""
    labels = [
        label
        for element in pattern.elements
        if isinstance(element, ops.NewNode)
        for label in element.labels
    ]
    static_labels = [label.value for label in labels if isinstance(label, ast.Literal)]
    return set(static_labels) if len(static_labels) == len(labels) else None


def _check_merge_values(
    element: ops.NewNode | ops.NewRelationship, key: str, values: list[Value]
) -> None:
    for value in values:
        if value is None or (type(value) is float and math.isnan(value)):
            kind = "node" if isinstance(element, ops.NewNode) else "relationship"
            raise StatusError(
                f"Cannot merge the following {kind} because of "
                f"{'null' if value is None else 'NaN'} property value for '{key}'",
                status=Status.SEMANTIC_ERROR,
            )
