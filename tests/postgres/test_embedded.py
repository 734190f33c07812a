import os
import signal
import stat

import psycopg
import pytest
import trio

from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection, ConnectionLostError
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from boltproxy.postgres.logins import Credentials
from tests.support.cluster import NON_DURABLE_SETTINGS
from tests.support.sql import fetch_value


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """A path that is too long for a socket, needs shell quoting, and is private to its owner."""
    return tmp_path_factory.mktemp("embedded") / ("it's a long name " * 8) / "né"


@pytest.fixture
def embedded_cluster(data_directory):
    with EmbeddedCluster.run(data_directory, settings=NON_DURABLE_SETTINGS) as cluster:
        yield cluster


def fetch_row(cluster, sql, **credentials):
    with psycopg.connect(cluster.get_url(), **credentials) as connection:
        return connection.execute(sql).fetchone()


def test_cluster_is_private_and_owner_is_not_superuser(embedded_cluster, data_directory):
    assert fetch_row(
        embedded_cluster,
        """SELECT rolsuper, rolcreaterole, current_setting('listen_addresses'), '[1]'::vector::text
           FROM pg_roles WHERE rolname = current_user""",
    ) == (False, True, "", "[1]")
    for path in (data_directory, data_directory / "postgres-password"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    with pytest.raises(StatusError, match="in use by another"), EmbeddedCluster.run(data_directory):
        pass


def test_the_first_login_is_generated_once_and_can_be_reset(embedded_cluster):
    embedded_cluster.ensure_administrator(None)
    generated_password = embedded_cluster.password_file.read_text().strip()
    assert stat.S_IMODE(embedded_cluster.password_file.stat().st_mode) == 0o600
    embedded_cluster.ensure_administrator(None)
    is_administrator_sql = "SELECT pg_has_role('boltproxy', 'USAGE')"
    assert fetch_row(
        embedded_cluster, is_administrator_sql, user="neo4j", password=generated_password
    ) == (True,)

    embedded_cluster.ensure_administrator(Credentials("neo4j", "chosen"))
    embedded_cluster.ensure_administrator(None)
    assert not embedded_cluster.password_file.exists()
    assert fetch_row(embedded_cluster, is_administrator_sql, user="neo4j", password="chosen") == (
        True,
    )
    with pytest.raises(psycopg.OperationalError, match="authentication failed"):
        fetch_row(embedded_cluster, "SELECT", user="neo4j", password=generated_password)
    with pytest.raises(StatusError, match="is reserved by the embedded PostgreSQL"):
        embedded_cluster.ensure_administrator(Credentials("postgres", "chosen"))


@pytest.mark.slow
async def test_restarts_killed_postgres_with_busy_backend(
    embedded_cluster, data_directory, nursery
):
    connection = await Connection.open(embedded_cluster.get_url())
    await connection.execute_script("CREATE TABLE kept AS SELECT 7")
    connection.close()
    busy_connection = psycopg.connect(embedded_cluster.get_url())
    busy_connection.pgconn.send_query(b"DO $$ BEGIN RAISE NOTICE 'begun'; LOOP END LOOP; END $$")
    await trio.lowlevel.wait_readable(busy_connection.fileno())
    os.kill(
        int((data_directory / "cluster" / "postmaster.pid").read_text().split()[0]), signal.SIGKILL
    )
    nursery.start_soon(embedded_cluster.supervise)
    with trio.fail_after(60):
        while connection.closed:
            try:
                connection = await Connection.open(embedded_cluster.get_url())
            except ConnectionLostError:
                await trio.sleep(0.05)
    assert await fetch_value(connection, "TABLE kept") == "7"
    connection.close()
    busy_connection.close()


def test_missing_binaries_error_includes_path(tmp_path):
    with (
        pytest.raises(StatusError, match=r"Cannot run .*initdb"),
        EmbeddedCluster.run(tmp_path / "data", binaries=tmp_path),
    ):
        pass
