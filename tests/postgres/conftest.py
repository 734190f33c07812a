import pytest

from boltproxy.postgres.connection import Connection
from tests.support.cluster import temporary_database


@pytest.fixture(scope="module")
def postgres_url(cluster):
    """One database per module, which suffices because the tests use temporary tables."""
    with temporary_database(cluster) as url:
        yield url


@pytest.fixture
async def observer(postgres_url):
    connection = await Connection.open(postgres_url)
    yield connection
    connection.close()
