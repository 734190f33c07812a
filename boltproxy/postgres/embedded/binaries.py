"""Install PostgreSQL and pgvector from conda-forge into a cache directory."""

import asyncio
import fcntl
import logging
import os
from pathlib import Path

import platformdirs

from boltproxy.errors import StatusError

logger = logging.getLogger(__name__)

MAJOR_VERSION = 18


def ensure_binaries_installed() -> Path:
    """Return the directory that contains `postgres` and `initdb`, installing them if needed."""
    prefix = _get_cache_directory() / f"postgresql-{MAJOR_VERSION}"
    completion_marker = prefix / ".complete"
    if not completion_marker.exists():
        previous_umask = os.umask(0o022)  # under root, another account runs these programs
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with (prefix.parent / "install.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not completion_marker.exists():
                    asyncio.run(_install_postgres(prefix))
                    completion_marker.touch()
        finally:
            os.umask(previous_umask)
    return prefix / "bin"


def _get_cache_directory() -> Path:
    # PostgreSQL loads its libraries by real path, and cannot access root's home directory.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("boltproxy")
    return platformdirs.user_cache_path("boltproxy")


async def _install_postgres(prefix: Path) -> None:
    import rattler  # slow to import, and only needed for installation

    logger.info("Installing PostgreSQL %d into %s", MAJOR_VERSION, prefix)
    download_directory = prefix.parent / "downloads"
    try:
        packages = await rattler.solve(
            ["conda-forge"],
            [f"postgresql {MAJOR_VERSION}.*", "pgvector"],
            gateway=rattler.Gateway(cache_dir=download_directory),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, prefix, cache_dir=download_directory, show_progress=False)
    except Exception as error:  # rattler's errors have no other common base class
        raise StatusError(
            f"Cannot install PostgreSQL ({' '.join(str(error).split())}). Specify an installation "
            "with --postgres-bin, or a running server with --postgres."
        ) from None
