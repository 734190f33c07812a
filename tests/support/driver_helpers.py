"""Helpers that query a server through the official driver."""

import time
from contextlib import contextmanager

import pytest
from neo4j.exceptions import Neo4jError


def fetch_rows(driver, query, parameters=None, **session_options):
    with driver.session(**session_options) as session:
        return session.run(query, parameters).values()


def fetch_summary(driver, query, parameters=None, **session_options):
    with driver.session(**session_options) as session:
        return session.run(query, parameters).consume()


@contextmanager
def assert_raises_status(code, message=""):
    """Expect a `Neo4jError` whose status ends in `code` and whose text contains `message`."""
    with pytest.raises(Neo4jError) as caught:
        yield caught
    assert caught.value.code.rpartition(".")[2] == code, caught.value.message
    assert message in caught.value.message


def wait_until(condition):
    """Poll `condition` for up to 30 seconds, and return its first truthy result."""
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result
