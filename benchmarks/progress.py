"""Progress messages on standard error, prefixed with the elapsed time."""

import sys
import time

_START_TIME = time.monotonic()


def log_progress(text):
    minutes, seconds = divmod(int(time.monotonic() - _START_TIME), 60)
    print(f"{minutes}:{seconds:02} {text}", file=sys.stderr, flush=True)
