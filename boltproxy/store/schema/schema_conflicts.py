"""Detect conflicts between a new index or constraint and existing ones, as Neo4j does. No I/O."""

from collections.abc import Sequence

from boltproxy.cypher.index_types import RANGE
from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.status import Status
from boltproxy.store.schema.schema_format import (
    format_constraint_clause,
    format_constraint_summary,
    format_index_clause,
    format_index_summary,
    format_schema,
)
from boltproxy.store.schema.schema_objects import UNIQUE_TYPES, SchemaObject
from boltproxy.store.sources.properties import check_key, check_label


def check_definition(schema_object: SchemaObject) -> None:
    kind = "Constraint" if schema_object.is_constraint else "Index"
    if not schema_object.name.strip() or "\0" in schema_object.name:
        raise CypherArgumentError(
            f"{kind} names cannot be blank or contain null-bytes. Got {schema_object.name[:100]!r}."
        )
    for label in schema_object.labels:
        check_label(label)
    for key in schema_object.keys:
        check_key(key)
    for names, noun, status in (
        (schema_object.keys, "property", Status.REPEATED_PROPERTY_IN_COMPOSITE_SCHEMA),
        (schema_object.labels, "label", Status.REPEATED_LABEL_IN_SCHEMA),
    ):
        if len(set(names)) < len(names):
            message = f"{kind} on {format_schema(schema_object)} includes a {noun} more than once."
            raise StatusError(message, status=status)


def check_conflicts(
    existing: Sequence[SchemaObject], new: SchemaObject, if_not_exists: bool
) -> str | None:
    """Raise if `new` conflicts with `existing`.

    Return a notice if it is skipped, otherwise None.
    """
    same_name = next(
        (schema_object for schema_object in existing if schema_object.name == new.name), None
    )
    same_schema = [
        schema_object
        for schema_object in existing
        if _get_schema_key(schema_object) == _get_schema_key(new)
    ]
    check = _check_constraint if new.is_constraint else _check_index
    clause = check(new, same_name, same_schema, if_not_exists)
    return f"`{clause}` already exists." if clause else None


def _check_index(
    new: SchemaObject,
    same_name: SchemaObject | None,
    same_schema: list[SchemaObject],
    if_not_exists: bool,
) -> str | None:
    equivalent = next(
        (
            schema_object.index
            for schema_object in same_schema
            if schema_object.index and schema_object.index.type == new.type
        ),
        None,
    )
    if if_not_exists and (existing := (same_name and same_name.index) or equivalent):
        return format_index_clause(existing)
    if equivalent and equivalent.name == new.name and not equivalent.constraint:
        raise _build_equivalent_error("index", format_index_summary(equivalent))
    if same_name:
        raise _build_duplicate_name_error(same_name)
    if equivalent and equivalent.constraint:
        raise StatusError(
            f"There is a uniqueness constraint on {format_schema(new)}, "
            "so an index is already created that matches this.",
            status=Status.CONSTRAINT_ALREADY_EXISTS,
        )
    if equivalent:
        raise _build_index_exists_error(new)
    return None


def _check_constraint(
    new: SchemaObject,
    same_name: SchemaObject | None,
    same_schema: list[SchemaObject],
    if_not_exists: bool,
) -> str | None:
    conflicting = next(
        (
            schema_object
            for schema_object in same_schema
            if _get_category(schema_object) == _get_category(new)
        ),
        None,
    )
    equivalent = (
        conflicting
        if conflicting and _get_requirement(conflicting) == _get_requirement(new)
        else None
    )
    if if_not_exists and (
        existing := same_name if same_name and same_name.is_constraint else equivalent
    ):
        return format_constraint_clause(existing.constraint)
    if equivalent and equivalent is same_name:
        raise _build_equivalent_error("constraint", format_constraint_summary(equivalent))
    if same_name:
        raise _build_duplicate_name_error(same_name)
    if conflicting:
        raise StatusError(
            f"{'Constraint' if equivalent else 'Conflicting constraint'} already exists: "
            f"{format_constraint_summary(conflicting)}",
            status=Status.CONSTRAINT_ALREADY_EXISTS,
        )
    if new.type in UNIQUE_TYPES and any(
        schema_object.index_type is RANGE for schema_object in same_schema
    ):
        raise _build_index_exists_error(
            new, " A constraint cannot be created until the index has been dropped."
        )
    return None


def _get_schema_key(schema_object: SchemaObject) -> tuple[object, ...]:
    return schema_object.entity, schema_object.labels, schema_object.keys


def _get_category(schema_object: SchemaObject) -> str:
    return "UNIQUE" if schema_object.type in UNIQUE_TYPES else schema_object.type


def _get_requirement(schema_object: SchemaObject) -> tuple[str, str | None]:
    return schema_object.type, schema_object.property_type


def _build_equivalent_error(kind: str, summary: str) -> StatusError:
    return StatusError(
        f"An equivalent {kind} already exists, '{summary}'.",
        status=Status.EQUIVALENT_SCHEMA_RULE_ALREADY_EXISTS,
    )


def _build_duplicate_name_error(schema_object: SchemaObject) -> StatusError:
    if schema_object.is_constraint:
        kind, status = "a constraint", Status.CONSTRAINT_WITH_NAME_ALREADY_EXISTS
    else:
        kind, status = "an index", Status.INDEX_WITH_NAME_ALREADY_EXISTS
    return StatusError(f"There already exists {kind} called '{schema_object.name}'.", status=status)


def _build_index_exists_error(schema_object: SchemaObject, hint: str = "") -> StatusError:
    message = f"There already exists an index {format_schema(schema_object)}.{hint}"
    return StatusError(message, status=Status.INDEX_ALREADY_EXISTS)
