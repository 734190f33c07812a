"""The procedures and SHOW commands that Neo4j clients expect, and `og.*` for types and history.

`registry.procedure` declares each one. A backend selects procedures by the module of their body.
"""

from boltproxy.procedures import apoc, search
from boltproxy.procedures.builtin import (
    db,
    dbms,
    history_procedures,
    routines,
    settings,
    show_schema,
    transactions,
    type_procedures,
)
from boltproxy.procedures.builtin.show_command import ShowCommand, ShowConvention
from boltproxy.procedures.registry import get_declaration, list_procedures

_NEO4J_MODULES = (apoc, db, dbms, routines, search, settings, show_schema, transactions)
_NEO4J_PROCEDURES = list_procedures(*(module.__name__ for module in _NEO4J_MODULES))

SHOW_COMMANDS = {
    procedure.signature.name.removeprefix("SHOW "): ShowCommand(procedure, convention)
    for procedure in _NEO4J_PROCEDURES
    if isinstance(
        convention := get_declaration(procedure.signature.name).convention, ShowConvention
    )
}
PROCEDURES = tuple(
    procedure for procedure in _NEO4J_PROCEDURES if not procedure.signature.name.startswith("SHOW ")
)
# These access the store, so only the builtin backend has them.
STORE_PROCEDURES = list_procedures(type_procedures.__name__, history_procedures.__name__)
