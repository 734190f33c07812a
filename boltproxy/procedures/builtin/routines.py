"""SHOW PROCEDURES and SHOW FUNCTIONS."""

from collections.abc import Iterable
from operator import attrgetter

from boltproxy.cypher.functions import list_functions
from boltproxy.cypher.signatures import Field, ProcedureSignature
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.builtin.show_command import ShowConvention, ShowFilter
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.procedures.server_context import can_run_on_system
from boltproxy.values import Value
from boltproxy.values.formatting import format_literal
from boltproxy.values.types import BOOLEAN, MAP, STRING, build_list_type

_COMMON_VERBOSE_COLUMNS = {
    "rolesExecution": build_list_type(STRING),
    "rolesBoostedExecution": build_list_type(STRING),
    "isDeprecated": BOOLEAN,
    "deprecatedBy": STRING,
}
_PROCEDURE_VERBOSE_COLUMNS = {
    "signature": STRING,
    "argumentDescription": build_list_type(MAP),
    "returnDescription": build_list_type(MAP),
    "admin": BOOLEAN,
    **_COMMON_VERBOSE_COLUMNS,
    "option": MAP,
}
_FUNCTION_VERBOSE_COLUMNS = {
    "signature": STRING,
    "isBuiltIn": BOOLEAN,
    "argumentDescription": build_list_type(MAP),
    "returnDescription": STRING,
    "aggregating": BOOLEAN,
    **_COMMON_VERBOSE_COLUMNS,
}
_PLUGIN_PREFIXES = ("apoc.", "og.")  # user-defined in Neo4j


@procedure(
    "SHOW PROCEDURES",
    {},
    {"name": STRING, "description": STRING, "mode": STRING, "worksOnSystem": BOOLEAN}
    | _PROCEDURE_VERBOSE_COLUMNS,
    convention=ShowConvention(verbose_columns=_PROCEDURE_VERBOSE_COLUMNS),
)
async def show_procedures(context: ProcedureContext, _: ShowFilter) -> list[NamedRow]:
    return [
        {
            "name": signature.name,
            "description": signature.description,
            "mode": signature.mode.value,
            "worksOnSystem": can_run_on_system(signature),
            "signature": _format_signature(signature),
            "argumentDescription": list(map(_describe_field, signature.parameters)),
            "returnDescription": list(map(_describe_field, signature.outputs)),
            "admin": False,
            "isDeprecated": False,
            "option": {"deprecated": False},
        }
        for signature in sorted(context.procedures.values(), key=attrgetter("name"))
    ]


@procedure(
    "SHOW FUNCTIONS",
    {},
    {"name": STRING, "category": STRING, "description": STRING} | _FUNCTION_VERBOSE_COLUMNS,
    convention=ShowConvention(verbose_columns=_FUNCTION_VERBOSE_COLUMNS),
)
async def show_functions(context: ProcedureContext, show_filter: ShowFilter) -> list[NamedRow]:
    rows: list[NamedRow] = [
        {
            "name": function.name,
            "category": function.category,
            "description": function.description,
            "signature": (
                f"{function.name}({_format_fields(function.parameters)}) :: {function.returns}"
            ),
            "isBuiltIn": not function.name.startswith(_PLUGIN_PREFIXES),
            "argumentDescription": list(map(_describe_field, function.parameters)),
            "returnDescription": str(function.returns),
            "aggregating": function.aggregate,
            "isDeprecated": False,
        }
        for function in sorted(list_functions(), key=attrgetter("name"))
    ]
    return [
        row
        for row in rows
        if show_filter.matches_type("BUILT IN" if row["isBuiltIn"] else "USER DEFINED")
    ]


def _format_signature(signature: ProcedureSignature) -> str:
    call = f"{signature.name}({_format_fields(signature.parameters)})"
    return f"{call} :: ({_format_fields(signature.outputs)})" if signature.outputs else call


def _format_fields(fields: Iterable[Field]) -> str:
    return ", ".join(
        f"{field.name}{'' if field.required else f' = {_format_default(field)}'} :: {field.type}"
        for field in fields
    )


def _format_default(field: Field) -> str:
    return field.default if type(field.default) is str else format_literal(field.default)


def _describe_field(field: Field) -> dict[str, Value]:
    entry = {"name": field.name, "description": "", "isDeprecated": False, "type": str(field.type)}
    if not field.required:
        value = _format_default(field)
        entry["default"] = f"DefaultParameterValue{{value={value}, type={field.type}}}"
    return entry
