"""Optimizer rewrites reduce work and preserve results."""

import pytest
from neo4j.exceptions import ClientError

from tests.support.cluster import temporary_database
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread
from tests.support.values import parametrize_cases

STOP_COUNT = 600


@pytest.fixture(scope="module")
def ring_graph(cluster):
    """A ring in which each stop links to the next two, and one depot links to all.

    Stop 3 has no name.
    """
    with (
        temporary_database(cluster) as url,
        ServerThread(url) as server,
        server.create_driver() as driver,
    ):
        fetch_rows(driver, "CREATE CONSTRAINT FOR (s:Stop) REQUIRE s.id IS UNIQUE")
        fetch_rows(
            driver,
            "UNWIND range(0, $n - 1) AS i "
            "CREATE (:Stop {id: i, name: CASE WHEN i <> 3 THEN 's' + i END})",
            {"n": STOP_COUNT},
        )
        fetch_rows(
            driver,
            "MATCH (a:Stop) UNWIND [1, 2] AS step MATCH (b:Stop {id: (a.id + step) % $n}) "
            "CREATE (a)-[:NEXT {step: step}]->(b)",
            {"n": STOP_COUNT},
        )
        fetch_rows(driver, "CREATE (d:Depot) WITH d MATCH (s:Stop) CREATE (d)-[:SERVES]->(s)")
        fetch_rows(driver, "CALL db.labels()")  # refreshes the catalog
        yield server, driver


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param(
            "MATCH (a:Stop)-->(b:Stop) WHERE a.id = 4 OR b.id = 5 RETURN a.id, b.id",
            [[3, 5], [4, 5], [4, 6]],
            id="a-match-of-both-arms-comes-once",
        ),
        pytest.param(
            "MATCH (a:Stop)-->(b:Stop) WHERE a.name = 's4' OR b.id = 5 RETURN a.id, b.id",
            [[3, 5], [4, 5], [4, 6]],
            id="an-earlier-arm-is-null",
        ),
        pytest.param(
            "MATCH unread = (a:Stop)-[r*2]->(b:Stop) WHERE a.id = 0 OR b.id = 2 "
            "RETURN a.id, size(r), count(*)",
            [[0, 2, 4], [598, 2, 1], [599, 2, 2]],
            id="repetition",
        ),
        pytest.param(
            "MATCH p = (a:Stop)-->(b:Stop) WHERE (a.id = 4 OR b.id = 9) AND trim(b.name) <> 's5' "
            "RETURN [n IN nodes(p) | n.id]",
            [[[4, 6]], [[7, 9]], [[8, 9]]],
            id="with-a-filter-for-python",
        ),
        pytest.param(
            "UNWIND [1, 2] AS x CALL () { OPTIONAL MATCH (a:Stop)-->(b:Stop) "
            "WHERE a.id = -1 OR b.id = -1 RETURN a } RETURN x, a",
            [[1, None], [2, None]],
            id="optional",
        ),
        pytest.param(
            "MATCH (a:Stop)-[r]->(b:Stop) WHERE a.id = 4 OR b.id = 5 "
            "SET r.seen = coalesce(r.seen, 0) + 1 RETURN r.seen",
            [[1], [1], [1]],
            id="before-a-write",
        ),
    ],
)
def test_or_across_pattern_expands_to_union(ring_graph, query, expected):
    server, driver = ring_graph
    server.statements.clear()
    assert sorted(fetch_rows(driver, query)) == expected
    assert any("NOT coalesce" in sql for sql in server.statements)


