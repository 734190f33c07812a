"""The `system` database, which has no tables and accepts only statements that need none."""

from collections.abc import Mapping

from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.cypher.signatures import ProcedureSignature
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection
from boltproxy.procedures.server_context import can_run_on_system
from boltproxy.status import Status
from boltproxy.store.graph import Graph


class SystemGraph(Graph):
    async def refresh(self, connection: Connection | None = None) -> Catalog:
        return self.catalog


def check_system_statement(
    statement: AnalyzedStatement, procedures: Mapping[str, ProcedureSignature]
) -> None:
    if not _is_allowed_on_system(statement, procedures):
        raise StatusError(
            "Not a recognised system command or procedure. This can only be executed in a user "
            "database: `system` accepts administration commands, and one CALL with its RETURN.",
            status=Status.SEMANTIC_ERROR,
        )


def _is_allowed_on_system(
    statement: AnalyzedStatement, procedures: Mapping[str, ProcedureSignature]
) -> bool:
    body = statement.checked.statement.body
    if not isinstance(body, ast.Query) or statement.classification.show_subject in (
        "INDEXES",
        "CONSTRAINTS",
    ):
        return False
    if any(isinstance(node, ast.PathPattern) for node in ast.walk_tree(body)):
        return False
    if statement.classification.show_subject:
        return True
    clauses = (clause for part in body.parts for clause in part.clauses)
    match [clause for clause in clauses if not isinstance(clause, ast.Use)]:
        case [ast.CallProcedure() as call] | [ast.CallProcedure() as call, ast.Return()]:
            return can_run_on_system(procedures[call.name.text.lower()])
    return False
