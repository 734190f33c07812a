"""Check WITH and RETURN: columns, grouping keys, and the scope of ORDER BY and WHERE."""

from collections.abc import Sequence
from dataclasses import replace

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisPhase
from boltproxy.cypher.analysis.errors import (
    ImplicitGroupingKeyError,
    InvalidAggregationError,
    InvalidClauseError,
    MissingAliasError,
)
from boltproxy.cypher.analysis.expression_search import (
    PATTERN_EXPRESSIONS,
    contains_aggregate,
    get_loop_inputs,
    is_aggregate,
    iter_free_variables,
)
from boltproxy.cypher.analysis.inference import expect_type, infer_type
from boltproxy.cypher.analysis.pattern_elements import check_condition
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType
from boltproxy.errors import Span

_ProjectionItems = Sequence[ast.ProjectionItem]


def check_projection(clause: ast.With | ast.Return, scope: Scope) -> _ProjectionItems:
    """Check `clause` and replace the variables of `scope` with its columns.

    Returns its projection items, with `*` expanded.
    """
    projection, items = clause.projection, _expand_items(clause, scope)
    aggregating_items = [item for item in items if contains_aggregate(item.expression)]
    if not aggregating_items and any(
        contains_aggregate(key.expression) for key in projection.order
    ):
        raise InvalidAggregationError(
            "Cannot use aggregation in ORDER BY if there are no aggregate expressions in the "
            f"preceding {type(clause).__name__.upper()}. Project the aggregate as a column, and "
            "sort by its alias.",
            clause,
        )
    columns = _infer_column_types(clause, items, scope)
    _check_grouping(projection, items, aggregating_items, scope)

    input_variables = scope.variables
    dropped_variables = dict.fromkeys(input_variables.keys() - columns.keys(), clause)
    scope.variables, scope.hidden = columns, {**scope.hidden, **dropped_variables}
    where = clause.where if isinstance(clause, ast.With) else None
    if projection.order or where:
        modifier_scope = scope.create_child()
        if aggregating_items or projection.distinct:
            modifier_scope.grouped_by = clause
        else:
            modifier_scope.variables = input_variables | columns
        for key in projection.order:
            _check_sort_key(key.expression, items, modifier_scope)
        if where:
            scope.state.label_styles = None
            _resolve_column_references(where, items, modifier_scope)
            check_condition(where, modifier_scope)
    check_row_count(projection.skip, "SKIP", scope)
    check_row_count(projection.limit, "LIMIT", scope)
    return items


def build_column_variable(item: ast.ProjectionItem) -> ast.Variable:
    """Return a variable for the column of `item`, with the span of its alias if it has one."""
    start, end = item.span
    span = Span(end - len(item.name) if item.aliased else start, end)
    return ast.Variable(item.name, span=span)


def require_aliases(items: _ProjectionItems, location: str) -> None:
    for item in items:
        if not item.aliased and not isinstance(item.expression, ast.Variable | ast.MapProjection):
            raise MissingAliasError(item, location)


def is_passthrough(item: ast.ProjectionItem) -> bool:
    return type(item.expression) is ast.Variable and item.expression.name == item.name


def check_row_count(
    count: ast.Expression | None, keyword: str, scope: Scope, *, must_be_positive: bool = False
) -> None:
    if count is None:
        return
    if isinstance(count, ast.Literal):
        if type(count.value) is not int or count.value < must_be_positive:
            raise InvalidClauseError(
                f"Invalid input. '{'NULL' if count.value is None else count.value}' is not a "
                f"valid value. Must be a {'positive' if must_be_positive else 'non-negative'} "
                "integer.",
                count,
            )
        return
    reason = f"{keyword}, so that the value for {keyword} can be statically calculated."
    if any(isinstance(node, PATTERN_EXPRESSIONS) for node in ast.walk_tree(count)):
        message = f"It is not allowed to use patterns in the expression for {reason}"
        raise InvalidClauseError(message, count)
    if any(iter_free_variables(count, scope)):
        raise InvalidClauseError(f"It is not allowed to refer to variables in {reason}", count)
    expect_type(count, types.INTEGER, scope)


def _expand_items(clause: ast.With | ast.Return, scope: Scope) -> _ProjectionItems:
    projection = clause.projection
    items = tuple(
        replace(item, name=item.expression.subject.name)
        if isinstance(item.expression, ast.MapProjection) and not item.aliased
        else item
        for item in projection.items
    )
    if projection.star:
        if isinstance(clause, ast.Return) and not scope.variables:
            message = "RETURN * is not allowed when there are no variables in scope"
            raise InvalidClauseError(message, clause)
        names = sorted(scope.variables.keys() - {item.name for item in items}, key=_encode_utf16)
        star_span = Span(projection.span.start, projection.span.start + 1)
        star_items = (
            ast.ProjectionItem(ast.Variable(name, span=star_span), name, span=star_span)
            for name in names
        )
        items = (*star_items, *items)
    if projection.star or items != projection.items:
        scope.state.replace_node(projection, replace(projection, items=items, star=False))
    return items


def _encode_utf16(name: str) -> bytes:
    return name.encode("utf-16-be", "surrogatepass")


def _infer_column_types(
    clause: ast.With | ast.Return, items: _ProjectionItems, scope: Scope
) -> dict[str, StaticType]:
    inner_scope = scope.create_child(allows_aggregates=True)
    columns = {item.name: infer_type(item.expression, inner_scope) for item in items}
    if isinstance(clause, ast.With):
        require_aliases(items, "WITH")
    if len(columns) < len(items):
        names = [item.name for item in items]
        duplicate = next(item for item in items if names.count(item.name) > 1)
        message = "Multiple result columns with the same name are not supported"
        raise InvalidClauseError(message, duplicate)
    # In RETURN, an imported name conflicts with the outer variable, which the CALL check reports.
    if scope.outer and not (scope.has_explicit_imports and isinstance(clause, ast.Return)):
        for item in items:
            if not is_passthrough(item):
                scope.reject_shadowing(build_column_variable(item))
    return columns


