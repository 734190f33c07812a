"""Tests of full-text search. The expected scores come from Neo4j."""

import random

import pytest
from neo4j.exceptions import Neo4jError

from boltproxy.procedures.search import procedures
from boltproxy.procedures.search.index_lookup import fetch_hit_entities
from tests.procedures.search.samples import (
    TEXT_INDEX,
    TEXT_SEARCH,
    add_documents,
    search_text,
    with_config,
)
from tests.support.driver_helpers import assert_raises_status, fetch_rows

DOCUMENTS = [
    {"a": "red fox", "b": "dog"},
    {"a": "red red dog jumps"},
    {"a": ["quick fox", "lazy dog"], "b": ""},
    {"b": "Fox"},
    {"a": "!!"},
    {"a": 1},
    {"a": [0.5] * 64},
]
FOX_SCORES = {3: 0.31507, 0: 0.25544, 2: 0.19748}
RED_OR_FOX_SCORES = {0: 0.51087, 3: 0.31507, 1: 0.27811, 2: 0.19748}
SCORE_CASES = {
    "term": ("fox", FOX_SCORES),
    "escaped-capitals": (r"F\OX", FOX_SCORES),
    "field": ("a:fox", {0: 0.25544, 2: 0.19748}),
    "unknown-field": ("c:fox", {}),
    "lone-star": ("*", {0: 2, 1: 1, 2: 1, 3: 1}),
    "everything": ("*:*", dict.fromkeys(range(5), 1)),
    "prefix": ("FO*", {0: 1, 2: 1, 3: 1}),
    "wildcards": ("*u?p*", {1: 1}),
    "regular-expression": ("/f[m-p].+/", {0: 1, 2: 1, 3: 1}),
    "range": ("[dog TO fox]", {0: 2, 1: 1, 2: 1, 3: 1}),
    "open-range": ("a:{red TO *]", {}),
    "fuzzy": ("fax~1", {3: 0.21004, 0: 0.17029, 2: 0.13165}),
    "fuzzy-finds-several-terms": ("fox~", {0: 0.36046, 3: 0.31507, 2: 0.26331, 1: 0.06583}),
    "boost": ("a:(red dog)^3", {1: 1.42677, 0: 0.76631, 2: 0.59244}),
    "one-word-two-terms": ("red-fox", RED_OR_FOX_SCORES),
    "spaced-minus-is-no-operator": ("red - fox", RED_OR_FOX_SCORES),
    "phrase-spans-a-list": ('"fox lazy"', {2: 0.60959}),
    "phrase-spans-no-documents": ('"jumps quick"', {}),
    "sloppy-phrase": ('"fox red"~2', {0: 0.26705}),
    "exclusion": ("dog -fox", {1: 0.19748}),
    "exclusion-alone": ("NOT fox", {}),
    "or-loosens-nothing": ("red AND fox OR dog", {0: 0.82594}),
    "and-binds-its-neighbours": ("red OR fox AND dog", {0: 0.82594, 2: 0.39496}),
    "no-terms": (r"\!\!", {}),
}
PARSE_EXCEPTION = "org.apache.lucene.queryparser.classic.ParseException"
INVALID_QUERIES = {
    **dict.fromkeys(
        ["", "fox AND", "(fox", "()", "[a b]", "a^", "a~1.5", "(" * 5000], PARSE_EXCEPTION
    ),
    **dict.fromkeys(["fox/", '"fox', "fox\\"], "TokenMgrError"),
    "/(a{999}){999}/": "repetition counts in",
    "/(/": "not a valid regular expression",
}


@pytest.fixture
def indexed_driver(driver):
    fetch_rows(driver, TEXT_INDEX)
    add_documents(driver, DOCUMENTS)
    return driver


@pytest.mark.parametrize(("text", "expected"), SCORE_CASES.values(), ids=SCORE_CASES)
def test_scores_match_neo4j(indexed_driver, text, expected):
    scores = search_text(indexed_driver, text)
    assert scores == pytest.approx(expected, abs=1e-5)
    assert list(scores) == list(expected)


def test_rejects_invalid_queries_with_specific_messages(indexed_driver):
    for text, message in INVALID_QUERIES.items():
        with assert_raises_status("ProcedureCallFailed", message):
            search_text(indexed_driver, text)
    with assert_raises_status("ProcedureCallFailed", "cannot be negative"):
        search_text(indexed_driver, "fox", limit=-1)
    with assert_raises_status("ProcedureCallFailed", "Did you mean `text`?"):
        fetch_rows(indexed_driver, "CALL db.index.fulltext.queryNodes('txet', 'fox')")
    with assert_raises_status("ProcedureCallFailed", "is an index on NODE"):
        fetch_rows(indexed_driver, "CALL db.index.fulltext.queryRelationships('text', 'fox')")


def test_random_query_succeeds_or_raises_client_error(indexed_driver):
    rng = random.Random(2)
    fragments = [*' +-!():^[]"{}~*?\\/.1é\0', "fox", "red", " AND ", " TO ", "a:"]
    for _ in range(200):
        try:
            assert set(search_text(indexed_driver, "".join(rng.choices(fragments, k=4)))) <= set(
                range(5)
            )
        except Neo4jError as error:
            assert error.classification == "ClientError", error.message


