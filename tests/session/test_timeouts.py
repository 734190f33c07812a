"""A session's timeouts, on a virtual clock."""

from collections import defaultdict
from functools import partial

import pytest
import trio
import trio.testing

from boltproxy.engine.interface import TransactionOptions
from boltproxy.errors import StatusError
from boltproxy.session.session import Session
from boltproxy.session.timeouts import CHECK_INTERVAL_SECONDS, TimeoutTimer
from boltproxy.status import Status
from tests.support.fake_engine import AUTH, FakeEngine, create_session_manager

TIMED_OUT = Status.TRANSACTION_TIMED_OUT_CLIENT_CONFIGURATION


@pytest.fixture
def engine():
    return FakeEngine()


@pytest.fixture
async def session(nursery, engine):
    manager = create_session_manager(engine)
    nursery.start_soon(manager.timer.run)
    new_session = Session(manager, "a")
    await new_session.log_in(*AUTH)
    return new_session


async def wait_for_interruption(session):
    """Return the status that interrupts `session` within 100 seconds, or None."""
    try:
        async with session.interruptible():
            await trio.sleep(100)
    except StatusError as error:
        return error.status
    return None


@pytest.mark.parametrize(
    ("timeouts", "expected_time", "expected_status"),
    [
        pytest.param([5], 5, TIMED_OUT, id="one"),
        pytest.param([0.001], 0.001, TIMED_OUT, id="shorter-than-check-interval"),
        pytest.param([9, 2], 2, TIMED_OUT, id="deadline-moves-earlier"),
        pytest.param([2, 9], 9, TIMED_OUT, id="deadline-moves-later"),
        pytest.param([2, None], 100, None, id="deadline-is-removed"),
    ],
)
async def test_interrupts_only_at_current_deadline(
    autojump_clock, session, timeouts, expected_time, expected_status
):
    for timeout in timeouts:
        await session.roll_back()
        await session.begin_transaction(TransactionOptions(timeout=timeout))
    assert await wait_for_interruption(session) == expected_status
    assert trio.current_time() == expected_time
    assert session.is_interrupted == (expected_status is not None)


async def test_deadline_checks_only_its_own_session(autojump_clock, nursery):
    timer, check_times = TimeoutTimer(), defaultdict(list)

    def check(index):
        check_times[index].append(trio.current_time())

    checks = [partial(check, index) for index in range(1, 11)]
    nursery.start_soon(timer.run)
    await trio.testing.wait_all_tasks_blocked()
    timer.checks.update(checks)
    for index, scheduled_check in reversed(list(enumerate(checks, 1))):
        timer.schedule_check(scheduled_check, index / 1000)
    await trio.sleep(1.5 * CHECK_INTERVAL_SECONDS)
    assert check_times == {index: [index / 1000, CHECK_INTERVAL_SECONDS] for index in range(1, 11)}


async def test_limit_violation_rolls_back_at_next_check(autojump_clock, session, engine, nursery):
    async def exceed_limit():
        await trio.sleep(1)
        transaction.limit_violation = StatusError("", status=Status.TRANSACTION_OUT_OF_MEMORY)

    await session.begin_transaction(TransactionOptions())
    (transaction,) = engine.transactions
    nursery.start_soon(exceed_limit)
    assert await wait_for_interruption(session) is Status.TRANSACTION_OUT_OF_MEMORY
    assert 1 <= trio.current_time() <= 1 + CHECK_INTERVAL_SECONDS
    assert transaction.outcome == "rollback"
