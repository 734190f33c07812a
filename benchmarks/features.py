"""Time each feature in `feature_list` once, at two sizes a factor of ten apart, against Neo4j.

The work grows tenfold, so a much larger growth in time indicates superlinear scaling. A single run
is imprecise: the smaller size is the only warm-up that either server gets.
"""

import logging
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from typing import NamedTuple

import click

from benchmarks.clients import QUERY_ERRORS, DriverClient
from benchmarks.feature_list import FEATURES, GRAPH_STATEMENTS
from benchmarks.progress import log_progress
from benchmarks.servers import BoltproxyServer, Neo4jServer
from tests.support.compare import QueryOutcome, list_differences

_NODE_COUNT = 50_000  # at scale 1


class FeatureRun(NamedTuple):
    outcome: QueryOutcome
    milliseconds: float
    cpu_milliseconds: float  # used by the server


def _run_feature(server, feature, parameters):
    with server.open_session() as session:
        for statement in feature.setup:
            session.run(statement).consume()
        start_cpu_seconds, start_time = server.get_cpu_seconds(), time.perf_counter()
        try:
            if callable(feature.action):
                outcome = QueryOutcome(rows=[(repr(feature.action(server, session, parameters)),)])
            else:
                outcome = DriverClient(session, server.timeout).fetch_outcome(
                    (feature.action, parameters)
                )
        except (*QUERY_ERRORS, subprocess.SubprocessError) as failure:
            outcome = QueryOutcome(error=type(failure).__name__, message=str(failure))
        elapsed = time.perf_counter() - start_time
        run = FeatureRun(
            outcome, elapsed * 1000, (server.get_cpu_seconds() - start_cpu_seconds) * 1000
        )
    failure = f" {outcome.error}: {outcome.message}" if outcome.error else ""
    log_progress(f"  {feature.name}: {run.milliseconds:,.0f} ms{failure}")
    return run


def _run_features(server, features, size):
    log_progress(f"{server.name}, {size:,} nodes")
    rows = (f"{i},row {i},town {i % 100}\n" for i in range(size))
    parameters = {
        "size": size,
        "ids": list(range(0, size, 5)),
        "csv": server.write_import_file("rows.csv", "id,name,town\n" + "".join(rows)),
    }
    server.reset_database()
    with server.open_session() as session:
        for statement in GRAPH_STATEMENTS:
            session.run(statement, parameters).consume()
    return {feature.name: _run_feature(server, feature, parameters) for feature in features}


def _measure_server(server_class, features, scale):
    """Return the (small, large) runs by feature name."""
    with ExitStack() as stack:
        server = server_class(stack, scale, apoc=True)
        small, large = (
            _run_features(server, features, round(node_count * scale))
            for node_count in (_NODE_COUNT / 10, _NODE_COUNT)
        )
    return {name: (small[name], large[name]) for name in large}


def _classify_failure(boltproxy_runs, neo4j_runs):
    if any(run.outcome.error for run in boltproxy_runs):
        return "fails"
    pairs = zip(boltproxy_runs, neo4j_runs, strict=False)
    if any(
        not expected.outcome.error and list_differences(actual.outcome, expected.outcome)
        for actual, expected in pairs
    ):
        return "differs"
    return None


def _format_row(name, boltproxy_runs, neo4j_runs):
    small, large = boltproxy_runs
    cells = [
        name,
        *(f"{milliseconds:,.0f}" for milliseconds in (small.milliseconds, large.milliseconds)),
        f"{large.milliseconds / small.milliseconds:.1f}×",
        f"{large.cpu_milliseconds:,.0f}",
    ]
    neo4j = ratio = ""
    if neo4j_runs and neo4j_runs[1].outcome.error:
        neo4j = "fails"
    elif neo4j_runs:
        neo4j = f"{neo4j_runs[1].milliseconds:,.0f}"
        ratio = f"{neo4j_runs[1].milliseconds / large.milliseconds:.2f}"
    return (
        f"| {' | '.join([*cells, neo4j, _classify_failure(boltproxy_runs, neo4j_runs) or ratio])} |"
    )


@click.command()
@click.option("--scale", type=click.FloatRange(0.02), default=1, help="1 is 50,000 nodes.")
@click.option(
    "--only",
    default="",
    metavar="REGEX",
    help="Run only the features whose name matches. Some depend on earlier features.",
)
@click.option("--neo4j/--no-neo4j", default=True, help="Compare results and latency with Neo4j.")
def main(scale, only, neo4j):
    """Exits 1 if a feature fails on boltproxy, or its result differs from Neo4j's."""
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    features = [feature for feature in FEATURES if re.search(only, feature.name)]
    boltproxy_runs = _measure_server(BoltproxyServer, features, scale)
    neo4j_runs = (
        _measure_server(
            Neo4jServer, [feature for feature in features if not feature.boltproxy_only], scale
        )
        if neo4j
        else {}
    )
    click.echo(
        "| Feature | 10% scale, ms | Full scale, ms | Growth | CPU ms | Neo4j ms | Speedup |"
    )
    click.echo("|---" + "|--:" * 6 + "|")
    for name, runs in boltproxy_runs.items():
        click.echo(_format_row(name, runs, neo4j_runs.get(name, ())))
    sys.exit(
        any(
            _classify_failure(runs, neo4j_runs.get(name, ()))
            for name, runs in boltproxy_runs.items()
        )
    )


if __name__ == "__main__":
    main()
