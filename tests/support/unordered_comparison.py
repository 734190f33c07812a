"""Compare a read on two servers, tolerating only what the query leaves unspecified.

If the rows differ, the difference must be justified in one of two ways:

- The query runs on the reference again without its last SKIP and LIMIT, and with its sort keys as
  columns. Each actual row must be one of those that tie for its position.
- An unspecified order affects an earlier clause: a WITH limits among ties, or a list is sliced.
  Then tie-breaking sort keys are added to every such order, and both servers must agree on that
  query. The rows at the first LIMIT must also pass the check above.
"""

from collections import Counter
from itertools import groupby, pairwise

from boltproxy.agent.edits import TextEdit, apply_edits, build_insertion, get_source_text
from boltproxy.cypher import ast
from boltproxy.cypher.functions import get_overloads
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import Span
from boltproxy.values.formatting import quote_name
from tests.support.compare import (
    get_outcome,
    list_differences,
    list_row_differences,
    list_summary_differences,
    normalize_outcomes,
)

_FUNCTIONS_BY_TOLERANCE = {
    "unordered_columns": {"collect", "labels", "keys"},
    "approximate_columns": {"sum", "avg", "stdev", "stdevp"},
    "id_columns": {"id", "elementid"},
}
# A sort key that is equal on both servers, which an id is not. The list hides the static type.
_CONTENT_SORT_KEY = (
    "[v IN [{0}, 0, ''][..1] | CASE"
    " WHEN v IS :: NODE | RELATIONSHIP THEN COLLECT {{"
    " UNWIND keys(v) AS `key ` RETURN [`key `, v[`key `]] ORDER BY `key ` }}"
    " WHEN v IS :: PATH | LIST<NODE | RELATIONSHIP | PATH> THEN null ELSE v END]"
)


def list_disagreements(
    actual_session, reference_session, query, parameters=None, *, break_ties=True
):
    """Return one line for each way the actual result is not a valid result of the reference."""
    actual, expected = (
        get_outcome(session, query, parameters) for session in (actual_session, reference_session)
    )
    if (mismatches := list_summary_differences(actual, expected)) or actual.rows == expected.rows:
        return mismatches
    body = parse_statement(query).body
    if not isinstance(body, ast.Query):
        return list_differences(actual, expected)
    mismatches = _list_final_differences(
        actual, expected, query, lambda q: get_outcome(reference_session, q, parameters)
    )
    if (
        not mismatches
        or not break_ties
        or (ordered_query := _add_tie_breakers(query, body)) == query
    ):
        return mismatches
    for variant in filter(None, (ordered_query, _truncate_at_first_limit(query, body))):
        if variant_mismatches := list_disagreements(
            actual_session, reference_session, variant, parameters, break_ties=False
        ):
            return [*mismatches, *(f"{mismatch}, in: {variant}" for mismatch in variant_mismatches)]
    failure = get_outcome(reference_session, ordered_query, parameters).message
    return [*mismatches, f"the query with tie-breakers fails: {failure}"] if failure else []


def _list_final_differences(actual, expected, query, run_on_reference):
    body = parse_statement(query).body
    last = _get_last_projection(body)
    direct_mismatches = list_differences(
        actual, expected, ordered=_is_ordered(body), **_find_unspecified_columns(body)
    )
    if not direct_mismatches or last is None or len(actual.rows) != len(expected.rows):
        return direct_mismatches
    if not last.order and (_is_ordered(body) or not (last.skip or last.limit)):
        return direct_mismatches
    unlimited_query = _remove_skip_and_limit(query, last)
    unlimited = run_on_reference(unlimited_query)
    if unlimited.error:
        return [*direct_mismatches, f"the query without SKIP and LIMIT fails: {unlimited.message}"]
    skip = (
        run_on_reference(f"RETURN {get_source_text(query, last.skip)}").rows[0][0].content
        if last.skip
        else 0
    )
    actual, unlimited = normalize_outcomes(
        [actual, unlimited], **_find_unspecified_columns(parse_statement(unlimited_query).body)
    )
    key_indexes = [
        index for index, name in enumerate(unlimited.columns) if name not in actual.columns
    ]
    output_indexes = [unlimited.columns.index(name) for name in actual.columns]
    start = -skip
    for _, tied in groupby(unlimited.rows, lambda row: [row[index] for index in key_indexes]):
        candidates = [tuple(row[index] for index in output_indexes) for row in tied]
        actual_rows = actual.rows[max(start, 0) : max(start + len(candidates), 0)]
        if Counter(actual_rows) - Counter(candidates):
            return [f"from row {start}: {list_row_differences(actual_rows, candidates, False)[0]}"]
        start += len(candidates)
    return [] if start >= len(actual.rows) else direct_mismatches


def _get_last_projection(body):
    last = body.parts[0].clauses[-1]
    return last.projection if len(body.parts) == 1 and isinstance(last, ast.Return) else None


def _is_ordered(body):
    return len(body.parts) == 1 and _has_sorted_output(body.parts[0].clauses)


