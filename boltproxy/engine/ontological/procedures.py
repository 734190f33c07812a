"""The `og.*` procedures for types, history and sources, implemented with the extension."""

from typing import Any

import msgspec

from boltproxy.engine.ontological.backend import OntologicalContext
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError
from boltproxy.engine.ontological.ontology import TYPE_MASK, TYPE_SHIFT, ExtensionType, Ontology
from boltproxy.engine.ontological.values import decode_property
from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureRows
from boltproxy.postgres.connection import SqlParameter, SqlStatement
from boltproxy.procedures.builtin.history_procedures import (
    check_confidence,
    to_history_subject,
)
from boltproxy.procedures.builtin.type_procedures import parse_property_type
from boltproxy.procedures.registry import CallBatch, get_declaration, list_procedures
from boltproxy.store.history.versions import (
    build_microseconds_sql,
    convert_microseconds,
    to_microseconds,
)
from boltproxy.store.write.transaction import get_cells
from boltproxy.values import Entity, Value

# The extension also has dates, but returns them as strings.
_DATA_TYPES = {
    "STRING": "string",
    "INTEGER": "long",
    "FLOAT": "float",
    "BOOLEAN": "bool",
    "LIST<STRING NOT NULL>": "text[]",
    "LIST<INTEGER NOT NULL>": "bigint[]",
}
# Read the table directly: og_history() cannot order the versions of one transaction.
_VERSIONS_SQL = f"""SELECT jsonb_build_array({build_microseconds_sql("recorded_at")}, op, payload)
    FROM og_data.og_history WHERE entity_id = $1 ORDER BY hist_id DESC"""
_SOURCE_SQL = f"""
    SELECT jsonb_build_array(source, confidence, author, {build_microseconds_sql("ingested_at")})
    FROM og_data.og_source WHERE entity_id = $1"""


@get_declaration("og.create_type")
async def create_type(
    context: OntologicalContext, name: str, kind: str, parents: list[str], abstract: bool
) -> None:
    """Declare a label or relationship type, which each of its parents then matches."""
    parents_json = msgspec.json.encode(list(dict.fromkeys(parents)))
    arguments = "$2, $3, ARRAY(SELECT jsonb_array_elements_text($4::jsonb)), $5"
    await _call_extension_function(
        context, "og_create_type", arguments, name, kind, parents_json, abstract
    )


@get_declaration("og.drop_type")
async def drop_type(context: OntologicalContext, name: str) -> None:
    """Drop a type that has no instances and no subtypes."""
    if any(
        name in candidate.parents
        for candidate in (await context.transaction.refresh_ontology()).types
    ):
        raise UnsupportedByExtensionError(
            f"dropping a type that has subtypes (`{name}`)", "the extension would drop them too"
        )
    await _call_extension_function(context, "og_drop_type", "$2", name)


@get_declaration("og.add_property")
async def add_property(
    context: OntologicalContext, type_: str, name: str, data_type: str, required: bool, key: bool
) -> None:
    """Declare a property's type, and whether it must be present and unique."""
    extension_type = (
        None if "|" in data_type else _DATA_TYPES.get(str(parse_property_type(data_type)))
    )
    if extension_type is None:
        raise UnsupportedByExtensionError(f"properties of type {data_type} (`{type_}.{name}`)")
    ontology = await context.transaction.refresh_ontology()
    if any((candidate.type, candidate.key) == (type_, name) for candidate in ontology.properties):
        raise UnsupportedByExtensionError(
            f"redeclaring a property (`{type_}.{name}`)",
            "the first write of a property also declares it",
        )
    await _call_extension_function(
        context, "og_add_property", "$2, $3, $4, $5, $6", type_, name, extension_type, required, key
    )


@get_declaration("og.add_role")
async def add_role(
    context: OntologicalContext,
    type_: str,
    role: str,
    player: str,
    ordinal: int,
    min_count: int,
    max_count: int | None,
) -> None:
    """Declare the label at one end of a relationship type."""
    if max_count is not None:
        raise UnsupportedByExtensionError(
            f"a role's max ({max_count} for `{role}`)",
            "the extension does not enforce it. Omit `max`",
        )
    if ordinal not in (0, 1):
        raise CypherArgumentError(f"A role's ordinal is 0 or 1, not {ordinal}.")
    await _call_extension_function(
        context, "og_add_role", "$2, $3, $4, $5, $6", type_, role, player, ordinal, min_count
    )


@get_declaration("og.enable_history")
async def enable_history(context: OntologicalContext, name: str) -> None:
    """Record every later change to a label or type, and to its present subtypes."""
    await context.admin.require_administrator()
    await _call_extension_function(context, "og_enable_history", "$2", name)


