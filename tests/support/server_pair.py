"""boltproxy and the reference server, loaded with the same data."""

from contextlib import ExitStack, contextmanager

from tests.support.cluster import temporary_database
from tests.support.datasets import clear_graph
from tests.support.server import ServerThread


@contextmanager
def open_session_pair(cluster, reference, load, scheme="bolt", **session_options):
    """Yield a boltproxy session and a reference session. `load(session)` populates a graph."""
    driver_options = {"notifications_min_severity": "OFF"}
    with ExitStack() as stack:
        server = stack.enter_context(ServerThread(stack.enter_context(temporary_database(cluster))))
        drivers = [
            server.create_driver(scheme, **driver_options),
            reference.create_driver(**driver_options),
        ]
        for driver in drivers:
            session = stack.enter_context(stack.enter_context(driver).session())
            clear_graph(session)
            stack.callback(clear_graph, session)
            load(session)
        yield [stack.enter_context(driver.session(**session_options)) for driver in drivers]
