"""Run the TCK against a Bolt server: ``python -m tests.tck bolt://localhost:7687``."""

import re
import sys
from pathlib import Path

import click
import neo4j

from tests.support.datasets import DEFAULT_DATA_DIRECTORY
from tests.tck import runner, scenarios

_MAX_LINE_LENGTH = 400


@click.command()
@click.argument("uri")
@click.option("--auth", metavar="USER/PASSWORD")
@click.option(
    "--only", metavar="REGEX", default="", help="Filter on scenario names, such as Match1[7].2."
)
@click.option(
    "--data",
    envvar="BOLTPROXY_TEST_DATA",
    default=DEFAULT_DATA_DIRECTORY,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The directory that contains tck/.",
)
def main(uri, auth, only, data):
    """Run the TCK on an empty graph, skipping scenarios that declare procedures."""
    selected = [
        scenario
        for scenario in scenarios.load_scenarios(data / "tck")
        if re.search(only, scenario.name)
    ]
    runnable = [scenario for scenario in selected if not scenario.procedures]
    with neo4j.GraphDatabase.driver(
        uri,
        auth=auth and tuple(auth.split("/", 1)),
        telemetry_disabled=True,
        notifications_min_severity="OFF",
    ) as driver:
        report = runner.run_scenarios(driver, runnable, _print_failure)
    click.echo(
        f"{len(report.passed)} passed, {len(report.failures)} failed, "
        f"{len(report.expected_failures)} failed as on Neo4j, {len(selected) - len(runnable)} need "
        "procedures"
    )
    sys.exit(bool(report.failures))


def _print_failure(scenario, message):
    query = " ".join(scenario.checks[0].query.split())
    click.echo(f"{scenario.name} {scenario.title}")
    click.echo(f"    {query[:_MAX_LINE_LENGTH]}\n    {message[:_MAX_LINE_LENGTH]}")


main()
