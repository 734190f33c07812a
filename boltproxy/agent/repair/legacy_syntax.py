"""Repair syntax from Neo4j 4 or other languages that Cypher 5 rejects, and incomplete clauses."""

from collections.abc import Iterator
from itertools import pairwise

from boltproxy.agent.ast_queries import collect_variable_names, find_nodes
from boltproxy.agent.edits import TextEdit, build_insertion, generate_unique_name
from boltproxy.agent.repair.rule import AnalysisFailure, RepairProposal
from boltproxy.cypher import ast
from boltproxy.cypher.analysis import contains_aggregate, errors
from boltproxy.cypher.functions import get_overloads
from boltproxy.errors import DiagnosticCode, Span
from boltproxy.values.formatting import quote_name

_COUNT_ADVICE = "Count a pattern with COUNT { ... }."

# Maps function names from other languages to their Cypher names.
_FUNCTION_ALIASES = {
    alias: name
    for name, aliases in {
        "size": "length char_length array_length cardinality",
        "length": "size",
        "toLower": "lowercase lcase",
        "toUpper": "uppercase ucase",
        "toInteger": "int",
        "toFloat": "float todouble",
        "toString": "str string",
        "substring": "substr",
        "coalesce": "ifnull nvl",
        "datetime": "now current_timestamp",
        "date": "today current_date todate",
        "avg": "average mean",
        "collect": "array_agg collect_list",
        "stDev": "stddev std",
        "ceil": "ceiling",
        "head": "first",
    }.items()
    for alias in aliases.split()
}
_OPERATORS_BY_FUNCTION = {
    "contains": "CONTAINS",
    "startswith": "STARTS WITH",
    "endswith": "ENDS WITH",
}
_TEMPORAL_COMPONENTS = {
    name.lower(): name
    for name in ("year", "quarter", "month", "week", "day", "dayOfWeek", "hour", "minute", "second")
}


