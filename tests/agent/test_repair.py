import random

import pytest

from boltproxy.agent.compile_result import CompileSuccess, compile_query
from boltproxy.agent.explain import explain_query
from boltproxy.agent.repair import build_repair_advice

# Each query marks its error and the fix as «wrong¦right».
REPAIR_CASES = {
    "code-fence": "«Here it is:\n```cypher\n¦»MATCH (b:Book) RETURN b«\n```\nThat's all.¦»",
    "talk-after": "MATCH (b:Book) RETURN b«\n\nThis query finds the books.¦»",
    "curly-quotes": 'MATCH (b:Book {title: «“Emma”¦"Emma"»}) RETURN b',
    "doubled-quote": "MATCH (b:Book {title: 'It«''¦\\'»s'}) RETURN b",
    "sql-comment": "MATCH (b:Book) «--¦//» all of them\nRETURN b",
    "group-by": "MATCH (b:Book) RETURN b.year, count(*)« GROUP BY b.year¦» ORDER BY b.year",
    "having": "MATCH (b:Book) «RETURN b.year, count(*) AS n GROUP BY b.year HAVING count(*) > 1"
    "¦WITH b.year AS b_year, count(*) AS n WHERE n > 1 RETURN b_year, n»",
    "between": "MATCH (b:Book) WHERE «b.year BETWEEN 1 AND 2¦1 <= b.year <= 2» AND true RETURN b",
    "like": "MATCH (b:Book) WHERE b.title «LIKE 'Em%'¦STARTS WITH 'Em'» RETURN b",
    "like-with-wildcards": "MATCH (b:Book) WHERE b.title «ILIKE 'e_m%'¦=~ '(?i)e.m.*'» RETURN b",
    "not-in": "MATCH (b:Book) WHERE «'x' NOT¦NOT 'x'» IN b.tags RETURN b",
    "list-in-parentheses": "MATCH (b:Book) WHERE b.year IN «(1, 2)¦[1, 2]» RETURN b",
    "subselect": "MATCH (b:Book) WHERE b.year = «(SELECT min(c.year) FROM (c:Book))"
    "¦COLLECT { MATCH (c:Book) RETURN min(c.year) }[0]» RETURN b",
    "select": "«SELECT b.title FROM Book b WHERE b.year > 1 LIMIT 2"
    "¦MATCH (b:Book) WHERE b.year > 1 RETURN b.title LIMIT 2»",
    "double-equals": "MATCH (b:Book) WHERE b.year «==¦=» 1 RETURN b",
    "not-equals": "MATCH (b:Book) WHERE b.year «!=¦<>» 1 RETURN b",
    "misspelt-keyword": "MATCH (b:Book) «RETRUN¦RETURN» b",
    "last-comma": "MATCH (b:Book) RETURN b.title«,¦»",
    "unclosed": "MATCH (b:Book«¦)» RETURN b",
    "one-dash": "MATCH (a:Author)«->¦-->»(b) RETURN b",
    "bare-node": "MATCH (a:Author) WHERE «a¦(a)»-[:WROTE]->() RETURN a",
    "test-in-a-map": "MATCH (b:Book «{year: > 1, title: 'x'}¦WHERE b.year > 1 AND b.title = 'x'») "
    "RETURN b",
    "exists-with-and": "MATCH (a) WHERE EXISTS { (a)-->(b) «AND¦WHERE» b.year > 1 } RETURN a",
    "exists-with-clauses": "MATCH (a) WHERE EXISTS { «¦MATCH »(a)-->(b) WITH count(b) AS n "
    "WHERE n > 1 } RETURN a",
    "exists-of-a-property": "MATCH (b) WHERE «exists { (b.year) }¦b.year IS NOT NULL» RETURN b",
    "where-after-unwind": "UNWIND [1] AS x «¦WITH * »WHERE x > 0 RETURN x",
    "old-parameter": "MATCH (b:Book) WHERE b.year = «{year}¦$year» RETURN b",
    "old-filter": "RETURN «filter(x IN [1] WHERE x > 0)¦[x IN [1] WHERE x > 0]»",
    "old-index": "CREATE INDEX «ON :Book(year)¦FOR (n:Book) ON (n.year)»",
    "old-constraint": "CREATE CONSTRAINT «ON¦FOR» (b:Book) «ASSERT¦REQUIRE» b.year IS UNIQUE",
    "size-of-a-pattern": "MATCH (a:Author) RETURN «size((a)-->())¦COUNT { (a)-->() }»",
    "count-of-pattern": "MATCH (a)--() RETURN «¦DISTINCT »a, «count((a)-->())¦COUNT { (a)-->() }»",
    "exists-function": "MATCH (b:Book) WHERE «NOT exists(b.year)¦b.year IS NULL» RETURN b",
    "new-variable-in-a-predicate": "MATCH (a) WHERE «(a)-->(b)¦EXISTS { (a)-->(b) }» RETURN a",
    "length-of-text": "MATCH (b:Book) RETURN «length¦size»(toLower(b.title))",
    "renamed-function": "RETURN «distance¦point.distance»($a, $b)",
    "misspelt-function": "RETURN «toLowr¦toLower»('A')",
    "part-of-a-date": "MATCH (a:Author) RETURN «year(a.born)¦a.born.year»",
    "patterns-without-a-comma": "MATCH (a)-->(b)«¦,» (a)-->(c) RETURN a",
    "no-alias": "MATCH (b:Book) WITH b.year«¦ AS year» RETURN «b.year¦year»",
    "no-return": "MATCH (b:Book)«¦ RETURN *»",
    "union-columns": "RETURN 1 AS a UNION RETURN 2 AS «b¦a»",
    "dropped-by-with": "MATCH (a)-->(b) WITH a«¦, b» WITH a«¦, b» RETURN b",
    "dropped-by-an-aggregation": "MATCH (a)-->(b) WITH a, count(b) AS n"
    "«¦, collect(DISTINCT b) AS every_b» WHERE n > 1«¦ UNWIND every_b AS b» RETURN b",
    "alias-in-its-own-clause": "WITH 1 + 1 AS a, «a¦(1 + 1)» * 2 AS b RETURN b",
    "not-imported": "MATCH (b:Book) CALL «¦(b) »{ RETURN b.year AS y } RETURN y",
    "left-in-exists": "MATCH (a) WHERE EXISTS { (a)-->(book) } «¦MATCH (a)-->(book) »RETURN book",
    "captured-by-a-map": "MATCH ()-[«:REVIEWED {stars: s}¦r:REVIEWED»]->() RETURN «s¦r.stars»",
    "no-with": "CREATE (a) «¦WITH * »MATCH (b) RETURN b",
    "never-bound": "MATCH (a)-->(«¦b»:Book) RETURN b.title",
    "misspelt-variable": "MATCH (book) RETURN «boook¦book»",
    "sort-key-after-aggregation": "MATCH (a:Author) RETURN a.name, count(*)"
    "«¦, max(a.born) AS born» ORDER BY «a.born¦born» DESC",
    "aggregate-in-order-by": "MATCH (a)-->(b) RETURN a«¦, count(b) AS count» "
    "ORDER BY «count(b)¦count»",
    "aggregate-in-where": "MATCH (a)-->(b) «WHERE count(b) > 1"
    "¦WITH a, count(b) AS count WHERE count > 1» RETURN a",
    "implicit-grouping": "UNWIND [1] AS x UNWIND [2] AS y RETURN x + sum(y) AS z«¦, x»",
    "syntax-then-schema": "MATCH (b:«Bok¦Book») RETURN «size((b)-->())¦COUNT { (b)<--() }»",
}


