"""Test the result of `check_statement` for valid statements."""

import pytest

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import contains_aggregate
from boltproxy.cypher.parser import parse_statement

NORMAL_FORMS = {
    "star-is-sorted-and-comes-first": (
        "MATCH (b), (a), (C) RETURN *, 1 AS A",
        "MATCH (b), (a), (C) RETURN C, a, b, 1 AS A",
    ),
    "named-column-overrides-star": (
        "MATCH (a), (b) WITH *, 1 AS a FINISH",
        "MATCH (a), (b) WITH b, 1 AS a FINISH",
    ),
    "star-excludes-imports": (
        "MATCH (a) CALL (*) { MATCH (b) RETURN * } FINISH",
        "MATCH (a) CALL (a) { MATCH (b) RETURN b } FINISH",
    ),
    "importing-star": (
        "MATCH (a) CALL { WITH * SET a.x = 1 }",
        "MATCH (a) CALL { WITH a SET a.x = 1 }",
    ),
    "star-inside-a-starred-clause": (
        "MATCH (a) RETURN *, EXISTS { MATCH (b) RETURN * } AS e",
        "MATCH (a) RETURN a, EXISTS { MATCH (b) RETURN b } AS e",
    ),
    "standalone-call": (
        "CALL test.search($text)",
        "CALL test.search($text, {fields: ['title'], limit: null}) YIELD score, hits "
        "RETURN score, hits",
    ),
    "standalone-call-with-an-alias": (
        "USE neo4j CALL db.labels() YIELD label AS name",
        "USE neo4j CALL db.labels() YIELD label AS name RETURN name",
    ),
    "sort-key-is-spelled-as-its-column": (
        "MATCH (a) RETURN count(a) AS c ORDER BY COUNT(a) + 1",
        "MATCH (a) RETURN count(a) AS c ORDER BY count(a) + 1",
    ),
    "sort-key-whose-input-is-hidden-names-its-column": (
        "UNWIND [1] AS a RETURN -a AS a ORDER BY -a, -a + 0",
        "UNWIND [1] AS a RETURN -a AS a ORDER BY a, -a + 0",
    ),
    "grouping-key-is-spelled-as-its-column": (
        "MATCH (a) RETURN a.x, a['x'] + count(*) AS c",
        "MATCH (a) RETURN a.x, a.x + count(*) AS c",
    ),
    "foreach-creates-under-an-outer-name": (
        "MATCH (a) FOREACH (x IN [1] | SET a.x = 1 CREATE (a) SET a.y = 2)",
        "MATCH (a) FOREACH (x IN [1] | SET a.x = 1 CREATE (`a (in FOREACH)`) "
        "SET `a (in FOREACH)`.y = 2)",
    ),
}


@pytest.mark.parametrize(("query", "expected"), NORMAL_FORMS.values(), ids=NORMAL_FORMS)
def test_normalizes_statement(check_query, query, expected):
    assert check_query(query).statement == parse_statement(expected)


def test_void_procedure_gets_its_defaults_and_no_return(check_query):
    (part,) = check_query("CALL db.awaitIndexes").statement.body.parts
    assert part.clauses == (
        ast.CallProcedure(
            ast.Name("db.awaitIndexes"), (ast.OptionalParameter("timeOutSeconds", 300),), ()
        ),
    )


@pytest.mark.parametrize(
    ("query", "columns", "query_type", "writes"),
    [
        ("MATCH (a) RETURN a.x, a {.y}", ("a.x", "a"), "r", False),
        ("RETURN 1 AS b, 2 AS a UNION RETURN 1 AS a, 2 AS b", ("b", "a"), "r", False),
        ("MATCH (a) CALL (a) { SET a.x = 1 }", (), "w", True),
        ("CREATE (a) RETURN a", ("a",), "rw", True),
        ("CALL db.createLabel('A')", (), "w", True),
        ("CALL dbms.components()", ("name",), "s", False),
        ("CREATE INDEX FOR (n:A) ON (n.x)", (), "s", True),
    ],
)
def test_reports_columns_and_query_type(check_query, query, columns, query_type, writes):
    checked = check_query(query)
    assert (checked.columns, checked.query_type, checked.writes) == (columns, query_type, writes)


@pytest.mark.parametrize(
    ("query", "parameters"),
    [
        (
            "MATCH (:$($a) {k: $b}) WHERE EXISTS { ({k: $c}) } RETURN 1 ORDER BY $d LIMIT $e",
            "abcde",
        ),
        ("CALL { CREATE ($a) } IN $b CONCURRENT TRANSACTIONS OF $c ROWS", "abc"),
        ("CREATE INDEX $a FOR (n:A) ON (n.x) OPTIONS {indexConfig: $b}", "ab"),
        ("USE system SHOW DATABASE $a YIELD name WHERE name = $b", "ab"),
    ],
)
def test_collects_parameter_names(check_query, query, parameters):
    assert check_query(query).parameters == set(parameters)


def test_detects_in_transactions(check_query):
    assert check_query("CALL { CREATE () } IN TRANSACTIONS").in_transactions
    assert not check_query("CALL { CREATE () }").in_transactions


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + count(*)", True),
        ("[SUM(x)]", True),
        ("size(x)", False),
        ("COUNT { RETURN max(1) }", False),
    ],
)
def test_contains_aggregate(expression, expected):
    (clause,) = parse_statement(f"RETURN {expression}").body.parts[0].clauses
    assert contains_aggregate(clause.projection.items[0].expression) is expected
