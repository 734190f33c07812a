"""Check the order of a query's clauses, and its final clause."""

from collections.abc import Sequence
from itertools import pairwise

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.errors import (
    InvalidClauseError,
    MissingReturnError,
    MissingWithError,
)

UPDATE_CLAUSES = (ast.Create, ast.Merge, ast.Set, ast.Delete, ast.Foreach)
_TERMINAL_CLAUSES = (ast.Return, ast.Finish)


def get_clause_keyword(clause: ast.Clause) -> str:
    match clause:
        case ast.CallProcedure() | ast.CallSubquery():
            return "CALL"
        case ast.LoadCsv():
            return "LOAD CSV"
        case ast.Create(insert=True):
            return "INSERT"
        case ast.Set((ast.SetProperty(value=None) | ast.SetLabels(remove=True), *_)):
            return "REMOVE"
    return type(clause).__name__.upper()


def check_clause_order(clauses: Sequence[ast.Clause]) -> None:
    for clause, next_clause in pairwise(clauses):
        if isinstance(clause, _TERMINAL_CLAUSES):
            message = f"{get_clause_keyword(clause)} can only be used at the end of the query."
            raise InvalidClauseError(message, clause)
        if isinstance(clause, UPDATE_CLAUSES) and not isinstance(
            next_clause, (*UPDATE_CLAUSES, *_TERMINAL_CLAUSES, ast.With)
        ):
            raise MissingWithError(
                next_clause, get_clause_keyword(clause), get_clause_keyword(next_clause)
            )


def check_final_clause(last_clause: ast.Clause) -> None:
    if isinstance(last_clause, ast.CallProcedure):
        is_valid_ending = not last_clause.yields
    elif isinstance(last_clause, ast.CallSubquery):
        has_return = isinstance(last_clause.query.parts[0].clauses[-1], ast.Return)
        is_valid_ending = not has_return and not (
            last_clause.transactions and last_clause.transactions.status
        )
    else:
        is_valid_ending = isinstance(last_clause, UPDATE_CLAUSES + _TERMINAL_CLAUSES)
    if not is_valid_ending:
        raise MissingReturnError(last_clause, get_clause_keyword(last_clause))
