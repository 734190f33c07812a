"""Receive signals without running Python code in the signal handler.

Python runs a handler at an arbitrary point in the main thread. If the watchdog is interrupting an
expression at that point, its asynchronous exception is raised in the handler, and trio's receiver
loses the signal. A handler written in C cannot receive that exception.
"""

import math
import signal
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import trio


@contextmanager
def open_signal_receiver(*signal_numbers: signal.Signals) -> Iterator[AsyncIterator[int]]:
    """Like `trio.open_signal_receiver`, but discard unread signals on exit."""
    pending_signals: SimpleQueue[int] = SimpleQueue()
    sender, receiver = trio.open_memory_channel[int](math.inf)
    token = trio.lowlevel.current_trio_token()

    def forward_signals() -> None:
        while signal_number := pending_signals.get():
            token.run_sync_soon(sender.send_nowait, signal_number)

    # A handler also receives a frame, which `put` accepts as its ignored `block` argument.
    previous_handlers = {
        signal_number: signal.signal(signal_number, pending_signals.put)  # type: ignore[arg-type]
        for signal_number in signal_numbers
    }
    forwarder = threading.Thread(target=forward_signals, name="signals")
    forwarder.start()
    try:
        yield receiver
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        pending_signals.put(0)
        forwarder.join()
