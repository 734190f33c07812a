"""A private PostgreSQL cluster in a data directory, used if no server is specified.

It listens only on a Unix socket and requires a password for every role. The proxy's role owns the
database and can create roles, but is not a superuser. All methods except `supervise` block.
"""

import logging
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import trio
from psycopg.conninfo import make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres.embedded.binaries import ensure_binaries_installed
from boltproxy.postgres.embedded.postmaster import (
    CLUSTER_DIRECTORY,
    PORT,
    SUPERUSER,
    Postmaster,
    read_pid_file,
    try_lock,
)
from boltproxy.postgres.logins import Credentials
from boltproxy.postgres.quoting import quote_identifier, quote_literal

logger = logging.getLogger(__name__)

OWNER = DATABASE = "boltproxy"
INITIAL_USER = "neo4j"
_SECRET_FILE = "postgres-password"
_POLL_INTERVAL_SECONDS = 0.25
_RETRY_INTERVAL_SECONDS = 1.0


class DataDirectoryInUseError(StatusError):
    """Another boltproxy process has locked the data directory."""


class EmbeddedCluster:
    def __init__(self, data_directory: Path, postmaster: Postmaster, secret: str) -> None:
        self.data_directory = data_directory
        self.password_file = data_directory / f"{INITIAL_USER}-password"
        self._postmaster = postmaster
        self._secret = secret
        self._failed_at: float | None = None  # time of the last failed restart

    @classmethod
    @contextmanager
    def run(
        cls,
        data_directory: Path,
        binaries: Path | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> Iterator[EmbeddedCluster]:
        """Lock `data_directory` and run its cluster, creating either if needed."""
        data_directory = data_directory.absolute()
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (data_directory / "boltproxy.lock").open("w") as lock:
            if not try_lock(lock):
                raise DataDirectoryInUseError(
                    f"The data directory {data_directory} is in use by another boltproxy process. "
                    "Stop that process, or specify a different --data."
                )
            secret = _load_or_create_password(data_directory / _SECRET_FILE)
            bin_directory = binaries.absolute() if binaries else ensure_binaries_installed()
            postmaster = Postmaster(
                data_directory,
                bin_directory,
                {**_compute_server_settings(data_directory), **(settings or {})},
            )
            try:
                postmaster.create(secret)
                postmaster.start()
                cluster = cls(data_directory, postmaster, secret)
                cluster._provision_database()
                yield cluster
            finally:
                postmaster.stop()

    def get_url(self, user: str = OWNER, database: str = DATABASE) -> str:
        """Return the connection string for `user`, which is the proxy's role or the superuser."""
        return _build_conninfo(str(self._postmaster.socket_directory), self._secret, user, database)

    def ensure_administrator(self, credentials: Credentials | None) -> None:
        """Create or update the administrator with `credentials`.

        If `credentials` is None, create the initial user unless an administrator exists.
        """
        if credentials and credentials.user in (OWNER, SUPERUSER):
            raise StatusError(
                f"The user name {credentials.user!r} is reserved by the embedded PostgreSQL. "
                "Specify a different user in --auth."
            )
        with self._connect_as_superuser() as admin, admin.transaction():
            if credentials is None:
                members_sql = "SELECT FROM pg_auth_members WHERE roleid = %s::regrole"
                if admin.execute(members_sql, [OWNER]).rowcount:
                    return
                credentials = Credentials(
                    INITIAL_USER, _load_or_create_password(self.password_file)
                )
            elif credentials.user == INITIAL_USER:
                self.password_file.unlink(missing_ok=True)
            _upsert_login_role(admin, credentials)
            user = quote_identifier(credentials.user)
            # The owner is a member of each role that it created, and membership cannot be circular.
            for grantor in (OWNER, SUPERUSER):
                admin.execute(f"REVOKE {user} FROM {OWNER} GRANTED BY {grantor}".encode())
            admin.execute(f"GRANT {OWNER} TO {user} WITH ADMIN OPTION".encode())

    async def supervise(self) -> None:
        """Restart PostgreSQL whenever it exits, retrying indefinitely."""
        while True:
            await trio.sleep(_POLL_INTERVAL_SECONDS)
            if not self._postmaster.is_running():
                await trio.to_thread.run_sync(self.restart_if_stopped)

    def restart_if_stopped(self) -> None:
        """Try to restart PostgreSQL if it has exited.

        A failure may be transient, so it is not raised.
        """
        if (
            self._postmaster.is_running()
            or time.monotonic() < (self._failed_at or 0) + _RETRY_INTERVAL_SECONDS
        ):
            return
        if self._failed_at is None:
            logger.warning("The embedded PostgreSQL has stopped; restarting it")
        try:
            self._postmaster.start()
            self._failed_at = None
        except (StatusError, OSError) as error:
            if self._failed_at is None:
                logger.error("%s. Retrying every %g s", error, _RETRY_INTERVAL_SECONDS)
            self._failed_at = time.monotonic()

    def _provision_database(self) -> None:
        with self._connect_as_superuser("postgres") as admin:
            if not admin.execute("SELECT FROM pg_database WHERE datname = %s", [DATABASE]).rowcount:
                _upsert_login_role(admin, Credentials(OWNER, self._secret))
                admin.execute(f"ALTER ROLE {OWNER} CREATEROLE")
                admin.execute(f"CREATE DATABASE {DATABASE} OWNER {OWNER}")
        with self._connect_as_superuser() as admin:
            if admin.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount:
                admin.execute("CREATE EXTENSION IF NOT EXISTS vector")

    @contextmanager
    def _connect_as_superuser(self, database: str = DATABASE) -> Iterator[psycopg.Connection]:
        try:
            with psycopg.connect(self.get_url(SUPERUSER, database), autocommit=True) as admin:
                yield admin
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            raise StatusError(f"Cannot set up the embedded PostgreSQL: {reason}") from None


@contextmanager
def attach_to_cluster(data_directory: Path, binaries: Path | None) -> Iterator[str]:
    """Yield the owner's URL for the existing cluster in `data_directory`.

    The cluster runs for the duration of the block, unless a server is already running it.
    """
    if not (data_directory / CLUSTER_DIRECTORY).is_dir():
        raise StatusError(
            f"{data_directory} is not a boltproxy data directory: it has no {CLUSTER_DIRECTORY} "
            "subdirectory. Check --data."
        )
    with ExitStack() as stack:
        try:
            url = stack.enter_context(EmbeddedCluster.run(data_directory, binaries)).get_url()
        except DataDirectoryInUseError as error:
            if not (
                socket_directory := read_pid_file(
                    data_directory / CLUSTER_DIRECTORY
                ).socket_directory
            ):
                raise StatusError(
                    f"{error} The PostgreSQL of that process is not running."
                ) from None
            url = _build_conninfo(
                socket_directory,
                _load_or_create_password(data_directory / _SECRET_FILE),
                OWNER,
                DATABASE,
            )
        yield url


def _build_conninfo(socket_directory: str, password: str, user: str, database: str) -> str:
    return make_conninfo(
        host=socket_directory,
        hostaddr="",  # this and sslmode override libpq's PG* environment variables
        sslmode="disable",
        port=PORT,
        dbname=database,
        user=user,
        password=password,
    )


def _upsert_login_role(admin: psycopg.Connection, credentials: Credentials) -> None:
    # Hash on the client, so that the password cannot appear in a server log.
    verifier = admin.pgconn.encrypt_password(
        credentials.password.encode(), credentials.user.encode(), b"scram-sha-256"
    )
    exists = admin.execute("SELECT FROM pg_roles WHERE rolname = %s", [credentials.user]).rowcount
    role_sql = f"{'ALTER' if exists else 'CREATE'} ROLE {quote_identifier(credentials.user)}"
    admin.execute(f"{role_sql} LOGIN PASSWORD {quote_literal(verifier.decode())}".encode())


def _load_or_create_password(path: Path) -> str:
    """Return the password stored in `path`, generating it with mode 0600 on first use."""
    if not path.exists() or not path.stat().st_size:
        path.touch(mode=0o600)
        with path.open("w") as file:
            print(secrets.token_hex(16), file=file, flush=True)
            os.fsync(file)
    return path.read_text().strip()


def _measure_stored_bytes(data_directory: Path) -> int:
    total_bytes = 0
    for file in data_directory.glob("cluster/base/*/*"):
        with suppress(FileNotFoundError):  # the server of a killed run may still be exiting
            total_bytes += file.stat().st_size
    return total_bytes


def _compute_server_settings(data_directory: Path) -> dict[str, str]:
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
    # Each gigabyte of shared buffers has 23 MB of overhead, even if unused.
    max_buffers_mb = max(1024, 2 * _measure_stored_bytes(data_directory) // 2**20)
    return {
        "shared_buffers": f"{min(max(memory_mb // 8, 128), max_buffers_mb)}MB",
        "wal_buffers": "4MB",  # all are written at startup
        "effective_cache_size": f"{memory_mb // 2}MB",
        "work_mem": "32MB",
        "maintenance_work_mem": "256MB",
        "max_wal_size": "4GB",
        "max_logical_replication_workers": "0",
        "random_page_cost": "1.1",
        "client_connection_check_interval": "1s",  # or a statement would outlive a killed proxy
        "log_checkpoints": "off",
        "log_min_messages": "log",  # failed statements contain client data, so do not log them
        "log_min_error_statement": "panic",
    }
