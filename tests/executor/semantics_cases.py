"""Queries that each test one semantic rule. The compat suite verifies them against Neo4j."""

import pytest

RING = (
    "CREATE (a:N {id: 1})-[:R {w: 1}]->(b:N {id: 2})-[:R {w: 2}]->(c:N {id: 3})-[:R {w: 3}]->(a), "
    "(c)-[:R {w: 4}]->(:M {id: 4})"
)
ZEROS = "UNWIND [[1, 0.0], [2, -0.0], [3, 0], [4, -1]] AS p CREATE (:Z {id: p[0], v: p[1]})"


def define_case(name, setup, query, expected):
    return pytest.param(setup, query, expected, id=name)


SHUFFLED = "UNWIND range(1, 12) AS i CREATE (:S {rank: (i * 5) % 13, odd: i % 2})"

SEMANTICS_CASES = [
    define_case(
        "write-only-entity-is-complete-when-matched-again",
        RING,
        "MATCH ()-[r {w: 4}]->(m) SET r.seen = 1, m.seen = 2 WITH count(*) AS set "
        "MATCH ()-[s {w: 4}]->(n) "
        "RETURN [s, n][0].seen, type([s][0]), startNode([s][0]).id, labels([n][0]), [n][0].id",
        [[1, "R", 3, ["M"], 4]],
    ),
    define_case(
        "a-long-list-is-searched-as-a-short-one",
        "CREATE ()",
        "UNWIND [range(1, 40), range(2, 40) + [null], range(2, 40) + [1.0]] AS list "
        "UNWIND [0, 0, 1, 1.0, true, null] AS x WITH list, x IN list AS found "
        "RETURN collect(coalesce(found, '?'))",
        [[[False, False, True, True, False, "?", *"??????", False, False, True, True, False, "?"]]],
    ),
    define_case(
        "distinct-keeps-the-order-of-a-list",
        "CREATE ()",
        "MATCH (n) UNWIND [3, 1, 9, 1, 2, 7] AS x RETURN DISTINCT x",
        [[3], [1], [9], [2], [7]],
    ),
    define_case(
        "collect-distinct-keeps-the-order-of-a-list",
        "CREATE ()",
        "MATCH (n) UNWIND [3, 1, 9, 1, 2] AS x RETURN collect(DISTINCT x)",
        [[[3, 1, 9, 2]]],
    ),
    define_case(
        "groups-keep-the-order-of-collected-nodes",
        SHUFFLED,
        "MATCH (n) WITH n ORDER BY n.rank DESC WITH collect(n) AS all UNWIND all AS m "
        "RETURN DISTINCT m.rank LIMIT 3",
        [[12], [11], [10]],
    ),
    define_case(
        "collect-keeps-the-order-of-a-subquery",
        SHUFFLED,
        "CALL () { MATCH (n) RETURN n ORDER BY n.rank DESC } "
        "RETURN n.odd AS odd, collect(DISTINCT n.rank) ORDER BY odd",
        [[0, [11, 10, 8, 7, 4, 1]], [1, [12, 9, 6, 5, 3, 2]]],
    ),
    define_case(
        "union-keeps-the-order-of-its-branches",
        SHUFFLED,
        "MATCH (n) RETURN n.rank AS r ORDER BY r DESC LIMIT 3 "
        "UNION MATCH (n) RETURN n.rank AS r ORDER BY r LIMIT 2",
        [[12], [11], [10], [1], [2]],
    ),
    define_case(
        "quantified-pattern-keeps-input-order",
        RING,
        "MATCH (n:N) WITH n ORDER BY n.id DESC "
        "MATCH (n) (()-->(b:N) WHERE reverse(toString(b.id)) <> ''){1,2} () RETURN n.id",
        [[3], [3], [2], [2], [1], [1]],
    ),
    define_case(
        "an-unread-path-in-optional-match",
        "CREATE ()",
        "MATCH (n) OPTIONAL MATCH p = (n)-[r]->(n) RETURN r",
        [[None]],
    ),
    define_case(
        "zero-iterations-leave-group-variables-empty",
        RING,
        "MATCH (:M) ((a)-->(b)-->(c))* () RETURN a, b, c",
        [[[], [], []]],
    ),
    define_case(
        "group-variables-follow-the-pattern-whichever-end-it-starts-from",
        RING,
        "MATCH () ((a)-[r]->()){2} (:M) RETURN [n IN a | n.id], [x IN r | x.w]",
        [[[2, 3], [2, 4]]],
    ),
    define_case(
        "a-start-is-reachable-by-a-cycle",
        RING,
        "MATCH (:N {id: 1})-[*1..3]->(f) RETURN DISTINCT f.id ORDER BY f.id",
        [[1], [2], [3], [4]],
    ),
    define_case(
        "reusing-a-relationship-is-not-a-cycle",
        RING,
        "MATCH (:M)-[*]-(f) RETURN count(DISTINCT f)",
        [[3]],
    ),
    define_case(
        "an-undirected-cycle-must-fit-the-bound",
        "CREATE (a:S)-[:R]->()-[:R]->()-[:R]->()-[:R]->(a)",
        "MATCH (a:S) RETURN EXISTS { (a)-[*..3]-(a) }, EXISTS { (a)-[*..4]-(a) }",
        [[False, True]],
    ),
    define_case(
        "reached-nodes-are-counted-by-label",
        RING,
        "MATCH (:N {id: 1})-[*]->(f:N) RETURN count(DISTINCT f)",
        [[3]],
    ),
    define_case(
        "catalog-counts-use-both-endpoint-labels",
        RING,
        "MATCH (:M)<-[r:R]-(:N) RETURN count(r), count(*)",
        [[1, 1]],
    ),
    define_case(
        "stored-counts-include-the-query's-own-writes",
        RING,
        "CREATE (:M) WITH 1 AS one MATCH (m:M) RETURN count(m)",
        [[2]],
    ),
    define_case(
        "shortest-path-to-start-is-a-cycle",
        RING,
        "MATCH p = ANY SHORTEST (a:N {id: 1})--+(b) RETURN b.id, length(p) ORDER BY b.id",
        [[1, 3], [2, 1], [3, 1], [4, 2]],
    ),
    define_case(
        "where-selects-a-longer-shortest-path",
        RING,
        "MATCH p = shortestPath((:N {id: 1})-[*]-(:N {id: 2})) WHERE length(p) > 1 "
        "RETURN length(p)",
        [[2]],
    ),
    define_case(
        "a-subquery-in-a-comprehension-sees-each-item",
        RING,
        "MATCH (n) WITH n ORDER BY n.id WITH collect(n) AS all "
        "RETURN [n IN all WHERE (n)-->(:M) OR NOT (n)-->() | n.id]",
        [[[3, 4]]],
    ),
    define_case(
        "false-conjunct-suppresses-earlier-error",
        RING,
        "MATCH (n:M) WITH n, 0 AS zero WHERE n.id / zero = 1 AND n.id < 0 RETURN n",
        [],
    ),
    define_case(
        "optional-match-keeps-the-order-of-its-input",
        RING,
        "UNWIND [9, 3, 8, 1, 7] AS id OPTIONAL MATCH (n:N) WHERE abs(n.id) = id RETURN id, n.id",
        [[9, None], [3, 3], [8, None], [1, 1], [7, None]],
    ),
    define_case(
        "unwind-never-builds-its-range",
        "RETURN 1",
        "UNWIND range(1, 10000000000) AS i RETURN i LIMIT 1",
        [[1]],
    ),
    define_case(
        "virtual-relationship-has-endpoints",
        "CREATE (:From)-[:DRAWN]->(:To)",
        "CALL db.schema.visualization() YIELD nodes, relationships UNWIND relationships AS r "
        "WITH nodes, r WHERE type(r) = 'DRAWN' "
        "RETURN size([n IN nodes WHERE id(n) = id(startNode(r))])",
        [[1]],
    ),
    define_case(
        "a-correlated-with-makes-no-group-of-no-rows",
        "CREATE ()",
        "MATCH (n) RETURN COLLECT { MATCH (n)-->() WITH count(*) AS c RETURN c }, "
        "COLLECT { MATCH (n)-->() RETURN count(*) }, "
        "COLLECT { MATCH ()-->() WITH count(*) AS c RETURN c }",
        [[[], [0], [0]]],
    ),
    define_case(
        "merge-never-finds-a-list-with-nan",
        "RETURN 1",
        "UNWIND [1, 2] AS i MERGE (n:K {k: [0.0 / 0.0]}) RETURN count(DISTINCT n)",
        [[2]],
    ),
    define_case(
        "merge-takes-its-values-after-the-earlier-rows-actions",
        "CREATE (:From {at: 1, k: 1}), (:From:To {at: 2, k: 1, id: 1})",
        "MATCH (a:From) WITH a ORDER BY a.at "
        "MERGE (b:To {id: a.k}) ON MATCH SET b.k = 2 RETURN b.id",
        [[1], [2]],
    ),
    define_case(
        "bound-relationship-list-avoids-enumerating-trails",
        "UNWIND range(1, 9) AS i CREATE (:N {i: i}) WITH count(*) AS made "
        "MATCH (a:N), (b:N) WHERE a <> b CREATE (a)-[:R]->(b)",
        "MATCH (:N {i: 1})-[r]->(:N {i: 2})-[s]->(:N {i: 3}) WITH [r, s] AS rs "
        "MATCH (x)-[rs*]->(y) RETURN x.i, y.i",
        [[1, 3]],
    ),
    define_case(
        "path-may-contain-zero-iterations",
        "CREATE (:From)-[:R]->()",
        "MATCH p = ALL SHORTEST (:From)-->{0,1}()-->() RETURN size(nodes(p))",
        [[2]],
    ),
    define_case(
        "negative-zero-sorts-first",
        ZEROS,
        "MATCH (z:Z) RETURN z.id ORDER BY z.v, z.id",
        [[4], [2], [1], [3]],
    ),
    define_case("all-zeros-group-together", ZEROS, "MATCH (z:Z) RETURN count(DISTINCT z.v)", [[2]]),
    define_case(
        "one-set-computes-before-it-stores",
        "CREATE ({x: 1})",
        "MATCH (n) SET n.x = n.x + 1, n.y = n.x RETURN n.x, n.y",
        [[2, 1]],
    ),
    define_case(
        "a-set-through-another-name-sees-the-first",
        "CREATE ({x: 1})",
        "MATCH (n) WITH n, n AS m SET n.x = n.x + 1, m.y = n.x RETURN n.x, n.y",
        [[2, 2]],
    ),
    define_case(
        "each-row-sees-the-set-of-the-last",
        "CREATE ({x: 0})",
        "MATCH (n) UNWIND [1, 2, 3] AS i SET n.x = n.x + i RETURN n.x",
        [[6], [6], [6]],
    ),
    define_case(
        "each-invocation-sees-the-writes-of-the-last",
        "CREATE ({x: 0})",
        "MATCH (n) UNWIND [1, 2, 3] AS i "
        "CALL (n, i) { SET n.x = n.x + i RETURN n.x AS x } RETURN x",
        [[1], [3], [6]],
    ),
    define_case(
        "invocations-that-change-a-merge-key-run-sequentially",
        "RETURN 1",
        "UNWIND [1, 1] AS k CALL (k) { MERGE (n:K {k: k}) SET n += {k: k + 1} } "
        "WITH DISTINCT 1 AS one MATCH (n:K) RETURN collect(n.k)",
        [[[2, 2]]],
    ),
    define_case(
        "on-create-may-move-a-node-under-a-later-key",
        "RETURN 1",
        "UNWIND [1, 2] AS k MERGE (n:K {k: k}) ON CREATE SET n.k = 2 RETURN count(DISTINCT n)",
        [[1]],
    ),
    define_case(
        "limit-does-not-skip-earlier-writes",
        "RETURN 1",
        "UNWIND [1, 2] AS i CREATE (:W) WITH i LIMIT 0 WITH count(*) AS none "
        "MATCH (w:W) RETURN count(w)",
        [[2]],
    ),
    define_case(
        "a-failed-inner-transaction-leaves-its-entities-unchanged",
        "CREATE ({x: 0})",
        "MATCH (n) UNWIND [1, 0] AS d CALL (n, d) { SET n.x = n.x + 1 SET n.y = 1 / d } "
        "IN TRANSACTIONS OF 1 ROW ON ERROR CONTINUE REPORT STATUS AS s RETURN n.x, s.committed",
        [[1, True], [1, False]],
    ),
]
