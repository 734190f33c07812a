"""Check queries clause by clause: UNION, FOREACH, CALL subqueries and subquery expressions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisState
from boltproxy.cypher.analysis.composition import (
    UPDATE_CLAUSES,
    check_clause_order,
    check_final_clause,
    get_clause_keyword,
)
from boltproxy.cypher.analysis.errors import (
    InvalidClauseError,
    VariableConflictError,
    estimate_span_between,
)
from boltproxy.cypher.analysis.expression_search import iter_free_variables
from boltproxy.cypher.analysis.functions import reject_aggregates
from boltproxy.cypher.analysis.inference import expect_type, infer_type, register_type_rule
from boltproxy.cypher.analysis.match_clause import check_match
from boltproxy.cypher.analysis.procedures import check_procedure_call
from boltproxy.cypher.analysis.projections import (
    build_column_variable,
    check_projection,
    check_row_count,
    is_passthrough,
    require_aliases,
)
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType
from boltproxy.cypher.analysis.updates import (
    check_create,
    check_delete,
    check_merge,
    check_set,
    rename_redeclared_variables,
)


class _QueryPosition(Enum):
    STATEMENT = auto()
    CALL = auto()
    EXPRESSION = auto()


class _QueryOutput(NamedTuple):
    items: Sequence[ast.ProjectionItem]
    columns: dict[str, StaticType]


def check_query(query: ast.Query, state: AnalysisState) -> tuple[str, ...]:
    """Check the top-level `query` of a statement, and return its column names."""
    outputs = []
    for part in query.parts:
        _check_in_transactions_position(part, in_union=len(query.parts) > 1)
        outputs.append(_check_single_query(part, Scope(state), _QueryPosition.STATEMENT))
    return tuple(_merge_union_columns(query, outputs))


def _merge_union_columns(query: ast.Query, outputs: list[_QueryOutput]) -> dict[str, StaticType]:
    first_columns = outputs[0].columns
    for index, output in enumerate(outputs):
        if output.columns.keys() != first_columns.keys():
            operator = "UNION" if query.distinct else "UNION ALL"
            raise InvalidClauseError(
                "All sub queries in an UNION must have the same return column names: expected "
                f"{list(first_columns)}, got {list(output.columns)}",
                query.parts[index],
                span=estimate_span_between(
                    query.parts[index - 1], query.parts[index], len(operator)
                ),
            )
    return {
        name: types.union_types(output.columns[name] for output in outputs)
        for name in first_columns
    }


def _check_single_query(
    part: ast.SingleQuery,
    scope: Scope,
    position: _QueryPosition,
    *,
    requires_final_clause: bool = True,
) -> _QueryOutput:
    state, output = scope.state, _QueryOutput((), {})
    for index, clause in enumerate(part.clauses):
        if position is _QueryPosition.STATEMENT:
            state.label_styles = {}
        if isinstance(clause, ast.Return):
            output = _QueryOutput(check_projection(clause, scope), scope.variables)
            break
        if isinstance(clause, ast.Use):
            follows_import = position is _QueryPosition.CALL and isinstance(
                part.clauses[0], ast.With
            )
            _check_use(clause, state, is_first=index <= follows_import)
        else:
            _check_clause(clause, scope)
    check_clause_order(part.clauses)
    if requires_final_clause:
        check_final_clause(part.clauses[-1])
    return output


def _check_clause(clause: ast.Clause, scope: Scope) -> None:
    scope.state.update_count += isinstance(clause, UPDATE_CLAUSES)
    _CLAUSE_CHECKERS[type(clause)](clause, scope)


def _check_use(use: ast.Use, state: AnalysisState, *, is_first: bool) -> None:
    if not is_first:
        raise InvalidClauseError(
            "USE clause must be either the first clause in a (sub-)query "
            "or preceded by an importing WITH clause in a sub-query.",
            use,
        )
    name = use.database.text.lower()
    if state.database not in (None, name):
        raise InvalidClauseError(
            f"Multiple graphs in the same query not allowed here. Attempted to access {name} "
            f"after {state.database}.",
            use,
        )
    state.database = name


def _check_unwind(unwind: ast.Unwind, scope: Scope) -> None:
    reject_aggregates(unwind.source)
    scope.declare_variable(unwind.variable, _infer_iteration_type(unwind.source, scope))


def _infer_iteration_type(source: ast.Expression, scope: Scope) -> StaticType:
    """Return the element type of `source`. A non-list value counts as a one-element list."""
    return types.get_element_type(infer_type(source, scope))


def _check_load_csv(load: ast.LoadCsv, scope: Scope) -> None:
    expect_type(load.url, types.STRING, scope)
    scope.declare_variable(
        load.variable, types.MAP if load.headers else types.make_list_type(types.STRING)
    )


def _check_foreach(foreach: ast.Foreach, scope: Scope) -> None:
    inner_scope = scope.create_child()
    inner_scope.declare_loop_variable(
        foreach.variable, _infer_iteration_type(foreach.source, scope)
    )
    clauses = rename_redeclared_variables(
        foreach.clauses, scope.get_visible_variables().keys() - {foreach.variable.name}
    )
    scope.state.replace_node(foreach, replace(foreach, clauses=clauses))
    for clause in clauses:
        if not isinstance(clause, UPDATE_CLAUSES):
            raise InvalidClauseError(
                f"Invalid use of {get_clause_keyword(clause)} inside FOREACH", clause
            )
        _check_clause(clause, inner_scope)


def _check_call_subquery(call: ast.CallSubquery, scope: Scope) -> None:
    state, imports = scope.state, call.imports
    if call.import_star:
        importable = (
            scope.get_visible_variables() if scope.has_explicit_imports else scope.variables
        )
        imports = tuple(ast.Variable(name, span=call.span) for name in sorted(importable))
        state.replace_node(call, replace(call, imports=imports, import_star=False))
    outer_variables = {
        variable.name: scope.look_up_variable(variable) for variable in imports or ()
    }
    hidden = {**scope.hidden, **dict.fromkeys(scope.get_visible_variables(), call)}
    outputs = []
    for part in call.query.parts:
        inner_scope = Scope(state, outer=outer_variables, has_explicit_imports=True, hidden=hidden)
        if imports is None and (importing_with := _find_importing_with(part)):
            inner_scope.variables = dict(
                scope.variables if importing_with.projection.star else scope.get_visible_variables()
            )
        outputs.append(output := _check_single_query(part, inner_scope, _QueryPosition.CALL))
        require_aliases(output.items, "CALL { RETURN ... }")
        for item in output.items:
            if item.name in scope.variables:
                message = f"Variable `{item.name}` already declared in outer scope"
                raise VariableConflictError(message, build_column_variable(item))
            if scope.has_explicit_imports:
                scope.reject_shadowing(build_column_variable(item))
    scope.variables.update(_merge_union_columns(call.query, outputs))
    if call.transactions:
        _check_transaction_options(call.transactions, scope)


def _find_importing_with(part: ast.SingleQuery) -> ast.With | None:
    """Return the leading WITH of the subquery `part` if it references any variable."""
    clause = next(
        (candidate for candidate in part.clauses if not isinstance(candidate, ast.Use)), None
    )
    if not isinstance(clause, ast.With):
        return None
    projection = clause.projection
    if not projection.star and not any(
        any(iter_free_variables(item, ())) for item in projection.items
    ):
        return None
    violations = {
        "Aliasing or expressions are not supported": not all(map(is_passthrough, projection.items)),
        "DISTINCT is not allowed": projection.distinct,
        "ORDER BY is not allowed": projection.order,
        "WHERE is not allowed": clause.where,
        "SKIP is not allowed": projection.skip,
        "LIMIT is not allowed": projection.limit,
    }
    for reason, is_violated in violations.items():
        if is_violated:
            raise InvalidClauseError(
                "Importing WITH should consist only of simple references to outside variables. "
                f"{reason}. Move it to a second WITH.",
                clause,
            )
    return clause


def _check_transaction_options(options: ast.InTransactions, scope: Scope) -> None:
    scope.state.in_transactions = True
    check_row_count(options.rows, "OF ... ROWS", scope, must_be_positive=True)
    check_row_count(options.concurrency, "IN ... CONCURRENT", scope, must_be_positive=True)
    if options.status:
        scope.declare_variable(options.status, types.MAP)
        if options.on_error == "FAIL":
            raise InvalidClauseError(
                "REPORT STATUS can only be used when specifying "
                "ON ERROR CONTINUE or ON ERROR BREAK",
                options.status,
            )


def _check_in_transactions_position(part: ast.SingleQuery, *, in_union: bool) -> None:
    """Check that IN TRANSACTIONS occurs only in the top-level query, before its writes."""
    has_written = False
    for clause in part.clauses:
        if not isinstance(clause, ast.CallSubquery):
            has_written = has_written or isinstance(clause, UPDATE_CLAUSES)
            continue
        if clause.transactions and (in_union or has_written):
            location = "in a UNION" if in_union else "after a write clause"
            raise InvalidClauseError(
                f"CALL {{ ... }} IN TRANSACTIONS {location} is not supported", clause
            )
        for node in ast.walk_tree(clause.query):
            if isinstance(node, ast.CallSubquery) and node.transactions:
                message = "CALL { ... } IN TRANSACTIONS nested in another CALL is not supported"
                raise InvalidClauseError(message, node)
            has_written = has_written or (
                not clause.transactions and isinstance(node, UPDATE_CLAUSES)
            )


@register_type_rule(ast.Subquery)
def _infer_subquery_type(subquery: ast.Subquery, scope: Scope) -> StaticType:
    state, query, kind = scope.state, subquery.query, subquery.kind
    writes_before = state.update_count + state.write_call_count
    requires_final_clause = kind == "COLLECT" or (kind == "COUNT" and query.distinct)
    outputs = []
    for part in query.parts:
        inner_scope = Scope(
            state,
            outer=scope.get_visible_variables(),
            hidden=scope.hidden,
            grouped_by=scope.grouped_by,
        )
        outputs.append(
            _check_single_query(
                part,
                inner_scope,
                _QueryPosition.EXPRESSION,
                requires_final_clause=requires_final_clause,
            )
        )
    columns, last_clause = _merge_union_columns(query, outputs), query.parts[-1].clauses[-1]
    if state.update_count + state.write_call_count > writes_before:
        reason = "cannot contain any updates"
    elif kind == "COLLECT" and (
        len(columns) != 1 or (isinstance(last_clause, ast.Return) and last_clause.projection.star)
    ):
        reason = "must end with a single return column."
    elif isinstance(last_clause, ast.Finish):
        reason = "cannot contain a query ending with FINISH."
    else:
        return {"EXISTS": types.BOOLEAN, "COUNT": types.INTEGER, "COLLECT": types.LIST}[kind]
    article = "An" if kind == "EXISTS" else "A"
    raise InvalidClauseError(f"{article} {kind.title()} Expression {reason}", subquery)


_CLAUSE_CHECKERS: dict[type, Callable[..., object]] = {
    ast.Match: check_match,
    ast.With: check_projection,
    ast.Unwind: _check_unwind,
    ast.LoadCsv: _check_load_csv,
    ast.CallProcedure: check_procedure_call,
    ast.CallSubquery: _check_call_subquery,
    ast.Create: check_create,
    ast.Merge: check_merge,
    ast.Set: check_set,
    ast.Delete: check_delete,
    ast.Foreach: _check_foreach,
    ast.Finish: lambda *_: None,
}