def _check_grouping(
    projection: ast.Projection,
    items: _ProjectionItems,
    aggregating_items: _ProjectionItems,
    scope: Scope,
) -> None:
    """Check the grouping keys that `aggregating_items` use outside their aggregates.

    Only keys that are variables, or properties of variables, are allowed.
    """
    keys = [
        expression
        for expression in (item.expression for item in items)
        if isinstance(expression, ast.Variable)
        or (
            isinstance(expression, ast.Property | ast.Subscript)
            and isinstance(expression.subject, ast.Variable)
            and isinstance(_normalize_expression(expression), ast.Property)
        )
    ]

    def is_key_or_aggregate(node: ast.SyntaxNode) -> bool:
        if key := next((key for key in keys if _is_equivalent(node, key)), None):
            if node != key:
                scope.state.replace_node(node, key)
            return True
        return is_aggregate(node)

    for item in aggregating_items:
        for variable in iter_free_variables(item.expression, scope, is_key_or_aggregate):
            if not (projection.star and variable.name in scope.outer):
                scope.state.defer_error(
                    AnalysisPhase.GROUPING, ImplicitGroupingKeyError(variable, item)
                )


def _check_sort_key(key: ast.Expression, items: _ProjectionItems, modifier_scope: Scope) -> None:
    unprojected_aggregates = _resolve_column_references(key, items, modifier_scope)
    infer_type(
        key,
        modifier_scope.create_child(allows_aggregates=True)
        if unprojected_aggregates
        else modifier_scope,
    )
    # Neo4j applies the same rule to an aggregate inside a subquery.
    projected_nodes = (part for item in items for part in ast.walk_tree(item.expression))
    if key_aggregates := [part for part in ast.walk_tree(key) if is_aggregate(part)]:
        projected_aggregates = list(filter(is_aggregate, projected_nodes))
        unprojected_aggregates += (
            part
            for part in key_aggregates
            if not any(_is_equivalent(part, aggregate) for aggregate in projected_aggregates)
        )
    if unprojected_aggregates:
        error = InvalidAggregationError(
            "Illegal aggregation expression(s) in order by. "
            "An aggregate in ORDER BY must also be a projected column.",
            unprojected_aggregates[0],
        )
        modifier_scope.state.defer_error(AnalysisPhase.GROUPING, error)


def _resolve_column_references(
    expression: ast.Expression, items: _ProjectionItems, modifier_scope: Scope
) -> list[ast.SyntaxNode]:
    """Mark the subexpressions of `expression` that equal one of `items` as column references.

    Returns the aggregates that match no item. If an alias shadows a variable that a subexpression
    uses, only the whole expression can refer to a column.
    """
    state = modifier_scope.state
    rebound_names = {item.name for item in items if not is_passthrough(item)}
    unprojected_aggregates: list[ast.SyntaxNode] = []
    pending: list[ast.SyntaxNode] = [expression]
    while pending:
        node = pending.pop()
        item = next((item for item in items if _is_equivalent(node, item.expression)), None)
        if item and rebound_names.isdisjoint(
            variable.name for variable in iter_free_variables(node, modifier_scope)
        ):
            state.projected_types[id(node)] = modifier_scope.variables[item.name]
            if type(node) is not ast.Variable:
                state.replace_node(node, item.expression)
        elif item and node is expression and type(node) is not ast.Variable:
            state.projected_types[id(node)] = modifier_scope.variables[item.name]
            state.replace_node(node, ast.Variable(item.name, span=node.span))
        elif is_aggregate(node):
            unprojected_aggregates.append(node)
        elif modifier_scope.grouped_by and not isinstance(node, PATTERN_EXPRESSIONS):
            pending += reversed(get_loop_inputs(node) or ast.get_children(node))
    return unprojected_aggregates


def _is_equivalent(first: ast.SyntaxNode, second: ast.SyntaxNode) -> bool:
    """Return whether `first` equals `second`, ignoring the case of function names.

    `n['key']` and `n.key` are also equivalent.
    """
    if type(first) is not type(second):
        may_be_equivalent = {type(first), type(second)} == {ast.Property, ast.Subscript}
    elif first == second:
        return True
    else:  # Normalization copies both trees, so compare the children first.
        pairs = zip(ast.get_children(first), ast.get_children(second), strict=False)
        may_be_equivalent = not isinstance(first, ast.Variable | ast.Literal) and all(
            left.text.lower() == right.text.lower()
            if isinstance(left, ast.Name) and isinstance(right, ast.Name)
            else _is_equivalent(left, right)
            for left, right in pairs
        )
    return may_be_equivalent and _normalize_expression(first) == _normalize_expression(second)


def _normalize_expression(node: ast.SyntaxNode) -> ast.SyntaxNode:
    def normalize_node(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
        match part:
            case ast.FunctionCall(name, arguments, distinct):
                lowercase_name = ast.Name(name.text.lower())
                return ast.FunctionCall(
                    lowercase_name, ast.rewrite_tree(arguments, normalize_node), distinct
                )
            case ast.Subscript(subject, ast.Literal(str(key))):
                return ast.Property(ast.rewrite_tree(subject, normalize_node), ast.Name(key))
        return None

    return ast.rewrite_tree(node, normalize_node)
