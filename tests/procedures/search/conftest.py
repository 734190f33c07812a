import pytest


@pytest.fixture
def driver(server):
    with server.create_driver(notifications_min_severity="OFF") as open_driver:
        yield open_driver
