"""Exact nearest-neighbor search by scanning all vectors.

Dot products eliminate most candidates. The rest are scored as `vector.similarity` scores them, so a
score does not depend on the search method.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boltproxy.algorithms.adjacency import IdArray
from boltproxy.cache.search.index_scan import SearchHits
from boltproxy.cache.search.snapshots import IndexSegment, SegmentBuilder
from boltproxy.cypher.functions.similarity import Float32Array, SimilarityMeasure, to_float64_array
from boltproxy.postgres.result_set import ResultColumn
from boltproxy.store.sources.encoding import decode_vectors

_SEGMENT_ROWS = 8192
_EPSILON = float(np.finfo(np.float32).eps)
_MAX_FLOAT32 = float(np.finfo(np.float32).max)


class _VectorBlock(NamedTuple):
    rows: NDArray[np.intp]  # row indexes in the segment
    matrix: Float32Array
    half_squared_norms: Float32Array
    max_squared_norm: float


class VectorSegmentContent:
    """A segment's valid vectors, grouped by dimension."""

    def __init__(self, measure: SimilarityMeasure, columns: Sequence[ResultColumn]) -> None:
        vectors = list(map(to_float64_array, decode_vectors(columns[0])))
        by_dimension: dict[int, list[int]] = defaultdict(list)
        for row, vector in enumerate(vectors):
            if vector is not None:
                by_dimension[len(vector)].append(row)
        self.blocks = {}
        for dimension, rows in by_dimension.items():
            matrix, valid = measure.prepare(np.array([vectors[row] for row in rows], np.float64))
            matrix = matrix[valid]
            squared_norms = np.einsum("ij,ij->i", matrix, matrix)
            max_squared_norm = float(squared_norms.max(initial=0))
            self.blocks[dimension] = _VectorBlock(
                np.array(rows)[valid], matrix, squared_norms / 2, max_squared_norm
            )
        self.nbytes = sum(array.nbytes for block in self.blocks.values() for array in block[:-1])


def create_segment_builder(measure: SimilarityMeasure) -> SegmentBuilder[VectorSegmentContent]:
    return SegmentBuilder(partial(VectorSegmentContent, measure), _SEGMENT_ROWS)


def is_uniform(segment: IndexSegment[VectorSegmentContent], dimension: int) -> bool:
    """Return whether all live values of `segment` are valid vectors of `dimension`."""
    block = segment.content.blocks.get(dimension)
    valid_rows = np.empty(0, np.intp) if block is None else block.rows
    return (
        len(valid_rows) == len(segment.ids) or segment.live[valid_rows].sum() == segment.live.sum()
    )


class _SegmentProximity(NamedTuple):
    segment: IndexSegment[VectorSegmentContent]
    block: _VectorBlock
    proximity: Float32Array  # a constant minus half the squared distance; -inf for deleted entries
    error_bound: float  # maximum rounding error of `proximity` or of the corresponding score


class NearestNeighborScan:
    """The distances from `query` to all vectors of the same dimension in `segments`."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        measure: SimilarityMeasure,
        query: Float32Array,
        segments: Iterable[IndexSegment[VectorSegmentContent]],
    ) -> None:
        self._measure = measure
        self._query = query
        self._proximities: list[_SegmentProximity] = []
        query_squared_norm = float(query @ query)
        for segment in segments:
            if (block := segment.content.blocks.get(len(query))) is None:
                continue
            magnitude = block.max_squared_norm + query_squared_norm
            if 4 * magnitude < _MAX_FLOAT32:
                # Avoid a matrix product, for which BLAS would start threads on every core.
                proximity = np.vecdot(block.matrix, query) - block.half_squared_norms
                error_bound = _EPSILON * ((len(query) + 4) * magnitude + 4)
            else:  # it might overflow, so no candidate is eliminated
                proximity, error_bound = np.zeros(len(block.rows), np.float32), np.inf
            if not segment.live.all():
                proximity[~segment.live[block.rows]] = -np.inf
            self._proximities.append(_SegmentProximity(segment, block, proximity, error_bound))

    def find_nearest_vectors(self, count: int, *, newest_first: bool) -> SearchHits:
        """Return the `count` nearest vectors. `newest_first` orders ties by descending id."""
        if not self._proximities:
            return SearchHits([], [])
        lower_bounds = np.concatenate(
            [entry.proximity - entry.error_bound for entry in self._proximities]
        )
        threshold = -np.inf
        if count < len(lower_bounds):
            lower_bounds.partition(-count)
            threshold = float(lower_bounds[-count])
        ids, scores = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
        for segment, block, proximity, error_bound in self._proximities:
            (indexes,) = (proximity >= max(threshold - error_bound, -_MAX_FLOAT32)).nonzero()
            if len(indexes):
                ids.append(segment.ids[block.rows[indexes]])
                scores.append(self._measure.compute_scores(block.matrix[indexes], self._query))
        return select_top_hits(
            np.concatenate(ids), np.concatenate(scores), count, newest_first=newest_first
        )


def select_top_hits(
    ids: IdArray, scores: Float32Array, count: int, *, newest_first: bool
) -> SearchHits:
    order = np.lexsort((-ids if newest_first else ids, -scores))[:count]
    return SearchHits(ids[order].tolist(), scores[order].tolist())
