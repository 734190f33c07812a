"""Interruption, deadlines and limits, with a virtual clock and a socket pair."""

import socket
from contextlib import asynccontextmanager, suppress

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from boltproxy.packstream import NOOP, Dechunker
from boltproxy.protocol.bolt import connection, results, spool
from boltproxy.protocol.bolt.connection import BoltConnection
from boltproxy.protocol.bolt.handler import BoltHandler, PeerInfo
from boltproxy.protocol.bolt.versions import BoltDialect
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.protocol.transport.message_budget import MessageBudget
from boltproxy.session.session import LOGIN_TIMEOUT_SECONDS, Session
from tests.protocol.scripts import (
    COMMIT,
    HELLO,
    LOGOFF,
    RESET,
    ROLLBACK,
    build_begin,
    build_discard,
    build_pull,
    build_run,
    summarize_replies,
)
from tests.support.bolt import build_login_messages, decode_reply, encode_messages
from tests.support.fake_engine import (
    AUTH,
    BLOCK_ON_FETCH_QUERY,
    BLOCK_ON_RUN_QUERY,
    DIVIDE_BY_ZERO_QUERY,
    ECHO_QUERY,
    INFINITE_QUERY,
    INTERNAL_ERROR_QUERY,
    RANGE_QUERY,
    RETURN_ONE_QUERY,
    create_session_manager,
)

MB = 2**20
LOGIN_MESSAGES = build_login_messages((5, 8), AUTH)
TIMED_OUT = "TransactionTimedOutClientConfiguration"


class SocketClient:
    def __init__(self, sock):
        self.stream = trio.SocketStream(trio.socket.from_stdlib_socket(sock))
        self.disconnected = trio.Event()
        self._dechunker = Dechunker(2**30)

    async def send(self, *messages):
        await self.stream.send_all(encode_messages(*messages))
        await wait_all_tasks_blocked()

    async def receive_replies(self, summary_count):
        replies = []
        while sum(reply.kind != "RECORD" for reply in replies) < summary_count:
            data = await self.stream.receive_some(2**20)
            assert data, replies
            self._dechunker.feed_bytes(data)
            replies += map(decode_reply, self._dechunker.iter_messages())
        return replies

    async def exchange(self, *messages):
        await self.send(*messages)
        return await self.receive_reply_types(len(messages))

    async def receive_reply_types(self, summary_count):
        return summarize_replies(await self.receive_replies(summary_count))


@asynccontextmanager
async def connect_client(nursery, engine, message_budget):
    server_socket, client_socket = socket.socketpair()
    client, channel = SocketClient(client_socket), Channel(server_socket)
    manager = create_session_manager(engine)
    nursery.start_soon(manager.timer.run)

    async def serve():
        handler = BoltHandler(
            Session(manager, "a"),
            BoltDialect.from_version((5, 8)),
            PeerInfo("bolt-7", "a:1", "b:2"),
            channel,
            2**28,
            success_cache={},
        )
        with server_socket:
            try:
                await BoltConnection(channel, handler, message_budget).run()
                channel.try_flush()
            except* ClientDisconnectedError:
                pass
        client.disconnected.set()

    nursery.start_soon(serve)
    async with client.stream:
        yield client


@pytest.fixture
def message_budget():
    return MessageBudget(5 * MB)


@pytest.fixture
async def unauthenticated_client(nursery, engine, message_budget):
    async with connect_client(nursery, engine, message_budget) as client:
        yield client


@pytest.fixture
async def client(unauthenticated_client):
    assert await unauthenticated_client.exchange(*LOGIN_MESSAGES) == "ok ok"
    return unauthenticated_client


def get_outcomes(engine):
    return [fake_transaction.outcome for fake_transaction in engine.transactions]


async def test_reset_cancels_running_and_queued_requests(client, engine):
    await client.send(
        build_run(BLOCK_ON_FETCH_QUERY), build_pull(), build_begin(), build_run(RETURN_ONE_QUERY)
    )
    await client.send(RESET, build_run(RETURN_ONE_QUERY), build_pull())
    assert await client.receive_reply_types(7) == "ok Terminated ignored ignored ok ok 1 ok"
    assert get_outcomes(engine) == ["rollback", "commit"]


async def test_reset_cancels_query_larger_than_queue_limit(client):
    await client.send(
        build_run(BLOCK_ON_RUN_QUERY, {"x": "x" * 2 * connection.MAX_QUEUED_BYTES}), build_pull()
    )
    await client.send(RESET)
    assert await client.receive_reply_types(3) == "Terminated ignored ok"


async def test_reset_cancels_engine_that_never_yields(client):
    await client.stream.send_all(encode_messages(build_run(INFINITE_QUERY), build_discard()))
    for _ in range(20):
        await trio.lowlevel.checkpoint()
    await client.send(RESET)
    assert await client.receive_reply_types(3) == "ok Terminated ok"


