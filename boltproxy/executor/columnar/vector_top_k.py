"""Supply a similarity scan with the nearest entities, from the cached vectors.

Only valid vectors of the query's dimension are ranked. If the scan could read other values, or only
a small fraction of the entities, the original plan runs, which produces the nulls and errors.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from boltproxy.cache.search.index_scan import (
    SIMILARITY_OPTION,
    IndexSearch,
    IndexSource,
    SearchHits,
    count_value_types,
)
from boltproxy.catalog.statistics import Catalog, EntityKind, Index
from boltproxy.cypher.index_types import VECTOR
from boltproxy.errors import StatusError
from boltproxy.executor.context import BATCH_ROWS, Batches, ExecutionContext, OuterRows
from boltproxy.executor.input_batch import InputBatch
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import rule_operators
from boltproxy.store.sources.properties import VECTOR_TYPES
from boltproxy.values.types import NUMBER_TYPES

if TYPE_CHECKING:
    from boltproxy.cache.search.vectors import NearestNeighborScan

MIN_VECTOR_COUNT = 200

_SELECTIVITY_DIVISOR = 20  # use the cache if the scan scores at least 1/N of the entities
_PAGE_GROWTH_FACTOR = 8


async def try_rank_from_cache(
    execution: ExecutionContext,
    operator: rule_operators.VectorTopK,
    batch: InputBatch,
    outer_rows: OuterRows,
) -> Batches | None:
    """Return a row for each hit in the vector cache, or None if the cache cannot be used."""
    transaction, graph = execution.transaction, execution.transaction.graph
    if len(batch.rows) != 1:
        return None
    (row,) = batch.rows
    index = _find_index(graph.catalog, operator)
    if not graph.is_stale and count_value_types(graph.catalog, index).total() < MIN_VECTOR_COUNT:
        return None  # too few vectors to justify a refresh
    if not (snapshot := await execution.acquire_snapshot()):
        return None
    if (
        vector_count := _count_vectors(await transaction.get_catalog(), index, operator)
    ) < MIN_VECTOR_COUNT:
        return None

    from boltproxy.cache.search import vectors
    from boltproxy.cache.search.index_cache import get_index_snapshot
    from boltproxy.cache.search.snapshots import IndexSnapshot
    from boltproxy.cypher.functions.similarity import SIMILARITY_MEASURES

    try:
        query_value = await execution.evaluate_row(operator.scorer.other, row)
        min_score = (
            await execution.evaluate_row(operator.min_score, row) if operator.min_score else 0
        )
    except StatusError:
        return None
    measure = SIMILARITY_MEASURES[index.options[SIMILARITY_OPTION].lower()]
    query = measure.prepare_vector(query_value)
    if query is None or type(min_score) not in NUMBER_TYPES:
        return None
    if vector_count * query.nbytes > snapshot.cache.budget_bytes:
        return None
    probe_bindings = {operator.PROBE_LIMIT: vector_count // _SELECTIVITY_DIVISOR}
    if operator.probe and not any(
        await execution.collect_subquery(operator.probe, [row | probe_bindings])
    ):
        return None
    search = IndexSearch(transaction, IndexSource(graph.tables, index), snapshot)
    segments = (
        await get_index_snapshot(search, IndexSnapshot(vectors.create_segment_builder(measure)))
    ).segments
    if not all(vectors.is_uniform(segment, len(query)) for segment in segments):
        return None
    limit = sum([await execution.evaluate_row(count, row) for count in operator.limit_terms])
    pages = _iter_hit_pages(vectors.NearestNeighborScan(measure, query, segments), limit, min_score)
    return _iter_hit_batches(execution, operator, row, pages)


async def _iter_hit_batches(
    execution: ExecutionContext,
    operator: rule_operators.VectorTopK,
    row: Row,
    pages: Iterator[SearchHits],
) -> Batches:
    for page in pages:
        for start in range(0, len(page.ids), BATCH_ROWS):
            hits = zip(*page.slice(start, start + BATCH_ROWS), strict=True)
            yield [row | {operator.id: id_, operator.scorer.name: score} for id_, score in hits]
        await execution.yield_if_due()


def _iter_hit_pages(
    scan: NearestNeighborScan, limit: int, min_score: float
) -> Iterator[SearchHits]:
    """Yield pages of increasing size. The first has `limit + 1` hits, to detect a final tie."""
    offset, count = 0, limit + 1
    while True:
        hits = scan.find_nearest_vectors(count, newest_first=False)
        yield hits.slice(offset, None)
        if len(hits.ids) < count or hits.scores[-1] < min_score:
            return
        offset, count = count, _PAGE_GROWTH_FACTOR * count


def _find_index(catalog: Catalog, operator: rule_operators.VectorTopK) -> Index:
    """Return an equivalent vector index, whose cache is then shared, or an unnamed one."""
    scorer = operator.scorer
    entity = EntityKind.RELATIONSHIP if scorer.is_relationship else EntityKind.NODE
    function = scorer.function.rpartition(".")[2].upper()
    expected = VECTOR.name, entity, operator.names, (scorer.key,), function
    for index in catalog.indexes:
        if (
            index.type,
            index.entity,
            index.covered_labels,
            index.keys,
            index.options.get(SIMILARITY_OPTION),
        ) == expected:
            return index
    return Index("", *expected[:4], {SIMILARITY_OPTION: function})


def _count_vectors(catalog: Catalog, index: Index, operator: rule_operators.VectorTopK) -> int:
    """Return the number of vectors, or 0 if the scan would also read other values."""
    counts = count_value_types(catalog, index)
    entity_counts = catalog.labels if index.entity is EntityKind.NODE else catalog.types
    missing_count = (
        sum(entity_counts.get(name, 0) for name in index.covered_labels) - counts.total()
    )
    has_only_vectors = counts.keys() <= VECTOR_TYPES and (operator.drops_nulls or not missing_count)
    return counts.total() if has_only_vectors else 0
