"""Create, start and stop the PostgreSQL server of one cluster directory.

PostgreSQL does not run as root, so under root it runs as `nobody`. That account needs no access to
the parent directories: each program inherits a descriptor of the cluster directory and accesses it
through `/proc/self/fd`.

Every server process inherits a lock on one file, so the lock is held while any of them is running.
This distinguishes the orphans of a killed run from an unrelated process that reuses the process id.

A killed proxy cannot stop the server, so a watchdog shell reads a pipe from the proxy and stops the
server when the pipe closes.
"""

import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping

from boltproxy.errors import StatusError

SUPERUSER = "postgres"
PORT = 5432  # only names the socket: nothing listens on TCP
CLUSTER_DIRECTORY = "cluster"
_PID_FILE = "postmaster.pid"
_SOCKET_DIRECTORY_PREFIX = "boltproxy-postgres-"
_STOP_TIMEOUT_SECONDS = 60
_RECOVERY_TIMEOUT_SECONDS = 3600
# Reads mostly hit the OS page cache, so I/O worker processes have no benefit.
_SETTINGS_SINCE_18 = {"io_method": "sync", "io_max_concurrency": "16"}
_WATCHDOG_SCRIPT = 'read -r _; kill -INT "$1"; rm -rf "$2"'


class PidFileInfo(NamedTuple):
    """Fields of a running server's `postmaster.pid`. A missing field is empty."""

    pid: str
    port: str
    socket_directory: str


