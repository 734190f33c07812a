from contextlib import closing

import pytest
import trio
import trio.testing

from boltproxy.postgres.connection import ConnectionLostError
from boltproxy.postgres.pool import RESERVED_SLOTS, ConnectionPool, PoolTimeoutError, Role
from tests.support.ports import find_free_port
from tests.support.sql import fetch_backend_pid, fetch_value, terminate_backend


@pytest.fixture
def sent_statements():
    return []


@pytest.fixture
async def pool(postgres_url, sent_statements):
    """A pool with one slot for user roles."""
    with closing(
        await ConnectionPool.open(
            postgres_url, size=RESERVED_SLOTS + 1, on_statement=sent_statements.append
        )
    ) as connection_pool:
        yield connection_pool


@pytest.fixture
def user_role(postgres_url):
    return Role("user", postgres_url)


async def test_a_clean_connection_is_reused_with_no_round_trip(pool, user_role, sent_statements):
    async with pool.use_connection(user_role) as first:
        await first.execute("SELECT 1")
        first.defer("BEGIN")
    async with pool.use_connection(user_role) as second:
        assert second is first
        assert not second.in_transaction
    assert sent_statements == ["SELECT 1"]


async def test_release_rolls_back_in_cancelled_scope(pool, user_role):
    with trio.CancelScope() as scope:
        async with pool.use_connection(user_role) as first:
            first.defer("BEGIN")
            first.defer("CREATE TABLE undone ()")
            await first.stream("SELECT generate_series(1, 1000000000000)")
            scope.cancel()
    async with pool.use_connection(user_role) as second:
        assert second is first
        assert await fetch_value(second, "SELECT to_regclass('undone')") is None


async def test_replaces_terminated_idle_connection(pool, user_role, observer):
    async with pool.use_connection(user_role) as connection:
        backend_pid = await fetch_backend_pid(connection)
    await terminate_backend(observer, backend_pid)
    async with pool.use_connection(user_role) as connection:
        assert await fetch_backend_pid(connection) != backend_pid


async def test_acquire_waits_for_release(pool, user_role):
    connection, acquired = await pool.acquire(user_role), []

    async def acquire_connection():
        acquired.append(await pool.acquire(user_role))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(acquire_connection)
        await trio.testing.wait_all_tasks_blocked()
        assert acquired == []
        await pool.release(connection)
    assert acquired == [connection]


async def test_users_cannot_starve_the_owner(pool, user_role, mock_clock):
    await pool.acquire(user_role)
    for _ in range(RESERVED_SLOTS):
        assert await fetch_value(await pool.acquire(pool.owner), "SELECT 1") == "1"
    mock_clock.autojump_threshold = 0
    with pytest.raises(PoolTimeoutError, match="Timed out after 30 s waiting for a PostgreSQL"):
        await pool.acquire(user_role)


async def test_pool_size_limits_idle_connections_across_roles(pool, postgres_url):
    connections = []
    for number in range(6):
        async with pool.use_connection(Role(f"user {number}", postgres_url)) as connection:
            connections.append(connection)
    assert [connection.closed for connection in connections] == [True] * 3 + [False] * 3


async def test_connect_failure_releases_slot(pool, user_role):
    with pytest.raises(ConnectionLostError):
        await pool.acquire(Role("lost", f"postgresql://127.0.0.1:{find_free_port()}"))
    assert await fetch_value(await pool.acquire(user_role), "SELECT 1") == "1"
