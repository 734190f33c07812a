"""Cases for the valid positions of aggregates, and for grouping keys."""

from boltproxy.cypher.analysis import errors

REJECTED = {
    errors.ImplicitGroupingKeyError: {
        "key-is-implicit": "MATCH (a) RETURN §a.x + count(*)",
        "key-is-too-complex": "MATCH (a) RETURN a.x + 1, §a.x + 1 + count(*)",
        "key-is-implicit-in-a-subquery": "MATCH (a) RETURN count(*) + COUNT { (§a)-->() }",
    },
    errors.InvalidAggregationError: {
        "in-where": "MATCH (a) WHERE §count(a) > 1 RETURN a",
        "in-a-loop": "RETURN [x IN [1] | §count(*)]",
        "in-a-subquery-in-a-loop": "RETURN any(x IN [1] WHERE EXISTS { RETURN §count(*) AS c })",
        "in-a-subquery-in-unwind": "UNWIND COLLECT { RETURN §count(*) AS c } AS x RETURN x",
        "in-a-subquery-in-order-by": "RETURN 1 AS x ORDER BY COUNT { RETURN §count(*) AS c }",
        "nested": "RETURN sum(1 + §count(*))",
        "only-in-order-by": "MATCH (a) §RETURN a ORDER BY count(*)",
        "order-by-another": "MATCH (a) RETURN a, count(*) ORDER BY §count(a)",
        "as-procedure-argument": "§CALL db.awaitIndexes(count(*))",
    },
}
ACCEPTED = {
    "property-of-a-key": "MATCH (a) RETURN a, a.x + count(*)",
    "property-as-key": "MATCH (a) RETURN a.x, a.x.y + count(*)",
    "loop-over-an-aggregate": "MATCH (a) RETURN [a IN collect(a) | a.y]",
    "order-by-repeats-columns": "MATCH (a) RETURN a.x + 1, count(a) ORDER BY count(a) + (a.x + 1)",
    "order-by-loops-over-a-column": "MATCH (a) RETURN collect(a) ORDER BY [y IN collect(a) | y.x]",
    "where-repeats-an-aggregate": "MATCH (a) WITH count(a) AS c WHERE count(a) > 1 RETURN c",
    "alias-hides-its-own-input": "MATCH (a) RETURN count(a.x) AS a ORDER BY count(a.x)",
    "loop-over-a-subquery": "RETURN [x IN COLLECT { RETURN count(*) AS c } | x]",
    "order-by-repeats-a-subquery": (
        "RETURN COUNT { RETURN count(*) AS c } AS x ORDER BY COUNT { RETURN count(*) AS c }"
    ),
    "random-under-case": "RETURN collect(CASE WHEN rand() > 0.5 THEN 1 END)",
}
