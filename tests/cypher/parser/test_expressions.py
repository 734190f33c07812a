import math

import pytest

from boltproxy.cypher import ast
from boltproxy.cypher.parser import parse_statement
from boltproxy.values import types

A, B, X = ast.Variable("a"), ast.Variable("b"), ast.Variable("x")
ONE = ast.Literal(1)


def parse_expression(text):
    (item,) = parse_statement(f"RETURN {text}").body.parts[0].clauses[0].projection.items
    return item.expression


EQUIVALENT_EXPRESSIONS = {
    "logic": ("a OR b XOR c AND NOT d = e", "a OR (b XOR (c AND (NOT (d = e))))"),
    "arithmetic": ("a + b * c ^ d - e", "(a + (b * (c ^ d))) - e"),
    "power-binds-leftwards": ("a ^ b ^ c", "(a ^ b) ^ c"),
    "sign-before-power": ("-a ^ 2", "(-a) ^ 2"),
    "predicate-before-comparison": ("a = b + 1 IS NULL", "a = ((b + 1) IS NULL)"),
    "membership": ("a IN b || c = d", "(a IN (b || c)) = d"),
    "chained-comparison": ("a < b <= c", "a < b AND b <= c"),
    "label-test-binds-tightest": ("-a.k:L", "-((a.k):L)"),
    "is-label": ("a IS L|M", "a:L|M"),
    "label-operators": ("a:L|!M&N", "a:(L|((!M)&N))"),
    "minus-minus-is-no-arrow": ("(a)--(b + 2)", "a - (-(b + 2))"),
    "less-minus-is-no-arrow": ("(a)<-(b)", "a < (-b)"),
    "minus-list-is-no-arrow": ("(a)-[1][0]", "a - ([1][0])"),
    "list-of-memberships": ("[x IN a, b]", "[(x IN a), b]"),
    "last-bar-projects": ("[x IN a WHERE x:L|M | x]", "[x IN a WHERE (x:L|M) | x]"),
    "bar-after-type": ("[x IN a WHERE x :: INT | x]", "[x IN a WHERE (x :: INT) | x]"),
    "bar-in-projection": ("[x IN a WHERE x:L | x:M|N]", "[x IN a WHERE (x:L) | (x:M|N)]"),
    "bar-in-a-plain-list": ("[x IN a, b:L|M]", "[(x IN a), (b:L|M)]"),
    "bar-in-reduce": ("reduce(b = 1, x IN a:L | b)", "reduce(b = 1, x IN (a:L) | b)"),
    "map-projection-shorthand": ("a {.k, b}", "a {k: a.k, b: b}"),
    "trim-keywords": ("trim(LEADING 'x' FROM a)", "trim('LEADING', 'x', a)"),
    "trim-default-side": ("trim(FROM a)", "trim('BOTH', a)"),
    "trim-of-keywords": ("trim(from) + trim(both)", "trim(`from`) + trim(`both`)"),
    "all-arguments": ("count(ALL a)", "count(a)"),
    "short-subquery": ("EXISTS { (a), (b) WHERE x }", "EXISTS { MATCH (a), (b) WHERE x }"),
    "projection-of-count": ("count {.k, x}", "`count` {.k, x}"),
    "keywords-in-case": (
        "CASE when WHEN end THEN case END",
        "CASE `when` WHEN `end` THEN `case` END",
    ),
    "type-synonyms": ("a :: BOOL! ARRAY", "a IS TYPED LIST<BOOLEAN NOT NULL>"),
    "long-type-name": ("a :: TIMESTAMP WITH TIME ZONE", "a IS :: ZONED DATETIME"),
    "union-spellings": ("a :: ANY<INT | FLOAT>", "a :: INTEGER | FLOAT | INT"),
}


