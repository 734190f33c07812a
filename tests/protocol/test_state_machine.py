"""Protocol invariants for arbitrary message sequences."""

from types import SimpleNamespace

import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from boltproxy.packstream import Dechunker
from boltproxy.protocol.bolt.handler import BoltHandler, PeerInfo
from boltproxy.protocol.bolt.state_machine import TRANSITIONS, RequestType, SessionState, StateEvent
from boltproxy.protocol.bolt.versions import SUPPORTED_VERSIONS, BoltDialect
from boltproxy.session.session import Session
from tests.protocol import scripts
from tests.protocol.scripts import (
    COMMIT,
    RESET,
    ROLLBACK,
    RUN_THREE_ROWS,
    build_begin,
    build_discard,
    build_pull,
    build_run,
)
from tests.support.bolt import build_login_messages, decode_reply, encode_messages
from tests.support.fake_engine import (
    AUTH,
    DIVIDE_BY_ZERO_QUERY,
    INVALID_QUERY,
    FakeEngine,
    create_session_manager,
)

MESSAGES = [
    *[RUN_THREE_ROWS, build_begin(), build_pull(), build_pull(1), RESET, COMMIT] * 3,
    *(
        build_discard(),
        build_discard(1),
        build_pull(qid=0),
        build_pull(0),
        build_run(INVALID_QUERY),
        build_run(DIVIDE_BY_ZERO_QUERY),
        ROLLBACK,
    ),
    *(scripts.ROUTE, scripts.HELLO, ("BEGIN",), scripts.frame_message(b"\x01")),
]


def split_messages(stream):
    dechunker = Dechunker(2**20)
    dechunker.feed_bytes(bytes(stream))
    return list(dechunker.iter_messages())


async def run_session(engine, version, writes):
    """Return each request that the session handled before it closed, with its summary."""
    channel = SimpleNamespace(outgoing=bytearray(), is_buffer_full=False)
    handler = BoltHandler(
        Session(create_session_manager(engine), "a"),
        BoltDialect.from_version(version),
        PeerInfo("bolt-0", "a:1", "b:2"),
        channel,
        2**28,
        success_cache={},
    )
    responses = []
    for write in writes:
        messages = split_messages(encode_messages(*write))
        for message in messages:
            handler.handle_out_of_band(message)
        for request, message in zip(write, messages, strict=True):
            if not handler.is_defunct:
                await handler.handle_message(message)
                *records, summary = map(decode_reply, split_messages(channel.outgoing))
                channel.outgoing.clear()
                assert all(request[0] == "PULL" and record.kind == "RECORD" for record in records)
                responses.append((request, summary))
    await handler.aclose()
    return responses


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    version=st.sampled_from(SUPPORTED_VERSIONS),
    password=st.sampled_from([AUTH[1]] * 8 + ["wrong", None]),
    writes=st.lists(st.lists(st.sampled_from(MESSAGES), min_size=1, max_size=3), max_size=12),
)
def test_invariants_hold_for_any_message_order(version, password, writes):
    engine = FakeEngine()
    login = build_login_messages(version, (AUTH[0], password)) if password else []
    responses = trio.run(run_session, engine, version, [login, *writes])

    failed = False
    for request, summary in responses:
        assert summary.kind != "RECORD"
        assert "UnknownError" not in str(summary)
        if summary.kind == "SUCCESS":
            assert not failed or request == RESET
        failed = summary.kind != "SUCCESS"
    assert password == AUTH[1] or not engine.transactions
    assert all(transaction.outcome for transaction in engine.transactions)
    assert engine.event_counts["commit"] == sum(
        "bookmark" in (reply.data or {}) for _, reply in responses
    )


def test_only_logon_enters_authenticated_state():
    unauthenticated_states = {
        SessionState.NEGOTIATION,
        SessionState.AUTHENTICATION,
        SessionState.DEFUNCT,
    }
    triggers = [
        trigger
        for state in unauthenticated_states
        for trigger, next_state in TRANSITIONS[state].items()
        if next_state not in unauthenticated_states
    ]
    assert triggers == [RequestType.LOGON]
    assert all(
        StateEvent.FAILURE in TRANSITIONS[state]
        for state in set(SessionState) - {SessionState.DEFUNCT}
    )
