"""The server-wide state that procedures can access, beyond their own database."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher.signatures import ProcedureMode, ProcedureSignature
from boltproxy.errors import StatusError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.values import Value


class RunningQuery(NamedTuple):
    number: int
    text: str
    parameters: Mapping[str, Value]
    start_time_ns: int  # nanoseconds since the epoch


@dataclass(slots=True)
class ActiveTransaction:
    """An open transaction, as SHOW TRANSACTIONS reports it."""

    number: int
    database: str
    user: str
    connection_id: str
    client_address: str
    server_address: str
    metadata: Mapping[str, Value]
    cancel_callback: Callable[[StatusError | None], None] | None
    start_time_ns: int  # nanoseconds since the epoch
    query: RunningQuery | None = None
    is_terminated: bool = False

    @property
    def id(self) -> str:
        return f"{self.database}-transaction-{self.number}"

    def terminate(self, reason: StatusError | None = None) -> None:
        """Make the session roll back this transaction, and report `reason` to its client."""
        self.is_terminated = True
        if self.cancel_callback:
            self.cancel_callback(reason)


class AdminReader(Protocol):
    """The users and databases that are visible to the calling user."""

    async def is_administrator(self) -> bool: ...

    async def fetch_database_ids(self) -> Mapping[str, str]:
        """Return the ids of the databases that the user can read, by name."""

    async def fetch_users(self) -> Mapping[str, bool]:
        """Return whether each user is an administrator, by name. Requires an administrator."""


class ServerContext(ProcedureContext, Protocol):
    """A procedure context with access to the server state."""

    @property
    def current_transaction(self) -> ActiveTransaction:
        """The calling transaction."""

    @property
    def active_transactions(self) -> Iterable[ActiveTransaction]:
        """The open transactions of all users."""

    @property
    def admin(self) -> AdminReader: ...

    async def fetch_schema_objects(self) -> Catalog:
        """Return only the indexes and constraints, which row-level security does not hide."""


def can_run_on_system(signature: ProcedureSignature) -> bool:
    name = signature.name
    reads_catalog = name.startswith("db.") and not name.startswith("db.index.")
    return signature.mode is ProcedureMode.DBMS or (
        signature.mode is ProcedureMode.READ and reads_catalog
    )
