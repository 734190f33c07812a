"""Cases for the structure of patterns and the types of their variables."""

from boltproxy.cypher.analysis import errors

REJECTED = {
    errors.TypeMismatchError: {
        "node-used-as-relationship": "MATCH (a)-[§a]->() RETURN a",
        "list-used-as-relationship": "MATCH ()-[r*]->() MATCH ()-[§r]->() RETURN r",
        "group-variable-is-a-list": "MATCH ((a)-->(b))+ RETURN §a.x",
    },
    errors.VariableConflictError: {
        "group-variable-also-outside": "MATCH (a) §((a)-->(b))+ RETURN a",
        "group-variable-already-bound": "MATCH ()-[r]->() MATCH ()§-[r]->+() RETURN r",
        "create-redeclares": "MATCH (a) CREATE (§a)",
    },
    errors.InvalidPatternError: {
        "parameter-map-in-match": "MATCH (a §$p) RETURN a",
        "adjacent-nodes": "MATCH (a)§(b) RETURN a",
        "may-match-nothing": "MATCH §((a)-->(b))* RETURN a",
        "bounds-reversed": "MATCH ()-->§{3,2}() RETURN 1",
        "quantifiers-nested": "MATCH ((a)§-->+(b))+ RETURN a",
        "both-kinds-of-repetition": "MATCH ()-->+(), ()§-[*]->() RETURN 1",
        "own-path-in-a-group": "MATCH §p = ((a)-->(b) WHERE length(p) = 1)+ RETURN a",
        "selector-with-multiple-patterns": "MATCH ANY §(a)-->(b), (c) RETURN a",
        "where-on-variable-length": "MATCH ()-[r* WHERE §true]->() RETURN r",
        "shortest-of-two-hops": "MATCH §shortestPath((a)-->()-->(b)) RETURN a",
        "shortest-with-a-minimum": "MATCH shortestPath((a)-[*§2..]->(b)) RETURN a",
        "shortest-with-an-unbound-endpoint": "MATCH (a) RETURN §shortestPath((a)-[*]->())",
        "label-styles-mixed": "MATCH (a:A§:B), (b:A|B) RETURN a",
        "label-styles-mixed-in-merge": "MATCH (a) MERGE (:A§:B {x: a:A|B})",
        "types-joined-by-colon": "MATCH ()-[:A§:B]->() RETURN 1",
        "create-without-type": "CREATE ()§-->()",
        "create-without-direction": "CREATE ()§-[:A]-()",
        "create-either-label": "CREATE (a:A§|B)",
        "create-refers-to-itself": "CREATE (a)-[:R]->(b {x: §a.y})",
        "merge-variable-length": "MERGE ()§-[:A*]->()",
    },
    errors.AnalysisError: {
        "empty-label": "MATCH (n:§$('')) RETURN 1",
        "dynamic-label-in-an-expression": "MATCH (a) WHERE §a:$('A') RETURN 1",
    },
}
ACCEPTED = {
    "group-variable-is-single-inside": "MATCH ((a)-[r]->(b) WHERE a.x = r.x)+ RETURN size(a)",
    "selector-names-its-sub-path": "MATCH ANY (p = (a)-->+(b) WHERE length(p) > 1) RETURN p",
    "relationship-twice": "MATCH ()-[r]->()-[r]->() RETURN r",
    "colons-with-type-disjunction": "MATCH (a:A:B)-[:R|S]->() RETURN a",
    "create-refers-to-an-earlier-path": "CREATE (a), (b {x: a.y})",
    "merge-without-direction": "MERGE (a)-[:R]-(b)",
    "pattern-as-a-condition": (
        "MATCH (a) RETURN NOT (a)-->(), CASE WHEN (a)-->() THEN exists((a)--()) END"
    ),
}
