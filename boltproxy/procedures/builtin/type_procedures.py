"""The type declaration procedures. They require the privilege to create constraints."""

import re

from boltproxy.catalog.declarations import DeclaredRole, DeclaredType, TypeKind
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.og_convention import OG
from boltproxy.procedures.registry import procedure
from boltproxy.store.schema import type_ddl
from boltproxy.store.schema.hierarchy import TYPE_KINDS
from boltproxy.store.sources.properties import SCALAR_TYPES
from boltproxy.store.write.writer import GraphWriter
from boltproxy.suggestions import find_similar_names, format_suggestions
from boltproxy.values.types import (
    BOOLEAN,
    INTEGER,
    STRING,
    CypherType,
    build_list_type,
    build_union_type,
)

_SCALAR_TYPE_ALIASES = {name: name for name in SCALAR_TYPES.values()} | {
    "BOOL": "BOOLEAN",
    "INT": "INTEGER",
    "LONG": "INTEGER",
    "DOUBLE": "FLOAT",
    "TEXT": "STRING",
    "TIME": "ZONED TIME",
    "DATETIME": "ZONED DATETIME",
}
_LIST_TYPE_PATTERN = re.compile(r"LIST ?< ?(.*?)(?: NOT NULL)? ?>")


@procedure(
    "og.create_type",
    {
        "name": STRING,
        "kind": STRING,
        "parents": (build_list_type(STRING.as_not_null()), []),
        "abstract": (BOOLEAN, False),
    },
    {},
    ProcedureMode.SCHEMA,
    convention=OG,
)
async def create_type(
    context: ProcedureContext, name: str, kind: TypeKind, parents: list[str], abstract: bool
) -> None:
    """Declare a label or relationship type, which each of its parents then matches."""
    if kind not in TYPE_KINDS:
        raise CypherArgumentError(f"Invalid kind '{kind}': expected 'entity' or 'relation'.")
    declaration = DeclaredType(name, kind, tuple(dict.fromkeys(parents)), abstract)
    await type_ddl.create_type(*await _begin_declaration(context), declaration)


@procedure("og.drop_type", {"name": STRING}, {}, ProcedureMode.SCHEMA, convention=OG)
async def drop_type(context: ProcedureContext, name: str) -> None:
    """Drop a type's declaration, with its properties and roles. Its instances stay."""
    await type_ddl.drop_type(await context.transaction.get_writer(), name)


@procedure(
    "og.add_property",
    {
        "type": STRING,
        "name": STRING,
        "data_type": STRING,
        "required": (BOOLEAN, False),
        "key": (BOOLEAN, False),
    },
    {},
    ProcedureMode.SCHEMA,
    convention=OG,
)
async def add_property(
    context: ProcedureContext, type_: str, name: str, data_type: str, required: bool, key: bool
) -> None:
    """Declare a property's type, and whether it must be present and unique."""
    property_type = str(build_union_type(map(parse_property_type, data_type.split("|"))))
    await type_ddl.add_property(
        *await _begin_declaration(context),
        type_,
        name,
        property_type,
        required=required,
        unique=key,
    )


@procedure(
    "og.add_role",
    {
        "type": STRING,
        "role": STRING,
        "player_type": STRING,
        "ordinal": INTEGER,
        "min": (INTEGER, 0),
        "max": (INTEGER, None),
    },
    {},
    ProcedureMode.SCHEMA,
    convention=OG,
)
async def add_role(
    context: ProcedureContext,
    type_: str,
    role: str,
    player: str,
    ordinal: int,
    min_count: int,
    max_count: int | None,
) -> None:
    """Declare the label at one end of a relationship type, and how many one node may have."""
    declaration = DeclaredRole(type_, ordinal, role, player, min_count, max_count)
    await type_ddl.add_role(*await _begin_declaration(context), declaration)


async def _begin_declaration(context: ProcedureContext) -> tuple[GraphWriter, Catalog]:
    """Return the transaction's writer and catalog.

    Under row-level security the catalog is empty, because it would reveal hidden names.
    """
    transaction = context.transaction
    writer = await transaction.get_writer()
    return (
        writer,
        await transaction.get_catalog()
        if await transaction.has_unrestricted_access()
        else Catalog(),
    )


def parse_property_type(text: str) -> CypherType:
    name = " ".join(text.upper().split())
    list_match = _LIST_TYPE_PATTERN.fullmatch(name)
    scalar = list_match[1] if list_match else name
    if scalar not in _SCALAR_TYPE_ALIASES:
        raise CypherArgumentError(
            f"'{text.strip()}' is not a valid property type."
            f"{format_suggestions(find_similar_names(scalar, _SCALAR_TYPE_ALIASES))} The types are "
            f"{', '.join(SCALAR_TYPES.values())}, and lists such as LIST<FLOAT>."
        )
    type_ = CypherType(_SCALAR_TYPE_ALIASES[scalar])
    return build_list_type(type_.as_not_null()) if list_match else type_