def _has_sorted_output(clauses):
    """Return whether an ORDER BY determines the output order of `clauses`."""
    for clause in reversed(clauses):
        if not isinstance(clause, ast.With | ast.Return):
            return False
        if clause.projection.order or _has_aggregation(clause.projection):
            return bool(clause.projection.order)
    return False


def _find_calls(syntax, names):
    calls = (node for node in ast.walk_tree(syntax) if isinstance(node, ast.FunctionCall))
    return [call for call in calls if call.name.text.lower() in names]


def _has_aggregation(syntax):
    return any(
        isinstance(node, ast.CountStar)
        or (
            isinstance(node, ast.FunctionCall)
            and any(f.aggregate for f in get_overloads(node.name.text))
        )
        for node in ast.walk_tree(syntax)
    )


def _find_unspecified_columns(body):
    """Return the keyword arguments for `list_differences`: the column names per tolerance."""
    columns = {tolerance: set() for tolerance in _FUNCTIONS_BY_TOLERANCE}
    for syntax in (node for node in ast.walk_tree(body) if isinstance(node, ast.SingleQuery)):
        for index, clause in enumerate(syntax.clauses):
            for name, expression in _list_definitions(clause):
                nodes = list(ast.walk_tree(expression))
                read_variables = {node.name for node in nodes if isinstance(node, ast.Variable)}
                for tolerance, functions in _FUNCTIONS_BY_TOLERANCE.items():
                    if _has_sorted_output(syntax.clauses[:index]):
                        functions = functions - {"collect"}
                    collects_matches = tolerance == "unordered_columns" and any(
                        map(_is_unordered_match_list, nodes)
                    )
                    if (
                        collects_matches
                        or read_variables & columns[tolerance]
                        or _find_calls(expression, functions)
                    ):
                        columns[tolerance].add(name)
    return columns


def _is_unordered_match_list(syntax):
    if isinstance(syntax, ast.Subquery):
        return syntax.kind == "COLLECT" and not _is_ordered(syntax.query)
    return isinstance(syntax, ast.PatternComprehension)


def _list_definitions(clause):
    if isinstance(clause, ast.With | ast.Return):
        return [(item.name, item.expression) for item in clause.projection.items]
    return []


def _remove_skip_and_limit(query, last):
    """Return `query` without SKIP and LIMIT, and with a column for each sort key."""
    aliases = {
        item.name: get_source_text(query, item.expression) for item in last.items if item.aliased
    }
    columns = ""
    for number, item in enumerate(last.order):
        names = (node for node in ast.walk_tree(item) if isinstance(node, ast.Variable))
        edits = [TextEdit(n.span, f"({aliases[n.name]})") for n in names if n.name in aliases]
        start, end = item.expression.span
        key = apply_edits(query[:end], edits)[start:]
        columns += f", {key} AS `sort key {number}`"
    items_end = _find_items_end(query, last)
    order = query[items_end : last.order[-1].span.end] if last.order else ""
    return f"{query[:items_end]}{columns}{order}"


def _find_items_end(query, projection):
    if projection.items:
        return projection.items[-1].span.end
    return query.index("*", projection.span.start) + 1


def _add_tie_breakers(query, body):
    """Return `query` with ties broken wherever rows are sorted, limited or collected."""
    unordered_columns, edits = _find_unspecified_columns(body)["unordered_columns"], []
    for syntax in (node for node in ast.walk_tree(body) if isinstance(node, ast.SingleQuery)):
        for index, clause in enumerate(syntax.clauses):
            if not isinstance(clause, ast.With | ast.Return):
                continue
            projection, is_sorted = clause.projection, _has_sorted_output(syntax.clauses[:index])
            collected = [call.arguments[0] for call in _find_calls(projection, {"collect"})]
            if collected and not is_sorted:
                keys = ", ".join(
                    _CONTENT_SORT_KEY.format(get_source_text(query, node)) for node in collected
                )
                edits.append(build_insertion(clause.span.start, f"WITH * ORDER BY {keys} "))
            items = sorted(projection.items, key=lambda item: item.name in unordered_columns)
            keys = ", ".join(
                _CONTENT_SORT_KEY.format(_format_column(query, item)) for item in items
            )
            inherits_order = is_sorted and not _has_aggregation(projection)
            if keys and projection.order:
                edits.append(build_insertion(projection.order[-1].span.end, f", {keys}"))
            elif keys and (projection.skip or projection.limit) and not inherits_order:
                edits.append(
                    build_insertion(_find_items_end(query, projection), f" ORDER BY {keys}")
                )
    return apply_edits(query, edits)


def _format_column(query, item):
    return quote_name(item.name) if item.aliased else get_source_text(query, item.expression)


def _truncate_at_first_limit(query, body):
    for clause, _ in pairwise(body.parts[0].clauses):
        if isinstance(clause, ast.With) and clause.projection.limit and clause.projection.items:
            start, end = clause.projection.span
            return apply_edits(query[:end], [TextEdit(Span(clause.span.start, start), "RETURN ")])
    return None
