import random
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from neo4j.time import Date

from boltproxy.store.history import retention
from tests.declared_types.support import (
    OWNERSHIP_TYPES,
    VEHICLE_TYPES,
    expect_violation,
    start_blocked_query,
)
from tests.support.driver_helpers import assert_raises_status

VERSIONS = "CALL og.history($id) YIELD op, payload"
AS_OF = "CALL og.as_of($id, $at)"
WRITES = (
    "CREATE (:Doc {k: $a, v: $v})",
    "CREATE (:Doc {k: $a})-[:CITES {v: $v}]->(:Other {k: $b})",
    "MERGE (n:Doc {k: $a}) ON MATCH SET n.v = $v",
    "MATCH (n {k: $a}) SET n.w = $v",
    "MATCH (n:Doc {k: $a}) REMOVE n.v",
    "MATCH (n:Doc {k: $a}) SET n = {k: $b}",
    "MATCH (n {k: $a}) DETACH DELETE n",
    "MATCH (a {k: $a}), (b {k: $b}) WITH a, b LIMIT 2 CREATE (a)-[:CITES]->(b)",
    "MATCH ({k: $a})-[r]-() SET r.v = $v",
    "MATCH ({k: $a})-[r]->() DELETE r",
)
VALUES = (1, 1.0, -0.0, 0.0, "a\0b", Date(2020, 1, 2), [1, 2], [0.25] * 64, [0.75] * 64, None)
STATE = """MATCH (n:Doc) RETURN elementId(n) AS id, properties(n) AS state
           UNION ALL MATCH ()-[r]->() RETURN elementId(r) AS id, properties(r) AS state"""


def get_current_time():
    return datetime.now(UTC)


def to_exact_repr(state):
    """Return a form of `state` that distinguishes 1 from 1.0 and 0.0 from -0.0."""
    return state and repr(sorted(state.items()))


def expect_no_history():
    return assert_raises_status("ArgumentError", "There is no history of")


def test_as_of_matches_reference_model(primary, secondary):
    rng = random.Random(7)
    primary("CREATE (:Doc {k: 0})-[:CITES]->(:Doc {k: 1})")
    primary("CALL og.enable_history('Doc') CALL og.enable_history('CITES')")
    model = [(get_current_time(), dict(primary(STATE)))]
    for _ in range(60):
        client = rng.choice([primary, secondary])
        with client.open_session() as session, session.begin_transaction() as transaction:
            for write in rng.choices(WRITES, k=rng.randint(1, 4)):
                a, b, v = rng.randrange(5), rng.randrange(5), rng.choice(VALUES)
                transaction.run(write, a=a, b=b, v=v).consume()
            model.append((get_current_time(), model[-1][1]))
            if rng.random() < 0.25:
                transaction.rollback()
        model.append((get_current_time(), dict(primary(STATE))))

    ids = sorted({id for _, states in model for id in states})
    assert len(ids) > 30
    all_as_of = "UNWIND $ids AS id CALL og.as_of(id, $at) YIELD payload RETURN payload"
    for timestamp, states in model:
        actual = [to_exact_repr(state) for (state,) in primary(all_as_of, ids=ids, at=timestamp)]
        assert actual == [to_exact_repr(states.get(id)) for id in ids]


def test_transaction_records_one_version_with_one_timestamp(primary):
    primary("CALL og.enable_history('Doc')")
    ids = primary.fetch_value("CREATE (a:Doc {v: 1}), (b:Doc) RETURN [elementId(a), elementId(b)]")
    with primary.open_session() as session, session.begin_transaction() as transaction:
        for v in 2, 3:
            transaction.run("MATCH (n:Doc) SET n.v = $v", v=v).consume()
        before_commit = get_current_time()
    primary("MATCH (n:Doc) SET n.v = 3")
    primary("MATCH (n:Doc) DELETE n")
    assert primary(VERSIONS, id=ids[0]) == [["d", {"v": 3}], ["u", {"v": 3}], ["i", {"v": 1}]]
    first, second = (primary("CALL og.history($id) YIELD recorded_at", id=id) for id in ids)
    assert first == second
    assert first[1][0] > before_commit


def test_as_of_rejects_unrecorded_time(primary, secondary):
    id = primary.fetch_value("CREATE (n:Doc {v: 1}) RETURN elementId(n)")
    times = [get_current_time()]
    with expect_no_history():
        primary(AS_OF, id=id, at=times[0])
    for query in (
        "CALL og.enable_history('Doc')",
        "CALL og.disable_history('Doc')",
        "MATCH (n) SET n.v = 2",
        "CALL og.enable_history('Doc')",
        "MATCH (n) REMOVE n:Doc",
        "MATCH (n) SET n:Doc, n.v = 3",
    ):
        (primary if "CALL" in query else secondary)(query)
        times.append(get_current_time())
    times.append(get_current_time() + timedelta(days=1))
    for timestamp, v in zip(times, [None, 1, None, None, 2, None, 3, None], strict=True):
        if v:
            assert primary.fetch_value(AS_OF, id=id, at=timestamp) == {"v": v}
        else:
            with expect_no_history():
                primary(AS_OF, id=id, at=timestamp)


