"""Streaming replicas of an embedded cluster."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from boltproxy.postgres.embedded.binaries import ensure_binaries_installed
from boltproxy.postgres.embedded.cluster import DATABASE, EmbeddedCluster
from boltproxy.postgres.embedded.postmaster import PORT, SUPERUSER, Postmaster
from boltproxy.postgres.quoting import quote_literal
from tests.support.cluster import NON_DURABLE_SETTINGS
from tests.support.driver_helpers import wait_until


class Standby:
    def __init__(self, primary, directory):
        self.postmaster = Postmaster(directory, ensure_binaries_installed(), NON_DURABLE_SETTINGS)
        self.url = make_conninfo(host=str(self.postmaster.socket_directory), port=PORT)
        self._primary = primary

    def fetch_value(self, sql, database=DATABASE):
        """Run `sql` as the superuser and return the first value, if any."""
        url = make_conninfo(
            self._primary.get_url(SUPERUSER, database), host=self.postmaster.socket_directory
        )
        with psycopg.connect(url, autocommit=True) as admin:
            cursor = admin.execute(sql)
            return cursor.fetchone()[0] if cursor.description else None

    def configure(self, setting, value):
        self.fetch_value(f"ALTER SYSTEM SET {setting} = {quote_literal(value)}")
        self.fetch_value("SELECT pg_reload_conf()")

    def wait_for_replay(self):
        with psycopg.connect(self._primary.get_url()) as primary:
            (flush_lsn,) = primary.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
        wait_until(lambda: self.fetch_value(f"SELECT pg_last_wal_replay_lsn() >= '{flush_lsn}'"))

    def pause(self):
        self.fetch_value("SELECT pg_wal_replay_pause()")
        wait_until(lambda: self.fetch_value("SELECT pg_get_wal_replay_pause_state()") == "paused")

    def resume(self):
        self.fetch_value("SELECT pg_wal_replay_resume()")

    @contextmanager
    def suspend_replay(self):
        self.pause()
        try:
            yield
        finally:
            self.resume()

    @contextmanager
    def suspend_server(self):
        self.postmaster._process.send_signal(signal.SIGQUIT)
        self.postmaster._process.wait()
        try:
            yield
        finally:
            self.postmaster.start()


@contextmanager
def run_primary():
    """Yield a dedicated cluster that a test may copy, stop or replace."""
    with (
        tempfile.TemporaryDirectory(prefix="boltproxy-test-") as directory,
        EmbeddedCluster.run(Path(directory), settings=NON_DURABLE_SETTINGS) as cluster,
    ):
        yield cluster


@contextmanager
def run_standby(primary):
    with tempfile.TemporaryDirectory(prefix="boltproxy-test-") as directory:
        copy_directory = Path(directory, "cluster")
        options = [
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
            "--pgdata",
            copy_directory,
        ]
        program = ensure_binaries_installed() / "pg_basebackup"
        subprocess.run([program, *options, "--dbname", primary.get_url(SUPERUSER)], check=True)
        if os.geteuid() == 0:
            for path in (copy_directory, *copy_directory.rglob("*")):
                shutil.chown(path, "nobody")
        standby = Standby(primary, Path(directory))
        try:
            standby.postmaster.start()
            yield standby
        finally:
            standby.postmaster.stop()
