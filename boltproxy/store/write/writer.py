"""A transaction's unit of work: the entities that a query changes, and Neo4j's counters.

Changes apply to the objects immediately and are sent to PostgreSQL at the next flush. After any
error the transaction must be rolled back, fully or to the latest savepoint.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from operator import attrgetter, is_not
from typing import Any

from boltproxy.catalog.declarations import Declarations
from boltproxy.catalog.statistics import Catalog, EntityKind
from boltproxy.counters import Counters
from boltproxy.postgres.connection import Connection, ResultSet
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.graph import Graph
from boltproxy.store.schema.schema_objects import SchemaObject, replace_schema_objects
from boltproxy.store.sources.encoding import decode_properties, decode_values
from boltproxy.store.sources.properties import (
    check_key,
    check_label,
    has_only_plain_entries,
    to_storable,
    to_storable_map,
)
from boltproxy.store.write.batch import (
    EntityEdit,
    Labels,
    PendingWrites,
    WriteBatch,
    get_entity_kind,
    get_labels,
)
from boltproxy.store.write.ids import IdAllocator
from boltproxy.store.write.transaction import (
    LABELS_DECODER,
    HiddenRowsError,
    NodeNotFoundError,
    TransactionState,
    WriteTransaction,
    get_cells,
    get_integers,
)
from boltproxy.store.write.violations import UniqueViolationError
from boltproxy.store.write.write_chunks import PropertyMap
from boltproxy.store.write.write_sql import get_write_sql
from boltproxy.values import Entity, Node, Relationship, Value

__all__ = ["GraphWriter", "Savepoint", "UniqueViolationError", "WriteCountCallback"]


# Receives the transaction's change count and whether it is committed. May raise to reject it.
WriteCountCallback = Callable[[int, bool], None]


@dataclass(slots=True)
class _IdentityMap[E: Entity]:
    """The tracked objects and locked ids of one entity kind in a transaction."""

    objects: dict[int, E]  # for the current query
    locked_ids: set[int]  # created or locked, so no other transaction can change them


@dataclass(frozen=True, slots=True)
class Savepoint:
    state: TransactionState
    counters: Counters
    prior_change_count: int


class GraphWriter:
    def __init__(self, graph: Graph, connection: Connection) -> None:
        self.graph = graph
        self.connection = connection
        self.counters = Counters()
        self._transaction = WriteTransaction(graph, connection)
        self._id_allocator = IdAllocator.get_for_connection(graph, connection)
        self._batch = WriteBatch()
        self._nodes: _IdentityMap[Node] = _IdentityMap({}, set())
        self._relationships: _IdentityMap[Relationship] = _IdentityMap({}, set())
        self._reserved_labels: dict[int, Labels] = {}  # locked nodes without a tracked object
        self._savepoint: Savepoint | None = None
        self._prior_change_count = 0
        self.on_write_count: WriteCountCallback | None = None
        self.saw_concurrent_delete = False  # set if the query locks a deleted entity

    @property
    def state(self) -> TransactionState:
        """The transaction's state as of the last flush."""
        return self._transaction.state

    @property
    def declarations(self) -> Declarations:
        return self.state.declarations

    def start_query(self) -> Counters:
        assert not self._batch, "the last query was not flushed"
        self._clear_identity_maps()
        self.saw_concurrent_delete = False
        self._prior_change_count += self.counters.data_change_count
        self.counters = Counters()
        return self.counters

    def track_entity[E: Entity](self, entity: E) -> E:
        """Return the canonical object for `entity` in the current query."""
        return self._get_identity_map(entity).objects.setdefault(entity.id, entity)

    def refresh_copy[E: Entity](self, copy: E) -> E:
        """Copy the properties of the tracked object to `copy`, if that object is locked.

        Only a locked object is known to be current.
        """
        identity_map = self._get_identity_map(copy)
        if copy.id in identity_map.locked_ids:
            copy.properties = identity_map.objects.get(copy.id, copy).properties
        return copy

    def untrack_nodes(self, nodes: Iterable[Node]) -> None:
        """Stop tracking these exact objects. They must be flushed and unknown to the query."""
        for node in nodes:
            if self._nodes.objects.get(node.id) is node:
                del self._nodes.objects[node.id]

    def has_lock(self, entity: EntityKind, id_: int | None) -> bool:
        """Return whether this transaction created or locked the entity `id_`."""
        return id_ in (self._nodes if entity is EntityKind.NODE else self._relationships).locked_ids

    async def reserve_ids(self, node_count: int, relationship_count: int) -> None:
        """Reserve ids for `node_count` nodes and `relationship_count` relationships."""
        await self._id_allocator.reserve_ids(self.connection, node_count, relationship_count)

    def create_nodes(self, labels: Iterable[str], maps: Sequence[PropertyMap]) -> list[Node]:
        """Create one node with `labels` for each property map in `maps`."""
        all_labels = self.declarations.expand_ancestors(labels)
        for label in all_labels:
            check_label(label)
        ids = self._id_allocator.allocate_ids(EntityKind.NODE, len(maps))
        nodes = list(map(Node, ids, repeat(all_labels), _iter_initial_properties(maps)))
        self._register_created_entities(self._nodes, self._batch.nodes, ids, nodes)
        self.counters.nodes_created += len(nodes)
        self.counters.labels_added += len(all_labels) * len(nodes)
        return nodes

    def create_relationship(
        self, type: str, source: Node, target: Node, properties: PropertyMap
    ) -> Relationship:
        return self.create_relationships(type, [source], [target], [properties])[0]

    def create_relationships(
        self,
        type: str,
        sources: Sequence[Node],
        targets: Sequence[Node],
        maps: Sequence[PropertyMap],
    ) -> list[Relationship]:
        check_label(type)
        ids = self._id_allocator.allocate_ids(EntityKind.RELATIONSHIP, len(maps))
        endpoints = self._iter_live_ids(sources), self._iter_live_ids(targets)
        relationships = list(
            map(Relationship, ids, repeat(type), *endpoints, _iter_initial_properties(maps))
        )
        self._register_created_entities(
            self._relationships, self._batch.relationships, ids, relationships
        )
        self.counters.relationships_created += len(relationships)
        return relationships

    def set_property(self, entity: Entity, key: str, value: Value) -> None:
        """Set the property `key`, or remove it if `value` is None.

        A deleted entity is not changed.
        """
        check_key(key)
        entity = self._begin_edit(entity)
        if value is not None:
            value = to_storable(value)
            self.counters.properties_set += 1
            if not entity.deleted:
                entity.properties[key] = value
        elif not entity.deleted and entity.properties.pop(key, None) is not None:
            self.counters.properties_set += 1

    def set_properties(self, entity: Entity, mapping: Mapping[str, Value], replace: bool) -> None:
        """``SET entity += mapping``, or ``=`` if ``replace``."""
        entity = self._begin_edit(entity)
        changes = {**dict.fromkeys(entity.properties), **mapping} if replace else dict(mapping)
        for key, value in changes.items():
            # Neo4j also counts a null that removes nothing, if the key has ever been used.
            if value is None and key not in entity.properties and key in self.graph.seen_keys:
                self.counters.properties_set += 1
            self.set_property(entity, key, value)

    def set_properties_in_bulk(
        self, entities: Sequence[Entity], maps: Sequence[PropertyMap], replace_flags: Iterable[bool]
    ) -> None:
        """Apply `set_properties` to each of `entities`, in order."""
        is_plain = has_only_plain_entries(maps)
        for entity, mapping, should_replace in zip(entities, maps, replace_flags, strict=False):
            edited = self._begin_edit(entity)
            if not is_plain or edited.deleted or (should_replace and edited.properties):
                self.set_properties(edited, mapping, should_replace)
            else:
                edited.properties.update(mapping)
                self.counters.properties_set += len(mapping)

    def add_label(self, node: Node, label: str) -> None:
        check_label(label)
        node = self._begin_edit(node)
        if node.deleted:
            raise NodeNotFoundError(node.id)
        for implied_label in self.declarations.expand_ancestors([label]):
            if implied_label not in node.labels:
                node.labels += (implied_label,)
                self.counters.labels_added += 1

    def remove_label(self, node: Node, label: str) -> None:
        node = self._begin_edit(node)
        if label in node.labels and not node.deleted:
            node.labels = tuple(other for other in node.labels if other != label)
            self.counters.labels_removed += 1

    async def lock_entities(self, entities: Iterable[Entity], relabel: bool = False) -> None:
        """Lock `entities`, and reload both these objects and their tracked objects.

        An entity that another transaction has deleted is marked `deleted`.
        """
        all_entities: list[Any] = list(entities)
        entity_classes = set(map(type, all_entities))
        for kind in filter(entity_classes.__contains__, (Node, Relationship)):
            same_kind = (
                all_entities
                if len(entity_classes) == 1
                else [entity for entity in all_entities if type(entity) is kind]
            )
            await self._lock_and_reload(
                self._get_identity_map(same_kind[0]), same_kind, relabel and kind is Node
            )

    async def reserve_endpoints(self, nodes: Iterable[Node]) -> None:
        """Lock `nodes` as `lock_entities` does, to create relationships, but reload only tracked
        nodes.
        """
        by_id = {node.id: node for node in nodes}
        tracked = by_id.keys() & self._nodes.objects.keys()
        unreserved = by_id.keys() - self._reserved_labels.keys()
        if not unreserved <= tracked:  # lock tracked and untracked together, in id order
            self._reserved_labels |= await self._transaction.reserve_endpoints(unreserved)
        await self.lock_entities(map(by_id.__getitem__, tracked))

    async def delete_entities(
        self, nodes: Iterable[Node], relationships: Iterable[Relationship], detach: bool
    ) -> None:
        """Delete immediately.

        If a deleted node still has relationships at commit, the commit fails.
        """
        nodes_to_delete = {node.id: node for node in nodes if not node.deleted or detach}
        relationships_to_delete = {
            relationship.id: relationship
            for relationship in relationships
            if not relationship.deleted
        }
        if not nodes_to_delete and not relationships_to_delete:
            return
        await self.flush()
        node_ids, relationship_ids = await self._transaction.delete_entities(
            nodes_to_delete, relationships_to_delete, detach
        )
        self.counters.nodes_deleted += len(node_ids)
        self.counters.relationships_deleted += len(relationship_ids)
        self._nodes.locked_ids.difference_update(node_ids)
        self._relationships.locked_ids.difference_update(relationship_ids)
        self._reserved_labels.clear()
        detached = filter(None, map(self._relationships.objects.get, relationship_ids))
        deleted_entities: list[Entity] = [
            *nodes_to_delete.values(),
            *relationships_to_delete.values(),
            *detached,
        ]
        for entity in deleted_entities:
            entity.deleted = self.track_entity(entity).deleted = True

    async def flush(self) -> None:
        self._report_write_count(committed=False)
        if not self._batch:
            return
        batch, self._batch = self._batch, WriteBatch()
        catalog = self._with_own_schema_objects(self.graph.catalog)
        await self._transaction.write_batch(batch, catalog, self._get_locked_labels)

    async def commit(self) -> None:
        await self.flush()
        await self._transaction.commit()
        self._report_write_count(committed=True)

    def apply_to_catalog(self, catalog: Catalog) -> Catalog:
        """Return the committed `catalog` with this transaction's flushed writes applied."""
        if catalog.declarations.version != self.declarations.version:
            catalog = replace(catalog, declarations=self.declarations)
        return self._with_own_schema_objects(self.state.counts.apply_to_catalog(catalog))

    def create_savepoint(self) -> Savepoint:
        """Create a savepoint between flushes. It replaces any earlier savepoint."""
        assert not self._batch, "a savepoint cannot cover unflushed writes"
        if self._savepoint:
            self.connection.defer("RELEASE writer")
        self.connection.defer("SAVEPOINT writer")
        self._savepoint = Savepoint(
            self.state.create_snapshot(), replace(self.counters), self._prior_change_count
        )
        return self._savepoint

    async def rollback_to(self, savepoint: Savepoint) -> None:
        """Roll back to `savepoint`, which stays valid. All objects are untracked."""
        assert savepoint is self._savepoint, "a later savepoint has replaced this one"
        await self.connection.execute("ROLLBACK TO writer")
        self._transaction.state = savepoint.state.create_snapshot()
        self._batch = WriteBatch()
        self._clear_identity_maps()
        self._nodes.locked_ids.clear()
        self._relationships.locked_ids.clear()
        self.reset_counters(savepoint.counters)
        self._prior_change_count = savepoint.prior_change_count

    def reset_counters(self, previous: Counters) -> None:
        """Reset the query's counters to `previous`.

        `on_write_count` still includes the difference.
        """
        self._prior_change_count += self.counters.data_change_count - previous.data_change_count
        for name in Counters.__slots__:
            setattr(self.counters, name, getattr(previous, name))

    async def is_pristine(self) -> bool:
        """Return whether the transaction has no writes, row locks or savepoint."""
        no_xid_sql = "SELECT WHERE pg_current_xact_id_if_assigned() IS NULL"
        return self._savepoint is None and bool(await self.connection.execute(no_xid_sql))

    async def fetch_snapshot(self) -> bytes:
        """Return the current snapshot.

        Two results are equal only if no transaction ended in between.
        """
        return get_cells(await self.connection.execute("SELECT pg_current_snapshot()"))[0]

    def set_schema_objects(self, schema_objects: tuple[SchemaObject, ...]) -> None:
        """Record the indexes and constraints after this transaction's DDL."""
        self.state.schema_objects = schema_objects

    def set_declarations(self, declarations: Declarations, *, is_own_change: bool = False) -> None:
        """Record the `declarations` that the transaction locked or, if `is_own_change`, wrote."""
        old, self.state.declarations = self.declarations, declarations
        if is_own_change and (old.history_names, old.history_types) != (
            declarations.history_names,
            declarations.history_types,
        ):
            self._transaction.commit_checks.has_history_scope_changed = True

    def _report_write_count(self, committed: bool) -> None:
        if self.on_write_count:
            self.on_write_count(
                self._prior_change_count + self.counters.data_change_count, committed
            )

    def _with_own_schema_objects(self, catalog: Catalog) -> Catalog:
        schema_objects = self.state.schema_objects
        return (
            catalog if schema_objects is None else replace_schema_objects(catalog, schema_objects)
        )

    def _clear_identity_maps(self) -> None:
        self._nodes.objects.clear()
        self._relationships.objects.clear()
        self._reserved_labels.clear()

    def _get_identity_map[E: Entity](self, entity: E) -> _IdentityMap[E]:
        return self._nodes if type(entity) is Node else self._relationships  # type: ignore[return-value]

    def _iter_live_ids(self, nodes: Sequence[Node]) -> Iterator[int]:
        get_tracked = self._nodes.objects.get
        for node in nodes:
            if get_tracked(node.id, node).deleted:
                raise NodeNotFoundError(node.id)
            yield node.id

    def _register_created_entities[E: Entity](
        self, identity_map: _IdentityMap[E], writes: PendingWrites[E], ids: list[int], new: list[E]
    ) -> None:
        by_id = dict(zip(ids, new, strict=True))
        identity_map.objects |= by_id
        identity_map.locked_ids.update(ids)
        writes.created |= by_id
        self.counters.properties_set += sum([len(entity.properties) for entity in new])

    def _get_locked_labels(self, ids: set[int]) -> dict[int, Labels]:
        """Return the labels of those of `ids` that are locked against relabeling or deletion."""
        nodes, reserved = self._nodes, self._reserved_labels
        labels = {id_: reserved[id_] for id_ in reserved.keys() & ids}
        for id_ in nodes.objects.keys() & (ids & nodes.locked_ids):
            labels[id_] = nodes.objects[id_].labels
        return labels

    def _begin_edit[E: Entity](self, entity: E) -> E:
        """Return the tracked object for `entity`, saving its state before the first change."""
        identity_map: Any
        writes: Any
        if type(entity) is Node:
            identity_map, writes = self._nodes, self._batch.nodes
        else:
            identity_map, writes = self._relationships, self._batch.relationships
        id_ = entity.id
        entity = identity_map.objects.setdefault(id_, entity)
        if not (id_ in writes.created or entity.deleted or id_ in writes.edits):
            assert id_ in identity_map.locked_ids, "an entity must be locked before it is changed"
            writes.edits[id_] = EntityEdit(entity, get_labels(entity), entity.properties.copy())
        return entity

    async def _lock_and_reload[E: Entity](
        self, identity_map: _IdentityMap[E], entities: list[E], relabel: bool
    ) -> None:
        objects, locked_ids = identity_map.objects, identity_map.locked_ids
        # An entity locked by an earlier query is reloaded, because it may be a stub.
        stale = [
            entity for entity in entities if entity.id not in locked_ids or entity.id not in objects
        ]
        tracked = list(map(objects.setdefault, map(attrgetter("id"), stale), stale, strict=True))
        if not (pending := {entity.id: entity for entity in tracked if not entity.deleted}):
            return
        sql, kind = get_write_sql(self.graph.tables), get_entity_kind(entities[0])
        # Relabeling needs the stronger lock, and a later upgrade could deadlock.
        lock_sql = sql.lock_exclusive_and_read if relabel else sql.lock_and_read[kind]
        stream = await self.connection.stream(lock_sql, [format_integer_array(pending)])
        while (result := await stream.fetch_batch()) is not None:
            locked_ids.update(found_ids := get_integers(result))
            _reload_entities(kind, list(map(pending.pop, found_ids)), result)
        if pending and await self.connection.execute(
            sql.select_ids[kind], [format_integer_array(pending)]
        ):
            raise HiddenRowsError
        for missing_entity in pending.values():
            missing_entity.deleted = self.saw_concurrent_delete = True
        for duplicate in compress(stale, map(is_not, stale, tracked, strict=True)):
            duplicate.properties, duplicate.deleted = (
                objects[duplicate.id].properties,
                objects[duplicate.id].deleted,
            )


def _iter_initial_properties(maps: Sequence[PropertyMap]) -> Iterator[dict[str, Value]]:
    """Validate and copy `maps` lazily, so that the first invalid row raises first."""
    return map(dict.copy, maps) if has_only_plain_entries(maps) else map(to_storable_map, maps)


def _reload_entities(kind: EntityKind, entities: Sequence[Any], result: ResultSet) -> None:
    """Populate `entities`, which may be stubs, from the rows of `result`."""
    for entity, properties in zip(entities, decode_properties(*result.columns[1:3]), strict=True):
        entity.properties = properties
    heads = get_cells(result, 3)
    if kind is EntityKind.NODE:
        labels = {cell: LABELS_DECODER.decode(cell) for cell in set(heads)}
        for node, cell in zip(entities, heads, strict=True):
            node.labels = labels[cell]
    else:
        for relationship, head in zip(entities, decode_values(heads), strict=True):
            relationship.type, relationship.source, relationship.target = head
