"""Connection limits and login rate limits, on a virtual clock."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from boltproxy.errors import StatusError
from boltproxy.protocol.transport import connection_limits
from boltproxy.protocol.transport.connection_limits import ConnectionLimits, ConnectionRegistry
from boltproxy.session.login_rate_limit import MAX_FAILED_LOGINS, WINDOW_SECONDS, LoginRateLimiter
from boltproxy.session.session import Session, SessionManager
from tests.support.fake_engine import AUTH

CORRECT_PASSWORD = AUTH[1]


@pytest.fixture
def registry():
    return ConnectionRegistry(ConnectionLimits(max_connections=2))


@pytest.fixture
def open_session(registry, engine):
    manager = SessionManager(engine, LoginRateLimiter(registry.rejection_counts))

    @contextmanager
    def open_registered_session(host):
        with registry.register_connection(host) as client:
            yield Session(manager, host, partial(registry.mark_authenticated, client))

    return open_registered_session


@pytest.fixture
def login_attempt(open_session):
    async def try_login(host, user, password):
        with open_session(host) as session:
            try:
                await session.log_in(user, password)
            except StatusError as error:
                return error.status.rpartition(".")[2]
        return "ok"

    return try_login


async def test_rate_limit_applies_per_host_and_user_and_expires(login_attempt, autojump_clock):
    for attempt_number in range(MAX_FAILED_LOGINS):
        assert await login_attempt("a", "ann", str(attempt_number)) == "Unauthorized"
    assert await login_attempt("a", "ann", CORRECT_PASSWORD) == "AuthenticationRateLimit"
    assert await login_attempt("b", "ann", CORRECT_PASSWORD) == "ok"
    assert await login_attempt("a", "bob", CORRECT_PASSWORD) == "ok"
    await trio.sleep(WINDOW_SECONDS)
    assert await login_attempt("a", "ann", "wrong") == "Unauthorized"
    assert await login_attempt("a", "ann", CORRECT_PASSWORD) == "ok"


async def test_concurrent_logins_do_not_bypass_rate_limit(login_attempt, registry):
    async with trio.open_nursery() as nursery:
        for attempt_number in range(100):
            nursery.start_soon(login_attempt, "a", "ann", str(attempt_number))
    assert registry.rejection_counts["wrong_password"] <= MAX_FAILED_LOGINS + 1


async def test_repeated_password_does_not_trigger_rate_limit(login_attempt):
    for _ in range(3 * MAX_FAILED_LOGINS):
        assert await login_attempt("a", "ann", "old") == "Unauthorized"
    assert await login_attempt("a", "ann", CORRECT_PASSWORD) == "ok"


async def test_disconnect_releases_connection_slot(login_attempt, open_session):
    with ExitStack() as stack:
        for _ in range(2):
            session = stack.enter_context(open_session("a"))
            await session.log_in(*AUTH)
        assert await login_attempt("b", *AUTH) == "NoThreadsAvailable"
        await session.log_in(*AUTH)  # after LOGOFF
    assert await login_attempt("b", *AUTH) == "ok"


async def test_evicts_unauthenticated_connections_of_busiest_host(registry, nursery, monkeypatch):
    monkeypatch.setattr(connection_limits, "MAX_UNAUTHENTICATED_CONNECTIONS", 3)
    evicted = []

    async def wait_unauthenticated(name):
        with registry.register_connection(name[0]):
            await trio.sleep_forever()
        evicted.append(name)

    for name in ("a1", "b1", "b2", "b3", "c1"):
        nursery.start_soon(wait_unauthenticated, name)
        await wait_all_tasks_blocked()
    assert evicted == ["b1", "b2"]
