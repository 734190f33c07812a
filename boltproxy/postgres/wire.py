"""Non-blocking round trips in libpq's pipeline mode, one at a time.

A round trip is a sequence of statements and one Sync. `send` queues it and `receive` reads its
results. If `receive` raises for any reason, the connection either has no pending results or is
closed, so a cancelled task cannot affect the next user.
"""

import select
from collections import OrderedDict, deque
from collections.abc import Sequence
from itertools import count

import psycopg
import trio
from psycopg.pq import ConnStatus, ExecStatus, PollingStatus, TransactionStatus
from psycopg.pq.abc import PGresult
from trio.lowlevel import wait_readable, wait_writable

from boltproxy.postgres.errors import (
    ConnectionLostError,
    PostgresError,
    PostgresNotice,
    build_error,
)
from boltproxy.postgres.result_set import ResultSet

BATCH_ROWS = 1000
MAX_PREPARED_STATEMENTS = 256
CLEANUP_TIMEOUT_SECONDS = 3.0
_CANCEL_RETRY_SECONDS = 0.1

# Plain integers: an enum member costs an attribute lookup on every result.
_SYNC = int(ExecStatus.PIPELINE_SYNC)
_CHUNK = int(ExecStatus.TUPLES_CHUNK)
_FAILED = int(ExecStatus.FATAL_ERROR)
_SKIPPED = int(ExecStatus.PIPELINE_ABORTED)
_IDLE = int(TransactionStatus.IDLE)

# Result modes. The pending entry of a Parse message is its SQL instead.
DISCARD_RESULT, COLLECT_RESULT, STREAM_RESULT = range(3)

PipelineRequest = tuple[str, list[bytes | None], int]


