"""The number of SQL statements per query, and the indexes that PostgreSQL uses for them."""

import re

import psycopg
import pytest

from tests.support.cluster import temporary_database
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread

PERSON_COUNT = 200


@pytest.fixture(scope="module")
def social_graph(cluster):
    with (
        temporary_database(cluster) as url,
        ServerThread(url) as server,
        server.create_driver() as driver,
    ):
        fetch_rows(driver, "CREATE CONSTRAINT FOR (p:Person) REQUIRE p.id IS UNIQUE")
        fetch_rows(driver, "CREATE INDEX FOR (p:Person) ON (p.name)")
        fetch_rows(
            driver,
            "UNWIND range(0, $n - 1) AS i CREATE (:Person {id: i, name: 'p' + i, age: i % 50})",
            {"n": PERSON_COUNT},
        )
        fetch_rows(
            driver,
            "MATCH (a:Person) UNWIND [1, 2] AS step MATCH (b:Person {id: (a.id + step) % $n}) "
            "CREATE (a)-[:KNOWS {step: step}]->(b)",
            {"n": PERSON_COUNT},
        )
        yield server, driver


def run_and_capture_sql(social_graph, query, parameters=None, scheme="bolt"):
    """Return the rows of `query` and the SQL of its second run, which prepares nothing."""
    server, _ = social_graph
    with server.create_driver(scheme) as driver:
        fetch_rows(driver, query, parameters)
        server.statements.clear()
        return fetch_rows(driver, query, parameters), list(server.statements)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param("MATCH (p:Person {id: 7}) RETURN p.name", [["p7"]], id="point-read"),
        pytest.param(
            "MATCH (:Person {id: 7})-[:KNOWS]->()-[:KNOWS]->(f) "
            "RETURN f.id, count(*) AS n ORDER BY n DESC, f.id",
            [[10, 2], [9, 1], [11, 1]],
            id="two-hop-aggregate",
        ),
        pytest.param(
            "MATCH (p:Person) RETURN p.id ORDER BY p.age DESC, p.id LIMIT 2",
            [[49], [99]],
            id="order-by-limit",
        ),
        pytest.param(
            "MATCH (p:Person {id: 1}) OPTIONAL MATCH (p)-[:KNOWS {step: 9}]->(f) RETURN f",
            [[None]],
            id="optional-match",
        ),
        pytest.param(
            "MATCH (p:Person {id: 1}) WHERE (p)-[:KNOWS]->() RETURN COUNT { (p)--() }",
            [[4]],
            id="subqueries",
        ),
        pytest.param(
            "MATCH (p:Person) WHERE toUpper(p.name) = 'P3' "
            "MATCH (p)-[:KNOWS]->(f) RETURN sum(f.id)",
            [[9]],
            id="a-python-filter-waits",
        ),
        pytest.param(
            "MATCH path = (:Person {id: 0})-[:KNOWS*2]->(:Person {id: 4}) "
            "RETURN [n IN nodes(path) | n.id]",
            [[[0, 2, 4]]],
            id="variable-length",
        ),
        pytest.param(
            "UNWIND [5, 3] AS id MATCH (p:Person {id: id}) RETURN p.name",
            [["p5"], ["p3"]],
            id="lookups-keep-their-order",
        ),
    ],
)
def test_common_read_is_one_statement(social_graph, scheme, query, expected):
    result_rows, statements = run_and_capture_sql(social_graph, query, scheme=scheme)
    assert (result_rows, len(statements)) == (expected, 1), statements


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_bulk_merge_has_bounded_statement_count(server, scheme):
    merge = "UNWIND $rows AS row MERGE (i:Item {id: row.id}) SET i.name = row.name RETURN count(*)"
    with server.create_driver(scheme) as driver:
        fetch_rows(driver, "CREATE CONSTRAINT FOR (i:Item) REQUIRE i.id IS UNIQUE")
        items = [{"id": i, "name": f"item {i}"} for i in range(10_000)]
        server.statements.clear()
        assert fetch_rows(driver, merge, {"rows": items}) == [[10_000]]
        graph_statements = [sql for sql in server.statements if '"graph_neo4j".node' in sql]
        match, *chunks = [sql.split()[0] for sql in graph_statements]
        assert (match, set(chunks)) == ("WITH", {"INSERT"})
        assert len(chunks) <= 6
        # With BEGIN, savepoints, COMMIT and the bookmark.
        assert len(server.statements) - len(chunks) <= 10, server.statements


