"""Check CREATE, INSERT, MERGE, SET, REMOVE and DELETE."""

from collections.abc import Iterator

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisPhase
from boltproxy.cypher.analysis.errors import (
    InvalidClauseError,
    InvalidPatternError,
    VariableConflictError,
)
from boltproxy.cypher.analysis.expression_search import iter_free_variables
from boltproxy.cypher.analysis.inference import expect_type, infer_type
from boltproxy.cypher.analysis.labels import (
    check_labels,
    check_token_name,
    find_label_operator,
    list_label_terms,
)
from boltproxy.cypher.analysis.match_clause import check_path_structure
from boltproxy.cypher.analysis.pattern_elements import (
    PatternElement,
    check_element,
    check_elements,
    get_element_type,
    get_label_expression,
    iter_elements,
    reject_inline_where,
)
from boltproxy.cypher.analysis.scope import Scope


def check_create(create: ast.Create, scope: Scope) -> None:
    clause = "INSERT" if create.insert else "CREATE"
    created_names = [_declare_path_variables(path, clause, scope) for path in create.patterns]
    if create.insert:
        created_names = [set[str]().union(*created_names)] * len(created_names)
    for path, names in zip(create.patterns, created_names, strict=True):
        for element in iter_elements(path):
            check_element(element, scope, clause)
            _reject_self_reference(element, names, clause, scope)


def check_merge(merge: ast.Merge, scope: Scope) -> None:
    _declare_path_variables(merge.pattern, "MERGE", scope)
    check_elements(merge.pattern, scope, "MERGE")
    for assignment in (*merge.on_create, *merge.on_match):
        _check_assignment(assignment, scope)
    for node in ast.walk_tree(merge):
        if isinstance(node, ast.Subquery):
            raise InvalidClauseError(
                "Subquery expressions are not allowed in a MERGE clause.", node
            )


def check_set(clause: ast.Set, scope: Scope) -> None:
    for assignment in clause.items:
        _check_assignment(assignment, scope)


def check_delete(delete: ast.Delete, scope: Scope) -> None:
    for target in delete.targets:
        if isinstance(target, ast.HasLabels):
            message = "DELETE doesn't support removing labels from a node. Try REMOVE."
            raise InvalidClauseError(message, target, suggestions=["REMOVE"])
        expect_type(target, types.ENTITY | types.PATH, scope)


def rename_redeclared_variables(
    clauses: tuple[ast.Clause, ...], outer_names: set[str]
) -> tuple[ast.Clause, ...]:
    """Rename the entities created by the FOREACH body `clauses` that reuse one of `outer_names`."""
    new_names: dict[str, str] = {}

    def rename_variable(node: ast.SyntaxNode) -> ast.Variable | None:
        if type(node) is ast.Variable and node.name in new_names:
            return ast.Variable(new_names[node.name], span=node.span)
        return None

    rewritten_clauses = []
    for clause in clauses:
        for name in outer_names.intersection(_iter_created_names(clause)):
            new_names[name] = f"{name} (in FOREACH)"
        rewritten_clauses.append(ast.rewrite_tree(clause, rename_variable) if new_names else clause)
    return tuple(rewritten_clauses)


def _iter_created_names(clause: ast.Clause) -> Iterator[str]:
    if not isinstance(clause, ast.Create | ast.Merge):
        return
    for path in clause.patterns if isinstance(clause, ast.Create) else [clause.pattern]:
        new_variables = (
            element.variable for element in iter_elements(path) if not _can_be_bound(element, path)
        )
        yield from (variable.name for variable in (path.variable, *new_variables) if variable)


def _can_be_bound(element: PatternElement, path: ast.PathPattern) -> bool:
    """Return whether `element` may already be bound, which only a relationship endpoint may."""
    return isinstance(element, ast.NodePattern) and len(path.elements) > 1


