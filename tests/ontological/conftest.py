import pytest

from tests.ontological import extension
from tests.support.server import ServerThread


@pytest.fixture(scope="session")
def extension_database():
    if not extension.SUPERUSER_URL:
        pytest.skip("BOLTPROXY_TEST_ONTOLOGICAL is not set to a PostgreSQL with the extension")
    return extension.create_extension_database


@pytest.fixture
def url(extension_database):
    """The URL of a database that has the real extension and `SMALL_GRAPH`."""
    with extension_database() as url:
        extension.call_og_cypher(url, extension.SMALL_GRAPH)
        yield url


@pytest.fixture
def driver(url):
    with ServerThread(url) as server, server.create_driver() as driver:
        yield driver


@pytest.fixture
def session(driver):
    with driver.session() as session:
        yield session
