"""Test the suggestions and attributes of analysis errors."""

import pytest

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import errors
from boltproxy.errors import DiagnosticCode
from boltproxy.status import Status


@pytest.mark.parametrize(
    ("query", "code", "suggestion"),
    [
        pytest.param(
            "MATCH (movie) RETURN §moive", DiagnosticCode.UNBOUND_VARIABLE, "movie", id="variable"
        ),
        pytest.param(
            "RETURN §toUper('a')", DiagnosticCode.UNKNOWN_FUNCTION, "toUpper", id="function"
        ),
        pytest.param(
            "RETURN §distance(1, 2)", DiagnosticCode.UNKNOWN_FUNCTION, "point.distance", id="moved"
        ),
        pytest.param(
            "CALL §db.lables()", DiagnosticCode.UNKNOWN_PROCEDURE, "db.labels", id="procedure"
        ),
        pytest.param(
            "CALL §db.Labels()", DiagnosticCode.UNKNOWN_PROCEDURE, "db.labels", id="its-case"
        ),
        pytest.param(
            "CALL db.labels() YIELD §lable", DiagnosticCode.COMPILE_ERROR, "label", id="output"
        ),
    ],
)
def test_suggests_fix_for_misspelled_name(expect_analysis_error, query, code, suggestion):
    error = expect_analysis_error(query)
    assert (error.code, error.suggestions[0]) == (code, suggestion)
    assert suggestion in error.message


def test_unknown_procedure_in_a_query_has_its_own_status(expect_analysis_error):
    assert (
        expect_analysis_error("CALL §db.nothing() YIELD x RETURN x").status
        == Status.PROCEDURE_NOT_FOUND
    )


@pytest.mark.parametrize(
    ("query", "clause"),
    [
        pytest.param("MATCH (a), (b) WITH b WITH b AS c RETURN §a", "WITH b", id="with"),
        pytest.param("MATCH (a) CALL { SET §a.x = 1 }", "CALL { SET a.x = 1 }", id="call"),
    ],
)
def test_undefined_variable_records_hiding_clause(expect_analysis_error, query, clause):
    error = expect_analysis_error(query)
    start, end = error.hidden_by.span
    assert (error.name, query.replace("§", "")[start:end]) == ("a", clause)


@pytest.mark.parametrize(
    ("query", "error_class", "function"),
    [
        ("MATCH (a) RETURN size(§(a)-->())", errors.SizeOfPatternError, "size"),
        ("MATCH (a) RETURN count(§(a)-->())", errors.PatternAsValueError, "count"),
        ("MATCH (a) RETURN size((a)-->(§b))", errors.PatternIntroducesVariableError, "size"),
        ("MATCH (a) RETURN §exists(a.x)", errors.PropertyExistsSyntaxError, "exists"),
    ],
)
def test_removed_syntax_error_records_call(expect_analysis_error, query, error_class, function):
    error = expect_analysis_error(query)
    assert (type(error), error.call.name) == (error_class, ast.Name(function))


@pytest.mark.parametrize(
    ("query", "error_class"),
    [
        # Of two errors, the one that Neo4j detects in an earlier pass is reported.
        ("RETURN nothing(1), §x", errors.UndefinedVariableError),
        ("MATCH (a) RETURN nothing(1), §a.x + count(*)", errors.ImplicitGroupingKeyError),
        ("MATCH (a) RETURN a.x + count(*), §(a)-->()", errors.PatternAsValueError),
        # Neo4j detects these only during planning or execution, and reports no position.
        ("MATCH (a) CREATE (§a:L)-[:R]->()", errors.VariableConflictError),
        ("RETURN collect(§rand())", errors.InvalidAggregationError),
        ("MATCH (a) WHERE §count(*) > 1 RETURN a", errors.InvalidAggregationError),
    ],
)
def test_reports_deferred_errors_in_phase_order(expect_analysis_error, query, error_class):
    assert type(expect_analysis_error(query)) is error_class
