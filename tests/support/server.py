"""The real server, in a thread, for tests that go through a driver."""

import threading
from concurrent.futures import Future

import neo4j
import trio

from boltproxy.engine.settings import EngineSettings
from boltproxy.postgres.logins import Credentials
from boltproxy.postgres.pool import DEFAULT_POOL_SIZE
from boltproxy.protocol.transport.listener import Address
from boltproxy.server.service import ServerSettings, serve_bolt
from tests.support.datasets import clear_graph

AUTH = ("neo4j", "test-password")


class ServerThread:
    """A context manager that runs the server. Extra keywords are passed to `EngineSettings`.

    With `auth=None`, logins are PostgreSQL roles. `statements` records the SQL sent for clients,
    excluding background tasks.
    """

    def __init__(
        self, postgres_url, *, auth=AUTH, tls=None, pool_size=DEFAULT_POOL_SIZE, **engine_settings
    ):
        self.postgres_url = postgres_url
        self.auth = auth
        self.statements = []
        self._settings = ServerSettings(
            Address("127.0.0.1", 0),
            login=auth and Credentials(*auth),
            tls=tls,
            pool_size=pool_size,
            engine=EngineSettings(**engine_settings),
            on_statement=self._record_statement,
        )
        self._started = Future()
        self._failure = None
        self._thread = threading.Thread(target=trio.run, args=[self._serve], daemon=True)

    def __enter__(self):
        self._thread.start()
        self.address, self._stop = self._started.result()
        self.uri = f"bolt://{self.address}"
        return self

    def __exit__(self, *_):
        if not self._failure:
            self._stop()
        self._thread.join()
        if self._failure:
            raise self._failure

    def create_driver(self, scheme="bolt", **options):
        options = {"auth": self.auth, "telemetry_disabled": True} | options
        return neo4j.GraphDatabase.driver(f"{scheme}://{self.address}", **options)

    def reset_graph(self):
        """Remove the default graph's data, constraints and indexes."""
        with self.create_driver() as driver, driver.session() as session:
            clear_graph(session)
        self.statements.clear()

    def _record_statement(self, sql):
        if trio.lowlevel.current_task().name.startswith("trio._highlevel_serve_listeners"):
            self.statements.append(sql)

    async def _serve(self):
        try:
            async with trio.open_nursery() as nursery:
                address = await nursery.start(serve_bolt, self.postgres_url, self._settings)
                token, cancel = trio.lowlevel.current_trio_token(), nursery.cancel_scope.cancel
                self._started.set_result((address, lambda: token.run_sync_soon(cancel)))
        except BaseException as error:
            self._failure = error
            if not self._started.done():
                self._started.set_exception(error)
