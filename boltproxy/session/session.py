"""One client's login and transaction, with their timeouts.

The client's transaction can outlive the engine's. If it times out or is terminated while idle, it
is rolled back immediately to release its locks, and the error is raised at the client's next call.
"""

import logging
import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

import trio

from boltproxy.engine.interface import Engine, Login, Transaction, TransactionOptions
from boltproxy.errors import StatusError
from boltproxy.session.cursor import ResultCursor
from boltproxy.session.login_rate_limit import LoginRateLimiter
from boltproxy.session.timeouts import TimeoutTimer
from boltproxy.status import Status
from boltproxy.values import Value

LOGIN_TIMEOUT_SECONDS = 30

_TERMINATED_MESSAGE = (
    "The transaction has been terminated. Retry your operation in a new transaction, "
    "and you should see a successful result."
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SessionManager:
    """The state that the sessions of one worker share. The creator must run `timer`."""

    engine: Engine
    rate_limiter: LoginRateLimiter
    timer: TimeoutTimer = field(default_factory=TimeoutTimer)


class Session:
    """A client's login, and at most one transaction with one open result.

    Make all calls, and wait for the client, inside `interruptible`. After an error, call
    `roll_back`. Call `aclose` at the end.
    """

    def __init__(
        self, manager: SessionManager, host: str, on_login: Callable[[], None] | None = None
    ) -> None:
        """Create a session for a client at `host`.

        `on_login` is called after the password check, and may raise an error to reject the login.
        """
        self.login: Login | None = None
        self.in_transaction = False
        self.database = ""  # of the latest transaction
        self.is_interrupted = False  # if true, further work needs a new `interruptible` block
        self._manager = manager
        self._host = host
        self._on_login = on_login
        self._scope = trio.CancelScope()
        self._deadline = math.inf  # of the login, or else of the transaction
        self._transaction: Transaction | None = None
        self._transaction_number = 0
        self._termination_error: StatusError | None = None
        self._cursor: ResultCursor | None = None
        self.log_out()

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Run a block that a timeout, `terminate` or `interrupt` cancels.

        A cancelled block rolls back the transaction and raises the cause as a `StatusError`. One
        block can span many requests, which saves a cancel scope for each.
        """
        self._scope, self.is_interrupted = trio.CancelScope(), False
        self._check_timeouts()  # the previous block may have ended before it was cancelled
        with self._scope:
            yield
        if self._scope.cancelled_caught:
            error = self._termination_error or _build_terminated_error()
            await self._roll_back_engine_transaction()
            raise error

    def interrupt(self) -> None:
        """Cancel the current `interruptible` block."""
        self.is_interrupted = True
        self._scope.cancel()

    def terminate(self, reason: StatusError | None = None) -> None:
        """Interrupt the session, and fail its transaction with `reason`, if it has one."""
        if self.in_transaction:
            self._termination_error = self._termination_error or reason or _build_terminated_error()
            self._deadline = -math.inf
        self.interrupt()

    async def log_in(self, user: str, password: str) -> None:
        """Authenticate `user` with `password`, subject to the rate limit for failed logins."""
        login = await self._manager.rate_limiter.authenticate_user(
            self._manager.engine, self._host, user, password
        )
        if self._on_login:
            self._on_login()
        self.login = login
        self._stop_timer()

    def log_out(self) -> None:
        """Discard the login, and start the timeout for the next one."""
        self.login = None
        self._start_timer(LOGIN_TIMEOUT_SECONDS)

    async def begin_transaction(self, options: TransactionOptions) -> None:
        """Begin a transaction with `options`, and start its timeout."""
        assert self.login is not None
        self.in_transaction = True
        self._transaction_number += 1
        options.terminate = partial(self._terminate_if_current, self._transaction_number)
        self._start_timer(options.timeout)
        self._transaction = await self.login.begin_transaction(options)
        self.database = self._transaction.database

    def require_active_transaction(self) -> Transaction:
        """Return the engine's transaction, or raise the error that terminated it."""
        if self._termination_error or self._transaction is None:
            raise self._termination_error or _build_terminated_error()
        return self._transaction

    async def run_query(self, query: str, parameters: Mapping[str, Value]) -> ResultCursor:
        """Start `query` with `parameters`. The previous cursor must have reached its end."""
        transaction = self.require_active_transaction()
        self._cursor = ResultCursor(await transaction.run_query(query, parameters))
        return self._cursor

    async def commit(self) -> str:
        """Finish the open query, commit, and return the bookmark.

        A commit of changes is shielded from cancellation, because the client must receive its
        outcome.
        """
        transaction = self.require_active_transaction()
        if self._cursor and self._cursor.summary is None:
            await self._cursor.discard_records()
        await trio.lowlevel.checkpoint_if_cancelled()
        self._transaction = self._cursor = None
        self._stop_timer()
        if transaction.has_changes:
            with trio.CancelScope(shield=True):
                bookmark = await transaction.commit()
        else:
            bookmark = await transaction.commit()
        self.in_transaction, self._termination_error, self._deadline = False, None, math.inf
        return bookmark

    async def roll_back(self) -> None:
        """End the transaction, if there is one. This is shielded from cancellation."""
        if self.in_transaction:
            self.in_transaction = False
            await self._roll_back_engine_transaction()
            self._termination_error = None

    async def aclose(self) -> None:
        self._stop_timer()
        await self.roll_back()

    async def _roll_back_engine_transaction(self) -> None:
        """Roll back. Errors are only logged, because the changes are discarded in any case."""
        transaction, self._transaction, self._cursor = self._transaction, None, None
        self._stop_timer()
        if transaction is not None:
            with trio.CancelScope(shield=True):
                try:
                    await transaction.rollback(self._termination_error)
                except Exception:
                    logger.exception("A rollback failed")

    def _terminate_if_current(self, number: int, reason: StatusError | None = None) -> None:
        """Terminate transaction `number`. A late call must not affect the next transaction."""
        if self.in_transaction and number == self._transaction_number:
            self.terminate(reason)

    def _start_timer(self, timeout_seconds: float | None) -> None:
        self._manager.timer.checks.add(self._check_timeouts)
        if timeout_seconds is not None:
            self._deadline = trio.current_time() + timeout_seconds
            self._manager.timer.schedule_check(self._check_timeouts, self._deadline)

    def _stop_timer(self) -> None:
        self._manager.timer.checks.discard(self._check_timeouts)
        self._deadline = math.inf

    def _check_timeouts(self) -> None:
        if self._deadline <= trio.current_time():
            self.terminate(_build_timeout_error())
        elif self._transaction and (violation := self._transaction.find_limit_violation()):
            self.terminate(violation)
        else:
            self._manager.timer.schedule_check(self._check_timeouts, self._deadline)


def _build_terminated_error() -> StatusError:
    return StatusError(
        f"{_TERMINATED_MESSAGE} Explicitly terminated by the user.", status=Status.TERMINATED
    )


def _build_timeout_error() -> StatusError:
    return StatusError(
        f"{_TERMINATED_MESSAGE} The transaction has not completed within the timeout specified at "
        "its start by the client. You may want to retry with a longer timeout.",
        status=Status.TRANSACTION_TIMED_OUT_CLIENT_CONFIGURATION,
    )
