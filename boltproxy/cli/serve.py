"""The `boltproxy serve` command: its options and the process settings."""

import resource
import signal
import ssl
import sys
from pathlib import Path

import click

from boltproxy.cli.options import (
    define_option,
    parse_credentials,
    report_errors,
    resolve_data_directory,
)
from boltproxy.engine.factory import ENGINES
from boltproxy.engine.settings import DEFAULT_CACHE_MEMORY_MB, DEFAULT_SLOW_QUERY_MS, EngineSettings
from boltproxy.limits.server_limits import MAX_SETTING_VALUE, ServerLimits
from boltproxy.monitoring import logs
from boltproxy.postgres.logins import Credentials
from boltproxy.postgres.pool import DEFAULT_POOL_SIZE, RESERVED_SLOTS
from boltproxy.protocol.transport.connection_limits import (
    MAX_UNAUTHENTICATED_CONNECTIONS,
    ConnectionLimits,
)
from boltproxy.protocol.transport.listener import Address
from boltproxy.server import service

RECURSION_LIMIT = 10_000  # the parser and the planner recurse once per nesting level
EXTRA_FILE_DESCRIPTORS = 1000  # for spools, imports and monitoring

_DEFAULT_LIMITS = ServerLimits()
_SETTING_RANGE = click.IntRange(0, MAX_SETTING_VALUE)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def _parse_address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not host.strip("[]") or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"expected HOST:PORT, such as 127.0.0.1:7687, not {text!r}")
    return Address(host.strip("[]"), int(port))


def _parse_monitor_address(text: str) -> Address:
    return _parse_address(f"127.0.0.1:{text}" if text.isdecimal() else text)


