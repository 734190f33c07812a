"""The memory that a cache build allocates is not charged to the query that started it."""

import sys
from contextlib import closing

import pytest

from boltproxy.cache.manager import CacheManager, GraphCache
from boltproxy.concurrency.watchdog import MemoryUsage, run_in_thread, start_watchdog
from boltproxy.store.graph import Graph
from tests.support.driver_helpers import wait_until

ALLOCATED_BYTES = 200 * 2**20


@pytest.mark.parametrize(("budget_bytes", "is_query_charged"), [(2**40, False), (0, True)])
async def test_query_is_charged_only_beyond_cache_budget(pool, budget_bytes, is_query_charged):
    start_watchdog()
    cache = GraphCache(CacheManager(budget_bytes), Graph(pool, "neo4j"))

    def allocate_until_sampled():
        wait_until(lambda: build_usage._min_rss < sys.maxsize)  # the baseline sample
        buffer = b"x" * ALLOCATED_BYTES
        wait_until(lambda: build_usage.size_bytes > len(buffer) / 2)
        return buffer

    with closing(MemoryUsage()) as query_usage, cache.track_build() as build_usage:
        await run_in_thread(allocate_until_sampled)
    assert (query_usage.size_bytes > ALLOCATED_BYTES / 4) is is_query_charged
