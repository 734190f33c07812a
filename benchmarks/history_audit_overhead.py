"""Measure the overhead of history on writes, and of the audit log on point reads.

Rounds with each feature on and off alternate, so that changes in machine load affect both equally.
Prints the median throughput loss, and exits 1 if a target is missed.
"""

import sys
import tempfile
from functools import partial
from statistics import median
from time import perf_counter

from benchmarks.agent_quality.measurements import Measurement
from tests.support.datasets import create_nodes
from tests.support.process import run_server

_AUTH = ("neo4j", "benchmark")
_NODE_COUNT = 10_000
_ROUND_COUNT = 15
_ROUND_SECONDS = 0.4

_UPDATE = "MATCH (n:Item {id: id}) SET n.visits = n.visits + 1"
_WRITE_QUERIES = {
    "one update": f"WITH $id AS id {_UPDATE}",
    "1,000 updates": f"UNWIND range($id, $id + 999) AS id {_UPDATE}",
    "1,000 creations": "UNWIND range(1, 1000) AS i CREATE (:Item {name: 'new ' + i, visits: 0})",
}


def _measure_throughput(session, query):
    query_count, start = 0, perf_counter()
    while perf_counter() - start < _ROUND_SECONDS:
        session.run(query, id=query_count * 7919 % (_NODE_COUNT - 1000)).consume()
        query_count += 1
    session.run("CALL og.audit(0)").consume()  # flushes the log before the next round
    return query_count / (perf_counter() - start)


def _measure_overhead(name, measure_rate, max_loss):
    """Return the median throughput loss. `measure_rate(enabled)` times one round."""
    loss = median(1 - measure_rate(True) / measure_rate(False) for _ in range(_ROUND_COUNT))
    return Measurement(
        name, f"{loss:.1%} of throughput", f"at most {max_loss:.0%}", loss <= max_loss
    )


def _run_measurements(session):
    def measure_read_rate(enabled):
        session.run("CALL og.set_setting('audit_enabled', $on)", on=enabled).consume()
        return _measure_throughput(session, "MATCH (n:Item {id: $id}) RETURN n.name")

    def measure_write_rate(query, enabled):
        return _measure_throughput(
            session, query.replace(":Item", ":Recorded") if enabled else query
        )

    for label in "Item", "Recorded":
        session.run(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE").consume()
        create_nodes(
            session, label, [{"id": n, "name": f"n{n}", "visits": 0} for n in range(_NODE_COUNT)]
        )
    session.run("CALL og.enable_history('Recorded')").consume()
    for name, query in _WRITE_QUERIES.items():
        yield _measure_overhead(
            f"history, {name} per commit", partial(measure_write_rate, query), 0.4
        )
    yield _measure_overhead("audit log, point reads", measure_read_rate, 0.05)


def main():
    has_missed_target = False
    with (
        tempfile.TemporaryDirectory() as data_directory,
        run_server("--data", data_directory, "--auth", "/".join(_AUTH)) as server,
        server.create_driver(_AUTH) as driver,
        driver.session() as session,
    ):
        for measurement in _run_measurements(session):
            print(measurement, flush=True)
            has_missed_target |= not measurement.is_met
    sys.exit(has_missed_target)


if __name__ == "__main__":
    main()
