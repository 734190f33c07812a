"""Select the workloads, load each stage's data once, and print the report."""

import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks import chart, report
from benchmarks.progress import log_progress
from benchmarks.results import LEAN, NEO4J, SERVERS, WORKLOAD_CLASSES, ServerResult, WorkloadResult
from benchmarks.servers import start_servers
from benchmarks.workload_runner import WorkloadRunner, try_measure
from benchmarks.workloads import build_stage_groups, build_warmup_stage
from tests.support.datasets import DEFAULT_DATA_DIRECTORY

_TOPICS = [topic for workload_class in WORKLOAD_CLASSES for topic in workload_class.topics]
_TOPIC_GROUPS = {"main": ("point", "one-hop", "two-hops", "scans", "reach", "shortest", "merge")}
_POSITIVE_FLOAT = click.FloatRange(0, min_open=True)


@click.command(context_settings={"show_default": True})
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(["first-run", "main", *_TOPICS]),
    metavar="NAME",
    help=(
        "Run only these workloads; may be repeated. first-run selects four basic workloads. main "
        f"selects the default topics for a --scale above 1. Topics: {', '.join(_TOPICS)}."
    ),
)
@click.option(
    "--graph",
    type=click.Choice(["uniform", "skewed", "documents"]),
    help="Run only the workloads on this generated graph.",
)
@click.option("--scale", type=_POSITIVE_FLOAT, default=1, help="1 is 1,000,000 relationships.")
@click.option(
    "--seed", type=click.IntRange(0), default=1, help="Random seed for data and parameters."
)
@click.option(
    "--effort", type=_POSITIVE_FLOAT, default=1, help="Multiplies warm-up and measurement time."
)
@click.option(
    "--arcadedb/--no-arcadedb",
    default=True,
    help="Include ArcadeDB, which loads large graphs slowly.",
)
@click.option(
    "--chart",
    "chart_file",
    type=click.Path(dir_okay=False, writable=True),
    help="Draw the ratios in this SVG file.",
)
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    default=DEFAULT_DATA_DIRECTORY,
    envvar="BOLTPROXY_TEST_DATA",
    show_envvar=True,
    help="The directory with the text2cypher, movies, northwind and ldbc data sets.",
)
@click.option(
    "--ldbc-queries",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="BOLTPROXY_TEST_LDBC_QUERIES",
    show_envvar=True,
    help="The directory with LDBC's interactive-complex-N.cypher.",
)
def main(only, graph, scale, seed, effort, arcadedb, chart_file, data, ldbc_queries):
    """Benchmark boltproxy against Neo4j and ArcadeDB. Exits 1 if a workload has no ratio."""
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    # Otherwise Maven writes an ANSI escape sequence before the table.
    os.environ["MAVEN_OPTS"] = f"{os.environ.get('MAVEN_OPTS', '')} -Djansi.noreset=true"
    only = only or (["main"] if scale > 1 else _TOPICS)
    topics = {topic for name in only for topic in _TOPIC_GROUPS.get(name, [name])}

    def filter_stage(stage):
        selected = [
            workload
            for workload in stage.workloads
            if workload.topic in topics or (workload.first_run and "first-run" in topics)
        ]
        return stage._replace(workloads=selected if graph in (None, stage.name) else [])

    rows = []
    for stages in build_stage_groups(scale, seed, data, ldbc_queries):
        if stages := [stage for stage in map(filter_stage, stages) if stage.workloads]:
            # Load APOC only if needed, because it increases Neo4j's startup time and memory.
            needs_apoc = any(
                workload.topic == "schema" for stage in stages for workload in stage.workloads
            )
            with start_servers(scale, needs_apoc, arcadedb) as servers:
                runner = WorkloadRunner(servers, seed, effort)
                _warm_servers(runner)
                rows += _run_stages(stages, runner)
    if not rows:
        raise click.ClickException("No workload matches --only and --graph.")
    log_progress("done")
    click.echo(report.render_markdown(rows))
    click.echo(f"\nScale {scale:g}, seed {seed}, effort {effort:g}. {report.describe_machine()}")
    if chart_file:
        chart.draw_chart(rows, chart_file)
    sys.exit(any(row.compute_ratio(LEAN) is None for row in rows))


def _warm_servers(runner):
    log_progress("warming up")
    stage = build_warmup_stage(runner.seed)
    _load_stage(stage, runner.servers)
    runner.run_sequentially(
        lambda server: runner.run_mixed_warmup(
            server, [workload.measure for workload in stage.workloads]
        )
    )


def _run_stages(stages, runner):
    for stage in stages:
        log_progress(f"loading {stage.name}")
        failures = _load_stage(stage, runner.servers)
        stage_runner = WorkloadRunner(
            [s for s in runner.servers if s.name not in failures], runner.seed, runner.effort
        )
        for workload in stage.workloads:
            name = f"{workload.name} ({stage.name})"
            log_progress(name)
            results = {
                server: failures.get(server, ServerResult(failure="not run")) for server in SERVERS
            }
            if NEO4J not in failures:
                results |= workload.measure(stage_runner)
            yield WorkloadResult(workload.topic, name, results, workload.aggregate, workload.unit)


def _load_stage(stage, servers):
    """Load `stage` into all `servers` concurrently, since loading is not timed.

    Returns a failed result for each server that could not load it, by server name.
    """
    load_data = stage.loader()

    def load(server):
        server.clear()
        load_data(server)

    with ThreadPoolExecutor() as executor:
        failures = executor.map(lambda server: try_measure(server, load), servers)
        return {
            server.name: failure
            for server, failure in zip(servers, failures, strict=True)
            if failure
        }


main(prog_name="python -m benchmarks")
