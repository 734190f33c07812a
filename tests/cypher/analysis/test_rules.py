"""Neo4j 5.26 accepts and rejects the same queries, and reports each error at `§`."""

import pytest

from boltproxy.status import Status
from tests.cypher.analysis.rules import aggregation, clauses, patterns, scope, types

CASE_MODULES = (scope, clauses, aggregation, patterns, types)


@pytest.mark.parametrize(
    ("query", "error_class"),
    [
        pytest.param(query, error_class, id=name)
        for module in CASE_MODULES
        for error_class, cases in module.REJECTED.items()
        for name, query in cases.items()
    ],
)
def test_rejects_invalid_query(expect_analysis_error, query, error_class):
    error = expect_analysis_error(query)
    assert (type(error), error.status) == (error_class, Status.SYNTAX_ERROR)


@pytest.mark.parametrize(
    "query",
    [
        pytest.param(query, id=name)
        for module in CASE_MODULES
        for name, query in module.ACCEPTED.items()
    ],
)
def test_accepts_valid_query(check_query, query):
    assert bool(check_query(query).columns) == ("RETURN" in query)
