"""A small graph with every kind of stored object, and helpers to dump and restore it.

Each committed dump contains the version of this graph from its release, so `assert_restored` may
rely only on the contents of the oldest dump. Each dump has its own queries and expected results.
"""

import subprocess
from contextlib import closing, contextmanager

import trio

from boltproxy.postgres.connection import Connection
from boltproxy.postgres.embedded.binaries import ensure_binaries_installed
from boltproxy.postgres.logins import Credentials
from boltproxy.store.change_log import entries
from boltproxy.store.graph import get_table_names
from tests.durability.proxies import assert_integrity
from tests.support.cluster import run_as_superuser
from tests.support.driver_helpers import assert_raises_status, fetch_rows
from tests.support.server import AUTH, ServerThread

AGENT = ("agent", "agent-password")
CREATE_AGENT = f"CREATE USER {AGENT[0]} SET PASSWORD '{AGENT[1]}'"
PARAMETERS = {"bytes": b"\1\xff", "escaped": "a\0b\1", "long": "é" * 200}
VALUES = """[
    true, 7, -9223372036854775808, 1.5, 100.0, -0.0, 1e300, 0.0 / 0.0, 1.0 / 0.0, -1.0 / 0.0,
    '', $escaped, $long, $long + '!', $bytes, [], [3, 4], ['a', $escaped], [date('2020-01-02')],
    [i IN range(0, 63) | i / 8.0], [i IN range(0, 63) | i / -7.0],
    date('2020-01-02'), localtime('12:00:00.5'), time('12:00:00+01:00'),
    localdatetime('2020-01-02T03:04:05'), datetime('2020-01-02T03:04:05-08:00'),
    datetime('2020-01-02T03:04:05[Europe/Paris]'), duration('P1M2DT3.000000004S'),
    point({x: 1, y: 2}), point({x: 1, y: 2, z: 3}), point({longitude: 1, latitude: 2}),
    point({longitude: 1, latitude: 2, height: 3})]"""
VECTOR = "[i IN range(1, 70) | 0.25]"
COMPACTED_QUERIES = (
    "CALL og.create_type('Vehicle', 'entity', [], true)",
    "CALL og.create_type('Car', 'entity', ['Vehicle'])",
    "CALL og.create_type('Person', 'entity')",
    "CALL og.create_type('HAS', 'relation')",
    "CALL og.create_type('OWNS', 'relation', ['HAS'])",
    "CALL og.add_property('Vehicle', 'vin', 'STRING', true, true)",
    "CALL og.add_role('HAS', 'owned', 'Vehicle', 1, 0, 1)",
    "CALL og.enable_history('Vehicle')",
    "CALL og.enable_history('HAS')",
    "CREATE CONSTRAINT FOR (n:Odd) REQUIRE n.k IS NODE KEY",
    "CREATE CONSTRAINT FOR (n:Person) REQUIRE (n.name, n.home) IS UNIQUE",
    "CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE (r.day, r.hour) IS RELATIONSHIP KEY",
    "CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE r.note IS UNIQUE",
    "CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE r.note IS NOT NULL",
    "CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE r.day IS :: INTEGER",
    "CREATE INDEX FOR ()-[r:HAS]-() ON (r.since, r.until)",
    "CREATE TEXT INDEX FOR (n:Person) ON n.name",
    "CREATE POINT INDEX FOR (n:Person) ON n.home",
    "CREATE FULLTEXT INDEX names FOR (n:Person) ON EACH [n.name]",
    "CREATE FULLTEXT INDEX notes FOR ()-[r:SAW]-() ON EACH [r.note]",
    "CREATE VECTOR INDEX near FOR (n:Person) ON n.v",
    "CREATE VECTOR INDEX alike FOR ()-[r:SAW]-() ON r.v "
    "OPTIONS {indexConfig: {`vector.dimensions`: 70, `vector.similarity_function`: 'euclidean'}}",
    f"UNWIND {VALUES} AS k CREATE (:Odd {{k: k}})",
)
UNCOMPACTED_QUERIES = (
    f"CREATE (p:Person {{name: 'Ann Lee', home: point({{x: 1, y: 2}}), v: {VECTOR}}})"
    "-[:OWNS {since: 1, until: 2}]->(c:Car {vin: 'a'}), "
    "(p)-[:SAW {day: 1, hour: 2, note: 'a dent', v: p.v}]->(c), ()",
    "MATCH (c:Car) SET c.colour = 'red' WITH c CALL og.set_source(c, 'register') RETURN 1",
    f"CREATE (:Car {{vin: 'scrapped', v: {VECTOR}}})",
    "MATCH (c:Car {vin: 'scrapped'}) DELETE c",
    CREATE_AGENT,
    "CALL og.create_role('small', {max_rows: 2})",
    f"CALL og.assign_role('{AGENT[0]}', 'small')",
    "CALL og.set_setting('audit_retention_days', 36500)",
)
READ_QUERIES = (
    "MATCH (n) UNWIND keys(n) AS key RETURN id(n), labels(n), key, n[key] ORDER BY id(n), key",
    "MATCH (a)-[r]->(b) UNWIND keys(r) AS key "
    "RETURN id(r), id(a), type(r), id(b), key, r[key] ORDER BY id(r), key",
    f"UNWIND {VALUES} AS k MATCH (n:Odd {{k: k}}) RETURN id(n) ORDER BY id(n)",
    "MATCH ()-[r:HAS {since: 1, until: 2}]->(v:Vehicle {vin: 'a'}) RETURN type(r)",
    "MATCH (c:Car) CALL og.history(c) YIELD recorded_at, op, payload RETURN recorded_at, payload",
    "MATCH ()-[r:OWNS]->() CALL og.history(r) YIELD op RETURN op",
    "MATCH (c:Car) CALL og.source(c) YIELD source RETURN source",
    "CALL db.index.fulltext.queryNodes('names', 'lee') YIELD node RETURN id(node)",
    "CALL db.index.fulltext.queryRelationships('notes', 'dent') YIELD relationship RETURN 1",
    f"CALL db.index.vector.queryNodes('near', 1, {VECTOR}) YIELD node RETURN id(node)",
    f"CALL db.index.vector.queryRelationships('alike', 1, {VECTOR}) YIELD score RETURN score",
    "CALL apoc.meta.stats() YIELD nodeCount, relCount RETURN nodeCount, relCount",
    "CALL og.settings() YIELD key, value WHERE key = 'audit_retention_days' RETURN value",
    "CALL og.audit(1000) YIELD query WHERE query STARTS WITH 'CREATE TEXT' RETURN DISTINCT query",
    "SHOW INDEXES YIELD id, createStatement ORDER BY id",
    "SHOW CONSTRAINTS YIELD id, createStatement ORDER BY id",
    "SHOW USERS YIELD user ORDER BY user",
)
VIOLATING_QUERIES = (
    "CREATE (:Car {vin: 'a'})",
    "CREATE (:Car {vin: 1})",
    "CREATE (:Car)",
    "CREATE (:Vehicle {vin: 'c'})",
    "CREATE (:Odd {k: $long})",
    "CREATE ()-[:SAW {day: 1, hour: 2, note: 'again'}]->()",
    "CREATE ()-[:SAW {day: 2, hour: 2}]->()",
    "MATCH (c:Car {vin: 'a'}) CREATE ()-[:OWNS]->(c)",
)


