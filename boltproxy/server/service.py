"""Assemble and run the server: listeners, engine, authentication and connection pool.

The embedded cluster starts before trio and stops after it, so all sessions have rolled back before
PostgreSQL shuts down. With several workers, the parent process owns the sockets and the cluster. It
opens no engine, because the engine's threads would not survive a fork.
"""

import logging
import os
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack, aclosing, closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import trio

from boltproxy.concurrency.signals import open_signal_receiver
from boltproxy.engine.factory import open_engine
from boltproxy.engine.invalidation_log import InvalidationLog
from boltproxy.engine.settings import EngineSettings
from boltproxy.errors import StatusError
from boltproxy.monitoring.multiprocess import enable_multiprocess_metrics
from boltproxy.postgres.embedded.cluster import INITIAL_USER, EmbeddedCluster
from boltproxy.postgres.logins import Authenticator, Credentials
from boltproxy.postgres.pool import DEFAULT_POOL_SIZE, ConnectionPool
from boltproxy.protocol.transport import listener
from boltproxy.protocol.transport.connection_counts import ConnectionCounts
from boltproxy.protocol.transport.connection_limits import ConnectionLimits, ConnectionRegistry
from boltproxy.protocol.transport.listener import Address
from boltproxy.server import demo
from boltproxy.server.workers import WorkerContext, WorkerPool

if TYPE_CHECKING:
    from boltproxy.monitoring.metrics import ServerMetrics

DEFAULT_DRAIN_SECONDS = 20
_TRANSACTION_IDS_PER_WORKER = 10**12

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ServerSettings:
    address: Address
    login: Credentials | None = None
    tls: ssl.SSLContext | None = None
    pool_size: int = DEFAULT_POOL_SIZE
    engine: EngineSettings = field(default_factory=EngineSettings)
    on_statement: Callable[[str], None] | None = None
    connection_limits: ConnectionLimits = field(default_factory=ConnectionLimits)
    drain_seconds: float = DEFAULT_DRAIN_SECONDS
    monitor_address: Address | None = None  # where to serve the health check and metrics
    direct_url: str | None = field(default=None, repr=False)  # bypasses a pooler
    worker_count: int = 1
    demo: bool = False


class _ListeningSockets(NamedTuple):
    """Standard library sockets, which can outlive an event loop and be inherited by a fork."""

    address: Address
    bolt: list[socket.socket]
    monitor: list[socket.socket]

    @classmethod
    async def open(cls, settings: ServerSettings) -> _ListeningSockets:
        with ExitStack() as exit_stack:
            bolt = await _open_listeners(settings.address, exit_stack)
            monitor = (
                await _open_listeners(settings.monitor_address, exit_stack)
                if settings.monitor_address
                else []
            )
            exit_stack.pop_all()
        return cls(settings.address._replace(port=bolt[0].getsockname()[1]), bolt, monitor)

    def close(self) -> None:
        for listening_socket in (*self.bolt, *self.monitor):
            listening_socket.close()


def run_on_external_postgres(url: str, settings: ServerSettings) -> None:
    """Serve Bolt on the external PostgreSQL server at `url` until a stop signal."""
    login_hint = settings.login.user if settings.login else "a PostgreSQL role, with its password"
    _run_server(url, settings, login_hint, None)


def run_on_embedded_postgres(
    data_directory: Path, binary_directory: Path | None, settings: ServerSettings
) -> None:
    """Serve Bolt on the embedded PostgreSQL cluster in `data_directory` until a stop signal."""
    # Extra connections: password checks, PostgreSQL's reserved connections and psql sessions.
    postgres_settings = {
        "max_connections": str(settings.pool_size + 4 * settings.worker_count + 16)
    }
    with EmbeddedCluster.run(data_directory, binary_directory, postgres_settings) as cluster:
        cluster.ensure_administrator(settings.login)
        if settings.login:
            login_hint = settings.login.user
        elif cluster.password_file.exists():
            login_hint = f"{INITIAL_USER}, with the password in {cluster.password_file}"
        else:
            login_hint = "before; --auth USER/PASSWORD resets a forgotten password"
        _run_server(cluster.get_url(), replace(settings, login=None), login_hint, cluster)