class LibpqPipeline:
    def __init__(self, connection: psycopg.Connection, notices: list[PostgresNotice]) -> None:
        self._connection = connection
        self._pgconn = pgconn = connection.pgconn
        self._socket = pgconn.socket
        self._input_poller = select.poll()
        self._input_poller.register(self._socket, select.POLLIN)
        self._prepared: OrderedDict[str, bytes] = OrderedDict()
        self._statement_ids = count()
        self._pending: deque[int | str] = deque()
        self._has_unsent_data = False
        self._error: PostgresError | None = None
        self.is_busy = False  # a round trip is in progress
        self.closed = False
        self.in_transaction_block = False  # as of the end of the last round trip
        pgconn.notice_handler = lambda result: notices.append(PostgresNotice.from_result(result))
        pgconn.nonblocking = 1
        pgconn.enter_pipeline_mode()

    def is_alive(self) -> bool:
        """Return whether this idle connection is open.

        A server sends unsolicited data only to close.
        """
        return not self.closed and not self._input_poller.poll(0)

    def check_open(self) -> None:
        if self.closed:
            raise ConnectionLostError("The connection to PostgreSQL is closed")

    def close(self) -> None:
        self.closed = True
        self.is_busy = self.in_transaction_block = False
        self._connection.close()

    def send(self, requests: Sequence[PipelineRequest]) -> None:
        pgconn = self._pgconn
        try:
            self._enqueue_requests(requests)
            pgconn.pipeline_sync()
            if self._pending[0] == STREAM_RESULT:
                pgconn.set_chunked_rows_mode(BATCH_ROWS)
            self._has_unsent_data = bool(pgconn.flush())
        except psycopg.OperationalError as error:
            raise self._handle_connection_loss(error) from None
        self.is_busy = True

    async def receive(self) -> list[ResultSet]:
        """Return the collected results up to the end of the round trip or a stream's next full
        batch.
        """
        self.check_open()
        results: list[ResultSet] = []
        try:
            await self._read_results(results)
        except psycopg.OperationalError as error:
            raise self._handle_connection_loss(error) from None
        except BaseException:
            await self.interrupt()
            raise
        if failure := self._error:
            self._error, failure.completed_result_count = None, len(results)
            raise failure
        return results

    async def interrupt(self) -> None:
        """Cancel the running statement and drain its results; on failure, close the connection."""
        try:
            with trio.move_on_after(CLEANUP_TIMEOUT_SECONDS, shield=True):
                # The server ignores a cancel request that arrives before the statement, so retry
                # it.
                while self.is_busy:
                    await self._send_cancel_request()
                    with trio.move_on_after(_CANCEL_RETRY_SECONDS):
                        while self.is_busy:
                            await self._read_results([])
        except psycopg.OperationalError:
            self.close()
        finally:
            self._error = None
            if self.is_busy:
                self.close()

    async def execute_script(self, sql: str) -> None:
        """Run the statements in `sql` as one simple query, outside pipeline mode."""
        pgconn = self._pgconn
        try:
            pgconn.exit_pipeline_mode()
            pgconn.send_query(sql.encode())
            self._has_unsent_data = True
            while True:
                while pgconn.is_busy():
                    await self._flush_and_receive()
                if (result := pgconn.get_result()) is None:
                    break
                if result.status == _FAILED:
                    self._record_failure(result)
            pgconn.enter_pipeline_mode()
        except psycopg.OperationalError as error:
            raise self._handle_connection_loss(error) from None
        except BaseException:
            with trio.move_on_after(CLEANUP_TIMEOUT_SECONDS, shield=True):
                await self._send_cancel_request()
            self.close()
            raise
        self.in_transaction_block = pgconn.transaction_status != _IDLE
        await self.receive()

    def _enqueue_requests(self, requests: Sequence[PipelineRequest]) -> None:
        pgconn, prepared, pending = self._pgconn, self._prepared, self._pending
        # Send evictions first, so that a failed statement cannot make the server skip them.
        while len(prepared) > MAX_PREPARED_STATEMENTS:
            pgconn.send_close_prepared(prepared.popitem(last=False)[1])
            pending.append(DISCARD_RESULT)
        for sql, parameters, result_mode in requests:
            if name := prepared.get(sql):
                prepared.move_to_end(sql)
            else:
                name = prepared[sql] = b"s%d" % next(self._statement_ids)
                pgconn.send_prepare(name, sql.encode())
                pending.append(sql)
            pgconn.send_query_prepared(name, parameters)
            pending.append(result_mode)

    async def _read_results(self, results: list[ResultSet]) -> None:
        pgconn, pending = self._pgconn, self._pending
        while self.is_busy:
            while pgconn.is_busy():
                await self._flush_and_receive()
            result = pgconn.get_result()
            if result is None:  # the end of one message's results
                if pending:
                    pending.popleft()
                elif pgconn.status != ConnStatus.OK:  # otherwise the implicit commit has failed
                    raise psycopg.OperationalError(pgconn.get_error_message())
                if pending and pending[0] == STREAM_RESULT and self._error is None:
                    pgconn.set_chunked_rows_mode(BATCH_ROWS)
                continue
            status = result.status
            if status == _SYNC:
                self.is_busy = False
                self.in_transaction_block = pgconn.transaction_status != _IDLE
            elif status == _CHUNK:
                results.append(ResultSet.from_result(result))
                if result.ntuples == BATCH_ROWS:
                    return
            elif status in (_FAILED, _SKIPPED):
                if status == _FAILED:
                    self._record_failure(result)
                if pending and isinstance(sql := pending[0], str):
                    del self._prepared[sql]
            elif pending[0] == COLLECT_RESULT:
                results.append(ResultSet.from_result(result))

    async def _flush_and_receive(self) -> None:
        """Flush pending output, then wait for input."""
        pgconn = self._pgconn
        while self._has_unsent_data:
            self._has_unsent_data = bool(pgconn.flush())
            if self._has_unsent_data:
                await self._wait_readable_or_writable()
                pgconn.consume_input()  # or both sides could block on a full buffer
                if not pgconn.is_busy():
                    return
        await wait_readable(self._socket)
        pgconn.consume_input()

    async def _wait_readable_or_writable(self) -> None:
        async def wait_for_input() -> None:
            await wait_readable(self._socket)
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(wait_for_input)
            await wait_writable(self._socket)
            nursery.cancel_scope.cancel()

    async def _send_cancel_request(self) -> None:
        """Send a cancel request and wait until the server accepts it.

        The wait ensures that it cannot cancel a later statement.
        """
        try:
            request = self._pgconn.cancel_conn()
            request.start()
            state = int(PollingStatus.WRITING)
            while state in (PollingStatus.READING, PollingStatus.WRITING):
                wait = wait_readable if state == PollingStatus.READING else wait_writable
                await wait(request.socket)
                state = request.poll()
        except psycopg.OperationalError:
            state = PollingStatus.FAILED
        if state != PollingStatus.OK:
            self.close()

    def _record_failure(self, result: PGresult) -> None:
        error = build_error(result)
        if isinstance(error, ConnectionLostError):
            self.close()
            self._error = None
            raise error
        self._error = self._error or error

    def _handle_connection_loss(self, error: psycopg.OperationalError) -> ConnectionLostError:
        self.close()
        return ConnectionLostError(f"Lost the connection to PostgreSQL: {error}".partition("\n")[0])
