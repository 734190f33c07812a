"""The interface between a session and a query engine.

Every method may raise `StatusError`. To stop a call, cancel the trio scope around it and then roll
back the transaction; the engine cancels the running PostgreSQL statement.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from boltproxy.counters import Counters
from boltproxy.errors import Notification, StatusError
from boltproxy.values import Value

Record = Sequence[Value]


@dataclass(slots=True)
class TransactionOptions:
    database: str | None = None  # None: the user's home database
    auto_commit: bool = False  # the transaction has exactly one query
    read_only: bool = False
    timeout: float | None = None  # in seconds, enforced by the session
    metadata: Mapping[str, Value] = field(default_factory=dict)
    bookmarks: Sequence[str] = ()
    impersonated_user: str | None = None
    connection_id: str = ""
    client_address: str = ""
    server_address: str = ""  # the address that the client used
    # Set by the session. Terminates the transaction, and reports the given error to the client.
    terminate: Callable[[StatusError | None], None] | None = None


@dataclass(slots=True)
class Summary:
    query_type: str  # r, w, rw or s
    counters: Counters = field(default_factory=Counters)
    notifications: Sequence[Notification] = ()
    plan: Mapping[str, Value] | None = None  # Bolt metadata, like `profile`
    profile: Mapping[str, Value] | None = None


class Result(Protocol):
    @property
    def columns(self) -> Sequence[str]: ...

    async def fetch_batch(self) -> Sequence[Record]:
        """Return the next batch of records, of any size, or an empty one at the end."""

    async def get_summary(self) -> Summary:
        """Return the query summary. Call once, after the last batch."""


class Transaction(Protocol):
    @property
    def database(self) -> str: ...

    @property
    def has_changes(self) -> bool:
        """Whether the transaction has written. If not, `commit` never blocks."""

    async def run_query(self, query: str, parameters: Mapping[str, Value]) -> Result:
        """Start `query`. The previous result must have been fetched completely."""

    async def commit(self) -> str:
        """Commit durably and return a bookmark. The transaction ends even on failure."""

    async def rollback(self, reason: StatusError | None = None) -> None:
        """Roll back and close any open result. Idempotent, and safe in a cancelled scope.

        `reason` is the error that terminated the transaction, for the audit log.
        """

    def find_limit_violation(self) -> StatusError | None:
        """Return the error for an exceeded time or memory limit, if any. The session polls this."""


class Login(Protocol):
    """An authenticated user in one session. It needs no cleanup."""

    async def resolve_database(self, options: TransactionOptions) -> str:
        """Return the name of the database that `options` select, for routing."""

    async def begin_transaction(self, options: TransactionOptions) -> Transaction: ...


class Engine(Protocol):
    async def authenticate_user(self, user: str, password: str) -> Login: ...
