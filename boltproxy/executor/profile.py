"""Record the plans chosen at run time, and each operator's row count and time, for PROFILE."""

import time
from collections.abc import AsyncGenerator, Sized
from contextlib import aclosing
from dataclasses import dataclass

from boltproxy.planner.logical.operators import LogicalOperator
from boltproxy.planner.logical.rule_operators import Choose
from boltproxy.planner.physical.operators import (
    PhysicalPlan,
    PlanOperator,
    SqlFragment,
)


@dataclass(slots=True)
class OperatorStatistics:
    row_count: int = 0
    statement_count: int = 0
    nanoseconds: int = 0  # excluding the time of upstream operators


class QueryProfile:
    def __init__(self) -> None:
        # The first plan that ran for each `AdaptivePlan` and `Choose`.
        self.choices: dict[PlanOperator, PhysicalPlan] = {}
        self._statistics: dict[int, OperatorStatistics] = {}
        self._active = OperatorStatistics()
        self._switched_at_ns = 0

    def get_statistics(self, operator: LogicalOperator) -> OperatorStatistics | None:
        """Return the statistics of the physical operator that starts with `operator`, if it ran."""
        return self._statistics.get(id(operator))

    async def measure_batches[B: Sized](
        self, operator: PlanOperator, batches: AsyncGenerator[B]
    ) -> AsyncGenerator[B]:
        """Yield `batches`, the output of `operator`.

        All specializations that start with the same logical operator share their statistics.
        """
        first = operator.guard if isinstance(operator, Choose) else operator.operators[0]
        statistics = self._statistics.setdefault(id(first), OperatorStatistics())
        statistics.statement_count += isinstance(operator, SqlFragment)
        async with aclosing(batches):
            while True:
                consumer = self._switch_operator(statistics)
                try:
                    batch = await anext(batches, None)
                finally:
                    self._switch_operator(consumer)
                if batch is None:
                    return
                statistics.row_count += len(batch)
                yield batch

    def _switch_operator(self, statistics: OperatorStatistics) -> OperatorStatistics:
        now, previous = time.perf_counter_ns(), self._active
        previous.nanoseconds += now - self._switched_at_ns
        self._active, self._switched_at_ns = statistics, now
        return previous