class Postmaster:
    def __init__(self, data_directory: Path, binaries: Path, settings: Mapping[str, str]) -> None:
        self._cluster_directory = data_directory / CLUSTER_DIRECTORY
        self._log_path = data_directory / "postgres.log"
        self._lock_path = data_directory / "postgres.lock"
        self._binaries = binaries
        self._settings = settings
        self._account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        # A socket path is limited to about 100 bytes, which the data directory or TMPDIR could
        # exceed.
        self.socket_directory = Path(tempfile.mkdtemp(prefix=_SOCKET_DIRECTORY_PREFIX, dir="/tmp"))
        self._transfer_ownership(self.socket_directory)

    def create(self, password: str) -> None:
        """Create the cluster atomically, unless it exists."""
        if self._cluster_directory.exists():
            return
        with self._lock_path.open("w") as lock:
            self._clean_up_previous_run(lock)
            self._initialize_cluster(password, lock)

    def start(self) -> None:
        version = int((self._cluster_directory / "PG_VERSION").read_text())
        settings = {
            **(_SETTINGS_SINCE_18 if version >= 18 else {}),
            **self._settings,
            "listen_addresses": "",
            "port": str(PORT),
            "unix_socket_directories": str(self.socket_directory),
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self._stop_watchdog()
        with self._lock_path.open("w") as lock:
            self._clean_up_previous_run(lock)
            process = self._process = self._spawn_program(
                "postgres", options, self._cluster_directory, lock
            )
        self._watchdog = subprocess.Popen(
            [
                "/bin/sh",
                "-c",
                _WATCHDOG_SCRIPT,
                "boltproxy",
                str(process.pid),
                self.socket_directory,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        _wait_until(
            lambda: (
                process.poll() is not None or _ping_server(self.socket_directory, PORT) == Ping.OK
            ),
            _RECOVERY_TIMEOUT_SECONDS,
        )
        if not self.is_running():
            self._stop_watchdog()
            raise self._build_error("start")

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def stop(self) -> None:
        if process := self._process:
            process.send_signal(signal.SIGINT)  # fast shutdown: roll back, checkpoint and exit
            if not _wait_until(lambda: not self.is_running(), _STOP_TIMEOUT_SECONDS):
                process.send_signal(signal.SIGQUIT)  # immediate shutdown: recover at the next start
                process.wait()
        self._stop_watchdog()
        shutil.rmtree(self.socket_directory, ignore_errors=True)

    def _initialize_cluster(self, password: str, lock: IO[str]) -> None:
        staging_directory = self._cluster_directory.with_name("cluster.draft")
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir(mode=0o700)
        self._transfer_ownership(staging_directory)
        password_file = self.socket_directory / "password"
        password_file.write_text(password)
        self._transfer_ownership(password_file)
        options = [f"--username={SUPERUSER}", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        options += ["--encoding=UTF8", "--locale=C"]
        if self._settings.get("fsync") == "off":
            options.append("--no-sync")
        self._process = self._spawn_program("initdb", options, staging_directory, lock)
        exit_code = self._process.wait()
        password_file.unlink()
        if exit_code:
            raise self._build_error("create its cluster")
        staging_directory.rename(self._cluster_directory)
        # If a power failure undid the rename, the next start would delete the staging directory and
        # its data.
        parent_fd = os.open(self._cluster_directory.parent, os.O_RDONLY)
        try:
            os.fsync(parent_fd)
        finally:
            os.close(parent_fd)

    def _stop_watchdog(self) -> None:
        """Kill the watchdog, because the server's process id may be reused after it exits."""
        if watchdog := self._watchdog:
            self._watchdog = None
            watchdog.kill()
            watchdog.communicate()

    def _clean_up_previous_run(self, lock: IO[str]) -> None:
        pid, port, socket_directory = read_pid_file(self._cluster_directory)
        if not try_lock(lock):
            # A CPU-bound backend does not detect that its postmaster has exited.
            holder_pids = list(_find_lock_holders(self._lock_path))
            orphan_pids = [] if pid in holder_pids else holder_pids
            for target_pid in orphan_pids or [pid]:
                with suppress(ProcessLookupError, ValueError):
                    os.kill(int(target_pid), signal.SIGQUIT if orphan_pids else signal.SIGINT)
            if not _wait_until(lambda: try_lock(lock), _STOP_TIMEOUT_SECONDS):
                raise StatusError(
                    f"A previous PostgreSQL is still running in {self._cluster_directory} "
                    f"{_STOP_TIMEOUT_SECONDS:g} s after the stop signal. Stop it and retry."
                )
        if socket_directory and _ping_server(Path(socket_directory), int(port)) != Ping.NO_RESPONSE:
            raise StatusError(
                f"Another PostgreSQL (process {pid}) is using {self._cluster_directory}. Stop it, "
                "or specify a different --data."
            )
        (self._cluster_directory / _PID_FILE).unlink(missing_ok=True)
        if (
            Path(socket_directory).name.startswith(_SOCKET_DIRECTORY_PREFIX)
            and Path(socket_directory) != self.socket_directory
        ):
            shutil.rmtree(socket_directory, ignore_errors=True)
        (self.socket_directory / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)

    def _spawn_program(
        self, program: str, options: list[str], directory: Path, lock: IO[str]
    ) -> subprocess.Popen[bytes]:
        path = self._binaries / program
        identity: dict[str, Any] = {}
        if account := self._account:
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        directory_fd = os.open(directory, os.O_RDONLY)
        try:
            with self._log_path.open("ab") as log:
                return subprocess.Popen(
                    [
                        path,
                        "-D",
                        f"/proc/self/fd/{directory_fd}" if account else directory,
                        *options,
                    ],
                    cwd="/",
                    env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[directory_fd, lock.fileno()],
                    start_new_session=True,  # the proxy handles Ctrl-C and shuts down in order
                    **identity,
                )
        except OSError as error:
            account_suffix = f" as {account.pw_name}" if account else ""
            raise StatusError(f"Cannot run {path}{account_suffix}: {error.strerror}") from None
        finally:
            os.close(directory_fd)

    def _transfer_ownership(self, path: Path) -> None:
        if self._account:
            os.chown(path, self._account.pw_uid, self._account.pw_gid)

    def _build_error(self, action: str) -> StatusError:
        lines = self._log_path.read_text(errors="replace").splitlines()[-10:]
        reasons = [line for line in lines if "FATAL:" in line or "error:" in line] or lines or [""]
        return StatusError(f"PostgreSQL could not {action}: {reasons[-1]} (see {self._log_path})")


def read_pid_file(cluster_directory: Path) -> PidFileInfo:
    try:
        lines = (cluster_directory / _PID_FILE).read_text().splitlines()
    except FileNotFoundError:
        lines = []
    pid, _, _, port, socket_directory = (lines + [""] * 5)[:5]
    return PidFileInfo(pid, port, socket_directory)


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _find_lock_holders(lock_path: Path) -> Iterator[str]:
    """Yield the ids of the accessible PostgreSQL processes that have `lock_path` open."""
    path = str(lock_path.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "postgres" and any(
                file.path == path for file in process.open_files()
            ):
                yield str(process.pid)


def _ping_server(socket_directory: Path, port: int) -> int:
    return PGconn.ping(
        make_conninfo(host=str(socket_directory), port=port, user=SUPERUSER).encode()
    )


def _wait_until(condition: Callable[[], bool], timeout_seconds: float) -> bool:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
