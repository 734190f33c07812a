"""Store the workers' metrics in files, so that any worker can report the totals."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

DIRECTORY_ENV_VAR = "PROMETHEUS_MULTIPROC_DIR"


@contextmanager
def enable_multiprocess_metrics() -> Iterator[Callable[[int], None]]:
    """Share metrics among the workers that are forked inside the block.

    Yields a callback to call with the process id of each worker that exits.
    """
    with TemporaryDirectory(prefix="boltproxy-metrics-") as directory:
        os.environ[DIRECTORY_ENV_VAR] = directory  # prometheus_client reads this at import
        from prometheus_client.multiprocess import mark_process_dead

        yield mark_process_dead
