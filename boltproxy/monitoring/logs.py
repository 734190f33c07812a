"""Format each log record as one line of text or JSON, with its `extra` as named fields.

The message of an unexpected exception may contain sensitive data, such as a query parameter, so
only its type and traceback are logged.
"""

import json
import logging
import sys
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from types import TracebackType

from boltproxy.errors import StatusError

_STANDARD_ATTRIBUTES = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}

logger = logging.getLogger(__name__)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={json.dumps(value)}" for name, value in _extract_fields(record).items())
        return " ".join(
            (
                _format_time(record),
                record.levelname,
                _escape_unprintable(_format_message(record)),
                *fields,
            )
        )


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        base_fields = {
            "time": _format_time(record),
            "level": record.levelname,
            "message": _format_message(record),
        }
        return json.dumps(
            base_fields | {"logger": record.name, "pid": record.process} | _extract_fields(record)
        )


FORMATTERS = {"text": TextFormatter, "json": JsonFormatter}


def configure_logging(level: str, log_format: str) -> None:
    """Send log records, warnings and uncaught exceptions to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(FORMATTERS[log_format]())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("boltproxy").setLevel(level.upper())
    logging.captureWarnings(True)
    sys.excepthook = _log_crash


def _log_crash(_error_type: object, error: BaseException, _traceback: TracebackType | None) -> None:
    logger.critical("Stopped by an unexpected error", exc_info=error)


def _format_time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _format_message(record: logging.LogRecord) -> str:
    if not record.args or not isinstance(record.args, tuple):
        return record.getMessage()
    return str(record.msg) % tuple(map(_redact_exception, record.args))


def _redact_exception(argument: object) -> object:
    is_unexpected = isinstance(argument, Exception) and not isinstance(argument, StatusError)
    return type(argument).__name__ if is_unexpected else argument


def _escape_unprintable(text: str) -> str:
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in text
    )


def _extract_fields(record: logging.LogRecord) -> dict[str, object]:
    fields: dict[str, object] = {
        name: value if isinstance(value, int | float | None) else str(value)
        for name, value in vars(record).items()
        if name not in _STANDARD_ATTRIBUTES
    }
    if record.exc_info and (error := record.exc_info[1]):
        fields["error"] = "\n".join(_format_tracebacks(error, set()))
    return fields


def _format_tracebacks(error: BaseException | None, visited_ids: set[int]) -> Iterator[str]:
    if error is None or id(error) in visited_ids:
        return
    visited_ids.add(id(error))
    yield f"Traceback of {type(error).__name__}:"
    for frame in traceback.extract_tb(error.__traceback__, limit=-40):
        yield f"  {frame.filename}:{frame.lineno} in {frame.name}"
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for related in (*members, error.__cause__ or error.__context__):
        yield from _format_tracebacks(related, visited_ids)
