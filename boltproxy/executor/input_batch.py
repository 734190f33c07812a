"""The materialized input of an adaptive plan or a guard, which determines the plan that runs."""

from functools import partial
from itertools import repeat

from boltproxy.concurrency.watchdog import (
    TimeSliceExceededError,
    run_in_thread,
    run_with_time_slice,
)
from boltproxy.cypher import ast
from boltproxy.errors import StatusError
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import AsEntity, is_row_independent
from boltproxy.planner.physical.operators import AdaptivePlan, PhysicalPlan, RowOperator
from boltproxy.planner.sql.parameters import infer_sql_type
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.values import Value


class InputBatch:
    """Input rows, and the values of the bind parameters that `specialize_plan` evaluated."""

    def __init__(self, execution: ExecutionContext, rows: list[Row]) -> None:
        self.rows = rows
        self._execution = execution
        self._parameters: dict[ast.Expression, tuple[list[Value], SqlType | None]] = {}
        self._error: StatusError | None = None

    async def specialize_plan(self, adaptive: AdaptivePlan) -> PhysicalPlan:
        """Return the plan of `adaptive` for these rows."""
        prepared, profile = self._execution.prepared, self._execution.profile
        is_batched, is_reused = len(self.rows) > 1, prepared.execution_count > 1
        specialize = partial(
            prepared.specialize_plan, adaptive, is_batched, self._infer_type, is_reused
        )
        try:
            plan = specialize()
        except TimeSliceExceededError:
            plan = await run_in_thread(specialize)
        if type(plan[0]) is RowOperator and isinstance(adaptive.operators[0], ops.READ_OPERATORS):
            assert self._error, (
                "a read operator lacks a fragment only if a parameter raised an error"
            )
            raise self._error
        if profile:
            profile.choices.setdefault(adaptive, plan)
        return plan

    def get_values(self, expression: ast.Expression) -> list[Value]:
        return self._parameters[expression][0]

    def _infer_type(self, expression: ast.Expression) -> SqlType | None:
        """Evaluate `expression` once for the rows, and return the SQL type of its values.

        If evaluation raises, the type is None and the expression is not pushed down, so Python
        evaluates it only if Cypher reaches it.
        """
        if entry := self._parameters.get(expression):
            return entry[1]
        closure, _, is_constant_time = self._execution.prepared.get_compiled_expression(expression)
        rows = self.rows[:1] if len(self.rows) > 1 and is_row_independent(expression) else self.rows
        evaluated = map(closure, rows, repeat(self._execution.environment))
        try:
            values = (
                list(evaluated)
                if is_constant_time
                else run_with_time_slice(lambda: list(evaluated))
            )
            sql_type = infer_sql_type(values, ids_only=type(expression) is AsEntity)
        except StatusError as error:
            self._error, values, sql_type = error, [], None
        self._parameters[expression] = values, sql_type
        return sql_type
