"""Speculative SQL gives the same results as Python, whether or not speculation succeeds."""

import pytest

from tests.generated.lowered_thresholds import lower_thresholds
from tests.support.cluster import temporary_database
from tests.support.compare import get_outcome
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread

TYPICAL_PROPERTIES = [
    {"i": 7, "f": 2.5, "s": "Ada", "n": "12", "l": [1, 7], "b": True},
    {"i": -3, "f": -0.1, "s": "Émile Ada", "n": "-4", "l": [2], "b": False},
    {"i": 2, "f": 3.0, "s": "", "n": "007", "l": [2, 2], "b": True},
    {},
]
OUTLIER_PROPERTIES = [
    {"i": 2.0, "f": 2, "s": 5, "n": "x", "l": "abc", "b": 1},
    {"i": 2**63 - 1, "f": 1e308, "s": "\u212aİ", "n": "1e3", "l": [0.5] * 200},
    {"i": 0, "f": -0.0, "s": "a\x01", "n": " 1"},
    {"i": "7", "f": float("nan"), "s": ["ada"], "n": "-0"},
    {"i": 2.5, "f": float("-inf"), "s": "Ada\x00"},
    {"i": -0.0, "f": 0.0, "s": "ada"},
    {"i": -(2**63), "f": 2**53 + 1, "s": "Ada" * 1000},
]
EXPRESSIONS = [
    "n.i + 1",
    "n.i * n.i - 2",
    "10 / n.i + n.i % 2",
    "-n.f * 2",
    "n.i / n.f + 0.5",
    "abs(n.i) + abs(n.f)",
    "toInteger(n.f) + toInteger(n.n)",
    "toFloat(n.n) / toFloat(n.i)",
    "size(n.s) + size(n.l)",
    "n.s + toString(n.i)",
    "toUpper(n.n)",
    "toLower(n.s) CONTAINS 'ada'",
    "toLower(n.s) STARTS WITH 'k'",
    "n.i IN n.l",
    "n.b AND n.i > 0",
]
QUERIES = [f"MATCH (n:W) RETURN {value} AS v ORDER BY v LIMIT 9" for value in EXPRESSIONS] + [
    "MATCH (n:W) WHERE n.b RETURN count(*)",
    "MATCH (n:W {n: '12'}) RETURN COUNT { MATCH (m:W) WHERE m.i + 1 < n.i }",
    "MATCH (n:W {n: '12'}) OPTIONAL MATCH (m:W) WHERE m.i * 2 = -6 RETURN m.s",
    "MATCH (n:W) RETURN n.b, sum(n.i) AS total, min(n.i) ORDER BY total, n.b LIMIT 9",
]
# These speculate only while all values of a key have one type.
ORDERING_QUERIES = [
    "MATCH (n:W) RETURN n.f, n.i ORDER BY n.f DESC, n.i LIMIT 3",
    "MATCH (n:W) RETURN n.s, n.f ORDER BY n.s, n.f",
    "MATCH (n:W) RETURN n.s, count(*) ORDER BY n.s DESC",
    "MATCH (n:W) WHERE n.f >= 0 RETURN count(*)",
    "MATCH (n:W) WHERE n.i < 2.5 AND n.s < 'a' RETURN count(*)",
    "MATCH (n:W), (m:W) WHERE n.i < m.f RETURN count(*)",
    "MATCH (n:W), (m:W) WHERE n.i = m.f OR n.s = m.n RETURN count(*)",
    "MATCH (n:W), (m:W) RETURN n.i IN [m.f, m.i, 0] AS v, count(*) ORDER BY v",
]


def test_small_read_speculates_only_on_reuse(server):
    query = "MATCH (n:Small) RETURN n.i ORDER BY n.i DESC LIMIT 1"
    with server.create_driver() as driver:
        fetch_rows(driver, "UNWIND range(1, 50) AS i CREATE (:Small {i: i})")
        fetch_rows(driver, "CALL db.labels()")  # refreshes the catalog
        server.statements.clear()
        assert [fetch_rows(driver, query) for _ in range(3)] == [[[50]]] * 3
        is_speculative = ["made AS" in sql for sql in server.statements if ".node " in sql]
        assert is_speculative == [False, True, True]


