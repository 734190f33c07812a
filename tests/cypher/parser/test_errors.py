"""Test parse errors. In each query, ▶ marks the expected error position."""

import pytest

from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import parse_statement


def expect_error_at_marker(marked_query):
    with pytest.raises(ParseError) as exception_info:
        parse_statement(marked_query.replace("▶", ""))
    assert exception_info.value.span.start == marked_query.index("▶")
    return exception_info.value


MESSAGES = {
    "empty": ("▶", "Invalid input '': expected 'MATCH'"),
    "open-node": ("MATCH (n:L ▶RETURN n", "Invalid input 'RETURN': expected ')', 'WHERE' or '{'"),
    "name-for-a-pattern": ("MATCH n▶:L", "expected a graph pattern"),
    "yield-limit": ("SHOW INDEXES YIELD * LIMIT ▶$n", "integer literal"),
    "trailing-comma": ("RETURN [1,▶]", "expected an expression"),
    "longest-alternative": ("RETURN CASE WHEN a THEN 1 ▶AS x", "'ELSE' or 'END'"),
    "lone-node-is-no-expression": ("RETURN size((:L)▶)", "expected '-'"),
    "predicates-do-not-chain": ("RETURN a IS NULL ▶IS NULL", "Invalid input 'IS'"),
    "two-statements": ("RETURN 1; ▶RETURN 2;", "one statement per query but got: 2"),
    "integer-range": ("RETURN ▶9223372036854775808", "integer is too large"),
    "hex-range": ("RETURN ▶-0x8000000000000001", "integer is too large"),
    "thousands-of-digits": ("RETURN ▶" + "9" * 5000, "integer is too large"),
    "float-range": ("RETURN ▶1e999", "floating point number is too large"),
    "letters-in-number": ("RETURN ▶12ab", "invalid literal number"),
    "mixed-unions": ("FINISH UNION FINISH ▶UNION ALL FINISH", "UNION and UNION ALL"),
    "mixed-nullability": ("RETURN a :: ▶INT | FLOAT!", "must be nullable"),
    "quantifier-without-where": ("RETURN ▶all(x IN a)", "requires a WHERE"),
    "repeated-option": ("CALL { FINISH } IN TRANSACTIONS OF 1 ROW ▶OF 2 ROWS", "Duplicated"),
    "wide-terminator": ("LOAD CSV FROM a AS b FIELDTERMINATOR ▶'ab'", "one character"),
    "insert-with-colons": ("INSERT (:▶L:M)", "INSERT accepts only"),
    "group-by": ("RETURN a, count(*) ▶GROUP BY a", "no GROUP BY"),
    "quoted-key": ("RETURN {▶'a': 1}", "without quotes"),
    "composite-text-index": ("CREATE TEXT INDEX FOR (n:L) ON (n.a, n.▶b)", "single property"),
    "key-of-other-entity": ("CREATE CONSTRAINT FOR (▶n:L) REQUIRE n.a IS REL KEY", "node patterns"),
}


@pytest.mark.parametrize(("marked_query", "message"), MESSAGES.values(), ids=MESSAGES)
def test_reports_error_message(marked_query, message):
    assert message in expect_error_at_marker(marked_query).message


@pytest.mark.parametrize(
    ("marked_query", "suggestion"),
    [
        ("▶MACTH (n) RETURN n", "MATCH"),
        ("MATCH (n) ▶retrun n", "RETURN"),
        ("MATCH (n) ▶WHER n.a RETURN n", "WHERE"),
        ("RETURN a ▶ODER BY a", "ORDER BY"),
        ("RETURN DISTNCT ▶a", "DISTINCT"),
        ("RETURN a :: ▶INTEGR", "INTEGER"),
        ("SHOW ▶INDEXS", "INDEXES"),
        ("WITH count(*) AS c ▶HAVING c > 1", "WITH ... WHERE"),
        ("RETURN a ▶!= b", "<>"),
        ("RETURN a =▶= b", "="),
        ("RETURN a ▶NOT IN b", "NOT x IN list"),
        ("RETURN a ▶LIKE 'b%'", "CONTAINS"),
        ("RETURN {a▶}", "$name"),
        ("RETURN extract(x IN a ▶| x)", "[x IN list WHERE ... | ...]"),
        ("RETURN ▶017", "0o17"),
        ("MATCH (a)-▶>(b)", "-->"),
        ("MATCH (a:$▶label)", "$($name)"),
        ("MATCH (a:L▶:M|N)", "&"),
        ("MATCH (a:L▶|:M)", "|"),
        ("MATCH ()-[r:R▶|:S]-()", "|"),
        ("CREATE INDEX ▶ON :L(a)", "CREATE INDEX FOR (n:Label) ON (n.key)"),
        ("CREATE INDEX FOR (n:L) ON (▶m.a)", "n"),
        ("DROP INDEX ▶ON :L(a)", "DROP INDEX name"),
        (
            "CREATE CONSTRAINT ▶ON (n:L) ASSERT n.a IS UNIQUE",
            "CREATE CONSTRAINT FOR (n:Label) REQUIRE n.key IS UNIQUE",
        ),
    ],
)
def test_suggests_fix(marked_query, suggestion):
    assert expect_error_at_marker(marked_query).suggestions == (suggestion,)


@pytest.mark.parametrize(
    "marked_query",
    [
        pytest.param("MATCH ()-[:R|S $map▶) RETURN 1", id="no-later-parenthesis"),
        pytest.param("MATCH ()-[:R|S {k: $k}]-(▶", id="an-unclosed-one"),
    ],
)
def test_parameter_after_type_disjunction_is_not_dynamic_label(marked_query):
    assert expect_error_at_marker(marked_query).message.startswith("Invalid input")
