"""Option definitions and error reporting shared by all commands."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import platformdirs

from boltproxy.errors import StatusError, unwrap_exception_group
from boltproxy.postgres.logins import MAX_NAME_BYTES, Credentials


def define_option[Command: Callable[..., Any]](
    flag: str, **attributes: Any
) -> Callable[[Command], Command]:
    environment_variable = "BOLTPROXY_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(
        flag, envvar=environment_variable, show_envvar=True, show_default=True, **attributes
    )


def parse_credentials(text: str) -> Credentials:
    user, _, password = text.partition("/")
    credentials = Credentials(user, password)
    if not credentials.is_well_formed():
        raise ValueError(f"expected USER/PASSWORD, with a name of at most {MAX_NAME_BYTES} bytes")
    return credentials


def resolve_data_directory(
    data: Path | None, postgres: str | None, postgres_bin: Path | None, *, demo: bool = False
) -> Path:
    """Return the data directory, which is used unless `postgres` is set."""
    if postgres is not None and (data or postgres_bin):
        raise click.UsageError("--postgres cannot be used with --data or --postgres-bin")
    return data or platformdirs.user_data_path("boltproxy-demo" if demo else "boltproxy")


@contextmanager
def report_errors() -> Iterator[None]:
    """Print an expected error without a traceback and exit with 1. Ignore KeyboardInterrupt."""
    try:
        yield
    except* KeyboardInterrupt:
        pass  # interrupted before the server started
    except* (StatusError, OSError) as errors:
        click.ClickException(str(unwrap_exception_group(errors))).show()
        sys.exit(1)
