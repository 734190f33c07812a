"""Parsing any text terminates, with a tree of bounded depth or a `StatusError`."""

import json
import random

import pytest

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError, tokenize_query
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import StatusError

NESTING_TEMPLATES = {
    "parentheses": ("RETURN ", "(", "1", ")"),
    "lists": ("RETURN ", "[", "1", "]"),
    "maps": ("RETURN ", "{a: ", "1", "}"),
    "not": ("RETURN ", "NOT ", "a", ""),
    "labels": ("RETURN a:", "!(", "L", ")"),
    "types": ("RETURN a :: ", "LIST<", "INT", ">"),
    "type-suffixes": ("RETURN a :: ", "", "INT", " LIST"),
    "groups": ("MATCH ", "(", "()", ")"),
    "subqueries": ("", "CALL { ", "FINISH", " }"),
    "foreach": ("", "FOREACH (a IN b | ", "CREATE ()", ")"),
    # Each level of these makes the parser backtrack.
    "not-a-comprehension": ("RETURN ", "[x IN ", "a", ", 1]"),
    "not-a-pattern": ("RETURN ", "(a {k: ", "1", "})--1"),
    "not-a-pattern-comprehension": ("RETURN ", "[(a {k: ", "1", "})-->()]"),
    "not-a-trim-from": ("RETURN ", "trim(", "a", ")"),
}


def build_nested_query(name, depth):
    prefix, opening, innermost, closing = NESTING_TEMPLATES[name]
    return prefix + opening * depth + innermost + closing * depth


@pytest.mark.parametrize("name", NESTING_TEMPLATES)
def test_parses_moderate_nesting(name):
    text = build_nested_query(name, 40)
    assert parse_statement(text).span == (0, len(text))


@pytest.mark.parametrize("name", NESTING_TEMPLATES)
def test_rejects_deep_nesting(name):
    with pytest.raises(ParseError, match="levels deep"):
        parse_statement(build_nested_query(name, 400))


@pytest.mark.parametrize("operation", [" + 1", ".k", "[0]"])
def test_accepts_1000_chained_operators_and_rejects_2000(operation):
    assert len(list(ast.walk_tree(parse_statement("RETURN a" + operation * 1000)))) > 2000
    with pytest.raises(ParseError, match="operators deep"):
        parse_statement("RETURN a" + operation * 2000)


def test_flat_sequences_have_no_depth_limit():
    text = "CREATE () " * 2000 + "RETURN " + " OR ".join(["a.k = 1"] * 2000)
    *create_clauses, return_clause = parse_statement(text).body.parts[0].clauses
    assert len(create_clauses) == len(return_clause.projection.items[0].expression.operands) == 2000


def test_rejects_exponential_growth_of_chained_comparisons():
    with pytest.raises(ParseError, match="chained comparisons"):
        parse_statement("RETURN " + "1 < (" * 40 + "1" + ") < 1" * 40)


def test_mutated_queries_raise_only_status_errors():
    seeds = [
        "MATCH p = ANY 2 (a:L&!M {k: $p})-[r:R|S*1..2 WHERE r.k]->((b)--+(c)){1,2} RETURN p",
        "CALL (a) { UNWIND [x IN a WHERE x:$(b)|L | x[1..]] AS y SET y += {} } IN TRANSACTIONS",
        "RETURN CASE a WHEN > 1, IS TYPED LIST<INT!> THEN trim(BOTH b FROM c) END, a {.*} LIMIT 1",
        "WITH reduce(a = 0, b IN [(c)<--() | 1] | a) AS d WHERE EXISTS { (e) } MERGE (f) FINISH;",
        "CREATE CONSTRAINT c IF NOT EXISTS FOR ()-[r:R]-() REQUIRE (r.a) IS :: DATE OPTIONS {}",
        "CYPHER 5 runtime=slotted USE a SHOW ALL INDEXES YIELD a AS b WHERE b RETURN count(*)",
    ]
    queries = [[seed[slice(*token.span)] for token in tokenize_query(seed)] for seed in seeds]
    vocabulary = [word for query in queries for word in query]
    generator = random.Random(1)
    for _ in range(3000):
        words = generator.choice(queries).copy()
        start = generator.randrange(len(words))
        end = start + generator.choice([0, 1, 2, len(words)])
        words[start:end] = generator.choices(vocabulary, k=generator.randrange(3))
        text = " ".join(words)
        try:
            spans = [node.span for node in ast.walk_tree(parse_statement(text))]
        except StatusError as error:
            spans = [error.span] if error.span else []
        assert all(0 <= start <= end <= len(text) for start, end in spans), text


def test_parses_valid_text2cypher_queries(data_dir):
    lines = (data_dir / "text2cypher" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    valid_queries = [
        record["cypher"] for record in map(json.loads, lines[::5]) if record.get("returns_results")
    ]
    assert valid_queries
    for text in valid_queries:
        assert all(
            node.span.end > node.span.start for node in ast.walk_tree(parse_statement(text))
        ), text
