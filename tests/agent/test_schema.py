import re

import pytest
from neo4j.exceptions import ClientError

from benchmarks.agent_quality import budget
from benchmarks.agent_quality.measurements import call_procedure
from boltproxy.agent.schema.token_estimate import estimate_max_tokens
from tests.support.datasets import create_nodes


def index_by_name(entries):
    return {entry["name"]: entry for entry in entries}


def test_types_are_listed_by_instances_with_their_properties(library_session):
    schema = call_procedure(library_session, "schema")
    assert list(index_by_name(schema["entity_types"])) == [
        "Book",
        "Author",
        "Reader",
        "City",
        "Publisher",
    ]
    assert (schema["graph"], schema["truncated"]) == ("neo4j", None)
    book = index_by_name(schema["entity_types"][0]["properties"])
    assert book["year"] == {
        "name": "year",
        "type": "INTEGER",
        "required": True,
        "key": False,
        "indexed": False,
        "count": 4,
        "range": [1815, 1826],
    }
    assert (book["isbn"]["key"], book["isbn"]["indexed"]) == (True, True)
    assert (book["tags"]["type"], book["tags"]["required"]) == ("LIST<STRING>", False)
    assert book["vector"]["dimension"] == 9
    assert "0.125" not in str(schema)


def test_relationship_type_lists_endpoint_label_pairs(library_session):
    wrote = index_by_name(call_procedure(library_session, "schema")["relation_types"])["WROTE"]
    assert wrote["connects"] == [
        {"source": "Author", "target": "Book", "count": 3},
        {"source": "Reader", "target": "Book", "count": 1},
    ]
    roles = [(role["position"], role["player_type"]) for role in wrote["roles"]]
    assert roles == [("source", "Author"), ("source", "Reader"), ("target", "Book")]


def test_example_queries_return_rows_with_quoted_names(session):
    session.run("CREATE (:`a b` {`x``y`: 'z'})-[:`c-d`]->(), (:`a b`)").consume()
    examples = call_procedure(session, "schema")["examples"]
    assert [bool(session.run(example).data()) for example in examples] == [True] * 3


def test_schema_reflects_writes(session):
    assert call_procedure(session, "schema")["entity_types"] == []
    for name in "Emma", "Persuasion":
        session.run("CREATE (:Book {title: $name})", name=name).consume()
        assert (
            name
            in call_procedure(session, "schema")["entity_types"][0]["properties"][0]["examples"]
        )


def test_warm_call_reads_no_graph_table(library_session, library_server):
    call_procedure(library_session, "schema")
    library_server.statements.clear()
    call_procedure(library_session, "schema", 900)
    call_procedure(library_session, "schema_for", "Who wrote Emma?")
    graph_table_pattern = re.compile(r"\b(FROM|JOIN) \S*\b(node|relationship)\b", re.IGNORECASE)
    assert not any(map(graph_table_pattern.search, library_server.statements))


def test_truncation_drops_detail_before_types(library_session):
    type_counts = []
    for token_budget in range(300, 4_000, 100):
        schema = call_procedure(library_session, "schema", token_budget)
        types = schema["entity_types"] + schema["relation_types"]
        assert estimate_max_tokens(schema) <= token_budget
        assert len(types) == 10 or not any(entry["properties"] for entry in types)
        type_counts.append(len(types))
    assert type_counts == sorted(type_counts) and type_counts[0] < type_counts[-1] == 10


def test_insufficient_budget_error_reports_minimum(library_session):
    with pytest.raises(ClientError, match=r"The minimum is \d+") as raised:
        call_procedure(library_session, "schema", 10)
    min_budget = int(re.search(r"minimum is (\d+)", raised.value.message)[1])
    assert call_procedure(library_session, "schema", min_budget)["truncated"]["shown"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(("load_graph", "question"), budget.GRAPHS.values(), ids=budget.GRAPHS)
def test_payload_fits_budget_with_real_tokenizers(session, load_graph, question):
    load_graph(session)
    for tokenizer in budget.load_tokenizers():
        for token_budget in budget.BUDGETS:
            for arguments in ("schema", token_budget), ("schema_for", question, token_budget):
                assert (
                    budget.count_tokens(tokenizer, call_procedure(session, *arguments))
                    <= token_budget
                )


@pytest.mark.parametrize(
    ("question", "expected_types"),
    [
        pytest.param("list the BOOKS", {"Book"}, id="case-and-plural"),
        pytest.param("what was written?", {"WROTE", "Author", "Book"}, id="irregular-verb"),
        pytest.param("top reviewers", {"REVIEWED", "Reader", "Book"}, id="doer-of-a-verb"),
        pytest.param("which company?", {"Publisher"}, id="part-of-a-camel-case-key"),
        pytest.param("tell me about The Last Man", {"Book"}, id="stored-value"),
        pytest.param(
            "which city has most authors?",
            {"City", "BASED_IN", "Publisher", "PUBLISHED", "Book", "Author"},
            id="path-between-labels",
        ),
    ],
)
def test_schema_for_selects_relevant_types(library_session, question, expected_types):
    payload = call_procedure(library_session, "schema_for", question)
    assert expected_types <= index_by_name(payload["matched_types"]).keys()
    assert payload["fallback"] is None


@pytest.mark.parametrize("question", ["EV", "", "is it in the?"])
def test_unmatched_question_returns_fallback(library_session, question):
    payload = call_procedure(library_session, "schema_for", question)
    assert payload["matched_types"] == []
    assert "og.schema()" in payload["fallback"]


@pytest.mark.parametrize(
    ("question", "expected_type"),
    [
        pytest.param("영화를 보여줘", "영화", id="korean-particle"),
        pytest.param("책은 몇 권?", "책", id="korean-one-syllable"),
        pytest.param("기생충은 언제?", "영화", id="korean-value"),
        pytest.param("哪些公司最大", "公司", id="chinese-without-spaces"),
        pytest.param("сколько городов", "Город", id="russian-ending"),
        pytest.param("un cafe", "Café", id="accent"),
    ],
)
def test_schema_for_matches_non_english_questions(session, question, expected_type):
    for label in "책", "公司", "Город", "Café":
        create_nodes(session, label, [{}])
    create_nodes(session, "영화", [{"제목": "기생충"}])
    assert list(
        index_by_name(call_procedure(session, "schema_for", question)["matched_types"])
    ) == [expected_type]


def test_uncommitted_values_are_not_shown_to_other_transactions(server):
    with server.create_driver() as driver, driver.session() as writer, driver.session() as reader:
        writer.run("CREATE (:Note {text: 'committed'})").consume()
        with writer.begin_transaction() as transaction:
            transaction.run("MATCH (n:Note) SET n.text = 'pending'").consume()
            assert "pending" in call_procedure(transaction, "schema")["text"]
            text = call_procedure(reader, "schema")["text"]
            transaction.rollback()
    assert "committed" in text
    assert "pending" not in text
