"""Classify a statement by kind and target database, for routing and authorization."""

from dataclasses import dataclass, replace
from enum import StrEnum

from boltproxy.cypher import ast
from boltproxy.errors import CypherSyntaxError, StatusError
from boltproxy.procedures import SHOW_COMMANDS
from boltproxy.status import Status

SchemaCommand = ast.CreateIndex | ast.DropIndex | ast.CreateConstraint | ast.DropConstraint
PasswordCommand = ast.CreateUser | ast.AlterUser | ast.AlterCurrentUser
AdministrationCommand = ast.CreateDatabase | ast.DropDatabase | ast.DropUser | PasswordCommand

_ADMIN_SHOW_SUBJECTS = ("DATABASES", "USERS", "CURRENT USER")


class StatementKind(StrEnum):
    READ = "Read query"
    WRITE = "Write query"
    SCHEMA = "Schema modification"
    ADMINISTRATION = "Administration command"

    def combine(self, previous: StatementKind) -> StatementKind:
        """Return the transaction's kind when this kind follows `previous`.

        Reads can be combined with writes or with DDL. Any other combination raises an error.
        """
        if self is previous:
            return self
        pair = self, previous
        if StatementKind.READ not in pair or StatementKind.ADMINISTRATION in pair:
            raise StatusError(
                f"Tried to execute {self} after executing {previous}",
                status=Status.FORBIDDEN_DUE_TO_TRANSACTION_TYPE,
            )
        return previous if self is StatementKind.READ else self


@dataclass(frozen=True, slots=True)
class StatementClassification:
    kind: StatementKind | None  # None for a query: analysis determines whether it writes
    show_subject: str | None = None  # the subject of a SHOW command
    target_database: str | None = None  # the database in a USE clause
    reroutes_statement: bool = False  # USE applies to the whole statement


def classify_statement(
    text: str, statement: ast.Statement
) -> tuple[ast.Statement, StatementClassification]:
    """Return the statement to analyze, and its classification.

    SHOW is rewritten as a query, and USE is removed from a command.
    """
    body = statement.body
    if isinstance(body, ast.Query):
        may_have_use = "use" in text.lower()
        return statement, _classify_query(body) if may_have_use else StatementClassification(None)
    use = None
    if isinstance(body, ast.UseCommand):
        use, body = body.database, body.command
    kind = StatementKind.SCHEMA if isinstance(body, SchemaCommand) else StatementKind.ADMINISTRATION
    show_subject = None
    if isinstance(body, ast.Show):
        show_subject = body.subject
        kind = (
            StatementKind.ADMINISTRATION
            if show_subject in _ADMIN_SHOW_SUBJECTS
            else StatementKind.READ
        )
        body = ast.Query((SHOW_COMMANDS[show_subject].build_query(body),))
    if use and kind is StatementKind.ADMINISTRATION:
        raise CypherSyntaxError(
            "The `USE` clause is not required for Administration Commands. Retry your query "
            "omitting the `USE` clause and it will be routed automatically.",
            span=use.span,
        )
    target_database = use.text.lower() if use else None
    return replace(statement, body=body), StatementClassification(
        kind, show_subject, target_database, reroutes_statement=True
    )


def _classify_query(query: ast.Query) -> StatementClassification:
    """Classify `query`. Analysis later checks that all USE clauses name the same database."""
    database_names = (
        node.database.text.lower() for node in ast.walk_tree(query) if isinstance(node, ast.Use)
    )
    reroutes_statement = all(isinstance(part.clauses[0], ast.Use) for part in query.parts)
    return StatementClassification(
        None, target_database=next(database_names, None), reroutes_statement=reroutes_statement
    )
