"""``db.index.vector.*``, ``db.index.fulltext.*`` and ``db.create.*``."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, override

from boltproxy.cache.search.errors import (
    SearchProcedureError,
    build_illegal_argument_error,
    prefix_procedure_errors,
)
from boltproxy.cache.search.index_options import DIMENSIONS, build_index_config
from boltproxy.cache.search.index_scan import SIMILARITY_OPTION, IndexSearch, SearchHits
from boltproxy.catalog.statistics import EntityKind, Index
from boltproxy.cypher.index_types import FULLTEXT, VECTOR, IndexType
from boltproxy.cypher.signatures import ProcedureMode, ProcedureSignature
from boltproxy.errors import StatusError
from boltproxy.executor.context import BATCH_ROWS
from boltproxy.executor.procedure import (
    ProcedureContext,
    ProcedurePages,
    ProcedureRows,
    SearchRequirements,
)
from boltproxy.procedures.registry import CallBatch, CallingConvention, Parameters, procedure
from boltproxy.procedures.search.index_lookup import fetch_hit_entities, open_search
from boltproxy.status import Status
from boltproxy.store.schema import schema_ddl
from boltproxy.values import Entity, Value
from boltproxy.values.types import (
    ANY,
    FLOAT,
    INTEGER,
    MAP,
    NODE,
    RELATIONSHIP,
    STRING,
    build_list_type,
)

_SearchFunction = Callable[[IndexSearch, list[Any], int | None], Awaitable[list[SearchHits]]]
_SearchResults = list[ProcedureRows] | ProcedurePages

_FIRST_PAGE_ROWS = 128
_VECTOR_QUERY_PARAMETERS = {"indexName": STRING, "numberOfNearestNeighbours": INTEGER, "query": ANY}
_TEXT_QUERY_PARAMETERS: Parameters = {
    "indexName": STRING,
    "queryString": STRING,
    "options": (MAP, {}),
}


class _SearchConvention(CallingConvention):
    """No argument may be null, and a `SearchProcedureError` names the procedure."""

    @override
    def bind_arguments(
        self, signature: ProcedureSignature, context: ProcedureContext, values: Sequence[Value]
    ) -> Sequence[Value]:
        if None in values:
            reason = f"'{signature.parameters[values.index(None)].name}' must not be null"
            raise SearchProcedureError("java.lang.NullPointerException", reason)
        return values

    @override
    async def invoke_body[Result](
        self,
        signature: ProcedureSignature,
        context: ProcedureContext,
        call: Callable[[], Awaitable[Result]],
    ) -> Result:
        with prefix_procedure_errors(signature.name):
            return await call()


_SEARCH = _SearchConvention()


@procedure(
    "db.index.vector.queryNodes",
    _VECTOR_QUERY_PARAMETERS,
    {"node": NODE, "score": FLOAT},
    convention=_SEARCH,
    batched=True,
    ranked_by="score",
)
async def query_nodes_by_vector(
    context: ProcedureContext, requested: SearchRequirements, calls: CallBatch
) -> _SearchResults:
    """Return the nearest neighbors of a vector in a vector index, scored from 1 down to 0."""
    return await _run_search(context, requested, VECTOR, EntityKind.NODE, calls)


@procedure(
    "db.index.vector.queryRelationships",
    _VECTOR_QUERY_PARAMETERS,
    {"relationship": RELATIONSHIP, "score": FLOAT},
    convention=_SEARCH,
    batched=True,
    ranked_by="score",
)
async def query_relationships_by_vector(
    context: ProcedureContext, requested: SearchRequirements, calls: CallBatch
) -> _SearchResults:
    """Return the nearest neighbors of a vector in a vector index, scored from 1 down to 0."""
    return await _run_search(context, requested, VECTOR, EntityKind.RELATIONSHIP, calls)


@procedure(
    "db.index.fulltext.queryNodes",
    _TEXT_QUERY_PARAMETERS,
    {"node": NODE, "score": FLOAT},
    convention=_SEARCH,
    batched=True,
    ranked_by="score",
)
async def query_nodes_by_text(
    context: ProcedureContext, requested: SearchRequirements, calls: CallBatch
) -> _SearchResults:
    """Search a full-text index in Lucene's syntax, best match first.

    The options are `skip`, `limit` and `analyzer`.
    """
    return await _run_search(context, requested, FULLTEXT, EntityKind.NODE, calls)


@procedure(
    "db.index.fulltext.queryRelationships",
    _TEXT_QUERY_PARAMETERS,
    {"relationship": RELATIONSHIP, "score": FLOAT},
    convention=_SEARCH,
    batched=True,
    ranked_by="score",
)
async def query_relationships_by_text(
    context: ProcedureContext, requested: SearchRequirements, calls: CallBatch
) -> _SearchResults:
    """Search a full-text index in Lucene's syntax, best match first.

    The options are `skip`, `limit` and `analyzer`.
    """
    return await _run_search(context, requested, FULLTEXT, EntityKind.RELATIONSHIP, calls)


def _import_search_function(index_type: IndexType) -> _SearchFunction:
    """Return the function that searches an index of `index_type`. Its module loads NumPy."""
    if index_type is VECTOR:
        from boltproxy.cache.search.vector.search import find_nearest_neighbors

        return find_nearest_neighbors
    from boltproxy.cache.search.text.search import find_best_matches

    return find_best_matches


async def _run_search(
    context: ProcedureContext,
    requested: SearchRequirements,
    index_type: IndexType,
    kind: EntityKind,
    calls: CallBatch,
) -> _SearchResults:
    find = _import_search_function(index_type)
    names = [call[0] for call in calls]
    page_size = (
        max(_FIRST_PAGE_ROWS, min(requested.limit or 0, BATCH_ROWS)) if len(calls) == 1 else None
    )
    results: dict[int, ProcedureRows] = {}
    for name in dict.fromkeys(names):
        search = await open_search(context, index_type, kind, name)
        call_indexes = [
            call_index for call_index, index_name in enumerate(names) if index_name == name
        ]
        for _ in range(2):  # retry once to replace concurrently deleted hits
            hit_lists = await find(
                search, [calls[call_index][1:] for call_index in call_indexes], requested.limit
            )
            ids = {id_ for hits in hit_lists for id_ in hits.ids[:page_size]}
            entities = await fetch_hit_entities(search, ids, requested.properties)
            if len(entities) == len(ids):
                break
        if page_size and len(hit_lists[0].ids) > page_size:
            return _stream_pages(search, requested, hit_lists[0], entities, page_size)
        results.update(
            zip(call_indexes, (_build_rows(hits, entities) for hits in hit_lists), strict=True)
        )
    return [results[call_index] for call_index in range(len(calls))]


async def _stream_pages(
    search: IndexSearch,
    requested: SearchRequirements,
    hits: SearchHits,
    first_entities: dict[int, Entity],
    page_size: int,
) -> ProcedurePages:
    """Yield `hits` in pages of increasing size, as a downstream LIMIT may need only a few."""
    yield [_build_rows(hits.slice(0, page_size), first_entities)]
    start = page_size
    while start < len(hits.ids):
        page_size = min(4 * page_size, BATCH_ROWS)
        page = hits.slice(start, start + page_size)
        yield [_build_rows(page, await fetch_hit_entities(search, page.ids, requested.properties))]
        start += page_size


def _build_rows(hits: SearchHits, entities: dict[int, Entity]) -> ProcedureRows:
    return [(entities[id_], score) for id_, score in zip(*hits, strict=True) if id_ in entities]


@procedure(
    "db.create.setRelationshipVectorProperty",
    {"relationship": RELATIONSHIP, "key": STRING, "vector": ANY},
    {},
    ProcedureMode.WRITE,
    convention=_SEARCH,
    batched=True,
    sets_property=True,
)
@procedure(
    "db.create.setNodeVectorProperty",
    {"node": NODE, "key": STRING, "vector": ANY},
    {},
    ProcedureMode.WRITE,
    convention=_SEARCH,
    batched=True,
    sets_property=True,
)
async def set_vector_property(context: ProcedureContext, calls: CallBatch) -> None:
    """Set a property to a vector, in single precision."""
    from boltproxy.cache.search.vector.search import validate_vector

    vectors = [validate_vector(value, "vector").tolist() for _, _, value in calls]
    writer = await context.transaction.get_writer()
    await writer.lock_entities([entity for entity, _, _ in calls])
    for (entity, key, _), vector in zip(calls, vectors, strict=True):
        writer.set_property(entity, key, vector)
    writer.counters.properties_set -= len(calls)  # Neo4j counts no procedure's writes


@procedure(
    "db.index.vector.createNodeIndex",
    {
        "indexName": STRING,
        "label": STRING,
        "propertyKey": STRING,
        "vectorDimension": INTEGER,
        "vectorSimilarityFunction": STRING,
    },
    {},
    ProcedureMode.SCHEMA,
    convention=_SEARCH,
    batched=True,
)
async def create_node_index(context: ProcedureContext, calls: CallBatch) -> None:
    """Create a vector index on nodes, as CREATE VECTOR INDEX does."""
    writer = await context.transaction.get_writer()
    for name, label, key, dimension, similarity in calls:
        options = {"indexConfig": {DIMENSIONS: dimension, SIMILARITY_OPTION: similarity}}
        try:
            config = build_index_config(VECTOR, options)
            index = Index(name, VECTOR.name, EntityKind.NODE, (label,), (key,), config)
            await schema_ddl.create_index(writer, index, if_not_exists=False)
        except StatusError as error:
            if error.status is Status.EXECUTION_FAILED:
                raise build_illegal_argument_error(error.message) from error
            if error.status.startswith("Neo.ClientError.Schema."):
                exception = f"{error.status.rpartition('.')[2]}Exception"
                raise SearchProcedureError(exception, error.message) from error
            raise
        writer.counters.indexes_added -= 1


@procedure(
    "db.index.fulltext.listAvailableAnalyzers",
    {},
    {"analyzer": STRING, "description": STRING, "stopwords": build_list_type(STRING)},
)
async def list_analyzers(_: ProcedureContext) -> ProcedureRows:
    """List the analyzers that a full-text index can use."""
    from boltproxy.cache.search.text.analyzers import ANALYZERS

    return [
        (name, analyzer.description, sorted(analyzer.stop_words))
        for name, analyzer in ANALYZERS.items()
    ]


@procedure("db.index.fulltext.awaitEventuallyConsistentIndexRefresh", {}, {})
async def await_index_refresh(_: ProcedureContext) -> None:
    """Return immediately, because every search sees all committed writes."""
