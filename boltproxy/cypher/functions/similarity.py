"""Batch vector similarity: scores from 0 to 1 in single precision, rounded as in Neo4j.

This module imports NumPy, so it is imported lazily.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boltproxy.values import Value
from boltproxy.values.types import LIST_TYPES, NUMBER_TYPES, convert_to_list

Float64Array = NDArray[np.float64]
Float32Array = NDArray[np.float32]
PreparedVectors = tuple[Float32Array, NDArray[np.bool_]]

_BLOCK_ROW_COUNT = 128
_LANE_COUNT = 4
_MAX_SEQUENTIAL_WIDTH = 32


class SimilarityMeasure(NamedTuple):
    # Returns the rows to score, and a validity mask.
    prepare: Callable[[Float64Array], PreparedVectors]
    # Each prepared row against one vector.
    compute_scores: Callable[[Float32Array, Float32Array], Float32Array]

    def prepare_vector(self, value: Value) -> Float32Array | None:
        """Return `value` prepared for scoring, or None if it is not a valid vector."""
        if (vector := to_float64_array(value)) is None:
            return None
        matrix, valid = self.prepare(vector[np.newaxis])
        return matrix[0] if valid[0] else None

    def score_vectors(self, vectors: Sequence[Float32Array], other: Float32Array) -> list[float]:
        scores: list[float] = []
        for start in range(0, len(vectors), _BLOCK_ROW_COUNT):
            matrix = np.concatenate(vectors[start : start + _BLOCK_ROW_COUNT])
            scores += self.compute_scores(matrix.reshape(-1, len(other)), other).tolist()
        return scores


def to_float64_array(value: Value) -> Float64Array | None:
    """Return `value` as an array, or None unless it is an array or a non-empty numeric list."""
    if type(value) is np.ndarray:
        return value
    if type(value) not in LIST_TYPES or not value:
        return None
    items = convert_to_list(value)
    if not set(map(type, items)).issubset(NUMBER_TYPES):
        return None
    return np.fromiter(items, np.float64, len(items))


@np.errstate(all="ignore")
def _cast_to_float32(matrix: Float64Array) -> PreparedVectors:
    float32_matrix = matrix.astype(np.float32)
    return float32_matrix, np.isfinite(np.abs(float32_matrix).max(axis=1))


@np.errstate(all="ignore")
def _normalize_rows(matrix: Float64Array) -> PreparedVectors:
    lengths = np.sqrt(np.square(matrix).sum(axis=1))
    return (matrix / lengths[:, np.newaxis]).astype(np.float32), (lengths > 0) & (lengths < np.inf)


def _score_cosine(matrix: Float32Array, vector: Float32Array) -> Float32Array:
    scores: Float32Array = np.maximum((1 + _sum_rows(matrix * vector)) / 2, 0)
    return scores


@np.errstate(over="ignore")
def _score_euclidean(matrix: Float32Array, vector: Float32Array) -> Float32Array:
    scores: Float32Array = np.reciprocal(1 + _sum_rows(np.square(matrix - vector)))
    return scores


def _sum_rows(products: Float32Array) -> Float32Array:
    """Sum each row of `products` in Neo4j's order: four lanes for long rows, then left to right."""
    row_count, width = products.shape
    if width > _MAX_SEQUENTIAL_WIDTH:
        lane_width = width - width % _LANE_COUNT
        lanes = np.einsum(
            "ijk->ik",
            products[:, :lane_width].reshape(row_count, lane_width // _LANE_COUNT, _LANE_COUNT),
        )
        products = np.hstack([lanes, products[:, lane_width:]])
    sums: Float32Array = products.cumsum(axis=1)[:, -1]
    return sums


SIMILARITY_MEASURES = {
    "cosine": SimilarityMeasure(_normalize_rows, _score_cosine),
    "euclidean": SimilarityMeasure(_cast_to_float32, _score_euclidean),
}