def _declare_path_variables(path: ast.PathPattern, clause: str, scope: Scope) -> set[str]:
    """Check the structure of the `path` to create, and return the names that it declares."""
    _reject_match_only_syntax(path, clause)
    declared_names = set()
    for element in iter_elements(path):
        variable = element.variable
        if variable and _can_be_bound(element, path) and variable.name in scope:
            scope.bind_variable(variable, types.NODE)
            if get_label_expression(element) or element.properties:
                error = VariableConflictError(
                    f"Can't create node `{variable.name}` with labels or properties here. "
                    "The variable is already declared in this context",
                    variable,
                )
                scope.state.defer_error(AnalysisPhase.PLANNING, error)
        elif variable:
            scope.declare_variable(variable, get_element_type(element))
            declared_names.add(variable.name)
        reject_inline_where(element, f"a {clause} clause")
        _check_labels_to_set(element, clause)
        if isinstance(element, ast.RelationshipPattern):
            _check_relationship(element, clause)
    if path.variable:
        scope.declare_variable(path.variable, types.PATH)
        declared_names.add(path.variable.name)
    return declared_names


def _reject_match_only_syntax(path: ast.PathPattern, clause: str) -> None:
    only_in_match = f"cannot be used in a {clause} clause, but only in a MATCH clause."
    if path.selector:
        raise InvalidPatternError(
            f"Path selectors and shortestPath(...) {only_in_match}", path.selector
        )
    for part in path.elements:
        if not isinstance(part, ast.NodePattern) and part.quantifier:
            raise InvalidPatternError(f"Quantified path patterns {only_in_match}", part)
        if isinstance(part, ast.PathGroup):
            raise InvalidPatternError(f"Parenthesized path patterns {only_in_match}", part)
    check_path_structure(path)


def _check_labels_to_set(element: PatternElement, clause: str) -> None:
    if not (labels := get_label_expression(element)):
        return
    is_node = isinstance(element, ast.NodePattern)
    if operator := find_label_operator(labels, ast.LabelAnd if is_node else ast.LabelOr):
        raise InvalidPatternError(
            f"{'Label' if is_node else 'Relationship type'} expressions in patterns are not "
            f"allowed in a {clause} clause, but only in a MATCH clause",
            operator,
        )
    for term in list_label_terms(labels):
        if isinstance(term, ast.DynamicLabel) and term.any:
            raise InvalidPatternError(
                f"Dynamic {'labels' if is_node else 'types'} using `$any()` are not allowed "
                "in CREATE or MERGE.",
                term,
            )


def _check_relationship(relationship: ast.RelationshipPattern, clause: str) -> None:
    match relationship.types:
        case None | ast.DynamicLabel(names=ast.ListLiteral(items=())):
            message = (
                f"Exactly one relationship type must be specified for {clause}. "
                "Did you forget to prefix your relationship type with a ':'?"
            )
        case ast.LabelOr() | ast.DynamicLabel(names=ast.ListLiteral(items=(_, _, *_))):
            message = f"A single relationship type must be specified for {clause}"
        case _ if relationship.length:
            message = f"Variable length relationships cannot be used in {clause}"
        case _ if relationship.direction is ast.Direction.EITHER and clause != "MERGE":
            message = f"Only directed relationships are supported in {clause}"
        case _:
            return
    raise InvalidPatternError(message, relationship)


def _reject_self_reference(
    element: PatternElement, created_names: set[str], clause: str, scope: Scope
) -> None:
    for part in filter(
        None, (get_label_expression(element), element.properties) if created_names else ()
    ):
        for variable in iter_free_variables(part, created_names):
            if variable.name in created_names:
                type_name = types.describe_type(scope.look_up_variable(variable))
                error = InvalidPatternError(
                    f"The {type_name} variable '{variable.name}' is referencing a {type_name} that "
                    f"is created in the same {clause} clause which is not allowed. "
                    "Use two separate clauses.",
                    variable,
                )
                scope.state.defer_error(AnalysisPhase.USAGE, error)


def _check_assignment(assignment: ast.Assignment, scope: Scope) -> None:
    match assignment:
        case ast.SetLabels(subject, labels):
            expect_type(subject, types.NODE, scope)
            for label in labels:
                check_labels(label, scope, is_node=True)
        case ast.SetProperties(subject, value):
            expect_type(subject, types.ENTITY, scope)
            expect_type(value, types.MAP_LIKE, scope)
        case ast.SetProperty(target, assigned_value):
            infer_type(target, scope)
            if assigned_value or isinstance(target, ast.Subscript):
                expect_type(target.subject, types.ENTITY, scope)
            if isinstance(target, ast.Subscript) and isinstance(target.index, ast.Literal):
                check_token_name(target.index.value, target.index)
            if assigned_value:
                infer_type(assigned_value, scope)
