"""Assertions on Cypher values, for which Python's `==` is too weak: `0 == 0.0 == False`."""

import pytest

from boltproxy.errors import StatusError
from boltproxy.status import Status


def parametrize_cases(names, table):
    """Parametrize a test from `table`, which maps each case's id to its arguments."""
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def assert_result(expected, compute, *arguments):
    """Assert that `compute(*arguments)` returns exactly `expected`, or raises that `Status`."""
    if isinstance(expected, Status):
        with pytest.raises(StatusError) as failure:
            compute(*arguments)
        assert failure.value.status is expected
    else:
        assert repr(compute(*arguments)) == repr(expected)
