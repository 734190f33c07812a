"""Create and drop indexes and constraints in the writer's transaction.

Each command returns the text of Neo4j's notification if it has no effect, otherwise None. It checks
before locking, so the redundant commands that frameworks send at startup never block.
"""

import random
from collections.abc import Iterator

import msgspec
import trio

from boltproxy.catalog.declarations import Declarations
from boltproxy.catalog.statistics import Constraint, EntityKind, Index, parse_value_types
from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.status import Status
from boltproxy.store.admin.access import AccessLevel, fetch_access_level
from boltproxy.store.schema.schema_conflicts import check_conflicts, check_definition
from boltproxy.store.schema.schema_format import format_constraint_summary, generate_name
from boltproxy.store.schema.schema_objects import SchemaObject
from boltproxy.store.sources.encoding import decode_properties, encode_json
from boltproxy.store.sources.properties import EMPTY_LIST_TYPE, get_type_name
from boltproxy.store.write.transaction import get_cells
from boltproxy.store.write.violations import describe_duplicate, describe_violation
from boltproxy.store.write.writer import GraphWriter

MIN_CONCURRENT_BUILD_ROWS = 500_000  # from this size, index builds do not block writers

_LOCK_TIMEOUT_SECONDS = 120.0
_LOCK_TIMEOUT_AFTER_WRITE_SECONDS = 5.0
_MAX_BACKOFF_SECONDS = 0.5


class _SchemaCreationResult(msgspec.Struct):
    violating_ids: list[int] | None = msgspec.field(default=None, name="offenders")
    build_sql: str | None = msgspec.field(default=None, name="build")


async def create_index(writer: GraphWriter, index: Index, if_not_exists: bool) -> str | None:
    schema_object = SchemaObject(
        index.name, index.type, index.entity, index.labels, index.keys, dict(index.options)
    )
    notice = await _create_schema_object(writer, schema_object, if_not_exists)
    writer.counters.indexes_added += notice is None
    return notice


async def create_constraint(
    writer: GraphWriter, constraint: Constraint, if_not_exists: bool
) -> str | None:
    schema_object = SchemaObject(
        constraint.name,
        constraint.type,
        constraint.entity,
        (constraint.label,),
        constraint.keys,
        property_type=constraint.property_type,
        allowed_types=_parse_allowed_types(constraint.property_type),
    )
    notice = await _create_schema_object(writer, schema_object, if_not_exists)
    writer.counters.constraints_added += notice is None
    return notice


async def drop_index(writer: GraphWriter, name: str, if_exists: bool) -> str | None:
    schema_object = await _find_and_lock(writer, name)
    if schema_object and not schema_object.is_constraint:
        await _drop_schema_object(writer, schema_object)
        writer.counters.indexes_removed += 1
        return None
    if schema_object and schema_object.index:
        message = f"Unable to drop index: Index belongs to constraint: `{name}`"
    elif if_exists:
        return f"`{name}` does not exist."
    else:
        message = f"Unable to drop index called `{name}`. There is no such index."
    raise StatusError(message, status=Status.INDEX_DROP_FAILED)


async def drop_constraint(writer: GraphWriter, name: str, if_exists: bool) -> str | None:
    schema_object = await _find_and_lock(writer, name)
    if schema_object and schema_object.is_constraint:
        await _drop_schema_object(writer, schema_object)
        writer.counters.constraints_removed += 1
        return None
    if if_exists:
        return f"`{name}` does not exist."
    raise StatusError(
        f"Unable to drop constraint `{name}`: No such constraint {name}.",
        status=Status.CONSTRAINT_DROP_FAILED,
    )


async def require_unrestricted_access(writer: GraphWriter, operation: str) -> None:
    """Reject `operation` under row-level security: validating it would reveal hidden rows."""
    if await fetch_access_level(writer.connection, writer.graph.tables) is not AccessLevel.ALL_ROWS:
        raise UnsupportedFeatureError(f"{operation} for a user under row-level security")


