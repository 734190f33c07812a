"""The `boltproxy mcp` command, which imports its optional dependencies lazily."""

from typing import Any

import click

from boltproxy.cli.options import define_option, parse_credentials, report_errors
from boltproxy.postgres.logins import Credentials


@click.command("mcp")
@define_option(
    "--uri", default="bolt://127.0.0.1:7687", metavar="URI", help="The server's Bolt URI."
)
@define_option(
    "--auth", type=parse_credentials, metavar="USER/PASSWORD", help="The login to query as."
)
@define_option("--database", metavar="NAME", help="The database to query, if not the default one.")
@define_option("--allow-writes", is_flag=True, help="Enable the tool that writes to the graph.")
@define_option(
    "--max-rows",
    type=click.IntRange(1, 1_000_000),
    default=100,
    metavar="N",
    help="The maximum number of rows per result.",
)
@define_option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=30,
    metavar="SECONDS",
    help="The timeout for each query.",
)
def serve_mcp(auth: Credentials | None, **options: Any) -> None:
    """Expose a running boltproxy to an agent, as MCP tools on standard input and output."""
    try:
        from boltproxy import mcp
    except ModuleNotFoundError:
        raise click.ClickException(
            "boltproxy mcp requires the optional dependency group `mcp`. Install it from a "
            "checkout: pip install '.[mcp]'"
        ) from None
    with report_errors():
        mcp.serve_mcp(mcp.McpSettings(auth=auth and (auth.user, auth.password), **options))
