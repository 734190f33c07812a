"""Role limits and their violation errors. This module performs no I/O."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated

import msgspec

from boltproxy.errors import StatusError
from boltproxy.status import Status

_MAX_INT64 = 2**63 - 1

_NonNegativeInt = Annotated[int, msgspec.Meta(ge=0, le=_MAX_INT64)]
_PositiveInt = Annotated[int, msgspec.Meta(ge=1, le=_MAX_INT64)]

_REMEDIES = {
    "read_only": "Only read, or use a login that may write.",
    "max_rows": "Add a LIMIT, filter further or aggregate.",
    "max_cost": "Start from an indexed property, join every pattern and bound every path. "
    "og.estimate gives the cost, with advice.",
    "max_writes": "Change less in each transaction.",
    "max_repeated_failures": "Change it or its parameters: og.explain_error may say how.",
}


class Limits(msgspec.Struct, frozen=True, omit_defaults=True):
    statement_timeout_ms: _PositiveInt | None = None
    work_mem_kb: Annotated[int, msgspec.Meta(ge=64, le=2**31 - 1)] | None = None
    read_only: bool = False
    max_rows: _NonNegativeInt | None = None
    max_cost: Annotated[float, msgspec.Meta(ge=0, le=1e300)] | None = None
    max_writes: _NonNegativeInt | None = None
    max_repeated_failures: _PositiveInt | None = None
    strict: bool = False

    def build_violation_error(self, key: str, description: str) -> StatusError:
        value = msgspec.json.encode(getattr(self, key)).decode()
        return StatusError(
            f"{description}, and this login's role has the limit {key} = {value}. {_REMEDIES[key]}",
            status=Status.FORBIDDEN,
        )

    def find_violations(self, writes: bool, cost: float, row_count: float) -> Iterator[StatusError]:
        """Yield an error for each limit that a query with these estimates would violate."""
        if writes and self.read_only:
            yield self.build_violation_error("read_only", "The query writes")
        if self.max_cost is not None and cost > self.max_cost:
            yield self.build_violation_error("max_cost", "The query's estimated cost is too high")
        if self.max_rows is not None and row_count > self.max_rows:
            yield self.build_violation_error(
                "max_rows", "The query is likely to return too many rows"
            )

    def to_postgres_settings(self) -> tuple[tuple[str, str], ...]:
        """Return the limits that PostgreSQL enforces, as connection settings."""
        settings = {
            "default_transaction_read_only": self.read_only and "on",
            "work_mem": self.work_mem_kb and f"{self.work_mem_kb}kB",
        }
        return tuple((name, value) for name, value in settings.items() if value)


UNLIMITED = Limits()


@lru_cache(maxsize=1024)
def merge_limits(*all_limits: Limits) -> Limits:
    """Return the strictest value of each limit in `all_limits`."""

    def select_strictest_value(*values: float | None) -> float | None:
        if type(values[0]) is bool:
            return any(values)
        return min((value for value in values if value is not None), default=None)

    strictest_values = map(
        select_strictest_value, *map(msgspec.structs.astuple, all_limits), strict=True
    )
    return msgspec.convert(
        dict(zip(Limits.__struct_fields__, strictest_values, strict=True)), Limits
    )