async def serve_bolt(
    url: str,
    settings: ServerSettings,
    task_status: trio.TaskStatus[Address] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve Bolt in this process until cancelled, reporting the address once it is ready."""
    with closing(await _ListeningSockets.open(settings)) as sockets:
        on_ready = partial(task_status.started, sockets.address)
        await _serve_on_sockets(
            url, settings, sockets, ConnectionRegistry(settings.connection_limits), on_ready
        )


def _run_server(
    url: str, settings: ServerSettings, login_hint: str, cluster: EmbeddedCluster | None
) -> None:
    def log_startup() -> None:
        if sockets.monitor:
            address = Address(*sockets.monitor[0].getsockname()[:2])
            log.info("Health and metrics are at http://%s", address)
        log.info("Serving %s://%s", "bolt+s" if settings.tls else "bolt", sockets.address)
        if cluster:
            log.info("Keeping data in %s", cluster.data_directory)
        log.info("Log in as %s", login_hint)

    with closing(trio.run(_ListeningSockets.open, settings)) as sockets:
        if settings.worker_count > 1:
            _run_workers(url, settings, sockets, log_startup, cluster)
        else:
            clients = ConnectionRegistry(settings.connection_limits)
            trio.run(_serve_until_signal, url, settings, sockets, clients, log_startup, cluster)


def _run_workers(
    url: str,
    settings: ServerSettings,
    sockets: _ListeningSockets,
    log_startup: Callable[[], None],
    cluster: EmbeddedCluster | None,
) -> None:
    connection_counts, invalidation_log = (
        ConnectionCounts.create_shared_counts(settings.worker_count),
        InvalidationLog(),
    )

    def run_worker(worker: WorkerContext) -> None:
        first_transaction_number = worker.serial_number * _TRANSACTION_IDS_PER_WORKER + 1
        engine_settings = replace(
            settings.engine,
            invalidation_log=invalidation_log,
            first_transaction_number=first_transaction_number,
        )
        pool_size = (settings.pool_size + worker.slot_index) // settings.worker_count
        worker_settings = replace(
            settings,
            engine=engine_settings,
            pool_size=pool_size,
            demo=settings.demo and first_transaction_number == 1,
        )
        clients = ConnectionRegistry(
            settings.connection_limits, replace(connection_counts, worker_index=worker.slot_index)
        )
        trio.run(
            _serve_until_signal, url, worker_settings, sockets, clients, worker.report_ready, None
        )

    def clear_worker_state(index: int, pid: int) -> None:
        replace(connection_counts, worker_index=index).update(0, 0)
        if remove_gauges:
            remove_gauges(pid)

    with (
        enable_multiprocess_metrics() if sockets.monitor else nullcontext() as remove_gauges,
        WorkerPool(run_worker, clear_worker_state) as workers,
    ):
        if workers.start(settings.worker_count):
            log_startup()
            workers.supervise(cluster.restart_if_stopped if cluster else lambda: None)
            sockets.close()  # otherwise new connections would queue in the backlog
            workers.drain(settings.drain_seconds)


async def _serve_on_sockets(
    url: str,
    settings: ServerSettings,
    sockets: _ListeningSockets,
    clients: ConnectionRegistry,
    on_ready: Callable[[], None],
) -> None:
    """Serve Bolt on `sockets` until cancelled or drained."""
    pool = await ConnectionPool.open(
        url, size=settings.pool_size, on_statement=settings.on_statement
    )
    with closing(pool):
        async with trio.open_nursery() as nursery:
            logins = await Authenticator.open(pool, settings.login, settings.direct_url)
            engine_settings = settings.engine
            if sockets.monitor:
                metrics = _start_monitoring(sockets.monitor, clients, pool, nursery)
                engine_settings = replace(engine_settings, on_query=metrics.record_query)
            async with aclosing(
                await open_engine(pool, logins, engine_settings, nursery)
            ) as engine:
                if sockets.monitor:
                    metrics.cache_manager = engine.state.databases.cache_manager
                if settings.demo:
                    await demo.load_demo_graph(engine.create_internal_login())
                on_ready()
                listeners = list(map(trio.socket.from_stdlib_socket, sockets.bolt))
                await listener.serve_bolt(listeners, engine, settings.tls, clients)
            nursery.cancel_scope.cancel()


async def _open_listeners(address: Address, exit_stack: ExitStack) -> list[socket.socket]:
    try:
        listeners = await listener.open_listeners(*address)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise StatusError(f"Cannot listen on {address}: {reason}") from None
    except UnicodeError:
        raise StatusError(f"Cannot listen on {address}: not a valid host name") from None
    return [
        exit_stack.enter_context(socket.socket(fileno=listening_socket.detach()))
        for listening_socket in listeners
    ]


def _start_monitoring(
    sockets: list[socket.socket],
    clients: ConnectionRegistry,
    pool: ConnectionPool,
    nursery: trio.Nursery,
) -> ServerMetrics:
    # Lazy import: its libraries slow startup.
    from boltproxy.monitoring.endpoint import MonitoringEndpoint

    endpoint = MonitoringEndpoint(clients, pool)
    nursery.start_soon(endpoint.serve, list(map(trio.socket.from_stdlib_socket, sockets)))
    return endpoint.metrics


async def _serve_until_signal(
    url: str,
    settings: ServerSettings,
    sockets: _ListeningSockets,
    clients: ConnectionRegistry,
    on_ready: Callable[[], None],
    cluster: EmbeddedCluster | None,
) -> None:
    async def run_service() -> None:
        await _serve_on_sockets(url, settings, sockets, clients, on_ready)
        nursery.cancel_scope.cancel()  # the last client has disconnected

    with open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_service)
            if cluster:
                nursery.start_soon(cluster.supervise)
            if await anext(signals) == signal.SIGTERM and len(clients):
                log.info("Draining", extra={"transactions": clients.count_open_transactions()})
                clients.drain()
                with trio.move_on_after(settings.drain_seconds):
                    while await anext(signals) == signal.SIGTERM and settings.worker_count > 1:
                        pass  # the parent sends SIGTERM repeatedly
            log.info("Stopping", extra={"transactions": clients.count_open_transactions()})
            nursery.cancel_scope.cancel()
