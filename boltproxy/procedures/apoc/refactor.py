"""`apoc.refactor.*`: merge several nodes or relationships into the first one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, CONFIG, Map, get_option
from boltproxy.procedures.apoc.java_format import to_java_string
from boltproxy.procedures.registry import CallBatch, procedure
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Entity, Node, Relationship, Value
from boltproxy.values.comparison import get_group_key
from boltproxy.values.formatting import describe_value
from boltproxy.values.java_regex import is_full_match
from boltproxy.values.types import (
    BOOLEAN,
    MAP,
    NODE,
    RELATIONSHIP,
    STRING,
    build_list_type,
    convert_to_list,
)

_INCIDENT_RELATIONSHIPS_QUERY = (
    "MATCH (n)-[r]-() WHERE id(n) IN $ids RETURN DISTINCT r ORDER BY id(r)"
)
_NODES, _RELATIONSHIPS = (
    build_list_type(NODE.as_not_null()),
    build_list_type(RELATIONSHIP.as_not_null()),
)
_POLICIES = ("overwrite", "override", "discard", "combine")
_WILDCARD_PATTERN = ".*"
_MAX_MERGES_PER_BATCH = 1000
_MIN_TEMPORARY_ID = 2**63  # temporary ids sort after all stored ids


@procedure(
    "apoc.refactor.mergeNodes",
    {"nodes": _NODES, "config": CONFIG},
    {"node": NODE},
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def merge_nodes(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Merge the labels, properties and relationships of nodes into the first; delete the rest."""
    writer = await context.transaction.get_writer()
    await writer.lock_entities(chain.from_iterable(nodes for nodes, _ in calls), relabel=True)
    for batch in _split_disjoint_batches(calls):
        await _merge_batch(context, writer, batch)
    return [[[writer.track_entity(nodes[0])]] if nodes else [] for nodes, _ in calls]


def _split_disjoint_batches(calls: CallBatch) -> Iterator[CallBatch]:
    """Split `calls` into consecutive batches in which no two calls share a node."""
    batch: CallBatch = []
    batch_nodes: set[Node] = set()
    for nodes, config in calls:
        if len(batch) == _MAX_MERGES_PER_BATCH or not batch_nodes.isdisjoint(nodes):
            yield batch
            batch, batch_nodes = [], set()
        batch.append([nodes, config])
        batch_nodes.update(nodes)
    yield batch


async def _merge_batch(context: ProcedureContext, writer: GraphWriter, calls: CallBatch) -> None:
    merges: list[tuple[Node, list[Node], Map]] = []
    for nodes, config in calls:
        tracked_nodes = list(map(writer.track_entity, dict.fromkeys(nodes)))
        if duplicates := [node for node in tracked_nodes[1:] if not node.deleted]:
            merges.append((tracked_nodes[0], duplicates, config))
    if not merges:
        return
    ids = [node.id for survivor, duplicates, _ in merges for node in (survivor, *duplicates)]
    incident_relationships = [
        row["r"] for row in await context.execute_query(_INCIDENT_RELATIONSHIPS_QUERY, {"ids": ids})
    ]
    await writer.lock_entities(incident_relationships)
    rewriter = _RelationshipRewriter(
        [
            relationship
            for relationship in map(writer.track_entity, incident_relationships)
            if not relationship.deleted
        ]
    )
    for merge in merges:
        rewriter.redirect_relationships(*merge)
    await rewriter.store_relationships(writer)
    inherited_data = [
        (survivor, node.labels, dict(node.properties), config)
        for survivor, duplicates, config in merges
        for node in duplicates
    ]
    # Delete the duplicates first, because they may hold unique property values.
    await writer.delete_entities(
        [node for _, duplicates, _ in merges for node in duplicates], (), detach=True
    )
    for survivor, labels, properties, config in inherited_data:
        for label in labels:
            writer.add_label(survivor, label)
        writer.set_properties(
            survivor, _merge_properties(survivor, properties, config), replace=False
        )


@procedure(
    "apoc.refactor.mergeRelationships",
    {"rels": _RELATIONSHIPS, "config": CONFIG},
    {"rel": RELATIONSHIP},
    ProcedureMode.WRITE,
    convention=APOC,
)
async def merge_relationships(
    context: ProcedureContext, relationships: list[Relationship], config: Map
) -> ProcedureRows:
    """Merge the properties of relationships into the first, and delete the rest."""
    if not relationships:
        return []
    endpoints = {(relationship.source, relationship.target) for relationship in relationships}
    if len(endpoints) > 1:
        raise CypherArgumentError(
            f"All Relationships must have the same start and end nodes. Got {len(endpoints)} "
            "different pairs of nodes."
        )
    writer = await context.transaction.get_writer()
    await writer.lock_entities(relationships)
    survivor, *duplicates = map(writer.track_entity, dict.fromkeys(relationships))
    inherited_data = [dict(relationship.properties) for relationship in duplicates]
    await writer.delete_entities((), duplicates, detach=False)
    for properties in inherited_data:
        writer.set_properties(
            survivor, _merge_properties(survivor, properties, config), replace=False
        )
    return [[survivor]]


