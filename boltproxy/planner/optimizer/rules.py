"""The optimizer's rules, in the order of their application."""

from boltproxy.planner.logical import operators as ops
from boltproxy.planner.optimizer.batch_similarity import batch_similarity_calls
from boltproxy.planner.optimizer.count_from_catalog import count_from_catalog
from boltproxy.planner.optimizer.count_pushdown import push_down_count
from boltproxy.planner.optimizer.degree_lookup import look_up_degrees
from boltproxy.planner.optimizer.path_projection import project_path_ids
from boltproxy.planner.optimizer.pruning_expand import prune_var_expand
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, OptimizerRule
from boltproxy.planner.optimizer.search_limit_pushdown import push_down_search_limit
from boltproxy.planner.optimizer.vector_top_k import select_vector_top_k
from boltproxy.planner.settings import PlannerSettings

# A rule does not see the alternatives of a `Choose` that an earlier rule introduced.
RULES: tuple[OptimizerRule, ...] = (
    push_down_search_limit,
    batch_similarity_calls,
    select_vector_top_k,  # needs the `Similarity` operators of batch_similarity_calls
    count_from_catalog,  # before prune_var_expand, which would claim the same DISTINCT count
    push_down_count,
    prune_var_expand,
    project_path_ids,
    look_up_degrees,  # last, to see the COUNT subqueries that push_down_count introduces
)


def optimize_plan(root: ops.Branch, settings: PlannerSettings) -> AnalyzedPlan:
    """Apply each of `RULES` once to the plan `root`, and return the result."""
    plan = AnalyzedPlan(root, settings)
    for rule in RULES:
        if optimized := rule(plan):
            plan = AnalyzedPlan(optimized, settings)
    return plan
