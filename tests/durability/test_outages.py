"""A PostgreSQL outage causes a clear error, and the proxy recovers without a restart."""

import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from boltproxy.postgres.connection import Connection, ConnectionLostError
from boltproxy.postgres.embedded.cluster import EmbeddedCluster, attach_to_cluster
from boltproxy.postgres.embedded.postmaster import CLUSTER_DIRECTORY, read_pid_file
from boltproxy.postgres.pool import RESERVED_SLOTS, ConnectionPool
from tests.durability.crashes import is_every_process_dead, list_process_tree
from tests.durability.proxies import ProxyProcess, assert_integrity, supervise_cluster
from tests.durability.tcp_proxy import AUTHENTICATION_OK, TcpProxy
from tests.support.cluster import NON_DURABLE_SETTINGS
from tests.support.driver_helpers import assert_raises_status, fetch_rows, wait_until
from tests.support.process import COMMAND
from tests.support.server import ServerThread

COUNT_NOTES = "MATCH (n:Note) RETURN count(n)"
BULK_CREATE = "UNWIND range(1, 5000) AS i CREATE (:Note {text: randomUUID()})"
# The mount is in the server's private namespace, so it is removed when the server exits.
SMALL_DISK_SCRIPT = 'mount -t tmpfs -o size=128m,mode=700 tmpfs "$0" && exec "$@"'


async def test_disconnect_during_login_is_not_an_authentication_error(postgres_url):
    with TcpProxy(postgres_url) as tcp_proxy:
        tcp_proxy.disconnect_on = AUTHENTICATION_OK
        with pytest.raises(ConnectionLostError):
            await Connection.open(tcp_proxy.url)


def test_recovers_from_pool_exhaustion(postgres_url, monkeypatch):
    monkeypatch.setitem(ConnectionPool.open.__kwdefaults__, "timeout_seconds", 0.05)
    with (
        ServerThread(postgres_url, pool_size=RESERVED_SLOTS + 1) as server,
        server.create_driver() as driver,
    ):
        with driver.session() as session, session.begin_transaction() as open_transaction:
            open_transaction.run("CREATE (:Note)").consume()
            with assert_raises_status("NoThreadsAvailable", "--pool-size") as caught:
                fetch_rows(driver, "CREATE (:Note)")
            assert caught.value.is_retryable()
        driver.execute_query("CREATE (:Note)")
        assert driver.execute_query(COUNT_NOTES).records[0][0] == 2
    assert_integrity("--postgres", postgres_url)


@pytest.mark.slow
def test_recovers_from_postgres_restart(tmp_path):
    with (
        EmbeddedCluster.run(tmp_path, settings=NON_DURABLE_SETTINGS) as cluster,
        ServerThread(cluster.get_url()) as server,
        server.create_driver() as driver,
        driver.session() as session,
    ):
        fetch_rows(driver, "CREATE (:Note)")
        open_transaction = session.begin_transaction()
        open_transaction.run("CREATE (:Note)").consume()
        postgres = list_process_tree(int(read_pid_file(tmp_path / CLUSTER_DIRECTORY).pid))
        postgres[0].send_signal(signal.SIGINT)  # fast shutdown, as with pg_ctl
        wait_until(lambda: is_every_process_dead(postgres))
        with assert_raises_status("DatabaseUnavailable", "PostgreSQL"):
            open_transaction.run("CREATE (:Note)").consume()
        with assert_raises_status("DatabaseUnavailable", "Cannot connect to PostgreSQL"):
            fetch_rows(driver, COUNT_NOTES)
        with supervise_cluster(cluster):
            driver.execute_query("CREATE (:Note)")
        assert fetch_rows(driver, COUNT_NOTES) == [[2]]
        assert_integrity("--postgres", cluster.get_url())


@pytest.mark.slow
def test_recovers_from_full_disk(tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("Mounting a tmpfs requires root")
    command = "unshare", "--mount", "sh", "-c", SMALL_DISK_SCRIPT, tmp_path, *COMMAND
    with ProxyProcess("--data", tmp_path, command=command) as proxy:
        proxy.wait_until_serving()
        disk = Path(f"/proc/{proxy.pid}/root{tmp_path}")
        fetch_rows(proxy.client, BULK_CREATE)
        with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as filler_file:
            while True:
                filler_file.write(bytes(2**20))
        with assert_raises_status("OutOfDiskSpace", "No space left on device"):
            fetch_rows(proxy.client, BULK_CREATE)
        assert fetch_rows(proxy.client, COUNT_NOTES) == [[5000]]

        # With no space for its write-ahead log, PostgreSQL stops and cannot restart.
        with (
            attach_to_cluster(disk, None) as url,
            pytest.raises(psycopg.Error),
            psycopg.connect(url) as connection,
        ):
            connection.execute("SELECT pg_logical_emit_message(true, '', repeat('x', 40000000))")
        wait_until(lambda: any("Retrying every" in line for line in proxy.log))
        with assert_raises_status("DatabaseUnavailable"):
            fetch_rows(proxy.client, COUNT_NOTES)

        (disk / "ballast").unlink()
        proxy.client.execute_query(BULK_CREATE)
        assert fetch_rows(proxy.client, COUNT_NOTES) == [[10_000]]
        assert_integrity("--data", disk)
