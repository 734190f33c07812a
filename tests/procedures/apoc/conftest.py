import pytest


@pytest.fixture
def driver(server):
    with server.create_driver() as open_driver:
        yield open_driver
