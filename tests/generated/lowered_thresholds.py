"""Lower size thresholds, so that small graphs exercise the code paths for large graphs."""

from contextlib import contextmanager
from functools import partial

import pytest

from boltproxy.algorithms import breadth_first, reachability
from boltproxy.cache.graph import adjacency_cache
from boltproxy.engine import plan_cache
from boltproxy.executor.columnar import vector_top_k
from boltproxy.executor.paths import neighbor_reader, shortest_path_search
from boltproxy.executor.row import hash_join as hash_joins
from boltproxy.executor.writes import merges, set_items, updates
from boltproxy.planner.builder.queries import build_plan
from boltproxy.planner.settings import PlannerSettings
from boltproxy.store.write import write_chunks

_PLANNER_SETTINGS = PlannerSettings(
    min_replan_cost=0,
    min_reversal_speedup=0,
    max_reversal_input_rows=1000,
    rows_per_lookup=0,
    min_count_pushdown_hops=0,
    min_average_degree=0,
    min_hash_join_rows=0,
    min_uncached_rows=0,
    min_speculation_rows=0,
    min_reused_speculation_rows=0,
)

_THRESHOLDS = [
    (hash_joins, "_MAX_MATCHES_PER_ROW", 0),
    (breadth_first, "_MAX_UNCOMPARED_HOPS", 1),
    (reachability, "_MAX_SCALAR_NODES", 1),
    (vector_top_k, "MIN_VECTOR_COUNT", 1),
    (shortest_path_search, "MIN_SINGLE_SOURCE_TARGETS", 3),
    (neighbor_reader, "MAX_NODES_PER_STATEMENT", 3),
    # A threshold of 2 keeps single rows on the unbatched code path.
    (set_items, "MIN_BATCH_ROWS", 2),
    (merges, "MIN_BATCH_ROWS", 2),
    (updates, "MIN_BATCH_ROWS", 2),
    (adjacency_cache, "MIN_TRAVERSED_COUNT", 1),
    (write_chunks, "_FIRST_CHUNK_ROWS", 2),
]


@contextmanager
def lower_thresholds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan_cache, "build_plan", partial(build_plan, settings=_PLANNER_SETTINGS))
        for module, name, value in _THRESHOLDS:
            patch.setattr(module, name, value)
        yield
