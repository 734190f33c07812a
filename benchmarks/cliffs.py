"""Detect performance cliffs: database states in which latency grows faster than the work.

The graph workloads are timed on boltproxy only, in each state and on a vacuumed, analyzed graph.
Then queries on one node are timed as its degree grows. Prints two tables of medians.
"""

import tempfile
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median

import click
import psycopg

from benchmarks.clients import LeanClient
from benchmarks.graphs import SocialGraph
from benchmarks.progress import log_progress
from benchmarks.workload_runner import ReadBenchmark, StreamBenchmark, WorkloadRunner
from benchmarks.workloads import generate_read_workloads, generate_write_workloads
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from tests.support.process import run_server

_AUTH = ("neo4j", "benchmark")
_TABLES = "graph_neo4j.node, graph_neo4j.relationship"
_TIMEOUT_SECONDS = 600
_INDEX_COUNT = 100
_COMMITS_DURING_LONG_TRANSACTION = 10_000
_SPOKES_PER_BATCH = 10_000

_HUB = "(h:Hub {id: 0})"
_MATCH_HUB_AND_SPOKE = f"MATCH {_HUB}, (s:Spoke {{id: $id}})"
_HUB_QUERIES = {
    "read the node": f"MATCH {_HUB} RETURN h",
    "set a property": f"MATCH {_HUB} SET h.seen = $id",
    "first 10 neighbors": f"MATCH {_HUB}-[:HAS]->(s) RETURN s.id LIMIT 10",
    "neighbors by another relationship type": f"MATCH {_HUB}-[:OWNS]->(s) RETURN s.id",
    "relationship existence test": f"{_MATCH_HUB_AND_SPOKE} RETURN EXISTS {{ (h)-[:HAS]->(s) }}",
    "MERGE an existing relationship": f"{_MATCH_HUB_AND_SPOKE} MERGE (h)-[:HAS]->(s)",
    "CREATE a relationship": f"{_MATCH_HUB_AND_SPOKE} CREATE (h)-[:SAW]->(s)",
    "shortest path through the node": (
        "MATCH (a:Spoke {id: $id}), (b:Spoke {id: $id + 1}) "
        "RETURN length(shortestPath((a)-[:HAS*]-(b)))"
    ),
    "degree": f"MATCH {_HUB} RETURN COUNT {{ (h)-[:HAS]->() }}",
    "aggregate over neighbors": f"MATCH {_HUB}-[:HAS]->(s) RETURN max(s.id)",
}


@contextmanager
def _start_empty_server():
    """Yield a boltproxy client and an autocommit connection to its PostgreSQL."""
    with (
        tempfile.TemporaryDirectory() as data_directory,
        EmbeddedCluster.run(Path(data_directory)) as cluster,
        run_server("--postgres", cluster.get_url(), "--auth", "/".join(_AUTH)) as process,
        LeanClient(f"bolt://{process.address}", _AUTH, _TIMEOUT_SECONDS) as client,
        psycopg.connect(cluster.get_url(), autocommit=True) as postgres,
    ):
        yield client, postgres


def _measure_median_ms(client, read, phase):
    runner = WorkloadRunner([], seed=1, effort=1)
    requests = read.generate_requests(runner, phase)
    runner.run_for_duration(client.time_request_ms, requests, 2, min_runs=2)
    return median(runner.run_for_duration(client.time_request_ms, requests, 1, min_runs=3))


def _measure_states(scale, include_all_states):
    """Yield (state name, median latency by workload) for each database state."""
    graph = SocialGraph(scale, 1, skewed=False)
    workloads = [*generate_read_workloads(graph), *generate_write_workloads(graph, 0.1)]
    reads = {
        workload.name: workload.measure
        for workload in workloads
        if isinstance(workload.measure, ReadBenchmark)
        and not isinstance(workload.measure, StreamBenchmark)
    }
    constraint, index, *batches = graph.build_statements()

    def measure_state(state):
        log_progress(state)
        return state, {
            name: _measure_median_ms(client, read, state) for name, read in reads.items()
        }

    with _start_empty_server() as (client, postgres):
        client.run_encoded(constraint)
        client.run_encoded(index)
        for read in reads.values():
            for statement in read.setup:
                client.run(statement)
        with postgres.transaction():
            postgres.execute(f"LOCK {_TABLES} IN SHARE UPDATE EXCLUSIVE MODE")  # blocks ANALYZE
            for batch in batches:
                client.run_encoded(batch)
            if include_all_states:
                yield measure_state("no ANALYZE")
        postgres.execute(f"VACUUM ANALYZE {_TABLES}")
        yield measure_state("baseline" if include_all_states else "10% scale")
        if not include_all_states:
            return
        with postgres.transaction():
            postgres.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            postgres.execute("SELECT pg_current_xact_id()")
            for request in islice(
                reads["small write"].generate_requests(WorkloadRunner([], 2, 1), ""),
                _COMMITS_DURING_LONG_TRANSACTION,
            ):
                client.time_request_ms(request)
            yield measure_state("long-running transaction")
        for number in range(_INDEX_COUNT):
            client.run(f"CREATE INDEX FOR (n:Label{number}) ON (n.key)")
        yield measure_state(f"{_INDEX_COUNT} indexes")


def _measure_hub(degree):
    log_progress(f"a node with {degree:,} relationships")
    with _start_empty_server() as (client, postgres):
        for label in "Hub", "Spoke":
            client.run(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE")
        client.run(f"CREATE {_HUB}-[:OWNS]->(:Spoke {{id: -1}})")
        add_spokes_query = (
            f"MATCH {_HUB} UNWIND range($first, $last) AS id CREATE (h)-[:HAS]->(:Spoke {{id: id}})"
        )
        for first in range(0, degree, _SPOKES_PER_BATCH):
            client.run(
                add_spokes_query,
                {"first": first, "last": min(first + _SPOKES_PER_BATCH, degree) - 1},
            )
        postgres.execute(f"VACUUM ANALYZE {_TABLES}")
        times = {
            name: _measure_median_ms(
                client, ReadBenchmark(query, lambda rng: {"id": rng.randrange(degree - 1)}), ""
            )
            for name, query in _HUB_QUERIES.items()
        }
        times["DETACH DELETE the node"] = client.time_request_ms(
            (f"MATCH {_HUB} DETACH DELETE h", {})
        )
    return f"{degree:,} relationships", times


def _format_table(columns, baseline):
    """Format `columns` as a Markdown table, with each latency's ratio to the column `baseline`."""
    other_columns = [name for name in columns if name != baseline]
    lines = [
        f"| ms | {' | '.join([baseline, *other_columns])} |",
        "|---" + "|--:" * len(columns) + "|",
    ]
    for row, baseline_ms in columns[baseline].items():
        cells = (
            f"{columns[name][row]:,.2f} ({columns[name][row] / baseline_ms:.1f}×)"
            for name in other_columns
        )
        lines.append(f"| {row} | {baseline_ms:,.2f} | {' | '.join(cells)} |")
    return "\n".join(lines)


@click.command()
@click.option(
    "--scale", type=click.FloatRange(0.001), default=1, help="Scale 1 is 1,000,000 relationships."
)
def main(scale):
    states = dict([*_measure_states(scale, True), *_measure_states(scale / 10, False)])
    click.echo(_format_table(states, "baseline") + "\n")
    hubs = dict(_measure_hub(round(size * scale)) for size in (100_000, 1_000_000))
    click.echo(_format_table(hubs, next(iter(hubs))))


if __name__ == "__main__":
    main()
