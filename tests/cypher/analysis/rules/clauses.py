"""Cases for the order and form of clauses."""

from boltproxy.cypher.analysis import errors

REJECTED = {
    errors.MissingReturnError: {
        "ends-with-match": "§MATCH (n)",
        "ends-with-yield": "MATCH (n) §CALL db.labels() YIELD label",
        "ends-with-returning-call": "§CALL { RETURN 1 AS x }",
        "count-of-distinct-union-needs-return": "RETURN COUNT { §MATCH (b) UNION MATCH (b) }",
    },
    errors.MissingWithError: {
        "read-after-write": "CREATE (a) §MATCH (b) RETURN b",
    },
    errors.MissingAliasError: {
        "with-needs-alias": "MATCH (a) WITH §a.x RETURN 1",
        "call-needs-alias": "CALL { RETURN §1 } RETURN 1",
    },
    errors.InvalidClauseError: {
        "return-in-the-middle": "§RETURN 1 RETURN 2",
        "star-without-variables": "MATCH () §RETURN *",
        "column-twice": "MATCH (a) RETURN §a, a",
        "union-columns-differ": "RETURN 1 AS a §UNION RETURN 1 AS b",
        "late-use": "MATCH (n) §USE neo4j RETURN n",
        "two-databases": "USE neo4j RETURN 1 UNION §USE system RETURN 1",
        "importing-with-filters": "MATCH (a) CALL { §WITH a WHERE a.x = 1 FINISH }",
        "exists-writes": "RETURN §EXISTS { CREATE () }",
        "exists-finishes": "RETURN §EXISTS { FINISH }",
        "collect-of-two-columns": "RETURN §COLLECT { RETURN 1, 2 }",
        "foreach-reads": "FOREACH (x IN [1] | §MATCH (b) CREATE ())",
        "negative-limit": "RETURN 1 LIMIT §-1",
        "limit-from-a-variable": "MATCH (a) RETURN a LIMIT §a.x",
        "skip-from-a-pattern": "RETURN 1 SKIP §COUNT { () }",
        "empty-batches": "CALL { CREATE () } IN TRANSACTIONS OF §0 ROWS",
        "batches-after-a-write": "CALL { CREATE () } §CALL { CREATE () } IN TRANSACTIONS",
        "batches-nested": "CALL { §CALL { CREATE () } IN TRANSACTIONS }",
        "hint-on-an-untested-key": "MATCH (a:A) §USING INDEX a:A(x) RETURN a",
        "delete-a-label": "MATCH (a) DELETE §a:A",
        "subquery-in-merge": "MERGE (a {x: §COUNT { () }})",
    },
}
ACCEPTED = {
    "union-columns-in-another-order": "RETURN 1 AS a, 2 AS b UNION RETURN 1 AS b, 2 AS a",
    "read-after-writing-call": "CALL { CREATE (a) } MATCH (b) RETURN b",
    "ends-with-void-procedure": "MATCH (n) CALL db.awaitIndexes()",
    "exists-needs-no-return": "RETURN EXISTS { MATCH (b) UNION MATCH (b) }",
    "limit-computed": "RETURN 1 LIMIT size([x IN $list | x]) + 1",
    "hint-on-a-tested-key": "MATCH (a) USING INDEX a:A(x) WHERE a:A AND a.x > 1 RETURN a",
}
