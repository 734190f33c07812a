"""LOAD CSV: a thread reads one batch at a time, when the next operator requests it."""

from collections.abc import Generator
from contextlib import suppress
from itertools import islice, zip_longest

import trio

from boltproxy.errors import StatusError
from boltproxy.executor.context import Batch, Batches, BatchStream, ExecutionContext, OuterRows
from boltproxy.executor.csv.csv_records import read_records
from boltproxy.executor.csv.url_reader import UrlReader
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import CSV_FUNCTIONS
from boltproxy.status import Status
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value

_BATCH_RECORDS = 2000
_FILE_VARIABLE, _LINE_VARIABLE = CSV_FUNCTIONS["file"], CSV_FUNCTIONS["linenumber"]


async def load_csv(
    execution: ExecutionContext, operator: ops.LoadCsv, source: BatchStream, outer_rows: OuterRows
) -> Batches:
    async for input_rows in source:
        urls = await execution.evaluate_expression(operator.url, input_rows)
        rows = _iter_csv_rows(execution.url_reader, operator, input_rows, urls)
        try:
            while True:
                batch, error = await trio.to_thread.run_sync(
                    _read_batch, rows, abandon_on_cancel=True
                )
                if batch:
                    yield batch
                if error:
                    raise error
                if not batch:
                    break
        finally:
            with suppress(ValueError):  # an abandoned thread is using it, and releases it on return
                rows.close()


def _read_batch(rows: Generator[Row]) -> tuple[Batch, StatusError | None]:
    """Return the next batch of `rows` and the error that ended it, if any.

    Rows before an invalid line are still returned: a LIMIT may stop there, or a transaction may
    commit.
    """
    batch: Batch = []
    try:
        batch.extend(islice(rows, _BATCH_RECORDS))
    except StatusError as error:
        return batch, error
    return batch, None


def _iter_csv_rows(
    url_reader: UrlReader, operator: ops.LoadCsv, input_rows: Batch, urls: list[Value]
) -> Generator[Row]:
    for row, url in zip(input_rows, urls, strict=True):
        if type(url) is not str:
            raise StatusError(
                f"LOAD CSV requires a STRING URL, but got {describe_value(url)}",
                status=Status.EXECUTION_FAILED,
            )
        with url_reader.open_url(url) as (file, stream):
            records = read_records(stream, operator.terminator, url)
            keys = [key or "" for key in next(records, ())] if operator.headers else []
            # Neo4j numbers records, so blank lines and quoted line breaks are not counted.
            for line_number, record in enumerate(records, 1 + operator.headers):
                value = dict(zip_longest(keys, record[: len(keys)])) if operator.headers else record
                yield row | {
                    operator.name: value,
                    _FILE_VARIABLE: file,
                    _LINE_VARIABLE: line_number,
                }
