import ctypes
import errno
import operator
import signal
import sys
import threading
import time
import traceback
import weakref
from contextlib import suppress
from functools import partial

import psutil
import pytest
import trio

from boltproxy.concurrency import watchdog
from boltproxy.concurrency.signals import open_signal_receiver


@pytest.fixture(autouse=True)
def _running_watchdog():
    watchdog.start_watchdog()


def spin_on_main_thread():
    while threading.current_thread() is threading.main_thread():
        pass


async def test_only_interrupted_item_is_recomputed():
    started_items = []

    def compute(item):
        started_items.append(item)
        if item == "long":
            spin_on_main_thread()
        return item

    assert await watchdog.map_computation(compute, ["a", "long", "b"]) == ["a", "long", "b"]
    assert len(started_items) == 4


async def test_error_in_thread_propagates_to_caller():
    with pytest.raises(ZeroDivisionError):
        await watchdog.run_computation(lambda: spin_on_main_thread() or 1 / 0)


async def test_cancelling_ends_the_thread():
    in_thread, ended = threading.Event(), threading.Event()

    def spin_forever():
        spin_on_main_thread()
        try:
            in_thread.set()
            while True:
                pass
        finally:
            ended.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(watchdog.run_computation, spin_forever)
        assert await trio.to_thread.run_sync(in_thread.wait, 30)
        nursery.cancel_scope.cancel()
    assert await trio.to_thread.run_sync(ended.wait, 30)


def spin_for_a_minute():
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        pass


def assert_interrupts():
    with pytest.raises(watchdog.TimeSliceExceededError):
        watchdog.run_with_time_slice(spin_for_a_minute)


def test_truncated_stack_walk_is_retried(monkeypatch):
    truncated, walk_stack = threading.Event(), traceback.walk_stack

    def walk(frame):
        if truncated.is_set():
            return walk_stack(frame)
        truncated.set()
        return [(frame, 0)]

    monkeypatch.setattr(traceback, "walk_stack", walk)
    assert_interrupts()


def test_watchdog_survives_file_descriptor_exhaustion(monkeypatch):
    failed = threading.Event()

    def fail(_):
        failed.set()
        raise OSError(errno.EMFILE, "Too many open files")

    assert_interrupts()
    monkeypatch.setattr(psutil.Process, "memory_info", fail)
    assert failed.wait(30)
    assert_interrupts()


async def test_signal_is_delivered_despite_interrupt():
    def send_signal_and_interrupt():
        # A single C call, so both are pending at Python's next check.
        list(map(operator.call, (send_signal, interrupt)))
        spin_for_a_minute()

    thread_id = ctypes.c_ulong(threading.get_ident())
    send_signal = partial(ctypes.CDLL(None).pthread_kill, thread_id, signal.SIGUSR1)
    interrupt = partial(
        ctypes.pythonapi.PyThreadState_SetAsyncExc,
        thread_id,
        ctypes.py_object(watchdog.TimeSliceExceededError),
    )
    with open_signal_receiver(signal.SIGUSR1) as signals, trio.fail_after(30):
        with pytest.raises(watchdog.TimeSliceExceededError):
            send_signal_and_interrupt()
        assert await anext(signals) == signal.SIGUSR1


def test_interrupt_discarded_in_weakref_callback_is_repeated(monkeypatch):
    watchdog.start_watchdog()
    monkeypatch.setattr(
        sys, "unraisablehook", partial(watchdog._reschedule_interrupt, sys.unraisablehook)
    )

    def spin_forever(*_):
        while True:
            pass

    def compute():
        referent = set()
        weak_reference = weakref.ref(referent, spin_forever)
        del referent
        spin_forever(weak_reference)

    with pytest.raises(watchdog.TimeSliceExceededError):
        watchdog.run_with_time_slice(compute)


def test_interrupt_at_end_of_computation_leaves_lock_released(monkeypatch):
    stack_read, walk_stack = threading.Event(), traceback.walk_stack
    lock = threading.Lock()

    def walk(frame):
        stack = list(walk_stack(frame))
        stack_read.set()
        time.sleep(0.05)  # the computation finishes meanwhile
        return stack

    def compute():
        while not stack_read.is_set():
            pass

    with monkeypatch.context() as patched:
        patched.setattr(watchdog, "_interrupt_lock", lock)
        patched.setattr(traceback, "walk_stack", walk)
        with suppress(watchdog.TimeSliceExceededError):
            watchdog.run_with_time_slice(compute)
    was_free = lock.acquire(timeout=10)
    lock.release()
    assert was_free
    assert_interrupts()
