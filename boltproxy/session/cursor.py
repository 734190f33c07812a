"""Read a query result in batches of the client's size, which differs from the engine's."""

from collections.abc import Sequence

import trio

from boltproxy.engine.interface import Record, Result, Summary


class ResultCursor:
    def __init__(self, result: Result) -> None:
        self.columns = result.columns
        self.has_records = False
        self.summary: Summary | None = None  # set after the last record
        self._result = result
        self._batch: Sequence[Record] = ()
        self._offset = 0

    async def fill_buffer(self) -> int:
        """Return the number of buffered records, fetching a batch if needed. Zero means the end."""
        if self._offset == len(self._batch) and self.summary is None:
            self._batch, self._offset = await self._result.fetch_batch(), 0
            if not self._batch:
                self.summary = await self._result.get_summary()
            elif self.has_records:
                await trio.lowlevel.checkpoint()  # the engine may not have yielded
            else:
                self.has_records = True
        return len(self._batch) - self._offset

    def take_records(self, count: int) -> Sequence[Record]:
        """Consume and return up to `count` buffered records."""
        records = self._batch[self._offset : self._offset + count]
        self._offset += len(records)
        return records

    async def discard_records(self) -> None:
        """Run the query to its end, and discard the remaining records."""
        while record_count := await self.fill_buffer():
            self._offset += record_count
