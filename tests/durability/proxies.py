"""Server processes for stress tests, and a helper that runs `boltproxy check`."""

import threading
from contextlib import contextmanager

import neo4j
import trio
from click.testing import CliRunner

from boltproxy.cli.check import check
from tests.support.process import ServerProcess
from tests.support.server import AUTH


class ProxyProcess(ServerProcess):
    """A server process with its own driver. On exit, asserts that it logged no traceback."""

    def __init__(self, *options, **process_options):
        super().__init__(*options, "--auth", "/".join(AUTH), **process_options)
        self.log = []
        self._reader = threading.Thread(target=self.log.extend, args=[self.stderr])
        self.client = None

    def wait_until_serving(self):
        super().wait_until_serving()
        self._reader.start()  # a full stderr pipe would block the server
        self.client = create_retrying_driver(self.address)

    def __exit__(self, *exception_info):
        if self.client:
            self.client.close()
            self.terminate()
            self._reader.join()
        super().__exit__(*exception_info)
        assert "Traceback" not in "".join(self.log), "".join(self.log)


def create_retrying_driver(address):
    return neo4j.GraphDatabase.driver(
        f"bolt://{address}",
        auth=AUTH,
        telemetry_disabled=True,
        notifications_min_severity="OFF",
        initial_retry_delay=0.01,
        retry_delay_multiplier=1.2,
        max_transaction_retry_time=120,
    )


@contextmanager
def supervise_cluster(cluster):
    """Restart `cluster` whenever it exits, as a service manager would."""
    stop_event = threading.Event()

    async def supervise():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cluster.supervise)
            await trio.to_thread.run_sync(stop_event.wait)
            nursery.cancel_scope.cancel()

    thread = threading.Thread(target=trio.run, args=[supervise])
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def assert_integrity(*target_options):
    """Assert that `boltproxy check` passes.

    `target_options` is `--data` or `--postgres` and a value.
    """
    result = CliRunner().invoke(check, list(map(str, target_options)))
    assert result.exit_code == 0, result.output
