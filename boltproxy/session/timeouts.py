"""The timer that enforces all timeouts of a worker's sessions.

A cancel scope with a deadline per request would cost a fifth of a small query's time. Instead, one
task checks all sessions at a fixed interval, which also covers the limits that have no deadline: a
query's memory usage, and timeout settings that can change while a transaction is open. A session
whose deadline falls between two rounds gets an extra check of its own.
"""

from collections.abc import Callable
from heapq import heappop, heappush

import trio

CHECK_INTERVAL_SECONDS = 0.05

type TimeoutCheck = Callable[[], None]


class TimeoutTimer:
    def __init__(self) -> None:
        self.checks: set[TimeoutCheck] = set()
        self._next_round_time = 0.0
        self._extra_checks: list[tuple[float, int, TimeoutCheck]] = []  # a heap, by deadline
        self._sleep_scope = trio.CancelScope()

    def schedule_check(self, check: TimeoutCheck, deadline: float) -> None:
        """Call `check` at `deadline`, on trio's clock, if that precedes the next round."""
        if deadline < self._next_round_time:
            heappush(self._extra_checks, (deadline, id(check), check))
            self._sleep_scope.deadline = self._extra_checks[0][0]

    async def run(self) -> None:
        """Call `checks` until cancelled. A check must reschedule its deadline each time."""
        while True:
            self._next_round_time = trio.current_time() + CHECK_INTERVAL_SECONDS
            for check in tuple(self.checks):
                check()
            await trio.lowlevel.checkpoint()  # a long round may leave no time to sleep
            while self._extra_checks or trio.current_time() < self._next_round_time:
                deadline = self._extra_checks[0][0] if self._extra_checks else self._next_round_time
                with trio.move_on_at(deadline) as self._sleep_scope:
                    await trio.sleep_forever()
                while self._extra_checks and self._extra_checks[0][0] <= trio.current_time():
                    heappop(self._extra_checks)[2]()
