import pytest
from neo4j.exceptions import ClientError

import boltproxy
from benchmarks.agent_quality import errors
from benchmarks.agent_quality.measurements import call_procedure


@pytest.mark.parametrize(
    "arguments",
    [
        ("schema",),
        ("schema", 500),
        ("schema_for", "books"),
        ("schema_for", "neo4j", 500),
        ("explain_error", "RETURN $x", {"x": 1}),
        ("diagnose_empty", "RETURN 1"),
        ("cypher_sql", "MATCH (b:Book) RETURN b"),
        ("version",),
    ],
    ids=str,
)
def test_accepts_graph_name_as_first_argument(library_session, arguments):
    name, *procedure_arguments = arguments
    assert call_procedure(library_session, name, "neo4j", *procedure_arguments) == call_procedure(
        library_session, name, *procedure_arguments
    )
    with pytest.raises(ClientError, match="session's database"):
        call_procedure(library_session, name, "elsewhere", *procedure_arguments)


@pytest.mark.parametrize(
    ("arguments", "parameter_name"),
    [
        (("schema", True), "token_budget"),
        (("schema_for", None), "question"),
        (("schema_for", "neo4j", "books", "many"), "token_budget"),
        (("explain_error", "RETURN 1", [1]), "params"),
    ],
    ids=str,
)
def test_type_error_names_parameter(library_session, arguments, parameter_name):
    with pytest.raises(ClientError, match=parameter_name):
        call_procedure(library_session, *arguments)


@pytest.mark.parametrize(
    ("query", "ok", "write"),
    [
        ("MATCH (n) RETURN n", True, False),
        ("RETURN unbound", True, False),
        ("CREATE ()", True, True),
        ("DROP INDEX x", True, True),
        ("MATCH (", False, None),
    ],
)
def test_cypher_check_only_parses(library_session, query, ok, write):
    payload = call_procedure(library_session, "cypher_check", query)
    assert (payload["ok"], payload["write"], payload["message"] is None) == (ok, write, ok)


@pytest.mark.parametrize(
    ("query", "code", "stage", "suggestions"),
    [
        ("MATCH (b:Book) RETURN b", None, None, []),
        ("MATCH (b:Bok) SET b.x = 1", "UNKNOWN_LABEL", "compile", ["Book"]),
        ("MATCH (b RETURN b", "CYPHER_PARSE_ERROR", "parse", []),
        ("MATCH (book) RETURN bok", "UNBOUND_VARIABLE", "compile", ["book"]),
        ("CALL og.versoin()", "UNKNOWN_PROCEDURE", "compile", ["og.version"]),
    ],
)
def test_explain_error_reports_first_diagnostic(library_session, query, code, stage, suggestions):
    payload = call_procedure(library_session, "explain_error", query)
    assert (payload["code"], payload["stage"], payload["suggestions"][:1]) == (
        code,
        stage,
        suggestions,
    )
    assert payload["ok"] == (payload["fixed_query"] is None) == (payload["position"] is None)


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("MATCH (a:Author) MATCH (b:Book) CREATE (a)-[:LIKES]->(b)", "cartesian product"),
        ("MATCH (a:Author)-[*]-(b) RETURN b", "no upper bound"),
        ("MATCH (a:Author), (r:Reader) WHERE a.name = r.name RETURN a", None),
    ],
)
def test_estimate_returns_advice_without_executing(library_session, query, advice):
    payload = call_procedure(library_session, "estimate", query)
    assert payload["would_run"] and payload["estimated_cost"] > 0 and "SELECT" in payload["sql"]
    assert [advice in message for message in payload["advice"]] == [True] * bool(advice)
    assert "LIKES" not in call_procedure(library_session, "schema")["text"]


def test_estimate_suggests_index_only_if_missing(session):
    session.run("UNWIND range(0, 10000) AS i CREATE (:Item {code: i})").consume()
    query = "MATCH (i:Item {code: 7}) RETURN i"
    [advice] = call_procedure(session, "estimate", query)["advice"]
    session.run(advice[advice.index("CREATE INDEX") :]).consume()
    assert call_procedure(session, "estimate", query)["advice"] == []


def test_estimate_of_invalid_query_would_not_run(library_session):
    assert call_procedure(library_session, "estimate", "MATCH (")["would_run"] is False


def test_version_returns_version_and_engine(library_session):
    assert call_procedure(library_session, "version") == {
        "version": boltproxy.__version__,
        "engine": "builtin",
    }


def test_compile_error_includes_corrected_query(library_session):
    with pytest.raises(ClientError, match=r"RETURN COUNT \{ \(a\)-->\(\) \}"):
        library_session.run("MATCH (a:Author) RETURN size((a)-->())").consume()


def test_driver_logs_notification_unless_filtered(library_server, caplog):
    for filters, is_logged in ({"notifications_min_severity": "OFF"}, False), ({}, True):
        with library_server.create_driver(**filters) as driver:
            assert driver.execute_query("MATCH (b:Bok) RETURN b").records == []
        assert ("Did you mean `Book`?" in caplog.text) == is_logged


def test_passes_public_direction_dataset(session, data_dir):
    outcomes = list(errors.run_direction_cases(session, data_dir))
    assert (len(outcomes), [query for query, is_correct in outcomes if not is_correct]) == (74, [])


@pytest.mark.parametrize(("database", "code"), [("neo4j", "UNKNOWN_LABEL"), ("elsewhere", None)])
def test_schema_checks_skip_queries_for_other_databases(library_session, database, code):
    payload = call_procedure(
        library_session, "explain_error", f"USE {database} MATCH (b:Bok) RETURN b"
    )
    assert (payload["code"], bool(payload["fixed_query"])) == (code, bool(code))
