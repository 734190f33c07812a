"""The three servers, each a separate process on loopback with durable commits."""

import compileall
import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import neo4j
import psutil

import boltproxy
from benchmarks.clients import DriverClient, LeanClient
from benchmarks.progress import log_progress
from benchmarks.results import ARCADEDB, BOLTPROXY, NEO4J
from tests.support import datasets
from tests.support.ports import find_free_port
from tests.support.process import run_server
from tests.support.reference import ReferenceServer

_HEAP_SIZE = "4g"
_QUERY_TIMEOUT_SECONDS = 15  # at scale 1
_POLL_INTERVAL_SECONDS = 0.05
_IDLE_TIMEOUT_SECONDS = 3  # at scale 1


class BenchmarkServer:
    """A server that starts on an empty directory, and stops when `stack` closes."""

    def __init__(self, stack, scale, apoc):
        self._apoc = apoc
        self._stack = stack
        self.time_scale = max(1, scale)  # scales warm-up times and timeouts with the data size
        self.timeout = _QUERY_TIMEOUT_SECONDS * self.time_scale
        self.launch_time = time.perf_counter()
        self.uri, self.auth, pid = self._start(scale)
        self._process = psutil.Process(pid)
        with self.open_lean_client() as client:
            client.run("RETURN 1")
        self.start_milliseconds = (time.perf_counter() - self.launch_time) * 1000
        wait_until_idle([self])
        self.idle_megabytes = (
            self._sum_over_processes(lambda process: process.memory_full_info().pss) / 1e6
        )

    def open_lean_client(self):
        return LeanClient(self.uri, self.auth, self.timeout)

    @contextmanager
    def open_session(self):
        with (
            neo4j.GraphDatabase.driver(self.uri, auth=self.auth, telemetry_disabled=True) as driver,
            driver.session() as session,
        ):
            yield session

    @contextmanager
    def open_driver_client(self):
        with self.open_session() as session:
            yield DriverClient(session, self.timeout)

    def clear(self):
        with self.open_session() as session:
            datasets.clear_graph(session)

    def reset_database(self):
        self.clear()

    def get_cpu_seconds(self):
        # Includes exited children.
        return self._sum_over_processes(lambda process: sum(process.cpu_times()[:4]))

    @contextmanager
    def track_cpu_usage(self, usage):
        """Add the CPU time that the server uses within the block to `usage`."""
        process_seconds, total = sum(self._process.cpu_times()[:2]), self.get_cpu_seconds()
        yield
        process_seconds = sum(self._process.cpu_times()[:2]) - process_seconds
        usage.process_seconds += process_seconds
        usage.child_seconds += max(0, round(self.get_cpu_seconds() - total - process_seconds, 3))

    def _sum_over_processes(self, measure):
        total = 0
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total

    def _create_temporary_directory(self):
        return self._stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{self.name}-"))


class BoltproxyServer(BenchmarkServer):
    """Default settings, on the embedded PostgreSQL."""

    name = BOLTPROXY

    def _start(self, scale):
        auth = ("neo4j", secrets.token_hex(16))
        self.data_directory, self._import_directory = (
            self._create_temporary_directory(),
            self._create_temporary_directory(),
        )
        settings = {
            "BOLTPROXY_DATA": self.data_directory,
            "BOLTPROXY_AUTH": "/".join(auth),
            "BOLTPROXY_IMPORT_DIR": self._import_directory,
        }
        process = self._stack.enter_context(run_server(env=settings))
        log_thread = threading.Thread(target=sys.stderr.writelines, args=(process.stderr,))
        log_thread.start()
        self._stack.callback(log_thread.join)
        self._stack.callback(process.terminate)
        return f"bolt://{process.address}", auth, process.pid

    def reset_database(self):
        """Recreate the database, which also drops declarations and history."""
        with self.open_session() as session:
            session.run("CREATE OR REPLACE DATABASE neo4j").consume()

    def write_import_file(self, name, text):
        """Write `text` to the import file `name` and return its URL for LOAD CSV."""
        Path(self._import_directory, name).write_text(text)
        return f"file:///{name}"


class Neo4jServer(BenchmarkServer):
    name = NEO4J

    def _start(self, scale):
        reference = self._stack.enter_context(
            ReferenceServer(_HEAP_SIZE, f"{math.ceil(scale / 2)}g", self._apoc)
        )
        # Exclude Maven's time: its last action is to write the class path file.
        self.launch_time = time.perf_counter() - (
            time.time() - (reference.home / "classpath").stat().st_mtime
        )
        return reference.uri, reference.auth, reference.pid

    def write_import_file(self, name, text):
        (file := Path(self._create_temporary_directory(), name)).write_text(text)
        return file.as_uri()


class ArcadeDbServer(BenchmarkServer):
    name = ARCADEDB

    def _start(self, scale):
        data_directory, port, password = (
            self._create_temporary_directory(),
            find_free_port(),
            secrets.token_hex(16),
        )
        self._log_path = Path(data_directory, "errors")
        with self._log_path.open("w") as log_file:
            launcher = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.arcadedb"],
                cwd=data_directory,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_file,
                text=True,
            )
        self._launcher = self._stack.enter_context(launcher)
        self._send_command(
            {"port": port, "password": password, "heap": _HEAP_SIZE, "timeout": self.timeout}
        )
        return f"bolt://127.0.0.1:{port}", ("root", password), launcher.pid

    def clear(self):
        self._send_command("clear")

    def _send_command(self, message):
        print(json.dumps(message), file=self._launcher.stdin, flush=True)
        if not any(line.endswith("ready\n") for line in self._launcher.stdout):
            raise RuntimeError(f"ArcadeDB has stopped:\n{self._log_path.read_text()[-2000:]}")


@contextmanager
def start_servers(scale, apoc, arcadedb):
    """Start the servers and yield them, Neo4j first because it provides the expected results."""
    compileall.compile_dir(*boltproxy.__path__, quiet=1)  # as installation would
    with ExitStack() as stack:
        servers = []
        for server_class in (
            (Neo4jServer, BoltproxyServer, ArcadeDbServer)
            if arcadedb
            else (Neo4jServer, BoltproxyServer)
        ):
            log_progress(f"starting {server_class.name}")
            servers.append(server_class(stack, scale, apoc))
        yield servers


def wait_until_idle(servers):
    """Wait for JIT compilation, garbage collection and vacuum on `servers` to finish.

    This ensures that only one server uses the CPU at a time.
    """
    deadline = time.monotonic() + _IDLE_TIMEOUT_SECONDS * servers[0].time_scale
    while time.monotonic() < deadline:
        start_cpu_seconds = {server: server.get_cpu_seconds() for server in servers}
        time.sleep(_POLL_INTERVAL_SECONDS)
        busy_names = [
            server.name
            for server in servers
            if server.get_cpu_seconds() - start_cpu_seconds[server] > _POLL_INTERVAL_SECONDS / 4
        ]
        if not busy_names:
            return
    log_progress(f"  still busy: {', '.join(busy_names)}")
