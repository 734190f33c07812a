"""Print the measurements: `python -m benchmarks.agent_quality [SECTION ...]`."""

import logging
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import click
from platformdirs import user_cache_path

from benchmarks.agent_quality import budget, empty_results, errors, notifications, selection, speed
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from tests.support.cluster import NON_DURABLE_SETTINGS, temporary_database
from tests.support.datasets import DEFAULT_DATA_DIRECTORY
from tests.support.server import ServerThread

SECTIONS = {
    "selection": selection,
    "budget": budget,
    "errors": errors,
    "empties": empty_results,
    "speed": speed,
    "notifications": notifications,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=DEFAULT_DATA_DIRECTORY,
    envvar="BOLTPROXY_TEST_DATA",
    help="The directory with the text2cypher, direction and movies data sets.",
)
@click.option(
    "--verdicts",
    type=click.Path(dir_okay=False, path_type=Path),
    default=user_cache_path("boltproxy") / "text2cypher-verdicts.jsonl",
    help="Cache of Neo4j's result for each query. Created if absent, which requires Java.",
)
def main(sections, data, verdicts):
    """Measure the og.* procedures, each section on a fresh graph. Exits 1 if a target is missed."""
    logging.getLogger("neo4j.notifications").addHandler(logging.NullHandler())
    all_met = True
    with (
        tempfile.TemporaryDirectory(prefix="boltproxy-benchmark-") as data_directory,
        EmbeddedCluster.run(Path(data_directory), settings=NON_DURABLE_SETTINGS) as cluster,
    ):
        for name in sections or SECTIONS:
            click.echo(f"{name}: {SECTIONS[name].__doc__}")
            with (
                temporary_database(cluster) as url,
                ServerThread(url) as server,
                server.create_driver() as driver,
                driver.session() as session,
            ):
                options = SimpleNamespace(
                    data=data, verdicts=verdicts, driver=driver, statements=server.statements
                )
                for measurement in SECTIONS[name].run_measurements(session, options):
                    click.echo(measurement)
                    all_met &= measurement.is_met
    sys.exit(not all_met)


main()
