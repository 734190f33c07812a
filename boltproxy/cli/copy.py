"""The `boltproxy copy` command."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from boltproxy.cli.options import define_option, parse_credentials, report_errors
from boltproxy.postgres.logins import Credentials

if TYPE_CHECKING:
    from boltproxy.transfer.client import Row
    from boltproxy.transfer.export import EntityList


@click.command()
@click.option("--from", "source", required=True, metavar="URI", help="The server to read.")
@define_option(
    "--from-auth", type=parse_credentials, metavar="USER/PASSWORD", help="The source login."
)
@define_option("--from-database", metavar="NAME", help="The source database, if not the default.")
@click.option("--to", "target", required=True, metavar="URI", help="The server to write to.")
@define_option(
    "--to-auth", type=parse_credentials, metavar="USER/PASSWORD", help="The target login."
)
@define_option("--to-database", metavar="NAME", help="The target database, if not the default.")
def copy(
    source: str,
    from_auth: Credentials | None,
    from_database: str | None,
    target: str,
    to_auth: Credentials | None,
    to_database: str | None,
) -> None:
    """Copy a database into an empty one, with its indexes and constraints, and verify it.

    Each end may be Neo4j or boltproxy. Stop all writes to both while it runs.
    """
    # `serve` starts without NumPy.
    from boltproxy.transfer import ServerEndpoint, TransferClient, copy_database

    with (
        report_errors(),
        _fail_on_interrupt(),
        closing(
            TransferClient(ServerEndpoint("source", source, from_auth, from_database))
        ) as source_client,
        closing(
            TransferClient(ServerEndpoint("target", target, to_auth, to_database))
        ) as target_client,
    ):
        counts = copy_database(source_client, target_client, _iter_with_progress_bar)
    click.echo(
        f"Copied and verified {counts.node_count:,} nodes, {counts.relationship_count:,} "
        f"relationships, and {counts.schema_object_count:,} indexes and constraints."
    )


@contextmanager
def _fail_on_interrupt() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise click.ClickException(
            "Interrupted. The target may contain part of the copy."
        ) from None


def _iter_with_progress_bar(label: str, entities: EntityList) -> Iterator[list[Row]]:
    with click.progressbar(
        length=len(entities), label=label, show_pos=True, file=sys.stderr
    ) as bar:
        for rows in entities.stream_batches():
            yield rows
            bar.update(len(rows))
