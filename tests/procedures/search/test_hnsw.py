import numpy as np
import psycopg
import pytest

from boltproxy.cache.search.vector import hnsw, search
from tests.procedures.search.samples import VECTOR_INDEX, VECTOR_SEARCH, add_vectors, search_vectors
from tests.support.cluster import run_as_superuser
from tests.support.driver_helpers import fetch_rows, wait_until
from tests.support.server import ServerThread


@pytest.fixture(autouse=True)
def zero_hnsw_threshold(monkeypatch):
    monkeypatch.setattr(search, "MIN_HNSW_COMPONENTS", 0)


@pytest.fixture
def pgvector_setup(cluster, postgres_url):
    database = psycopg.conninfo.conninfo_to_dict(postgres_url)["dbname"]
    run_as_superuser(cluster, "CREATE EXTENSION vector", database)
    with ServerThread(postgres_url) as server, server.create_driver() as driver:
        fetch_rows(driver, VECTOR_INDEX)
        yield server, driver


def count_replica_rows(server):
    """Return the row count of each HNSW replica table."""
    with psycopg.connect(server.postgres_url) as connection:
        tables_query = "SELECT tablename FROM pg_tables WHERE tablename ~ '^vectors_'"
        return [
            connection.execute(f"SELECT FROM graph_neo4j.{table}").rowcount
            for (table,) in connection.execute(tables_query).fetchall()
        ]


@pytest.mark.parametrize(("count", "dimension"), [(300, 16), (30, 2001)], ids=["single", "half"])
def test_hits_are_rescored_and_never_stale(pgvector_setup, monkeypatch, count, dimension):
    monkeypatch.setattr(hnsw, "POLL_INTERVAL_SECONDS", 3600)
    server, driver = pgvector_setup
    vector = add_vectors(driver, count, dimension)[7]
    exact_hits = search_vectors(driver, 5, vector)
    wait_until(lambda: count_replica_rows(server) == [count])
    server.statements.clear()
    assert search_vectors(driver, 5, vector) == exact_hits
    assert any("<->" in sql for sql in server.statements)
    assert len(search_vectors(driver, 600, vector)) == count

    fetch_rows(driver, "MATCH (n {i: 7}) SET n.v = $v", {"v": np.negative(vector).tolist()})
    fetch_rows(driver, "CREATE (:Doc {i: -1, v: $v})", {"v": vector})
    assert list(search_vectors(driver, 5, vector)) == [-1, *list(exact_hits)[1:]]
    own_write_query = (
        f"MATCH (n {{i: -1}}) DELETE n CREATE (:Doc {{i: -2, v: $v}}) WITH 1 AS one {VECTOR_SEARCH}"
    )
    assert fetch_rows(driver, f"{own_write_query} RETURN node.i", {"k": 1, "v": vector}) == [[-2]]

    fetch_rows(driver, "DROP INDEX vector")
    assert count_replica_rows(server) == []


def test_replica_applies_graph_changes(pgvector_setup, monkeypatch):
    monkeypatch.setattr(hnsw, "POLL_INTERVAL_SECONDS", 0.01)
    server, driver = pgvector_setup
    search_vectors(driver, 1, add_vectors(driver, 20, 4)[0])
    wait_until(lambda: count_replica_rows(server) == [20])
    fetch_rows(driver, "MATCH (n) WHERE n.i < 5 DELETE n")
    wait_until(lambda: count_replica_rows(server) == [15])


def test_search_is_exact_above_hnsw_dimension_limit(pgvector_setup):
    server, driver = pgvector_setup
    assert list(search_vectors(driver, 1, add_vectors(driver, 3, 4096)[2])) == [2]
    assert count_replica_rows(server) == []


def test_search_is_exact_without_pgvector(driver):
    fetch_rows(driver, VECTOR_INDEX)
    assert list(search_vectors(driver, 1, add_vectors(driver, 9, 4)[2])) == [2]
