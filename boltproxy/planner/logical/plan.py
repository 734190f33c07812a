"""An optimized logical plan, with the analyses that its execution needs."""

from dataclasses import dataclass

from boltproxy.catalog.declarations import Declarations
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.estimates import CardinalityEstimator
from boltproxy.planner.logical.required_properties import RequiredProperties
from boltproxy.planner.settings import PlannerSettings


@dataclass(frozen=True, slots=True)
class LogicalPlan:
    root: ops.Branch
    results: tuple[str, ...]  # the variable of each result column
    required: RequiredProperties
    writes: bool
    declarations: Declarations  # the declarations at planning time
    depends_on_declarations: bool  # its reads depend on `declarations`
    estimator: CardinalityEstimator
    in_transactions: bool
    settings: PlannerSettings
