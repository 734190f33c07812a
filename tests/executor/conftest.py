import pytest

from tests.support.cluster import temporary_database
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread


@pytest.fixture(scope="session", params=[True, False], ids=["sql", "python"])
def pushdown_mode_driver(request, cluster):
    with (
        temporary_database(cluster) as url,
        ServerThread(url, pushdown=request.param) as server,
        server.create_driver(notifications_min_severity="OFF") as driver,
    ):
        yield driver


@pytest.fixture
def driver(pushdown_mode_driver):
    """A driver on an empty graph, once with pushdown and once without."""
    fetch_rows(pushdown_mode_driver, "MATCH (n) DETACH DELETE n")
    return pushdown_mode_driver
