"""Translate a variable-length pattern: unrolled into joins if short, else as a recursive query.

In both forms, a path is its end node, its relationships and, if they are read, its nodes.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

from boltproxy.planner.logical import operators as ops
from boltproxy.planner.sql.expressions import translate_expression
from boltproxy.planner.sql.select_builder import SelectBuilder
from boltproxy.planner.sql.tree import FENCE_OFFSET, Sql, format_sql, join_sql
from boltproxy.planner.sql.typed_expression import (
    NotTranslatableError,
    SqlType,
    TypedExpression,
    build_id_array,
)

_MAX_UNROLLED_HOPS = 3


class _PartialPath(NamedTuple):
    """The ids of a path's entities, in traversal order."""

    relationships: list[Sql]
    nodes: list[Sql]


def translate_var_expand(builder: SelectBuilder, operator: ops.VarExpand) -> None:
    if operator.shortest_first:
        raise NotTranslatableError
    start = translate_expression(builder, operator.start).require_type(SqlType.NODE)
    names = [operator.end, operator.relationships]
    if builder.context.required.get_requirements(operator.nodes):
        names.append(operator.nodes)
    empty_path = _PartialPath([], [start])
    is_short = (
        operator.lower <= (operator.upper or -1) <= _MAX_UNROLLED_HOPS // _count_hops(operator, 1)
    )
    if is_short and operator.lower == operator.upper and not operator.ends_only:
        expressions = _build_path_expressions(
            operator, _extend_to_min_length(builder, operator, empty_path)
        )
        for name, expression in zip(names, expressions, strict=False):
            builder.define_variable(name, expression)
        return
    anchor = builder.create_child()
    anchor.add_condition(format_sql("{} IS NOT NULL", start))
    if is_short:
        paths = _build_unrolled_paths(anchor, _disable_memoize(operator), empty_path, len(names))
    else:
        paths = _build_recursive_paths(anchor, operator, empty_path, len(names))
    if operator.ends_only:
        names = [operator.end]
        paths = format_sql(
            "(SELECT DISTINCT c0 FROM {} AS {})", paths, builder.context.generate_alias("s")
        )
    expressions_by_name = dict(
        zip(names, _build_path_expressions(operator, empty_path), strict=False)
    )
    builder.define_from_columns(builder.join_source(paths, "s"), expressions_by_name)


def _disable_memoize(operator: ops.VarExpand) -> ops.VarExpand:
    """Disable Memoize for the body's lookups: PostgreSQL would clear the cache for each path."""
    body = (
        replace(child, has_low_locality=True, rows=operator.rows)
        if type(child) is ops.Expand
        else child
        for child in operator.body
    )
    return replace(operator, body=tuple(body))


def _build_unrolled_paths(
    builder: SelectBuilder, operator: ops.VarExpand, path: _PartialPath, column_count: int
) -> Sql:
    """Return a subquery for the paths that extend `path`, which `builder` has matched."""
    path = _extend_to_min_length(builder, operator, path)
    columns = [
        expression.sql for expression in _build_path_expressions(operator, path)[:column_count]
    ]
    if len(path.relationships) < _count_hops(operator, operator.upper or 0):
        next_builder = builder.create_child()
        longer_paths = _build_unrolled_paths(
            next_builder, operator, _add_iteration(next_builder, operator, path), column_count
        )
        union = format_sql(
            "(({}) UNION ALL {})", builder.create_child().build_select(columns), longer_paths
        )
        alias = builder.join_source(union, "s")
        columns = [f"{alias}.c{index}" for index in range(column_count)]
    paths = builder.build_select(columns)
    paths.offset = FENCE_OFFSET
    return format_sql("({})", paths)


def _build_recursive_paths(
    anchor: SelectBuilder, operator: ops.VarExpand, empty_path: _PartialPath, column_count: int
) -> Sql:
    name, next_builder = anchor.context.generate_alias("walk"), anchor.create_child()
    previous = next_builder.join_source(name, "w")
    if operator.upper is not None:
        next_builder.add_condition(
            f"cardinality({previous}.c1) < {_count_hops(operator, operator.upper)}"
        )
    iteration = _add_iteration(next_builder, operator, _PartialPath([], [f"{previous}.c0"]))
    for relationship in iteration.relationships:
        next_builder.add_condition(format_sql("{} <> ALL ({}.c1)", relationship, previous))

    def extend_array(column: str, items: list[Sql]) -> Sql:
        if operator.backwards:
            return format_sql("ARRAY[{}] || {}", join_sql(", ", reversed(items)), column)
        return join_sql(" || ", (column, *items))

    next_columns = (
        iteration.nodes[-1],
        extend_array(f"{previous}.c1", iteration.relationships),
        extend_array(f"{previous}.c2", iteration.nodes[1:]),
    )
    return format_sql(
        "(WITH RECURSIVE {0} AS ({1} UNION ALL {2})"
        " SELECT * FROM {0} WHERE cardinality(c1) >= {3})",
        name,
        anchor.build_select(
            expression.sql
            for expression in _build_path_expressions(operator, empty_path)[:column_count]
        ),
        next_builder.build_select(next_columns[:column_count]),
        str(_count_hops(operator, operator.lower)),
    )


def _extend_to_min_length(
    builder: SelectBuilder, operator: ops.VarExpand, path: _PartialPath
) -> _PartialPath:
    """Add iterations to `path` until it reaches the lower bound of `operator`."""
    while len(path.relationships) < _count_hops(operator, operator.lower):
        path = _add_iteration(builder, operator, path)
    return path


def _add_iteration(
    builder: SelectBuilder, operator: ops.VarExpand, path: _PartialPath
) -> _PartialPath:
    builder.define_variable(operator.entry, TypedExpression(SqlType.NODE, path.nodes[-1]))
    builder.context.translate(builder, operator.body)
    relationships = [
        builder.resolve_variable(variable.name).sql for variable in operator.iteration_relationships
    ]
    nodes = [builder.resolve_variable(variable.name).sql for variable in operator.iteration_nodes]
    for added, existing in product(relationships, path.relationships):
        builder.add_condition(format_sql("({} <> {})", added, existing))
    return _PartialPath(path.relationships + relationships, path.nodes + nodes)


def _build_path_expressions(operator: ops.VarExpand, path: _PartialPath) -> list[TypedExpression]:
    stride = -1 if operator.backwards else 1
    return [
        TypedExpression(SqlType.NODE, path.nodes[-1]),
        build_id_array(SqlType.RELATIONSHIPS, path.relationships[::stride]),
        build_id_array(SqlType.NODES, path.nodes[::stride]),
    ]


def _count_hops(operator: ops.VarExpand, iteration_count: int) -> int:
    return iteration_count * len(operator.iteration_relationships)