def generate_proposals(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    for rule in (
        _fix_pattern_expressions,
        _fix_function_calls,
        _fix_misspelled_names,
        _fix_missing_commas,
        _fix_incomplete_clauses,
    ):
        yield from rule(failure)


def _fix_pattern_expressions(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    for call in failure.find_enclosing_nodes(ast.FunctionCall):
        name = call.name.text.lower()
        match call.arguments:
            case [ast.PatternPredicate(pattern=pattern)]:
                pattern_text = failure.get_source(pattern)
                if name in ("size", "length"):
                    yield RepairProposal(
                        _COUNT_ADVICE, TextEdit(call.span, f"COUNT {{ {pattern_text} }}")
                    )
                elif name == "count":
                    yield _replace_count_aggregate(failure, call, f"COUNT {{ {pattern_text} }}")
                elif name == "exists":
                    yield RepairProposal(
                        "A pattern predicate can introduce new variables only inside "
                        "EXISTS { ... }.",
                        TextEdit(call.span, f"EXISTS {{ {pattern_text} }}"),
                    )
                return
    for predicate in failure.find_enclosing_nodes(ast.PatternPredicate)[:1]:
        yield RepairProposal(
            "Test for a pattern with EXISTS { ... }.",
            TextEdit(predicate.span, f"EXISTS {{ {failure.get_source(predicate)} }}"),
        )


def _replace_count_aggregate(
    failure: AnalysisFailure, call: ast.FunctionCall, count_expression: str
) -> RepairProposal:
    """Replace `count(pattern)` with a COUNT subquery.

    The subquery does not group rows as the aggregate would, so `sum()` or DISTINCT is added.
    """
    edit = TextEdit(call.span, count_expression)
    for projection in failure.find_enclosing_nodes(ast.Projection)[:1]:
        other_items = [item for item in projection.items if call not in ast.walk_tree(item)]
        if len(other_items) == len(projection.items):
            break
        keys = {name for item in other_items for name in collect_variable_names(item)}
        if not projection.star and keys.isdisjoint(collect_variable_names(call)):
            return RepairProposal(_COUNT_ADVICE, TextEdit(call.span, f"sum({count_expression})"))
        if not projection.distinct and not any(map(contains_aggregate, other_items)):
            return RepairProposal(
                _COUNT_ADVICE, build_insertion(projection.span.start, "DISTINCT "), edit
            )
    return RepairProposal(_COUNT_ADVICE, edit)


def _fix_function_calls(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    for call in failure.find_enclosing_nodes(ast.FunctionCall):
        name = call.name.text.lower()
        arguments = [failure.get_source(argument) for argument in call.arguments]
        if name == "exists" and len(arguments) == 1:
            if isinstance(call.arguments[0], ast.Property | ast.Subscript):
                yield _build_null_check(failure, call, arguments[0])
        elif name in _OPERATORS_BY_FUNCTION and len(arguments) == 2:
            replacement = f" {_OPERATORS_BY_FUNCTION[name]} ".join(arguments)
            yield RepairProposal(
                f"{_OPERATORS_BY_FUNCTION[name]} is an operator, not a function.",
                TextEdit(call.span, replacement),
            )
        elif name in _TEMPORAL_COMPONENTS and len(arguments) == 1:
            replacement = f"{arguments[0]}.{_TEMPORAL_COMPONENTS[name]}"
            yield RepairProposal(
                "Access a temporal component as a property, as in `value.year`.",
                TextEdit(call.span, replacement),
            )
        elif name == "concat" and arguments:
            yield RepairProposal(
                "Concatenate strings with +.", TextEdit(call.span, f"({' + '.join(arguments)})")
            )
        elif name in _FUNCTION_ALIASES and (
            not get_overloads(name) or failure.error.code is DiagnosticCode.TYPE_MISMATCH
        ):
            yield RepairProposal(
                f"Use {_FUNCTION_ALIASES[name]}().",
                TextEdit(call.name.span, _FUNCTION_ALIASES[name]),
            )


def _fix_misspelled_names(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    error = failure.error
    unknown_name_errors = (
        errors.UnknownFunctionError,
        errors.UnknownProcedureError,
        errors.UnknownOutputError,
    )
    if isinstance(error, unknown_name_errors) and error.span:
        for suggestion in error.suggestions:
            yield RepairProposal("", TextEdit(error.span, suggestion))


def _build_null_check(
    failure: AnalysisFailure, call: ast.FunctionCall, subject: str
) -> RepairProposal:
    advice = "Test a property with IS NULL or IS NOT NULL."
    for unary in failure.find_enclosing_nodes(ast.Unary):
        if unary.operator == "NOT" and unary.operand is call:
            return RepairProposal(advice, TextEdit(unary.span, f"{subject} IS NULL"))
    return RepairProposal(advice, TextEdit(call.span, f"{subject} IS NOT NULL"))


def _fix_missing_commas(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    for path in failure.find_enclosing_nodes(ast.PathPattern)[:1]:
        commas = [
            build_insertion(first.span.end, ",")
            for first, second in pairwise(path.elements)
            if isinstance(first, ast.NodePattern) and isinstance(second, ast.NodePattern)
        ]
        if commas:
            yield RepairProposal("Separate patterns with commas.", *commas)


def _fix_incomplete_clauses(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    match failure.error:
        case errors.MissingAliasError(item=item):
            yield _build_alias_proposal(
                failure, failure.find_enclosing_nodes(ast.SingleQuery)[0], item
            )
        case errors.MissingReturnError(clause=clause):
            yield RepairProposal("", build_insertion(clause.span.end, " RETURN *"))
        case errors.MissingWithError(clause=clause):
            yield RepairProposal("", build_insertion(clause.span.start, "WITH * "))
    for query in find_nodes(failure.query, ast.Query):
        if alias_edits := list(_generate_union_alias_edits(query)):
            yield RepairProposal(
                "All branches of a UNION must return the same column names.", *alias_edits
            )


def _build_alias_proposal(
    failure: AnalysisFailure, part: ast.SingleQuery, item: ast.ProjectionItem
) -> RepairProposal:
    """Return a proposal that aliases `item` and uses the alias for later occurrences."""
    name = generate_alias(item.expression, failure.query)
    occurrence_edits = (
        TextEdit(node.span, name)
        for node in ast.walk_tree(part)
        if node.span.start >= item.span.end and node == item.expression
    )
    return RepairProposal(
        "Alias the expression with AS.",
        build_insertion(item.span.end, f" AS {name}"),
        *occurrence_edits,
    )


def generate_alias(expression: ast.Expression, query: ast.Query) -> str:
    match expression:
        case ast.Property(key=name) | ast.FunctionCall(name=name):
            base_name = name.text
        case ast.CountStar():
            base_name = "count"
        case _:
            base_name = "value"
    return quote_name(generate_unique_name(base_name, query))


def _generate_union_alias_edits(query: ast.Query) -> Iterator[TextEdit]:
    last_clauses = [part.clauses[-1] for part in query.parts]
    branch_items = [
        last_clause.projection.items
        for last_clause in last_clauses
        if isinstance(last_clause, ast.Return)
    ]
    for items in branch_items[1:]:
        if len(items) == len(branch_items[0]) and {i.name for i in items} != {
            i.name for i in branch_items[0]
        }:
            for first_branch_item, item in zip(branch_items[0], items, strict=True):
                if first_branch_item.name != item.name:
                    alias = Span(item.expression.span.end, item.span.end)
                    yield TextEdit(alias, f" AS {quote_name(first_branch_item.name)}")
