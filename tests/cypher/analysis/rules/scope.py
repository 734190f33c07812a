"""Cases for variable references and declarations."""

from boltproxy.cypher.analysis import errors

REJECTED = {
    errors.UndefinedVariableError: {
        "variable-never-declared": "MATCH (a) RETURN §b",
        "foreach-keeps-its-variables": "FOREACH (x IN [1] | CREATE (b)) RETURN §b",
        "comprehension-keeps-its-variables": "MATCH (a) RETURN [(a)-->(b) | b], §b",
        "column-is-not-visible-in-its-projection": "RETURN 1 AS k, §k + 1",
        "each-union-part-imports-for-itself": (
            "MATCH (a) CALL { WITH a RETURN a AS b UNION RETURN §a AS b } FINISH"
        ),
        "import-stops-at-a-nested-call": "MATCH (a) CALL (a) { CALL () { RETURN §a AS b } FINISH }",
    },
    errors.InaccessibleVariableError: {
        "sort-after-distinct": "MATCH (a) RETURN DISTINCT a.x ORDER BY §a.y",
        "filter-after-aggregation": "MATCH (a) WITH count(*) AS c WHERE §a.y > 1 RETURN c",
    },
    errors.VariableConflictError: {
        "unwind-redeclares": "MATCH (a) UNWIND [1] AS §a RETURN a",
        "path-redeclares": "MATCH §p = (p) RETURN p",
        "yield-redeclares": "MATCH (label) CALL db.labels() YIELD §label RETURN 1",
        "call-returns-an-outer-name": "MATCH (a) CALL { RETURN 1 AS §a } RETURN a",
        "with-shadows-an-import": "MATCH (a) CALL (a) { WITH 1 AS §a FINISH }",
        "loop-shadows-inside-exists": "MATCH (a) RETURN EXISTS { RETURN [§a IN [1] | a] }",
        "reduce-variables-have-one-name": "RETURN reduce(§x = 0, x IN [1] | x)",
    },
}
ACCEPTED = {
    "with-filters-on-what-it-drops": "MATCH (a) WITH a.x AS x WHERE a.y > 1 RETURN x",
    "import-is-visible-after-with": "MATCH (a) CALL (a) { WITH 1 AS c RETURN a AS b } RETURN b",
    "outer-variable-is-visible-after-with": "MATCH (a) RETURN EXISTS { WITH 1 AS b RETURN a }",
    "loop-shadows-an-import": "MATCH (a) CALL (a) { RETURN [a IN [1] | a] AS b } RETURN b",
    "leading-with-that-imports-nothing": "CALL { WITH 1 AS z WHERE z > 0 RETURN z } RETURN z",
    "pattern-has-a-forward-reference": "MATCH (a {x: b.x}), (b) RETURN a",
}
