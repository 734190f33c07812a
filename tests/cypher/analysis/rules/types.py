"""Cases for static types, and for the arguments of functions and procedures."""

from boltproxy.cypher.analysis import errors

REJECTED = {
    errors.TypeMismatchError: {
        "property-of-a-number": "WITH 1 AS a RETURN §a.x",
        "number-as-a-condition": "RETURN NOT §1",
        "list-as-a-condition": "MATCH (a) WHERE §[1] RETURN a",
        "string-times-number": "RETURN [x IN ['a'] | §x * 2]",
        "date-minus-date": "RETURN date() - §date()",
        "in-a-string": "RETURN 1 IN §'a'",
        "list-by-key": "RETURN [1][§'a']",
        "map-by-index": "RETURN {k: 1}[§0]",
        "property-is-never-a-node": "MATCH (a) DELETE §a.x",
        "float-limit": "RETURN 1 LIMIT 1 §+ 0.5",
        "accumulator-changes-type": "RETURN reduce(s = 0, x IN [1] | §'a')",
        "label-on-a-relationship": "MATCH ()-[r]->() SET §r:A",
        "type-follows-collect": "MATCH (a) RETURN type(§head(collect(a)))",
        "type-follows-yield": "CALL db.labels() YIELD label RETURN §label.x",
        "node-to-string": "MATCH (a) RETURN toString(§a)",
        "procedure-argument": "CALL db.awaitIndexes(§1.5)",
    },
    errors.InvalidCallError: {
        "too-few-arguments": "RETURN §toUpper()",
        "distinct-in-a-scalar-function": "RETURN §toUpper(DISTINCT 'a')",
        "percentile-out-of-range": "RETURN percentileCont(1, §2)",
        "point-without-coordinates": "RETURN point(§{x: 1})",
        "procedure-lacks-an-argument": "§CALL db.createLabel()",
        "procedure-lacks-yield": "§CALL db.labels() RETURN 1",
        "procedure-lacks-parentheses": "§CALL db.labels YIELD label RETURN label",
        "void-procedure-yields": "§CALL db.awaitIndexes() YIELD *",
    },
}
ACCEPTED = {
    "null-matches-any-type": "RETURN null.x, null[0], -null, NOT null, toUpper(null)",
    "integer-coerces-to-float": "RETURN sqrt(4), reduce(s = 0, x IN [1.5] | s + x)",
    "mixed-list-has-any-element-type": "UNWIND [1, 'a'] AS x RETURN x.key",
    "one-branch-matches": "RETURN toUpper(CASE WHEN $p THEN 1 ELSE 'a' END)",
    "unwind-of-list-or-value": "UNWIND CASE WHEN $p THEN [1] ELSE 'a' END AS x RETURN toUpper(x)",
    "any-type-concatenates-with-a-list": "MATCH (a) RETURN a + [1], [] + {}",
    "temporal-by-literal-key": "RETURN date()['year']",
}
