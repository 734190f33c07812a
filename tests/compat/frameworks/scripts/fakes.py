"""Sample facts, with deterministic fakes of an embedding model and an entity extractor."""

import math
import random
import re
from typing import NamedTuple

DIMENSIONS = 256
CANDIDATE_COUNT = 20  # exceeds the item count, as Neo4j's HNSW can miss the nearest for a small k


class Fact(NamedTuple):
    source: str
    type: str
    target: str
    text: str


ENTITY_TYPES = {
    "Marie Curie": "Person",
    "Pierre Curie": "Person",
    "Lise Meitner": "Person",
    "Sorbonne": "Organization",
    "Paris": "Location",
    "Vienna": "Location",
}
FACTS = [
    Fact("Marie Curie", "TAUGHT_AT", "Sorbonne", "Marie Curie taught physics at the Sorbonne."),
    Fact("Pierre Curie", "MARRIED", "Marie Curie", "Pierre Curie married Marie Curie in 1895."),
    Fact("Sorbonne", "LOCATED_IN", "Paris", "The Sorbonne is an old university of central Paris."),
    Fact("Pierre Curie", "BORN_IN", "Paris", "Pierre Curie was born in Paris, a doctor's son."),
    Fact("Lise Meitner", "BORN_IN", "Vienna", "Lise Meitner, born in Vienna, explained fission."),
]
QUESTION = "Where has Marie Curie taught physics?"


def embed_text(text):
    """Return the normalized sum of a seeded random vector per word of `text`.

    Texts that share words are therefore similar.
    """
    word_generators = [random.Random(word) for word in re.findall(r"\w+", text.lower()) or [""]]
    components = [sum(word.gauss() for word in word_generators) for _ in range(DIMENSIONS)]
    norm = math.hypot(*components)
    return [component / norm for component in components]


def find_facts(text):
    return [fact for fact in FACTS if fact.text in text]


def find_entity_names(text):
    return [name for name in ENTITY_TYPES if name in text]
