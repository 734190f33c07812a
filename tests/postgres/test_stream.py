import pytest

from boltproxy.errors import StatusError
from boltproxy.postgres import stream as stream_module
from boltproxy.postgres.connection import ConnectionLostError, PostgresError
from boltproxy.postgres.wire import BATCH_ROWS
from tests.support.sql import fetch_backend_pid, fetch_value, terminate_backend

SERIES_SQL = "SELECT generate_series(1, $1::int8)"
LATE_FAILURE_SQL = "SELECT n, 1 / (2500 - n) FROM generate_series(1, 3000) n"
HUGE_ROW_COUNT = 10**15


async def read_numbers(stream):
    numbers = []
    while (batch := await stream.fetch_batch()) is not None:
        assert 0 < len(batch) <= BATCH_ROWS
        numbers += map(int, batch.columns[0])
    assert stream.is_finished
    return numbers


@pytest.mark.parametrize("row_count", [0, 1, BATCH_ROWS - 1, BATCH_ROWS, 2 * BATCH_ROWS + 1])
@pytest.mark.parametrize("is_spooled", [False, True], ids=["direct", "spooled"])
async def test_every_row_arrives_in_order(connection, row_count, is_spooled):
    for _ in ("prepares", "is prepared"):
        stream = await connection.stream(SERIES_SQL, [row_count])
        if is_spooled:
            assert await fetch_value(connection, "SELECT 'between'") == "between"
        assert await read_numbers(stream) == list(range(1, row_count + 1))


async def test_a_small_result_is_finished_with_its_only_batch(connection):
    stream = await connection.stream(SERIES_SQL, [3])
    assert not stream.is_finished
    assert len(await stream.fetch_batch()) == 3
    assert stream.is_finished


async def test_streams_can_interleave(connection):
    connection.defer("BEGIN")
    streams = [await connection.stream(SERIES_SQL, [row_count]) for row_count in (2500, 3500)]
    assert [len(await read_numbers(stream)) for stream in streams] == [2500, 3500]


async def test_closing_outside_a_transaction_cancels(connection):
    stream = await connection.stream(SERIES_SQL, [HUGE_ROW_COUNT])
    await stream.fetch_batch()
    await stream.close()
    assert await stream.fetch_batch() is None
    assert await fetch_value(connection, "SELECT 1") == "1"


async def test_closing_inside_a_transaction_keeps_it(connection):
    connection.defer("BEGIN")
    connection.defer("CREATE TEMP TABLE kept ()")
    await (await connection.stream(SERIES_SQL, [50_000])).close()
    assert await fetch_value(connection, "SELECT count(*) FROM kept") == "0"


@pytest.mark.parametrize("is_spooled", [False, True], ids=["direct", "spooled"])
async def test_late_failure_is_raised_to_reader(connection, is_spooled):
    stream = await connection.stream(LATE_FAILURE_SQL)
    if is_spooled:
        await connection.execute("SELECT 1")
    with pytest.raises(PostgresError, match="division by zero"):
        await read_numbers(stream)


async def test_a_late_failure_that_aborts_a_transaction_is_not_lost(connection):
    connection.defer("BEGIN")
    await connection.stream(LATE_FAILURE_SQL)
    with pytest.raises(PostgresError, match="division by zero"):
        await connection.execute("COMMIT")


async def test_the_spool_is_bounded(connection, monkeypatch):
    monkeypatch.setattr(stream_module, "MAX_SPOOL_BYTES", 50_000)
    stream = await connection.stream(SERIES_SQL, [HUGE_ROW_COUNT])
    assert await fetch_value(connection, "SELECT 1") == "1"
    with pytest.raises(StatusError, match="size exceeds 50,000 bytes"):
        await read_numbers(stream)


@pytest.mark.parametrize("side", ["server", "client"])
async def test_disconnected_stream_raises_instead_of_ending(connection, observer, side):
    backend_pid = await fetch_backend_pid(connection)
    stream = await connection.stream(SERIES_SQL, [HUGE_ROW_COUNT])
    if side == "server":
        await terminate_backend(observer, backend_pid)
    else:
        connection.close()
    with pytest.raises(ConnectionLostError):
        await read_numbers(stream)
