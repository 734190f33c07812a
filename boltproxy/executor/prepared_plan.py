"""A plan with its physical plans and closures, cached between executions."""

from functools import partial
from typing import NamedTuple

from boltproxy.concurrency.watchdog import run_with_time_slice
from boltproxy.cypher import ast
from boltproxy.executor.row import graph_expressions  # noqa: F401 (it registers closures)
from boltproxy.executor.row.expressions import Closure, ExpressionScope, compile_expression
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import AsEntity
from boltproxy.planner.physical.planner import PhysicalPlanner

_MAX_CONSTANT_TIME_ENTRIES = 8


class CompiledExpression(NamedTuple):
    closure: Closure
    has_subquery: bool
    is_constant_time: bool  # it only looks up a few values, so it needs no time slice

    def with_time_slice(self) -> Closure:
        """Return the closure for a synchronous caller. It may raise `TimeSliceExceededError`."""
        untimed = self.closure
        return (
            untimed
            if self.is_constant_time
            else lambda row, env: run_with_time_slice(partial(untimed, row, env))
        )


class PreparedPlan(PhysicalPlanner):
    """Adds compiled expressions and execution feedback to the cached physical plans."""

    is_deoptimized = False  # a type speculation failed, so none is attempted again
    execution_count = 0  # including executions in progress

    def get_compiled_expression(self, expression: ast.Expression) -> CompiledExpression:
        return self.get_cached_analysis(_compile_expression, expression)


def _compile_expression(expression: ast.Expression) -> CompiledExpression:
    has_subquery = ops.has_subquery(expression)
    return CompiledExpression(
        compile_expression(expression, ExpressionScope(is_reevaluated=has_subquery)),
        has_subquery,
        _is_constant_time(expression),
    )


def _is_constant_time(expression: ast.Expression) -> bool:
    match expression:
        case ast.Property(operand) | AsEntity(_, operand):
            return _is_constant_time(operand)
        case ast.MapLiteral(entries) if len(entries) <= _MAX_CONSTANT_TIME_ENTRIES:
            values = [entry.value for entry in entries]
            return ast.MapLiteral not in map(type, values) and all(map(_is_constant_time, values))
    return isinstance(expression, ast.Literal | ast.Parameter | ast.Variable)
