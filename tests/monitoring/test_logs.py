import json
import logging
import sys

import pytest

from boltproxy.errors import StatusError
from boltproxy.monitoring.logs import FORMATTERS

SECRET = "hunter2"


def format_log_line(log_format, message, *arguments, error=None, **fields):
    record = logging.getLogger("test").makeRecord(
        "test", logging.WARNING, "", 0, message, arguments, error, extra=fields
    )
    return FORMATTERS[log_format]().format(record)


@pytest.mark.parametrize("log_format", FORMATTERS)
@pytest.mark.parametrize(
    "character",
    ["\n", "\r", "\x1b", "\x7f", "\x85", "\u2028", "\u202e", "\0", "\ud800"],
    ids=ascii,
)
def test_escapes_injected_line_breaks(log_format, character):
    injected_text = f"a{character}2027-01-01 INFO Serving"
    assert format_log_line(
        log_format, "Upkeep of %s", injected_text, user=injected_text
    ).isprintable()


def test_escapes_injected_fields():
    assert format_log_line("text", "Slow", user='a" ms=1', ms=2).endswith(
        r' WARNING Slow user="a\" ms=1" ms=2'
    )


def test_json_keeps_the_types_of_fields():
    entry = json.loads(format_log_line("json", "%d%% slow", 5, ms=2, code=None, user="né\n"))
    assert entry.keys() == {"time", "level", "message", "logger", "pid", "ms", "code", "user"}
    assert [entry[key] for key in ("message", "ms", "code", "user")] == ["5% slow", 2, None, "né\n"]


@pytest.mark.parametrize("log_format", FORMATTERS)
def test_an_unexpected_error_shows_its_stack_but_not_its_message(log_format):
    try:
        try:
            int(SECRET)
        except ValueError as cause:
            raise ExceptionGroup(SECRET, [KeyError(SECRET)]) from cause
    except ExceptionGroup:
        log_line = format_log_line(
            log_format, "%s, %s", OSError(SECRET), StatusError("ours"), error=sys.exc_info()
        )
    assert SECRET not in log_line
    for part in ("OSError, ours", "ValueError", "KeyError", "test_logs.py"):
        assert part in log_line