@contextmanager
def start_server(cluster):
    cluster.ensure_administrator(Credentials(*AUTH))
    with (
        ServerThread(cluster.get_url(), auth=None) as server,
        server.create_driver(auth=AUTH, notifications_min_severity="OFF") as admin,
        server.create_driver(auth=AGENT) as agent,
    ):
        yield admin, agent


def build_graph(cluster):
    """Create the graph with a partly compacted log, and return the result of each read query."""

    async def compact_log():
        with closing(await Connection.open(cluster.get_url())) as owner:
            await entries.compact_change_log(owner, get_table_names("neo4j"), below_xid=None)

    with start_server(cluster) as (admin, _):
        for query in COMPACTED_QUERIES:
            fetch_rows(admin, query, PARAMETERS)
        trio.run(compact_log)
        for query in UNCOMPACTED_QUERIES:
            fetch_rows(admin, query, PARAMETERS)
        results = _run_queries(admin, READ_QUERIES)
    assert all(results.values())
    return results


def consume_transaction_ids(cluster):
    """Advance the transaction counter of `cluster` past the ids in another cluster's change log."""
    loop_sql = "FOR i IN 1..3000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP"
    run_as_superuser(cluster, f"DO $$ BEGIN {loop_sql}; END $$")


def dump_cluster(cluster, *options):
    exclusions = "--exclude-extension=vector", "--exclude-table=*.vectors_*"
    return _run_program("pg_dump", *exclusions, *options, cluster.get_url())


def restore_dump(cluster, dump_bytes, *command):
    with start_server(cluster) as (admin, _):
        fetch_rows(admin, CREATE_AGENT)
        _run_program(
            "psql",
            "--command",
            "DROP SCHEMA graph_neo4j, boltproxy_server CASCADE",
            cluster.get_url(),
        )
        _run_program(
            *command, "--single-transaction", "--dbname", cluster.get_url(), stdin=dump_bytes
        )


def assert_restored(cluster, results):
    """Assert that the graph returns `results`, enforces its constraints and accepts writes."""
    with start_server(cluster) as (admin, agent):
        assert _run_queries(admin, results) == results
        for query in VIOLATING_QUERIES:
            with assert_raises_status("ConstraintValidationFailed"):
                fetch_rows(agent, query, PARAMETERS)
        with assert_raises_status("Forbidden", "max_rows"):
            fetch_rows(agent, "MATCH (n) RETURN n")
        fetch_rows(agent, "CREATE ()-[:OWNS]->(:Car {vin: 'b'})")
        fetch_rows(agent, "CREATE INDEX FOR (n:Car) ON n.colour")
        fetch_rows(agent, "MATCH (c:Car) SET c.colour = 'blue'")
        fetch_rows(agent, "MATCH (n:Odd) DELETE n")
        history_query = (
            "MATCH (c:Car {colour: 'blue'}) CALL og.history(c) YIELD op RETURN count(op)"
        )
        assert fetch_rows(agent, history_query) == [[5]]
        assert fetch_rows(admin, "CALL apoc.meta.stats() YIELD labels RETURN labels.Car") == [[2]]
        fetch_rows(admin, f"DROP USER {AGENT[0]}")
    assert_integrity("--postgres", cluster.get_url())


def _run_queries(driver, queries):
    return {query: list(map(repr, fetch_rows(driver, query, PARAMETERS))) for query in queries}


def _run_program(program, *arguments, stdin=None):
    command = [ensure_binaries_installed() / program, *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout
