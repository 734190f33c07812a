"""Message scripts, with the reply types that Neo4j 5.26 returns for them.

Each step is one socket write. A script ends with RESET, which shows whether the connection is still
open. A FAILURE is represented by the last component of its code.
"""

from typing import NamedTuple

from boltproxy.packstream import NOOP, Structure
from tests.support.bolt import AGENT, CLOSED, BoltClient, build_auth_token, encode_messages
from tests.support.fake_engine import (
    DIVIDE_BY_ZERO_QUERY,
    ECHO_QUERY,
    INVALID_QUERY,
    RANGE_QUERY,
    RETURN_ONE_QUERY,
)


def build_run(query, parameters=None, **options):
    return "RUN", query, parameters or {}, options


def build_pull(n=-1, **options):
    return "PULL", {"n": n, **options}


def build_discard(n=-1, **options):
    return "DISCARD", {"n": n, **options}


def build_begin(**options):
    return "BEGIN", options


def frame_message(body):
    return len(body).to_bytes(2) + body + b"\x00\x00"


HELLO = "HELLO", AGENT
LOGON = ("LOGON",)  # the credentials are added when it is sent
LOGOFF, COMMIT, ROLLBACK, RESET = ("LOGOFF",), ("COMMIT",), ("ROLLBACK",), ("RESET",)
ROUTE = "ROUTE", {}, [], {}
TELEMETRY = "TELEMETRY", 1
RUN_THREE_ROWS = build_run(RANGE_QUERY, {"n": 3})


class MessageScript(NamedTuple):
    steps: list
    expected: str
    version: tuple = (5, 8)
    setup_messages: list | None = None  # None logs in. Its replies are not compared.

    def replay(self, server):
        def send_step(step):
            messages = step if isinstance(step, list) else [step]
            logon = "LOGON", build_auth_token(server.auth)
            return client.exchange(
                *(logon if message == LOGON else message for message in messages)
            )

        with BoltClient(server.uri, self.version) as client:
            if self.setup_messages is None:
                client.log_in(server.auth)
            else:
                send_step(self.setup_messages)
            replies = []
            for step in (*self.steps, RESET):
                if CLOSED not in replies:
                    replies += send_step(step)
        return summarize_replies(replies)


def summarize_replies(replies):
    return " ".join(map(_summarize_reply, replies))


def _summarize_reply(reply):
    if reply.kind == "FAILURE":
        return (reply.data.get("neo4j_code") or reply.data["code"]).split(".")[-1]
    if reply.kind == "SUCCESS":
        return "more" if reply.data.get("has_more") else "ok"
    return str(reply.data[0]) if reply.kind == "RECORD" else reply.kind.lower()


_REQUESTS = {
    message[0]: message
    for message in (
        *(HELLO, LOGON, LOGOFF, ROUTE, TELEMETRY, RESET),
        *(
            build_run(RETURN_ONE_QUERY),
            build_pull(),
            build_discard(),
            build_begin(),
            COMMIT,
            ROLLBACK,
        ),
    )
}
_TRANSACTION_REPLIES = dict.fromkeys(("RUN", "COMMIT", "ROLLBACK", "RESET"), "ok ok")
_STREAMING_REPLIES = {"PULL": "1 ok ok", "DISCARD": "ok ok", "RESET": "ok ok"}
# The messages that reach each state, and the replies to the requests that are valid in it.
_STATES = {
    "new": ([], {"HELLO": "ok Invalid"}),
    "greeted": ([HELLO], {"LOGON": "ok ok"}),
    "logged-off": ([HELLO, LOGON, LOGOFF], {"LOGON": "ok ok"}),
    "ready": (
        [HELLO, LOGON],
        dict.fromkeys(("RUN", "BEGIN", "ROUTE", "TELEMETRY", "RESET"), "ok ok")
        | {"LOGOFF": "ok Invalid"},
    ),
    "streaming": ([HELLO, LOGON, build_run(RETURN_ONE_QUERY)], _STREAMING_REPLIES),
    "transaction": (
        [HELLO, LOGON, build_begin()],
        _TRANSACTION_REPLIES | dict.fromkeys(("PULL", "DISCARD"), "InvalidFormat ok"),
    ),
    "transaction-streaming": (
        [HELLO, LOGON, build_begin(), build_run(RETURN_ONE_QUERY)],
        _TRANSACTION_REPLIES | _STREAMING_REPLIES,
    ),
    "failed": (
        [HELLO, LOGON, build_run(INVALID_QUERY)],
        dict.fromkeys(
            ("RUN", "PULL", "DISCARD", "COMMIT", "ROLLBACK", "ROUTE", "TELEMETRY"), "ignored ok"
        )
        | {"RESET": "ok ok"},
    ),
}
# Neo4j returns an internal error for a second HELLO, while boltproxy reports a protocol violation.
_EXCLUDED_SCRIPTS = {"HELLO-when-greeted", "HELLO-when-logged-off"}

