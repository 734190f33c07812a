import pytest

from tests.support.values import parametrize_cases

CREATE_PEOPLE_QUERY = (
    "UNWIND range(1, 10) AS i CREATE (:Person {id: i})-[:OWNS]->(:Pet {name: 'p' + i})"
)

QUERIES = {
    "read": "MATCH (p:Person)-[:OWNS]->(x) WHERE p.id IN $ids RETURN x ORDER BY x.name LIMIT $n",
    "merge": "UNWIND $ids AS id MERGE (p:Person {id: id}) ON MATCH SET p.seen = true RETURN p.id",
    "union": "RETURN 1 AS a UNION RETURN rand() AS a UNION MATCH (n) RETURN toString(n.id) AS a",
    "shortest": "MATCH p = shortestPath((:Person {id: $n})-[*]-(:Pet)) RETURN length(p)",
    "repeat": "MATCH (:Person)((a)-->(b) WHERE toUpper(b.name) > 'P'){1,2}(z) RETURN z",
    "subqueries": "MATCH (p) RETURN [(p)-->(x) | rand()], COUNT { (p)<--() WHERE rand() < 2 }",
    "foreach": "MATCH (p:Person) FOREACH (i IN $ids | CREATE (p)-[:HAS]->(:Tag {i: i}))",
    "inner-transactions": "MATCH (p:Pet) CALL (p) { DETACH DELETE p } IN TRANSACTIONS",
    "procedure": "CALL og.cypher_check('RETURN 1')",
    "nothing": "FINISH",
}
PARAMETERS = {"ids": [1, 2, 11], "n": 1}


@pytest.fixture
def session(server):
    with (
        server.create_driver(warn_notification_severity=None) as driver,
        driver.session() as session,
    ):
        session.run(CREATE_PEOPLE_QUERY).consume()
        yield session


def iter_operators(plan):
    yield plan
    for child in plan.get("children", ()):
        yield from iter_operators(child)


def list_sql_statements(plan):
    return [
        operator["args"]["Details"]
        for operator in iter_operators(plan)
        if operator["operatorType"] == "PostgreSQL"
    ]


def list_sent_flags(server, plan):
    """Return whether each statement in `plan` was sent, possibly inside the version check."""
    return [any(sql in sent for sent in server.statements) for sql in list_sql_statements(plan)]


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_explain_matches_profile(server, session, query):
    server.statements.clear()
    explain_result = session.run(f"EXPLAIN {query}")
    assert explain_result.values() == []
    explain_summary = explain_result.consume()
    assert not explain_summary.counters.contains_updates
    assert not any(list_sent_flags(server, explain_summary.plan))

    profile_result = session.run(f"PROFILE {query}", PARAMETERS)
    rows, profile_summary = profile_result.values(), profile_result.consume()
    assert (explain_result.keys(), explain_summary.query_type) == (
        profile_result.keys(),
        profile_summary.query_type,
    )
    assert (explain_summary.profile, profile_summary.plan) == (None, None)
    assert profile_summary.profile["rows"] == len(rows)
    assert len(list_sql_statements(explain_summary.plan)) == len(
        list_sql_statements(profile_summary.profile)
    )
    assert all(list_sent_flags(server, profile_summary.profile))
    for plan in (explain_summary.plan, profile_summary.profile):
        assert max(len(operator["children"]) for operator in iter_operators(plan)) <= 2


def test_profile_counts_each_operators_rows(session):
    query = """PROFILE UNWIND [1, 2, 3, 99] AS id
        MATCH (p:Person {id: id}) WHERE rand() < p.id - 1 SET p.a = 1"""
    profile = session.run(query).consume().profile
    assert [
        (operator["operatorType"], operator["rows"], operator["dbHits"])
        for operator in iter_operators(profile)
    ] == [
        ("ProduceResults", 0, 0),
        ("Update", 2, 0),
        ("Filter", 2, 0),
        ("PostgreSQL", 3, 1),
        ("Unwind", 4, 0),
    ]
    assert all(operator["time"] > 0 for operator in iter_operators(profile["children"][0]))


