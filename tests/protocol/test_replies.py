"""The contents of replies in each Bolt version."""

import pytest

from boltproxy.packstream import Packer, Structure, unpack_message
from boltproxy.protocol.bolt import replies
from tests.packstream.test_codec import CURRENT_FORMAT, read_messages
from tests.protocol.scripts import build_begin, build_pull, build_run
from tests.support.bolt import BoltClient, build_login_messages
from tests.support.fake_engine import (
    AUTH,
    CREATE_QUERY,
    ECHO_QUERY,
    INVALID_QUERY,
    PATH_QUERY,
    RETURN_ONE_QUERY,
    UNKNOWN_LABEL_QUERY,
)

NOTIFICATIONS_OFF = {"notifications_minimum_severity": "OFF"}


@pytest.fixture
def reply_fetcher(bolt_server):
    def fetch_last_reply(version, *messages, **hello_options):
        with BoltClient(bolt_server.uri, version) as client:
            return client.log_in(AUTH, **hello_options).exchange(*messages)[-1].data

    return fetch_last_reply


@pytest.mark.parametrize(
    ("version", "message", "keys"),
    [
        ((5, 6), build_run(INVALID_QUERY), "code message"),
        (
            (5, 7),
            build_run(INVALID_QUERY),
            "neo4j_code message gql_status description diagnostic_record",
        ),
        ((5, 7), build_run(RETURN_ONE_QUERY), "fields t_first"),
        ((5, 8), build_run(RETURN_ONE_QUERY), "fields t_first db"),
        ((5, 8), build_run(RETURN_ONE_QUERY, db="neo4j"), "fields t_first"),
        ((5, 7), build_begin(), ""),
        ((5, 8), build_begin(), "db"),
    ],
)
def test_reply_keys_per_version(reply_fetcher, version, message, keys):
    assert reply_fetcher(version, message).keys() == set(keys.split())


@pytest.mark.parametrize(
    ("query", "statuses"),
    [
        (RETURN_ONE_QUERY, ["00000"]),
        (CREATE_QUERY, ["00001"]),
        (UNKNOWN_LABEL_QUERY, ["02000", "01N50"]),
    ],
)
def test_statuses_from_5_6(reply_fetcher, query, statuses):
    summary = reply_fetcher((5, 6), build_run(query), build_pull())
    assert [status["gql_status"] for status in summary["statuses"]] == statuses
    assert "notifications" not in summary


def test_notifications_until_5_4(reply_fetcher):
    summary = reply_fetcher((5, 4), build_run(UNKNOWN_LABEL_QUERY), build_pull())
    assert summary.keys() == {"type", "t_last", "db", "bookmark", "notifications"}
    assert summary["notifications"] == [
        {
            "code": "Neo.ClientNotification.Statement.UnknownLabelWarning",
            "title": "No such label.",
            "description": "Did you mean Person?",
            "severity": "WARNING",
            "category": "UNRECOGNIZED",
            "position": {"offset": 9, "line": 1, "column": 10},
        }
    ]


def test_stats_omit_zeros(reply_fetcher):
    stats = reply_fetcher((5, 8), build_run(CREATE_QUERY), build_pull())["stats"]
    assert stats == {"nodes-created": 1, "contains-updates": True}


@pytest.mark.parametrize(
    ("version", "hello_options", "options", "is_reported"),
    [
        pytest.param((5, 8), NOTIFICATIONS_OFF, {}, False, id="hello-sets-the-default"),
        pytest.param((5, 8), {}, NOTIFICATIONS_OFF, False, id="run-turns-off"),
        pytest.param(
            (5, 8), NOTIFICATIONS_OFF, {"notifications_minimum_severity": "WARNING"}, True, id="on"
        ),
        pytest.param(
            (5, 8),
            NOTIFICATIONS_OFF,
            {"notifications_minimum_severity": None},
            False,
            id="inherits",
        ),
        ((5, 8), {"notifications_disabled_classifications": ["UNRECOGNIZED"]}, {}, False),
        ((5, 8), {"notifications_disabled_classifications": ["HINT"]}, {}, True),
        ((5, 2), {}, {"notifications_disabled_categories": ["UNRECOGNIZED"]}, False),
    ],
)
def test_filters_notifications(reply_fetcher, version, hello_options, options, is_reported):
    summary = reply_fetcher(
        version, build_run(UNKNOWN_LABEL_QUERY, **options), build_pull(), **hello_options
    )
    assert ("UnknownLabelWarning" in str(summary)) is is_reported


@pytest.mark.parametrize(
    ("routing", "hello_options", "address"),
    [({"address": "a:1"}, {"address": "b:2"}, "a:1"), ({}, {"address": "b:2"}, "b:2")],
)
def test_routing_table_uses_client_supplied_address(reply_fetcher, routing, hello_options, address):
    table = reply_fetcher((5, 8), ("ROUTE", routing, [], {}), routing=hello_options)["rt"]
    assert {server["role"]: server["addresses"] for server in table["servers"]} == {
        role: [address] for role in ("ROUTE", "READ", "WRITE")
    }


@pytest.mark.parametrize(("patch", "tag"), [([], 0x66), (["utc"], 0x69)])
def test_4_4_uses_legacy_structures(bolt_server, patch, tag):
    with BoltClient(bolt_server.uri, (4, 4)) as client:
        (hello_reply,) = client.exchange(*build_login_messages((4, 4), AUTH, patch_bolt=patch))
        assert hello_reply.data.get("patch_bolt", []) == patch
        zoned_datetime = Structure(tag, [1_700_000_000, 5, "Europe/Berlin"])
        assert client.run(ECHO_QUERY, {"x": zoned_datetime}) == [[zoned_datetime]]
        nodes, relationships, _ = client.run(PATH_QUERY)[0][0].fields
        assert nodes[0].fields == [1, ["Person"], {"n": 1}]
        assert relationships[0].fields == [7, "KNOWS", {}]


@pytest.mark.parametrize("padding", [0, 300, 65_500], ids=["short", "long", "in-two-chunks"])
def test_cached_success_messages_have_correct_bookmarks(padding):
    packer, cache = Packer(CURRENT_FORMAT), {}
    for bookmark in ("a" * 15, "b" * 15, "c" * 16, None, "d" * 16, "é" * 8, "e" * 300, None):
        metadata = ({"bookmark": bookmark} if bookmark else {}) | {"db": "x" * padding}
        (message,) = read_messages(bytes(replies.pack_success(packer, metadata, cache)))
        assert unpack_message(message, Structure)[1] == [metadata]
