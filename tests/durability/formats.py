"""Write a dump of this release's storage formats, for later releases to test against."""

import json
import re
import tempfile
from hashlib import sha256
from pathlib import Path

from boltproxy import store
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from boltproxy.store.migrations.runner import GRAPH_FORMAT, SERVER_FORMAT
from tests.durability import sample_graph
from tests.support.cluster import NON_DURABLE_SETTINGS

DUMP_DIRECTORY = Path(__file__).with_name("dumps")
LATEST_DUMP = (
    DUMP_DIRECTORY / f"graph-{GRAPH_FORMAT.latest_version}-server-{SERVER_FORMAT.latest_version}"
)


def compute_migration_digests():
    """Return the SHA-256 digest of each migration's SQL, by a name such as `graph/1`."""
    return {
        f"{migration.parent.name}/{migration.name}": sha256(
            b"".join(script.read_bytes() for script in sorted(migration.iterdir()))
        ).hexdigest()
        for migration in sorted(Path(store.__file__).with_name("migrations").glob("*/[0-9]*"))
    }


def main():
    with (
        tempfile.TemporaryDirectory(prefix="boltproxy-test-") as directory,
        EmbeddedCluster.run(Path(directory), settings=NON_DURABLE_SETTINGS) as cluster,
    ):
        results = sample_graph.build_graph(cluster)
        sql = sample_graph.dump_cluster(cluster, "--no-owner", "--restrict-key=boltproxy").decode()
    empty_tables = re.findall(r"^COPY (\S+) .*\n\\\.$", sql, re.MULTILINE)
    assert not empty_tables, f"The sample graph must have a row in {empty_tables}"
    DUMP_DIRECTORY.mkdir(exist_ok=True)
    stripped_sql = re.sub(r"^--\n(-- .*\n)+--\n+", "", sql, flags=re.MULTILINE)  # pg_dump's headers
    LATEST_DUMP.with_suffix(".sql").write_text(
        re.sub(r"\n{3,}", "\n\n", stripped_sql), encoding="utf-8"
    )
    record = json.dumps({"formats": compute_migration_digests(), "answers": results}, indent=1)
    LATEST_DUMP.with_suffix(".json").write_text(f"{record}\n")


if __name__ == "__main__":
    main()
