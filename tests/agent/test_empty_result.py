import pytest
from neo4j.exceptions import ClientError

from benchmarks.agent_quality.measurements import call_procedure
from boltproxy.agent.empty_result import diagnosis
from tests.support.server import ServerThread

# Each case is (query marked with «wrong¦right», cause code, cause text).
FIXABLE_CASES = {
    "label": ("MATCH (b:«Bok¦Book») RETURN b", "UNKNOWN_LABEL", "(b:Bok)"),
    "arrow": (
        "MATCH (b:Book)«-[:WROTE]->¦<-[:WROTE]-»(a) RETURN a",
        "WRONG_DIRECTION",
        "-[:WROTE]->(a)",
    ),
    "arrow-between-equal-labels": (
        "MATCH (:Author {name: 'Jane Austen'})«-[:ADMIRES]->¦<-[:ADMIRES]-»(a) RETURN a",
        "WRONG_DIRECTION",
        "-[:ADMIRES]->(a)",
    ),
    "arrow-behind-a-count": (
        "MATCH (b:Book) WITH b, COUNT { (b)«-->¦<--»() } AS n WHERE n > 0 RETURN b",
        "OUT_OF_RANGE",
        "n > 0",
    ),
    "misspelt-value": (
        "MATCH (:Book {title: '«Frankenstien¦Frankenstein»'})<--(a) RETURN a",
        "NO_SUCH_VALUE",
        "title: 'Frankenstien'",
    ),
    "shortened-value": (
        "MATCH (b:Book) WHERE b.year > 0 AND b.title = '«last man¦The Last Man»' RETURN b",
        "NO_SUCH_VALUE",
        "b.title = 'last man'",
    ),
    "case-in-a-search": (
        "MATCH (b:Book) WHERE b.title CONTAINS '«last¦Last»' RETURN b",
        "NO_SUCH_VALUE",
        "b.title CONTAINS 'last'",
    ),
    "item-of-a-list": (
        "MATCH (b:Book) WHERE '«Gothic¦gothic»' IN b.tags RETURN b",
        "NO_SUCH_VALUE",
        "'Gothic' IN b.tags",
    ),
    "value-of-another-property": (
        "MATCH (a:Author)-[:WROTE]->(b) WHERE «a.name¦b.title» = 'Emma' RETURN b",
        "NO_SUCH_VALUE",
        "a.name = 'Emma'",
    ),
    "nearest-number": (
        "MATCH (b:Book {year: «1825¦1826»}) RETURN b",
        "NO_SUCH_VALUE",
        "year: 1825",
    ),
    "threshold": (
        "MATCH (b:Book) WHERE b.year «> 1900¦>= 1826» RETURN b",
        "OUT_OF_RANGE",
        "b.year > 1900",
    ),
    "threshold-in-a-chain": (
        "MATCH (b:Book) WHERE «1900 <¦1826 <=» b.year < 2000 RETURN b",
        "OUT_OF_RANGE",
        "1900 < b.year",
    ),
    "label-found-by-its-value": (
        "MATCH (t:«Town¦City» {name: 'London'}) RETURN t",
        "UNKNOWN_LABEL",
        "(t:Town {name: 'London'})",
    ),
    "threshold-on-a-date": (
        "MATCH (a:Author) WHERE a.born «< date('1700-01-01')¦<= date('1775-12-16')» RETURN a",
        "OUT_OF_RANGE",
        "a.born < date('1700-01-01')",
    ),
    "threshold-on-an-aggregate": (
        "MATCH (a)-[:WROTE]->(b) WITH a, count(b) AS n WHERE n «> 5¦>= 2» RETURN a LIMIT 3",
        "OUT_OF_RANGE",
        "n > 5",
    ),
    "end-of-a-shortest-path": (
        "MATCH p = shortestPath((:City)-[*]-(:Book {title: '«emma¦Emma»'})) RETURN p",
        "NO_SUCH_VALUE",
        "title: 'emma'",
    ),
    "count-of-nothing": ("MATCH (b:«Bok¦Book») RETURN count(b)", "UNKNOWN_LABEL", "(b:Bok)"),
    "three-mistakes": (
        "MATCH (b:«Bok¦Book» {title: '«emma¦Emma»'})«-->¦<--»(a) RETURN a",
        "UNKNOWN_LABEL",
        "(b:Bok {title: 'emma'})",
    ),
}