SCRIPTS = {
    f"{name}-when-{state}": MessageScript(
        [request], expected_by_request.get(name, "Invalid closed"), setup_messages=setup_messages
    )
    for state, (setup_messages, expected_by_request) in _STATES.items()
    for name, request in _REQUESTS.items()
    if f"{name}-when-{state}" not in _EXCLUDED_SCRIPTS
}
SCRIPTS |= {
    f"transaction-on-{major}.{minor}": MessageScript(
        [[build_begin(), RUN_THREE_ROWS, build_pull(2), build_pull(2), COMMIT]],
        "ok ok 1 2 more 3 ok ok ok",
        (major, minor),
    )
    for major, minor in ((4, 4), *((5, minor) for minor in (0, 1, 2, 3, 4, 6, 7, 8)))
}
SCRIPTS |= {
    "pull-of-exactly-all": MessageScript([[RUN_THREE_ROWS, build_pull(3)]], "ok 1 2 3 ok ok"),
    "discard-some": MessageScript(
        [[RUN_THREE_ROWS, build_discard(2), build_pull()]], "ok more 3 ok ok"
    ),
    "results-interleave": MessageScript(
        [
            [
                build_begin(),
                RUN_THREE_ROWS,
                build_pull(1),
                RUN_THREE_ROWS,
                build_pull(1, qid=0),
                build_pull(),
                build_pull(qid=0),
                COMMIT,
            ]
        ],
        "ok ok 1 more ok 2 more 1 2 3 ok 3 ok ok ok",
    ),
    "latest-result-stays-latest": MessageScript(
        [
            [
                build_begin(),
                build_run(RETURN_ONE_QUERY),
                build_run(RETURN_ONE_QUERY),
                build_pull(),
                build_pull(),
            ]
        ],
        "ok ok ok 1 ok InvalidFormat ok",
    ),
    "unknown-result": MessageScript(
        [[build_run(RETURN_ONE_QUERY), build_pull(qid=7)]], "ok InvalidFormat ok"
    ),
    "failure-ignores-the-pipeline": MessageScript(
        [
            [build_run(INVALID_QUERY), build_pull(), build_run(RETURN_ONE_QUERY)],
            RESET,
            [build_run(RETURN_ONE_QUERY), build_pull()],
        ],
        "SyntaxError ignored ignored ok ok 1 ok ok",
    ),
    "failure-follows-records": MessageScript(
        [[build_run(DIVIDE_BY_ZERO_QUERY), build_pull()]], "ok 1 ArithmeticError ok"
    ),
    "failure-ends-the-transaction": MessageScript(
        [[build_begin(), build_run(INVALID_QUERY), COMMIT], RESET, COMMIT],
        "ok SyntaxError ignored ok Invalid closed",
    ),
    "log-on-again": MessageScript(
        [[LOGOFF, LOGON, build_run(RETURN_ONE_QUERY), build_pull()]], "ok ok ok 1 ok ok"
    ),
    "noops-are-skipped": MessageScript(
        [NOOP * 3 + encode_messages(build_run(RETURN_ONE_QUERY))], "ok ok"
    ),
    "goodbye": MessageScript([("GOODBYE",)], "closed"),
    "unknown-request": MessageScript([(0x55,)], "closed"),
    "telemetry-before-5.4": MessageScript([TELEMETRY], "closed", (5, 3)),
    "logoff-before-5.1": MessageScript([LOGOFF], "closed", (5, 0)),
    "unknown-database": MessageScript(
        [build_run(RETURN_ONE_QUERY, db="nope")], "DatabaseNotFound ok"
    ),
    "route-to-unknown-database": MessageScript(
        [("ROUTE", {}, [], {"db": "nope"})], "DatabaseNotFound ok"
    ),
    "empty-database-is-home": MessageScript([build_begin(db="")], "ok ok"),
    "zero-timeout-is-none": MessageScript(
        [[build_begin(tx_timeout=0), build_run(RETURN_ONE_QUERY), COMMIT]], "ok ok ok ok"
    ),
    "too-few-fields": MessageScript([("RUN", RETURN_ONE_QUERY, {})], "InvalidFormat ok"),
    "structure-with-too-many-fields": MessageScript(
        [build_run(ECHO_QUERY, {"x": Structure(0x44, [1, 2])})], "InvalidFormat ok"
    ),
    "pull-without-n": MessageScript([build_run(RETURN_ONE_QUERY), ("PULL", {})], "ok Invalid ok"),
    "pull-of-none": MessageScript([build_run(RETURN_ONE_QUERY), build_pull(0)], "ok Invalid ok"),
}
SCRIPTS |= {
    name: MessageScript([message], "Invalid ok")
    for name, message in {
        "not-a-structure": frame_message(b"\x01"),
        "reserved-marker": frame_message(b"\xb3\x10\xc7"),
        "repeated-key": frame_message(b"\xb1\x11\xa2\x81a\x01\x81a\x02"),
        "query-is-a-number": ("RUN", 1, {}, {}),
        "parameters-are-null": ("RUN", RETURN_ONE_QUERY, None, {}),
        "unknown-zone": build_run(ECHO_QUERY, {"x": Structure(0x69, [1, 1, "No/Where"])}),
        "unknown-srid": build_run(ECHO_QUERY, {"x": Structure(0x58, [1, 1.0, 1.0])}),
        "legacy-datetime": build_run(ECHO_QUERY, {"x": Structure(0x46, [1, 1, 1])}),
        "unknown-mode": build_begin(mode="x"),
        "database-is-a-number": build_begin(db=1),
        "timeout-is-text": build_begin(tx_timeout="1"),
        "metadata-is-a-number": build_begin(tx_metadata=1),
        "bookmark-is-a-number": build_begin(bookmarks=[1]),
        "unknown-severity": build_begin(notifications_minimum_severity="x"),
        "unknown-classification": build_begin(notifications_disabled_classifications=["x"]),
        "telemetry-is-text": ("TELEMETRY", "a"),
    }.items()
}
