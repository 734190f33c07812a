"""`apoc.create.*` and `apoc.nodes.delete`: writes with dynamic labels, types and keys."""

from collections.abc import Callable
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, NAME_LIST
from boltproxy.procedures.apoc.cypher_fragments import resolve_entities
from boltproxy.procedures.registry import CallBatch, Parameters, procedure
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Entity, Node, Relationship, Value
from boltproxy.values.types import (
    ANY,
    INTEGER,
    LIST,
    MAP,
    NODE,
    RELATIONSHIP,
    STRING,
    build_list_type,
)

_NODE, _REL = {"node": NODE}, {"rel": RELATIONSHIP}
_RELATIONSHIP: Parameters = {"from": NODE, "relType": STRING, "props": MAP, "to": NODE}


@procedure(
    "apoc.create.node",
    {"labels": NAME_LIST, "props": MAP},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def create_node(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Create a node with these labels and properties."""
    return await create_nodes(context, [[labels, [properties]] for labels, properties in calls])


@procedure(
    "apoc.create.nodes",
    {"labels": NAME_LIST, "props": build_list_type(MAP)},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def create_nodes(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Create a node with these labels for each map of properties."""
    writer = await context.transaction.get_writer()
    await writer.reserve_ids(sum(len(maps) for _, maps in calls), 0)
    created_nodes: list[Node] = []
    for labels, group in groupby(calls, itemgetter(0)):
        created_nodes += writer.create_nodes(
            labels, [properties or {} for _, maps in group for properties in maps]
        )
    nodes = iter(created_nodes)
    return [[[next(nodes)] for _ in maps] for _, maps in calls]


@procedure(
    "apoc.create.relationship",
    _RELATIONSHIP,
    _REL,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def create_relationship(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Create a relationship of this type, with these properties."""
    writer = await context.transaction.get_writer()
    await writer.reserve_ids(0, len(calls))
    results: list[ProcedureRows] = []
    for type_, group in groupby(calls, itemgetter(1)):
        sources, _, maps, targets = zip(*group, strict=True)
        results += (
            [[relationship]]
            for relationship in writer.create_relationships(type_, sources, targets, maps)
        )
    return results


@procedure(
    "apoc.nodes.delete",
    {"nodes": ANY, "batchSize": INTEGER},
    {"value": INTEGER},
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def delete_nodes(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Delete nodes with their relationships, in the caller's transaction, and count them."""
    nodes_to_delete = await resolve_entities(context, Node, [nodes for nodes, _ in calls])
    writer = await context.transaction.get_writer()
    await writer.delete_entities(chain.from_iterable(nodes_to_delete), (), detach=True)
    return [[[len(nodes)]] for nodes in nodes_to_delete]


@procedure(
    "apoc.create.addLabels",
    {"nodes": ANY, "labels": NAME_LIST},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def add_labels(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Add labels to nodes."""
    return await _update_entities(context, Node, calls, _add_labels, relabel=True)


@procedure(
    "apoc.create.removeLabels",
    {"nodes": ANY, "labels": NAME_LIST},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def remove_labels(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Remove labels from nodes."""
    return await _update_entities(context, Node, calls, _remove_labels, relabel=True)


@procedure(
    "apoc.create.setLabels",
    {"nodes": ANY, "labels": NAME_LIST},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def set_labels(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Replace the labels of nodes."""
    return await _update_entities(context, Node, calls, _set_labels, relabel=True)


@procedure(
    "apoc.create.setRelProperty",
    {"rels": ANY, "key": STRING, "value": ANY},
    _REL,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def set_relationship_property(
    context: ProcedureContext, calls: CallBatch
) -> list[ProcedureRows]:
    """Set a property, or remove it if the value is null."""
    return await _update_entities(context, Relationship, calls, GraphWriter.set_property)


@procedure(
    "apoc.create.setProperty",
    {"nodes": ANY, "key": STRING, "value": ANY},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def set_node_property(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Set a property, or remove it if the value is null."""
    return await _update_entities(context, Node, calls, GraphWriter.set_property)


@procedure(
    "apoc.create.setRelProperties",
    {"rels": ANY, "keys": NAME_LIST, "values": LIST},
    _REL,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def set_relationship_properties(
    context: ProcedureContext, calls: CallBatch
) -> list[ProcedureRows]:
    """Set the property of each key to the value at the same index."""
    return await _update_entities(context, Relationship, calls, _set_properties)


@procedure(
    "apoc.create.setProperties",
    {"nodes": ANY, "keys": NAME_LIST, "values": LIST},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def set_node_properties(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Set the property of each key to the value at the same index."""
    return await _update_entities(context, Node, calls, _set_properties)


@procedure(
    "apoc.create.removeRelProperties",
    {"rels": ANY, "keys": NAME_LIST},
    _REL,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def remove_relationship_properties(
    context: ProcedureContext, calls: CallBatch
) -> list[ProcedureRows]:
    """Remove properties."""
    return await _update_entities(context, Relationship, calls, _remove_properties)


@procedure(
    "apoc.create.removeProperties",
    {"nodes": ANY, "keys": NAME_LIST},
    _NODE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def remove_node_properties(
    context: ProcedureContext, calls: CallBatch
) -> list[ProcedureRows]:
    """Remove properties."""
    return await _update_entities(context, Node, calls, _remove_properties)


async def _update_entities(
    context: ProcedureContext,
    entity_type: type[Any],
    calls: CallBatch,
    update: Callable[..., None],
    *,
    relabel: bool = False,
) -> list[ProcedureRows]:
    """Call `update(writer, entity, *arguments)` for each call, and return its updated entities.

    A call's first argument identifies the entities. Set `relabel` if `update` changes labels.
    """
    entity_lists = await resolve_entities(
        context, entity_type, [reference for reference, *_ in calls]
    )
    writer = await context.transaction.get_writer()
    await writer.lock_entities(chain.from_iterable(entity_lists), relabel=relabel)
    for entities, (_, *arguments) in zip(entity_lists, calls, strict=True):
        for entity in entities:
            update(writer, writer.track_entity(entity), *arguments)
    return [[[writer.track_entity(entity)] for entity in entities] for entities in entity_lists]


def _add_labels(writer: GraphWriter, node: Node, labels: list[str]) -> None:
    for label in labels:
        writer.add_label(node, label)


def _remove_labels(writer: GraphWriter, node: Node, labels: list[str]) -> None:
    for label in labels:
        writer.remove_label(node, label)


def _set_labels(writer: GraphWriter, node: Node, labels: list[str]) -> None:
    _remove_labels(writer, node, [label for label in node.labels if label not in labels])
    _add_labels(writer, node, labels)


def _set_properties(
    writer: GraphWriter, entity: Entity, keys: list[str], values: list[Value]
) -> None:
    if len(keys) != len(values):
        raise CypherArgumentError(
            f"`keys` and `values` must have the same length, got {len(keys)} keys and "
            f"{len(values)} values"
        )
    writer.set_properties(entity, dict(zip(keys, values, strict=True)), replace=False)


def _remove_properties(writer: GraphWriter, entity: Entity, keys: list[str]) -> None:
    writer.set_properties(entity, dict.fromkeys(keys), replace=False)
