"""Declare types, properties and roles in the writer's transaction.

A change waits for open writers and blocks new ones until it commits, so the data that it validated
cannot change. A no-op takes no lock.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched

from boltproxy.catalog.declarations import Declarations, DeclaredRole, DeclaredType
from boltproxy.catalog.statistics import Catalog, Constraint, EntityKind
from boltproxy.errors import StatusError
from boltproxy.status import Status
from boltproxy.store.schema import hierarchy, schema_ddl
from boltproxy.store.sources.encoding import encode_json
from boltproxy.store.write.transaction import get_integers
from boltproxy.store.write.violations import ConstraintViolationError
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Node
from boltproxy.values.formatting import quote_name

_NODE_BATCH_SIZE = 5000
_VIOLATION_STATUSES = (Status.CONSTRAINT_VALIDATION_FAILED, Status.CONSTRAINT_CREATION_FAILED)

# For each constraint type, the types that make it redundant.
_IMPLIED_BY = {"TYPE": ("TYPE",), "EXISTS": ("EXISTS", "KEY"), "UNIQUE": ("UNIQUE", "KEY")}


async def create_type(writer: GraphWriter, catalog: Catalog, new: DeclaredType) -> None:
    """Declare the type `new`. `catalog` supplies the graph's undeclared labels and types."""
    await _apply_change(
        writer,
        new.name,
        lambda: hierarchy.declare_type(_apply_writer_declarations(writer, catalog), new),
    )


async def add_role(writer: GraphWriter, catalog: Catalog, new: DeclaredRole) -> None:
    await _apply_change(
        writer,
        new.type,
        lambda: hierarchy.declare_role(_apply_writer_declarations(writer, catalog), new),
    )


async def drop_type(writer: GraphWriter, name: str) -> None:
    """Drop the type `name` with its roles and declared properties. Its instances are unchanged."""
    await _apply_change(writer, name, lambda: hierarchy.remove_type(writer.declarations, name))
    for schema_object in await schema_ddl.read_schema_objects(writer):
        if schema_object.is_constraint and schema_object.name == _build_constraint_name(
            name, schema_object.keys[0], schema_object.type
        ):
            await schema_ddl.drop_constraint(writer, schema_object.name, if_exists=True)


async def add_property(
    writer: GraphWriter,
    catalog: Catalog,
    type_: str,
    key: str,
    property_type: str,
    *,
    required: bool,
    unique: bool,
) -> None:
    """Declare the property `key` of `type_` as constraints, replacing any earlier declaration."""
    declared = hierarchy.resolve_type(_apply_writer_declarations(writer, catalog), type_)
    await create_type(writer, catalog, declared)
    entity = EntityKind.NODE if declared.kind == "entity" else EntityKind.RELATIONSHIP
    existing = [
        schema_object
        for schema_object in await schema_ddl.read_schema_objects(writer)
        if (schema_object.entity, schema_object.labels, schema_object.keys)
        == (entity, (type_,), (key,))
    ]
    for kind, is_requested in ("TYPE", True), ("EXISTS", required), ("UNIQUE", unique):
        name = _build_constraint_name(type_, key, kind)
        required_type = property_type if kind == "TYPE" else None
        if is_requested and any(
            other.type in _IMPLIED_BY[kind] and other.property_type == required_type
            for other in existing
        ):
            continue
        await schema_ddl.drop_constraint(writer, name, if_exists=True)
        if is_requested:
            with _translate_violation(type_):
                constraint = Constraint(name, kind, entity, type_, (key,), required_type)
                await schema_ddl.create_constraint(writer, constraint, if_not_exists=False)


async def _apply_change(
    writer: GraphWriter, name: str, compute_declarations: Callable[[], Declarations]
) -> None:
    """Store the result of `compute_declarations`, and validate the instances of the type `name`."""
    old, new = writer.declarations, compute_declarations()
    if (old.types, old.roles) == (new.types, new.roles):
        return
    await schema_ddl.require_unrestricted_access(writer, "changing declarations")
    await schema_ddl.lock_declarations(writer)
    new = compute_declarations()  # another transaction may have changed them before the lock
    connection, qualify = writer.connection, writer.graph.tables.qualify_name
    connection.defer(
        f"SELECT {qualify('replace_declarations')}($1, $2)",
        (encode_json(list(new.types.values())), encode_json(new.roles)),
    )
    with _translate_violation(name):
        await schema_ddl.reload_declarations(writer)
        if name in new.label_ancestors:
            await _add_ancestor_labels(writer, name)
        await connection.execute(f"SELECT {qualify('check_declared_type')}($1)", [name])


async def _add_ancestor_labels(writer: GraphWriter, label: str) -> None:
    """Add the ancestors of `label` to its nodes.

    Uses `writer`, so that counts, constraints and history are maintained.
    """
    result = await writer.connection.execute(
        f"SELECT id FROM {writer.graph.tables.node} WHERE labels @> ARRAY[$1] "
        "AND NOT labels @> ARRAY(SELECT jsonb_array_elements_text($2))",
        (label, encode_json(writer.declarations.label_ancestors[label])),
    )
    for ids in batched(get_integers(result), _NODE_BATCH_SIZE, strict=False):
        nodes = [Node(node_id, (), {}) for node_id in ids]
        await writer.lock_entities(nodes, relabel=True)
        for node in nodes:
            writer.add_label(node, label)
        await writer.flush()
        writer.untrack_nodes(nodes)


def _apply_writer_declarations(writer: GraphWriter, catalog: Catalog) -> Catalog:
    return replace(catalog, declarations=writer.declarations)


def _build_constraint_name(type_: str, key: str, kind: str) -> str:
    return f"og:{quote_name(type_)}.{quote_name(key)}:{kind.lower()}"


@contextmanager
def _translate_violation(name: str) -> Iterator[None]:
    try:
        yield
    except StatusError as error:
        if error.status not in _VIOLATION_STATUSES:
            raise
        violation = error.message.split(":\n", 1)[-1]
        raise ConstraintViolationError(
            f"Existing data violates the new declaration of `{name}`. {violation}"
        ) from error
