"""Evaluate expressions that are independent of the clause's writes for a whole batch.

A row's assignments must see those of earlier rows. That cannot affect a value computed from
non-entity data, as in `UNWIND $rows AS row ... SET n.name = row.name`.
"""

from itertools import chain, repeat
from operator import itemgetter

from boltproxy.cypher import ast
from boltproxy.errors import StatusError
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import collect_variable_names
from boltproxy.values import Node, Path, Relationship, Value
from boltproxy.values.map_columns import build_maps, iter_map_values

MIN_BATCH_ROWS = 16  # smaller batches are as fast row by row

_ENTITY_TYPES = Node, Relationship, Path
_MAX_INSPECTED_VALUES_PER_ROW = 200  # above this, row-by-row evaluation is cheaper


async def try_evaluate_batch(
    execution: ExecutionContext, expression: ast.Expression, rows: list[Row]
) -> list[Value] | None:
    """Return the value of `expression` for each of `rows`.

    Returns None if it may read an entity or if it raises; the caller then evaluates row by row.
    """
    match expression:
        case ast.Variable(name):
            return list(map(itemgetter(name), rows))
        case ast.Property(subject, key):
            maps = await try_evaluate_batch(execution, subject, rows)
            if maps is None or set(map(type, maps)) != {dict}:
                return None
            return list(map(dict.get, maps, repeat(key.text)))
        case ast.MapLiteral(entries):
            keys = [entry.key.text for entry in entries]
            return await try_evaluate_maps(
                execution, keys, [entry.value for entry in entries], rows
            )
    if not is_entity_independent(execution, expression, rows):
        return None
    try:
        return await execution.evaluate_expression(expression, rows)
    except StatusError:
        return None


async def try_evaluate_maps(
    execution: ExecutionContext, keys: list[str], values: list[ast.Expression], rows: list[Row]
) -> list[dict[str, Value]] | None:
    columns = []
    for value in values:
        if (column := await try_evaluate_batch(execution, value, rows)) is None:
            return None
        columns.append(column)
    return build_maps(keys, columns, len(rows))


def is_entity_independent(
    execution: ExecutionContext,
    syntax: ast.SyntaxNode,
    rows: list[Row],
    entity_types: tuple[type, ...] = _ENTITY_TYPES,
) -> bool:
    """Return whether `syntax` provably reads no `entity_types` from `rows` or parameters."""
    has_subquery, names, parameters = execution.prepared.get_cached_analysis(
        _analyze_inputs, syntax
    )
    values: list[Value] = [row.get(name) for name in names for row in rows]
    values += map(execution.environment.parameters.get, parameters)
    return not has_subquery and is_entity_free(values, len(rows), entity_types)


def is_entity_free(
    values: list[Value], row_count: int, entity_types: tuple[type, ...] = _ENTITY_TYPES
) -> bool:
    """Return whether `values` provably contain no `entity_types` at any depth.

    The number of values inspected is limited in proportion to `row_count`.
    """
    budget = _MAX_INSPECTED_VALUES_PER_ROW * row_count
    while (value_types := set(map(type, values))).isdisjoint(entity_types):
        if value_types.isdisjoint((dict, list, tuple)):
            return True
        maps = [value for value in values if type(value) is dict]
        lists = [value for value in values if type(value) in (list, tuple)]
        budget -= sum(map(len, chain(maps, lists)))
        if budget < 0:
            break
        values = [*iter_map_values(maps), *chain.from_iterable(lists)]
    return False


def _analyze_inputs(syntax: ast.SyntaxNode) -> tuple[bool, set[str], set[str]]:
    """Return whether `syntax` has a subquery, and the variables and parameters it reads."""
    parameter_types = ast.Parameter | ast.OptionalParameter
    parameters = {node.name for node in ast.walk_tree(syntax) if isinstance(node, parameter_types)}
    return ops.has_subquery(syntax), collect_variable_names(syntax), parameters
