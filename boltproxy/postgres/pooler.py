"""Support for a transaction-mode pooler such as PgBouncer.

Each transaction may get any server connection, so no session state persists. Statements are
therefore not prepared, and each transaction first applies the connection's startup settings,
including its role.
"""

import re
from collections.abc import Sequence

import psycopg
from psycopg.pq import TransactionStatus

from boltproxy.errors import StatusError
from boltproxy.postgres.errors import PostgresNotice
from boltproxy.postgres.wire import DISCARD_RESULT, LibpqPipeline, PipelineRequest

_OPTION_TOKEN = re.compile(r"(?:\\.|[^\s\\])+", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_SETTING = re.compile(r"(?:-c|--)?([\w.][\w.-]*)=(.*)", re.DOTALL)
_TRANSACTION_END_STATEMENTS = ("COMMIT", "ROLLBACK")


class PoolerPipeline(LibpqPipeline):
    def __init__(
        self, connection: psycopg.Connection, notices: list[PostgresNotice], options: str
    ) -> None:
        settings = parse_options(options)
        calls = (
            f"set_config(${2 * index + 1}, ${2 * index + 2}, true)"
            for index in range(len(settings))
        )
        parameters: list[bytes | None] = [
            text.encode() for pair in settings.items() for text in pair
        ]
        self._setup_request: PipelineRequest = (
            f"SELECT {', '.join(calls)}",
            parameters,
            DISCARD_RESULT,
        )
        super().__init__(connection, notices)

    def _enqueue_requests(self, requests: Sequence[PipelineRequest]) -> None:
        needs_setup = self._pgconn.transaction_status == TransactionStatus.IDLE
        for request in requests:
            for sql, parameters, result_mode in (
                (self._setup_request, request) if needs_setup else (request,)
            ):
                self._pgconn.send_query_params(sql.encode(), parameters)
                self._pending.append(result_mode)
            needs_setup = request[0] in _TRANSACTION_END_STATEMENTS


def parse_options(options: str) -> dict[str, str]:
    """Parse libpq's `options` into settings, using their transaction-level names."""
    settings = {}
    for token in _OPTION_TOKEN.findall(options):
        if setting := _SETTING.fullmatch(_ESCAPE.sub(r"\1", token)):
            name = setting[1].replace("-", "_").lower()
            settings[name.replace("default_transaction_", "transaction_")] = setting[2]
        elif token != "-c":
            raise StatusError(
                f"Behind a pooler, the URL's options may only be -c NAME=VALUE, got {token!r}"
            )
    return settings