@click.command()
@define_option(
    "--listen",
    type=_parse_address,
    default="127.0.0.1:7687",
    metavar="HOST:PORT",
    help="The Bolt address. Port 0 selects a free port.",
)
@define_option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Run a private PostgreSQL in this directory. Without --data or --postgres, it is "
    "boltproxy in your user data directory.",
)
@define_option(
    "--postgres",
    metavar="URL",
    help="Use this PostgreSQL (15 to 18) instead. Its roles are the Bolt logins.",
)
@define_option(
    "--postgres-direct",
    metavar="URL",
    help="When --postgres is a pooler, check passwords at this URL of PostgreSQL itself.",
)
@define_option(
    "--replica",
    multiple=True,
    metavar="URL",
    help="Send read transactions to this streaming replica of --postgres. May be repeated.",
)
@define_option(
    "--demo",
    is_flag=True,
    help="Load a small sample graph if the database is empty. Without --data or --postgres, it is "
    "stored in a separate directory.",
)
@define_option(
    "--engine",
    type=click.Choice(["auto", *ENGINES]),
    default="auto",
    help="The Cypher engine. auto selects the ontological extension if --postgres has it and has "
    "no boltproxy graph.",
)
@define_option(
    "--auth",
    type=parse_credentials,
    metavar="USER/PASSWORD",
    help="With --data, create this administrator or reset its password. With --postgres, the only "
    "login, which runs as the URL's role.",
)
@define_option(
    "--postgres-bin",
    type=_EXISTING_DIRECTORY,
    metavar="DIR",
    help="Run the private PostgreSQL from the binaries in this directory, without a download.",
)
@define_option(
    "--pool-size",
    type=click.IntRange(min=RESERVED_SLOTS + 1),
    default=DEFAULT_POOL_SIZE,
    metavar="N",
    help="The maximum number of connections to PostgreSQL.",
)
@define_option(
    "--workers",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="The number of server processes. They divide --pool-size between them.",
)
@define_option(
    "--max-connections",
    type=click.IntRange(1, MAX_SETTING_VALUE),
    default=ConnectionLimits().max_connections,
    metavar="N",
    help="The maximum number of authenticated Bolt connections.",
)
@define_option(
    "--max-message",
    type=click.IntRange(1, 4096),
    default=ConnectionLimits().max_message_mb,
    metavar="MB",
    help="The maximum size of a request, including its parameters.",
)
@define_option(
    "--import-dir",
    type=_EXISTING_DIRECTORY,
    metavar="DIR",
    help="Let queries load files under DIR.",
)
@define_option(
    "--import-host",
    multiple=True,
    metavar="HOST",
    help="Let queries load URLs from this host. May be repeated.",
)
@define_option(
    "--strict",
    is_flag=True,
    help="Fail a read that matches nothing when a corrected query would, and report that query.",
)
@define_option(
    "--query-timeout",
    type=_SETTING_RANGE,
    default=_DEFAULT_LIMITS.query_timeout_seconds,
    metavar="SECONDS",
    help="Stop a query that runs longer. 0 for no limit.",
)
@define_option(
    "--idle-transaction-timeout",
    type=_SETTING_RANGE,
    default=_DEFAULT_LIMITS.idle_transaction_timeout_seconds,
    metavar="SECONDS",
    help="Roll back a transaction that is idle for longer. 0 for no limit.",
)
@define_option(
    "--query-memory",
    type=_SETTING_RANGE,
    default=_DEFAULT_LIMITS.query_memory_mb,
    metavar="MB",
    help="Stop a query that increases memory usage by more. 0 for no limit.",
)
@define_option(
    "--cache-memory",
    type=_SETTING_RANGE,
    default=DEFAULT_CACHE_MEMORY_MB,
    metavar="MB",
    help="The maximum size of each worker's in-memory caches, for all databases together.",
)
@define_option(
    "--tls-cert", type=_EXISTING_FILE, help="Offer clients TLS, with this PEM certificate chain."
)
@define_option("--tls-key", type=_EXISTING_FILE, help="The certificate's private key.")
@define_option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    help="The minimum level to log to standard error.",
)
@define_option(
    "--log-format", type=click.Choice(logs.FORMATTERS), default="text", help="The log format."
)
@define_option(
    "--slow-query",
    type=_SETTING_RANGE,
    default=DEFAULT_SLOW_QUERY_MS,
    metavar="MS",
    help="Log queries that take at least this long, without literals. 0 to disable.",
)
@define_option(
    "--monitor",
    type=_parse_monitor_address,
    metavar="[HOST:]PORT",
    help="Serve /health and Prometheus's /metrics over HTTP, on loopback unless HOST is given.",
)
@define_option(
    "--drain-timeout",
    type=_SETTING_RANGE,
    default=service.DEFAULT_DRAIN_SECONDS,
    metavar="SECONDS",
    help="The time that open transactions have to finish after SIGTERM.",
)
def serve(
    listen: Address,
    data: Path | None,
    postgres: str | None,
    postgres_direct: str | None,
    replica: tuple[str, ...],
    demo: bool,
    engine: str,
    auth: Credentials | None,
    postgres_bin: Path | None,
    pool_size: int,
    workers: int,
    max_connections: int,
    max_message: int,
    import_dir: Path | None,
    import_host: tuple[str, ...],
    strict: bool,
    query_timeout: int,
    idle_transaction_timeout: int,
    query_memory: int,
    cache_memory: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    log_level: str,
    log_format: str,
    slow_query: int,
    monitor: Address | None,
    drain_timeout: int,
) -> None:
    """Serve Bolt until Ctrl-C or SIGTERM.

    With no options, this runs a private PostgreSQL and generates a password for the user neo4j.
    """
    data_directory = resolve_data_directory(data, postgres, postgres_bin, demo=demo)
    if postgres is None and (replica or postgres_direct):
        raise click.UsageError("--replica and --postgres-direct require --postgres")
    if pool_size < (min_pool_size := workers * (RESERVED_SLOTS + 1)):
        raise click.UsageError(
            f"--workers {workers} requires a --pool-size of at least {min_pool_size}, got "
            f"{pool_size}"
        )
    server_limits = ServerLimits(query_timeout, idle_transaction_timeout, query_memory)
    engine_settings = EngineSettings(
        engine,
        strict=strict,
        server_limits=server_limits,
        import_dir=import_dir,
        import_hosts=import_host,
        slow_query_ms=slow_query,
        cache_memory_mb=cache_memory,
        replicas=replica,
    )
    settings = service.ServerSettings(
        listen,
        auth,
        _create_tls_context(tls_cert, tls_key),
        pool_size,
        engine_settings,
        connection_limits=ConnectionLimits(max_connections, max_message),
        drain_seconds=drain_timeout,
        monitor_address=monitor,
        direct_url=postgres_direct,
        worker_count=workers,
        demo=demo,
    )
    logs.configure_logging(log_level, log_format)
    _raise_open_file_limit(
        max_connections + MAX_UNAUTHENTICATED_CONNECTIONS + pool_size + EXTRA_FILE_DESCRIPTORS
    )
    sys.setrecursionlimit(RECURSION_LIMIT)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with report_errors():
        if postgres is not None:
            service.run_on_external_postgres(postgres, settings)
        else:
            service.run_on_embedded_postgres(data_directory, postgres_bin, settings)


def _raise_open_file_limit(required_count: int) -> None:
    """Raise the soft limit on open files, usually 1,024, to `required_count` or the hard limit."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft_limit < required_count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(required_count, hard_limit), hard_limit))


def _create_tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not certificate and not key:
        return None
    if not certificate or not key:
        raise click.UsageError(
            "--tls-cert and --tls-key must be used together, but "
            f"{'--tls-key' if certificate else '--tls-cert'} is missing"
        )
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise click.ClickException(
            f"{certificate} and {key} are not a PEM certificate and its unencrypted key ({error})"
        ) from None
    return context
