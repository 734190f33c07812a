"""Parse and analyze a query, returning a compile error as a value."""

from collections.abc import Mapping
from dataclasses import dataclass

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import check_statement
from boltproxy.cypher.parser import parse_statement
from boltproxy.cypher.signatures import ProcedureSignature
from boltproxy.errors import StatusError

ProcedureSignatures = Mapping[str, ProcedureSignature]


@dataclass(frozen=True, slots=True)
class CompileSuccess:
    text: str
    statement: ast.Statement  # as parsed, before analysis
    writes: bool


@dataclass(frozen=True, slots=True)
class CompileFailure:
    text: str
    statement: ast.Statement | None  # None after a parse error
    error: StatusError


def compile_query(text: str, procedures: ProcedureSignatures) -> CompileSuccess | CompileFailure:
    statement = None
    try:
        statement = parse_statement(text)
        analysis = check_statement(statement, procedures)
    except StatusError as error:
        return CompileFailure(text, statement, error)
    return CompileSuccess(text, statement, analysis.writes or analysis.query_type == "s")
