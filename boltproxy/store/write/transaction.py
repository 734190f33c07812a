"""Send one transaction's writes to PostgreSQL, under the locks that keep the counts exact.

One statement takes the locks in id order, and the next reads the protected data: a statement that
waited for a lock sees the updated row, but not the other rows committed with it. A relationship is
counted by its endpoints' labels, so creating one locks both endpoints, and deleting one or
relabeling an endpoint locks the relationship.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain

import msgspec

from boltproxy.catalog.declarations import Declarations
from boltproxy.catalog.statistics import Catalog, Constraint, LabelSet
from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection, PostgresError, ResultSet, SqlStatement
from boltproxy.status import Status
from boltproxy.store.change_log import entries
from boltproxy.store.change_log.change_record import ChangedEntities, CountDeltas
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.graph import Graph
from boltproxy.store.schema.schema_objects import UNIQUE_TYPES, SchemaObject
from boltproxy.store.sources.encoding import encode_json
from boltproxy.store.sources.properties import SEARCHABLE_TYPES
from boltproxy.store.write.batch import Labels, PendingWrites, WriteBatch, get_labels
from boltproxy.store.write.commit_checks import CommitChecks
from boltproxy.store.write.ids import IdAllocator
from boltproxy.store.write.violations import (
    ConstraintViolationError,
    diagnose_unique_violation,
    parse_commit_violation,
)
from boltproxy.store.write.write_chunks import ChunkEncoder
from boltproxy.store.write.write_sql import get_write_sql
from boltproxy.values import Entity
from boltproxy.values.graph import format_node_element_id

_UNIQUE_VIOLATION = "23505"
_CHECK_VIOLATION = "23514"

_Endpoint = LabelSet | int  # an endpoint's labels, or its id if it is not visible
_LabelChange = tuple[Labels, Labels]  # a node's labels, before and after
_PropertyTypes = dict[str, str] | None
LABELS_DECODER = msgspec.json.Decoder(Labels)
_IDS_DECODER = msgspec.json.Decoder(list[int])
_PATTERN_DECODER = msgspec.json.Decoder(tuple[_Endpoint | str, str, _Endpoint | str])
_DELETED_NODE_DECODER = msgspec.json.Decoder(tuple[LabelSet, _PropertyTypes])
_DELETED_RELATIONSHIP_DECODER = msgspec.json.Decoder(
    tuple[_Endpoint, str, _Endpoint, _PropertyTypes]
)


class NodeNotFoundError(StatusError):
    status = Status.ENTITY_NOT_FOUND

    def __init__(self, node_id: int) -> None:
        super().__init__(f"Unable to load NODE {format_node_element_id(node_id)}.")


class ConcurrentDeleteError(StatusError):
    """A transient error, in contrast to `cause`: a retry would not match the deleted entity."""

    status = Status.OUTDATED

    def __init__(self, cause: StatusError) -> None:
        super().__init__(
            "A concurrent transaction deleted an entity that this transaction uses. "
            f"{cause.message}"
        )


class HiddenRowsError(StatusError):
    status = Status.FORBIDDEN

    def __init__(self) -> None:
        super().__init__(
            "Write denied: it affects nodes or relationships hidden by a row-level security policy."
        )


@dataclass(slots=True)
class TransactionState:
    """The part of a transaction's state that a rollback to a savepoint must restore."""

    counts: CountDeltas = field(default_factory=CountDeltas)
    changed_entities: ChangedEntities = field(default_factory=ChangedEntities)
    # deleted, with relationships.
    dangling_nodes: Mapping[int, LabelSet] = field(default_factory=dict)
    schema_objects: tuple[SchemaObject, ...] | None = None  # the complete set, after any DDL
    declarations: Declarations = field(default_factory=Declarations)

    def create_snapshot(self) -> TransactionState:
        counts = CountDeltas.from_logged([self.counts.to_logged()])
        return replace(self, counts=counts, changed_entities=copy(self.changed_entities))


