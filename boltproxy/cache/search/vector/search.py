"""Run queries on one vector index, using the cheapest applicable strategy."""

from collections.abc import Collection
from contextlib import aclosing

import numpy as np
import trio

from boltproxy.cache.search.errors import build_illegal_argument_error
from boltproxy.cache.search.index_cache import get_index_snapshot
from boltproxy.cache.search.index_options import DIMENSIONS
from boltproxy.cache.search.index_scan import (
    SIMILARITY_OPTION,
    IndexSearch,
    SearchHits,
    count_value_types,
)
from boltproxy.cache.search.snapshots import IndexSnapshot, read_segments
from boltproxy.cache.search.vector import hnsw
from boltproxy.cache.search.vector.hnsw import NeighborRequest
from boltproxy.cache.search.vectors import (
    NearestNeighborScan,
    create_segment_builder,
    select_top_hits,
)
from boltproxy.cypher.functions.similarity import (
    SIMILARITY_MEASURES,
    Float32Array,
    SimilarityMeasure,
)
from boltproxy.store.sources.properties import VECTOR_TYPES
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import LIST_TYPES

MIN_HNSW_COMPONENTS = 2**26  # vectors x dimensions at which HNSW outweighs its maintenance cost


def validate_vector(
    value: Value, name: str, measure: SimilarityMeasure = SIMILARITY_MEASURES["euclidean"]
) -> Float32Array:
    """Convert the argument `value`, called `name`, to a vector that is valid for `measure`."""
    if type(value) not in LIST_TYPES:
        raise build_illegal_argument_error(
            f"'{name}' must be a non-null numerical array, got {describe_value(value)}"
        )
    if (vector := measure.prepare_vector(value)) is not None:
        return vector
    norm_requirement = (
        ", and have positive and finite l2-norm" if measure is SIMILARITY_MEASURES["cosine"] else ""
    )
    raise build_illegal_argument_error(
        f"Vector must only contain finite values{norm_requirement}. '{name}' is "
        f"{describe_value(value)}."
    )


async def find_nearest_neighbors(
    search: IndexSearch, calls: list[tuple[int, Value]], row_limit: int | None
) -> list[SearchHits]:
    """Return the hits of each (count, vector) in `calls`.

    `row_limit` is unused, because each count already bounds its hits.
    """
    options = search.source.index.options
    measure = SIMILARITY_MEASURES[options[SIMILARITY_OPTION].lower()]
    requests = []
    for count, value in calls:
        if count < 1:
            raise build_illegal_argument_error(
                f"'numberOfNearestNeighbours' must be positive, got {count}"
            )
        if type(value) in LIST_TYPES and len(value) != options.get(DIMENSIONS, len(value)):
            raise build_illegal_argument_error(
                f"Index query vector has {len(value)} dimensions, "
                f"but indexed vectors have {options[DIMENSIONS]}."
            )
        requests.append(NeighborRequest(validate_vector(value, "query", measure), count))
    return await _run_requests(search, measure, requests)


async def _run_requests(
    search: IndexSearch, measure: SimilarityMeasure, requests: list[NeighborRequest]
) -> list[SearchHits]:
    if not (graph_snapshot := search.graph_snapshot):
        return await _scan_vectors(search, measure, requests, None)
    builder = create_segment_builder(measure)
    counts = count_value_types(search.transaction.graph.catalog, search.source.index)
    component_count = sum(counts[name] for name in VECTOR_TYPES) * max(
        len(request.query) for request in requests
    )
    if component_count >= MIN_HNSW_COMPONENTS and (
        ids := await hnsw.find_candidates(graph_snapshot.cache, search, builder, requests)
    ):
        return await _scan_vectors(search, measure, requests, ids)
    if component_count * np.float32().nbytes > graph_snapshot.cache.budget_bytes:
        return await _scan_vectors(search, measure, requests, None)
    segments = (await get_index_snapshot(search, IndexSnapshot(builder))).segments
    results: list[SearchHits] = []
    for query, count in requests:
        if results:
            await trio.lowlevel.checkpoint()
        results.append(
            NearestNeighborScan(measure, query, segments).find_nearest_vectors(
                count, newest_first=True
            )
        )
    return results


async def _scan_vectors(
    search: IndexSearch,
    measure: SimilarityMeasure,
    requests: list[NeighborRequest],
    ids: Collection[int] | None,
) -> list[SearchHits]:
    """Compute distances over the rows visible to the user, one segment in memory at a time."""
    results = [SearchHits([], [])] * len(requests)
    connection = await search.transaction.get_connection()
    async with aclosing(
        read_segments(search.source, create_segment_builder(measure), connection, ids)
    ) as segments:
        async for segment in segments:
            for index, (query, count) in enumerate(requests):
                segment_hits = NearestNeighborScan(measure, query, [segment]).find_nearest_vectors(
                    count, newest_first=True
                )
                hits = np.array(results[index].ids + segment_hits.ids)
                scores = np.array(results[index].scores + segment_hits.scores, np.float32)
                results[index] = select_top_hits(hits, scores, count, newest_first=True)
    return results