@pytest.mark.parametrize(
    "query",
    [
        pytest.param(
            "MATCH (p:Person) RETURN sum(size([(p)-->(f) | f {.id}]))", id="comprehension"
        ),
        pytest.param(
            "MATCH (p:Person) CALL (p) { MATCH (p)-->(f) RETURN f ORDER BY -f.id LIMIT 1 } "
            "RETURN count(f)",
            id="subquery",
        ),
        pytest.param(
            "MATCH (a:Person) MATCH (b:Person {id: (a.id + 3) % 200}) "
            "RETURN sum(length(shortestPath((a)-[*]->(b))))",
            id="shortest-paths",
        ),
        pytest.param("MATCH (p:Person) SET p.degree = COUNT { (p)--() }", id="set-from-subquery"),
        pytest.param(
            "UNWIND range(0, 199) AS i CALL (i) { MERGE (p:Person {id: i}) SET p += {seen: i} }",
            id="writing-subquery",
        ),
        pytest.param(
            "UNWIND range(0, 199) AS i CALL (i) { MERGE (p:Person {id: i}) WITH p "
            "CALL db.create.setNodeVectorProperty(p, 'v', [1.0, i]) SET p.seen = i }",
            id="subquery-that-sets-a-vector",
        ),
        pytest.param("MATCH (a:Person)-[:KNOWS]->(b) MERGE (a)-[:KNOWS]->(b)", id="merge"),
    ],
)
def test_no_operator_sends_a_statement_for_each_row(social_graph, query):
    _, statements = run_and_capture_sql(social_graph, query)
    assert 0 < len(statements) < PERSON_COUNT / 10, statements


@pytest.mark.parametrize(
    "condition",
    [
        "p.name = 'p7'",
        "p.name IN ['p7', 'none']",
        "p.name = 'p7' OR p.name = 'none'",
        "p.name STARTS WITH 'p7' AND size(p.name) = 2",
        "'p7' <= p.name < 'p70'",
    ],
)
def test_each_predicate_type_uses_index_seek(social_graph, condition):
    result_rows, (sql,) = run_and_capture_sql(
        social_graph, f"MATCH (p:Person) WHERE {condition} RETURN p.id"
    )
    assert result_rows == [[7]]
    assert re.search(r"rule_\d+.*\n.*Index Cond", get_generic_plan(social_graph[0], sql))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param(
            "MATCH (p:Person) WITH collect(p.id) AS ids "
            "MATCH (q:Person) WHERE q.age IN ids RETURN count(q)",
            PERSON_COUNT,
            id="collected",
        ),
        pytest.param(
            "UNWIND [1, 2, 3] AS id MATCH (p:Person {id: id}) WHERE p.age IN $ages RETURN count(p)",
            2,
            id="one-parameter-for-many-rows",
        ),
    ],
)
def test_in_list_is_bound_once(social_graph, query, expected):
    result_rows, statements = run_and_capture_sql(social_graph, query, {"ages": [1, 3]})
    assert result_rows == [[expected]]
    assert re.search(r"IN \(SELECT jsonb_array_elements\(\$\d", statements[-1])


def test_expand_uses_source_index_without_type_statistics(social_graph):
    server, driver = social_graph
    with psycopg.connect(server.postgres_url, autocommit=True) as connection:
        connection.execute("ANALYZE")
    fetch_rows(driver, "CREATE INDEX FOR ()-[r:NEW]-() ON (r.weight)")
    fetch_rows(driver, "MATCH (a:Person) CREATE (a)-[:NEW {weight: 1}]->(a)")
    result_rows, (sql,) = run_and_capture_sql(
        social_graph, "MATCH (:Person {id: 3})-[r:NEW]->() RETURN r.weight"
    )
    assert result_rows == [[1]]
    assert "relationship_source" in get_generic_plan(server, sql)


@pytest.mark.parametrize(
    ("arrow", "lookup_count"), [("->", 1), ("-", 2)], ids=["directed", "either-way"]
)
def test_merge_seeks_relationship_by_both_endpoints(social_graph, arrow, lookup_count):
    match_clause = "MATCH (a:Person {id: 3}), (b:Person {id: 5})"
    result_rows, statements = run_and_capture_sql(
        social_graph, f"{match_clause} MERGE (a)-[r:KNOWS]{arrow}(b) RETURN r.step"
    )
    assert result_rows == [[2]]
    (sql,) = (statement for statement in statements if "'KNOWS'" in statement)
    conditions = re.findall(r"Index Cond: .*KNOWS.*", get_generic_plan(social_graph[0], sql))
    assert [("source = " in condition, "target = " in condition) for condition in conditions] == [
        (True, True)
    ] * lookup_count


@pytest.mark.parametrize(
    ("pattern", "index"),
    [("-[:HAS]->", "relationship_source"), ("<-[:HAS]-", "relationship_target")],
    ids=["outwards", "inwards"],
)
def test_expand_uses_direction_index_with_supernode(postgres_url, pattern, index):
    with ServerThread(postgres_url) as server, server.create_driver() as driver:
        fetch_rows(driver, f"CREATE (h) FOREACH (i IN range(1, 5000) | CREATE (h){pattern}())")
        with psycopg.connect(postgres_url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
        query = f"MATCH (a){pattern}(b) WHERE id(a) = 7 RETURN id(b)"
        result_rows, (sql,) = run_and_capture_sql((server, driver), query)
        assert result_rows == []
        plan = get_generic_plan(server, sql)
    assert index in plan
    assert int(re.search(rf"{index} .* rows=(\d+)", plan)[1]) <= 20


def get_generic_plan(server, sql):
    with psycopg.connect(server.postgres_url, options="-c enable_seqscan=off") as connection:
        plan = connection.pgconn.exec_(f"EXPLAIN (GENERIC_PLAN) {sql}".encode())
        return "\n".join(plan.get_value(row, 0).decode() for row in range(plan.ntuples))