async def test_reset_does_not_skip_reauthentication(client, engine):
    assert (
        await client.exchange(LOGOFF, build_login_messages((5, 8), ("ann", AUTH[1]))[1], RESET)
        == "ok ok ok"
    )
    await client.exchange(build_begin())
    assert engine.transactions[0].user == "ann"


@pytest.mark.parametrize("disconnect_mode", ["goodbye", "drop"])
@pytest.mark.parametrize(
    "messages",
    [[build_run(BLOCK_ON_FETCH_QUERY), build_pull()], [build_begin()]],
    ids=["running", "idle"],
)
async def test_disconnect_rolls_back(client, engine, messages, disconnect_mode):
    await client.send(*messages)
    await (client.send(("GOODBYE",)) if disconnect_mode == "goodbye" else client.stream.aclose())
    await client.disconnected.wait()
    assert get_outcomes(engine) == ["rollback"]


@pytest.mark.parametrize("interruption", ["reset", "timeout", "terminate", "drop"])
@pytest.mark.parametrize(
    "messages",
    [
        [build_begin(tx_timeout=1000), COMMIT],
        [build_run(RETURN_ONE_QUERY, tx_timeout=1000), build_discard()],
    ],
    ids=["explicit", "auto-commit"],
)
async def test_commit_is_not_interruptible(client, engine, messages, interruption, autojump_clock):
    engine.commit_allowed = trio.Event()
    await client.send(*messages)
    if interruption == "reset":
        await client.send(RESET)
    elif interruption == "terminate":
        engine.transactions[0].options.terminate(None)
    elif interruption == "drop":
        await client.stream.aclose()
    await trio.sleep(2)
    engine.commit_allowed.set()
    await wait_all_tasks_blocked()
    assert get_outcomes(engine) == ["commit"]
    if interruption != "drop":
        assert (await client.receive_reply_types(2)).startswith("ok ok")


@pytest.mark.parametrize(
    ("request_", "reply"),
    [(build_run(RETURN_ONE_QUERY), None), (build_pull(), None), (COMMIT, None), (ROLLBACK, "ok")],
    ids=["run", "pull", "commit", "rollback"],
)
@pytest.mark.parametrize("cause", [TIMED_OUT, "Terminated"])
async def test_stopped_idle_transaction_rolls_back_immediately(
    client, engine, cause, request_, reply, autojump_clock
):
    await client.exchange(build_begin(tx_timeout=5000), build_run(RETURN_ONE_QUERY))
    if cause == TIMED_OUT:
        await trio.sleep(5)
    else:
        engine.transactions[0].options.terminate(None)
    await wait_all_tasks_blocked()
    assert get_outcomes(engine) == ["rollback"]
    assert await client.exchange(request_) == (reply or cause)


async def test_terminate_stops_a_running_query(client, engine):
    await client.send(build_run(BLOCK_ON_FETCH_QUERY), build_pull())
    engine.transactions[0].options.terminate(None)
    assert await client.receive_reply_types(2) == "ok Terminated"


async def test_late_termination_or_timeout_does_not_affect_next_transaction(
    client, engine, autojump_clock
):
    await client.exchange(build_begin(tx_timeout=1000), COMMIT, build_begin())
    engine.transactions[0].options.terminate(None)
    await trio.sleep(2)
    assert await client.exchange(COMMIT) == "ok"


async def test_a_failure_rolls_back_before_it_is_acknowledged(client, engine):
    assert (
        await client.exchange(build_begin(), build_run(DIVIDE_BY_ZERO_QUERY), COMMIT)
        == "ok ok ArithmeticError"
    )
    assert get_outcomes(engine) == ["rollback"]


async def test_internal_error_is_logged_and_not_disclosed(client, caplog):
    await client.send(build_run(INTERNAL_ERROR_QUERY), build_pull())
    _, failure = await client.receive_replies(2)
    assert failure.data["neo4j_code"] == "Neo.DatabaseError.General.UnknownError"
    assert "secret" not in str(failure)
    assert "KeyError: 'a secret'" in caplog.text
    assert await client.exchange(RESET, build_run(RETURN_ONE_QUERY), build_pull()) == "ok ok 1 ok"


async def test_backpressure_pauses_engine_but_not_timeout(client, engine, autojump_clock):
    await client.send(build_run(INFINITE_QUERY, tx_timeout=1000), build_pull())
    assert engine.event_counts["fetch"] < 20
    await trio.sleep(2)
    assert get_outcomes(engine) == ["rollback"]
    _, *records, failure = await client.receive_replies(2)
    assert {record.data[0] for record in records} == {"x" * 1000}
    assert summarize_replies([failure]) == TIMED_OUT


