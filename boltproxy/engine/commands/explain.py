"""Format a physical plan as Bolt metadata, for EXPLAIN and PROFILE.

An operator's first child is its input, and the second is its subquery. Cypher Shell prints at most
two children. A database hit is one statement sent to PostgreSQL.
"""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import replace

from boltproxy.cypher import ast
from boltproxy.engine.interface import Summary
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.engine.query_context import QueryContext
from boltproxy.errors import Notification
from boltproxy.executor import query
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.explain import PlanNode, describe_plan
from boltproxy.executor.profile import OperatorStatistics, QueryProfile
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import collect_variable_names
from boltproxy.planner.logical.plan_format import format_details
from boltproxy.planner.physical.operators import PhysicalOperator, RowOperator, SqlFragment
from boltproxy.values import Value

BoltOperator = dict[str, Value]

_ROOT_ARGUMENTS = {"version": "5", "planner": "COST", "runtime": "BATCHED"}
_OPERATOR_NAMES = {
    SqlFragment: "PostgreSQL",
    ops.Bind: "Projection",
    ops.LoadCsv: "LoadCSV",
    ops.CallProcedure: "ProcedureCall",
}
_MAX_DETAILS_LENGTH = 1000  # in characters; does not apply to SQL


async def explain_statement(
    context: QueryContext,
    statement: AnalyzedStatement,
    parameters: Mapping[str, Value],
    summary: Summary,
) -> None:
    body = statement.checked.statement.body
    if isinstance(body, ast.Query):
        nodes = describe_plan(await context.get_prepared_plan(statement), parameters)
        summary.plan = _ExplainFormatter(statement, None).format_plan(nodes)
    else:
        summary.plan = build_command_plan(body)
    if missing_names := statement.checked.parameters.difference(parameters):
        summary.notifications = [_build_missing_parameter_notification(missing_names)]


def build_command_plan(command: ast.SyntaxNode) -> BoltOperator:
    arguments = {**_ROOT_ARGUMENTS, "EstimatedRows": 1.0}
    return {"operatorType": type(command).__name__, "args": arguments, "identifiers": []}


async def profile_query(
    statement: AnalyzedStatement, execution: ExecutionContext, summary: Summary
) -> AsyncGenerator[query.Records]:
    """Yield the query's records, then set `summary.profile`."""
    profile = execution.profile = QueryProfile()
    async with aclosing(query.execute_query(execution)) as batches:
        async for batch in batches:
            yield batch
    nodes = describe_plan(execution.prepared, execution.environment.parameters, profile)
    summary.profile = _ExplainFormatter(statement, profile).format_plan(nodes)


def _build_missing_parameter_notification(names: frozenset[str]) -> Notification:
    return Notification(
        "Neo.ClientNotification.Statement.ParameterNotProvided",
        "01N60",
        "A parameter has no value.",
        f"The query would not run without EXPLAIN. Missing parameters: {', '.join(sorted(names))}",
    )


class _ExplainFormatter:
    def __init__(self, statement: AnalyzedStatement, profile: QueryProfile | None) -> None:
        self._statement = statement
        self._profile = profile

    def format_plan(self, nodes: list[PlanNode]) -> BoltOperator:
        columns, children = self._statement.checked.columns, self._format_pipeline(nodes)
        estimated_rows, statistics = 0.0, OperatorStatistics()
        if columns and children:
            estimated_rows, statistics.row_count = (
                children[0]["args"]["EstimatedRows"],
                children[0].get("rows", 0),
            )
        root = self._build_operator(
            "ProduceResults", ", ".join(columns), estimated_rows, statistics, children
        )
        root["args"] |= _ROOT_ARGUMENTS
        root["identifiers"] = list(columns)
        return root

    def _format_pipeline(self, nodes: list[PlanNode]) -> list[BoltOperator]:
        """Return the last operator, with the others as its descendants, or an empty list."""
        children: list[BoltOperator] = []
        for node in nodes:
            children = [self._format_operator(node, children)]
        return children

    def _format_operator(self, node: PlanNode, source: list[BoltOperator]) -> BoltOperator:
        subplans = [
            operator for subplan in node.subplans for operator in self._format_pipeline(subplan)
        ]
        while len(subplans) > 1:
            subplans[-2:] = [
                self._build_operator("Subqueries", "", 0.0, OperatorStatistics(), subplans[-2:])
            ]
        physical, logical = node.operator, node.operator.operators
        descriptions = [format_details(operator, self._statement.text) for operator in logical]
        separator = " AND " if type(logical[0]) is ops.Filter else ", "
        formatted = self._build_operator(
            _get_operator_name(logical[0] if isinstance(physical, RowOperator) else physical),
            separator.join(descriptions)[:_MAX_DETAILS_LENGTH],
            logical[-1].rows,
            self._sum_statistics(physical),
            source + subplans,
        )
        formatted["identifiers"] = sorted(set().union(*map(collect_variable_names, logical)))
        if isinstance(physical, SqlFragment):
            formatted["args"]["Details"] = physical.statement.sql
            formatted["args"]["Steps"] = [
                f"{_get_operator_name(operator)} {description}"
                for operator, description in zip(logical, descriptions, strict=True)
            ]
        return formatted

    def _sum_statistics(self, physical_operator: PhysicalOperator) -> OperatorStatistics:
        profile = self._profile
        all_statistics = [
            statistics
            for logical_operator in physical_operator.operators
            if profile and (statistics := profile.get_statistics(logical_operator))
        ]
        if not all_statistics:
            return OperatorStatistics()
        nanoseconds = sum(statistics.nanoseconds for statistics in all_statistics)
        return replace(all_statistics[0], nanoseconds=nanoseconds)

    def _build_operator(
        self,
        name: str,
        details: str,
        estimated_rows: float,
        statistics: OperatorStatistics,
        children: list[BoltOperator],
    ) -> BoltOperator:
        arguments = {"Details": details, "EstimatedRows": float(estimated_rows)}
        operator: BoltOperator = {
            "operatorType": name,
            "args": arguments,
            "identifiers": [],
            "children": children,
        }
        if not self._profile:
            return operator
        arguments |= {
            "Rows": statistics.row_count,
            "DbHits": statistics.statement_count,
            "Time": statistics.nanoseconds,
        }
        return operator | {
            "rows": statistics.row_count,
            "dbHits": statistics.statement_count,
            "time": statistics.nanoseconds,
            "pageCacheHits": 0,
            "pageCacheMisses": 0,
            "pageCacheHitRatio": 0.0,
        }


def _get_operator_name(operator: ops.LogicalOperator | PhysicalOperator) -> str:
    return _OPERATOR_NAMES.get(type(operator), type(operator).__name__)
