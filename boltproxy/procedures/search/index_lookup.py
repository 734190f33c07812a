"""Look up a search index by name, and fetch the entities of its hits."""

from collections.abc import Collection

import msgspec

from boltproxy.cache.search.errors import build_illegal_argument_error
from boltproxy.cache.search.index_scan import IndexSearch, IndexSource
from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher.index_types import IndexType
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.planner.logical.required_properties import RequirementSet
from boltproxy.planner.sql.result_columns import build_fetch_statement
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.schema.schema_objects import SchemaObject, extract_indexes
from boltproxy.store.write.transaction import get_cells
from boltproxy.suggestions import find_similar_names, format_suggestions
from boltproxy.values import Entity

_SCHEMA_OBJECT_DECODER = msgspec.json.Decoder(SchemaObject)


async def open_search(
    context: ProcedureContext, index_type: IndexType, entity: EntityKind, name: str
) -> IndexSearch:
    transaction, tables = context.transaction, context.transaction.graph.tables
    if snapshot := await context.cache.acquire_snapshot(transaction, overlays_writes=True):
        all_indexes = (await transaction.get_catalog()).indexes
    else:
        connection = await transaction.get_connection()
        result = await connection.execute(
            f"SELECT to_json(rule) FROM {tables.qualify_name('rule')}"
        )
        all_indexes = extract_indexes(map(_SCHEMA_OBJECT_DECODER.decode, get_cells(result)))
    indexes = {
        candidate.name: candidate for candidate in all_indexes if candidate.index_type is index_type
    }
    if not (index := indexes.get(name)):
        message = f"There is no such {index_type.name.lower()} schema index: {name}"
        raise build_illegal_argument_error(
            f"{message}\n{format_suggestions(find_similar_names(name, indexes)).strip()}".strip()
        )
    if index.entity is not entity:
        raise build_illegal_argument_error(
            f"The '{name}' index is an index on {index.entity}, "
            f"so it cannot be queried for {entity.lower()}s."
        )
    return IndexSearch(transaction, IndexSource(tables, index), snapshot)


async def fetch_hit_entities(
    search: IndexSearch, ids: Collection[int], required: RequirementSet
) -> dict[int, Entity]:
    """Fetch the entities with `ids` under the user's role, omitting deleted ones."""
    if not ids:
        return {}
    kind = SqlType.NODE if search.source.index.entity is EntityKind.NODE else SqlType.RELATIONSHIP
    sql, decode = build_fetch_statement(search.source.tables, kind, required)
    result = await (await search.transaction.get_connection()).execute(
        sql, [format_integer_array(ids)]
    )
    return {entity.id: entity for entity in decode(result.columns, None)}
