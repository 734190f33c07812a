"""Rate-limit failed logins without letting one client lock out other clients.

Failures are counted per host and user. Only distinct passwords count, so a program that retries an
outdated password blocks no client, even on its own host.
"""

import logging
import math
from dataclasses import dataclass, field
from enum import StrEnum
from weakref import WeakValueDictionary

import trio
from cachetools import TTLCache

from boltproxy.engine.interface import Engine, Login
from boltproxy.errors import StatusError
from boltproxy.status import Status

MAX_FAILED_LOGINS = 10
WINDOW_SECONDS = 60
_MAX_CONCURRENT_LOGINS = 2  # per host, so that one host's queue does not delay the others
_MAX_WINDOWS = 100_000
_MAX_LOGGED_USER_LENGTH = 100  # characters

logger = logging.getLogger(__name__)


class RejectionReason(StrEnum):
    """Why a client was rejected. The values are public metric label values."""

    WRONG_PASSWORD = "wrong_password"
    LOGIN_RATE_LIMIT = "too_many_guesses"
    CONNECTION_LIMIT = "too_many_connections"
    UNAUTHENTICATED_LIMIT = "too_many_strangers"


@dataclass(slots=True)
class _RateLimitWindow:
    expires_at: float
    password_hashes: set[int] = field(default_factory=set)  # Python salts string hashes


class LoginRateLimiter:
    def __init__(self, rejection_counts: dict[RejectionReason, int]) -> None:
        """Create a limiter that adds its rejections to `rejection_counts`."""
        self._rejection_counts = rejection_counts
        self._windows: TTLCache[int, _RateLimitWindow] = TTLCache(
            _MAX_WINDOWS, WINDOW_SECONDS, timer=trio.current_time
        )
        self._semaphores = WeakValueDictionary[str, trio.Semaphore]()  # by host, while in use

    async def authenticate_user(self, engine: Engine, host: str, user: str, password: str) -> Login:
        """Check `user` and `password` with `engine`, unless `host` has reached the limit."""
        async with self._semaphores.setdefault(host, trio.Semaphore(_MAX_CONCURRENT_LOGINS)):
            self._check_limit(host, user)
            try:
                return await engine.authenticate_user(user, password)
            except StatusError as error:
                if error.status is Status.UNAUTHORIZED:
                    self._record_failure(host, user, password)
                raise

    def _check_limit(self, host: str, user: str) -> None:
        """Raise an error if `host` has reached the limit for `user`.

        The limit also applies to the correct password, or it would not slow a brute-force attack.
        """
        window = self._windows.get(hash((host, user)))
        if window and len(window.password_hashes) >= MAX_FAILED_LOGINS:
            remaining_seconds = window.expires_at - trio.current_time()
            self._rejection_counts[RejectionReason.LOGIN_RATE_LIMIT] += 1
            raise StatusError(
                f"This address has sent {MAX_FAILED_LOGINS} incorrect passwords for the user "
                f"{user!r:.100}. Retry in {math.ceil(remaining_seconds)} seconds.",
                status=Status.AUTHENTICATION_RATE_LIMIT,
            )

    def _record_failure(self, host: str, user: str, password: str) -> None:
        self._rejection_counts[RejectionReason.WRONG_PASSWORD] += 1
        new_window = _RateLimitWindow(trio.current_time() + WINDOW_SECONDS)
        password_hashes = self._windows.setdefault(hash((host, user)), new_window).password_hashes
        if hash(password) not in password_hashes:
            password_hashes.add(hash(password))
            fields = {
                "client": host,
                "user": user[:_MAX_LOGGED_USER_LENGTH],
                "guesses": len(password_hashes),
            }
            logger.warning("Wrong password", extra=fields)
