"""A batch produces the same graph, counters and errors as row-by-row execution."""

import gc
import json
from collections import Counter

import pytest

from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.writes.batch_evaluation import MIN_BATCH_ROWS
from tests.support.driver_helpers import assert_raises_status, fetch_rows

ROWS = [
    {"id": i % 7, "to": i % 3, "text": f"t{i}", "maybe": i if i % 2 else None, "map": {f"k{i}": i}}
    for i in range(MIN_BATCH_ROWS * 2)
]
SETUP_QUERY = "UNWIND range(0, 3) AS id CREATE (:A {id: id, n: 0, maybe: 0})"
MATCH_ENDPOINTS = "MATCH (a:A {id: row.id}), (b:A {id: row.to})"

WRITES = {
    "create-and-replace": "CREATE (n:B {old: 1}) SET n = row.map",
    "create-with-nulls": "CREATE (:B {id: row.id, maybe: row.maybe, list: [row.id, 0.5]})",
    "create-with-labels-by-row": "CREATE (:$('L' + row.to) {id: row.id})",
    "create-with-types-by-row": (
        f"{MATCH_ENDPOINTS} CREATE (a)-[:$('T' + row.to) {{text: row.text}}]->(b)"
    ),
    "last-row-wins": "MATCH (n:A {id: row.id}) SET n.text = row.text, n.sum = row.id + row.to",
    "a-lone-null": "MATCH (n:A {id: row.id}) SET n.maybe = row.maybe",
    "a-null-among-others": "MATCH (n:A {id: row.id}) SET n.maybe = row.maybe, n.text = row.text",
    "changes-go-row-by-row": f"{MATCH_ENDPOINTS} SET a.text = row.text, b += {{text: row.to}}",
    "reads-what-it-sets": "MATCH (n:A {id: row.id}) SET n.n = n.n + 1",
    "reads-what-it-does-not-set": (
        f"{MATCH_ENDPOINTS} SET a.n = a.id + b.id, b += {{text: a.maybe}}"
    ),
    "reads-what-another-change-sets": (
        f"{MATCH_ENDPOINTS} SET a.n = b.maybe + 1, b += {{maybe: a.id}}"
    ),
    "through-a-map": "MATCH (n:A {id: row.id}) WITH n, {m: [n]} AS w SET n.n = w.m[0].n + 1",
    "copies-an-entity": f"{MATCH_ENDPOINTS} SET a.text = row.text, b += a, b.id = row.to",
    "merge-then-set": "MERGE (n:A {id: row.id}) SET n += row.map, n.id = row.id",
    "merge-either-way": "MERGE (n:A {id: row.id}) ON CREATE SET n.n = row.to, n.first = row.text "
    "ON MATCH SET n.n = n.n + 1",
    "on-create-reads-what-on-match-sets": "MATCH (z:A {id: 0}) MERGE (n:A {id: row.id}) "
    "ON CREATE SET n.n = z.n ON MATCH SET n.n = n.n + 1",
    "on-match-moves-the-key": "MERGE (n:A {id: row.id}) ON MATCH SET n.id = row.id + 1",
    "on-create-restates-the-key": "MERGE (n:A {id: row.id}) ON CREATE SET n = row {.id, .text} "
    "ON MATCH SET n += row.map",
    "on-create-drops-the-key": "MERGE (n:A {id: row.id}) ON CREATE SET n = row.map",
    "on-match-maps-another-key": "MERGE (n:A {id: row.id}) ON MATCH SET n += {id: row.to}",
    "merge-on-match-adds-a-map": "MERGE (n:A {id: row.id}) ON MATCH SET n += {n: n.id + row.to}",
    "merge-links": f"{MATCH_ENDPOINTS} MERGE (a)-[r:R]->(b) SET r.text = row.text",
    "merge-links-either-way": f"{MATCH_ENDPOINTS} MERGE (a)-[r:R]-(b) ON CREATE SET r.n = a.id",
    "merge-links-then-relabel": f"{MATCH_ENDPOINTS} MERGE (a)-[:R]->(b) SET a:C",
}
DUMP_QUERY = (
    "MATCH (n) OPTIONAL MATCH (n)-[r]->(m) "
    "RETURN labels(n), properties(n), type(r), properties(r), properties(m)"
)


