"""Fixtures shared by all suites. They use real PostgreSQL, boltproxy and Neo4j servers."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
import trustme

from boltproxy.postgres.connection import Connection
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from boltproxy.postgres.pool import ConnectionPool
from tests.support.cluster import NON_DURABLE_SETTINGS, temporary_database
from tests.support.datasets import DEFAULT_DATA_DIRECTORY
from tests.support.reference import ReferenceServer

sys.setrecursionlimit(10_000)


@pytest.fixture(scope="session")
def cluster():
    with (
        tempfile.TemporaryDirectory(prefix="boltproxy-test-") as directory,
        EmbeddedCluster.run(Path(directory), settings=NON_DURABLE_SETTINGS) as embedded_cluster,
    ):
        yield embedded_cluster


@pytest.fixture
def postgres_url(cluster):
    with temporary_database(cluster) as url:
        yield url


@pytest.fixture
async def connection(postgres_url):
    new_connection = await Connection.open(postgres_url)
    yield new_connection
    new_connection.close()


@pytest.fixture
async def pool(postgres_url):
    new_pool = await ConnectionPool.open(postgres_url)
    yield new_pool
    new_pool.close()


@pytest.fixture(scope="session")
def certificate_authority():
    return trustme.CA()


@pytest.fixture(scope="session")
def data_dir(pytestconfig):
    """The directory of the public data sets, which are not in the repository."""
    directory = pytestconfig.rootpath / os.environ.get(
        "BOLTPROXY_TEST_DATA", DEFAULT_DATA_DIRECTORY
    )
    if not directory.is_dir():
        pytest.skip(f"BOLTPROXY_TEST_DATA is not a directory: {directory}")
    return directory.resolve()


@pytest.fixture(scope="session")
def shared_server(cluster):
    from tests.support.server import ServerThread  # lazy: lower layers' suites do not need it

    with temporary_database(cluster) as url, ServerThread(url) as server_thread:
        yield server_thread


@pytest.fixture
def server(shared_server):
    """A running server with an empty graph."""
    shared_server.reset_graph()
    return shared_server


@pytest.fixture(scope="session")
def reference():
    """A real Neo4j with APOC. Its tests are marked `compat` and must delete their data."""
    with ReferenceServer(apoc=True) as reference_server:
        yield reference_server
