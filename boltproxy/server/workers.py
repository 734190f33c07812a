"""A pool of forked worker processes, which are restarted on exit and stopped together.

The parent runs no event loop and no thread, so forking is always safe. A worker may receive a
signal twice, from the parent and through its process group: SIGTERM always means drain, and SIGINT
means stop immediately.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from boltproxy.errors import StatusError, unwrap_exception_group

_POLL_INTERVAL_SECONDS = 0.1
_RESTART_DELAY_SECONDS = 1.0  # minimum interval between starts of one worker
_STOP_TIMEOUT_SECONDS = 30.0
_FORK_CONTEXT = multiprocessing.get_context("fork")

log = logging.getLogger(__name__)


class WorkerContext(NamedTuple):
    """The identity and readiness callback that are passed to a worker process."""

    slot_index: int  # 0-based; reused by the worker's replacement
    serial_number: int  # 0-based; never reused
    report_ready: Callable[[], None]


@dataclass(slots=True)
class _Worker:
    process: BaseProcess
    status_reader: Connection
    start_time: float
    is_exit_handled: bool = False

    def read_status(self) -> str | None:
        """Return "" if the worker is ready, its error message if it failed, or None if unknown."""
        with suppress(EOFError):
            if self.status_reader.poll():
                return self.status_reader.recv_bytes().decode()
        return None


class WorkerPool:
    """A context manager that handles SIGINT and SIGTERM, and stops all workers on exit."""

    def __init__(
        self, target: Callable[[WorkerContext], None], on_exit: Callable[[int, int], None]
    ) -> None:
        """`on_exit` is called with the index and process id of a worker that exited."""
        self._target = target
        self._on_exit = on_exit
        self._workers: dict[int, _Worker] = {}
        self._serial_numbers = count()
        self._signals: list[int] = []
        self._parent_pipe = os.pipe()  # only the parent keeps the write end open

    def __enter__(self) -> WorkerPool:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda received, _: self._signals.append(received))
        return self

    def __exit__(self, *_: object) -> None:
        self._signal_until_exit(signal.SIGINT, _STOP_TIMEOUT_SECONDS, lambda: False)
        for worker in self._workers.values():
            worker.process.kill()
            worker.process.join()

    def start(self, worker_count: int) -> bool:
        """Start `worker_count` workers and wait until ready. Return False on a stop signal."""
        for indexes in (range(1), range(1, worker_count)):  # the first runs migrations alone
            for index in indexes:
                self._fork_worker(index)
            for worker in map(self._workers.__getitem__, indexes):
                while (
                    not wait([worker.status_reader], _POLL_INTERVAL_SECONDS) and not self._signals
                ):
                    pass
                if self._signals:
                    return False
                if (status := worker.read_status()) != "":
                    raise StatusError(status or "A worker died while it was starting")
        return True

    def supervise(self, on_poll: Callable[[], None]) -> None:
        """Restart exited workers and call `on_poll` periodically, until a signal is received."""
        while True:
            time.sleep(_POLL_INTERVAL_SECONDS)
            if self._signals:
                return
            on_poll()
            for index, worker in self._workers.items():
                if not worker.process.is_alive():
                    self._restart_worker(index, worker)

    def drain(self, timeout_seconds: float) -> None:
        """If only SIGTERM was received, forward it and wait for the workers or another signal."""
        self._signal_until_exit(
            signal.SIGTERM, timeout_seconds, lambda: self._signals != [signal.SIGTERM]
        )

    def _signal_until_exit(
        self, signal_number: int, timeout_seconds: float, should_abort: Callable[[], bool]
    ) -> None:
        """Send `signal_number` repeatedly, because a newly forked worker can miss a signal."""
        deadline = time.monotonic() + timeout_seconds
        while not should_abort() and time.monotonic() < deadline:
            live_processes = [
                worker.process for worker in self._workers.values() if worker.process.is_alive()
            ]
            if not live_processes:
                return
            for process in live_processes:
                assert process.pid
                os.kill(process.pid, signal_number)
            wait([process.sentinel for process in live_processes], _POLL_INTERVAL_SECONDS)

    def _restart_worker(self, index: int, worker: _Worker) -> None:
        if not worker.is_exit_handled:
            worker.is_exit_handled = True
            assert worker.process.pid
            self._on_exit(index, worker.process.pid)
            reason = worker.read_status() or f"exit code {worker.process.exitcode}"
            log.warning("Worker %d has ended (%s); starting another", worker.process.pid, reason)
        if time.monotonic() >= worker.start_time + _RESTART_DELAY_SECONDS:
            worker.status_reader.close()
            self._fork_worker(index)

    def _fork_worker(self, index: int) -> None:
        status_reader, status_writer = _FORK_CONTEXT.Pipe(duplex=False)
        with status_writer:
            context = WorkerContext(
                index, next(self._serial_numbers), lambda: status_writer.send_bytes(b"")
            )
            process = _FORK_CONTEXT.Process(target=self._run_worker, args=(context, status_writer))
            process.start()
        self._workers[index] = _Worker(process, status_reader, time.monotonic())

    def _run_worker(self, context: WorkerContext, status_writer: Connection) -> None:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.SIG_DFL)
        os.close(self._parent_pipe[1])
        threading.Thread(target=self._exit_with_parent, name="parent-monitor", daemon=True).start()
        try:
            self._target(context)
        except* (StatusError, OSError) as errors:
            status_writer.send_bytes(str(unwrap_exception_group(errors)).encode(errors="replace"))
        except* Exception as errors:
            sys.excepthook(type(errors), errors, errors.__traceback__)
        else:
            return
        sys.exit(1)

    def _exit_with_parent(self) -> None:
        os.read(self._parent_pipe[0], 1)
        os._exit(1)
