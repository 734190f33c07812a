"""Identify and describe constraint violations, in the Neo4j text that clients match."""

from collections.abc import Hashable, Sequence

import msgspec

from boltproxy.catalog.statistics import Constraint, EntityKind
from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.quoting import quote_literal
from boltproxy.status import Status
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.schema.schema_objects import SchemaObject
from boltproxy.store.sources.encoding import encode_json, encode_properties
from boltproxy.store.sources.table_names import TableNames, build_index_predicate
from boltproxy.store.write.batch import WriteBatch
from boltproxy.values import Entity, Value, formatting
from boltproxy.values.comparison import get_group_key, is_equal


class ConstraintViolationError(StatusError):
    status = Status.CONSTRAINT_VALIDATION_FAILED


class UniqueViolationError(ConstraintViolationError):
    """Two entities would have the same unique value, which `conflict_key` identifies."""

    def __init__(
        self, message: str, conflict_key: Hashable, entity: EntityKind, existing_id: int | None
    ) -> None:
        super().__init__(message)
        self.conflict_key = conflict_key
        self.entity = entity
        self.existing_id = existing_id  # the entity that has the value, if visible


class _ViolationDetail(msgspec.Struct):
    schema_object: SchemaObject = msgspec.field(name="rule")
    id: int
    actual_type: str | None = msgspec.field(name="found")


async def diagnose_unique_violation(
    connection: Connection, tables: TableNames, constraint: Constraint, batch: WriteBatch
) -> UniqueViolationError:
    """Return the error that explains why `constraint` rejected `batch`, which was rolled back."""
    writes = batch.get_writes(constraint.entity)
    candidates: dict[Hashable, tuple[Entity, list[Value]]] = {}
    for entity in writes.iter_unique_key_candidates(constraint):
        values = [entity.properties.get(key) for key in constraint.keys]
        if is_equal(values, values):  # a missing value or NaN is never a duplicate
            first, _ = candidates.setdefault(get_group_key(values), (entity, values))
            if first is not entity:
                return _build_unique_violation(constraint, first.id, values)

    index_key, digest = tables.qualify_name("index_key"), tables.qualify_name("digest")
    keys = [quote_literal(key) for key in constraint.keys]
    equality_sql = " AND ".join(
        f"{digest}(properties -> {k}) = {digest}(claim -> {k})" for k in keys
    )
    candidate_maps = [
        dict(zip(constraint.keys, values, strict=True)) for _, values in candidates.values()
    ]
    edited_ids = [edit.entity.id for edit in writes.find_constrained_edits([constraint])]
    result = await connection.execute(
        f"SELECT (SELECT id FROM {tables.get_table(constraint.entity)} AS holder "
        f"WHERE {build_index_predicate(constraint.index, 'holder')} "
        "AND id <> ALL ($2::bigint[]) "
        f'AND {index_key}(properties -> {keys[0]}) COLLATE "C" = {index_key}(claim -> {keys[0]}) '
        f"AND {equality_sql} LIMIT 1) FROM jsonb_array_elements($1) AS claim",
        (
            encode_json([encode_properties(candidate)[0] for candidate in candidate_maps]),
            format_integer_array(edited_ids),
        ),
    )
    for existing_id, (_, values) in zip(result.columns[0], candidates.values(), strict=True):
        if existing_id is not None:
            return _build_unique_violation(constraint, int(existing_id), values)
    error = _build_unique_violation(
        constraint, None, next(iter(candidates.values()))[1] if len(candidates) == 1 else None
    )
    row_security_sql = "SELECT WHERE row_security_active($1::text)"
    if not await connection.execute(row_security_sql, [tables.get_table(constraint.entity)]):
        error.conflict_key = object()  # the other entity was deleted, so this cannot recur
    return error


def parse_commit_violation(detail: str) -> ConstraintViolationError:
    """Return the error for the `detail` that the `recheck_rule` trigger reported."""
    violation = msgspec.json.decode(detail, type=_ViolationDetail)
    return ConstraintViolationError(
        describe_violation(violation.schema_object.constraint, violation.id, violation.actual_type)
    )


def describe_violation(constraint: Constraint, entity_id: int, actual_type: str | None) -> str:
    """Describe a property that is missing or has the wrong type, `actual_type`."""
    subject = f"{_format_entity(constraint, entity_id)} with {_format_label(constraint)}"
    keys = ", ".join(f"`{key}`" for key in constraint.keys)
    if constraint.type == "TYPE":
        return (
            f"{subject} required the property {keys} to be of type "
            f"`{constraint.property_type}`, but was of type `{actual_type}`."
        )
    if len(constraint.keys) == 1:
        return f"{subject} must have the property {keys}"
    return f"{subject} must have the properties ({keys})"


def describe_duplicate(
    constraint: Constraint, ids: Sequence[int], values: list[Value] | None
) -> str:
    first, second = (_format_entity(constraint, entity_id) for entity_id in ids)
    return (
        f"Both {first} and {second} have the {_format_label(constraint)} and "
        f"{_format_properties(constraint, values)}"
    )


def _build_unique_violation(
    constraint: Constraint, existing_id: int | None, values: list[Value] | None
) -> UniqueViolationError:
    return UniqueViolationError(
        f"{_format_entity(constraint, existing_id)} already exists "
        f"with {_format_label(constraint)} and {_format_properties(constraint, values)}",
        (constraint.id, get_group_key(values)),
        constraint.entity,
        existing_id,
    )


def _format_entity(constraint: Constraint, entity_id: int | None) -> str:
    return constraint.entity.title() + ("" if entity_id is None else f"({entity_id})")


def _format_label(constraint: Constraint) -> str:
    return f"{'label' if constraint.entity is EntityKind.NODE else 'type'} `{constraint.label}`"


def _format_properties(constraint: Constraint, values: list[Value] | None) -> str:
    parts = [f"`{key}`" for key in constraint.keys]
    if values is not None:
        parts = [
            f"{key} = {formatting.format_literal(value)}"
            for key, value in zip(parts, values, strict=True)
        ]
    return f"{'property' if len(parts) == 1 else 'properties'} {', '.join(parts)}"
