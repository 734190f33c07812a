"""Corrupt a valid graph with plain SQL, and assert that the integrity check reports it."""

import psycopg
import pytest
from click.testing import CliRunner

from boltproxy.cli.check import check as command
from boltproxy.store.integrity import find_integrity_errors
from tests.store.samples import EMBEDDING, generate_storable_values
from tests.store.support import create_node, make_index
from tests.support.cluster import run_as_superuser, temporary_database
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread
from tests.support.values import parametrize_cases

SETUP = (
    "CREATE CONSTRAINT one FOR (n:Person) REQUIRE n.name IS UNIQUE",
    "CREATE CONSTRAINT both FOR ()-[r:KNOWS]-() REQUIRE (r.since, r.how) IS RELATIONSHIP KEY",
    "CREATE CONSTRAINT named FOR (n:Person) REQUIRE n.name IS NOT NULL",
    "CREATE CONSTRAINT typed FOR (n:Person) REQUIRE n.age IS :: INTEGER",
    "CREATE INDEX ages FOR (n:Person) ON n.age",
    "CALL og.create_type('Being', 'entity')",
    "CALL og.create_type('Cat', 'entity', ['Being'])",
    "CREATE (a:Person {name: 'a', age: 1, v: $v}) CREATE (b:Person {name: 'b', age: 2}) "
    "CREATE (:Cat) CREATE (a)-[:KNOWS {since: 1, how: 'x', v: $v}]->(b)",
    "CREATE DATABASE other",
)
WHERE_A, WHERE_B = "WHERE properties ->> 'name' = 'a'", "WHERE properties ->> 'name' = 'b'"
UNIQUE_INDEX, EXISTS_TRIGGER, AGE_INDEX = "rule_4", "rule_8", "rule_12"
BUILTIN_INDEXES_SQL = (
    "SELECT indexname FROM pg_indexes WHERE schemaname = 'graph_other' "
    "AND tablename IN ('node', 'relationship')"
)


def build_patch_sql(where, patch):
    return f"UPDATE node SET properties = properties || '{patch}' {where}"


def bypass_index(index, change):
    flag = f"UPDATE pg_index SET indisready = %s WHERE indexrelid = '{index}'::regclass"
    return f"{flag % False}; {change}; {flag % True}"


def bypass_triggers(change):
    return f"SET session_replication_role = replica; {change}"


@pytest.fixture(scope="module")
def template_database(cluster):
    """The name of a PostgreSQL template database with a valid graph."""
    with temporary_database(cluster) as url:
        with ServerThread(url) as server, server.create_driver() as driver:
            for query in SETUP:
                fetch_rows(driver, query, {"v": EMBEDDING})
        yield psycopg.conninfo.conninfo_to_dict(url)["dbname"]


@pytest.fixture
def database_copy(cluster, template_database):
    with temporary_database(cluster, f"TEMPLATE {template_database}") as url:
        yield url


def corrupt_graph(cluster, url, sql):
    name = psycopg.conninfo.conninfo_to_dict(url)["dbname"]
    run_as_superuser(cluster, f"SET search_path = graph_neo4j; {sql}", name)


def run_check(*options):
    return CliRunner().invoke(command, options)


