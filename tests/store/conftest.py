import pytest

from tests.store.support import GraphHarness


@pytest.fixture
async def harness(pool):
    return await GraphHarness.create(pool)
