"""A few rounds of `tests.durability.crashes`, and the cleanup after a proxy is killed."""

from pathlib import Path

import pytest

from boltproxy.postgres.embedded.postmaster import CLUSTER_DIRECTORY, read_pid_file
from tests.durability.crashes import (
    KILL_TARGETS,
    is_every_process_dead,
    list_process_tree,
    run_crash_rounds,
)
from tests.durability.proxies import ProxyProcess, assert_integrity
from tests.support.driver_helpers import fetch_rows, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("embedded", "rounds"), [(True, len(KILL_TARGETS)), (False, 3)], ids=["embedded", "external"]
)
def test_kill_9_during_writes_loses_nothing(tmp_path, embedded, rounds):
    *_, (_, ledger) = run_crash_rounds(tmp_path, embedded, rounds, seed=0)
    assert len(ledger.stored_serials) >= ledger.acknowledged_count > 0


def test_killing_proxy_stops_embedded_postgres(tmp_path):
    with ProxyProcess("--data", tmp_path) as proxy:
        proxy.wait_until_serving()
        fetch_rows(proxy.client, "CREATE (:Note)")
        processes, sockets = (
            list_process_tree(proxy.pid),
            read_pid_file(tmp_path / CLUSTER_DIRECTORY).socket_directory,
        )
        proxy.kill()
    wait_until(lambda: is_every_process_dead(processes))
    assert not Path(sockets).exists()
    assert_integrity("--data", tmp_path)  # starts PostgreSQL temporarily
    assert not read_pid_file(tmp_path / CLUSTER_DIRECTORY).pid