@pytest.fixture(scope="module")
def servers(cluster):
    with (
        lower_thresholds(),
        temporary_database(cluster) as url,
        ServerThread(url) as speculating_server,
        ServerThread(url, pushdown=False) as no_pushdown_server,
    ):
        yield speculating_server, no_pushdown_server


@pytest.mark.parametrize("operator", ["CONTAINS", "ENDS WITH"])
def test_stored_string_does_not_match_inside_escape_sequence(servers, operator):
    query = (
        "MATCH (n:Sought) WITH DISTINCT n.sought AS sought MATCH (m:Searched) "
        f"RETURN m.searched {operator} sought"
    )
    with servers[0].create_driver() as driver:
        fetch_rows(driver, "MATCH (n) DETACH DELETE n")
        fetch_rows(driver, "CREATE (:Sought {sought: '\x02'}), (:Searched {searched: 'a\x01'})")
        fetch_rows(driver, "CALL db.labels()")  # refreshes the catalog
        assert fetch_rows(driver, query) == [[False]]


@pytest.mark.parametrize("outlier", [None, *range(len(OUTLIER_PROPERTIES))])
def test_speculative_result_matches_python(servers, outlier):
    speculating_server, no_pushdown_server = servers
    driver_options = {"notifications_min_severity": "OFF"}
    with (
        speculating_server.create_driver(**driver_options) as speculating_driver,
        no_pushdown_server.create_driver(**driver_options) as no_pushdown_driver,
    ):
        fetch_rows(speculating_driver, "MATCH (n) DETACH DELETE n")
        maps = (
            TYPICAL_PROPERTIES
            if outlier is None
            else [*TYPICAL_PROPERTIES, OUTLIER_PROPERTIES[outlier]]
        )
        fetch_rows(
            speculating_driver, "UNWIND $maps AS map CREATE (n:W) SET n = map", {"maps": maps}
        )
        with (
            speculating_driver.session() as speculating_session,
            no_pushdown_driver.session() as no_pushdown_session,
        ):
            for query in QUERIES + ORDERING_QUERIES:
                is_speculative = outlier is None or query in QUERIES
                query += f" // {outlier}"  # a new plan, which has not been deoptimized
                speculating_server.statements.clear()
                assert get_outcome(speculating_session, query) == get_outcome(
                    no_pushdown_session, query
                ), query
                node_statements = [sql for sql in speculating_server.statements if ".node " in sql]
                assert not is_speculative or "made AS" in node_statements[0], query
                assert outlier is not None or len(node_statements) == 1, query


@pytest.mark.parametrize(
    ("outlier", "statement_count"), [("6", 1), ("6.0", 2)], ids=["succeeds", "deoptimizes"]
)
@pytest.mark.parametrize("write", ["SET n.seen = true", "MERGE (n)-[:SEEN]->(:Mark)"])
def test_speculation_in_write_preserves_transaction(servers, write, outlier, statement_count):
    speculating_server, _ = servers
    query = f"MATCH (n:Bet) WHERE n.i % 2 = 0 {write} RETURN count(*) // {outlier}"
    with speculating_server.create_driver() as driver, driver.session() as session:
        fetch_rows(driver, "MATCH (n) DETACH DELETE n")
        fetch_rows(driver, "UNWIND range(1, 5) AS i CREATE (:Bet {i: i})")
        fetch_rows(driver, "CALL db.labels()")  # refreshes the catalog
        with session.begin_transaction() as transaction:
            transaction.run(f"CREATE (:Bet {{i: {outlier}}})").consume()
            speculating_server.statements.clear()
            assert transaction.run(query).values() == [[3]]
            scans = [sql for sql in speculating_server.statements if "ARRAY['Bet']" in sql]
        assert ["made AS" in sql for sql in scans] == [True, False][:statement_count]
        changed_query = "MATCH (n:Bet) WHERE n.seen OR (n)-->() RETURN n.i ORDER BY n.i"
        assert fetch_rows(driver, changed_query) == [[2], [4], [6]]
