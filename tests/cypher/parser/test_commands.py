import pytest

from boltproxy.cypher import ast
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import StatusError
from boltproxy.status import Status
from boltproxy.values import types

P = ast.Parameter("p")
X = ast.Variable("x")

COMMANDS = {
    "CREATE INDEX FOR (n:L) ON n.a": ast.CreateIndex("RANGE", None, False, ("L",), ("a",)),
    "CREATE INDEX for IF NOT EXISTS FOR ()-[r:R]->() ON (r.a, r.b)": ast.CreateIndex(
        "RANGE", "for", True, ("R",), ("a", "b"), if_not_exists=True
    ),
    "CREATE VECTOR INDEX $p FOR (n:L) ON n.a OPTIONS $p": ast.CreateIndex(
        "VECTOR", P, False, ("L",), ("a",), options=P
    ),
    "CREATE FULLTEXT INDEX search FOR (n:L|M) ON EACH [n.a, n.b]": ast.CreateIndex(
        "FULLTEXT", "search", False, ("L", "M"), ("a", "b")
    ),
    "CREATE LOOKUP INDEX FOR ()-[r]-() ON EACH type(r)": ast.CreateIndex(
        "LOOKUP", None, True, (), ()
    ),
    "DROP INDEX $p IF EXISTS": ast.DropIndex(P, if_exists=True),
    "CREATE CONSTRAINT IF NOT EXISTS FOR (n:L) REQUIRE (n.a, n.b) IS NODE KEY": (
        ast.CreateConstraint("KEY", None, False, "L", ("a", "b"), if_not_exists=True)
    ),
    "CREATE CONSTRAINT c FOR ()-[r:R]-() REQUIRE r.a IS NOT NULL": ast.CreateConstraint(
        "EXISTS", "c", True, "R", ("a",)
    ),
    "CREATE CONSTRAINT FOR (n:L) REQUIRE n.a IS :: DATE": ast.CreateConstraint(
        "TYPE", None, False, "L", ("a",), types.DATE
    ),
    "DROP CONSTRAINT `a b`": ast.DropConstraint("a b"),
    "CREATE OR REPLACE DATABASE a.b WAIT 5 SECONDS": ast.CreateDatabase("a.b", replace=True),
    "USE system DROP DATABASE a IF EXISTS DESTROY DATA": ast.UseCommand(
        ast.Name("system"), ast.DropDatabase("a", if_exists=True)
    ),
    "CREATE USER u SET PASSWORD $p CHANGE NOT REQUIRED": ast.CreateUser("u", P, False),
    "ALTER USER u IF EXISTS SET PASSWORD CHANGE REQUIRED": ast.AlterUser("u", None, True, True),
    "ALTER CURRENT USER SET PASSWORD FROM 'a' TO $p": ast.AlterCurrentUser("a", P),
    "DROP USER u": ast.DropUser("u"),
    "SHOW VECTOR INDEX WHERE x": ast.Show("INDEXES", "VECTOR", where=X),
    "SHOW REL PROPERTY EXISTENCE CONSTRAINTS": ast.Show("CONSTRAINTS", "RELATIONSHIP EXISTS"),
    "SHOW USER DEFINED FUNCTIONS EXECUTABLE BY CURRENT USER": ast.Show("FUNCTIONS", "USER DEFINED"),
    "SHOW DATABASE a": ast.Show("DATABASES", arguments=(ast.Literal("a"),)),
    "SHOW HOME DATABASE": ast.Show("DATABASES", "HOME"),
    "SHOW CURRENT USER;": ast.Show("CURRENT USER"),
    "TERMINATE TRANSACTION 'a', $p": ast.Show(
        "TERMINATE TRANSACTIONS", "ALL", (ast.Literal("a"), P)
    ),
    "SHOW SETTINGS YIELD x AS y LIMIT 1 WHERE x RETURN *": ast.Show(
        "SETTINGS",
        yielded=ast.Projection((ast.ProjectionItem(X, "y", aliased=True),), limit=ast.Literal(1)),
        where=X,
        returned=ast.Projection((), star=True),
    ),
}


@pytest.mark.parametrize("text", COMMANDS)
def test_parses_command(text):
    assert parse_statement(text).body == COMMANDS[text]


@pytest.mark.parametrize(
    ("text", "status", "message_pattern"),
    [
        ("SHOW POPULATED ROLES", Status.UNSUPPORTED_ADMINISTRATION_COMMAND, "POPULATED ROLES"),
        ("SHOW USER u PRIVILEGES", Status.UNSUPPORTED_ADMINISTRATION_COMMAND, "SHOW USER"),
        ("GRANT ROLE a TO b", Status.UNSUPPORTED_ADMINISTRATION_COMMAND, "GRANT ROLE"),
        ("STOP DATABASE a", Status.UNSUPPORTED_ADMINISTRATION_COMMAND, "STOP DATABASE"),
        ("SHOW SERVERS", Status.NOT_SYSTEM_DATABASE, "SHOW SERVERS"),
        ("RENAME USER a TO b", Status.UNSUPPORTED_OPERATION, "RENAME USER"),
        ("ALTER USER u SET STATUS SUSPENDED", Status.UNSUPPORTED_OPERATION, "SET STATUS"),
        ("CYPHER 25 FINISH", Status.ARGUMENT_ERROR, "cypher version"),
        ("CYPHER speed=high FINISH", Status.ARGUMENT_ERROR, "speed"),
        ("EXPLAIN PROFILE FINISH", Status.ARGUMENT_ERROR, "execution mode"),
    ],
)
def test_unsupported_command_error_names_command(text, status, message_pattern):
    with pytest.raises(StatusError, match=message_pattern) as exception_info:
        parse_statement(text)
    assert exception_info.value.status == status