def test_applies_skip_limit_and_analyzer_options(indexed_driver):
    assert list(search_text(indexed_driver, "fox", skip=1, limit=1)) == [0]
    assert search_text(indexed_driver, "fox", limit=0) == search_text(indexed_driver, "foxes") == {}
    assert search_text(indexed_driver, "foxes", analyzer="english") == search_text(
        indexed_driver, "fox"
    )


def test_searches_multiple_relationship_types_with_cjk_analyzer(driver):
    index = "CREATE FULLTEXT INDEX facts FOR ()-[r:A|B]-() ON EACH [r.fact]"
    fetch_rows(driver, *with_config(index, fulltext__analyzer="cjk"))
    fetch_rows(driver, "UNWIND ['A', 'B', 'C'] AS t CREATE ()-[:$(t) {fact: '北京大学'}]->()")
    query = "CALL db.index.fulltext.queryRelationships('facts', '大学') YIELD relationship AS r"
    assert fetch_rows(driver, f"{query} RETURN type(r) ORDER BY type(r)") == [["A"], ["B"]]


@pytest.fixture
def fetched_pages(monkeypatch):
    """The list of entities returned by each fetch."""
    pages = []

    async def record_fetch(*arguments):
        entities = await fetch_hit_entities(*arguments)
        pages.append(list(entities.values()))
        return entities

    monkeypatch.setattr(procedures, "fetch_hit_entities", record_fetch)
    return pages


def test_hits_are_fetched_lazily_up_to_limit(driver, fetched_pages):
    fetch_rows(driver, TEXT_INDEX)
    add_documents(driver, [{"a": "fox " * (1 + i // 100)} for i in range(700)])
    page_sizes_by_suffix = {
        "RETURN node.i": [128, 512, 60],
        "RETURN node.i LIMIT 5": [100],
        "RETURN node.i ORDER BY score DESC LIMIT 5": [100],
        "RETURN node.i ORDER BY score DESC, node.i DESC LIMIT 100": [100],
        "RETURN node.i ORDER BY score DESC, node.i DESC SKIP 99 LIMIT 2": [128, 72],
        "WHERE node.i % 2 = 0 RETURN node.i ORDER BY score DESC, node.i DESC LIMIT 5": [128],
        "WHERE node.i % 2 = 0 RETURN node.i ORDER BY score DESC, -node.i LIMIT 51": [128, 512],
        "RETURN node.i ORDER BY score, node.i DESC LIMIT 5": [128, 512, 60],
        "WITH node, score ORDER BY node.i RETURN node.i LIMIT 5": [128, 512, 60],
    }
    for query_suffix, pages in page_sizes_by_suffix.items():
        parameters = {"text": "fox", "options": {}}
        expected = fetch_rows(
            driver, f"{TEXT_SEARCH} UNWIND [1] AS _ WITH * {query_suffix}", parameters
        )
        fetched_pages.clear()
        assert fetch_rows(driver, f"{TEXT_SEARCH} {query_suffix}", parameters) == expected, (
            query_suffix
        )
        assert list(map(len, fetched_pages)) == pages, query_suffix


def test_subquery_limit_bounds_each_call(driver, fetched_pages):
    fetch_rows(driver, TEXT_INDEX)
    add_documents(driver, [{"a": "fox " * i + "dog " * (9 - i)} for i in range(10)])
    call = TEXT_SEARCH.replace("$text, $options", "text, {skip: 1}")
    query = f"UNWIND ['fox', 'dog'] AS text CALL (text) {{ {call} RETURN node LIMIT 2 }}"
    assert fetch_rows(driver, f"{query} RETURN node.i") == [[8], [7], [1], [2]]
    assert list(map(len, fetched_pages)) == [4]


def test_fetches_only_required_properties(driver, fetched_pages):
    fetch_rows(driver, TEXT_INDEX)
    vector = [0.5] * 64
    add_documents(driver, [{"a": "fox", "v": vector}])
    cases = [
        ("RETURN count(node)", 1, ""),
        ("RETURN node.v", vector, "v"),
        ("RETURN node {.a}", {"a": "fox"}, "a"),
        ("RETURN node {.*, v: null}", {"i": 0, "a": "fox", "v": None}, "ai"),
        ("RETURN node {.*, v: size(node.v), a: 1}", {"i": 0, "a": 1, "v": 64}, "iv"),
        ("RETURN [node {.*, v: 1}.a, node {.*, a: 1}.v]", ["fox", vector], "aiv"),
        ("RETURN [node {.*, v: 1}.v, properties(node).v]", [1, vector], "aiv"),
        ("SET node.i = 0 RETURN node.a", "fox", "aiv"),
    ]
    for query_suffix, expected, keys in cases:
        assert fetch_rows(
            driver, f"{TEXT_SEARCH} {query_suffix}", {"text": "fox", "options": {}}
        ) == [[expected]], query_suffix
        assert fetched_pages.pop()[0].properties.keys() == set(keys), query_suffix