def test_history_covers_subtypes_from_when_they_are_declared(primary):
    primary(
        VEHICLE_TYPES
        + OWNERSHIP_TYPES
        + "CALL og.enable_history('Vehicle') CALL og.enable_history('HAS')"
    )
    primary("CREATE (:EV {v: 1})-[:OWNS {v: 2}]->(:Van {v: 3})-[:RENTS {v: 4}]->()")
    history_query = """CALL () { MATCH (x) RETURN x UNION MATCH ()-[x]->() RETURN x }
                  CALL og.history(x) YIELD payload RETURN payload.v AS v ORDER BY v"""
    assert primary(history_query) == [[1], [2]]
    primary("CALL og.create_type('Van', 'entity', ['Car'])")
    primary("CALL og.create_type('RENTS', 'relation', ['HAS'])")
    assert primary(history_query) == [[1], [2], [3], [4]]
    with assert_raises_status("ArgumentError", "inherits its history setting from `Vehicle`"):
        primary("CALL og.disable_history('EV')")


def test_enabling_waits_for_an_open_writer(primary, secondary):
    with secondary.open_session() as session, session.begin_transaction() as writer:
        id = writer.run("CREATE (n:Doc {v: 1}) RETURN elementId(n)").value()[0]
        with start_blocked_query(primary, "CALL og.enable_history('Doc')") as enable_future:
            writer.commit()
    enable_future.result()
    assert primary(VERSIONS, id=id) == [["i", {"v": 1}]]


def test_a_commit_that_fails_records_nothing(primary):
    primary("CALL og.create_type('Doc', 'entity') CALL og.enable_history('Doc')")
    primary("CALL og.add_property('Doc', 'v', 'int')")
    with expect_violation("to be of type `INTEGER`"):
        primary("CREATE (:Doc {v: 'one'})")
    assert primary.execute_sql("SELECT 1 FROM history") == []


def test_types_without_history_send_no_history_statement(primary):
    primary("CALL og.enable_history('Doc')")
    primary.server.statements.clear()
    primary("CREATE (n:Other)-[:R]->() WITH n SET n.v = 1")
    assert not [sql for sql in primary.server.statements if "record_history" in sql]


def test_pruning_keeps_versions_needed_within_retention(primary):
    primary("CALL og.enable_history('Doc')")
    live_id, deleted_id = primary.fetch_value(
        "CREATE (a:Doc {v: 1}), (b:Doc) RETURN [elementId(a), elementId(b)]"
    )
    primary("MATCH (n) CALL og.set_source(n, 'import')")
    primary("MATCH (a {v: 1}), (b) WHERE a <> b SET a.v = 2 DELETE b")
    primary.execute_sql("UPDATE history SET recorded_at = recorded_at - interval '10 days'")
    primary("MATCH (n) SET n.v = 3")
    primary.run_as_owner(retention.prune_expired_records)
    assert len(primary(VERSIONS, id=live_id)) == 3
    primary.run_as_owner(partial(retention.set_history_retention, days=7))
    primary.run_as_owner(retention.prune_expired_records)
    assert primary(VERSIONS, id=live_id) == [["u", {"v": 3}], ["u", {"v": 2}]]
    assert primary(VERSIONS, id=deleted_id) == []
    assert primary.execute_sql("SELECT count(*) FROM provenance") == [(1,)]
    assert primary.fetch_value(AS_OF, id=live_id, at=get_current_time() - timedelta(days=7)) == {
        "v": 2
    }
    with expect_no_history():
        primary(AS_OF, id=live_id, at=get_current_time() - timedelta(days=11))


def test_provenance_round_trips(primary):
    start_time = get_current_time()
    ids = primary.fetch_value("""CREATE (a)-[r:R]->(b) WITH a, r, b
        CALL og.set_source(a, 'draft') CALL og.set_source(a, 'cra\\u0000wl', 1, 'ann')
        CALL og.set_source(elementId(r), 'inference', 0.25)
        RETURN [elementId(a), elementId(r), elementId(b)]""")
    read_query = (
        "UNWIND $ids AS id CALL og.source(id) YIELD source, confidence, author, ingested_at "
    )
    read_query += "RETURN source, confidence, author, ingested_at >= $started"
    expected = [["cra\0wl", 1.0, "ann", True], ["inference", 0.25, None, True], [None] * 4]
    assert repr(primary(read_query, ids=ids, started=start_time)) == repr(expected)
    primary("CALL og.set_source($graph, $id, 'named')", graph=primary.database, id=ids[2])
    assert primary(
        "CALL og.source($graph, $id) YIELD source", graph=primary.database, id=ids[2]
    ) == [["named"]]
    primary("MATCH (n) DETACH DELETE n")
    assert primary(read_query, ids=ids, started=start_time) == [[None] * 4] * 3


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        ("history('n1')", "ArgumentError", "not an element id"),
        ("history(1)", "TypeError", "id of og.history"),
        ("as_of(n, '2020')", "TypeError", "ZONED DATETIME"),
        ("as_of(n, datetime('-999999-01-01T00:00Z'))", "ArgumentError", "no history"),
        ("as_of(n, datetime('+999999-01-01T00:00Z'))", "ArgumentError", "future"),
        ("set_source(n, 's', 1.5)", "ArgumentError", "from 0 to 1"),
        ("set_source('4:boltproxy:99999', 's')", "EntityNotFound", "Node(99999)"),
        ("enable_history('Docs')", "ArgumentError", "Did you mean `Doc`?"),
    ],
)
def test_invalid_calls_have_specific_errors(primary, call, code, message):
    yields = " YIELD payload RETURN payload" if call.startswith(("history", "as_of")) else ""
    with assert_raises_status(code, message):
        primary(f"CREATE (n:Doc) WITH n CALL og.{call}{yields}")
