"""Full-text and vector indexes return exactly the data visible to each transaction."""

import random

import pytest

from boltproxy.store.change_log import change_record
from tests.procedures.search.samples import (
    TEXT_INDEX,
    TEXT_SEARCH,
    VECTOR_INDEX,
    VECTOR_SEARCH,
    add_documents,
    search_text,
)
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread

ARGUMENTS = {"text": "fox", "options": {}, "k": 1000, "v": [1, 0]}
MATCHING_PROPERTIES = {"a": "fox", "v": [1, 0]}
WRITES = [
    "UNWIND range(0, 3) AS j CREATE (n:Doc {i: $i + j}) SET n += $found",
    "MATCH (n {i: $i}) SET n += $found",
    "MATCH (n {i: $i}) SET n.a = 'dog', n.v = [-1, 0]",
    "MATCH (n {i: $i}) REMOVE n.a, n.v",
    "MATCH (n {i: $i}) REMOVE n:Doc",
    "MATCH (n {i: $i}) SET n:Doc",
    "MATCH (n {i: $i}) DELETE n",
]


def find_visible_ids(runner):
    """Return the node ids found by the full-text index, the vector index and a scan."""
    prefixes = TEXT_SEARCH, f"{VECTOR_SEARCH} WHERE score = 1", "MATCH (node:Doc {a: 'fox'})"
    return [
        sorted(runner.run(f"{prefix} RETURN id(node)", ARGUMENTS).value()) for prefix in prefixes
    ]


@pytest.mark.parametrize(
    "max_changed_entities", [change_record.MAX_CHANGED_ENTITIES, 0], ids=["listed", "bulk"]
)
def test_searches_reflect_commits_rollbacks_and_own_writes(
    driver, monkeypatch, max_changed_entities
):
    monkeypatch.setattr(change_record, "MAX_CHANGED_ENTITIES", max_changed_entities)
    fetch_rows(driver, TEXT_INDEX)
    fetch_rows(driver, VECTOR_INDEX)
    rng = random.Random(3)
    with driver.session() as write_session, driver.session() as read_session:
        for iteration in range(30):
            with write_session.begin_transaction() as transaction:
                for write in WRITES[0], rng.choice(WRITES), rng.choice(WRITES):
                    transaction.run(write, i=rng.randrange(8), found=MATCHING_PROPERTIES).consume()
                for runner in transaction, read_session:
                    by_text, by_vector, expected = find_visible_ids(runner)
                    assert by_text == by_vector == expected
                if iteration % 5 == 4:
                    transaction.rollback()
    assert expected
    incremental_scores = search_text(driver, "fox dog")
    fetch_rows(driver, "DROP INDEX text")
    fetch_rows(driver, TEXT_INDEX)
    assert search_text(driver, "fox dog") == incremental_scores


def test_search_succeeds_in_transaction_holding_table_locks(driver):
    add_documents(driver, [MATCHING_PROPERTIES])
    fetch_rows(driver, "CREATE INDEX old FOR (n:Doc) ON n.i")
    with driver.session() as session, session.begin_transaction() as transaction:
        for command in "DROP INDEX old", TEXT_INDEX, VECTOR_INDEX:
            transaction.run(command).consume()
        assert list(map(len, find_visible_ids(transaction))) == [1, 1, 1]


def test_search_finds_writes_of_another_proxy(server, driver):
    fetch_rows(driver, TEXT_INDEX)
    add_documents(driver, [{"a": "dog"}])
    assert search_text(driver, "fox") == {}
    with (
        ServerThread(server.postgres_url) as other_server,
        other_server.create_driver() as other_driver,
    ):
        fetch_rows(other_driver, "MATCH (n) SET n.a = 'fox'")
    assert list(search_text(driver, "fox")) == [0]
