"""A server on the fake engine, in a separate thread so that blocking clients can connect."""

import queue
import threading
from types import SimpleNamespace

import pytest
import trio

from boltproxy.protocol.transport.connection_limits import ConnectionLimits, ConnectionRegistry
from boltproxy.protocol.transport.listener import open_listeners, serve_bolt
from tests.support.bolt import BoltClient
from tests.support.fake_engine import AUTH, FakeEngine
from tests.support.tls import create_server_context


@pytest.fixture(scope="session")
def server_tls(certificate_authority):
    return create_server_context(certificate_authority)


@pytest.fixture
def engine():
    return FakeEngine()


@pytest.fixture
def bolt_server(engine, server_tls):
    startup_queue = queue.SimpleQueue()

    async def main():
        listeners = await open_listeners("127.0.0.1", 0)
        with trio.CancelScope() as scope:
            startup_queue.put(
                (listeners[0].getsockname(), trio.lowlevel.current_trio_token(), scope)
            )
            await serve_bolt(listeners, engine, server_tls, ConnectionRegistry(ConnectionLimits()))

    thread = threading.Thread(target=trio.run, args=(main,))
    thread.start()
    address, token, scope = startup_queue.get(timeout=30)

    def stop():
        if thread.is_alive():
            token.run_sync_soon(scope.cancel)
            thread.join()

    uri = "bolt://{}:{}".format(*address)
    yield SimpleNamespace(address=address, uri=uri, auth=AUTH, stop=stop)
    stop()


@pytest.fixture
def client(bolt_server):
    with BoltClient(bolt_server.uri) as bolt_client:
        yield bolt_client.log_in(AUTH)
