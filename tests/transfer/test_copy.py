import re
from contextlib import closing

import pytest

from boltproxy.errors import StatusError
from boltproxy.postgres.logins import Credentials
from boltproxy.transfer import ServerEndpoint, TransferClient, client, copy_database, export
from tests.support.bolt import BoltClient
from tests.support.datasets import clear_graph
from tests.support.ports import find_free_port
from tests.support.server import ServerThread
from tests.support.tls import create_server_context
from tests.support.values import parametrize_cases
from tests.transfer.sample_graph import (
    SCHEMA_STATEMENTS,
    dump_database,
    load_sample_graph,
    run_copy,
)

EXPECTED_SUMMARY = (
    f"27 nodes, 24 relationships, and {len(SCHEMA_STATEMENTS)} indexes and constraints"
)


@pytest.fixture
def target(postgres_url):
    with ServerThread(postgres_url) as server:
        yield server


@pytest.fixture
def neo4j(reference):
    with reference.create_driver() as driver, driver.session() as session:
        clear_graph(session)
        yield reference
        clear_graph(session)


def run_query(server, query, **options):
    with BoltClient(server.uri).log_in(server.auth) as connection:
        return connection.run(query, **options)


def connect_client(role, server):
    return closing(TransferClient(ServerEndpoint(role, server.uri, Credentials(*server.auth))))


def test_copies_all_data_with_small_batches(server, target, monkeypatch):
    monkeypatch.setattr(export, "_IDS_PER_QUERY", 7)
    monkeypatch.setattr(client, "_BATCH_BYTES", 50)
    load_sample_graph(server)
    before = dump_database(server)
    result = run_copy(server, target)
    assert result.exit_code == 0, result.output
    assert EXPECTED_SUMMARY in result.stdout
    assert "Copying relationships" in result.stderr
    assert dump_database(target) == before == dump_database(server)


@pytest.mark.compat
def test_copies_from_neo4j(neo4j, server):
    load_sample_graph(neo4j)
    assert EXPECTED_SUMMARY in run_copy(neo4j, server).output
    assert dump_database(server) == dump_database(neo4j)


@pytest.mark.compat
def test_copies_to_neo4j(server, neo4j):
    load_sample_graph(server)
    assert EXPECTED_SUMMARY in run_copy(server, neo4j).output
    assert dump_database(neo4j) == dump_database(server)


@pytest.mark.compat
def test_unsupported_constraint_leaves_target_empty(server, neo4j):
    load_sample_graph(server)
    run_query(server, "CREATE CONSTRAINT needed FOR (n:Other) REQUIRE n.key IS NOT NULL")
    before = dump_database(neo4j)
    result = run_copy(server, neo4j)
    assert result.exit_code == 1
    assert "`needed`" in result.stderr and "Enterprise" in result.stderr
    assert dump_database(neo4j) == before


def test_copies_between_databases_of_one_server(target):
    run_query(target, "CREATE DATABASE first", db="system")
    run_query(target, "CREATE DATABASE second", db="system")
    run_query(target, "CREATE (:Item {key: 1})", db="first")
    run_copy(target, target, "--from-database", "first", "--to-database", "second")
    assert run_query(target, "MATCH (n:Item) RETURN n.key", db="second") == [[1]]
    assert run_query(target, "MATCH (n) RETURN n") == []


@pytest.mark.parametrize(
    "existing_content", ["CREATE ()", SCHEMA_STATEMENTS[0], SCHEMA_STATEMENTS[2]]
)
def test_rejects_nonempty_target_without_modifying_it(server, target, existing_content):
    run_query(server, "CREATE (:Item)")
    run_query(target, existing_content)
    before = dump_database(target)
    result = run_copy(server, target)
    assert result.exit_code == 1
    assert "The target is not empty" in result.stderr
    assert dump_database(target) == before


@parametrize_cases(
    "side, statement, expected_message",
    {
        "new-node": (
            "source",
            "CREATE (:Item)-[:NEXT]->(:Item)",
            "Nodes were created in the source",
        ),
        "lost-node": ("source", "MATCH (n {key: 2}) DETACH DELETE n", "nodes differ"),
        "new-index": ("source", "CREATE INDEX late FOR (n:Item) ON (n.z)", "differ: late"),
        "float-for-integer": ("target", "MATCH (n {key: 2}) SET n.key = 2.0", "nodes differ"),
        "lost-label": ("target", "MATCH (n:Other) REMOVE n:Other", "nodes differ"),
        "extra-relationship": (
            "target",
            "MATCH (n {key: 0}) CREATE (n)-[:LOOP]->(n)",
            "relationships differ",
        ),
    },
)
def test_detects_concurrent_write(server, target, side, statement, expected_message):
    def write_during_copy(step, entities):
        if step == "Copying relationships":
            run_query({"source": server, "target": target}[side], statement)
        return entities.stream_batches()

    load_sample_graph(server)
    with (
        connect_client("source", server) as source_client,
        connect_client("target", target) as target_client,
        pytest.raises(StatusError, match=f"(?s){expected_message}.*incomplete copy"),
    ):
        copy_database(source_client, target_client, write_during_copy)


@parametrize_cases(
    "options, expected_message",
    {
        "wrong-password": (["--to-auth", "neo4j/secret"], "target failed.*Unauthorized"),
        "absent-database": (["--from-database", "absent"], "source failed.*DatabaseNotFound"),
        "login-in-uri": (["--to", "bolt://neo4j:secret@127.0.0.1"], "without credentials"),
        "other-scheme": (["--from", "http://127.0.0.1"], "expected bolt://"),
        "bad-port": (["--from", "bolt://127.0.0.1:port"], "source failed: Port"),
        "nobody-listens": (["--from", f"bolt://127.0.0.1:{find_free_port()}"], "refused"),
    },
)
def test_reports_invalid_connection_options(server, options, expected_message):
    result = run_copy(server, server, *options)
    assert result.exit_code == 1
    assert re.search(expected_message, result.stderr)
    assert "secret" not in result.output


def test_verifies_certificate_unless_scheme_is_ssc(server, postgres_url, certificate_authority):
    with ServerThread(postgres_url, tls=create_server_context(certificate_authority)) as target:
        result = run_copy(server, target, "--to", f"bolt+s://{target.address}")
        assert "certificate verify failed" in result.stderr
        assert run_copy(server, target, "--to", f"bolt+ssc://{target.address}").exit_code == 0