@parametrize_cases(
    ("sql", "message"),
    {
        "lost-source": (
            f"DELETE FROM node {WHERE_A}",
            "Relationship(0) has the source Node(0), which",
        ),
        "lost-target": (
            f"DELETE FROM node {WHERE_B}",
            "Relationship(0) has the target Node(1), which",
        ),
        "repeated-label": (
            f"UPDATE node SET labels = labels || labels {WHERE_B}",
            "Node(1) has an emp",
        ),
        "rewound-ids": ("ALTER SEQUENCE node_id RESTART", "next node would get the id 0, but 2"),
        "lost-embedding": ("UPDATE node SET embeddings = NULL", "is missing its embedding `v`"),
        "stray-embedding": (
            "UPDATE relationship SET properties = properties - 'v'",
            "Relationship(0) has an embedding `v` that is not among its properties",
        ),
        "changed-embedding": (
            "UPDATE node SET embeddings = jsonb_set(embeddings, '{v, float64}', to_jsonb("
            f"overlay(embeddings #>> '{{v, float64}}' PLACING 'AAAA' FROM 193))) {WHERE_A}",
            "Node(0) has an embedding `v` that does not match its marker",
        ),
        "map": (
            build_patch_sql(WHERE_B, '{"m": {"a": 1}}'),
            "Node(1) has a value that cannot be read",
        ),
        "null": (
            build_patch_sql(WHERE_B, '{"m": null}'),
            "Node(1) has a value that cannot be read",
        ),
        "second-form": (
            build_patch_sql(WHERE_B, '{"d": {"date": "2020-01-32"}}'),
            "value of `d` that is not canonically encoded",
        ),
        "no-object": (
            bypass_triggers(f"UPDATE node SET properties = '1' {WHERE_B}"),
            "not a JSON object",
        ),
        "dropped-index": (f"DROP INDEX {AGE_INDEX}", "The index `ages` is missing"),
        "invalid-index": (
            f"UPDATE pg_index SET indisvalid = false WHERE indexrelid = '{UNIQUE_INDEX}'::regclass",
            "The index `one` is missing or invalid",
        ),
        "lax-index": (
            f"DROP INDEX {UNIQUE_INDEX}; CREATE INDEX {UNIQUE_INDEX} ON node (id)",
            "wrong uniqueness",
        ),
        "lost-entry": (
            bypass_index(AGE_INDEX, build_patch_sql(WHERE_B, '{"age": 3}')),
            "The index `ages` finds 1 rows, and the table has 2",
        ),
        "lost-hop": (
            bypass_index("relationship_source", "UPDATE relationship SET target = 0"),
            "The index `relationship_source` finds 0 rows",
        ),
        "lost-label": (
            bypass_index("node_labels", build_patch_sql(WHERE_B, '{"age": 3}')),
            "The index finds 1 nodes for `Person`, and the table has 2",
        ),
        "other-keys": (
            "CREATE OR REPLACE FUNCTION index_key(v jsonb) RETURNS text IMMUTABLE "
            "RETURN translate(v::text, '12', '21')",
            "The index `ages` has rows under the wrong keys",
        ),
        "duplicate": (
            bypass_index(UNIQUE_INDEX, build_patch_sql(WHERE_B, '{"name": "a"}')),
            "`one` is violated. Both Node(0) and Node(1) have",
        ),
        "absent-value": (
            bypass_triggers("UPDATE relationship SET properties = properties - 'how'"),
            "`both` is violated. Relationship(0) with type `KNOWS` must have",
        ),
        "wrong-type": (
            bypass_triggers(build_patch_sql(WHERE_B, '{"age": "2"}')),
            "but was of type `STRING`",
        ),
        "disabled-trigger": (
            f"ALTER TABLE node DISABLE TRIGGER {EXISTS_TRIGGER}",
            "The constraint `named` is not enforced",
        ),
        "lost-ancestor": (
            "UPDATE node SET labels = '{Cat}' WHERE id = 2",
            "`Cat` is violated. Node(2) with label `Cat` must also have",
        ),
        "uncounted-node": (
            "DELETE FROM node WHERE id = 2",
            "(:Being:Cat) is 1, but the table has 0",
        ),
        "uncounted-key": (
            build_patch_sql(WHERE_B, '{"k": 1.5}'),
            "(:Person) with k :: FLOAT is 0, but the",
        ),
        "uncounted-hop": (
            "UPDATE relationship SET target = 2",
            "(:Person)-[:KNOWS]->(:Person) is 1,",
        ),
        "lost-log": ("DELETE FROM change", "[:KNOWS] with how :: STRING is 0, but the table has 1"),
        "lost-table": ("DROP TABLE change CASCADE", "catalog: Check failed on corrupt data"),
    },
)
def test_reports_corruption(cluster, database_copy, sql, message):
    corrupt_graph(cluster, database_copy, sql)
    result = run_check("--postgres", database_copy, "--database", "neo4j")
    assert message in result.stdout
    assert result.exit_code == 1


def test_checks_all_graphs_unless_database_is_given(cluster, database_copy):
    result = run_check("--postgres", database_copy)
    assert (result.exit_code, result.stdout) == (
        0,
        "neo4j: no integrity errors\nother: no integrity errors\n",
    )
    corrupt_graph(cluster, database_copy, f"DROP INDEX {AGE_INDEX}")
    result = run_check("--postgres", database_copy)
    assert (result.exit_code, result.stdout.splitlines()[1:]) == (
        1,
        ["neo4j: 1 integrity error", "other: no integrity errors"],
    )
    assert run_check("--postgres", database_copy, "--database", "Other").exit_code == 0


def test_reports_every_missing_builtin_index(database_copy):
    with psycopg.connect(database_copy, autocommit=True) as owner:
        names = [name for (name,) in owner.execute(BUILTIN_INDEXES_SQL)]
        for name in names:
            owner.execute(f"ALTER INDEX graph_other.{name} RENAME TO was_{name}")
    output = run_check("--postgres", database_copy, "--database", "other").stdout
    assert [name for name in names if f"`{name}` is missing" not in output] == []


@parametrize_cases(
    ("sql", "options", "message"),
    {
        "no-such-graph": ("", ["--database", "nope"], "Database does not exist"),
        "later-format": ("UPDATE graph_state SET format = 99", [], "has storage format 99"),
        "hidden-rows": (
            "ALTER TABLE node ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            [],
            "row-level security",
        ),
    },
)
def test_fails_when_graph_cannot_be_checked(cluster, database_copy, sql, options, message):
    corrupt_graph(cluster, database_copy, sql)
    result = run_check("--postgres", database_copy, *options)
    assert result.exit_code == 1
    assert message in result.stderr


def test_rejects_target_without_graph(postgres_url, tmp_path):
    assert "contains no graph" in run_check("--postgres", postgres_url).stderr
    assert "is not a boltproxy data directory" in run_check("--data", tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_connects_to_data_directory_of_running_server(cluster):
    assert "'boltproxy' contains no graph" in run_check("--data", cluster.data_directory).stderr


async def test_accepts_every_storable_value(harness, connection):
    await harness.create_schema_object(make_index("Odd", "k"))
    async with harness.write(id_count=1000) as writer:
        for value in generate_storable_values(seed=1):
            create_node(writer, ["Odd"], {"k": value})
    assert [message async for message in find_integrity_errors(connection, "neo4j")] == []