@pytest.mark.parametrize("marked_query", REPAIR_CASES.values(), ids=REPAIR_CASES)
def test_repairs_rejected_query(catalog, split_marked_query, marked_query):
    invalid_query, expected_query = split_marked_query(marked_query)
    payload = explain_query(invalid_query, {}, {}, "neo4j", catalog)
    assert (payload["problems"][0]["severity"], payload["fixed_query"]) == ("error", expected_query)


def test_advice_ends_with_the_corrected_query_or_is_empty(catalog):
    def get_advice(text):
        return build_repair_advice(text, compile_query(text, {}).error, {}, catalog)

    assert get_advice("RETURN 1 == 1").endswith("Corrected query:\nRETURN 1 = 1")
    assert get_advice("I cannot answer that.") == ""


def test_fuzzed_queries_return_payload_and_fixes_compile(catalog, split_marked_query):
    rng = random.Random(4)
    queries = [
        query
        for marked_query in REPAIR_CASES.values()
        for query in split_marked_query(marked_query)
    ]
    for _ in range(500):
        text = rng.choice(queries)
        start, donor_words = rng.randrange(len(text)), rng.choice(queries).split()
        text = text[:start] + rng.choice(["", *donor_words]) + text[start + rng.randrange(8) :]
        fixed_query = explain_query(text, {}, {}, "neo4j", catalog)["fixed_query"]
        assert fixed_query is None or isinstance(compile_query(fixed_query, {}), CompileSuccess), (
            text
        )
