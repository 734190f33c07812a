"""Schema, administration and SHOW commands.

The name of an index, constraint, database or user may be a parameter.
"""

from boltproxy.cypher.ast.base import Command, Expression, Name, define_node
from boltproxy.cypher.ast.clauses import Projection
from boltproxy.cypher.ast.expressions import Parameter
from boltproxy.values.types import CypherType


@define_node
class CreateIndex(Command):
    """A LOOKUP index has no labels and no keys; only a FULLTEXT index has several labels."""

    type: str  # a key of `INDEX_TYPES`
    name: str | Parameter | None
    relationship: bool
    labels: tuple[str, ...]
    keys: tuple[str, ...]
    if_not_exists: bool = False
    options: Expression | None = None


@define_node
class DropIndex(Command):
    name: str | Parameter
    if_exists: bool = False


@define_node
class CreateConstraint(Command):
    type: str  # UNIQUE KEY EXISTS TYPE
    name: str | Parameter | None
    relationship: bool
    label: str
    keys: tuple[str, ...]
    property_type: CypherType | None = None
    if_not_exists: bool = False
    options: Expression | None = None


@define_node
class DropConstraint(Command):
    name: str | Parameter
    if_exists: bool = False


@define_node
class CreateDatabase(Command):
    name: str | Parameter
    if_not_exists: bool = False
    replace: bool = False
    options: Expression | None = None


@define_node
class DropDatabase(Command):
    name: str | Parameter
    if_exists: bool = False


@define_node
class CreateUser(Command):
    name: str | Parameter
    password: str | Parameter
    change_required: bool | None = None  # None: not specified
    if_not_exists: bool = False
    replace: bool = False


@define_node
class AlterUser(Command):
    name: str | Parameter
    password: str | Parameter | None
    change_required: bool | None = None  # None: not specified
    if_exists: bool = False


@define_node
class AlterCurrentUser(Command):
    old_password: str | Parameter
    new_password: str | Parameter


@define_node
class DropUser(Command):
    name: str | Parameter
    if_exists: bool = False


@define_node
class Show(Command):
    """A SHOW or TERMINATE command, with the YIELD, WHERE and RETURN applied to its rows.

    =======================  ============================================  =====================
    subject                  filter, besides ALL                           arguments
    =======================  ============================================  =====================
    INDEXES                  a key of `INDEX_TYPES`
    CONSTRAINTS              UNIQUE KEY EXISTS TYPE, each also after
                             "NODE " or "RELATIONSHIP "
    PROCEDURES
    FUNCTIONS                "BUILT IN", "USER DEFINED"
    DATABASES                DEFAULT HOME                                  at most one name
    USERS, CURRENT USER
    SETTINGS                                                               names
    TRANSACTIONS                                                           transaction ids
    TERMINATE TRANSACTIONS                                                 transaction ids
    =======================  ============================================  =====================

    Each argument is a string or a list of strings. `yielded` and `where` have the same meaning as
    in a WITH clause; without `yielded`, the subject's default columns are returned.
    """

    subject: str
    filter: str = "ALL"
    arguments: tuple[Expression, ...] = ()
    yielded: Projection | None = None
    where: Expression | None = None
    returned: Projection | None = None


@define_node
class UseCommand(Command):
    """A command that follows ``USE database``."""

    database: Name
    command: Command
