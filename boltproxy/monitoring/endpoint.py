"""Serve `GET /health` and `GET /metrics` on a separate port.

The endpoint shares the Bolt event loop, so a blocked server fails its health check. It has no
authentication, so no response contains a name, a query or a PostgreSQL message.
"""

import logging
from contextlib import suppress
from http import HTTPStatus

import h11
import trio
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from boltproxy.errors import StatusError
from boltproxy.monitoring.metrics import ServerMetrics
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.protocol.transport.channel import ClientDisconnectedError
from boltproxy.protocol.transport.connection_limits import ConnectionRegistry
from boltproxy.protocol.transport.http_exchange import HttpExchange

HEALTH_TIMEOUT_SECONDS = 3
REQUEST_TIMEOUT_SECONDS = 10
MAX_CONCURRENT_REQUESTS = 64  # further requests are dropped

logger = logging.getLogger(__name__)


class MonitoringEndpoint:
    def __init__(self, registry: ConnectionRegistry, pool: ConnectionPool) -> None:
        self.metrics = ServerMetrics(registry, pool)
        self._registry = registry
        self._pool = pool
        self._request_limiter = trio.CapacityLimiter(MAX_CONCURRENT_REQUESTS)
        self._health_check_lock = trio.Lock()  # leaves reserved connections for maintenance

    async def serve(self, listeners: list[trio.socket.SocketType]) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.metrics.sample_periodically)
            await trio.serve_listeners(
                self._handle_connection, list(map(trio.SocketListener, listeners))
            )

    async def _handle_connection(self, stream: trio.SocketStream) -> None:
        if not self._request_limiter.available_tokens:
            return
        try:
            async with self._request_limiter:
                with trio.move_on_after(REQUEST_TIMEOUT_SECONDS):
                    await self._serve_request(stream)
        except trio.BrokenResourceError, ClientDisconnectedError, h11.ProtocolError:
            pass
        except Exception:
            logger.exception("Unexpected error in a health or metrics request")

    async def _serve_request(self, stream: trio.SocketStream) -> None:
        exchange = HttpExchange()
        status, body = await self._route_request(await exchange.read_request(stream.receive_some))
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        await stream.send_all(exchange.build_response(status, headers, body))

    async def _route_request(self, request: h11.Request) -> tuple[HTTPStatus, bytes]:
        match request.method, request.target.partition(b"?")[0]:
            case b"GET", b"/metrics":
                return HTTPStatus.OK, self.metrics.render()
            case b"GET", b"/health" if self._registry.is_draining:
                return HTTPStatus.SERVICE_UNAVAILABLE, b"draining\n"
            case b"GET", b"/health" if await self._is_postgres_available():
                return HTTPStatus.OK, b"ok\n"
            case b"GET", b"/health":
                return HTTPStatus.SERVICE_UNAVAILABLE, b"PostgreSQL does not answer\n"
        return HTTPStatus.NOT_FOUND, b"" if request.method == b"HEAD" else b"/health or /metrics\n"

    async def _is_postgres_available(self) -> bool:
        with trio.move_on_after(HEALTH_TIMEOUT_SECONDS), suppress(StatusError):
            async with (
                self._health_check_lock,
                self._pool.use_connection(self._pool.owner) as connection,
            ):
                await connection.execute("SELECT")
                return True
        return False
