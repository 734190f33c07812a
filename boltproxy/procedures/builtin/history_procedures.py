"""The history and provenance procedures."""

import re

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.og_convention import OG
from boltproxy.procedures.registry import CallBatch, procedure
from boltproxy.store.history import provenance
from boltproxy.store.history import versions as history_store
from boltproxy.store.write.batch import get_entity_kind
from boltproxy.suggestions import find_similar_names, format_suggestions
from boltproxy.values import Entity
from boltproxy.values.formatting import describe_value
from boltproxy.values.graph import NODE_ID_PREFIX, RELATIONSHIP_ID_PREFIX
from boltproxy.values.types import FLOAT, MAP, NODE, RELATIONSHIP, STRING, ZONED_DATETIME

_ENTITY_OR_ID = NODE | RELATIONSHIP | STRING
_KINDS_BY_ID_PREFIX = {
    NODE_ID_PREFIX: EntityKind.NODE,
    RELATIONSHIP_ID_PREFIX: EntityKind.RELATIONSHIP,
}
_ELEMENT_ID_PATTERN = re.compile(f"({'|'.join(_KINDS_BY_ID_PREFIX)})([0-9]{{1,18}})")


@procedure("og.enable_history", {"type": STRING}, {}, ProcedureMode.SCHEMA, convention=OG)
async def enable_history(context: ProcedureContext, name: str) -> None:
    """Record the present state and every later one of a label or type, and of its subtypes."""
    writer = await context.transaction.get_writer()
    await history_store.require_administrator(writer)
    catalog = await context.transaction.get_catalog()
    declarations = catalog.declarations
    existing_names = {
        *catalog.labels,
        *catalog.types,
        *declarations.types,
        *declarations.history_names,
    }
    # A name can precede its data, but a probable misspelling would silently record nothing.
    if name not in existing_names and (suggestions := find_similar_names(name, existing_names)):
        raise CypherArgumentError(
            f"There is no type `{name}`.{format_suggestions(suggestions)} To record a new type, "
            "declare it first with og.create_type."
        )
    await history_store.set_history_enabled(writer, name, enabled=True)


@procedure("og.disable_history", {"type": STRING}, {}, ProcedureMode.SCHEMA, convention=OG)
async def disable_history(context: ProcedureContext, name: str) -> None:
    """Stop recording a label or type. What has been recorded is kept."""
    writer = await context.transaction.get_writer()
    await history_store.require_administrator(writer)
    declarations = writer.declarations
    ancestors = declarations.types[name].ancestors if name in declarations.types else ()
    if name not in declarations.history_names and (
        recorded_ancestors := declarations.history_names.intersection(ancestors)
    ):
        raise CypherArgumentError(
            f"`{name}` inherits its history setting from `{min(recorded_ancestors)}`. Call "
            "og.disable_history on that type."
        )
    await history_store.set_history_enabled(writer, name, enabled=False)


@procedure(
    "og.history",
    {"id": _ENTITY_OR_ID},
    {"recorded_at": ZONED_DATETIME, "op": STRING, "payload": MAP},
    convention=OG,
    batched=True,
)
async def fetch_history(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """The recorded versions of a node or relationship, the newest first."""
    transaction, subjects = context.transaction, [to_history_subject(id) for (id,) in calls]
    return [
        *await history_store.fetch_versions(
            await transaction.get_connection(), transaction.graph.tables, subjects
        )
    ]


@procedure(
    "og.as_of",
    {"id": _ENTITY_OR_ID, "at": ZONED_DATETIME},
    {"payload": MAP},
    convention=OG,
    batched=True,
)
async def fetch_state_as_of(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """The properties of a node or relationship at a past time; null if it did not exist then."""
    transaction, requests = (
        context.transaction,
        [(to_history_subject(id), timestamp) for id, timestamp in calls],
    )
    states = await history_store.fetch_states_at(
        await transaction.get_connection(), transaction.graph.tables, requests
    )
    return [[[state]] for state in states]


@procedure(
    "og.set_source",
    {"id": _ENTITY_OR_ID, "source": STRING, "confidence": (FLOAT, None), "author": (STRING, None)},
    {},
    ProcedureMode.WRITE,
    convention=OG,
    batched=True,
)
async def set_source(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Record the source of a node or relationship."""
    sources = {
        to_history_subject(id): provenance.Provenance(*source_fields)
        for id, *source_fields in calls
    }
    for _, confidence, _ in sources.values():
        check_confidence(confidence)
    transaction = context.transaction
    await transaction.get_writer()
    await provenance.set_provenance(
        await transaction.get_connection(), transaction.graph.tables, sources
    )
    return [[] for _ in calls]


@procedure(
    "og.source",
    {"id": _ENTITY_OR_ID},
    {"source": STRING, "confidence": FLOAT, "author": STRING, "ingested_at": ZONED_DATETIME},
    convention=OG,
    batched=True,
)
async def fetch_source(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """The source of a node or relationship. All columns are null if none is recorded."""
    transaction, subjects = context.transaction, [to_history_subject(id) for (id,) in calls]
    connection = await transaction.get_connection()
    source_records = await provenance.fetch_provenance(
        connection, transaction.graph.tables, subjects
    )
    return [[[*record[0], record[1]] if record else [None] * 4] for record in source_records]


def check_confidence(confidence: float | None) -> None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise CypherArgumentError(f"Invalid confidence {confidence}: expected a value from 0 to 1.")


def to_history_subject(id: Entity | str) -> history_store.EntityReference:
    if not isinstance(id, str):
        return history_store.EntityReference(get_entity_kind(id), id.id)
    if id_match := _ELEMENT_ID_PATTERN.fullmatch(id):
        return history_store.EntityReference(_KINDS_BY_ID_PREFIX[id_match[1]], int(id_match[2]))
    raise CypherArgumentError(
        f"{describe_value(id)} is not an element id: expected a value returned by elementId()."
    )