class WriteTransaction:
    def __init__(self, graph: Graph, connection: Connection) -> None:
        self._graph = graph
        self._connection = connection
        self._sql = get_write_sql(graph.tables)
        self.state = TransactionState(declarations=graph.catalog.declarations)
        self.commit_checks = CommitChecks()

    async def write_batch(
        self,
        batch: WriteBatch,
        catalog: Catalog,
        get_locked_labels: Callable[[set[int]], dict[int, Labels]],
    ) -> None:
        """Store `batch`. `get_locked_labels` returns the labels of the locked nodes."""
        sql = self._sql
        new_relationships = batch.relationships.created.values()
        sources, targets = (
            [relationship.source for relationship in new_relationships],
            [relationship.target for relationship in new_relationships],
        )
        endpoints = {*sources, *targets}
        labels = get_locked_labels(endpoints) if endpoints else {}
        endpoints.difference_update(labels)
        relabeled = {
            id_: (edit.labels, get_labels(edit.entity))
            for id_, edit in batch.nodes.edits.items()
            if edit.is_relabeled
        }

        locks: list[SqlStatement] = []
        if endpoints:
            ids = [format_integer_array(endpoints)]
            locks += SqlStatement(sql.lock_endpoints, ids), SqlStatement(sql.read_labels, ids)
        if relabeled:
            ids = [format_integer_array(relabeled)]
            change_markers = {
                label_change: f'"{index}"'
                for index, label_change in enumerate(dict.fromkeys(relabeled.values()))
            }
            markers = encode_json(
                {id_: change_markers[label_change] for id_, label_change in relabeled.items()}
            )
            locks += (
                SqlStatement(sql.lock_nodes_exclusive, ids),
                SqlStatement(sql.lock_relationships, ["{}", *ids]),
                SqlStatement(
                    sql.count_attached_including_hidden, [*ids, self._graph.tables.relationship]
                ),
                SqlStatement(sql.count_attached, [*ids, markers]),
            )
        unique_constraints = [
            constraint for constraint in catalog.constraints if constraint.type in UNIQUE_TYPES
        ]
        count_callbacks: list[Callable[[], None]] = []
        node_statements, nodes_may_violate = self._build_statements(
            batch.nodes, unique_constraints, count_callbacks
        )
        relationship_statements, relationships_may_violate = self._build_statements(
            batch.relationships, unique_constraints, count_callbacks
        )
        statements = chain(locks, node_statements, relationship_statements)
        use_savepoint = nodes_may_violate or relationships_may_violate
        results = await self._execute_batch(
            statements, count_callbacks, batch, catalog, use_savepoint=use_savepoint
        )

        row_results = [result for result in results if result.columns]
        if relabeled:
            self._count_relabeled_nodes(list(change_markers), *row_results[-2:])
        if endpoints:
            labels |= _decode_endpoint_labels(*row_results[:2])
            if missing := endpoints - labels.keys():
                raise ConcurrentDeleteError(NodeNotFoundError(min(missing)))
        if new_relationships:
            self._count_created_entities(
                [relationship.type for relationship in new_relationships], sources, targets, labels
            )
        if self.state.declarations.version:
            self.commit_checks.record_writes(batch, self.state.declarations)

    async def reserve_endpoints(self, nodes: Collection[int]) -> dict[int, Labels]:
        """Lock `nodes` for update, and return the labels of those that still exist."""
        ids = [format_integer_array(nodes)]
        statements = (
            SqlStatement(self._sql.reserve_endpoints, ids),
            SqlStatement(self._sql.read_labels, ids),
        )
        return _decode_endpoint_labels(*await self._connection.execute_pipeline(statements))

    async def delete_entities(
        self, nodes: Collection[int], relationships: Collection[int], detach: bool
    ) -> tuple[list[int], list[int]]:
        """Delete `nodes` and `relationships`, and return the ids of those that existed."""
        sql = self._sql
        ids = [format_integer_array(nodes)]
        relationship_parameters = [format_integer_array(relationships), ids[0] if detach else "{}"]
        (
            _,
            _,
            deleted_relationships,
            deleted_nodes,
            dangling,
        ) = await self._connection.execute_pipeline(
            [
                SqlStatement(sql.lock_nodes_exclusive, ids),
                SqlStatement(sql.lock_relationships, relationship_parameters),
                SqlStatement(sql.delete_relationships, relationship_parameters),
                SqlStatement(sql.delete_nodes, ids),
                SqlStatement(sql.find_dangling, ids),
            ]
        )
        relationship_ids = self._count_deleted_relationships(deleted_relationships)
        node_ids = self._count_deleted_nodes(deleted_nodes, set(get_integers(dangling)))
        if self.state.declarations.history_names:
            self.commit_checks.record_deletions(node_ids, relationship_ids)
        return node_ids, relationship_ids

    async def commit(self) -> None:
        state, connection = self.state, self._connection
        if state.dangling_nodes:
            ids = [format_integer_array(state.dangling_nodes)]
            if dangling := get_integers(await connection.execute(self._sql.find_dangling, ids)):
                raise ConstraintViolationError(
                    f"Cannot delete node<{min(dangling)}>, because it still has relationships. "
                    "To delete this node, you must first delete its relationships."
                )
        statements = self.commit_checks.build_statements(self._graph.tables)
        if state.counts or state.changed_entities:
            statements.insert(
                0,
                entries.build_append_statement(
                    self._graph.tables, state.counts, state.changed_entities
                ),
            )
        try:
            await connection.commit(statements)
        except PostgresError as error:
            if (
                error.sqlstate == _CHECK_VIOLATION
                and _parse_schema_object_id(error)
                and error.detail
            ):
                raise parse_commit_violation(error.detail) from error
            raise
        finally:
            if state.counts or state.schema_objects is not None:
                self._graph.mark_stale()

    def _build_statements[E: Entity](
        self,
        writes: PendingWrites[E],
        unique_constraints: list[Constraint],
        count_callbacks: list[Callable[[], None]],
    ) -> tuple[Iterable[SqlStatement], bool]:
        """Return the statements for `writes`, and whether they can cause a unique violation."""
        if not writes:
            return (), False
        encoder = ChunkEncoder(
            writes.kind, self._sql, self.state.counts, self.state.changed_entities, count_callbacks
        )
        covering_constraints = writes.filter_covering_constraints(unique_constraints)
        key_edits = (
            writes.find_constrained_edits(covering_constraints)
            if covering_constraints and writes.edits
            else []
        )
        statements = chain(
            # PostgreSQL checks unique indexes per row, so first clear the unique keys of rows that
            # may swap values.
            encoder.build_key_clearing_updates(key_edits) if len(key_edits) > 1 else (),
            encoder.build_updates(list(writes.edits.values())) if writes.edits else (),
            encoder.build_inserts(list(writes.created.values())),
        )
        return statements, bool(key_edits or (covering_constraints and writes.created))

    async def _execute_batch(
        self,
        statements: Iterable[SqlStatement],
        count_callbacks: list[Callable[[], None]],
        batch: WriteBatch,
        catalog: Catalog,
        *,
        use_savepoint: bool,
    ) -> list[ResultSet]:
        """Execute `statements`.

        With `use_savepoint`, a unique violation is diagnosed in-transaction.
        """
        graph, connection = self._graph, self._connection
        if use_savepoint:
            connection.defer("SAVEPOINT batch")
            statements = chain(statements, [SqlStatement("RELEASE batch")])
        try:
            return await connection.execute_in_chunks(statements, count_callbacks)
        except PostgresError as error:
            if error.sqlstate != _UNIQUE_VIOLATION:
                raise
            if error.constraint in ("node_pkey", "relationship_pkey"):
                IdAllocator.get_for_connection(graph, connection).discard_reserved_ids()
                message = (
                    f"The database '{graph.name}' was replaced while it was in use. Retry the "
                    "transaction."
                )
                raise StatusError(message, status=Status.OUTDATED) from error
            constraint = _find_violated_constraint(error, catalog) or _find_violated_constraint(
                error, await graph.refresh()
            )
            if constraint is None:
                raise
            if use_savepoint:
                connection.defer("ROLLBACK TO batch")
                raise await diagnose_unique_violation(
                    connection, graph.tables, constraint, batch
                ) from error
            async with graph.pool.use_connection(graph.pool.owner) as owner:
                raise await diagnose_unique_violation(
                    owner, graph.tables, constraint, batch
                ) from error

    def _resolve_labels(self, endpoint: _Endpoint) -> LabelSet:
        if not isinstance(endpoint, int):
            return endpoint
        if endpoint not in self.state.dangling_nodes:
            raise HiddenRowsError
        return self.state.dangling_nodes[endpoint]

    def _count_relabeled_nodes(
        self, label_changes: list[_LabelChange], total_result: ResultSet, attached: ResultSet
    ) -> None:
        """Update the counts of the relationships attached to relabeled nodes.

        In `attached`, a relabeled endpoint is a string that contains its index in `label_changes`.
        """
        outgoing_counts, incoming_counts = get_integers(attached, 3), get_integers(attached, 4)
        if total_result and get_integers(total_result) != [
            sum(outgoing_counts) + sum(incoming_counts)
        ]:
            raise HiddenRowsError

        def resolve_labels(endpoint: _Endpoint | str, side: int) -> LabelSet:
            return (
                frozenset(label_changes[int(endpoint)][side])
                if isinstance(endpoint, str)
                else self._resolve_labels(endpoint)
            )

        counts = self.state.counts.relationships
        patterns = (get_cells(attached, index) for index in range(3))
        for *pattern, outgoing_count, incoming_count in zip(
            *patterns, outgoing_counts, incoming_counts, strict=True
        ):
            near, type_, far = _PATTERN_DECODER.decode(b"[%b]" % b",".join(pattern))
            for side, sign in enumerate((-1, +1)):
                counts[resolve_labels(near, side), type_, resolve_labels(far, side)] += (
                    sign * outgoing_count
                )
                counts[resolve_labels(far, side), type_, resolve_labels(near, side)] += (
                    sign * incoming_count
                )

    def _count_created_entities(
        self, types: list[str], sources: list[int], targets: list[int], labels: dict[int, Labels]
    ) -> None:
        lookup_labels = labels.__getitem__
        patterns = Counter(
            zip(map(lookup_labels, sources), types, map(lookup_labels, targets), strict=True)
        )
        for (source, type_, target), count in patterns.items():
            self.state.counts.relationships[frozenset(source), type_, frozenset(target)] += count

    def _count_deleted_relationships(self, result: ResultSet) -> list[int]:
        counts = self.state.counts
        ids, signatures = get_integers(result), get_cells(result, 1)
        types, searchable = {}, set()
        for signature, count in Counter(signatures).items():
            source, type_, target, properties = _DELETED_RELATIONSHIP_DECODER.decode(signature)
            counts.relationships[
                self._resolve_labels(source), type_, self._resolve_labels(target)
            ] -= count
            counts.add_relationship_properties(type_, (properties or {}).items(), -count)
            types[signature] = type_
            if _has_searchable_property(properties):
                searchable.add(signature)
        records = zip(
            ids,
            map(types.__getitem__, signatures),
            get_integers(result, 2),
            get_integers(result, 3),
            strict=True,
        )
        searchable_ids = _filter_ids_by_signature(searchable, ids, signatures)
        self.state.changed_entities.merge(
            ChangedEntities(deleted=list(records), relationships=searchable_ids)
        )
        return ids

    def _count_deleted_nodes(self, result: ResultSet, dangling: Collection[int]) -> list[int]:
        state = self.state
        ids, signatures = get_integers(result), get_cells(result, 1)
        labels, searchable = {}, set()
        for signature, count in Counter(signatures).items():
            labels[signature], properties = _DELETED_NODE_DECODER.decode(signature)
            state.counts.add_nodes(labels[signature], (properties or {}).items(), -count)
            if _has_searchable_property(properties):
                searchable.add(signature)
        if dangling:
            dangling_nodes = {
                id_: labels[signature]
                for id_, signature in zip(ids, signatures, strict=True)
                if id_ in dangling
            }
            state.dangling_nodes = {**state.dangling_nodes, **dangling_nodes}
        state.changed_entities.extend(
            "nodes", _filter_ids_by_signature(searchable, ids, signatures)
        )
        return ids


