import threading
import time

import pytest
import trio

from boltproxy.concurrency import watchdog
from boltproxy.concurrency.cancellation import run_kernel


@pytest.mark.parametrize("run", [run_kernel, watchdog.run_repeatable_kernel])
async def test_cancelled_kernel_finishes_its_chunk_and_stops(run):
    watchdog.start_watchdog()
    in_chunk, may_continue, ended = threading.Event(), threading.Event(), threading.Event()
    finished_chunks = []

    def kernel(token):
        while threading.current_thread() is threading.main_thread():
            pass
        try:
            for chunk in range(3):
                token.check()
                in_chunk.set()
                while not may_continue.is_set():
                    time.sleep(0.001)
                finished_chunks.append(chunk)
        finally:
            ended.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run, kernel)
        assert await trio.to_thread.run_sync(in_chunk.wait, 30)
        nursery.cancel_scope.cancel()
    await trio.sleep(0.1)  # the watchdog would interrupt an expression meanwhile
    may_continue.set()
    assert await trio.to_thread.run_sync(ended.wait, 30)
    assert finished_chunks == [0]


async def test_kernel_returns_result_from_another_thread():
    assert await run_kernel(lambda _: threading.get_ident()) != threading.get_ident()


async def test_short_repeatable_kernel_needs_no_thread():
    assert await watchdog.run_repeatable_kernel(lambda _: threading.get_ident()) == (
        threading.get_ident()
    )
