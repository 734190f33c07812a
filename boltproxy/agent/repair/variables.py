"""Repair an undefined variable: dropped by WITH, local to a subquery, unbound or misspelled."""

from collections.abc import Iterator

from boltproxy.agent.ast_queries import collect_variable_names, find_nodes, is_within
from boltproxy.agent.edits import (
    TextEdit,
    build_entry_removal,
    build_insertion,
    build_variable_insertion,
    generate_unique_name,
    generate_variable_name,
)
from boltproxy.agent.repair.aggregates import build_item_insertion, has_aggregates
from boltproxy.agent.repair.rule import AnalysisFailure, RepairProposal
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.errors import UndefinedVariableError
from boltproxy.cypher.analysis.pattern_elements import iter_elements
from boltproxy.values.formatting import quote_name


def generate_proposals(failure: AnalysisFailure) -> Iterator[RepairProposal]:
    error = failure.error
    if not isinstance(error, UndefinedVariableError) or not isinstance(error.node, ast.Variable):
        return
    variable, name = error.node, quote_name(error.name)
    if isinstance(error.hidden_by, ast.With):
        yield RepairProposal("", *_build_with_projection(failure, error.hidden_by, name))
    elif isinstance(error.hidden_by, ast.CallSubquery):
        yield RepairProposal("", _build_subquery_import(failure, error.hidden_by, name))
    for rule in (
        _fix_alias_in_same_clause,
        _fix_binding_in_map,
        _fix_subquery_local_variable,
        _fix_anonymous_element,
    ):
        yield from rule(failure, variable)
    for suggestion in error.suggestions:
        yield RepairProposal("", TextEdit(variable.span, quote_name(suggestion)))


def _build_subquery_import(failure: AnalysisFailure, call: ast.CallSubquery, name: str) -> TextEdit:
    first_clause = call.query.parts[0].clauses[0]
    if call.imports:
        return build_insertion(call.imports[-1].span.end, f", {name}")
    if call.imports is not None:
        return build_insertion(failure.text.index("(", call.span.start) + 1, name)
    if isinstance(first_clause, ast.With):
        return build_item_insertion(first_clause.projection, name)
    return build_insertion(failure.text.rindex("{", 0, call.query.span.start), f"({name}) ")


def _build_with_projection(failure: AnalysisFailure, clause: ast.With, name: str) -> list[TextEdit]:
    if not has_aggregates(clause.projection):
        return [build_item_insertion(clause.projection, name)]
    # As a plain item it would become a grouping key and change the aggregates' results.
    list_name = quote_name(generate_unique_name(f"every_{name.strip('`')}", failure.query))
    return [
        build_item_insertion(clause.projection, f"collect(DISTINCT {name}) AS {list_name}"),
        build_insertion(clause.span.end, f" UNWIND {list_name} AS {name}"),
    ]


def _fix_alias_in_same_clause(
    failure: AnalysisFailure, variable: ast.Variable
) -> Iterator[RepairProposal]:
    for projection in failure.find_enclosing_nodes(ast.Projection):
        for item in projection.items:
            if (
                item.name == variable.name
                and item.aliased
                and not is_within(variable.span, item.span)
            ):
                replacement = failure.get_source(item.expression)
                if isinstance(item.expression, ast.Binary | ast.Logical | ast.Unary | ast.IsNull):
                    replacement = f"({replacement})"
                yield RepairProposal(
                    "An alias cannot be used in the clause that defines it.",
                    TextEdit(variable.span, replacement),
                )


def _fix_binding_in_map(
    failure: AnalysisFailure, variable: ast.Variable
) -> Iterator[RepairProposal]:
    """Replace `s` with a property access, because `-[:RATED {stars: s}]->` does not bind it."""
    for element in (
        path_element
        for path in failure.find_enclosing_nodes(ast.PathPattern)
        for path_element in iter_elements(path)
    ):
        if not isinstance(properties := element.properties, ast.MapLiteral):
            continue
        for entry in properties.entries:
            if entry.value is not variable:
                continue
            edits = [build_entry_removal(properties, entry, failure.text)]
            if element.variable:
                owner = quote_name(element.variable.name)
            else:
                owner = generate_variable_name(element, failure.query)
                edits.append(build_variable_insertion(failure.text, element, owner))
            references = [
                candidate
                for candidate in find_nodes(failure.query, ast.Variable)
                if candidate == variable
            ]
            aliases = {
                item.name for item in find_nodes(failure.query, ast.ProjectionItem) if item.aliased
            }
            if len(references) > 1 and variable.name not in aliases:
                property_access = f"{owner}.{failure.get_source(entry.key)}"
                yield RepairProposal(
                    "A property map in a pattern tests equality and does not bind variables.",
                    *edits,
                    *(TextEdit(reference.span, property_access) for reference in references),
                )


def _fix_subquery_local_variable(
    failure: AnalysisFailure, variable: ast.Variable
) -> Iterator[RepairProposal]:
    for part in failure.find_enclosing_nodes(ast.SingleQuery)[:1]:
        referencing_clause = next(
            clause for clause in part.clauses if is_within(variable.span, clause.span)
        )
        negated = [unary.operand for unary in find_nodes(part, ast.Unary)]
        for subquery in find_nodes(part, ast.Subquery):
            first_clause = subquery.query.parts[0].clauses[0]
            if subquery.span.end > referencing_clause.span.start or subquery in negated:
                continue
            if isinstance(first_clause, ast.Match) and variable.name in collect_variable_names(
                first_clause
            ):
                match = f"MATCH {', '.join(map(failure.get_source, first_clause.patterns))} "
                if first_clause.where:
                    match += f"WHERE {failure.get_source(first_clause.where)} "
                yield RepairProposal(
                    "A subquery's variables are local to it, so also match the pattern in the "
                    "outer query.",
                    build_insertion(referencing_clause.span.start, match),
                )


def _fix_anonymous_element(
    failure: AnalysisFailure, variable: ast.Variable
) -> Iterator[RepairProposal]:
    """Bind `variable` to the nearest earlier anonymous element whose label it abbreviates."""
    abbreviation = variable.name.rstrip("0123456789_").lower()
    for node in reversed(list(ast.walk_tree(failure.query))):
        if not isinstance(node, ast.NodePattern | ast.RelationshipPattern):
            continue
        if node.variable or node.span.start > variable.span.start:
            continue
        names = [label.name.lower() for label in find_nodes(node, ast.Label)]
        if isinstance(node, ast.RelationshipPattern):
            names.append("relationship")
        if abbreviation and any(
            name.startswith(abbreviation) or abbreviation.endswith(name) for name in names
        ):
            yield RepairProposal(
                f"Bind `{variable.name}` in the pattern.",
                build_variable_insertion(failure.text, node, quote_name(variable.name)),
            )
            return
