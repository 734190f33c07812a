"""The dot product prefilter never eliminates a nearest vector."""

import msgspec
import numpy as np
import pytest

from boltproxy.cache.search.snapshots import IndexSegment
from boltproxy.cache.search.vectors import NearestNeighborScan, VectorSegmentContent
from boltproxy.cypher.functions.similarity import SIMILARITY_MEASURES

# The magnitude of the center, and of each vector's distance from it.
SPREADS = {
    "scattered": (0, 1),
    "nearly-equal": (1, 1e-4),
    "far-from-the-origin": (1e6, 1),
    "too-small-to-change-a-score": (0, 1e-5),
    "squares-underflow": (0, 1e-30),
    "squares-overflow": (0, 1e19),
}


@pytest.mark.parametrize("dimension", [3, 384])
@pytest.mark.parametrize("measure", SIMILARITY_MEASURES.values(), ids=SIMILARITY_MEASURES)
@pytest.mark.parametrize(("center", "spread"), SPREADS.values(), ids=SPREADS)
def test_nearest_vectors_have_highest_scores(measure, dimension, center, spread):
    random = np.random.default_rng(dimension)
    samples = center * random.normal(size=dimension) + spread * random.normal(size=(121, dimension))
    *stored, query = samples.tolist()
    ids, live = np.arange(120), random.random(120) < 0.8
    cells = list(map(msgspec.json.encode, stored))
    segments = [
        IndexSegment(
            segment_ids,
            segment_ids,
            live[segment_ids],
            VectorSegmentContent(measure, [[cells[i] for i in segment_ids]]),
        )
        for segment_ids in np.split(ids, [5, 80])
    ]
    query = measure.prepare_vector(query)
    scores = measure.score_vectors(list(map(measure.prepare_vector, stored)), query)
    expected = sorted(ids[live].tolist(), key=lambda id_: -scores[id_])
    scan = NearestNeighborScan(measure, query, segments)
    for count in 1, 10, 110, 200:
        top_ids = expected[:count]
        assert scan.find_nearest_vectors(count, newest_first=False) == (
            top_ids,
            [scores[i] for i in top_ids],
        )
