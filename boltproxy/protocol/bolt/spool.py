"""Buffer packed records that a client has not pulled yet, in memory and then on disk."""

from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

from boltproxy.errors import StatusError
from boltproxy.status import Status

MAX_BYTES_IN_MEMORY = 1024 * 1024
MAX_SPOOL_BYTES = 1024 * 1024 * 1024


@dataclass(slots=True)
class SpoolExtent:
    """The unread records of one result in a spool's file."""

    file: SpooledTemporaryFile[bytes]
    offset: int
    record_count: int = 0

    def read_records(self, record_count: int) -> bytearray:
        """Consume the next `record_count` records, with their chunk headers."""
        self.file.seek(self.offset)
        records, read = bytearray(), self.file.read
        for _ in range(record_count):
            while size := int.from_bytes(header := read(2)):
                records += header
                records += read(size)
            records += header
        self.offset += len(records)
        self.record_count -= record_count
        return records


class RecordSpool:
    """One file for all results of a transaction. Each result is written contiguously."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        self._size = 0

    def create_extent(self) -> SpoolExtent:
        return SpoolExtent(self._file, self._size)

    def append_records(self, extent: SpoolExtent, records: bytearray, record_count: int) -> None:
        if self._size + len(records) > MAX_SPOOL_BYTES:
            raise StatusError(
                f"The unread results of this transaction exceed {MAX_SPOOL_BYTES:,} bytes: consume "
                "each result before running the next query",
                status=Status.EXECUTION_FAILED,
            )
        self._file.seek(self._size)
        self._size += self._file.write(records)
        extent.record_count += record_count

    def close(self) -> None:
        self._file.close()
