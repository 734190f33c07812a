"""The physical planner: the only place that decides which executor runs a logical operator."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import takewhile
from operator import is_
from typing import Any

from boltproxy.cypher import ast
from boltproxy.planner.builder.updates import collect_modified_keys
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.joins import is_large_nested_loop_join
from boltproxy.planner.logical.plan import LogicalPlan
from boltproxy.planner.logical.rule_operators import Choose
from boltproxy.planner.physical.fragment_selection import (
    FragmentSelector,
    Selection,
    SqlTypeResolver,
)
from boltproxy.planner.physical.operators import (
    AdaptivePlan,
    HashJoin,
    PhysicalPlan,
    PlanOperator,
    RowOperator,
    Specialization,
)
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.store.sources.table_names import TableNames

_MAX_SPECIALIZATIONS = 32  # per `AdaptivePlan`


class PhysicalPlanner:
    """Plans the operator sequences of `plan` on demand, and caches their physical plans."""

    def __init__(self, plan: LogicalPlan, tables: TableNames, pushdown: bool) -> None:
        self.plan = plan
        self.tables = tables
        self.pushdown = pushdown
        # By the ids of logical operators, which `plan` and the cached plans keep alive.
        self._physical_plans: dict[tuple[int, ...], PhysicalPlan] = {}
        self._analyses: dict[Hashable, tuple[ast.SyntaxNode, Any]] = {}

    def get_cached_analysis[S: ast.SyntaxNode, T](self, analyze: Callable[[S], T], node: S) -> T:
        """Return `analyze(node)`, cached by `id(node)` because trees are slow to hash."""
        key = analyze, id(node)
        entry = self._analyses.get(key)
        if entry is None:
            entry = self._analyses[key] = node, analyze(node)
        result: T = entry[1]
        return result

    def plan_sequence(self, operators: ops.OperatorSequence) -> PhysicalPlan:
        """Return row operators up to the first read of the graph, then an `AdaptivePlan`."""
        key = tuple(map(id, operators))
        if key not in self._physical_plans:
            planned: list[PlanOperator] = []
            while operators and not self.get_cached_analysis(_can_start_fragment, operators[0]):
                operator, operators = self._plan_row_operator(operators)
                planned.append(operator)
            if operators:  # sequences with the same suffix share its `AdaptivePlan`
                planned += self.plan_sequence(operators) if planned else [AdaptivePlan(operators)]
            self._physical_plans[key] = tuple(planned)
        return self._physical_plans[key]

    def plan_for_batches(self, adaptive: AdaptivePlan) -> tuple[AdaptivePlan, PhysicalPlan]:
        """Split `adaptive` into a prefix to specialize for each batch, and the plan that follows.

        Aggregation, sorting and slicing can join a fragment only if its input is a single row.
        """
        operators = adaptive.operators
        prefix = tuple(takewhile(partial(self.get_cached_analysis, ops.is_row_wise), operators))
        (per_batch,) = self.plan_sequence(prefix)
        assert isinstance(per_batch, AdaptivePlan)
        return per_batch, self.plan_sequence(operators[len(prefix) :])

    def specialize_plan(
        self, adaptive: AdaptivePlan, is_batched: bool, infer_type: SqlTypeResolver, is_reused: bool
    ) -> PhysicalPlan:
        """Return the plan of `adaptive` for one input row, or with `is_batched` for several.

        `infer_type` returns the type of an expression in that input. `is_reused` means that the
        query has run before, which justifies a more expensive compilation.
        """
        specializations = adaptive.specializations
        for index, cached in enumerate(specializations):
            if cached.is_batched == is_batched and all(
                map(is_, map(infer_type, cached.sql_types), cached.sql_types.values(), strict=True)
            ):
                if not (is_reused and cached.is_provisional):
                    return cached.plan
                del specializations[index]
                break
        sql_types: dict[ast.Expression, SqlType | None] = {}
        selector = FragmentSelector(
            adaptive.operators,
            self.plan,
            self.tables,
            self.pushdown,
            self.get_cached_analysis(collect_modified_keys, self.plan.root)
            if self.plan.writes
            else frozenset(),
            is_batched,
            lambda expression: sql_types.setdefault(expression, infer_type(expression)),
        )
        plan, is_provisional = self._plan_first_operator(selector, is_reused)
        specializations[_MAX_SPECIALIZATIONS:] = [
            Specialization(is_batched, sql_types, plan, is_provisional)
        ]
        return plan

    def get_subquery_operators(self, subquery: ops.SubqueryExpression) -> ops.OperatorSequence:
        """Return the operators of `subquery`, adding EXISTS's implied LIMIT 1 to a large join."""
        operators = subquery.operators
        if subquery.kind == "EXISTS" and is_large_nested_loop_join(operators, self.plan.settings):
            return *operators, ops.Slice(None, ast.Literal(1))
        return operators

    def take_row_group(self, operators: ops.OperatorSequence) -> ops.OperatorSequence:
        """Return the leading consecutive filters or binds of `operators`, or else the first one."""
        if type(operators[0]) is ops.Bind:
            is_plain_bind = partial(self.get_cached_analysis, _is_plain_bind)
            return operators[0], *takewhile(is_plain_bind, operators[1:])
        return (
            tuple(takewhile(lambda operator: type(operator) is ops.Filter, operators))
            or operators[:1]
        )

    def _plan_first_operator(
        self, selector: FragmentSelector, is_reused: bool
    ) -> tuple[PhysicalPlan, bool]:
        """Return the plan of `selector.operators`, and whether it is provisional."""
        if not (selection := selector.select_prefix()):
            operator, remaining = self._plan_row_operator(selector.operators)
            return (operator, *self.plan_sequence(remaining)), False
        plan, settings = self._plan_selection(selection, selector.operators), self.plan.settings
        rows = selector.estimate_speculation_rows(selection)
        if rows is None or rows < settings.min_reused_speculation_rows:
            return plan, False
        if rows < settings.min_speculation_rows and not is_reused:
            return plan, True
        if speculative := selector.select_speculative_prefix(selection):
            plan = (Choose(speculative.fragment, self.plan_sequence(speculative.remaining), plan),)
        return plan, False

    def _plan_selection(
        self, selection: Selection, operators: ops.OperatorSequence
    ) -> PhysicalPlan:
        """Return the plan that starts with the fragment of `selection`, or with a hash join."""
        plan: PhysicalPlan = selection.fragment, *self.plan_sequence(selection.remaining)
        if join := selection.join:
            remaining = tuple(
                operator
                for operator in operators[len(join.scan) :]
                if operator is not join.equality
            )
            guard = HashJoin((join.equality,), join)
            plan = (Choose(guard, self.plan_sequence(remaining), plan),)
        return plan

    def _plan_row_operator(
        self, operators: ops.OperatorSequence
    ) -> tuple[PlanOperator, ops.OperatorSequence]:
        """Return the row operator that `operators` start with, and the remaining operators."""
        if isinstance(first := operators[0], Choose):
            primary, fallback = map(self.plan_sequence, (first.primary, first.fallback))
            return Choose(first.guard, primary, fallback), operators[1:]
        group = self.take_row_group(operators)
        return RowOperator(group), operators[len(group) :]


def _can_start_fragment(operator: ops.LogicalOperator) -> bool:
    return ops.is_row_wise(operator) and ops.has_reads(operator)


def _is_plain_bind(operator: ops.LogicalOperator) -> bool:
    return type(operator) is ops.Bind and not _can_start_fragment(operator)