async def lock_declarations(writer: GraphWriter) -> None:
    """Wait for open writers, and block new ones until this transaction ends."""
    await writer.flush()
    await _lock_schema_objects(writer)
    await _acquire_lock(writer, "try_lock_declarations()")


async def reload_declarations(writer: GraphWriter) -> None:
    """Reload changed declarations, and recreate each schema object whose subtypes changed."""
    writer.set_declarations(await read_declarations(writer), is_own_change=True)
    schema_objects = await read_schema_objects(writer)
    writer.set_schema_objects(schema_objects)
    for schema_object in schema_objects:
        if set(schema_object.subtypes) != set(_list_subtypes(writer, schema_object)):
            await _drop_schema_object(writer, schema_object)
            await _create_schema_object(writer, schema_object, if_not_exists=False)


async def read_declarations(writer: GraphWriter) -> Declarations:
    function_name = writer.graph.tables.qualify_name("list_declarations")
    result = await writer.connection.execute(f"SELECT {function_name}()")
    return msgspec.json.decode(get_cells(result)[0], type=Declarations)


def _list_subtypes(writer: GraphWriter, schema_object: SchemaObject) -> tuple[str, ...]:
    if schema_object.entity is EntityKind.NODE:
        return ()
    return writer.declarations.expand_subtypes(schema_object.labels)[len(schema_object.labels) :]


async def _create_schema_object(
    writer: GraphWriter, schema_object: SchemaObject, if_not_exists: bool
) -> str | None:
    if not schema_object.name:
        schema_object = msgspec.structs.replace(schema_object, name=generate_name(schema_object))
    check_definition(schema_object)
    await writer.flush()
    if notice := check_conflicts(await read_schema_objects(writer), schema_object, if_not_exists):
        return notice
    if schema_object.is_constraint:
        await require_unrestricted_access(writer, "creating a constraint")
    await _lock_schema_objects(writer)
    if notice := check_conflicts(await read_schema_objects(writer), schema_object, if_not_exists):
        return notice

    schema_object = msgspec.structs.replace(
        schema_object, subtypes=_list_subtypes(writer, schema_object)
    )
    graph, connection = writer.graph, writer.connection
    catalog = graph.catalog
    row_count = (
        catalog.node_count
        if schema_object.entity is EntityKind.NODE
        else catalog.relationship_count
    )
    # A concurrent build waits for every writer, so it would deadlock with one that has written.
    is_concurrent = (
        row_count >= MIN_CONCURRENT_BUILD_ROWS
        and not schema_object.is_constraint
        and await writer.is_pristine()
    )
    if not is_concurrent and _needs_table_lock(schema_object):
        await _lock_tables(writer, block_readers=False)
    result = await connection.execute(
        f"SELECT {graph.tables.qualify_name('add_rule')}($1, $2)",
        (encode_json(schema_object), is_concurrent),
    )
    creation = msgspec.json.decode(get_cells(result)[0], type=_SchemaCreationResult)
    if creation.violating_ids:
        raise await _build_creation_error(writer, schema_object, creation.violating_ids)
    if creation.build_sql:
        # The build also waits for older snapshots, and the last statement's portal holds one.
        await connection.execute_script("SELECT")
        async with graph.pool.use_connection(graph.pool.owner) as owner:
            await owner.execute_script(creation.build_sql)
    writer.set_schema_objects(await read_schema_objects(writer))
    return None


async def _find_and_lock(writer: GraphWriter, name: str) -> SchemaObject | None:
    await writer.flush()
    if all(schema_object.name != name for schema_object in await read_schema_objects(writer)):
        return None
    await _lock_schema_objects(writer)
    return next(
        (
            schema_object
            for schema_object in await read_schema_objects(writer)
            if schema_object.name == name
        ),
        None,
    )


async def _drop_schema_object(writer: GraphWriter, schema_object: SchemaObject) -> None:
    if _needs_table_lock(schema_object):
        await _lock_tables(writer, block_readers=True)
    writer.connection.defer(
        f"SELECT {writer.graph.tables.qualify_name('drop_rule')}($1)", [schema_object.id]
    )
    writer.set_schema_objects(await read_schema_objects(writer))


