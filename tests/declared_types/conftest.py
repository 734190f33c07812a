"""Two proxies on one PostgreSQL database, and a separate graph for each test."""

from itertools import count

import pytest

from tests.declared_types.support import GraphClient
from tests.support.cluster import temporary_database
from tests.support.server import ServerThread

_database_numbers = count()


@pytest.fixture(scope="package")
def proxies(cluster):
    """Two proxies. The second has pushdown disabled, so a query sent to both covers both modes."""
    with (
        temporary_database(cluster) as url,
        ServerThread(url) as first,
        ServerThread(url, pushdown=False) as second,
        first.create_driver() as first_driver,
        second.create_driver() as second_driver,
    ):
        yield (first, first_driver), (second, second_driver)


@pytest.fixture
def clients(proxies):
    name = f"declared{next(_database_numbers)}"
    proxy_clients = [GraphClient(*proxy, name) for proxy in proxies]
    proxy_clients[0].driver.execute_query(f"CREATE DATABASE {name}", database_="system")
    for client in proxy_clients:
        client("RETURN 1")
    yield proxy_clients
    proxy_clients[0].driver.execute_query(f"DROP DATABASE {name}", database_="system")


@pytest.fixture
def primary(clients):
    return clients[0]


@pytest.fixture
def secondary(clients):
    """The second proxy's client. It has read the catalog before the test declares anything."""
    return clients[1]
