"""The estimated sizes at which the planner changes strategy. None affects a query's result."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PlannerSettings:
    # Plan construction
    # In rows; below it, planning alternatives costs more than it saves.
    min_replan_cost: float = 300
    min_reversal_speedup: float = 2  # a node that a query seeks tends to have a high degree
    max_reversal_input_rows: float = 10  # that node may be a supernode, expanded once per input row
    rows_per_lookup: float = 10  # reading a property of this many rows costs as much as one lookup

    # Optimizer rules
    min_count_pushdown_hops: float = 10_000  # from this estimate, counting per row is faster
    min_average_degree: float = 2  # below it, many nodes without relationships would be grouped

    # SQL fragments
    min_hash_join_rows: float = 200  # this many comparisons take as long as one round trip
    min_uncached_rows: float = 20  # from this estimate, low-locality lookups are not memoized
    min_speculation_rows: float = 2000  # from this estimate, type speculation is beneficial
    min_reused_speculation_rows: float = 20  # a reused plan amortizes the second translation


DEFAULT_SETTINGS = PlannerSettings()
