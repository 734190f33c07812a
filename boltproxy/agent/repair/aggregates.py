"""Repair misplaced aggregates, and references that an aggregation has put out of scope."""

from collections.abc import Iterator

from boltproxy.agent.ast_queries import collect_variable_names, find_nodes, split_conjuncts
from boltproxy.agent.edits import TextEdit, apply_edits, build_insertion
from boltproxy.agent.repair.legacy_syntax import generate_alias
from boltproxy.agent.repair.rule import AnalysisFailure, RepairProposal
from boltproxy.cypher import ast
from boltproxy.cypher.analysis import contains_aggregate, errors, is_aggregate
from boltproxy.errors import Span
from boltproxy.values.formatting import quote_name


def generate_proposals(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    for rule in _fix_sort_key, _fix_implicit_grouping_key, _fix_aggregate_in_where:
        yield from rule(failure)


def has_aggregates(projection: ast.Projection) -> bool:
    return any(map(contains_aggregate, projection.items))


def build_item_insertion(projection: ast.Projection, item: str) -> TextEdit:
    if projection.items:
        return build_insertion(projection.items[-1].span.end, f", {item}")
    return build_insertion(projection.span.start + 1, f", {item}")


def _fix_sort_key(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    match failure.error:
        case errors.InaccessibleVariableError(clause=ast.With() | ast.Return() as clause):
            sorts = failure.find_enclosing_nodes(ast.SortItem)[:1]
        case errors.InvalidAggregationError(node=ast.With() | ast.Return() as clause):
            sorts = [
                sort_item for sort_item in clause.projection.order if contains_aggregate(sort_item)
            ]
        case _:
            return
    projection = clause.projection
    for sort in sorts:
        key, name = (
            failure.get_source(sort.expression),
            generate_alias(sort.expression, failure.query),
        )
        if has_aggregates(projection) and not contains_aggregate(sort):
            # As a plain item it would become a grouping key.
            key = f"{'max' if sort.descending else 'min'}({key})"
        if all(item.expression != sort.expression for item in projection.items):
            yield RepairProposal(
                "After an aggregation or DISTINCT, ORDER BY can reference only the projected "
                "columns.",
                build_item_insertion(projection, f"{key} AS {name}"),
                TextEdit(sort.expression.span, name),
            )


def _fix_implicit_grouping_key(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    if isinstance(error := failure.error, errors.ImplicitGroupingKeyError):
        projection = failure.find_enclosing_nodes(ast.Projection)[0]
        yield RepairProposal("", build_item_insertion(projection, failure.get_source(error.node)))


def _fix_aggregate_in_where(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    """Move aggregating WHERE terms after a new WITH that groups by the variables used later."""
    for part in failure.find_enclosing_nodes(ast.SingleQuery)[:1]:
        for clause in part.clauses:
            if not isinstance(clause, ast.Match | ast.With) or not clause.where:
                continue
            terms = split_conjuncts(clause.where)
            aggregate_terms = [term for term in terms if contains_aggregate(term)]
            calls = {
                node
                for term in aggregate_terms
                for node in ast.walk_tree(term)
                if is_aggregate(node)
            }
            if len(calls) != 1:
                continue
            call = calls.pop()
            assert isinstance(call, ast.Expression)
            name = generate_alias(call, failure.query)
            occurrence_edits = [
                TextEdit(node.span, name)
                for node in ast.walk_tree(part)
                if node == call and node.span.start >= clause.where.span.start
            ]
            keys = _find_live_variables(
                part, clause, [edit.span for edit in occurrence_edits], aggregate_terms
            )
            if keys & collect_variable_names(call):
                continue
            plain_condition = " AND ".join(
                failure.get_source(term) for term in terms if term not in aggregate_terms
            )
            aggregate_condition = " AND ".join(
                _apply_edits_to_term(failure, term, occurrence_edits) for term in aggregate_terms
            )
            items = ", ".join(
                [*map(quote_name, sorted(keys)), f"{failure.get_source(call)} AS {name}"]
            )
            where_offset = failure.text.upper().rfind("WHERE", 0, clause.where.span.start)
            replacement = (
                f"{f'WHERE {plain_condition} ' if plain_condition else ''}WITH {items} WHERE "
                f"{aggregate_condition}"
            )
            yield RepairProposal(
                "Aggregate in WITH, then filter on the result.",
                TextEdit(Span(where_offset, clause.span.end), replacement),
                *occurrence_edits,
            )


def _find_live_variables(
    part: ast.SingleQuery,
    clause: ast.Clause,
    replaced_spans: list[Span],
    aggregate_terms: list[ast.Expression],
) -> set[str]:
    earlier_clauses = [
        earlier_clause
        for earlier_clause in part.clauses
        if earlier_clause.span.end <= clause.span.end
    ]
    bound_variables = set().union(*map(collect_variable_names, earlier_clauses))
    return bound_variables & {
        variable.name
        for tree in (*aggregate_terms, *part.clauses[len(earlier_clauses) :])
        for variable in find_nodes(tree, ast.Variable)
        if not any(start <= variable.span.start < end for start, end in replaced_spans)
    }


def _apply_edits_to_term(
    failure: AnalysisFailure, term: ast.Expression, edits: list[TextEdit]
) -> str:
    term_edits = [edit for edit in edits if term.span.start <= edit.span.start < term.span.end]
    return apply_edits(failure.text[: term.span.end], term_edits)[term.span.start :]
