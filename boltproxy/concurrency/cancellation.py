"""Cooperative cancellation of kernels: long computations that run in a thread.

A kernel checks a token between chunks of work. It stops only at those checks, not at any
instruction as with an asynchronous exception, so it may call native code and modify shared state.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import trio
from trio.lowlevel import Task, current_task

tasks_awaiting_kernels: set[Task] = set()  # the watchdog attributes a kernel's memory to its task


class KernelCancelledError(BaseException):
    """Ends a kernel whose result is no longer needed. `except Exception` must not catch this."""


@dataclass(slots=True)
class CancellationToken:
    """Tells a computation to stop at `deadline`, on the clock of `time.monotonic`."""

    deadline: float = math.inf

    def check(self) -> None:
        """Raise `KernelCancelledError` if the deadline has passed."""
        if self.deadline < time.monotonic():
            raise KernelCancelledError


async def run_kernel[T](kernel: Callable[[CancellationToken], T]) -> T:
    """Run `kernel` once, in its own thread, and return its result.

    A cancelled caller returns immediately, and `kernel` ends at its next check of the token.
    """
    token, task = CancellationToken(), current_task()
    tasks_awaiting_kernels.add(task)
    try:
        # Not the shared limiter: long computations must not block logins or other queries.
        return await trio.to_thread.run_sync(
            kernel, token, abandon_on_cancel=True, limiter=trio.CapacityLimiter(1)
        )
    finally:
        token.deadline = -math.inf
        tasks_awaiting_kernels.discard(task)