class _RelationshipRewriter:
    """The in-memory state of the incident relationships during a sequence of node merges."""

    def __init__(self, stored: list[Relationship]) -> None:
        self._stored = stored
        self._current: dict[int, Relationship] = {}
        # Includes replaced ids.
        self._relationship_ids_by_node: dict[int, set[int]] = defaultdict(set)
        self._temporary_ids = count(_MIN_TEMPORARY_ID)
        for relationship in stored:
            self._add_relationship(relationship)

    def redirect_relationships(self, survivor: Node, duplicates: list[Node], config: Map) -> None:
        ids = {
            id_
            for node in (survivor, *duplicates)
            for id_ in self._relationship_ids_by_node[node.id]
        }
        incident_relationships = [
            self._current.pop(id_) for id_ in sorted(ids) if id_ in self._current
        ]
        for relationship in _redirect_relationships(
            incident_relationships, survivor, duplicates, config, self._temporary_ids
        ):
            self._add_relationship(relationship)

    async def store_relationships(self, writer: GraphWriter) -> None:
        removed = [
            relationship for relationship in self._stored if relationship.id not in self._current
        ]
        await writer.delete_entities((), removed, detach=False)
        await writer.reserve_ids(0, len(self._current) + len(removed) - len(self._stored))
        for _, relationship in sorted(self._current.items()):
            if relationship.id >= _MIN_TEMPORARY_ID:
                start, end = Node(relationship.source, (), {}), Node(relationship.target, (), {})
                writer.create_relationship(relationship.type, start, end, relationship.properties)
            # A copy that may hold merged properties.
            elif relationship is not writer.track_entity(relationship):
                writer.set_properties(relationship, relationship.properties, replace=False)

    def _add_relationship(self, relationship: Relationship) -> None:
        self._current[relationship.id] = relationship
        self._relationship_ids_by_node[relationship.source].add(relationship.id)
        self._relationship_ids_by_node[relationship.target].add(relationship.id)


def _redirect_relationships(
    incident_relationships: list[Relationship],
    survivor: Node,
    duplicates: list[Node],
    config: Map,
    new_ids: Iterator[int],
) -> Iterable[Relationship]:
    """Return the relationships of `survivor` after `duplicates` are merged into it.

    A relationship whose endpoint changes gets an id from `new_ids`.
    """
    rank = {node.id: index for index, node in enumerate(duplicates, 1)}
    merges_relationships = get_option(config, "mergeRels", BOOLEAN, False)
    creates_self_loops = get_option(config, "produceSelfRel", BOOLEAN, True)
    preserves_self_loops = get_option(config, "preserveExistingSelfRels", BOOLEAN, True)

    def get_merge_rank(relationship: Relationship) -> int:
        return max(rank.get(relationship.source, 0), rank.get(relationship.target, 0))

    results: dict[object, Relationship] = {}
    # When two relationships are merged, APOC starts from that of the later node.
    for relationship in sorted(incident_relationships, key=get_merge_rank, reverse=True):
        source, target = (
            survivor.id if end in rank else end
            for end in (relationship.source, relationship.target)
        )
        was_self_loop = relationship.source == relationship.target
        if not get_merge_rank(relationship) and (
            (was_self_loop and preserves_self_loops) or not merges_relationships
        ):
            results[relationship.id] = relationship
        elif (
            source != target
            or creates_self_loops
            or not (merges_relationships or (was_self_loop and get_merge_rank(relationship)))
        ):
            id_ = next(new_ids) if get_merge_rank(relationship) else relationship.id
            redirected = Relationship(
                id_, relationship.type, source, target, dict(relationship.properties)
            )
            first = results.setdefault(
                (source, relationship.type, target) if merges_relationships else relationship.id,
                redirected,
            )
            if first is not redirected:
                first.properties |= _merge_properties(first, relationship.properties, config)
    return results.values()


def _merge_properties(target: Entity, incoming: Map, config: Map) -> Map:
    changes = {}
    for key, value in incoming.items():
        policy = _get_merge_policy(
            config, key, "combine" if type(target) is Relationship else "overwrite"
        )
        if key not in target.properties or policy in ("overwrite", "override"):
            changes[key] = value
        elif policy == "combine":
            values = _combine_values(
                chain(convert_to_list(target.properties[key]), convert_to_list(value))
            )
            as_array = len(values) != 1 or get_option(
                config, "singleElementAsArray", BOOLEAN, False
            )
            changes[key] = values if as_array else values[0]
    return changes


def _get_merge_policy(config: Map, key: str, default: str) -> Value:
    policy = get_option(config, "properties", STRING | MAP, default)
    if type(policy) is dict:
        patterns = (
            pattern
            for pattern in policy
            if pattern != _WILDCARD_PATTERN and is_full_match(pattern, key)
        )
        policy = policy.get(next(patterns, key), policy.get(_WILDCARD_PATTERN, "overwrite"))
    if policy not in _POLICIES:
        raise CypherArgumentError(
            f"`properties` must be one of {', '.join(_POLICIES)}, not {describe_value(policy)}"
        )
    return policy


def _combine_values(values: Iterable[Value]) -> list[Value]:
    """Return the distinct `values`, as strings if their types differ.

    A stored list must be homogeneous.
    """
    distinct_values = list(
        {(type(value), get_group_key(value)): value for value in values}.values()
    )
    return (
        list(map(to_java_string, distinct_values))
        if len(set(map(type, distinct_values))) > 1
        else distinct_values
    )