# None of these is a typo, so any fix would change the query's meaning.
UNFIXABLE_CASES = {
    "unknown-value": ("MATCH (b:Book {title: 'Ulysses'}) RETURN b", "title: 'Ulysses'"),
    "another-number": ("MATCH (b:Book {isbn: 'a9'}) RETURN b", "isbn: 'a9'"),
    "values-that-do-not-meet": (
        "MATCH (:Author {name: 'Mary Shelley'})-[:WROTE]->(b {title: 'Emma'}) RETURN b",
        "title: 'Emma'",
    ),
    "negated-pattern": ("MATCH (a:Author) WHERE NOT (a)-->() RETURN a", "NOT (a)-->()"),
    "unwind": ("MATCH (b:Book) UNWIND [] AS x RETURN x", "UNWIND [] AS x"),
    "skip": ("MATCH (b:Book) RETURN b SKIP 9", "RETURN b SKIP 9"),
    "write": ("MATCH (b:Book {title: 'emma'}) DETACH DELETE b", "title: 'emma'"),
}


@pytest.mark.parametrize(
    ("marked_query", "code", "cause_text"), FIXABLE_CASES.values(), ids=FIXABLE_CASES
)
def test_reports_cause_and_fixed_query(
    library_session, split_marked_query, marked_query, code, cause_text
):
    empty_query, expected_query = split_marked_query(marked_query)
    payload = call_procedure(library_session, "diagnose_empty", empty_query)
    assert (payload["cause"]["code"], payload["cause"]["text"]) == (code, cause_text)
    assert payload["fixed_query"] == expected_query


@pytest.mark.parametrize(("query", "cause_text"), UNFIXABLE_CASES.values(), ids=UNFIXABLE_CASES)
def test_reports_cause_without_fixed_query(library_session, query, cause_text):
    payload = call_procedure(library_session, "diagnose_empty", query)
    assert (payload["cause"]["text"], payload["fixed_query"]) == (cause_text, None)


def test_counts_rows_per_step_with_parameters(library_session):
    query = "MATCH (a:Author)-[:WROTE]->(b) WHERE a.name = $name AND b.year < $year RETURN b"
    payload = call_procedure(
        library_session, "diagnose_empty", query, {"name": "Mary Shelley", "year": 1816}
    )
    *steps, summary = payload["steps"]
    assert [(step["description"], step["rows"]) for step in steps] == [
        ("(a:Author)", 2),
        ("-[:WROTE]->(b)", 3),
        ("a.name = $name", 2),
        ("b.year < $year", 0),
    ]
    assert "from 1818 to 1826" in summary["hint"]


def test_wrong_direction_reports_reversed_row_count(library_session):
    payload = call_procedure(
        library_session, "diagnose_empty", "MATCH (b:Book)-[:WROTE]->(a) RETURN a"
    )
    assert "returns 3 rows" in payload["cause"]["message"]


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (b:Book) RETURN b",
        "MATCH (b:Bok) WITH count(b) AS n RETURN n",
        "MATCH (b:Bok) RETURN b UNION MATCH (b:Book) RETURN b",
        "CALL og.version()",
        "SHOW INDEXES",
    ],
)
def test_nonempty_query_has_no_cause(library_session, query):
    payload = call_procedure(library_session, "diagnose_empty", query)
    assert (payload["cause"], payload["fixed_query"]) == (None, None)


@pytest.mark.parametrize("query", ["MATCH (", "RETURN 1 / 0", "MATCH (b {k: $absent}) RETURN b"])
def test_invalid_query_returns_payload_without_aborting_transaction(library_session, query):
    with library_session.begin_transaction() as transaction:
        assert call_procedure(transaction, "diagnose_empty", query)["cause"]["message"]
        assert transaction.run("MATCH (b:Book) RETURN count(b)").single().value() == 4


def test_diagnosis_reports_timeout(library_session, monkeypatch):
    monkeypatch.setattr(diagnosis, "TIMEOUT_SECONDS", 0)
    summary = call_procedure(library_session, "diagnose_empty", "MATCH (b:Bok) RETURN b")["steps"][
        -1
    ]
    assert summary["stopped_early"] and "Stopped early" in summary["verdict"]


def test_strict_mode_fails_only_with_a_verified_fix(library_server):
    with (
        ServerThread(library_server.postgres_url, strict=True) as strict_server,
        strict_server.create_driver() as driver,
    ):
        with pytest.raises(ClientError, match=r"MATCH \(b:Book\)<-\[:WROTE\]-\(a\) RETURN a"):
            driver.execute_query("MATCH (b:Book)-[:WROTE]->(a) RETURN a")
        assert driver.execute_query("MATCH (b:Book {title: 'Ulysses'}) RETURN b").records == []
