"""Run read-only probe queries under one shared deadline."""

from collections.abc import Mapping

import trio

from boltproxy.executor.procedure import ProcedureContext
from boltproxy.values import Value

MAX_COUNTED_ROWS = 1_000


class QueryProber:
    def __init__(
        self, context: ProcedureContext, parameters: Mapping[str, Value], timeout_seconds: float
    ) -> None:
        self.parameters = parameters
        self._context = context
        self._deadline = trio.current_time() + timeout_seconds
        self._result_cache: dict[str, list[dict[str, Value]]] = {}

    async def fetch_rows(self, query: str) -> list[dict[str, Value]]:
        """Return the rows of `query`, from the cache if it has run before.

        Raises `TimeoutError` after the deadline, and `StatusError` if the query fails.
        """
        remaining_seconds = self._deadline - trio.current_time()
        if remaining_seconds <= 0:
            raise TimeoutError
        if query not in self._result_cache:
            self._result_cache[query] = await self._context.probe_query(
                query, self.parameters, remaining_seconds
            )
        return self._result_cache[query]

    async def count_rows(self, prefix_text: str) -> int:
        """Return the number of rows that `prefix_text` produces, up to `MAX_COUNTED_ROWS`."""
        rows = await self.fetch_rows(
            f"{prefix_text}\nWITH 1 AS one LIMIT {MAX_COUNTED_ROWS} RETURN count(*) AS found"
        )
        row_count: int = rows[0]["found"]
        return row_count


def format_row_count(row_count: int) -> str:
    if row_count >= MAX_COUNTED_ROWS:
        return f"{row_count:,} or more rows"
    return "1 row" if row_count == 1 else f"{row_count:,} rows"