@pytest.mark.parametrize(
    ("text", "equivalent_text"), EQUIVALENT_EXPRESSIONS.values(), ids=EQUIVALENT_EXPRESSIONS
)
def test_equivalent_syntax_parses_to_equal_trees(text, equivalent_text):
    assert parse_expression(text) == parse_expression(equivalent_text)


EXPECTED_TREES = {
    "min-integer": ("-9223372036854775808", ast.Literal(-(2**63))),
    "hex": ("0x_fF", ast.Literal(255)),
    "octal": ("-0o17", ast.Literal(-15)),
    "underscores": ("1_000", ast.Literal(1000)),
    "exponent-makes-a-float": ("1e2", ast.Literal(100.0)),
    "negative-zero": ("-.0", ast.Literal(-0.0)),
    "infinity": ("Infinity", ast.Literal(math.inf)),
    "numbered-parameter": ("$0", ast.Parameter("0")),
    "flat-logic": ("a AND b AND x", ast.Logical("AND", (A, B, X))),
    "two-word-operator": ("a starts with b", ast.Binary("STARTS WITH", A, B)),
    "open-slice": ("a[..1]", ast.Slice(A, None, ONE)),
    "not-null": ("a IS NOT NULL", ast.IsNull(A, negated=True)),
    "normalized": ("a IS NOT NFKC NORMALIZED", ast.IsNormalized(A, "NFKC", negated=True)),
    "typed": ("a IS NOT :: INT | FLOAT", ast.IsTyped(A, types.NUMBER, negated=True)),
    "dynamic-label": ("a:$any(b)", ast.HasLabels(A, ast.DynamicLabel(B, any=True))),
    "count-star": ("COUNT( * )", ast.CountStar()),
    "dotted-call": (
        "my.Sum(DISTINCT a)",
        ast.FunctionCall(ast.Name("my.Sum"), (A,), distinct=True),
    ),
    "normal-form": (
        "normalize(a, nfd)",
        ast.FunctionCall(ast.Name("normalize"), (A, ast.Literal("NFD"))),
    ),
    "all-properties": ("a {.*}", ast.MapProjection(A, (), all_properties=True)),
    "bare-comprehension": ("[x IN a]", ast.ListComprehension(X, A, None, None)),
    "quantifier": ("NONE(x IN a WHERE b)", ast.Quantified("none", X, A, B)),
    "extended-case": (
        "CASE a WHEN 1, > b, IS NULL THEN x END",
        ast.Case(
            A,
            (
                ast.When(
                    ast.Logical(
                        "OR",
                        (
                            ast.Binary("=", ast.CaseSubject(), ONE),
                            ast.Binary(">", ast.CaseSubject(), B),
                            ast.IsNull(ast.CaseSubject()),
                        ),
                    ),
                    X,
                ),
            ),
            None,
        ),
    ),
}


@pytest.mark.parametrize(("text", "expected"), EXPECTED_TREES.values(), ids=EXPECTED_TREES)
def test_parses_expression(text, expected):
    assert parse_expression(text) == expected


@pytest.mark.parametrize(
    ("text", "node_class"),
    [
        ("(a)<-[:R]-()--(b)", ast.PatternPredicate),
        ("[p = (a)-->(b) WHERE b:L | p]", ast.PatternComprehension),
        ("[(a)-->(b)]", ast.ListLiteral),
        ("shortestPath((a)-[*]-(b))", ast.ShortestPathExpression),
        ("COLLECT { RETURN 1 UNION RETURN 2 }", ast.Subquery),
    ],
)
def test_parses_patterns_in_expressions(text, node_class):
    assert type(parse_expression(text)) is node_class


def test_span_includes_only_parentheses_of_operands():
    text = "RETURN ((a + 1) * b.k:L)"
    product = parse_statement(text).body.parts[0].clauses[0].projection.items[0].expression
    assert [text[slice(*node.span)] for node in ast.walk_tree(product)] == [
        *("(a + 1) * b.k:L", "a + 1", "a", "1"),
        *("b.k:L", "b.k", "b", "k", "L"),
    ]
