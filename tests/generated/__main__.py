"""Compare the server's execution modes with each other, and with Neo4j.

A seed and a case number determine a graph and a query: `--seed S --first N --cases 1` replays one.
"""

import argparse
import signal
import sys
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from tests.generated.lowered_thresholds import lower_thresholds
from tests.generated.runner import run_cases, start_targets
from tests.support.cluster import NON_DURABLE_SETTINGS
from tests.support.reference import ReferenceServer


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.generated", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--no-reference", action="store_true", help="skip Neo4j, which needs Java")
    parser.add_argument("--as-if-large", action="store_true", help="lower the size thresholds")
    parser.add_argument("--no-shrinking", action="store_true", help="print cases as generated")
    options = parser.parse_args()
    case_numbers = range(options.first, options.first + options.cases)

    interrupted = threading.Event()  # checked between cases: an interrupted driver cannot close
    signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    status_counts = Counter()
    with ExitStack() as stack:
        if options.as_if_large:
            stack.enter_context(lower_thresholds())
        data_directory = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="boltproxy-test-"))
        )
        cluster = stack.enter_context(
            EmbeddedCluster.run(data_directory, settings=NON_DURABLE_SETTINGS)
        )
        reference = (
            None if options.no_reference else stack.enter_context(ReferenceServer(heap="2g"))
        )
        servers = stack.enter_context(start_targets(cluster, reference))
        for number, trial in run_cases(
            servers, options.seed, case_numbers, not options.no_shrinking
        ):
            status_counts[trial.status] += 1
            if trial.mismatches:
                print(f"Seed {options.seed}, case {number}:\n{trial}\n", flush=True)
            if interrupted.is_set():
                break
    summary = ", ".join(f"{count} {status}" for status, count in status_counts.most_common())
    print(f"{status_counts['differed']} differences in {status_counts.total()} cases ({summary})")
    return bool(status_counts["differed"]) or status_counts.total() < options.cases


if __name__ == "__main__":
    sys.setrecursionlimit(10_000)
    sys.exit(main())
