"""Repeat a background task, and keep repeating it after a failure."""

import logging
from collections.abc import Awaitable, Callable

import trio

logger = logging.getLogger(__name__)


async def run_periodically(
    description: str, task: Callable[[], Awaitable[None]], interval_seconds: float
) -> None:
    """Run `task` now and `interval_seconds` after each run, until cancelled.

    The first of consecutive failures is logged, with `description` as the subject.
    """
    is_failing = False
    while True:
        try:
            await task()
        except Exception as error:
            if not is_failing:
                logger.warning("%s failed, and will be retried: %s", description, error)
            is_failing = True
        else:
            is_failing = False
        await trio.sleep(interval_seconds)
