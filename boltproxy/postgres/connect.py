"""Open a libpq connection with the settings that the generated SQL requires.

Connecting resolves host names and hashes a password, so it runs in a worker thread. All later I/O
runs on trio's thread.

Each connection is checked for a pooler, because a pooler may silently drop the settings.
"""

import os
import re
from typing import NamedTuple

import psycopg
import trio
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres.errors import ConnectionLostError, LoginRejectedError
from boltproxy.postgres.quoting import quote_identifier

MIN_SERVER_VERSION = 15

# The planner selects the join order and the indexes, and these settings make PostgreSQL follow
# them.
_SESSION_SETTINGS = {
    "jit": "off",
    "enable_seqscan": "off",
    "enable_mergejoin": "off",  # sorting jsonb costs several times as much as hashing it
    "plan_cache_mode": "force_generic_plan",
    "join_collapse_limit": "1",
    "from_collapse_limit": "1",
    "standard_conforming_strings": "on",
    "extra_float_digits": "1",
    "default_transaction_isolation": r"read\ committed",
}
# libpq would parse part of such a password as a host or port, and include it in error messages.
_UNESCAPED_PASSWORD = re.compile(r"postgres(ql)?://[^?@/]*[@/][^?@]*@")
# Errors that can occur after the password was sent, but do not mean that it is incorrect.
_OUTAGE_MESSAGES = (
    "hot standby",
    "terminating",
    "closed the connection",
    "SSL",
    "could not receive",
)
_DEFAULT_PARAMETERS = {
    "fallback_application_name": "boltproxy",
    "connect_timeout": "10",
    "keepalives_idle": "60",
    "target_session_attrs": "primary",  # with several hosts, select the current primary
}
_SERVER_PARAMETERS = ("host", "hostaddr", "port", "target_session_attrs", "require_auth")
_IDENTITY_PARAMETERS = ("user", "password", "options")
_SESSION_INFO_SQL = (
    "SELECT pg_backend_pid(), session_user, current_setting('transaction_isolation')"
)


class OpenedConnection(NamedTuple):
    connection: psycopg.Connection
    pooled_options: str | None  # behind a pooler, the options to set in each transaction


async def open_connection(url: str) -> OpenedConnection:
    try:
        return await trio.to_thread.run_sync(
            _connect_blocking, _build_connection_parameters(url), abandon_on_cancel=True
        )
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0].removeprefix("connection failed: ")
        error_class = (
            LoginRejectedError if _is_authentication_failure(error) else ConnectionLostError
        )
        raise error_class(f"Cannot connect to PostgreSQL: {reason}") from None
    except UnicodeError:
        raise StatusError(
            "The PostgreSQL URL's host is not a valid host name: it cannot be IDNA-encoded"
        ) from None


def parse_url(url: str) -> dict[str, str]:
    """Split a URL, or libpq's ``key=value`` form, into libpq's parameters."""
    try:
        if not _UNESCAPED_PASSWORD.match(url):
            return {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except psycopg.ProgrammingError, UnicodeError:
        pass  # libpq's message would include the URL with its password
    raise StatusError(
        "The PostgreSQL URL is not valid: expected postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any @ in USER or PASSWORD encoded as %40 and any / as %2F"
    )


def replace_server(url: str, server_url: str) -> str:
    """Return the login and settings of `url`, with the server of `server_url`."""
    parameters = parse_url(url)
    retained = {key: value for key, value in parameters.items() if key not in _SERVER_PARAMETERS}
    identity = {key: parameters[key] for key in _IDENTITY_PARAMETERS if key in parameters}
    return make_conninfo("", **retained | parse_url(server_url) | identity)


def _connect_blocking(parameters: dict[str, str]) -> OpenedConnection:
    try:
        connection = psycopg.connect(make_conninfo("", **parameters), autocommit=True)
    except psycopg.OperationalError as error:
        if "unsupported startup parameter" not in str(error):  # PgBouncer's message
            raise
        without_options = parameters | {"options": ""}
        connection = psycopg.connect(make_conninfo("", **without_options), autocommit=True)
    try:
        server = connection.info
        ((backend_pid, user, isolation),) = connection.execute(_SESSION_INFO_SQL).fetchall()
        is_pooled = backend_pid != server.backend_pid or not server.options
        _check_server(server)
        if is_pooled:
            _check_pooler(server, user, isolation)
    except BaseException:
        connection.close()
        raise
    return OpenedConnection(connection, parameters["options"] if is_pooled else None)


def _build_connection_parameters(url: str) -> dict[str, str]:
    parameters = _DEFAULT_PARAMETERS | parse_url(url)
    user_options = parameters.get("options", os.environ.get("PGOPTIONS", ""))
    required_options = " ".join(f"-c {name}={value}" for name, value in _SESSION_SETTINGS.items())
    return parameters | {"options": f"{user_options} {required_options}", "client_encoding": "UTF8"}


def _is_authentication_failure(error: psycopg.Error) -> bool:
    # libpq reports no SQLSTATE for a failed connection, so use its flags and message text.
    text = str(error)
    if "too many" in text or "connection slots" in text:
        return False
    if "authentication" in text or "pg_hba.conf" in text:
        return True
    used_password = error.pgconn is not None and error.pgconn.used_password
    return used_password and not any(phrase in text for phrase in _OUTAGE_MESSAGES)


def _check_server(server: psycopg.ConnectionInfo) -> None:
    if (version := server.server_version // 10_000) < MIN_SERVER_VERSION:
        raise StatusError(
            f"boltproxy requires PostgreSQL {MIN_SERVER_VERSION} or later, but the server version "
            f"is {version}"
        )
    if (encoding := server.parameter_status("server_encoding")) != "UTF8":
        raise StatusError(
            f"Database {server.dbname!r} has the encoding {encoding}; boltproxy requires UTF8. "
            "Create the database with ENCODING 'UTF8'."
        )


def _check_pooler(server: psycopg.ConnectionInfo, user: str, isolation: str) -> None:
    if user != server.user:
        raise StatusError(
            f"The pooler runs the queries of {server.user!r} as {user!r}. Remove user= from the "
            "database's line in pgbouncer.ini."
        )
    if isolation != "read committed":
        raise StatusError(
            "Behind a pooler, the default isolation level must be 'read committed', got "
            f"{isolation!r}. Run ALTER ROLE {quote_identifier(user)} SET "
            "default_transaction_isolation = 'read committed'"
        )