def get_cells(result: ResultSet, column: int = 0) -> list[bytes]:
    """Return the cells of `column`, which must not contain nulls."""
    return result.columns[column]  # type: ignore[return-value]


def get_integers(result: ResultSet, column: int = 0) -> list[int]:
    return list(map(int, get_cells(result, column)))


def _decode_endpoint_labels(lock_result: ResultSet, label_result: ResultSet) -> dict[int, Labels]:
    labels: dict[int, Labels] = {}
    for names, ids in zip(get_cells(label_result), get_cells(label_result, 1), strict=True):
        labels |= dict.fromkeys(_IDS_DECODER.decode(ids), LABELS_DECODER.decode(names))
    if get_integers(lock_result)[0] < len(labels):
        raise HiddenRowsError
    return labels


def _has_searchable_property(properties: _PropertyTypes) -> bool:
    return properties is not None and not SEARCHABLE_TYPES.isdisjoint(properties.values())


def _filter_ids_by_signature(
    selected: set[bytes], ids: Iterable[int], signatures: Iterable[bytes]
) -> list[int]:
    return [id_ for id_, signature in zip(ids, signatures, strict=True) if signature in selected]


def _parse_schema_object_id(error: PostgresError) -> int | None:
    prefix, _, number = (error.constraint or "").partition("_")
    return int(number) if prefix == "rule" and number.isdecimal() else None


def _find_violated_constraint(error: PostgresError, catalog: Catalog) -> Constraint | None:
    return next(
        (
            constraint
            for constraint in catalog.constraints
            if constraint.id == _parse_schema_object_id(error)
        ),
        None,
    )
