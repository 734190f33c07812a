"""An LRU cache of analyzed statements, with their plans and notifications."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import ref

from cachetools import LRUCache

from boltproxy.agent.notifications import build_notifications
from boltproxy.catalog.statistics import Catalog
from boltproxy.concurrency.watchdog import run_computation, run_in_thread
from boltproxy.cypher.analysis import CheckedStatement, check_statement
from boltproxy.cypher.parser import parse_statement
from boltproxy.cypher.signatures import ProcedureSignature
from boltproxy.engine.statement_routing import (
    PasswordCommand,
    StatementClassification,
    StatementKind,
    classify_statement,
)
from boltproxy.errors import Notification, StatusError
from boltproxy.executor.prepared_plan import PreparedPlan
from boltproxy.planner.builder.queries import build_plan
from boltproxy.planner.logical.estimates import CardinalityEstimator
from boltproxy.status import Status
from boltproxy.store.graph import Graph
from boltproxy.values import Value

_MAX_CACHED_STATEMENTS = 1000
_MAX_CACHED_TEXT_LENGTH = 20_000  # in characters; a longer text is a script, rarely repeated


@dataclass(slots=True)
class AnalyzedStatement:
    text: str
    checked: CheckedStatement
    classification: StatementClassification
    cached_plan: tuple[Hashable, PreparedPlan] | None = None
    # With the schema version and the catalog for which they were built.
    cached_notifications: tuple[int, ref[Catalog], tuple[Notification, ...]] | None = None
    engine_cache: dict[Any, Any] = field(default_factory=dict)  # depends only on `text`

    @property
    def kind(self) -> StatementKind:
        return self.classification.kind or (
            StatementKind.WRITE if self.checked.writes else StatementKind.READ
        )

    @property
    def is_query(self) -> bool:
        """Whether the original text is a query, not a SHOW or another command."""
        return self.classification.kind is None

    @property
    def contains_password(self) -> bool:
        return not self.is_query and isinstance(self.checked.statement.body, PasswordCommand)

    def require_parameters(self, parameters: Mapping[str, Value]) -> None:
        """Raise an error if `parameters` lacks a parameter of this statement."""
        if missing_names := self.checked.parameters.difference(parameters):
            raise StatusError(
                f"Expected parameter(s): {', '.join(sorted(missing_names))}",
                status=Status.PARAMETER_MISSING,
            )

    def get_notifications(self, catalog: Catalog, exact: bool = False) -> tuple[Notification, ...]:
        """Return the notifications for this statement on `catalog`.

        Unless `exact` is true, they may be cached from another catalog with the same schema
        version.
        """
        cached = self.cached_notifications
        if (
            cached is None
            or cached[0] != catalog.schema_version
            or (exact and cached[1]() is not catalog)
        ):
            cached = self.cached_notifications = (
                catalog.schema_version,
                ref(catalog),
                build_notifications(self.text, self.checked.statement, catalog),
            )
        return cached[2]


class PlanCache:
    def __init__(
        self, graph: Graph, procedures: Mapping[str, ProcedureSignature], pushdown: bool
    ) -> None:
        self._graph = graph
        self._procedures = procedures
        self._pushdown = pushdown
        self._entries: LRUCache[str, AnalyzedStatement] = LRUCache(_MAX_CACHED_STATEMENTS)
        self._estimates = CardinalityEstimator(graph.catalog)

    def get_cached_statement(self, text: str) -> AnalyzedStatement | None:
        try:
            return self._entries[text]  # `LRUCache.get` would take twice as long
        except KeyError:
            return None

    def get_statement(self, text: str) -> AnalyzedStatement:
        """Return the statement for `text`, analyzing it if it is not cached."""
        if statement := self.get_cached_statement(text):
            return statement
        tree, classification = classify_statement(text, parse_statement(text))
        statement = AnalyzedStatement(text, check_statement(tree, self._procedures), classification)
        if len(text) <= _MAX_CACHED_TEXT_LENGTH and not statement.contains_password:
            self._entries[text] = statement
        return statement

    async def get_statement_async(self, text: str) -> AnalyzedStatement:
        """Like `get_statement`, but analyze a long `text` in a thread, as it can take seconds."""
        return (
            self.get_statement(text)
            if len(text) <= _MAX_CACHED_TEXT_LENGTH
            else await run_in_thread(partial(self.get_statement, text))
        )

    def clear(self) -> None:
        self._entries.clear()

    async def get_prepared_plan(
        self, statement: AnalyzedStatement, catalog: Catalog
    ) -> PreparedPlan:
        """Return the cached plan, or replan if the schema changed or the size doubled or halved."""
        cache_key = (
            catalog.schema_version,
            catalog.declarations.version,
            catalog.node_count.bit_length(),
            catalog.relationship_count.bit_length(),
        )
        if statement.cached_plan is None or statement.cached_plan[0] != cache_key:
            if self._estimates.catalog is not catalog:
                self._estimates = CardinalityEstimator(catalog)
            # Planning time is cubic in the pattern length.
            tree = statement.checked.statement
            logical_plan = await run_computation(
                partial(build_plan, tree, self._procedures, self._estimates)
            )
            statement.cached_plan = (
                cache_key,
                PreparedPlan(logical_plan, self._graph.tables, self._pushdown),
            )
        return statement.cached_plan[1]
