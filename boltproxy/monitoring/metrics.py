"""Prometheus metrics of one server.

No label contains client-supplied text, so clients can neither read each other's data here nor add
series.
"""

import os

import trio
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

from boltproxy.cache.manager import CacheManager
from boltproxy.monitoring.multiprocess import DIRECTORY_ENV_VAR
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.protocol.transport.connection_limits import ConnectionRegistry
from boltproxy.status import Status

_DURATION_BUCKETS_SECONDS = (
    0.0005,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    10,
    60,
    600,
)
_SAMPLE_INTERVAL_SECONDS = 1.0
_GAUGE_DESCRIPTIONS = {
    "connections": "Open Bolt connections.",
    "transactions": "Open Bolt transactions.",
    "pool_size": "Maximum number of PostgreSQL connections in the pool.",
    "pool_lent": "PostgreSQL connections in use.",
    "pool_waiting": "Tasks waiting for a PostgreSQL connection.",
    "cache_bytes": "Memory in use by the caches that --cache-memory limits.",
}


class ServerMetrics:
    def __init__(self, connections: ConnectionRegistry, pool: ConnectionPool) -> None:
        self.cache_manager = CacheManager(0)  # replaced by the engine's, once it is open
        self._connections = connections
        self._pool = pool
        self._exported_registry = local_registry = CollectorRegistry()
        ProcessCollector(registry=local_registry)
        if DIRECTORY_ENV_VAR in os.environ:
            self._exported_registry = CollectorRegistry()
            MultiProcessCollector(self._exported_registry)  # type: ignore[no-untyped-call]
        self._durations = Histogram(
            "boltproxy_query_seconds",
            "Query duration, including failed queries.",
            buckets=_DURATION_BUCKETS_SECONDS,
            registry=local_registry,
        )
        self._failures = Counter(
            "boltproxy_query_failures", "Queries that failed.", ["code"], registry=local_registry
        )
        self._rejections = Counter(
            "boltproxy_refusals",
            "Rejected connections and logins.",
            ["reason"],
            registry=local_registry,
        )
        # As of the last sample.
        self._last_rejection_counts = dict.fromkeys(connections.rejection_counts, 0)
        self._gauges = [
            Gauge(
                f"boltproxy_{name}",
                description,
                registry=local_registry,
                multiprocess_mode="livesum",
            )
            for name, description in _GAUGE_DESCRIPTIONS.items()
        ]

    def record_query(self, seconds: float, failure: Status | None) -> None:
        self._durations.observe(seconds)
        if failure:
            self._failures.labels(failure).inc()

    def render(self) -> bytes:
        self._sample_gauges()
        return generate_latest(self._exported_registry)

    async def sample_periodically(self) -> None:
        """Keep this worker's metrics current for scrapes that another worker serves."""
        while True:
            self._sample_gauges()
            await trio.sleep(_SAMPLE_INTERVAL_SECONDS)

    def _sample_gauges(self) -> None:
        """Copy the current connection, pool and cache statistics to the metrics."""
        connections = self._connections
        values = (
            len(connections),
            connections.count_open_transactions(),
            *self._pool.get_stats(),
            self.cache_manager.currsize,
        )
        for gauge, value in zip(self._gauges, values, strict=True):
            gauge.set(value)
        for reason, count in connections.rejection_counts.items():
            self._rejections.labels(reason).inc(count - self._last_rejection_counts[reason])
        self._last_rejection_counts = dict(connections.rejection_counts)
