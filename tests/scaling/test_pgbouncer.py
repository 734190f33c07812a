"""Tests through a real PgBouncer, which rejects or silently ignores startup options."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import neo4j
import psycopg
import pytest
import trio
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection, PostgresError, SqlStatement
from boltproxy.postgres.logins import Authenticator, Credentials, UnauthorizedError
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.postgres.pooler import parse_options
from boltproxy.store.integrity import find_integrity_errors
from tests.support.cluster import run_as_superuser, temporary_database
from tests.support.driver_helpers import assert_raises_status, fetch_rows, wait_until
from tests.support.pgbouncer import PGBOUNCER_PATH, run_pgbouncer
from tests.support.process import run_server
from tests.support.replicas import run_primary
from tests.support.server import ServerThread
from tests.support.sql import fetch_value

pytestmark = pytest.mark.skipif(not PGBOUNCER_PATH, reason="PgBouncer is not installed")

PASSWORD = "first-password"
PASSWORDS = dict.fromkeys(["pooled_chief", "pooled_ada", "pooled_bob"], PASSWORD)
IGNORE_OPTIONS_SETTINGS = {"ignore_startup_parameters": "options"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        pytest.param("-c a=1 -cb.c=2 --d-e=3", {"a": "1", "b.c": "2", "d_e": "3"}, id="forms"),
        pytest.param(r"-c role=a\ b\\\ -c", {"role": "a b\\ -c"}, id="escapes"),
        pytest.param("-c JIT=on -c jit=off", {"jit": "off"}, id="the-last-wins"),
        pytest.param(
            "-c default_transaction_read_only=on", {"transaction_read_only": "on"}, id="defaults"
        ),
    ],
)
def test_options_become_settings(options, expected):
    assert parse_options(options) == expected


@pytest.mark.parametrize("settings", [{}, IGNORE_OPTIONS_SETTINGS], ids=["rejecting", "ignoring"])
async def test_settings_apply_to_every_transaction_and_do_not_leak(postgres_url, settings):
    read_settings = SqlStatement(
        "SELECT current_setting('work_mem') || current_setting('enable_seqscan')"
    )
    with run_pgbouncer(postgres_url, default_pool_size=1, min_pool_size=0, **settings) as url:
        with closing(
            await Connection.open(make_conninfo(url, options="-c work_mem=77kB"))
        ) as connection:
            block = [SqlStatement("BEGIN"), read_settings, SqlStatement("COMMIT")]
            results = await connection.execute_pipeline([read_settings, *block, read_settings])
            assert [result.to_rows() for result in results[::2]] == [[(b"77kBoff",)]] * 3
        with psycopg.connect(url) as other_connection:
            assert other_connection.execute(read_settings.sql).fetchone() == ("32MBon",)


async def test_a_cancel_stops_its_own_statement_and_no_later_one(postgres_url):
    with run_pgbouncer(postgres_url) as url, closing(await Connection.open(url)) as connection:
        with trio.move_on_after(0.05):
            await connection.execute("SELECT pg_sleep(600)")
        sleeping_count_sql = (
            "SELECT count(*) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'"
        )
        assert await fetch_value(connection, sleeping_count_sql + " AND state = 'active'") == "0"


async def test_pooled_connection_keeps_no_local_state(postgres_url):
    with run_pgbouncer(postgres_url) as url, closing(await ConnectionPool.open(url)) as pool:
        async with pool.use_connection(pool.owner) as connection:
            connection.local_state["ids"] = range(256)
        assert not connection.local_state


async def test_check_reads_through_the_pooler(postgres_url):
    with run_pgbouncer(postgres_url) as url:
        with ServerThread(url) as server, server.create_driver() as driver:
            fetch_rows(driver, "CREATE (:A)-[:R]->(:B)")
        with closing(await Connection.open(url)) as connection:
            assert [error async for error in find_integrity_errors(connection, "neo4j")] == []
            await connection.execute("DELETE FROM graph_neo4j.node")
            errors = [error async for error in find_integrity_errors(connection, "neo4j")]
    assert "does not exist" in errors[0]


async def open_pool_and_logins(url, direct_url=None, single_login=None):
    with closing(await ConnectionPool.open(url)) as pool:
        await Authenticator.open(pool, single_login, direct_url)
        async with pool.use_connection(pool.owner) as owner:
            await owner.execute("BEGIN")


async def test_role_logins_require_direct_url(postgres_url):
    with run_pgbouncer(postgres_url) as url:
        await open_pool_and_logins(url, single_login=Credentials("app", "secret"))
        await open_pool_and_logins(url, direct_url=postgres_url)
        with pytest.raises(StatusError, match="--postgres-direct"):
            await open_pool_and_logins(url)


async def test_rejects_pooler_that_overrides_role(postgres_url):
    secret = conninfo_to_dict(postgres_url)["password"]
    with (
        run_pgbouncer(postgres_url, database_line=f"user=postgres password={secret}") as url,
        pytest.raises(StatusError, match="Remove user="),
    ):
        await open_pool_and_logins(url, postgres_url)


async def test_rejects_other_isolation_level(cluster, postgres_url):
    name = conninfo_to_dict(postgres_url)["dbname"]
    setting = "default_transaction_isolation = serializable"
    run_as_superuser(cluster, f"ALTER DATABASE {name} SET {setting}")
    with run_pgbouncer(postgres_url) as url, pytest.raises(StatusError, match="ALTER ROLE"):
        await open_pool_and_logins(url, postgres_url)


async def test_rejects_statement_pooling_mode(postgres_url):
    with (
        run_pgbouncer(postgres_url, pool_mode="statement") as url,
        pytest.raises(PostgresError, match="statement pooling mode"),
    ):
        await open_pool_and_logins(url, postgres_url)


@pytest.mark.parametrize("auth_type", ["trust", "scram-sha-256"])
async def test_rejects_password_that_only_pooler_accepts(cluster, postgres_url, auth_type):
    cluster.ensure_administrator(Credentials("pooled_old", "second-password"))
    with (
        run_pgbouncer(postgres_url, {"pooled_old": PASSWORD}, auth_type=auth_type) as url,
        closing(await ConnectionPool.open(url)) as pool,
    ):
        logins = await Authenticator.open(pool, None, postgres_url)
        with pytest.raises(UnauthorizedError):
            await logins.verify_password("pooled_old", PASSWORD)


@pytest.mark.slow
async def test_passwords_are_not_checked_at_another_cluster(postgres_url):
    secret = conninfo_to_dict(postgres_url)["password"]
    with run_primary() as other:
        run_as_superuser(other, f"ALTER ROLE boltproxy PASSWORD '{secret}'")
        with pytest.raises(StatusError, match="a different cluster"):
            await open_pool_and_logins(postgres_url, other.get_url())


@pytest.fixture(scope="module")
def deployment(cluster):
    cluster.ensure_administrator(Credentials("pooled_chief", PASSWORD))
    with (
        temporary_database(cluster) as direct_url,
        run_pgbouncer(direct_url, PASSWORDS, **IGNORE_OPTIONS_SETTINGS) as url,
        run_server("--postgres", url, "--postgres-direct", direct_url) as proxy,
        proxy.create_driver(("pooled_chief", PASSWORD)) as proxy.admin,
        psycopg.connect(direct_url, autocommit=True) as proxy.owner,
    ):
        for user in ("pooled_ada", "pooled_bob"):
            fetch_rows(proxy.admin, "CREATE USER $u SET PASSWORD $p", {"u": user, "p": PASSWORD})
        yield proxy


@pytest.mark.slow
def test_concurrent_writers_lose_no_updates(deployment):
    fetch_rows(deployment.admin, "CREATE CONSTRAINT FOR (c:Counter) REQUIRE c.k IS UNIQUE")
    query = "MERGE (c:Counter {k: $k}) SET c.n = coalesce(c.n, 0) + 1 CREATE (c)-[:R]->(:Tick)"
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda k: deployment.admin.execute_query(query, k=k % 3), range(60)))
    count_query = "MATCH (c:Counter)-->(t) RETURN c.n, count(t) ORDER BY c.n"
    assert fetch_rows(deployment.admin, count_query) == [[20, 60]]
    assert fetch_rows(deployment.admin, "MATCH (t:Tick) RETURN count(t)") == [[60]]


@pytest.mark.slow
def test_a_long_result_streams(deployment):
    fetch_rows(deployment.admin, "UNWIND range(1, 3500) AS i CREATE (:Row {i: i})")
    with deployment.admin.session() as session, session.begin_transaction() as transaction:
        first = transaction.run("MATCH (r:Row) RETURN r.i")
        transaction.run("MATCH (r:Row) DELETE r").consume()
        assert sorted(first.value()) == list(range(1, 3501))


@pytest.mark.slow
def test_impersonation_applies_and_does_not_leak(deployment):
    fetch_rows(deployment.admin, "CREATE DATABASE closed")
    fetch_rows(
        deployment.admin, "USE closed CREATE ({owner: 'pooled_ada'}), ({owner: 'pooled_bob'})"
    )
    deployment.owner.execute("""
        ALTER TABLE graph_closed.node ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON graph_closed.node USING (properties ->> 'owner' = current_user)""")
    query = "USE closed MATCH (n) RETURN n.owner ORDER BY n.owner"
    for user in ["pooled_ada", "pooled_bob"] * 4:
        assert fetch_rows(deployment.admin, query, impersonated_user=user) == [[user]]
        assert fetch_rows(deployment.admin, query) == [["pooled_ada"], ["pooled_bob"]]


@pytest.mark.slow
def test_a_timeout_cancels_the_statement(deployment):
    fetch_rows(deployment.admin, "CREATE (:Held)")
    blocked_locks_sql = "SELECT FROM pg_locks WHERE NOT granted"
    with deployment.admin.session() as session, session.begin_transaction() as lock_holder:
        lock_holder.run("MATCH (h:Held) SET h.n = 1").consume()
        with assert_raises_status("TransactionTimedOutClientConfiguration"):
            fetch_rows(deployment.admin, neo4j.Query("MATCH (h:Held) SET h.n = 2", timeout=0.3))
        wait_until(lambda: not deployment.owner.execute(blocked_locks_sql).rowcount)
    assert fetch_rows(deployment.admin, "MATCH (h:Held) RETURN h.n") == [[1]]
