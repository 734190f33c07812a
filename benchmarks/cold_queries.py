"""Time model-generated queries on their first execution by each server.

Each query is timed once, so half go through each client, and results are compared afterwards.
Queries that Neo4j rejects are excluded. Planners are warmed up with queries for other databases.
Queries run in a seeded order until the time limit.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random

from benchmarks.clients import QUERY_ERRORS
from benchmarks.progress import log_progress
from benchmarks.results import DRIVER, LEAN, NEO4J, ServerResult
from benchmarks.workload_runner import WorkloadError
from tests.support.bolt import BoltFailureError
from tests.support.datasets import read_json_lines
from tests.support.unordered_comparison import list_disagreements

DATABASES = ("movies", "northwind")
_WARMUP_SLICES = 50
_SECONDS_PER_DATABASE = 25  # at effort 1
_BATCH_SIZE = 100  # small enough that the plans are still cached when results are compared
_WRITE_KEYWORDS = ("CREATE ", "MERGE ", "DELETE ", "SET ", "REMOVE ")


def load_reads_by_database(data_directory, seed):
    """Return the distinct read queries by database, in a seeded order.

    The key None has the queries of all databases that are not in `DATABASES`.
    """
    databases_by_query = {}
    for record in read_json_lines(data_directory / "text2cypher" / "questions.jsonl"):
        query = record["cypher"]
        if not any(word in query.upper() for word in _WRITE_KEYWORDS) and "apoc." not in query:
            database = record["database"] if record["database"] in DATABASES else None
            databases_by_query[query] = databases_by_query.get(query) or database
    queries = Random(seed).sample(list(databases_by_query), len(databases_by_query))
    return {
        database: [query for query in queries if databases_by_query[query] == database]
        for database in (*DATABASES, None)
    }


@dataclass
class ColdQueryBenchmark:
    queries: list[str]
    warmup_queries: list[str]

    def __call__(self, runner):
        results = runner.run_sequentially(lambda server: self._warm(runner, server))
        deadline = time.monotonic() + _SECONDS_PER_DATABASE * runner.effort
        for start in range(0, len(self.queries), _BATCH_SIZE):
            healthy_servers = [
                server for server in runner.servers if not results[server.name].failure
            ]
            batch = self.queries[start : start + _BATCH_SIZE]
            for name, batch_result in _measure_batch(
                replace(runner, servers=healthy_servers), batch
            ).items():
                for client, samples in batch_result.samples.items():
                    samples[:0] = results[name].samples.get(client, [])
                results[name] = batch_result
            if results[NEO4J].failure:
                return dict.fromkeys(results, ServerResult(failure="unchecked"))
            if time.monotonic() > deadline:
                log_progress(
                    f"  time limit reached after {start + len(batch):,} of {len(self.queries):,} "
                    "queries"
                )
                break
        return results

    def _warm(self, runner, server):
        with server.open_lean_client() as lean_client:

            def run(query):
                with suppress(BoltFailureError):
                    lean_client.time_request_ms((query, {}))

            warmup_runs = runner.run_for_duration(run, self.warmup_queries, _WARMUP_SLICES)
        log_progress(f"  {server.name} warmed by {len(warmup_runs):,} other queries")
        return ServerResult()


def _measure_batch(runner, queries):
    valid_queries = list(queries)

    def measure(server):
        samples = {LEAN: [], DRIVER: []}
        with server.open_lean_client() as lean_client, server.open_driver_client() as driver:
            for query, (name, client) in zip(
                queries, cycle([(LEAN, lean_client), (DRIVER, driver)])
            ):
                try:
                    if query in valid_queries:
                        samples[name].append(client.time_request_ms((query, {})))
                except QUERY_ERRORS as failure:
                    if server.name != NEO4J:
                        raise WorkloadError("fails", f"{query!r}: {failure}") from failure
                    valid_queries.remove(query)
            if server.name != NEO4J:
                _compare_with_reference(driver, runner.servers[0], valid_queries)
        return ServerResult(samples)

    return runner.run_sequentially(measure)


def _compare_with_reference(driver, reference, queries):
    with reference.open_driver_client() as reference_driver:
        for query in queries:
            if mismatches := list_disagreements(driver, reference_driver, query):
                raise WorkloadError("differs", f"{query!r}: {mismatches[0]}")