async def read_schema_objects(writer: GraphWriter) -> tuple[SchemaObject, ...]:
    result = await writer.connection.execute(
        f"SELECT {writer.graph.tables.qualify_name('list_rules')}()"
    )
    return msgspec.json.decode(get_cells(result)[0], type=tuple[SchemaObject, ...])


async def _lock_schema_objects(writer: GraphWriter) -> None:
    """Acquire the schema object lock, avoiding deadlocks that PostgreSQL cannot detect.

    The lock holder may be waiting for this transaction to end. So a transaction without writes,
    locks or savepoints restarts while it waits, and any other uses a short timeout.
    """
    is_pristine = await writer.is_pristine()
    delays = _generate_backoff_delays(
        _LOCK_TIMEOUT_SECONDS if is_pristine else _LOCK_TIMEOUT_AFTER_WRITE_SECONDS
    )
    while not await _try_lock(writer, "try_lock_rules()"):
        if is_pristine:
            await writer.connection.execute("COMMIT AND CHAIN")
        await trio.sleep(next(delays))
    # A restart released the declarations lock. The new lock prevents further changes to them.
    writer.set_declarations(await read_declarations(writer))


def _needs_table_lock(schema_object: SchemaObject) -> bool:
    return schema_object.index_type is None or schema_object.index_type.has_postgres_index


async def _lock_tables(writer: GraphWriter, *, block_readers: bool) -> None:
    await _acquire_lock(writer, f"try_lock_tables({block_readers})")


async def _acquire_lock(writer: GraphWriter, lock_call: str) -> None:
    """Retry `lock_call` with backoff, so that queries queued behind each attempt can run."""
    delays = _generate_backoff_delays(_LOCK_TIMEOUT_SECONDS)
    while not await _try_lock(writer, lock_call):
        await trio.sleep(next(delays))


async def _try_lock(writer: GraphWriter, lock_call: str) -> bool:
    return bool(
        await writer.connection.execute(
            f"SELECT WHERE {writer.graph.tables.qualify_name(lock_call)}"
        )
    )


def _generate_backoff_delays(timeout_seconds: float) -> Iterator[float]:
    deadline = trio.current_time() + timeout_seconds
    max_delay = 0.005
    while trio.current_time() < deadline:
        # jitter: synchronized waiters succeed only one per round.
        yield random.uniform(0, max_delay)
        max_delay = min(2 * max_delay, _MAX_BACKOFF_SECONDS)
    raise StatusError(
        f"The schema change timed out after {timeout_seconds:g} seconds waiting for other "
        "transactions to end. Close them and retry.",
        status=Status.LOCK_ACQUISITION_TIMEOUT,
    )


def _parse_allowed_types(property_type: str | None) -> tuple[str, ...] | None:
    if property_type is None:
        return None
    names = tuple(parse_value_types(property_type))
    return (*names, EMPTY_LIST_TYPE) if "LIST" in property_type else names


async def _build_creation_error(
    writer: GraphWriter, schema_object: SchemaObject, violating_ids: list[int]
) -> StatusError:
    """Build the error for `violating_ids`. Values are read as the user, so none hidden is shown."""
    entity_table = writer.graph.tables.get_table(schema_object.entity)
    result = await writer.connection.execute(
        f"SELECT properties, embeddings FROM {entity_table} WHERE id = $1", violating_ids[:1]
    )
    rows = decode_properties(*result.columns)
    values = [rows[0].get(key) for key in schema_object.keys] if rows else None
    if len(violating_ids) > 1:
        cause = describe_duplicate(schema_object.constraint, violating_ids, values)
    else:
        actual_type = get_type_name(values[0]) if values else "ANY"
        cause = describe_violation(schema_object.constraint, violating_ids[0], actual_type)
    return StatusError(
        f"Unable to create {format_constraint_summary(schema_object)}:\n{cause.removesuffix('.')}. "
        "Note that only the first found violation is shown.",
        status=Status.CONSTRAINT_CREATION_FAILED,
    )