@get_declaration("og.history")
async def get_history(context: OntologicalContext, calls: CallBatch) -> list[ProcedureRows]:
    """List the recorded versions of a node or relationship, newest first."""
    histories = await _fetch_versions(context, [id for (id,) in calls])
    return [
        [
            (convert_microseconds(timestamp), operation, state)
            for timestamp, operation, state in versions
        ]
        for versions in histories
    ]


@get_declaration("og.as_of")
async def get_properties_as_of(
    context: OntologicalContext, calls: CallBatch
) -> list[ProcedureRows]:
    """The properties of a node or relationship at a past time; null if it did not exist then."""
    results: list[ProcedureRows] = []
    histories = await _fetch_versions(context, [id for id, _ in calls])
    for (id, time), versions in zip(calls, histories, strict=True):
        earlier_versions = [
            (operation, state)
            for timestamp, operation, state in versions
            if timestamp <= to_microseconds(time)
        ]
        if not earlier_versions and not (versions and versions[-1][1] == "i"):
            raise CypherArgumentError(
                f"There is no history of {to_history_subject(id)} for {time}. The extension "
                "records an entity from its first change after og.enable_history."
            )
        results.append(
            [
                [
                    earlier_versions[0][1]
                    if earlier_versions and earlier_versions[0][0] != "d"
                    else None
                ]
            ]
        )
    return results


@get_declaration("og.set_source")
async def set_source(context: OntologicalContext, calls: CallBatch) -> list[ProcedureRows]:
    """Record the source of a node or relationship."""
    transaction, statements = context.transaction, []
    ontology = await transaction.refresh_ontology()
    for id, source, confidence, author in calls:
        check_confidence(confidence)
        arguments = [_resolve_entity(ontology, id)[0], source, confidence, author]
        statements.append(SqlStatement("SELECT og_set_source($1, $2, $3, $4)", arguments))
    transaction.count_writes(len(statements))
    await (await transaction.get_connection()).execute_pipeline(statements)
    return [[] for _ in calls]


@get_declaration("og.source")
async def get_source(context: OntologicalContext, calls: CallBatch) -> list[ProcedureRows]:
    """Get the source of a node or relationship. All columns are null if none was recorded."""
    return [
        [
            [
                source,
                None if confidence is None else float(confidence),
                author,
                convert_microseconds(timestamp),
            ]
            for source, confidence, author, timestamp in rows
        ]
        or [[None] * 4]
        for _, rows in await _query_entities(context, _SOURCE_SQL, [id for (id,) in calls])
    ]


async def _call_extension_function(
    context: OntologicalContext, function: str, argument_sql: str, *arguments: SqlParameter
) -> None:
    transaction = context.transaction
    sql = f"SELECT {function}($1, {argument_sql})"
    await (await transaction.get_connection()).execute(
        sql, [transaction.graph.stored_name, *arguments]
    )


async def _query_entities(
    context: OntologicalContext, sql: str, ids: list[Entity | str]
) -> list[tuple[ExtensionType, list[Any]]]:
    transaction = context.transaction
    ontology = await transaction.refresh_ontology()
    located = [_resolve_entity(ontology, id) for id in ids]
    results = await (await transaction.get_connection()).execute_pipeline(
        SqlStatement(sql, [id]) for id, _ in located
    )
    return [
        (type_, list(map(msgspec.json.decode, get_cells(result))))
        for (_, type_), result in zip(located, results, strict=True)
    ]


async def _fetch_versions(
    context: OntologicalContext, ids: list[Entity | str]
) -> list[list[tuple[int, str, dict[str, Value]]]]:
    histories = await _query_entities(context, _VERSIONS_SQL, ids)
    ontology = context.transaction.ontology
    return [
        [
            (timestamp, operation, _decode_properties(ontology, type_, row))
            for timestamp, operation, row in versions
        ]
        for type_, versions in histories
    ]


def _decode_properties(
    ontology: Ontology, type_: ExtensionType, row: dict[str, Any]
) -> dict[str, Value]:
    """Convert a table `row` to a property map with the user's keys."""
    declared = {
        property_.key: row.get(property_.column)
        for property_ in ontology.properties
        if property_.type == type_.name
    }
    return {
        key: decode_property(type_.name, key, value, ontology)
        for key, value in (declared | (row["__ext"] or {})).items()
        if value is not None
    }


def _resolve_entity(ontology: Ontology, id: Entity | str) -> tuple[int, ExtensionType]:
    """Return the numeric id and the type of the entity `id`.

    Rejects an id from another graph, which the extension's functions would accept.
    """
    subject = to_history_subject(id)
    for candidate in ontology.types:
        if (
            candidate.id == subject.id >> TYPE_SHIFT & TYPE_MASK
            and candidate.entity is subject.entity
        ):
            return subject.id, candidate
    raise CypherArgumentError(f"There is no {subject} in this database.")


PROCEDURES = list_procedures(__name__)
