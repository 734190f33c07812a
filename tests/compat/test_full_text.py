"""Compare full-text rankings with Neo4j's, on real questions and seeded random queries."""

import json
import random
import re
from itertools import cycle
from statistics import mean

import pytest

from tests.procedures.search.samples import (
    TEXT_INDEX,
    TEXT_SEARCH,
    add_documents,
    search_text,
    with_config,
)
from tests.support.driver_helpers import fetch_rows

pytestmark = pytest.mark.compat

QUERY_TEMPLATES = [
    "{0} {1} {2} {3} {4}",
    "{0} AND {2} OR {4}",
    "+{1} -{3} {4}^2.5",
    '"{1} {2}"',
    '"{2} {0} {3}"~4',
    "a:({0} {1}) b:{2}",
    "{1:.3}* {3}",
    "{0:.1}?*e {2}",
    "{2}x~1 {0}~",
    "{3} AND a:[{0} TO {1}]",
]


@pytest.fixture(scope="module")
def documents(data_dir):
    with (data_dir / "text2cypher" / "questions.jsonl").open() as lines:
        entries = {entry["question"]: entry["cypher"] for entry in map(json.loads, lines)}
    return [{"a": a, "b": b.splitlines()} for a, b in list(entries.items())[::2]]


def generate_queries(documents):
    rng = random.Random(6)
    questions = (re.findall("[A-Za-z]+", document["a"].lower()) for document in documents)
    sampled_questions = rng.sample([words for words in questions if len(words) > 5], 300)
    for words, template in zip(sampled_questions, cycle(QUERY_TEMPLATES)):
        yield template.format(*words[rng.randrange(len(words) - 4) :])


def compute_overlap(proxy_driver, reference_driver, text):
    """Return the fraction of the proxy's top 10 that Neo4j scores at least as high as its 10th."""
    actual_hits, expected_hits = (
        search_text(driver, text, limit=10) for driver in (proxy_driver, reference_driver)
    )
    if not expected_hits:
        return 0.0 if actual_hits else None
    parameters = {"text": text, "options": {}, "first": list(actual_hits)}
    scores = fetch_rows(
        reference_driver, f"{TEXT_SEARCH} WHERE node.i IN $first RETURN score", parameters
    )
    return sum(score >= min(expected_hits.values()) * (1 - 1e-6) for (score,) in scores) / len(
        expected_hits
    )


@pytest.mark.parametrize("analyzer", ["standard-no-stop-words", "english", "cjk", "whitespace"])
def test_top_ten_overlap(server, reference, documents, analyzer):
    with server.create_driver() as proxy_driver, reference.create_driver() as reference_driver:
        try:
            for driver in proxy_driver, reference_driver:
                add_documents(driver, documents)
                fetch_rows(driver, *with_config(TEXT_INDEX, fulltext__analyzer=analyzer))
            fetch_rows(reference_driver, "CALL db.awaitIndexes()")
            overlaps = [
                compute_overlap(proxy_driver, reference_driver, text)
                for text in generate_queries(documents)
            ]
        finally:
            fetch_rows(reference_driver, "DROP INDEX text IF EXISTS")
            fetch_rows(reference_driver, "MATCH (n:Doc) DELETE n")
    defined_overlaps = [overlap for overlap in overlaps if overlap is not None]
    print(
        f"{analyzer}: top-10 overlap {mean(defined_overlaps):.4f} on {len(defined_overlaps)} "
        "queries with hits"
    )
    assert len(defined_overlaps) > len(overlaps) / 2
    assert mean(defined_overlaps) >= 0.98
