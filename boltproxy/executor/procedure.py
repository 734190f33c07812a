"""A procedure as the executor calls it, and the context that the engine provides to it."""

from collections.abc import (
    AsyncGenerator,
    Awaitable,
    Callable,
    Hashable,
    Iterable,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from boltproxy.cache.manager import GraphCache
from boltproxy.catalog.statistics import Catalog
from boltproxy.counters import Counters
from boltproxy.cypher.signatures import ProcedureSignature
from boltproxy.planner.logical.required_properties import RequirementSet
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.store.graph_transaction import GraphTransaction
from boltproxy.values import Value


@dataclass(frozen=True, slots=True)
class CostEstimate:
    """The estimated cost of a query, computed without executing it."""

    rows: float
    cost: float  # rows processed by all operators of the plan
    sql: tuple[str, ...]
    limit_violations: tuple[str, ...] = ()  # the caller's limits that the query would exceed


class ProcedureContext(Protocol):
    """The caller's database, as seen from inside the caller's transaction."""

    @property
    def database(self) -> str: ...

    @property
    def user(self) -> str: ...

    @property
    def engine(self) -> str: ...

    @property
    def procedures(self) -> Mapping[str, ProcedureSignature]:
        """The procedure signatures by lowercase name."""

    @property
    def cache(self) -> GraphCache:
        """The database's entries in the worker's cache."""

    @property
    def role_cache_key(self) -> Hashable | None:
        """The key in `cache` for data that was read as this role, or None if none may be cached."""

    @property
    def transaction(self) -> GraphTransaction: ...

    async def get_catalog(self) -> Catalog:
        """Return the current catalog, including this transaction's own writes."""

    async def probe_query(
        self, query: str, parameters: Mapping[str, Value], timeout_seconds: float
    ) -> list[dict[str, Value]]:
        """Run a read-only `query`. Raise `TimeoutError` after `timeout_seconds`.

        Neither a timeout nor a `StatusError` affects the caller's transaction.
        """

    async def estimate_cost(self, query: str, parameters: Mapping[str, Value]) -> CostEstimate: ...

    async def execute_query(
        self, query: str, parameters: Mapping[str, Value]
    ) -> list[dict[str, Value]]:
        """Run `query`, which may write, as part of the calling query. An error fails the caller."""

    async def execute_read_query(
        self, query: str, parameters: Mapping[str, Value]
    ) -> list[dict[str, Value]]:
        """Run `query` as `execute_query` does, but require it to be read-only."""

    async def commit_autonomously(
        self, query: str, parameter_maps: Sequence[Mapping[str, Value]]
    ) -> Counters:
        """Run `query` once for each of `parameter_maps` in one new transaction, and commit it."""


class SearchRequirements(NamedTuple):
    """The part of a search procedure's result that the query reads."""

    properties: RequirementSet  # required of each entity
    limit: int | None  # rows per call, excluding ties with the last row


class EntityFetcher(Protocol):
    async def __call__(self, output: str, sql_type: SqlType, ids: Iterable[int]) -> dict[int, Any]:
        """Return the entities in `ids`, with the properties that the query reads from `output`.

        A concurrently deleted entity may be missing.
        """


ProcedureRows = Iterable[Sequence[Value]]
ProcedurePages = AsyncGenerator[list[ProcedureRows]]
ProcedureBody = Callable[..., Awaitable[Iterable[Any] | ProcedurePages]]


@dataclass(frozen=True, slots=True)
class Procedure:
    """A procedure's signature and implementation.

    `body(context, *arguments)` receives validated arguments, with defaults filled in.

    A `batched` body receives a list for each parameter, with one value per call, and returns the
    `ProcedureRows` of each call, so one statement can serve all calls. For a single call it may
    return `ProcedurePages` instead, which are consumed only as far as the query needs.

    A search procedure, whose signature has `ranked_by`, receives `SearchRequirements` before those
    lists. With `fetches`, the body receives an `EntityFetcher` there.
    """

    signature: ProcedureSignature
    body: ProcedureBody
    batched: bool = False
    fetches: bool = False