def run_batches(driver, clauses, batches):
    fetch_rows(driver, "MATCH (n) DETACH DELETE n")
    fetch_rows(driver, SETUP_QUERY)
    counters = Counter()
    with driver.session() as session, session.begin_transaction() as transaction:
        for batch in batches:
            summary = transaction.run(f"UNWIND $rows AS row {clauses}", rows=batch).consume()
            counters.update(summary.metadata.get("stats", {}))
    del counters["contains-updates"]
    return Counter(
        json.dumps(record, sort_keys=True) for record in fetch_rows(driver, DUMP_QUERY)
    ), counters


@pytest.mark.parametrize("clauses", WRITES.values(), ids=WRITES)
def test_batch_equals_row_by_row_execution(pushdown_mode_driver, clauses):
    batched = run_batches(pushdown_mode_driver, clauses, [ROWS])
    assert batched == run_batches(pushdown_mode_driver, clauses, [[row] for row in ROWS])


MOVE = "CREATE (p)-[new:NEW]->(q) SET new = properties(r) DELETE r"


@pytest.mark.parametrize(
    ("source", "hop", "moved"),
    [
        ("MATCH (p:A)", "(p)-[r:OLD]->(q)", 3),
        ("MATCH (p:A)", "(p)-[r:OLD]-(q)", 3),
        ("MATCH (p:A {id: 0}) UNWIND [1, 2] AS twice", "(p)-[r:OLD]->(q)", 1),
    ],
    ids=["each-its-own", "found-from-both-ends", "invoked-twice"],
)
def test_a_subquery_moves_a_relationship_once(driver, source, hop, moved):
    fetch_rows(driver, SETUP_QUERY)
    fetch_rows(driver, "MATCH (a:A), (b:A {id: a.id + 1}) CREATE (a)-[:OLD {w: 1}]->(b)")
    fetch_rows(driver, f"{source} CALL (p) {{ MATCH {hop} {MOVE} }}")
    assert fetch_rows(driver, "MATCH ()-[r:NEW]->() RETURN sum(r.w)") == [[moved]]
    assert fetch_rows(driver, "MATCH ()-[r:OLD]->() RETURN count(r)") == [[3 - moved]]


@pytest.mark.parametrize(
    ("pattern", "update"),
    [
        ("(:A)-[r:OLD]->()", "DELETE r"),
        ("(a:A) WHERE a.done IS NULL", "SET a.done = true"),
        ("(a:A)", "REMOVE a:A"),
    ],
    ids=["deleted", "set", "relabelled"],
)
def test_subquery_does_not_fail_on_match_removed_by_earlier_row(driver, pattern, update):
    fetch_rows(driver, "CREATE (:A)-[:OLD]->()")
    call = f"CALL (d) {{ MATCH {pattern} CREATE (:Made {{v: 1 / d}}) {update} }}"
    with assert_raises_status("ArithmeticError"):
        fetch_rows(driver, f"UNWIND [0, 1] AS d {call}")
    fetch_rows(driver, f"UNWIND [1, 0] AS d {call}")
    assert fetch_rows(driver, "MATCH (m:Made) RETURN m.v") == [[1]]


def test_a_subquery_that_moves_relationships_runs_once_for_all_rows(server):
    with server.create_driver() as driver:
        fetch_rows(driver, "UNWIND range(1, 20) AS i CREATE (:A)-[:OLD]->()")
        server.statements.clear()
        fetch_rows(driver, f"MATCH (p:A) CALL (p) {{ MATCH (p)-[r:OLD]->(q) {MOVE} }}")
    assert sum(sql.startswith("INSERT") for sql in server.statements) == 1


@pytest.mark.parametrize("clauses", WRITES.values(), ids=WRITES)
def test_batch_is_freed_without_garbage_collection(driver, clauses):
    def count_executions():
        return sum(type(instance) is ExecutionContext for instance in gc.get_objects(generation=0))

    gc.disable()
    try:
        before = count_executions()
        run_batches(driver, clauses, [ROWS])
        assert count_executions() <= before
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("first", "second", "code", "message"),
    [
        ({"v": {}}, {"d": 0}, "TypeError", "primitive"),
        ({"d": 0}, {"v": {}}, "ArithmeticError", "zero"),
    ],
    ids=["storing", "computing"],
)
def test_reports_error_of_first_invalid_row(driver, first, second, code, message):
    batch = [{"v": 1, "d": 1} | override for override in (*[{}] * MIN_BATCH_ROWS, first, second)]
    with assert_raises_status(code, message):
        fetch_rows(
            driver, "UNWIND $rows AS r CREATE (n) SET n.v = r.v, n.q = 1 / r.d", {"rows": batch}
        )
    assert fetch_rows(driver, "MATCH (n) RETURN n") == []
