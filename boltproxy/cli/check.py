"""The `boltproxy check` command, which reports integrity errors in the stored graphs."""

import sys
from contextlib import closing, nullcontext
from pathlib import Path

import click
import trio

from boltproxy.cli.options import define_option, report_errors, resolve_data_directory
from boltproxy.errors import StatusError
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.embedded.cluster import attach_to_cluster
from boltproxy.store.graph_ddl import list_graphs
from boltproxy.store.integrity import find_integrity_errors

_EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@define_option(
    "--data", type=_EXISTING_DIRECTORY, metavar="DIR", help="The data directory, as given to serve."
)
@define_option("--postgres", metavar="URL", help="The PostgreSQL URL, as given to serve.")
@define_option(
    "--postgres-bin",
    type=_EXISTING_DIRECTORY,
    metavar="DIR",
    help="The directory of PostgreSQL's binaries, as given to serve.",
)
@define_option("--database", metavar="NAME", help="Check this database only.")
def check(
    data: Path | None, postgres: str | None, postgres_bin: Path | None, database: str | None
) -> None:
    """Verify relationships, values, indexes, constraints and the catalog against the tables.

    It changes nothing, and a server may be running. It exits with 0 only if it finds no errors.
    """
    data_directory = resolve_data_directory(data, postgres, postgres_bin)
    is_valid = False  # remains False if interrupted
    with (
        report_errors(),
        attach_to_cluster(data_directory, postgres_bin)
        if postgres is None
        else nullcontext(postgres) as url,
    ):
        is_valid = trio.run(_check_graphs, url, database)
    sys.exit(0 if is_valid else 1)


async def _check_graphs(url: str, database: str | None) -> bool:
    with closing(await Connection.open(url)) as connection:
        names = [database.lower()] if database else await list_graphs(connection)
        if not names:
            raise StatusError(f"The PostgreSQL database {connection.database!r} contains no graph")
        return not sum([await _check_graph(connection, name) for name in names])


async def _check_graph(connection: Connection, name: str) -> int:
    error_count = 0
    async for integrity_error in find_integrity_errors(connection, name):
        click.echo(f"{name}: {integrity_error}")
        error_count += 1
    click.echo(f"{name}: {error_count or 'no'} integrity error{'' if error_count == 1 else 's'}")
    return error_count
