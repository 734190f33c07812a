"""Temporary databases in one embedded cluster."""

from contextlib import contextmanager
from itertools import count

import psycopg

from boltproxy.postgres.embedded.cluster import OWNER, EmbeddedCluster
from boltproxy.postgres.embedded.postmaster import SUPERUSER

NON_DURABLE_SETTINGS = {
    "fsync": "off",
    "full_page_writes": "off",
    "shared_buffers": "128MB",
    "max_connections": "200",
}

_database_numbers = count()


def run_as_superuser(cluster: EmbeddedCluster, sql, database="postgres"):
    with psycopg.connect(cluster.get_url(SUPERUSER, database), autocommit=True) as admin:
        admin.execute(sql)


@contextmanager
def temporary_database(cluster: EmbeddedCluster, options=""):
    """Yield the URL of an empty database without extensions, owned by a non-superuser role."""
    name = f"test_{next(_database_numbers)}"
    run_as_superuser(cluster, f"CREATE DATABASE {name} OWNER {OWNER} {options}")
    try:
        yield cluster.get_url(database=name)
    finally:
        run_as_superuser(cluster, f"DROP DATABASE {name} WITH (FORCE)")
