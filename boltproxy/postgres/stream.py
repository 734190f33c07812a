"""Read a query result in batches.

Rows stay in the socket until they are requested, which applies backpressure to the server. libpq
supports only one result in flight, so the remaining rows are spilled to disk when another statement
needs the connection.
"""

import marshal
import tempfile
from collections import deque

from boltproxy.errors import StatusError
from boltproxy.postgres.result_set import ResultSet
from boltproxy.postgres.wire import LibpqPipeline
from boltproxy.status import Status

MAX_SPOOL_BYTES = 2**31


class BatchSpool:
    """Batches in an anonymous temporary file. All writes must precede all reads."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (the stream closes it)
        self._extents: deque[tuple[int, int]] = deque()

    def __bool__(self) -> bool:
        return bool(self._extents)

    def push(self, batch: ResultSet) -> None:
        data, offset = marshal.dumps((batch.columns, len(batch))), self._file.tell()
        if offset + len(data) > MAX_SPOOL_BYTES:
            raise OSError(f"its size exceeds {MAX_SPOOL_BYTES:,} bytes")
        self._file.write(data)
        self._file.flush()
        self._extents.append((offset, len(data)))

    def pop(self) -> ResultSet:
        offset, size = self._extents.popleft()
        self._file.seek(offset)
        batch = ResultSet(*marshal.loads(self._file.read(size)))
        if not self._extents:
            self.close()
        return batch

    def close(self) -> None:
        self._extents.clear()
        self._file.close()


class ResultStream:
    __slots__ = ("_batches", "_error", "_in_transaction_block", "_spool", "_wire")

    def __init__(
        self, wire: LibpqPipeline, batches: list[ResultSet], in_transaction_block: bool
    ) -> None:
        self._wire = wire if wire.is_busy else None  # None once the connection is released
        self._batches = batches
        self._in_transaction_block = in_transaction_block
        self._spool: BatchSpool | None = None
        self._error: StatusError | None = None

    @property
    def is_finished(self) -> bool:
        """Whether `fetch_batch` is already known to return None."""
        return not (self._batches or self._wire or self._spool or self._error)

    async def fetch_batch(self) -> ResultSet | None:
        """Return the next non-empty batch, or None at the end of the result."""
        if not self._batches and self._wire:
            self._batches = await self._receive(self._wire)
        if self._batches:
            return self._batches.pop(0)
        if self._spool:
            return self._spool.pop()
        if self._error:
            raise self._error
        return None

    async def close(self) -> None:
        """Discard the remaining rows.

        Inside a transaction they are drained, because cancelling the statement would abort it.
        """
        try:
            while self._in_transaction_block and self._wire:
                await self._receive(self._wire)
        finally:
            await self.abort()
            self._error = None

    async def abort(self) -> None:
        """Cancel the statement immediately, which aborts any open transaction."""
        if not self.is_finished:
            self._error = _build_interrupted_error()
        self._batches = []
        if self._spool is not None:
            self._spool.close()
        if wire := self._wire:
            self._wire = None
            await wire.interrupt()

    async def spill_to_disk(self) -> None:
        """Spool the remaining rows to release the connection.

        An error is stored for the reader, and is also raised here if it aborted a transaction.
        """
        if not self._wire:
            return
        try:
            await self._spool_remaining_batches()
        except StatusError as error:
            self._error = error
            if self._in_transaction_block:
                raise

    async def _spool_remaining_batches(self) -> None:
        try:
            self._spool = BatchSpool()
            while self._wire:
                for batch in await self._receive(self._wire):
                    self._spool.push(batch)
        except OSError as error:
            await self.abort()
            raise StatusError(
                f"Cannot spill an unread result to disk: {error}. Consume each result before "
                "running the next query.",
                status=Status.EXECUTION_FAILED,
            ) from None

    async def _receive(self, wire: LibpqPipeline) -> list[ResultSet]:
        try:
            return await wire.receive()
        except BaseException as error:
            self._error = error if isinstance(error, StatusError) else _build_interrupted_error()
            raise
        finally:
            if not wire.is_busy:
                self._wire = None


def _build_interrupted_error() -> StatusError:
    return StatusError(
        "The statement was interrupted before its last row", status=Status.TERMINATED
    )
