import random
from concurrent.futures import ThreadPoolExecutor

import neo4j
import pytest

from tests.support.driver_helpers import assert_raises_status, fetch_rows, fetch_summary
from tests.support.values import parametrize_cases

MERGE_CALLS_QUERY = """UNWIND $calls AS c CALL apoc.merge.node(c[0], c[1], c[2], c[3]) YIELD node
RETURN count(*)"""
LIST_NODES_QUERY = (
    "MATCH (n) RETURN apoc.coll.sort(labels(n)) AS labels, properties(n) AS p ORDER BY p.made"
)
RECURSIVE_QUERY = "CALL apoc.cypher.run(q, {q: q}) YIELD value RETURN value"
MERGE_DUPLICATES_QUERY = """
    CREATE (a:A {k: 1, x: 'a'})-[:R {v: 1}]->(c:C), (b:B {k: 2, y: 'b'})-[:R {v: 2}]->(c),
(a)-[:S]->(b) WITH a, b CALL apoc.refactor.mergeNodes([a, b, a], $config) YIELD node
RETURN labels(node), properties(node),
COLLECT { MATCH (node)-[r]->() RETURN [type(r), r.v] AS hop ORDER BY hop }"""


@pytest.mark.parametrize("seed", range(6))
def test_batched_merges_match_sequential_merges(driver, seed):
    rng = random.Random(seed)
    label_sets = [["A"], ["B"], ["A", "B"], []][: 2 + seed % 3]
    changes = [{}, {"k": 0}] if seed % 2 else [{}]
    calls = [
        [
            rng.choice(label_sets),
            {"k": rng.randrange(3)} | rng.choice([{}, {"j": 1}]),
            {"made": index},
            {"met": index} | rng.choice(changes),
        ]
        for index in range(14)
    ]
    ((batched_count,),) = fetch_rows(driver, MERGE_CALLS_QUERY, {"calls": calls})
    expected = fetch_rows(driver, LIST_NODES_QUERY)
    fetch_rows(driver, "MATCH (n) DELETE n")
    assert (
        sum(fetch_rows(driver, MERGE_CALLS_QUERY, {"calls": [call]})[0][0] for call in calls)
        == batched_count
    )
    assert fetch_rows(driver, LIST_NODES_QUERY) == expected


def test_write_procedure_calls_are_batched(server, driver):
    query = """UNWIND range(1, 600) AS i
    CALL apoc.merge.node(['L' + i % 2], {id: i % 300}) YIELD node
    CALL apoc.create.node(['New'], {i: i}) YIELD node AS other
    CALL apoc.create.addLabels(other, ['M' + i % 7]) YIELD node AS same
    CALL apoc.merge.relationship(node, 'T' + i % 9, {}, {i: i}, same) YIELD rel
    RETURN count(DISTINCT node), count(DISTINCT rel)"""
    assert fetch_rows(driver, query) == [[300, 600]]
    assert len(server.statements) < 60


