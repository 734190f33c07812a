"""Generate small graphs with many self-loops, parallel relationships and missing properties."""

import random
from typing import NamedTuple

from tests.generated.samples import SAMPLE_FAMILIES
from tests.generated.value_types import ANY, INTEGER, MIXED, STRING

LABELS = ("A", "B", "C")
TYPES = ("R", "S")
# Every entity also starts with a unique `id`, which queries use to sort entities.
KEYS = {"i": INTEGER, "s": STRING, "v": MIXED, "m": ANY}

INDEXES = [
    *(f"CREATE INDEX FOR (n:A) ON (n.{key})" for key in (*KEYS, "id")),
    *(f"CREATE INDEX FOR ()-[r:R]-() ON (r.{key})" for key in KEYS),
    "CREATE INDEX FOR (n:B) ON (n.i, n.m)",
    "CREATE INDEX FOR (n:B) ON (n.v, n.s, n.i)",
    "CREATE INDEX FOR (n:B) ON (n.m)",
    "CREATE INDEX FOR (n:C) ON (n.s, n.v)",
    "CREATE INDEX FOR ()-[r:S]-() ON (r.m, r.i)",
    "CREATE TEXT INDEX FOR (n:C) ON (n.v)",
    "CREATE POINT INDEX FOR (n:C) ON (n.m)",
]


class GeneratedGraph(NamedTuple):
    nodes: dict[int, str]  # patterns, by id
    relationships: list[tuple[int, str, int]]
    sample_pool: dict  # the sample values in use, by type

    @property
    def script(self):
        patterns = (
            f"(n{source})-{pattern}->(n{target})" for source, pattern, target in self.relationships
        )
        return "CREATE " + ",\n  ".join([*self.nodes.values(), *patterns])

    def iter_subgraphs(self):
        """Yield each graph with one node or one relationship removed."""
        for removed in self.nodes if len(self.nodes) > 1 else ():
            yield self._replace(
                nodes={id_: node for id_, node in self.nodes.items() if id_ != removed},
                relationships=[
                    relationship
                    for relationship in self.relationships
                    if removed not in relationship
                ],
            )
        for removed in self.relationships:
            yield self._replace(
                relationships=[
                    relationship for relationship in self.relationships if relationship != removed
                ]
            )


def generate_graph(seed):
    rng = random.Random(seed)
    sample_pool = {}
    for value_type, families in SAMPLE_FAMILIES.items():
        selected_families = rng.choices(families, k=3)
        sample_pool[value_type] = [rng.choice(rng.choice(selected_families)) for _ in range(5)]

    def generate_properties(id_):
        keys = (key for key in KEYS if rng.random() < 0.8)
        entries = (f"{key}: {rng.choice(sample_pool[KEYS[key]]).text}" for key in keys)
        return f"{{{', '.join([f'id: {id_}', *entries])}}}"

    def generate_labels():
        probabilities = zip(LABELS, (0.7, 0.5, 0.4), strict=True)
        return "".join(
            f":{label}" for label, probability in probabilities if rng.random() < probability
        )

    ids = range(rng.randint(4, 7))
    nodes = {id_: f"(n{id_}{generate_labels()} {generate_properties(id_)})" for id_ in ids}
    relationships = []
    for id_ in range(rng.randint(6, 8)):
        source, target = rng.choices(ids, k=2)
        if relationships and rng.random() < 0.15:
            source, _, target = relationships[-1]
        relationships.append((source, f"[:{rng.choice(TYPES)} {generate_properties(id_)}]", target))
    return GeneratedGraph(nodes, relationships, sample_pool)
