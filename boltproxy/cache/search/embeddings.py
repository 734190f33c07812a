"""Cache prepared embeddings by the digest in their marker.

The digest is of the content and is read from the user's own view of the row, so a cached vector is
never stale and never discloses hidden data.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boltproxy.cypher.functions.similarity import Float32Array

# Nothing invalidates the vector of an overwritten embedding, so these must not fill the budget.
_MAX_BUDGET_RATIO = 1 / 4
_OVERHEAD_BYTES = 400  # per vector: its digest, its array objects and its dictionary slot


@dataclass(slots=True)
class EmbeddingEntry:
    """The vectors prepared for one similarity function, by digest.

    They are one cache entry, because a scan would spend much of its time on per-vector recency.
    """

    budget_bytes: int
    vectors: dict[str, Float32Array] = field(default_factory=dict)
    nbytes: int = 0

    def add_vector(self, digest: str, vector: Float32Array) -> None:
        if self.nbytes > self.budget_bytes * _MAX_BUDGET_RATIO:
            self.vectors, self.nbytes = {}, 0
        if self.vectors.setdefault(digest, vector) is vector:
            self.nbytes += vector.nbytes + _OVERHEAD_BYTES