def test_concurrent_merges_create_no_duplicates(driver):
    fetch_rows(driver, "CREATE CONSTRAINT FOR (n:A) REQUIRE n.k IS UNIQUE")
    query = """CALL apoc.merge.node(['A'], {k: $k}) YIELD node
    CALL apoc.merge.relationship(node, 'R', {}, {}, node) YIELD rel RETURN 1"""
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda index: fetch_rows(driver, query, {"k": index // 4}), range(24)))
    assert fetch_rows(driver, "MATCH (n:A) RETURN count(n), sum(COUNT { (n)-->() })") == [[6, 6]]


@pytest.mark.parametrize("name", ["a b", "a`b", "a\\u0060) DELETE n //", "\\", "\\\\u0041", "$x"])
def test_merge_escapes_labels_and_keys(driver, name):
    query = "CALL apoc.merge.node([$name], $identity) YIELD node RETURN labels(node), keys(node)"
    assert fetch_rows(driver, query, {"name": name, "identity": {name: 1}}) == [[[name], [name]]]


def test_procedure_writes_are_excluded_from_counters(driver):
    query = "CREATE () WITH 1 AS one CALL apoc.create.node(['A'], {k: 1}) YIELD node SET node.j = 2"
    counters = fetch_summary(driver, query).counters
    assert (counters.nodes_created, counters.labels_added, counters.properties_set) == (1, 0, 1)


@parametrize_cases(
    "query, committed_count",
    {
        "call-by-call": (
            "UNWIND range(1, 9) AS i CALL apoc.cypher.doIt('CREATE ()', {}) YIELD value FINISH",
            0,
        ),
        "batch-by-batch": (
            "CALL apoc.periodic.iterate('UNWIND range(1, 9) AS i RETURN i', "
            "'CREATE ()', {batchSize: 2})",
            4,
        ),
    },
)
def test_procedure_writes_count_toward_role_write_limit(server, driver, query, committed_count):
    fetch_rows(driver, "CALL og.create_role('apoc_sparing', {max_writes: 5})")
    with (
        server.create_driver() as limited,
        pytest.raises(neo4j.exceptions.Neo4jError, match="max_writes"),
    ):
        fetch_rows(limited, "CALL og.apply_role('apoc_sparing')")
        fetch_rows(limited, query)
    fetch_rows(driver, "CALL og.drop_role('apoc_sparing')")
    assert fetch_rows(driver, "MATCH (n) RETURN count(n)") == [[committed_count]]


@parametrize_cases(
    "call, labels, properties",
    {
        "add-labels": ("addLabels(n, ['B'])", ["A", "B"], {"k": 1}),
        "by-id": ("removeLabels(id(n), ['A'])", [], {"k": 1}),
        "by-element-id": ("setLabels([elementId(n)], ['C'])", ["C"], {"k": 1}),
        "null-removes": ("setProperties(n, ['k', 'j'], [null, 2])", ["A"], {"j": 2}),
        "set-one": ("setProperty(n, 'k', [1])", ["A"], {"k": [1]}),
        "remove": ("removeProperties(n, ['k'])", ["A"], {}),
    },
)
def test_update_is_visible_immediately_and_persisted(driver, call, labels, properties):
    fetch_rows(driver, "CREATE (:A {k: 1})")
    query = f"MATCH (n) CALL apoc.create.{call} YIELD node RETURN labels(n), properties(n)"
    assert (
        fetch_rows(driver, query) == fetch_rows(driver, LIST_NODES_QUERY) == [[labels, properties]]
    )


@parametrize_cases(
    "call, message",
    {
        "null-identity": ("merge.node(['A'], {k: null})", "null property value for 'k'"),
        "no-identity": ("merge.node(['A'], {})", "At least one identifying property"),
        "null-label": ("merge.node([null], {k: 1})", "`labels` must be"),
        "null-end": ("merge.relationship(null, 'R', {}, {}, null)", "must not be null"),
        "unique-violation": ("merge.node(['A'], {k: 1, j: 2})", "already exists"),
        "absent-node": ("create.addLabels(123456789, ['A'])", "not found"),
        "not-a-node": ("create.addLabels(true, ['A'])", "Can't convert"),
        "inner-syntax": ("cypher.doIt('CREAT ()', {})", "CREAT"),
        "infinite-recursion": (
            f"cypher.run({RECURSIVE_QUERY!r}, {{q: {RECURSIVE_QUERY!r}}})",
            "exceed the recursion limit",
        ),
        "empty-batches": ("periodic.iterate('RETURN 1', 'CREATE ()', {batchSize: 0})", "> 0"),
        "bad-option": ("periodic.iterate('RETURN 1', 'CREATE ()', {retries: 'x'})", "`retries`"),
    },
)
def test_errors_are_reported_as_procedure_call_failed(driver, call, message):
    fetch_rows(driver, "CREATE CONSTRAINT FOR (n:A) REQUIRE n.k IS UNIQUE")
    fetch_rows(driver, "CREATE (:A {k: 1})")
    with assert_raises_status("ProcedureCallFailed", message):
        fetch_rows(driver, f"CALL apoc.{call}")


@parametrize_cases(
    "config, properties, hops",
    {
        "later-overwrites": ({}, {"k": 2}, [["R", 1], ["R", 2], ["S", None]]),
        "discard": (
            {"properties": "discard", "mergeRels": True},
            {"k": 1},
            [["R", 2], ["S", None]],
        ),
        "relationships-combine": (
            {"mergeRels": True, "produceSelfRel": False},
            {"k": 2},
            [["R", [2, 1]]],
        ),
        "by-key": (
            {"properties": {"k": "combine"}},
            {"k": [1, 2]},
            [["R", 1], ["R", 2], ["S", None]],
        ),
    },
)
def test_merge_nodes_applies_config(driver, config, properties, hops):
    fetch_rows(driver, "CREATE CONSTRAINT FOR (n:B) REQUIRE n.y IS UNIQUE")
    expected = [["A", "B"], {"x": "a", "y": "b"} | properties, hops]
    assert fetch_rows(driver, MERGE_DUPLICATES_QUERY, {"config": config}) == [expected]
    assert fetch_rows(driver, "MATCH (n) RETURN count(n)") == [[2]]


def test_write_query_requires_write_procedure_and_access_mode(driver):
    with assert_raises_status("Forbidden"):
        fetch_rows(driver, "CALL apoc.cypher.run('CREATE ()', {})")
    with assert_raises_status("AccessMode"):
        fetch_rows(driver, "CALL apoc.cypher.doIt('CREATE ()', {})", default_access_mode="READ")
    query = "CALL apoc.do.when(true, 'CREATE (n {k: k + $k}) RETURN n.k AS k', '', {k: 2})"
    assert fetch_rows(driver, query) == [[{"k": 4}]]


@pytest.mark.parametrize("mode", ["BATCH", "SINGLE"])
def test_iterate_commits_each_successful_batch(driver, mode):
    fetch_rows(driver, "UNWIND [1, 2, 0, 3, 4] AS k CREATE (:A {k: k})")
    query = """CALL apoc.periodic.iterate('MATCH (n:A) RETURN n ORDER BY id(n)',
    'SET n.v = $top / n.k', {batchSize: 2, retries: 1, params: {top: 12}, batchMode: $mode})
    YIELD batches, committedOperations, failedBatches, retries, errorMessages, updateStatistics
    RETURN batches, committedOperations, failedBatches, retries, errorMessages,
    updateStatistics.propertiesSet"""
    with driver.session() as session, session.begin_transaction() as transaction:
        assert transaction.run(query, mode=mode).values() == [[3, 3, 1, 1, {"/ by zero": 2}, 3]]
        transaction.rollback()
    assert fetch_rows(driver, "MATCH (n:A) RETURN collect(n.v) AS v")[0][0] == [12, 6, 3]


def test_batch_reads_writes_of_earlier_batches(driver):
    fetch_rows(driver, "CREATE (:A {k: 0})")
    query = """CALL apoc.periodic.iterate('MATCH (n:A) UNWIND [1, 2, 3] AS i RETURN n',
    'CREATE (:B {k: n.k}) SET n.k = n.k + 1', {batchSize: 1})"""
    fetch_rows(driver, query)
    assert fetch_rows(driver, "MATCH (n:B) RETURN n.k ORDER BY n.k") == [[0], [1], [2]]


def test_committed_batches_are_not_retried_after_unique_violation(driver):
    fetch_rows(driver, "CREATE CONSTRAINT FOR (n:A) REQUIRE n.k IS UNIQUE")
    query = """CALL apoc.periodic.iterate('RETURN 1 AS i', 'CREATE (:B)', {}) YIELD total
    CREATE (:A {k: 1}), (:A {k: 1})"""
    with assert_raises_status("ConstraintValidationFailed"):
        fetch_rows(driver, query)
    assert fetch_rows(driver, "MATCH (n) RETURN labels(n)") == [[["B"]]]


def test_committed_batches_are_not_retried_after_subquery_conflict(driver):
    query = """CALL apoc.periodic.iterate('RETURN 1 AS i', 'CREATE (:N {v: 0})', {}) YIELD total
    UNWIND [1, 2] AS i CALL (i) { MATCH (n:N) WHERE n.v = 0 SET n.v = i }"""
    fetch_rows(driver, query)
    assert fetch_rows(driver, "MATCH (n:N) RETURN n.v") == [[1]]


def test_timeout_cancels_remaining_batches(driver):
    query = """CALL apoc.periodic.iterate('UNWIND [0, 600000, 0] AS pause RETURN pause',
    'CREATE (:A) WITH pause CALL apoc.util.sleep(pause) RETURN 1', {batchSize: 1})"""
    with assert_raises_status("TransactionTimedOutClientConfiguration"):
        fetch_rows(driver, neo4j.Query(query, timeout=0.5))
    assert fetch_rows(driver, "MATCH (n) RETURN count(n) <= 1") == [[True]]


@pytest.mark.parametrize("seed", range(8))
def test_batched_merge_nodes_matches_sequential_calls(driver, seed):
    rng = random.Random(seed)
    hops = [[rng.randrange(8), rng.randrange(8), index] for index in range(20)]
    config = {"mergeRels": seed % 2 == 0, "produceSelfRel": seed < 4, "properties": "combine"}
    groups = [[0, 1], [2, 3, 4], [], [5, 6], [7, 0]]
    setup_query = """UNWIND range(0, 7) AS i CREATE (n {k: [i]}) WITH collect(n) AS nodes
    UNWIND $hops AS h WITH h, nodes[h[0]] AS a, nodes[h[1]] AS b CREATE (a)-[:R {w: h[2]}]->(b)"""
    merge_query = """UNWIND $groups AS keys
    WITH [k IN keys | COLLECT { MATCH (n) WHERE k IN [] + n.k RETURN n }[0]] AS twins
    CALL apoc.refactor.mergeNodes(twins, $config) YIELD node RETURN count(*)"""
    results = []
    for batches in ([groups], [[group] for group in groups]):
        fetch_rows(driver, "MATCH (n) DETACH DELETE n")
        fetch_rows(driver, setup_query, {"hops": hops})
        for batch in batches:
            fetch_rows(driver, merge_query, {"groups": batch, "config": config})
        list_query = "MATCH (a)-[r]->(b) RETURN a.k, b.k, apoc.coll.sort([] + r.w) AS w ORDER BY w"
        results.append(fetch_rows(driver, list_query))
    assert results[0] == results[1]


def test_merge_nodes_calls_are_batched(server, driver):
    query = """CREATE (hub) WITH hub UNWIND range(1, 200) AS i
    CREATE (a)-[:R]->(hub), (b)-[:R]->(hub)
    WITH a, b CALL apoc.refactor.mergeNodes([a, b]) YIELD node
    CALL apoc.do.when(true, 'SET node.done = true RETURN 1', '', {node: node}) YIELD value
    RETURN count(node.done), sum(COUNT { (node)-->() })"""
    assert fetch_rows(driver, query) == [[200, 400]]
    assert len(server.statements) < 60


def test_conditional_query_reads_writes_of_previous_call(driver):
    query = """UNWIND [1, 2, 3, 4] AS i
    CALL apoc.do.when(i <> 2, 'CREATE (:N) WITH 1 AS one MATCH (n:N) RETURN count(n) AS n', '')
    YIELD value RETURN value.n"""
    assert fetch_rows(driver, query) == [[1], [None], [2], [3]]


def test_merge_nodes_reads_relationships_of_previous_call(driver):
    fetch_rows(driver, "UNWIND [1, 2] AS i CREATE (:N {k: 'a'})-[:R {i: i}]->(:N {k: 'b'})")
    merge_query = """MATCH (n:N) WITH n.k AS k, collect(n) AS twins
        CALL apoc.refactor.mergeNodes(twins, {}) YIELD node RETURN count(node)"""
    assert fetch_rows(driver, merge_query) == [[2]]
    relationship_query = (
        "MATCH (a)-[r]->(b) RETURN a.k, b.k, collect(r.i) AS each, count(DISTINCT [a, b])"
    )
    [[source, target, values, pair_count]] = fetch_rows(driver, relationship_query)
    assert (source, target, sorted(values), pair_count) == ("a", "b", [1, 2], 1)
