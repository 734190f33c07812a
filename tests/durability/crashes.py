"""Repeatedly kill the proxy or PostgreSQL with SIGKILL during writes, with fsync on.

The seed determines the kill targets and the transfers, but not the process interleaving. This tests
process crashes; surviving a power failure also requires a disk that honors fsync.
"""

import argparse
import logging
import random
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from neo4j.exceptions import DriverError, Neo4jError
from psycopg.pq import PGconn, Ping

from boltproxy.postgres.embedded.cluster import DATABASE, OWNER, EmbeddedCluster
from boltproxy.postgres.embedded.postmaster import CLUSTER_DIRECTORY, read_pid_file
from tests.durability.ledger import Ledger
from tests.durability.proxies import ProxyProcess, assert_integrity, supervise_cluster
from tests.support.driver_helpers import fetch_rows, wait_until

CLIENT_COUNT = 8
SCHEMA_CHANGES = (
    "CREATE INDEX amounts IF NOT EXISTS FOR (n:Entry) ON n.amount",
    "DROP INDEX amounts IF EXISTS",
)


def list_process_tree(pid):
    """Return the process `pid`, followed by all its descendants."""
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def _select_by_random_title(postgres, rng):
    title, matches = rng.choice(["checkpointer", "walwriter", f"{OWNER} {DATABASE}"]), []
    for process in postgres:
        with suppress(psutil.NoSuchProcess):
            if title in " ".join(process.cmdline()):
                matches.append(process)
    return matches


# Each function selects from the process trees of the proxy and of PostgreSQL (a subtree of the
# proxy's when embedded). The shell that stops PostgreSQL is a child of the proxy, so it is killed
# first to prevent a clean shutdown.
KILL_TARGETS = {
    "the proxy": lambda proxy, postgres, rng: proxy[:1],
    "the postmaster": lambda proxy, postgres, rng: postgres[:1],
    "part of PostgreSQL": lambda proxy, postgres, rng: _select_by_random_title(postgres, rng),
    "all of PostgreSQL": lambda proxy, postgres, rng: postgres,
    "all but PostgreSQL": lambda proxy, postgres, _: [p for p in proxy[::-1] if p not in postgres],
    "everything": lambda proxy, postgres, rng: postgres + proxy[::-1],
}


def run_crash_rounds(directory, embedded, round_count, seed):
    """Yield each round's kill target and the ledger, after verifying the data."""
    rng = random.Random(seed)
    target_names = rng.sample(list(KILL_TARGETS), len(KILL_TARGETS))
    with ExitStack() as cluster_stack, ExitStack() as proxy_stack:
        target_options = "--data", directory
        if not embedded:
            cluster = cluster_stack.enter_context(EmbeddedCluster.run(directory))
            cluster_stack.enter_context(supervise_cluster(cluster))
            target_options = "--postgres", cluster.get_url()

        def restart_proxy():
            proxy_stack.close()
            proxy = proxy_stack.enter_context(ProxyProcess(*target_options))
            proxy.wait_until_serving()
            return proxy

        proxy = restart_proxy()
        ledger = Ledger(proxy.client)
        for round_number in range(round_count):
            target_name = target_names[round_number % len(target_names)]
            with _run_writers(ledger, proxy.client, rng) as wait_for_commits:
                wait_for_commits(rng.randint(CLIENT_COUNT, 10 * CLIENT_COUNT))
                postgres = list_process_tree(int(read_pid_file(directory / CLUSTER_DIRECTORY).pid))
                processes_to_kill = KILL_TARGETS[target_name](
                    list_process_tree(proxy.pid), postgres, rng
                )
                _kill_processes(processes_to_kill)
                if proxy_survives := all(process.pid != proxy.pid for process in processes_to_kill):
                    # One crash ends all postmaster children; the clients keep running.
                    wait_until(partial(is_every_process_dead, postgres[1:]))
                    wait_for_commits(2 * CLIENT_COUNT)
            if not proxy_survives:
                if not embedded:
                    wait_until(lambda: PGconn.ping(target_options[1].encode()) == Ping.OK)
                proxy = restart_proxy()
            ledger.verify(proxy.client)
            assert_integrity(*target_options)
            yield target_name, ledger


def is_every_process_dead(processes):
    def is_dead(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_dead, processes))


def _kill_processes(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def _run_writers(ledger, driver, rng):
    """Run writing clients, and yield a function that waits for a number of further commits."""
    stop_event = threading.Event()

    def run_client(rng):
        while not stop_event.is_set():
            if rng.random() < 0.02:
                with suppress(Neo4jError, DriverError, OSError):
                    fetch_rows(driver, rng.choice(SCHEMA_CHANGES))
            elif not ledger.try_transfer(driver, rng):
                stop_event.wait(0.05)

    def wait_for_commits(commit_count):
        target_count = ledger.acknowledged_count + commit_count
        wait_until(
            lambda: (
                ledger.acknowledged_count >= target_count
                or any(future.done() for future in futures)
            )
        )

    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        futures = [
            executor.submit(run_client, random.Random(rng.random())) for _ in range(CLIENT_COUNT)
        ]
        try:
            yield wait_for_commits
        finally:
            stop_event.set()
        for future in futures:
            future.result()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.durability.crashes", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100, help="half embedded, half external")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()  # the driver and the supervisor log each crash
    half = options.rounds // 2
    for kind, round_count in (("embedded", options.rounds - half), ("external", half)):
        with tempfile.TemporaryDirectory(prefix="boltproxy-test-") as directory:
            outcomes = run_crash_rounds(
                Path(directory), kind == "embedded", round_count, options.seed
            )
            for round_number, (target_name, ledger) in enumerate(outcomes, 1):
                print(
                    f"{kind} {round_number}, killed {target_name}. So far {ledger.summarize()}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
