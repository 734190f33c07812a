"""Authentication and impersonation.

A Bolt user is a PostgreSQL role, and may impersonate the roles of which it is a member.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from psycopg.conninfo import make_conninfo

from boltproxy.errors import StatusError
from boltproxy.limits.limits import Limits
from boltproxy.postgres.connect import parse_url
from boltproxy.postgres.connection import PostgresError, SqlStatement
from boltproxy.postgres.logins import Authenticator
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.status import Status

_SET_ROLE_FAILURE_SQLSTATES = ("22023", "42704", "42501")


@dataclass(frozen=True, slots=True)
class Caller:
    user: str
    role: Role
    password_revision: int = 0  # at the time of authentication
    is_impersonated: bool = False


class AccountManager:
    def __init__(self, pool: ConnectionPool, logins: Authenticator) -> None:
        self.logins = logins
        # A copy of the owner role, because a client's transaction must not use a reserved pool
        # slot.
        self.administrator = Role(pool.owner.name, pool.owner.url)
        self._pool = pool
        self._password_revisions: Counter[str] = Counter()
        # Cached, because the pool groups connections by `Role` object.
        self._get_impersonation_role = cache(_build_role_with_settings)
        self._get_limited_role = lru_cache(maxsize=1024)(_build_role_with_settings)

    async def authenticate_user(self, user: str, password: str) -> Caller:
        while True:
            password_revision = self._password_revisions[user]
            role = await self.logins.verify_password(user, password)
            if password_revision == self._password_revisions[user]:
                return Caller(user, role, password_revision)
            self.logins.invalidate_login(user)  # the password changed during verification

    def invalidate_logins(self, user: str) -> None:
        """Require `user` to log in again, including on open connections."""
        self._password_revisions[user] += 1
        self._get_impersonation_role.cache_clear()  # a connection may use a dropped role
        self.logins.invalidate_login(user)

    async def resolve_effective_caller(
        self, caller: Caller, impersonated_user: str | None
    ) -> Caller:
        """Return the caller that a new transaction runs as, after impersonation."""
        if caller.password_revision != self._password_revisions.get(caller.user, 0):
            raise StatusError(
                f"User '{caller.user}' was altered or dropped after this connection logged in. "
                "Log in again.",
                status=Status.AUTHORIZATION_EXPIRED,
            )
        if impersonated_user in (None, caller.user):
            return caller
        if not await self._can_impersonate(caller.role, impersonated_user):
            raise StatusError(
                f"Cannot impersonate user '{impersonated_user}': membership of that role is "
                "required.",
                status=Status.FORBIDDEN,
            )
        role = self._get_impersonation_role(
            caller.role, impersonated_user, (("role", impersonated_user),)
        )
        return Caller(impersonated_user, role, is_impersonated=True)

    def apply_limits(self, caller: Caller, limits: Limits) -> Caller:
        """Return a copy of `caller` whose connections have the PostgreSQL settings for `limits`."""
        if not (settings := limits.to_postgres_settings()):
            return caller
        return replace(caller, role=self._get_limited_role(caller.role, caller.role.name, settings))

    async def _can_impersonate(self, role: Role, target_user: str) -> bool:
        """Return whether `role` may switch to `target_user`.

        The result is not cached, because a pooled connection keeps a role after membership is
        revoked.
        """
        set_role = SqlStatement("SELECT set_config('role', $1, true)", [target_user])
        # PostgreSQL interprets "none" as the session role, and truncates long names.
        check_role = SqlStatement("SELECT WHERE current_user::text = $1", [target_user])
        async with self._pool.use_connection(role) as connection:
            try:
                return bool((await connection.execute_pipeline((set_role, check_role)))[1])
            except PostgresError as error:
                if error.sqlstate in _SET_ROLE_FAILURE_SQLSTATES:
                    return False
                raise


def _build_role_with_settings(role: Role, name: str, settings: Iterable[tuple[str, str]]) -> Role:
    """Return a role whose connections start with `settings` and are pooled separately."""
    options = parse_url(role.url).get("options", "")
    for setting, value in settings:
        options += f" -c {setting}=" + re.sub(r"[\s\\]", r"\\\g<0>", value)
    return Role(name, make_conninfo(role.url, options=options))
