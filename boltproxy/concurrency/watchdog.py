"""Keep a computation that never yields from blocking the server, and make it cancellable.

An expression modifies nothing outside its own row, so it can be abandoned at any instruction. It
starts on the event loop, where nearly all finish within microseconds. A watchdog thread raises
`TimeSliceExceededError` asynchronously in one that does not, and it restarts in its own thread.
That thread shares the interpreter with the loop, and is interrupted in the same way if its query is
cancelled.

The watchdog also samples the process's memory and attributes any increase to the running cache
build or query. It cannot interrupt a single C call: `values.size_limits` bounds those in
expressions, and kernels use `concurrency.cancellation`.

A computation never awaits, so neither another task nor trio's scheduler runs inside it. A signal
handler can: see `concurrency.signals`.
"""

import ctypes
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import psutil
from trio.lowlevel import current_task

from boltproxy.concurrency.cancellation import CancellationToken, run_kernel, tasks_awaiting_kernels
from boltproxy.values import Value
from boltproxy.values.size_limits import is_expensive_to_traverse

_TICK_SECONDS = 0.02
_TIME_SLICE_SECONDS = 0.01
# The loop waits this long for a busy thread after each system call. The 5 ms default adds up.
_SWITCH_INTERVAL_SECONDS = 0.0002
# Interrupting an import or a finalizer could leave permanently inconsistent state.
_UNINTERRUPTIBLE = ("_find_and_load", "__del__", "finalizer")


class TimeSliceExceededError(BaseException):
    """The computation was interrupted. `except Exception` must not catch this."""


class MemoryUsage:
    """The increase in process memory attributed to the calling task, until `close`.

    A cache build passes the cache's budget as `exclusive_bytes`. Up to that size, an increase while
    the build runs is attributed to no query, not even to the one that started the build.
    """

    __slots__ = ("_min_rss", "_task", "exclusive_bytes", "size_bytes")

    def __init__(self, exclusive_bytes: int = 0) -> None:
        self.exclusive_bytes = exclusive_bytes
        self.size_bytes = 0
        self._min_rss = sys.maxsize  # lowest resident set size since creation
        self._task = current_task()
        _memory_usages.add(self)

    def close(self) -> None:
        _memory_usages.discard(self)

    def is_running(self) -> bool:
        return self._task in tasks_awaiting_kernels or self._task.coro.cr_running

    def record_sample(self, previous_rss: int, current_rss: int, charged_bytes: int) -> None:
        self._min_rss = min(self._min_rss, previous_rss, current_rss)
        self.size_bytes = min(self.size_bytes + charged_bytes, current_rss - self._min_rss)


_tokens: dict[int, CancellationToken] = {}  # of the interruptible computations, by thread id
_interrupt_lock = threading.Lock()  # while held, no thread leaves its computation
_memory_usages: set[MemoryUsage] = set()


@cache
def start_watchdog() -> None:
    """Start the process's watchdog thread. Without it no computation is interrupted."""
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    sys.unraisablehook = partial(_reschedule_interrupt, sys.unraisablehook)
    threading.Thread(target=_run_watchdog, name="watchdog", daemon=True).start()


def run_with_time_slice[T](computation: Callable[[], T]) -> T:
    """Run `computation`, which must be safe to abandon, for at most one time slice.

    On `TimeSliceExceededError` the caller should use `run_in_thread`.
    """
    return _run_until_deadline(
        computation, CancellationToken(time.monotonic() + _TIME_SLICE_SECONDS)
    )


async def run_in_thread[T](computation: Callable[[], T]) -> T:
    """Run `computation` in a thread without a time limit.

    Cancellation can interrupt it anywhere.
    """
    return await run_kernel(partial(_run_until_deadline, computation))


async def run_repeatable_kernel[T](kernel: Callable[[CancellationToken], T]) -> T:
    """Run `kernel` on the event loop, or restart it with `run_kernel` after one time slice.

    This saves a thread for a kernel that is usually short, and is safe to abandon and to repeat.
    """
    with suppress(TimeSliceExceededError):
        return run_with_time_slice(partial(kernel, CancellationToken()))
    return await run_kernel(kernel)


async def run_computation[T](computation: Callable[[], T]) -> T:
    """Run `computation` on the event loop, or in a thread if it exceeds its time slice.

    It must be safe to abandon and to repeat.
    """
    with suppress(TimeSliceExceededError):
        return run_with_time_slice(computation)
    return await run_in_thread(computation)


async def map_computation[S, T](computation: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """Apply `computation` to `items` as `run_computation` does.

    Only the interrupted item is computed twice.
    """
    results: list[T] = []
    await run_computation(lambda: results.extend(map(computation, items[len(results) :])))
    return results


async def run_computation_once[T](computation: Callable[[], T], inputs: Collection[Value]) -> T:
    """Run `computation` exactly once: in a thread if `inputs` are large, otherwise inline."""
    return await run_in_thread(computation) if is_expensive_to_traverse(inputs) else computation()


def _run_until_deadline[T](computation: Callable[[], T], token: CancellationToken) -> T:
    thread = threading.get_ident()
    if thread in _tokens:
        return computation()
    try:
        _tokens[thread] = token
        return computation()
    finally:
        _tokens.pop(thread, None)
        # Wait without acquiring: an interrupt on entry to `with` would leave the lock held forever.
        while _interrupt_lock.locked():
            time.sleep(0)


def _run_watchdog() -> None:
    process = psutil.Process()
    current_rss, unattributed_bytes = process.memory_info().rss, 0
    while True:
        time.sleep(_TICK_SECONDS)
        usages = tuple(_memory_usages)
        running = set(filter(MemoryUsage.is_running, usages))
        charged = {
            usage for usage in running if usage.size_bytes < usage.exclusive_bytes
        } or running
        _interrupt_overdue_threads()
        previous_rss = current_rss
        with suppress(OSError):  # no file descriptors left; the watchdog must continue
            current_rss = process.memory_info().rss
        unattributed_bytes = max(0, unattributed_bytes + current_rss - previous_rss)
        for usage in usages:
            usage.record_sample(
                previous_rss, current_rss, unattributed_bytes if usage in charged else 0
            )
        if running or not usages:
            unattributed_bytes = 0


def _interrupt_overdue_threads() -> None:
    with _interrupt_lock:
        for thread, token in _tokens.copy().items():
            if token.deadline >= time.monotonic():
                continue
            stack = traceback.walk_stack(sys._current_frames()[thread])
            functions = {frame.f_code.co_name for frame, _ in stack}
            # The stack walk ends early if a generator yields meanwhile. The next tick retries.
            if _run_until_deadline.__name__ in functions and functions.isdisjoint(_UNINTERRUPTIBLE):
                _tokens.pop(thread, None)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(TimeSliceExceededError)
                )


def _reschedule_interrupt(previous_hook: Callable[[Any], object], unraisable: Any) -> None:
    """Interrupt again if Python discarded the exception in a garbage collector callback."""
    if unraisable.exc_type is TimeSliceExceededError:
        _tokens[threading.get_ident()] = CancellationToken(-math.inf)
    else:
        previous_hook(unraisable)
