import random

import pytest
import trio
from psycopg.conninfo import make_conninfo

from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.postgres.connection import (
    Connection,
    ConnectionLostError,
    PostgresError,
    SqlStatement,
)
from boltproxy.postgres.quoting import quote_identifier, quote_literal
from boltproxy.postgres.wire import MAX_PREPARED_STATEMENTS
from boltproxy.status import Status
from tests.support.cluster import temporary_database
from tests.support.ports import find_free_port
from tests.support.sql import fetch_backend_pid, fetch_value, terminate_backend, wait_for_pg_sleep

PREPARED_COUNT_SQL = "SELECT count(*) FROM pg_prepared_statements"


async def test_parameters_and_results_are_text(connection):
    result = await connection.execute(
        "SELECT $1::text, $2::text, $3::int8, $4::text, ''", [b"bytes", "né 😀", -(2**63), None]
    )
    assert result.to_rows() == [(b"bytes", "né 😀".encode(), b"-9223372036854775808", None, b"")]


@pytest.mark.parametrize(
    ("sql", "columns", "rows"),
    [
        pytest.param(
            "VALUES (1, 2), (3, 4)",
            [[b"1", b"3"], [b"2", b"4"]],
            [(b"1", b"2"), (b"3", b"4")],
            id="column-major",
        ),
        pytest.param("SELECT 1, 2 WHERE false", [[], []], [], id="no-rows-keeps-columns"),
        pytest.param("SELECT FROM generate_series(1, 2)", [], [(), ()], id="no-columns-keeps-rows"),
    ],
)
async def test_result_set_shape(connection, sql, columns, rows):
    result = await connection.execute(sql)
    assert (result.columns, result.to_rows(), len(result)) == (columns, rows, len(rows))


@pytest.mark.parametrize(
    "statement",
    [
        pytest.param(SqlStatement("SELECT $1::text", ["a\0b"]), id="nul-in-text"),
        pytest.param(SqlStatement("SELECT $1::text", [b"a\0b"]), id="nul-in-bytes"),
        pytest.param(SqlStatement("SELECT 1\0 + 1"), id="nul-in-sql"),
        pytest.param(SqlStatement("SELECT $1::text", ["\ud800"]), id="surrogate-in-text"),
        pytest.param(SqlStatement("SELECT '\ud800'"), id="surrogate-in-sql"),
    ],
)
async def test_rejects_text_that_libpq_would_corrupt(connection, statement):
    with pytest.raises(CypherArgumentError):
        await connection.execute_pipeline([SqlStatement("SELECT 1"), statement])
    assert await fetch_value(connection, "SELECT 2") == "2"


@pytest.mark.parametrize("text", ["plain", "it's", 'a"b', "back\\slash\\", "\\'; --", "$1 né"])
async def test_quoted_text_round_trips(connection, text):
    name = quote_identifier(text)
    assert (
        await fetch_value(connection, f"SELECT {name} FROM (SELECT {quote_literal(text)} {name}) t")
        == text
    )


async def test_deferred_statements_are_sent_with_next_round_trip(connection):
    sent_statements = []
    connection.on_statement = sent_statements.append
    connection.defer("BEGIN")
    assert (connection.in_transaction, sent_statements) == (True, [])
    assert await fetch_value(connection, "SELECT 1") == "1"
    assert (connection.in_transaction, sent_statements) == (True, ["BEGIN", "SELECT 1"])
    await connection.execute("COMMIT")
    assert not connection.in_transaction


async def test_a_deferred_failure_is_raised(connection):
    connection.defer("SELECT 1 / $1", [0])
    with pytest.raises(PostgresError, match="division by zero"):
        await connection.execute("SELECT 1")


async def test_pipeline_is_atomic(connection):
    await connection.execute_script("CREATE TEMP TABLE t (n int CONSTRAINT once UNIQUE); SELECT 1")
    insert = "INSERT INTO t VALUES ($1), ($1 + 1)"
    results = await connection.execute_pipeline(
        [SqlStatement(insert, [1]), SqlStatement("TABLE t")]
    )
    assert (results[0].affected_row_count, len(results[1])) == (2, 2)
    with pytest.raises(PostgresError) as exc_info:
        await connection.execute_pipeline([SqlStatement(insert, [5]), SqlStatement(insert, [1])])
    assert (exc_info.value.constraint, exc_info.value.detail) == (
        "once",
        "Key (n)=(1) already exists.",
    )
    assert await fetch_value(connection, "SELECT count(*) FROM t") == "2"


async def test_a_failure_at_the_implicit_commit_is_raised(connection):
    await connection.execute_script(
        "CREATE TEMP TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)"
    )
    with pytest.raises(PostgresError, match="duplicate key"):
        await connection.execute("INSERT INTO t VALUES (1), (1)")
    assert await fetch_value(connection, "SELECT count(*) FROM t") == "0"


async def test_a_failed_script_leaves_the_connection_usable(connection):
    connection.defer("BEGIN")
    with pytest.raises(PostgresError, match="syntax error"):
        await connection.execute_script("SELECT 1; nonsense")
    assert connection.in_transaction
    await connection.execute("ROLLBACK")
    assert await fetch_value(connection, "SELECT 1") == "1"


async def test_an_index_can_be_built_concurrently(connection):
    await connection.execute("CREATE TABLE built (n int)")
    await connection.execute("CREATE INDEX CONCURRENTLY ON built (n)")
    assert (
        await fetch_value(connection, "SELECT count(*) FROM pg_indexes WHERE tablename = 'built'")
        == "1"
    )


