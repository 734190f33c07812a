"""The state that all transactions of one proxy share."""

from itertools import count

from boltproxy.auth.accounts import AccountManager
from boltproxy.engine.databases import DatabaseRegistry
from boltproxy.engine.invalidation import InvalidationDispatcher
from boltproxy.executor.csv.url_reader import UrlReader
from boltproxy.limits.limit_registry import LimitRegistry
from boltproxy.postgres.logins import Authenticator
from boltproxy.procedures.server_context import ActiveTransaction


class EngineState:
    def __init__(self, databases: DatabaseRegistry, logins: Authenticator) -> None:
        self.databases = databases
        self.backend = databases.backend
        self.pool = pool = databases.pool
        self.settings = settings = databases.settings
        self.accounts = AccountManager(pool, logins)
        self.limit_registry = LimitRegistry(
            pool, settings.server_limits, settings.slow_query_ms, settings.on_query
        )
        self.url_reader = UrlReader(settings.import_dir, settings.import_hosts)
        self.active_transactions: dict[int, ActiveTransaction] = {}
        self.transaction_numbers = count(settings.first_transaction_number)
        self.invalidation = InvalidationDispatcher(
            databases, self.accounts, self.limit_registry, self.active_transactions.values()
        )
