"""Move a server to a new cluster with pg_dump, as docs/operations.md describes."""

from pathlib import Path

import pytest

from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from tests.durability import sample_graph
from tests.support.cluster import NON_DURABLE_SETTINGS
from tests.support.driver_helpers import fetch_rows

SYSTEM_BINARY_DIRECTORIES = [
    server.parent for server in sorted(Path("/usr/lib/postgresql").glob("1[5-7]/bin/postgres"))
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "binaries",
    SYSTEM_BINARY_DIRECTORIES or [None],
    ids=lambda directory: directory.parent.name if directory else "embedded",
)
def test_a_dump_restores_into_a_new_cluster_and_takes_writes(tmp_path, binaries):
    with EmbeddedCluster.run(tmp_path / "old", binaries, NON_DURABLE_SETTINGS) as old:
        sample_graph.consume_transaction_ids(old)
        results = sample_graph.build_graph(old)
        with sample_graph.start_server(old) as (admin, _):
            fetch_rows(admin, "CREATE DATABASE other")
            fetch_rows(admin, "USE other CREATE (:Elsewhere)")
        dump = sample_graph.dump_cluster(old, "--format=custom")

    with EmbeddedCluster.run(tmp_path / "new", settings=NON_DURABLE_SETTINGS) as new:
        sample_graph.restore_dump(new, dump, "pg_restore", "--no-owner")
        sample_graph.assert_restored(
            new, results | {"USE other CALL db.labels()": ["['Elsewhere']"]}
        )
