"""The ``boltproxy`` command, with a module for each of its subcommands."""

import gc

import click

from boltproxy import __version__
from boltproxy.cli.check import check
from boltproxy.cli.copy import copy
from boltproxy.cli.mcp import serve_mcp
from boltproxy.cli.serve import serve

GC_THRESHOLD = 250_000  # allocations; exceeds the objects in a batch, so batches are not traversed


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def main() -> None:
    """Neo4j's Bolt protocol and Cypher, on PostgreSQL."""
    gc.set_threshold(GC_THRESHOLD)


main.add_command(serve)
main.add_command(serve_mcp)
main.add_command(copy)
main.add_command(check)
