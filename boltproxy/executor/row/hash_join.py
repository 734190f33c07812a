"""A hash join for an equality with no SQL form, and a check for joins that exceed a LIMIT.

Equal hash keys imply the equality only for strings and integers. For other keys, such as a list
that contains null, the join also evaluates the equality on each pair.
"""

from collections import defaultdict
from collections.abc import Hashable
from itertools import islice

from boltproxy.concurrency.watchdog import map_computation
from boltproxy.cypher import ast
from boltproxy.errors import StatusError
from boltproxy.executor.context import (
    BATCH_ROWS,
    OUTER_INDEX,
    Batch,
    Batches,
    BatchStream,
    ExecutionContext,
    OuterRows,
)
from boltproxy.executor.input_batch import InputBatch
from boltproxy.executor.row.relational_operators import filter_rows
from boltproxy.planner.logical.joins import EquiJoin, can_stop_early, find_leading_join
from boltproxy.planner.logical.operators import OperatorSequence, ScanNodes
from boltproxy.planner.physical.operators import HashJoin
from boltproxy.values import Value
from boltproxy.values.comparison import get_group_key

_HashTable = dict[Hashable, list[Value]]  # nodes by join key

_MAX_MATCHES_PER_ROW = 100  # fetching this many for a row costs as much as a separate statement


async def try_hash_join(
    execution: ExecutionContext, operator: HashJoin, batch: InputBatch, outer_rows: OuterRows
) -> Batches | None:
    """Return the joined rows, or None if a key raises an error that a filter might suppress."""
    join = operator.join
    probe_keys = await _evaluate_join_keys(execution, join.probe_key, batch.rows)
    if probe_keys is None or (table := await _build_hash_table(execution, join)) is None:
        return None
    matches = [table.get(key, []) for key in probe_keys]
    batches = _iter_joined_batches(execution, join.node, batch.rows, matches)
    if set(map(type, probe_keys)) <= {str, int, type(None)}:
        return batches
    return filter_rows(execution, [join.equality], BatchStream(batches))


async def should_run_per_outer_row(
    execution: ExecutionContext, operators: OperatorSequence, rows: Batch
) -> bool:
    """Return whether `operators` start with a join that yields far more than their LIMIT."""
    if not (
        type(operators[0]) is ScanNodes
        and can_stop_early(operators)
        and (join := find_leading_join(operators))
    ):
        return False
    probe_keys = await _evaluate_join_keys(execution, join.probe_key, rows)
    # With distinct keys, no node is joined twice.
    if probe_keys is None or len(set(probe_keys)) == len(probe_keys):
        return False
    table = await _build_hash_table(execution, join) or {}
    return sum(len(table.get(key, ())) for key in probe_keys) > _MAX_MATCHES_PER_ROW * len(rows)


async def _build_hash_table(execution: ExecutionContext, join: EquiJoin) -> _HashTable | None:
    """Return the hash table for `join`, cached per execution unless the plan writes."""
    cache, plan = execution.environment.constants, execution.prepared.plan
    if plan.writes or plan.in_transactions or id(join.equality) not in cache:
        (scanned,) = await execution.collect_subquery(join.scan, [{OUTER_INDEX: 0}])
        if (keys := await _evaluate_join_keys(execution, join.build_key, scanned)) is None:
            return None
        nodes: _HashTable = defaultdict(list)
        for key, row in zip(keys, scanned, strict=True):
            nodes[key].append(row[join.node])
        nodes.pop(get_group_key(None), None)
        cache[id(join.equality)] = nodes
    table: _HashTable = cache[id(join.equality)]
    return table


async def _evaluate_join_keys(
    execution: ExecutionContext, side: ast.Expression, rows: Batch
) -> list[Hashable] | None:
    try:
        return await map_computation(get_group_key, await execution.evaluate_expression(side, rows))
    except StatusError:
        return None


async def _iter_joined_batches(
    execution: ExecutionContext, name: str, rows: Batch, matches: list[list[Value]]
) -> Batches:
    pairs = (row | {name: node} for row, nodes in zip(rows, matches, strict=True) for node in nodes)
    while batch := list(islice(pairs, BATCH_ROWS)):
        yield batch
        await execution.yield_if_due()
