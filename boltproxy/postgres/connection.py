"""Run statements on one PostgreSQL connection, in as few round trips as possible.

Only one task may use a connection at a time. Outside a transaction block, the statements of one
round trip are atomic. Cancelling the task cancels the statement in PostgreSQL, which aborts an open
transaction like any other error.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
import trio
from trio.lowlevel import checkpoint_if_cancelled

from boltproxy.errors import CypherArgumentError
from boltproxy.postgres import wal
from boltproxy.postgres.connect import open_connection
from boltproxy.postgres.errors import (
    CommitOutcomeUnknownError,
    ConnectionLostError,
    PostgresError,
    PostgresNotice,
    WalPositionUnavailableError,
)
from boltproxy.postgres.pooler import PoolerPipeline
from boltproxy.postgres.quoting import NulCharacterError
from boltproxy.postgres.result_set import ResultSet, SqlParameter, SqlStatement
from boltproxy.postgres.stream import ResultStream
from boltproxy.postgres.wire import (
    CLEANUP_TIMEOUT_SECONDS,
    COLLECT_RESULT,
    DISCARD_RESULT,
    STREAM_RESULT,
    LibpqPipeline,
    PipelineRequest,
)

__all__ = [
    "Connection",
    "ConnectionLostError",
    "PostgresError",
    "PostgresNotice",
    "ResultSet",
    "ResultStream",
    "SqlParameter",
    "SqlStatement",
]

_MIN_CHUNK_BYTES = 2**13  # a smaller chunk does not justify a round trip
_WAL_UNAVAILABLE_SQLSTATES = ("42501", "0A000", "55000")  # denied, unsupported, not configured


class Connection:
    """An asynchronous, pipelined PostgreSQL connection."""

    def __init__(self, connection: psycopg.Connection, pooled_options: str | None) -> None:
        self.user = connection.info.user
        self.database = connection.info.dbname
        self.notices: list[PostgresNotice] = []  # the consumer must clear this list in place
        self.local_state: dict[Any, Any] = {}  # state scoped to this connection
        self.on_statement: Callable[[str], None] | None = None
        self.wal_progress = wal.WalProgress()  # shared with the pool and updated on each commit
        self.is_pooled = pooled_options is not None
        self.round_trip_count = 0
        self._encrypt_password = connection.pgconn.encrypt_password
        self._wire = (
            LibpqPipeline(connection, self.notices)
            if pooled_options is None
            else PoolerPipeline(connection, self.notices, pooled_options)
        )
        self._deferred: list[PipelineRequest] = []
        self._has_deferred_begin = False
        self._stream: ResultStream | None = None

    @classmethod
    async def open(cls, url: str) -> Connection:
        return cls(*await open_connection(url))

    @property
    def in_transaction(self) -> bool:
        return self._has_deferred_begin or self._wire.in_transaction_block

    @property
    def closed(self) -> bool:
        return self._wire.closed

    def is_alive(self) -> bool:
        """Return whether this idle connection appears to be open, without a round trip."""
        return self._wire.is_alive()

    def close(self) -> None:
        self._wire.close()

    def compute_scram_verifier(self, password: str) -> str:
        """Return the SCRAM verifier of `password`, computed without sending it to PostgreSQL."""
        return self._encrypt_password(password.encode(), b"", b"scram-sha-256").decode()

    def defer(self, sql: str, parameters: Sequence[SqlParameter] = ()) -> None:
        """Queue `sql` for the next round trip, which raises any error from it."""
        self._deferred.append(_encode_request(sql, parameters, DISCARD_RESULT))
        if sql[:5].upper() == "BEGIN":
            self._has_deferred_begin = True

    @contextmanager
    def use_savepoint(self, name: str) -> Iterator[None]:
        """Keep an error in the `with` block from aborting the open transaction block, if any.

        The statements for the savepoint `name` are deferred, so they add no round trip.
        """
        if not self.in_transaction:
            yield
            return
        self.defer(f"SAVEPOINT {name}")
        try:
            yield
        except BaseException:
            self.defer(f"ROLLBACK TO {name}")
            raise
        finally:
            self.defer(f"RELEASE {name}")

    async def execute(self, sql: str, parameters: Sequence[SqlParameter] = ()) -> ResultSet:
        await self._send_requests([_encode_request(sql, parameters, COLLECT_RESULT)])
        return (await self._wire.receive())[0]

    async def execute_pipeline(self, statements: Iterable[SqlStatement]) -> list[ResultSet]:
        """Run `statements` in one round trip. The first failure skips the remaining ones."""
        requests = [
            _encode_request(sql, parameters, COLLECT_RESULT) for sql, parameters in statements
        ]
        if not requests and not self._deferred:
            return []
        await self._send_requests(requests)
        return await self._wire.receive()

    async def commit(self, preceding_statements: Iterable[SqlStatement] = ()) -> None:
        """Run `preceding_statements`, commit, and read the bookmark's WAL position.

        All of this takes one round trip.
        """
        statements = (*preceding_statements, SqlStatement("COMMIT"))
        try:
            results = await self.execute_pipeline(
                statements
                if self.wal_progress.is_unavailable
                else (*statements, wal.WRITE_POSITION_QUERY)
            )
        except PostgresError as error:
            if isinstance(error, ConnectionLostError) or error.completed_result_count == len(
                statements
            ):
                raise CommitOutcomeUnknownError(error) from error
            raise
        if not self.wal_progress.is_unavailable:
            self.wal_progress.record_write_position(results[-1])

    async def fetch_primary_state(self) -> ResultSet:
        try:
            return await self.execute(*wal.PRIMARY_STATE_QUERY)
        except PostgresError as error:
            if error.sqlstate in _WAL_UNAVAILABLE_SQLSTATES:
                raise WalPositionUnavailableError(error) from error
            raise

    async def execute_in_chunks(
        self, statements: Iterable[SqlStatement], callbacks: list[Callable[[], None]]
    ) -> list[ResultSet]:
        """Run `statements`, which are expensive to generate, inside a transaction block.

        They are split into round trips by size. While PostgreSQL executes one chunk, the
        `callbacks` queued so far are run and the next chunk is generated.
        """
        results: list[ResultSet] = []
        chunks = _split_into_chunks(statements)
        requests = next(chunks, None)
        while requests:
            await self._send_requests(requests)
            try:
                while callbacks:
                    callbacks.pop(0)()
                requests = next(chunks, None)
            finally:
                results += await self._wire.receive()
        return results

    async def stream(self, sql: str, parameters: Sequence[SqlParameter] = ()) -> ResultStream:
        """Start a query and wait for its first batch."""
        await self._send_requests([_encode_request(sql, parameters, STREAM_RESULT)])
        wire = self._wire
        stream = ResultStream(wire, await wire.receive(), wire.in_transaction_block)
        if wire.is_busy:
            self._stream = stream
        return stream

    async def execute_script(self, sql: str) -> None:
        """Run the semicolon-separated statements in `sql`. Cancellation closes the connection."""
        _encode_request(sql, (), DISCARD_RESULT)
        await self.execute_pipeline(())
        await self._drain_open_stream()
        if self.on_statement:
            self.on_statement(sql)
        await self._wire.execute_script(sql)

    async def reset(self) -> None:
        """Abort any open stream and transaction, or close the connection if that fails.

        This is shielded from cancellation.
        """
        self._deferred.clear()
        self._has_deferred_begin = False
        if stream := self._stream:
            self._stream = None
            await stream.abort()
        if self._wire.in_transaction_block:
            with trio.move_on_after(CLEANUP_TIMEOUT_SECONDS, shield=True):
                try:
                    await self.execute("ROLLBACK")
                except PostgresError:
                    self.close()
        if self._wire.in_transaction_block or self._wire.is_busy:
            self.close()
        self.notices.clear()
        if self.is_pooled:  # the pooler connection may outlive the server
            self.local_state.clear()

    async def _drain_open_stream(self) -> None:
        await checkpoint_if_cancelled()
        if stream := self._stream:
            self._stream = None
            await stream.spill_to_disk()
        self._wire.check_open()

    async def _send_requests(self, requests: list[PipelineRequest]) -> None:
        await self._drain_open_stream()
        if self._deferred:
            requests, self._deferred = self._deferred + requests, []
            if self._has_deferred_begin:
                self._has_deferred_begin, self._wire.in_transaction_block = False, True
        if self.on_statement:
            for sql, _, _ in requests:
                self.on_statement(sql)
        self.round_trip_count += 1
        self._wire.send(requests)


def _split_into_chunks(statements: Iterable[SqlStatement]) -> Iterator[list[PipelineRequest]]:
    requests, byte_count = [], 0
    for sql, parameters in statements:
        requests.append(request := _encode_request(sql, parameters, COLLECT_RESULT))
        byte_count += sum(map(len, filter(None, request[1])))
        if byte_count >= _MIN_CHUNK_BYTES:
            yield requests
            requests, byte_count = [], 0
    if requests:
        yield requests


def _encode_request(
    sql: str, parameters: Sequence[SqlParameter], result_mode: int
) -> PipelineRequest:
    """Encode a statement, rejecting text that libpq would corrupt before anything is sent."""
    values: list[bytes | None] = []
    try:
        if not sql.isascii():
            sql.encode()
        for value in parameters:
            text = value if value is None or isinstance(value, bytes) else str(value).encode()
            if text and 0 in text:
                raise NulCharacterError
            values.append(text)
    except UnicodeEncodeError as error:
        raise CypherArgumentError(
            "PostgreSQL does not accept text with the lone surrogate "
            f"U+{ord(error.object[error.start]):04X}. Remove it from the query or parameter."
        ) from None
    if "\0" in sql:
        raise NulCharacterError
    return sql, values, result_mode
