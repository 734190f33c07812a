"""Apply changes to users, databases and limits immediately in every worker."""

from collections.abc import Callable, Iterable

import trio

from boltproxy.auth.accounts import AccountManager
from boltproxy.engine.databases import DatabaseRegistry
from boltproxy.engine.invalidation_log import InvalidationEvent, InvalidationKind
from boltproxy.limits.limit_registry import LimitRegistry
from boltproxy.procedures.server_context import ActiveTransaction

_POLL_INTERVAL_SECONDS = 0.05


class InvalidationDispatcher:
    def __init__(
        self,
        databases: DatabaseRegistry,
        accounts: AccountManager,
        limit_registry: LimitRegistry,
        active_transactions: Iterable[ActiveTransaction],
    ) -> None:
        """`active_transactions` must be a live view of the open transactions."""
        self.invalidation_log = databases.settings.invalidation_log
        self._databases = databases
        self._accounts = accounts
        self._limit_registry = limit_registry
        self._active_transactions = active_transactions

    def publish_event(
        self, event: InvalidationEvent, source_transaction: ActiveTransaction
    ) -> None:
        if self.invalidation_log:
            self.invalidation_log.publish_event(event)
        self._apply_event(event, source_transaction)

    async def refresh(self) -> None:
        """Apply the events of other workers. Call before a login or a transaction."""
        self._apply_new_events()
        await self._limit_registry.reload_if_outdated()

    async def poll(self) -> None:
        """Apply new events until cancelled, because they may terminate open transactions."""
        while self.invalidation_log:
            await trio.sleep(_POLL_INTERVAL_SECONDS)
            self._apply_new_events()

    def _apply_new_events(self) -> None:
        for event in self.invalidation_log.read_new_events() if self.invalidation_log else ():
            self._apply_event(event, None)

    def _apply_event(
        self, event: InvalidationEvent, source_transaction: ActiveTransaction | None
    ) -> None:
        match event:
            case InvalidationKind.PASSWORD_CHANGED, user:
                self._accounts.invalidate_logins(user)
            case InvalidationKind.USER_DROPPED, user:
                self._accounts.invalidate_logins(user)
                self._terminate_transactions(
                    lambda active: active.user == user and active is not source_transaction
                )
            case InvalidationKind.DATABASE_DROP_PENDING, name:
                self._terminate_transactions(
                    lambda active: active.database == name and active is not source_transaction
                )
            case InvalidationKind.DATABASE_REPLACED, name:
                self._databases.evict_database(name)
            case InvalidationKind.LIMITS_CHANGED, _:
                self._limit_registry.mark_outdated()

    def _terminate_transactions(self, predicate: Callable[[ActiveTransaction], bool]) -> None:
        for transaction in filter(predicate, self._active_transactions):
            transaction.terminate()