def test_explain_names_the_missing_parameters(session):
    summary = session.run("EXPLAIN RETURN $b, $given, $a", given=1).consume()
    (status,) = (
        candidate
        for candidate in summary.metadata["statuses"]
        if candidate["gql_status"] == "01N60"
    )
    assert status["description"].endswith("a, b")


@parametrize_cases(
    ("mode", "expected_indexes_added"), {"explain": ("EXPLAIN", 0), "profile": ("PROFILE", 1)}
)
def test_a_command_has_one_operator(session, mode, expected_indexes_added):
    summary = session.run(f"{mode} CREATE INDEX FOR (p:Person) ON (p.id)").consume()
    assert [operator["operatorType"] for operator in iter_operators(summary.plan)] == [
        "CreateIndex"
    ]
    assert (summary.query_type, summary.counters.indexes_added) == ("s", expected_indexes_added)


def test_estimate_sql_matches_executed_sql(server, session):
    query = "MATCH (x:Pet) WHERE x.name = $name RETURN x.name"
    estimate = session.run("CALL og.estimate($query)", {"query": query}).single()
    assert estimate["sql"] not in server.statements
    session.run(query, name="p1").consume()
    assert estimate["sql"] in server.statements
    assert 0 < estimate["estimated_rows"] < estimate["estimated_cost"]


def list_operator_rows(plan):
    return [(operator["operatorType"], operator.get("rows")) for operator in iter_operators(plan)]


def test_profile_shows_the_alternative_that_a_guard_chose(session):
    query = "PROFILE MATCH (p:Person) RETURN count(*)"
    assert list_operator_rows(session.run(query).consume().profile)[1:] == [("CountFromCatalog", 1)]
    with session.begin_transaction() as transaction:
        transaction.run("CREATE (:Person)").consume()  # the catalog excludes uncommitted writes
        result = transaction.run(query)
        assert result.value() == [11]
        assert list_operator_rows(result.consume().profile)[1:] == [
            ("CountFromCatalog", 1),
            ("PostgreSQL", 1),
        ]


@parametrize_cases(
    ("values", "key"),
    {
        "exact-keys": ("['1p', '2p']", "reverse(x.name)"),
        "inexact-keys": ("[['1p'], ['2p']]", "[reverse(x.name)]"),
    },
)
def test_profile_shows_a_hash_join(session, values, key):
    query = f"UNWIND {values} AS value MATCH (x:Pet) WHERE {key} = value RETURN value"
    assert "HashJoin" in dict(list_operator_rows(session.run(f"EXPLAIN {query}").consume().plan))
    assert list_operator_rows(session.run(f"PROFILE {query}").consume().profile)[1:] == [
        ("HashJoin", 2),
        ("Unwind", 2),
        ("PostgreSQL", 10),
    ]


def test_hash_join_does_not_match_lists_that_contain_null(session):
    query = (
        "UNWIND [['1p', null], ['2p', null]] AS value "
        "MATCH (x:Pet) WHERE [reverse(x.name), null] = value RETURN value"
    )
    profile = session.run(f"PROFILE {query}").consume().profile
    assert ("HashJoin", 0) in list_operator_rows(profile)


def test_profile_shows_the_specialization_for_the_actual_input(server, session):
    query = "PROFILE UNWIND $ids AS id MATCH (p:Person {id: id}) RETURN count(p)"
    for ids, expected_names in ([1], ["PostgreSQL"]), ([1, 2], ["Aggregate", "PostgreSQL"]):
        server.statements.clear()
        profile = session.run(query, ids=ids).consume().profile
        assert [name for name, _ in list_operator_rows(profile)[1:-1]] == expected_names
        assert list_sent_flags(server, profile) == [True]
