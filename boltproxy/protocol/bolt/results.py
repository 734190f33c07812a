"""The results of a transaction, each between its RUN and its last PULL.

A session has only one open cursor, while a Bolt client may have several results open, so an
unfinished result is spilled to a spool before the next query runs.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import trio

from boltproxy.concurrency.watchdog import run_computation
from boltproxy.engine.interface import Record, Summary
from boltproxy.errors import StatusError
from boltproxy.packstream import Packer
from boltproxy.protocol.bolt.requests import ALL_RECORDS, LATEST_RESULT_ID
from boltproxy.protocol.bolt.spool import RecordSpool, SpoolExtent
from boltproxy.protocol.transport.channel import Channel
from boltproxy.session.cursor import ResultCursor
from boltproxy.session.session import Session
from boltproxy.status import Status
from boltproxy.values import Value

MAX_OPEN_RESULTS = 10_000
_MAX_RECORDS_PER_WRITE = 256  # records packed between backpressure checks


class OpenResult:
    def __init__(self, result_id: int, cursor: ResultCursor, packer: Packer) -> None:
        self.id = result_id
        self.cursor = cursor
        self._packer = packer
        self._spooled: SpoolExtent | None = None

    async def stream_records(self, count: int, channel: Channel | None) -> Summary | None:
        """Send up to `count` records to `channel`, or discard them if it is None.

        Returns the summary after the last record, and None before that.
        """
        cursor, spooled = self.cursor, self._spooled
        while record_count := spooled.record_count if spooled else await cursor.fill_buffer():
            if count == 0:
                return None
            record_count = min(record_count, _MAX_RECORDS_PER_WRITE)
            if count != ALL_RECORDS:
                record_count = min(record_count, count)
                count -= record_count
            if spooled:
                await trio.lowlevel.checkpoint()
                packed = spooled.read_records(record_count)
            else:
                records = cursor.take_records(record_count)
                if channel is None:
                    continue
                packed = await run_computation(partial(self._pack_records, records))
            if channel:
                channel.outgoing += packed
                if channel.is_buffer_full:
                    await channel.drain()
                    await trio.lowlevel.checkpoint()
        return cursor.summary

    async def spill_to_spool(self, spool: RecordSpool) -> None:
        """Write the remaining records to `spool`, so that the session can run another query."""
        self._spooled = spool.create_extent()
        while await self.cursor.fill_buffer():
            records = self.cursor.take_records(_MAX_RECORDS_PER_WRITE)
            packed = await run_computation(partial(self._pack_records, records))
            spool.append_records(self._spooled, packed, len(records))

    def _pack_records(self, records: Sequence[Record]) -> bytearray:
        """Return `records` as RECORD messages.

        The run time is unbounded, because a value can reference the same list many times.
        """
        packed = bytearray()
        self._packer.pack_records(packed, records)
        return packed


class OpenResults:
    """The open results of the transaction of `session`, by id."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._results: dict[int, OpenResult] = {}
        self._latest_id = -1
        self._spool: RecordSpool | None = None

    async def open_result(
        self, query: str, parameters: Mapping[str, Value], packer: Packer
    ) -> OpenResult:
        """Run `query` with `parameters`, and return a result whose records `packer` encodes."""
        if len(self._results) >= MAX_OPEN_RESULTS:
            raise StatusError(
                f"A transaction may have at most {MAX_OPEN_RESULTS:,} open results: consume a "
                "result before running the next query",
                status=Status.EXECUTION_FAILED,
            )
        if self._latest_id in self._results:
            self._spool = self._spool or RecordSpool()
            await self.find_result(LATEST_RESULT_ID).spill_to_spool(self._spool)
        cursor = await self._session.run_query(query, parameters)
        self._latest_id += 1
        result = self._results[self._latest_id] = OpenResult(self._latest_id, cursor, packer)
        return result

    def find_result(self, result_id: int) -> OpenResult:
        """Return the result `result_id`. Raises an error if the transaction was terminated."""
        self._session.require_active_transaction()
        if result_id == LATEST_RESULT_ID:
            result_id = self._latest_id
        if result_id not in self._results:
            raise StatusError(
                f"No such statement: {result_id}", status=Status.REQUEST_INVALID_FORMAT
            )
        return self._results[result_id]

    def close_result(self, result: OpenResult) -> None:
        del self._results[result.id]
        if self._spool and not self._results:
            self._close_spool(self._spool)

    def clear(self) -> None:
        """Close all results at the end of the transaction, and restart the ids."""
        self._results.clear()
        self._latest_id = -1
        if self._spool:
            self._close_spool(self._spool)

    def _close_spool(self, spool: RecordSpool) -> None:
        self._spool = None
        spool.close()
