"""Every released storage format still opens. CONTRIBUTING.md describes how to add a format."""

import json

import pytest

from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from tests.durability import sample_graph
from tests.durability.formats import DUMP_DIRECTORY, LATEST_DUMP, compute_migration_digests
from tests.support.cluster import NON_DURABLE_SETTINGS

for_each_dump = pytest.mark.parametrize(
    "dump", sorted(DUMP_DIRECTORY.glob("*.sql")), ids=lambda path: path.stem
)


def read_dump_metadata(dump):
    return json.loads(dump.with_suffix(".json").read_text())


def test_every_format_has_a_dump():
    assert read_dump_metadata(LATEST_DUMP)["formats"].keys() == compute_migration_digests().keys()


@for_each_dump
def test_no_format_has_changed_since_its_dump(dump):
    assert read_dump_metadata(dump)["formats"].items() <= compute_migration_digests().items(), (
        "A released format never changes: add a new one. For one that is not yet released, run "
        "python -m tests.durability.formats"
    )


@pytest.mark.slow
@for_each_dump
def test_committed_dump_restores_completely(tmp_path, dump):
    with EmbeddedCluster.run(tmp_path, settings=NON_DURABLE_SETTINGS) as cluster:
        sample_graph.consume_transaction_ids(cluster)
        sample_graph.restore_dump(
            cluster, dump.read_bytes(), "psql", "--set=ON_ERROR_STOP=1", "--file=-"
        )
        sample_graph.assert_restored(cluster, read_dump_metadata(dump)["answers"])
