import pytest

from tests.procedures.search.samples import TEXT_INDEX, VECTOR_INDEX
from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary

CONFIG_QUERY = "SHOW INDEXES YIELD name, options WHERE name = $name RETURN options.indexConfig"
DEFAULTS = {
    "vector.hnsw.m": 16,
    "vector.hnsw.ef_construction": 100,
    "vector.quantization.enabled": True,
    "vector.similarity_function": "COSINE",
}
RANGE_INDEX = "CREATE INDEX FOR (n:A) ON n.k"
POINT_INDEX = "CREATE POINT INDEX FOR (n:A) ON n.k"
UNIQUE_CONSTRAINT = "CREATE CONSTRAINT FOR (n:A) REQUIRE n.k IS UNIQUE"

INVALID_OPTIONS = {
    "no-dimensions": (VECTOR_INDEX, "{`vector.dimensions`: 0}", "ExecutionFailed"),
    "too-many-dimensions": (VECTOR_INDEX, "{`vector.dimensions`: 4097}", "ExecutionFailed"),
    "float-dimensions": (VECTOR_INDEX, "{`vector.dimensions`: 3.0}", "InvalidArguments"),
    "unknown-function": (VECTOR_INDEX, "{`vector.similarity_function`: 'x'}", "ExecutionFailed"),
    "other-type's-setting": (TEXT_INDEX, "{`vector.dimensions`: 3}", "InvalidArguments"),
    "analyzer": (TEXT_INDEX, "{`fulltext.analyzer`: 'thai'}", "UnsupportedOperationError"),
    "no-map": (TEXT_INDEX, "1", "InvalidArguments"),
    "range-has-no-settings": (RANGE_INDEX, "{x: 1}", "InvalidArguments"),
    "constraint-has-no-settings": (UNIQUE_CONSTRAINT, "{x: 1}", "InvalidArguments"),
    "short-corner": (POINT_INDEX, "{`spatial.cartesian.min`: [1]}", "ExecutionFailed"),
    "unknown-option": (RANGE_INDEX, "{}, colour: 1", "SyntaxError"),
    "other-type's-provider": (RANGE_INDEX, "{}, indexProvider: 'text-2.0'", "InvalidArguments"),
    "failing-expression": (VECTOR_INDEX, "{`vector.dimensions`: 1 / size([])}", "ArithmeticError"),
}


@pytest.mark.parametrize(
    ("command", "config", "code"), INVALID_OPTIONS.values(), ids=INVALID_OPTIONS
)
def test_rejects_invalid_options(driver, command, config, code):
    with assert_raises_status(code):
        fetch_rows(driver, f"{command} OPTIONS {{indexConfig: {config}}}")


def test_options_are_evaluated_and_stored_with_defaults(driver):
    fetch_rows(
        driver,
        "CREATE VECTOR INDEX $name FOR (n:A) ON n.v OPTIONS {indexConfig: "
        "{`vector.dimensions`: toInteger($size), `vector.similarity_function`: $function}}",
        {"name": "v", "size": "3", "function": "euclidean"},
    )
    fetch_rows(driver, TEXT_INDEX)
    assert fetch_rows(driver, CONFIG_QUERY, {"name": "v"}) == [
        [DEFAULTS | {"vector.dimensions": 3, "vector.similarity_function": "EUCLIDEAN"}]
    ]
    assert fetch_rows(driver, CONFIG_QUERY, {"name": "text"}) == [
        [{"fulltext.analyzer": "standard-no-stop-words", "fulltext.eventually_consistent": False}]
    ]


def test_create_node_index_creates_index_and_rejects_duplicate(driver):
    create = "CALL db.index.vector.createNodeIndex('v', 'A', 'k', 3, 'cosine')"
    assert not fetch_summary(driver, create).counters.contains_updates
    assert fetch_rows(driver, CONFIG_QUERY, {"name": "v"}) == [
        [DEFAULTS | {"vector.dimensions": 3}]
    ]
    with assert_raises_status("ProcedureCallFailed", "EquivalentSchemaRuleAlreadyExistsException"):
        fetch_rows(driver, create)
