"""The physical operators, which the executor interprets and EXPLAIN prints."""

from dataclasses import dataclass, field
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.planner.logical.joins import EquiJoin
from boltproxy.planner.logical.operators import OperatorSequence
from boltproxy.planner.logical.rule_operators import Choose
from boltproxy.planner.sql.fragments import SqlStatement
from boltproxy.planner.sql.typed_expression import SqlType

type PlanOperator = PhysicalOperator | Choose[PlanOperator]
type PhysicalPlan = tuple[PlanOperator, ...]  # each operator is the input of the next


@dataclass(frozen=True, slots=True, eq=False)
class PhysicalOperator:
    operators: OperatorSequence  # the logical operators that it implements


@dataclass(frozen=True, slots=True, eq=False)
class RowOperator(PhysicalOperator):
    """Runs one logical operator, or consecutive filters or binds, in Python."""


@dataclass(frozen=True, slots=True, eq=False)
class SqlFragment(PhysicalOperator):
    """Runs `operators` as one SQL statement, and produces column batches.

    As a guard, it speculates on the types of properties, and declines if one has another type.
    """

    statement: SqlStatement


@dataclass(frozen=True, slots=True, eq=False)
class HashJoin(PhysicalOperator):
    """A guard that runs `join` in Python. It declines if a join key raises an error."""

    join: EquiJoin


class Specialization(NamedTuple):
    """The plan of an `AdaptivePlan` for one type signature."""

    is_batched: bool
    sql_types: dict[ast.Expression, SqlType | None]  # of the expressions that SQL would bind
    plan: PhysicalPlan
    is_provisional: bool  # if the query runs again, type speculation may produce a better plan


@dataclass(frozen=True, slots=True, eq=False)
class AdaptivePlan(PhysicalOperator):
    """Stands for `operators` until their input is known. The first of them reads the graph.

    What SQL can execute depends on the number of input rows and on the types of the bound values,
    so `PhysicalPlanner.specialize_plan` provides the plan for each input.
    """

    specializations: list[Specialization] = field(default_factory=list)