@pytest.mark.parametrize(
    ("return_clause", "expected", "is_deduplicated"),
    [
        pytest.param("RETURN DISTINCT b.id", [[1], [2], [3], [4]], True, id="distinct"),
        pytest.param("RETURN count(DISTINCT b), max(b.id)", [[4, 4]], True, id="aggregates"),
        pytest.param("RETURN count(DISTINCT b), count(b)", [[4, 6]], False, id="walks-counted"),
    ],
)
def test_end_nodes_are_deduplicated_only_if_paths_are_unobserved(
    ring_graph, return_clause, expected, is_deduplicated
):
    server, driver = ring_graph
    server.statements.clear()
    assert (
        sorted(fetch_rows(driver, f"MATCH (:Stop {{id: 0}})-[:NEXT*1..2]->(b) {return_clause}"))
        == expected
    )
    assert any("DISTINCT c0" in sql for sql in server.statements) is is_deduplicated


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param(
            "MATCH (s:Stop) RETURN s.name AS name, s.id ORDER BY name DESC LIMIT 2",
            [[None, 3], ["s99", 99]],
            id="property",
        ),
        pytest.param(
            "MATCH (s:Stop) WITH s {.id} AS m RETURN m.id AS id ORDER BY -id LIMIT 1",
            [[599]],
            id="key-of-a-map",
        ),
        pytest.param(
            "MATCH (s:Stop) RETURN s.id AS s ORDER BY s DESC SKIP 1 LIMIT 1",
            [[598]],
            id="a-column-hides-its-subject",
        ),
    ],
)
def test_sort_column_is_deferred_until_after_limit(ring_graph, query, expected):
    assert fetch_rows(ring_graph[1], query) == expected


def run_and_capture_sql(ring_graph, query):
    """Return the rows of `query` and the SQL statements that read the graph for it."""
    server, driver = ring_graph
    server.statements.clear()
    result_rows = fetch_rows(driver, query)
    return result_rows, [
        sql for sql in server.statements if ".node" in sql or "_relationship" in sql
    ]


@parametrize_cases(
    ("pattern", "expected", "recursive"),
    {
        "from-no-passes": ("(a)-[:NEXT*0..1]->()", [[9], [9, 10], [9, 11]], False),
        "exact": ("(a)-[:NEXT*3 {step: 2}]->()", [[9, 11, 13, 15]], False),
        "backwards": ("()-[:NEXT*1..2 {step: 1}]->(a)", [[7, 8, 9], [8, 9]], False),
        "never-back": ("(a)-[:NEXT*2 {step: 1}]-()", [[9, 8, 7], [9, 10, 11]], False),
        "two-hops-a-pass": ("(a)(()-[{step: 1}]->()-[{step: 2}]->()){1}", [[9, 10, 12]], False),
        "too-many": ("(a)-[:NEXT*4 {step: 1}]->()", [[9, 10, 11, 12, 13]], True),
    },
)
def test_short_variable_length_pattern_is_unrolled(ring_graph, pattern, expected, recursive):
    query = f"MATCH (a:Stop {{id: 9}}) MATCH p = {pattern} RETURN [n IN nodes(p) | n.id]"
    result_rows, (sql,) = run_and_capture_sql(ring_graph, query)
    assert sorted(ids for (ids,) in result_rows) == expected
    assert ("RECURSIVE" in sql) is recursive


@parametrize_cases(
    ("value", "expected"),
    {
        "subscript": ("COLLECT { MATCH (s)-->(t) RETURN t.id ORDER BY t.id DESC }[0]", 6),
        "map": ("s {.id, next: [(s)-[{step: 1}]->(t) | t.name]}", {"id": 4, "next": ["s5"]}),
        "aggregate": ("max(head([(s)-[{step: 2}]->(t) | t.name]))", "s6"),
    },
)
def test_subquery_operand_is_pushed_into_same_statement(ring_graph, value, expected):
    result_rows, statements = run_and_capture_sql(
        ring_graph, f"MATCH (s:Stop {{id: 4}}) RETURN {value}"
    )
    assert (result_rows, len(statements)) == ([[expected]], 1)


@parametrize_cases(
    ("value",),
    {
        "case": ("CASE WHEN s.id = 4 THEN [4] ELSE [(s)-->(t) | t.id / 0] END",),
        "coalesce": ("coalesce([s.id], [(s)-->(t) | t.id / 0])",),
    },
)
def test_unreached_subquery_does_not_run(ring_graph, value):
    assert fetch_rows(ring_graph[1], f"MATCH (s:Stop {{id: 4}}) RETURN head({value})") == [[4]]


