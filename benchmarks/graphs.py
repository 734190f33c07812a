"""Seeded data: a uniform or skewed social graph, and documents with text and embeddings."""

from functools import cached_property
from itertools import product

import numpy as np

from tests.support import bolt

DIMENSIONS = 384
CITY_COUNT = 200
_SKEW = 0.8  # the person of rank r has a share of the relationships proportional to r ** -_SKEW
_TOPIC_COUNT = 100
_WORDS = [
    "".join(letters) for letters in product("bdfgklmprt", "aeiou", "bdklmnprvz", "aiou", "kmnprt")
]


class SocialGraph:
    """50,000 people and 1,000,000 KNOWS at scale 1, with no loops and no repeated pairs."""

    def __init__(self, scale, seed, *, skewed):
        self.person_count = max(200, round(50_000 * scale))
        self._seed = seed
        self._skewed = skewed

    def sample_person_id(self, rng):
        return rng.randrange(self.person_count)

    def generate_pairs(self):
        rng = np.random.default_rng([self._seed, 1])
        pair_count = self.person_count * 20
        probabilities = rng.permutation(
            _compute_zipf_probabilities(self.person_count, _SKEW if self._skewed else 0)
        )
        pair_codes = np.empty(0, int)
        while len(pair_codes) < pair_count:
            sources, targets = rng.choice(self.person_count, (2, pair_count), p=probabilities)
            pair_codes = np.union1d(
                pair_codes, (sources * self.person_count + targets)[sources != targets]
            )
        return np.column_stack(
            np.divmod(rng.permutation(pair_codes)[:pair_count], self.person_count)
        )

    def build_statements(self):
        rng = np.random.default_rng([self._seed, 2])
        attributes = rng.integers(
            (18, 0, 0), (90, CITY_COUNT, 10**6), (self.person_count, 3)
        ).tolist()
        people = [
            {"id": id_, "name": f"Person {id_}", "age": age, "city": f"City {city}", "score": score}
            for id_, (age, city, score) in enumerate(attributes)
        ]
        pairs = self.generate_pairs()
        knows = np.column_stack((pairs, rng.integers(1990, 2026, len(pairs))))
        return [
            _encode_query("CREATE CONSTRAINT person_id FOR (p:Person) REQUIRE p.id IS UNIQUE"),
            _encode_query("CREATE INDEX person_name FOR (p:Person) ON (p.name)"),
            *_encode_batches("CREATE (p:Person) SET p = row", people, 10_000),
            *_encode_batches(
                "MATCH (a:Person {id: row[0]}) MATCH (b:Person {id: row[1]}) "
                "CREATE (a)-[:KNOWS {since: row[2]}]->(b)",
                knows.tolist(),
                10_000,
            ),
        ]


class DocumentCorpus:
    """10,000 documents at scale 1. Embeddings cluster by topic, and words follow Zipf's law."""

    def __init__(self, scale, seed):
        self._count = max(200, round(10_000 * scale))
        self._seed = seed
        self._topic_centroids = np.random.default_rng([seed, 3]).normal(
            size=(_TOPIC_COUNT, DIMENSIONS)
        )

    def generate_embeddings(self, seed, count):
        rng = np.random.default_rng(seed)
        vectors = rng.choice(self._topic_centroids, count) + rng.normal(size=(count, DIMENSIONS))
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    def sample_query_vector(self, rng):
        return self.generate_embeddings(rng.getrandbits(64), 1)[0].tolist()

    def sample_keywords(self, rng):
        return " ".join(rng.sample(_WORDS[20:2000], 3))

    def find_nearest(self, vector, count):
        return set(np.argsort(self._vectors @ vector)[-count:].tolist())

    @cached_property
    def _vectors(self):
        return self.generate_embeddings([self._seed, 4], self._count)

    def build_statements(self):
        rng = np.random.default_rng([self._seed, 5])
        words = rng.choice(
            _WORDS, (self._count, 120), p=_compute_zipf_probabilities(len(_WORDS), 1)
        ).tolist()
        lengths = rng.integers(30, 120, self._count)
        rows = [
            {"id": id_, "text": " ".join(words[id_][: lengths[id_]]), "embedding": vector}
            for id_, vector in enumerate(self._vectors.tolist())
        ]
        return [
            _encode_query("CREATE CONSTRAINT document_id FOR (d:Document) REQUIRE d.id IS UNIQUE"),
            *_encode_batches("CREATE (d:Document) SET d = row", rows, 1000),
        ]


def _compute_zipf_probabilities(count, exponent):
    weights = np.arange(1.0, count + 1) ** -exponent
    return weights / weights.sum()


def _encode_query(query, **parameters):
    """Encode `query` as RUN and PULL messages, once for all three servers."""
    return bolt.encode_messages(("RUN", query, parameters, {}), ("PULL", {"n": -1}))


def _encode_batches(clauses, rows, batch_size):
    for start in range(0, len(rows), batch_size):
        yield _encode_query(f"UNWIND $rows AS row {clauses}", rows=rows[start : start + batch_size])