async def test_pipeline_larger_than_socket_buffers_does_not_deadlock(connection):
    text = b"x" * 500_000
    results = await connection.execute_pipeline([SqlStatement("SELECT $1::text", [text])] * 8)
    assert [result.columns for result in results] == [[[text]]] * 8


async def test_a_statement_is_prepared_once(connection):
    for number in range(3):
        await connection.execute("SELECT $1::int", [number])
    assert await fetch_value(connection, PREPARED_COUNT_SQL) == "2"


async def test_the_statement_cache_survives_failures_and_evictions(connection):
    rng = random.Random(1)
    for _ in range(300):
        numbers = [rng.randrange(2 * MAX_PREPARED_STATEMENTS) for _ in range(4)]
        statements = [SqlStatement(f"SELECT {number}") for number in numbers]
        connection.defer("BEGIN")
        if rng.random() < 0.4:
            failing_statement = SqlStatement(rng.choice(["nonsense", "SELECT 1 / 0"]))
            for attempt in ([*statements[:2], failing_statement, *statements[2:]], statements):
                with pytest.raises(PostgresError) as exc_info:
                    await connection.execute_pipeline(attempt)
            assert exc_info.value.sqlstate == "25P02"
        else:
            results = await connection.execute_pipeline(statements)
            assert [int(result.columns[0][0]) for result in results] == numbers
        await connection.execute("ROLLBACK")
    assert int(await fetch_value(connection, PREPARED_COUNT_SQL)) == MAX_PREPARED_STATEMENTS + 1


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("deadlock_detected", Status.DEADLOCK_DETECTED),
        ("serialization_failure", Status.OUTDATED),
        ("lock_not_available", Status.LOCK_ACQUISITION_TIMEOUT),
        ("insufficient_privilege", Status.FORBIDDEN),
        ("disk_full", Status.OUT_OF_DISK_SPACE),
        ("unique_violation", Status.CONSTRAINT_VALIDATION_FAILED),
        ("numeric_value_out_of_range", Status.ARITHMETIC_ERROR),
        ("undefined_table", Status.EXECUTION_FAILED),
    ],
)
async def test_status_follows_sqlstate(connection, condition, status):
    with pytest.raises(PostgresError) as exc_info:
        await connection.execute(f"DO $$ BEGIN RAISE {condition}; END $$")
    assert exc_info.value.status is status


async def test_collects_notices(connection):
    await connection.execute("DO $$ BEGIN RAISE NOTICE 'né' USING HINT = 'look'; END $$")
    assert connection.notices == [("NOTICE", "00000", "né", None, "look")]


@pytest.mark.parametrize("method", ["execute", "stream", "execute_script"])
async def test_cancelling_stops_the_statement(connection, observer, method):
    backend_pid = await fetch_backend_pid(connection)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(getattr(connection, method), "SELECT pg_sleep(600)")
        await wait_for_pg_sleep(observer, backend_pid)
        nursery.cancel_scope.cancel()
    if method == "execute_script":
        assert connection.closed
    else:
        assert await fetch_backend_pid(connection) == backend_pid


async def test_late_cancel_does_not_affect_next_statement(connection):
    rng = random.Random(2)
    for _ in range(30):
        with trio.move_on_after(rng.random() / 500):
            await connection.execute("SELECT pg_sleep(0.001)")
        assert await fetch_value(connection, "SELECT 1 FROM pg_sleep(0.003)") == "1"


@pytest.mark.parametrize("method", ["execute", "stream", "execute_script"])
async def test_terminated_backend_raises_connection_lost(connection, observer, method):
    await terminate_backend(observer, await fetch_backend_pid(connection))
    for _ in range(2):
        with pytest.raises(ConnectionLostError) as exc_info:
            await getattr(connection, method)("SELECT 1")
        assert exc_info.value.status is Status.DATABASE_UNAVAILABLE
    assert connection.closed


async def test_merges_required_settings_with_url_options(postgres_url):
    connection = await Connection.open(
        make_conninfo(postgres_url, options="-c work_mem=5MB -c jit=on")
    )
    expected = {"work_mem": "5MB", "jit": "off", "transaction_isolation": "read committed"}
    assert {name: await fetch_value(connection, f"SHOW {name}") for name in expected} == expected
    connection.close()


async def test_rejects_non_utf8_database(cluster):
    with (
        temporary_database(cluster, "ENCODING LATIN1 TEMPLATE template0") as url,
        pytest.raises(StatusError, match="has the encoding LATIN1; boltproxy requires UTF8"),
    ):
        await Connection.open(url)


async def test_unreachable_server_raises_connection_lost():
    with pytest.raises(ConnectionLostError, match="Connection refused"):
        await Connection.open(f"postgresql://127.0.0.1:{find_free_port()}/graph")


@pytest.mark.parametrize(
    "url",
    [
        pytest.param("mysql://me:secret@127.0.0.1", id="scheme"),
        pytest.param("postgresql://me:a@secret@127.0.0.1/graph", id="at-sign-in-password"),
        pytest.param("postgresql://me:secret/a@127.0.0.1/graph", id="slash-in-password"),
    ],
)
async def test_invalid_url_error_omits_password(url):
    with pytest.raises(StatusError, match="URL is not valid") as exc_info:
        await Connection.open(url)
    assert "secret" not in exc_info.value.message