@pytest.mark.parametrize("size", [1, 50_000], ids=["many-small", "few-large"])
async def test_queued_input_is_bounded(client, size, autojump_clock):
    await client.send(build_run(BLOCK_ON_FETCH_QUERY), build_pull())
    megabyte = encode_messages(build_run(ECHO_QUERY, {"x": "x" * size})) * (2**20 // (size + 20))
    with trio.move_on_after(1) as send_scope:
        for _ in range(4):
            await client.stream.send_all(megabyte)
    assert send_scope.cancelled_caught


async def test_sends_noops_only_during_execution(client, autojump_clock):
    await client.exchange(build_run(BLOCK_ON_FETCH_QUERY))
    with trio.move_on_after(5 * connection.KEEP_ALIVE_SECONDS) as timeout_scope:
        await client.stream.receive_some()
    assert timeout_scope.cancelled_caught
    await client.send(build_pull())
    assert await client.stream.receive_some() == NOOP


@pytest.mark.parametrize(
    "messages", [[], [HELLO], [*LOGIN_MESSAGES, LOGOFF]], ids=["mute", "hello", "off"]
)
async def test_login_has_a_deadline(unauthenticated_client, messages, autojump_clock):
    await unauthenticated_client.exchange(*messages)
    await unauthenticated_client.disconnected.wait()
    assert trio.current_time() == LOGIN_TIMEOUT_SECONDS


async def test_requests_pipelined_after_failed_login_do_not_run(unauthenticated_client, engine):
    await unauthenticated_client.send(
        *build_login_messages((5, 8), ("neo4j", "wrong")), build_begin()
    )
    await unauthenticated_client.disconnected.wait()
    assert await unauthenticated_client.receive_reply_types(2) == "ok Unauthorized"
    assert engine.transactions == []


async def test_rejects_large_message_before_login(unauthenticated_client):
    assert (
        await unauthenticated_client.exchange(HELLO, ("LOGON", {"x": "x" * 9000})) == "ok Invalid"
    )
    await unauthenticated_client.disconnected.wait()


async def test_a_large_message_may_follow_the_login_in_one_write(unauthenticated_client):
    assert (
        await unauthenticated_client.exchange(
            *LOGIN_MESSAGES, build_run(ECHO_QUERY, {"x": "x" * 99_000}), build_discard()
        )
        == "ok ok ok ok"
    )


def build_large_run(megabytes, query=RETURN_ONE_QUERY):
    return build_run(query, {"x": bytes(megabytes * MB)})


@pytest.mark.parametrize(
    "build_pending_input",
    [
        lambda: encode_messages(build_large_run(4))[:-100],
        lambda: encode_messages(build_large_run(4, BLOCK_ON_FETCH_QUERY), build_pull()),
    ],
    ids=["arriving", "running"],
)
async def test_connections_share_message_budget(
    client, nursery, engine, message_budget, build_pending_input
):
    await client.stream.send_all(build_pending_input())
    async with connect_client(nursery, engine, message_budget) as other_client:
        assert (
            await other_client.exchange(
                *LOGIN_MESSAGES, build_run(RETURN_ONE_QUERY), build_discard()
            )
            == "ok ok ok ok"
        )
        with suppress(trio.BrokenResourceError):
            await other_client.send(build_large_run(3))
        assert await other_client.receive_reply_types(1) == "MemoryPoolOutOfMemoryError"
        await other_client.disconnected.wait()
    await client.stream.aclose()
    await client.disconnected.wait()
    assert message_budget.available_bytes == 5 * MB


async def test_completed_request_releases_message_budget(client, message_budget):
    assert await client.exchange(*[build_large_run(4), build_discard()] * 3) == "ok ok ok ok ok ok"
    assert message_budget.available_bytes == 5 * MB


async def test_reads_spooled_records_from_disk(client, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BYTES_IN_MEMORY", 100)
    large_text = "x" * 70_000
    await client.exchange(
        build_begin(),
        build_run(RANGE_QUERY, {"n": 900}),
        build_run(ECHO_QUERY, {"x": large_text}),
        build_run(RETURN_ONE_QUERY),
    )
    assert await client.exchange(build_pull(qid=1)) == f"{large_text} ok"
    assert (
        await client.exchange(build_discard(898, qid=0), build_pull(qid=0), COMMIT)
        == "more 899 900 ok ok"
    )


@pytest.mark.parametrize(
    ("module", "limit"), [(spool, "MAX_SPOOL_BYTES"), (results, "MAX_OPEN_RESULTS")]
)
async def test_unread_results_are_bounded(client, engine, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    assert (
        await client.exchange(
            build_begin(), build_run(RETURN_ONE_QUERY), build_run(RETURN_ONE_QUERY)
        )
        == "ok ok ExecutionFailed"
    )
    assert get_outcomes(engine) == ["rollback"]