@parametrize_cases(
    ("entry",),
    {
        "from-another-node": ("[(s)-->(t) | t.id / 0]",),
        "past-a-total": ("COLLECT { MATCH (m)-->() RETURN 1 / count(*) }",),
    },
)
def test_a_map_projection_of_null_runs_no_subquery(ring_graph, entry):
    query = "MATCH (s:Stop {id: 4}) OPTIONAL MATCH (s)-[:SERVES]->(m) "
    assert fetch_rows(ring_graph[1], query + f"RETURN m {{.id, entry: {entry}}}") == [[None]]


def test_the_size_of_a_comprehension_reads_no_property(ring_graph):
    result_rows, (sql,) = run_and_capture_sql(
        ring_graph, "MATCH (s:Stop {id: 1}) RETURN size([(s)-->(t) | t.name])"
    )
    assert result_rows == [[2]]
    assert "'name'" not in sql


def test_comprehension_size_propagates_item_error(ring_graph):
    with pytest.raises(ClientError, match="by zero"):
        fetch_rows(ring_graph[1], "MATCH (s:Stop {id: 1}) RETURN size([(s)-->(t) | t.id / 0])")


@parametrize_cases(
    ("condition", "expected"),
    {
        "ends": ("s.id = startNode(r).id OR s.id = endNode(r).id", [[1], [2]]),
        "in-a-loop": ("s.id IN [each IN [r] | endNode(each).id]", [[2]]),
        "in-a-case": (
            "s.id = CASE WHEN r.step = 1 THEN 7 ELSE endNode([r, 1][r.step]).id END",
            [[7]],
        ),
    },
)
def test_a_seek_takes_its_values_from_subqueries(ring_graph, condition, expected):
    query = f"MATCH (:Stop {{id: 1}})-[r {{step: 1}}]->() MATCH (s:Stop) WHERE {condition}"
    assert fetch_rows(ring_graph[1], f"{query} RETURN s.id ORDER BY s.id") == expected


def test_expansion_starts_at_unique_seek_when_cheaper(ring_graph):
    query = "MATCH (d:Depot) MATCH (d)-[:SERVES]->(s)-[:NEXT*2]->(:Stop {id: 11}) RETURN s.id"
    result_rows, (sql,) = run_and_capture_sql(ring_graph, query)
    assert sorted(result_rows) == [[7], [8], [8], [9]]
    assert sql.index("index_key") < sql.index("SERVES")


@parametrize_cases(
    ("pattern", "expected"),
    {
        "hops": ("(a)-[{step: 1}]->()<-[{step: 2}]-()", ([9, 10, 8], [1, 2])),
        "with-a-repetition": (
            "()-[:NEXT*2 {step: 2}]->(a)-[{step: 1}]->()",
            ([5, 7, 9, 10], [2, 2, 1]),
        ),
    },
)
def test_fixed_length_path_is_selected_without_unnest(ring_graph, pattern, expected):
    ((path,),), (sql,) = run_and_capture_sql(
        ring_graph, f"MATCH (a:Stop {{id: 9}}) MATCH p = {pattern} RETURN p"
    )
    assert ([node["id"] for node in path.nodes], [hop["step"] for hop in path]) == expected
    assert "unnest" not in sql


def test_expansion_is_not_reversed_for_many_input_rows(ring_graph):
    query = (
        "MATCH (d:Depot) UNWIND range(1, 10) AS turn "
        "MATCH (d)-[:SERVES]->(s)-[:NEXT*2]->(:Stop {id: 11}) RETURN count(*)"
    )
    result_rows, statements = run_and_capture_sql(ring_graph, query)
    assert result_rows == [[40]]
    assert not any("index_key" in sql for sql in statements)


@parametrize_cases(
    ("query_suffix", "expected"),
    {
        "nodes": ("(s:Stop) RETURN count(DISTINCT s), count(s)", [STOP_COUNT, 2 * STOP_COUNT]),
        "relationships": ("()-[r:SERVES]->() RETURN count(DISTINCT r)", [STOP_COUNT]),
    },
)
def test_distinct_catalog_count_ignores_input_row_count(ring_graph, query_suffix, expected):
    assert fetch_rows(ring_graph[1], f"UNWIND [1, 2] AS turn MATCH {query_suffix}") == [expected]
