"""A result served from a cache takes one round trip, is current and respects privileges."""

import pytest

from boltproxy.engine import builtin
from tests.support.driver_helpers import assert_raises_status, fetch_rows
from tests.support.server import ServerThread

CACHED_QUERIES = {
    "count-of-a-label": "MATCH (n:A) RETURN count(n)",
    "count-of-a-type": "MATCH (:A)-[r:R]->() RETURN count(r)",
    "procedure": "CALL db.labels()",
    "two-procedures": "CALL db.labels() YIELD label CALL apoc.meta.stats() YIELD labels RETURN *",
}


@pytest.fixture
def database(deployment, monkeypatch):
    monkeypatch.setattr(builtin, "ACCESS_LEVEL_TTL_SECONDS", 3600)
    name = deployment.create_database()
    fetch_rows(deployment.admin, "CREATE (:A)-[:R]->(:B)", database=name)
    return name


@pytest.mark.parametrize("query", [*CACHED_QUERIES.values(), "SHOW INDEXES"])
def test_cached_query_sends_one_statement(deployment, database, query):
    fetch_rows(deployment.admin, query, database=database)
    deployment.server.statements.clear()
    fetch_rows(deployment.admin, query, database=database)
    assert len(deployment.server.statements) == 1


def test_each_query_in_transaction_sees_commits_of_another_proxy(deployment, database):
    with (
        ServerThread(deployment.server.postgres_url) as other,
        other.create_driver() as other_driver,
        deployment.admin.session(database=database) as session,
        session.begin_transaction() as transaction,
    ):
        for expected in range(1, 5):
            for _ in range(2):
                assert transaction.run(CACHED_QUERIES["count-of-a-label"]).value() == [expected]
            fetch_rows(other_driver, "CREATE (:A)", database=database)


def test_query_sees_its_autonomous_commits(deployment, database):
    query = """
        CALL apoc.meta.stats() YIELD nodeCount AS before
        CALL apoc.periodic.iterate('RETURN 1', 'CREATE (:A)', {}) YIELD total
        CALL apoc.meta.stats() YIELD nodeCount AS after RETURN before, after"""
    assert fetch_rows(deployment.admin, query, database=database) == [[2, 3]]


@pytest.mark.parametrize("privilege", ["USAGE ON SCHEMA {}", "SELECT ON {}.node"])
@pytest.mark.parametrize("query", CACHED_QUERIES.values(), ids=CACHED_QUERIES)
def test_revoked_privilege_applies_immediately(deployment, database, query, privilege):
    name, user = deployment.create_user()
    for _ in range(2):
        assert fetch_rows(user, query, database=database)
    deployment.execute_sql(f"REVOKE {privilege.format(f'graph_{database}')} FROM {name}")
    with assert_raises_status("Forbidden"):
        fetch_rows(user, query, database=database)
