"""The server settings that affect query execution."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from boltproxy.engine.invalidation_log import InvalidationLog
from boltproxy.executor.procedure import Procedure
from boltproxy.limits.limit_registry import QueryCallback
from boltproxy.limits.server_limits import ServerLimits

DEFAULT_SLOW_QUERY_MS = 5000
DEFAULT_CACHE_MEMORY_MB = 2048


@dataclass(frozen=True, slots=True)
class EngineSettings:
    name: str = "auto"  # or builtin, or ontological
    pushdown: bool = True  # if False, SQL only fetches rows; tests compare both modes
    strict: bool = False
    server_limits: ServerLimits = field(default_factory=ServerLimits)  # defaults for og.set_setting
    import_dir: Path | None = None
    import_hosts: Sequence[str] = ()
    procedures: Sequence[Procedure] = ()  # in addition to the built-in ones
    slow_query_ms: int = DEFAULT_SLOW_QUERY_MS  # 0 disables the slow query log
    cache_memory_mb: int = DEFAULT_CACHE_MEMORY_MB  # per worker, for all databases
    on_query: QueryCallback | None = None
    replicas: Sequence[str] = field(default=(), repr=False)  # URLs
    invalidation_log: InvalidationLog | None = None  # shared with the other workers
    first_transaction_number: int = 1  # keeps transaction ids unique across workers
