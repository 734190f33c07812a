"""Check a statement, and summarize its columns, parameters and effects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.analysis_state import AnalysisState
from boltproxy.cypher.analysis.inference import infer_type
from boltproxy.cypher.analysis.procedures import expand_standalone_call
from boltproxy.cypher.analysis.queries import check_query
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.ast.commands import Show, UseCommand
from boltproxy.cypher.signatures import ProcedureSignature


@dataclass(frozen=True, slots=True)
class CheckedStatement:
    """A semantically valid statement in normal form.

    Each `*` is expanded, each procedure call has all its arguments and YIELD items, and a
    standalone call has a RETURN. An ORDER BY or WHERE expression that repeats a column has a tree
    equal to the column's, or is replaced by the column's name if an alias shadows its input.
    Variables of an enclosing query are not items of a subquery's WITH, but remain visible after it.
    No CREATE or MERGE declares a name that is in scope.
    """

    statement: ast.Statement
    columns: tuple[str, ...]
    query_type: str  # r, w, rw or s
    writes: bool
    parameters: frozenset[str]
    in_transactions: bool


def check_statement(
    statement: ast.Statement, procedures: Mapping[str, ProcedureSignature]
) -> CheckedStatement:
    """Check and normalize `statement`, raising the error that Neo4j raises at compile time.

    `procedures` is keyed by lowercase name.
    """
    state = AnalysisState(procedures)
    columns: tuple[str, ...] = ()
    if isinstance(statement.body, ast.Query):
        query = expand_standalone_call(statement.body, state)
        statement = replace(statement, body=query)
        columns = check_query(query, state)
        writes = bool(state.update_count or state.write_call_count)
        query_type = ("rw" if columns else "w") if writes else "r"
    else:
        writes = _check_command(statement.body, state)
        query_type = "s" if writes else "r"
    return CheckedStatement(
        state.finalize_statement(statement),
        columns,
        "s" if state.calls_dbms_procedure else query_type,
        writes,
        frozenset(state.parameters),
        state.in_transactions,
    )


def _check_command(command: ast.Command, state: AnalysisState) -> bool:
    """Check `command` and return whether it writes.

    The YIELD of a SHOW command is checked later, after its conversion to a query.
    """
    if isinstance(command, UseCommand):
        return _check_command(command.command, state)
    for child in ast.get_children(command):
        if isinstance(command, Show):
            parameters = (node for node in ast.walk_tree(child) if isinstance(node, ast.Parameter))
            state.parameters.update(parameter.name for parameter in parameters)
        elif isinstance(child, ast.Expression):
            infer_type(child, Scope(state))
    return not isinstance(command, Show)
