"""Expand a physical plan to the tree of operators that EXPLAIN and PROFILE show.

An `AdaptivePlan` or a `Choose` is replaced by the plan that a profile recorded for it. Without one,
the planner specializes it for the estimated row count and the inferred types.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from boltproxy.cypher import ast
from boltproxy.executor.prepared_plan import PreparedPlan
from boltproxy.executor.procedure import CostEstimate
from boltproxy.executor.profile import QueryProfile
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.cost import estimate_cost
from boltproxy.planner.logical.rule_operators import Choose
from boltproxy.planner.physical.operators import (
    AdaptivePlan,
    HashJoin,
    PhysicalOperator,
    PhysicalPlan,
    PlanOperator,
    RowOperator,
    SqlFragment,
)
from boltproxy.planner.sql.parameter_types import ParameterTypeInferrer
from boltproxy.values import Value


@dataclass(frozen=True, slots=True)
class PlanNode:
    operator: PhysicalOperator
    subplans: list[list[PlanNode]]  # the subqueries that it executes from Python


def describe_plan(
    prepared: PreparedPlan, parameters: Mapping[str, Value], profile: QueryProfile | None = None
) -> list[PlanNode]:
    """Return the operators of `prepared`. Each is the input of the next."""
    describer = _PlanDescriber(prepared, parameters, profile.choices if profile else {})
    plan = prepared.plan_sequence(prepared.plan.root.operators)
    return describer.describe_plan(plan, is_batched=False)


def estimate_plan(prepared: PreparedPlan, parameters: Mapping[str, Value]) -> CostEstimate:
    root = prepared.plan.root
    row_count = root.operators[-1].rows if root.operators and root.results else 0.0
    return CostEstimate(
        row_count, estimate_cost(root), tuple(_iter_sql(describe_plan(prepared, parameters)))
    )


def _iter_sql(nodes: list[PlanNode]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node.operator, SqlFragment):
            yield node.operator.statement.sql
        for subplan in node.subplans:
            yield from _iter_sql(subplan)


class _PlanDescriber:
    def __init__(
        self,
        prepared: PreparedPlan,
        parameters: Mapping[str, Value],
        choices: Mapping[PlanOperator, PhysicalPlan],
    ) -> None:
        self._prepared = prepared
        self._infer_type = ParameterTypeInferrer(prepared.plan.root, parameters).infer_type
        self._choices = choices

    def describe_plan(self, plan: PhysicalPlan, is_batched: bool) -> list[PlanNode]:
        """Return the operators of `plan`. With `is_batched`, it runs for many outer rows."""
        nodes: list[PlanNode] = []
        has_many_rows = is_batched
        while plan:
            operator, *pending = plan
            match operator:
                case AdaptivePlan():
                    plan = *self._resolve_adaptive_plan(operator, has_many_rows), *pending
                case Choose(PhysicalOperator() as guard, primary, fallback):
                    is_declined = self._choices.get(operator) is fallback
                    plan = (*fallback, *pending) if is_declined else (guard, *primary, *pending)
                case _:
                    nodes.append(node := self._describe_operator(operator, has_many_rows))
                    has_many_rows = is_batched or node.operator.operators[-1].rows > 1
                    plan = plan[1:]
        return nodes

    def _resolve_adaptive_plan(self, adaptive: AdaptivePlan, is_batched: bool) -> PhysicalPlan:
        if adaptive in self._choices:
            return self._choices[adaptive]
        per_batch, remaining = self._prepared.plan_for_batches(adaptive)
        if is_batched and remaining:
            return per_batch, *remaining
        is_reused = self._prepared.execution_count > 0
        return self._prepared.specialize_plan(adaptive, is_batched, self._infer_type, is_reused)

    def _describe_operator(self, operator: PlanOperator, is_batched: bool) -> PlanNode:
        """Describe `operator`. A rule's `Choose` is shown as its guard, above one alternative."""
        subplans: list[PhysicalPlan] = []
        if isinstance(operator, Choose):
            assert isinstance(operator.guard, ops.LogicalOperator)
            subplans = [self._choices.get(operator, operator.fallback)]
            if subplans[0] is operator.primary:
                subplans[:0] = self._plan_subqueries(operator.guard)
            operator = RowOperator((operator.guard,))
        elif isinstance(operator, HashJoin):
            subplans, is_batched = [self._prepared.plan_sequence(operator.join.scan)], False
        elif isinstance(operator, RowOperator):
            subplans = self._plan_subqueries(*operator.operators)
        return PlanNode(
            operator, [self.describe_plan(plan, is_batched) for plan in subplans if plan]
        )

    def _plan_subqueries(self, *operators: ops.LogicalOperator) -> list[PhysicalPlan]:
        sequences = chain.from_iterable(map(self._iter_subqueries, operators))
        return list(map(self._prepared.plan_sequence, sequences))

    def _iter_subqueries(self, node: ast.SyntaxNode) -> Iterator[ops.OperatorSequence]:
        match node:
            case ops.SubqueryExpression():
                yield self._prepared.get_cached_analysis(
                    self._prepared.get_subquery_operators, node
                )
            case ops.ShortestPaths(
                search=(ops.VarExpand() as forward, *checks), reverse=ops.VarExpand()
            ):
                yield from (forward.body, tuple(checks))
            case rule_operators.PruningVarExpand(_, var_expand):
                yield var_expand.body
            case _:
                children = ast.get_children(
                    node.call if isinstance(node, ops.InTransactions) else node
                )
                sequence = [child for child in children if isinstance(child, ops.LogicalOperator)]
                yield node.match if isinstance(node, ops.Merge) else tuple(sequence)
                for child in children:
                    if not isinstance(child, ops.LogicalOperator):
                        yield from self._iter_subqueries(child)
