"""Authenticate Bolt credentials and map them to a PostgreSQL role.

PostgreSQL verifies the credentials, but only with a password authentication method: trust, peer and
certificate authentication prove nothing about the Bolt client. Neither does a login through a
pooler, which may use an outdated copy of the passwords.
"""

import hmac
import logging
from contextlib import closing
from typing import NamedTuple

import trio
from psycopg.conninfo import make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres.connect import parse_url, replace_server
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.errors import LoginRejectedError
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.status import Status

logger = logging.getLogger(__name__)

LOGIN_CACHE_TTL_SECONDS = 55.0  # how long an accepted password is cached
MAX_NAME_BYTES = 63  # PostgreSQL truncates longer names
_MAX_CONCURRENT_VERIFICATIONS = 4
_PASSWORD_METHODS = "scram-sha-256,md5,password"
_SCRAM_KEY_PARAMETERS = ("scram_client_key", "scram_server_key")


class Credentials(NamedTuple):
    user: str
    password: str

    def matches(self, other: Credentials) -> bool:
        return self.user == other.user and hmac.compare_digest(
            self.password.encode(), other.password.encode()
        )

    def is_well_formed(self) -> bool:
        """Return whether libpq would send the credentials unchanged.

        libpq replaces an empty value from its configuration files, and truncates a value at a NUL.
        """
        try:
            user, password = self.user.encode(), self.password.encode()
        except UnicodeEncodeError:
            return False
        return 0 < len(user) <= MAX_NAME_BYTES and bool(password) and 0 not in user + password


class UnauthorizedError(StatusError):
    status = Status.UNAUTHORIZED

    def __init__(
        self, message: str = "The client is unauthorized due to authentication failure."
    ) -> None:
        super().__init__(message)


class _CachedLogin(NamedTuple):
    credentials: Credentials
    role: Role
    expires_at: float


class Authenticator:
    """Authenticates PostgreSQL roles, or only `single_login`, which acts as the pool's owner."""

    def __init__(
        self,
        pool: ConnectionPool,
        single_login: Credentials | None = None,
        direct_url: str | None = None,
    ) -> None:
        self._single_login = single_login
        # A copy, because the owner object may use the pool's reserved slots.
        self._single_login_role = Role(pool.owner.name, pool.owner.url)
        self._server_url = pool.owner.url
        self._verification_url = (
            replace_server(self._server_url, direct_url) if direct_url else self._server_url
        )
        self._cache: dict[str, _CachedLogin] = {}
        self._verification_semaphore = trio.Semaphore(_MAX_CONCURRENT_VERIFICATIONS)

    @classmethod
    async def open(
        cls, pool: ConnectionPool, single_login: Credentials | None, direct_url: str | None
    ) -> Authenticator:
        """Create an authenticator. `direct_url` bypasses a pooler for password verification."""
        authenticator = cls(pool, single_login, direct_url)
        async with pool.use_connection(pool.owner) as owner:
            if direct_url:
                with closing(
                    await Connection.open(authenticator._verification_url)
                ) as direct_connection:
                    if (direct_id := await _fetch_cluster_id(direct_connection)) != (
                        pooled_id := await _fetch_cluster_id(owner)
                    ):
                        raise StatusError(
                            f"--postgres-direct connects to a different cluster ({direct_id}) "
                            f"than --postgres ({pooled_id}). "
                            "Passwords cannot be verified on another cluster: set "
                            "--postgres-direct to the PostgreSQL server behind the pooler."
                        )
            elif owner.is_pooled and not single_login:
                raise StatusError(
                    "--postgres connects to a pooler, which may accept a password that PostgreSQL "
                    "no longer accepts. Set --postgres-direct to PostgreSQL's own URL for "
                    "password verification, or use --auth USER/PASSWORD."
                )
        return authenticator

    @property
    def is_single_login(self) -> bool:
        return self._single_login is not None

    def invalidate_login(self, user: str) -> None:
        """Remove the cached login of `user`, so that PostgreSQL verifies the next one."""
        self._cache.pop(user, None)

    async def verify_password(self, user: str, password: str) -> Role:
        credentials = Credentials(user, password)
        if not credentials.is_well_formed() or (
            self._single_login and not self._single_login.matches(credentials)
        ):
            raise UnauthorizedError
        if self._single_login:
            return self._single_login_role
        cached = self._get_cached_login(credentials)
        if cached and trio.current_time() < cached.expires_at:
            return cached.role
        async with self._verification_semaphore:
            return await self._verify_with_postgres(credentials)

    def _get_cached_login(self, credentials: Credentials) -> _CachedLogin | None:
        cached = self._cache.get(credentials.user)
        return cached if cached and cached.credentials.matches(credentials) else None

    async def _verify_with_postgres(self, credentials: Credentials) -> Role:
        url = make_conninfo(
            _build_login_url(self._verification_url, credentials), require_auth=_PASSWORD_METHODS
        )
        expires_at = trio.current_time() + LOGIN_CACHE_TTL_SECONDS
        try:
            (await Connection.open(url)).close()
        except LoginRejectedError as error:
            logger.warning("Rejected a login as %r: %r", credentials.user, error.message)
            if _PASSWORD_METHODS in error.message:
                raise UnauthorizedError(
                    f"PostgreSQL does not require a password for the role {credentials.user!r}, "
                    "so boltproxy cannot verify one. Use scram-sha-256 for the role in "
                    "pg_hba.conf, or start boltproxy with --auth USER/PASSWORD."
                ) from None
            raise UnauthorizedError from None
        # Reuse its role to keep the pooled connections.
        cached = self._get_cached_login(credentials)
        role = (
            cached.role
            if cached
            else Role(credentials.user, _build_login_url(self._server_url, credentials))
        )
        self._cache[credentials.user] = _CachedLogin(credentials, role, expires_at)
        return role


def _build_login_url(url: str, credentials: Credentials) -> str:
    parameters = {
        key: value for key, value in parse_url(url).items() if key not in _SCRAM_KEY_PARAMETERS
    }
    return make_conninfo("", **parameters | credentials._asdict())


async def _fetch_cluster_id(connection: Connection) -> int:
    return int((await connection.fetch_primary_state()).columns[0][0] or 0)
