"""Server-wide limits and their violation errors. This module performs no I/O."""

from typing import Annotated

import msgspec

from boltproxy.errors import StatusError
from boltproxy.status import Status

MAX_SETTING_VALUE = 1_000_000

_NonNegativeFloat = Annotated[float, msgspec.Meta(ge=0, le=MAX_SETTING_VALUE)]

TIMEOUT_REMEDY = "Filter sooner, bound every path or add a LIMIT; og.estimate gives advice."


class ServerLimits(msgspec.Struct, frozen=True):
    """The settings that apply to every login. A timeout or memory limit of 0 disables it."""

    query_timeout_seconds: _NonNegativeFloat = 600
    idle_transaction_timeout_seconds: _NonNegativeFloat = 600
    query_memory_mb: Annotated[int, msgspec.Meta(ge=0, le=MAX_SETTING_VALUE)] = 2048
    audit_enabled: bool = True
    audit_retention_days: _NonNegativeFloat = 30.0

    def build_query_timeout_error(self) -> StatusError:
        return self._build_violation_error(
            "query_timeout_seconds",
            "The query ran too long",
            TIMEOUT_REMEDY,
            Status.TRANSACTION_TIMED_OUT,
        )

    def build_idle_timeout_error(self) -> StatusError:
        return self._build_violation_error(
            "idle_transaction_timeout_seconds",
            "The transaction was left open with no query for too long",
            "Commit sooner.",
            Status.TRANSACTION_TIMED_OUT,
        )

    def build_memory_limit_error(self) -> StatusError:
        return self._build_violation_error(
            "query_memory_mb",
            "The query needed too much memory",
            "Collect, sort or change fewer rows at once, as with CALL { ... } IN TRANSACTIONS.",
            Status.TRANSACTION_OUT_OF_MEMORY,
        )

    def _build_violation_error(
        self, key: str, description: str, remedy: str, status: Status
    ) -> StatusError:
        return StatusError(
            f"{description}: the server has the limit {key} = {getattr(self, key):g}. {remedy} "
            "An administrator can change the limit with og.set_setting.",
            status=status,
        )
