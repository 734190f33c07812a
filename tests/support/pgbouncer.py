"""Debian's PgBouncer in transaction mode, in front of an embedded cluster."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.support.driver_helpers import wait_until
from tests.support.ports import find_free_port

PGBOUNCER_PATH = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def run_pgbouncer(url, passwords=None, database_line="", **settings):
    """Run PgBouncer for `url` and yield its URL. It accepts that role and those in `passwords`."""
    server, port = conninfo_to_dict(url), find_free_port()
    passwords = {server["user"]: server["password"]} | (passwords or {})
    with tempfile.TemporaryDirectory(prefix="boltproxy-test-") as directory:
        users, ini = Path(directory, "users.txt"), Path(directory, "pgbouncer.ini")
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "pool_mode": "transaction",
            "auth_type": "scram-sha-256",
            "auth_file": users,
            # Rotate server connections, so that leaked session state is detected quickly.
            "server_round_robin": 1,
            "min_pool_size": 3,
        } | settings
        users.write_text(
            "".join(f'"{user}" "{password}"\n' for user, password in passwords.items())
        )
        ini.write_text(
            f"[databases]\n{server['dbname']} = host={server['host']} {database_line}\n"
            "[pgbouncer]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items())
        )
        account = {}
        if os.geteuid() == 0:
            shutil.chown(directory, "nobody")
            account = {"user": "nobody"}
        with subprocess.Popen([PGBOUNCER_PATH, "--quiet", ini], **account) as process:
            try:
                wait_until(lambda: _is_listening(port))
                yield make_conninfo(url, host="127.0.0.1", port=port)
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
