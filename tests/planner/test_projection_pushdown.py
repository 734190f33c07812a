"""A statement fetches only the rows and properties that the query reads."""

import re
from random import Random

import pytest
from neo4j.spatial import CartesianPoint, WGS84Point

from tests.support.driver_helpers import fetch_rows
from tests.support.values import parametrize_cases

VARIABLE_PATH_MATCH = "MATCH p = (:Stop {i: 0})-[rs:NEXT*2..3]->() "
FIXED_PATH_MATCH = "MATCH p = (:Stop {i: 0})-[:NEXT*2]->() "  # each entity has separate columns
FULL_ENTITY_PATTERN = re.compile(r"\.embeddings( AS c\d+)?, to_json")


@pytest.fixture
def driver(server):
    with server.create_driver() as driver:
        fetch_rows(driver, "CREATE POINT INDEX FOR (n:Indexed) ON (n.at)")
        fetch_rows(
            driver,
            "CREATE (:Stop {i: 0})-[:NEXT {w: 1}]->(:Stop {i: 1, on: date('2020-01-02')})"
            "-[:NEXT {w: 2}]->(:Stop {i: 2})",
        )
        yield driver


@parametrize_cases(
    ("query", "expected", "full_fetch_count"),
    {
        "a-key-of-nodes": (
            VARIABLE_PATH_MATCH + "RETURN [n IN nodes(p) | n.on.day]",
            [None, 2, None],
            0,
        ),
        "a-key-of-relationships": (
            VARIABLE_PATH_MATCH + "RETURN reduce(s = 0, r IN rs | s + r.w)",
            3,
            0,
        ),
        "both-and-the-length": (
            VARIABLE_PATH_MATCH
            + "RETURN [n IN nodes(p) WHERE any(r IN relationships(p) WHERE r.w = n.i)"
            " | n.i + length(p)]",
            [3, 4],
            0,
        ),
        "a-collected-list": (
            "MATCH (n:Stop) WITH collect(n) AS ns RETURN reduce(s = 0, n IN ns | s + n.i)",
            3,
            0,
        ),
        "a-subquery-on-each": (
            VARIABLE_PATH_MATCH + "RETURN [n IN nodes(p) | COUNT { (n)--() }]",
            [1, 2, 1],
            0,
        ),
        "labels": (VARIABLE_PATH_MATCH + "RETURN all(n IN nodes(p) WHERE n:Stop)", True, 1),
        "items-that-are-kept": (
            VARIABLE_PATH_MATCH + "RETURN [n IN nodes(p) WHERE n.on IS NULL][1].i",
            2,
            1,
        ),
        "the-path-besides": (
            VARIABLE_PATH_MATCH + "RETURN [n IN nodes(p) | n.i][0] + nodes(p)[2].i",
            2,
            2,
        ),
        "a-key-in-a-fixed-path": (FIXED_PATH_MATCH + "RETURN [n IN nodes(p) | n.i]", [0, 1, 2], 0),
        "labels-in-a-fixed-path": (
            FIXED_PATH_MATCH + "RETURN all(n IN nodes(p) WHERE n:Stop)",
            True,
            3,
        ),
        "a-node-as-a-list-of-one": (
            "MATCH (n:Stop {i: 2}) WITH coalesce(n, null) AS m RETURN [x IN m | x.i]",
            [2],
            1,
        ),
        "variables-of-a-group-alone": (
            "MATCH (:Stop {i: 0}) ((a)-->(b) WHERE a.i < b.i)+ () RETURN count(*)",
            2,
            0,
        ),
        "a-group-variable-read-later": (
            "MATCH (:Stop {i: 0}) ((a)-->(b) WHERE a.i < b.i){2,3} () RETURN b[1].i",
            2,
            1,
        ),
    },
)
def test_list_entities_are_fully_fetched_only_if_required(
    server, driver, query, expected, full_fetch_count
):
    server.statements.clear()
    assert fetch_rows(driver, query) == [[expected]]
    sql = " ".join(server.statements)
    assert len(FULL_ENTITY_PATTERN.findall(sql)) == full_fetch_count


@parametrize_cases(
    ("clauses", "expected", "is_fully_fetched"),
    {
        "creates": ("CREATE (m {i: n.i}) RETURN m.i", 1, False),
        "sets-another-key": ("SET n.j = n.i + 1 RETURN n.i", 1, False),
        "sets-the-key": ("SET n.i = 5 RETURN n.i", 5, True),
        "sets-it-by-another-name": ("MATCH (m:Stop) SET m.i = 5 RETURN max(n.i)", 5, True),
        "sets-from-a-map": ("SET n += {i: 5} RETURN n.i", 5, True),
        "deletes": ("DETACH DELETE n RETURN 0", 0, False),
    },
)
def test_write_fetches_full_entities_only_if_required(
    server, driver, clauses, expected, is_fully_fetched
):
    server.statements.clear()
    assert fetch_rows(driver, f"MATCH (n:Stop {{i: 1}}) {clauses}") == [[expected]]
    assert any(map(FULL_ENTITY_PATTERN.search, server.statements)) is is_fully_fetched


def test_inner_transaction_returns_type_of_deleted_relationship(driver):
    query = "MATCH ()-[r {w: 1}]->() CALL (r) { DELETE r } IN TRANSACTIONS RETURN type(r)"
    with driver.session() as session:
        assert session.run(query).value() == ["NEXT"]


def _generate_point(random, point_type):
    """Return a random point, often near a pole or the 180th meridian."""
    x = random.choice([random.uniform(-180, 180), random.uniform(175, 180), -180, 0.0, -0.0, 3])
    y = random.choice([random.uniform(-90, 90), random.uniform(85, 90), 0, 4])
    system, dimension = point_type
    return system((x, y, random.choice([0, 9e3, -5e6, -2e7]))[:dimension])


@pytest.mark.parametrize(
    "point_type", [(s, n) for s in (CartesianPoint, WGS84Point) for n in (2, 3)]
)
def test_point_index_seek_matches_scan(driver, point_type):
    random = Random(7)
    points = [_generate_point(random, point_type) for _ in range(40)]
    stored = [*points, CartesianPoint((1, 1)), "text", 5, None]
    fetch_rows(driver, "UNWIND $all AS at CREATE (:Indexed:Plain {at: at})", {"all": stored})
    pairs = [random.sample(points, 2) for _ in range(40)] + [[points[0]] * 2, [points[0], 1]]
    radii = [0, 5, 5e5, 1e308, float("inf"), float("nan"), -1, "far", None]
    for predicate in (
        "point.distance(n.at, pair[0]) <= point.distance(pair[1], pair[0])",
        "$radii[i % 9] > point.distance(pair[0], n.at)",
        "point.withinBBox(n.at, pair[0], pair[1])",
    ):
        indexed, scanned = (
            fetch_rows(
                driver,
                "UNWIND range(0, size($pairs) - 1) AS i WITH i, $pairs[i] AS pair "
                f"MATCH (n:{label}) WHERE {predicate} RETURN i, count(n) ORDER BY i",
                {"pairs": pairs, "radii": radii},
            )
            for label in ("Indexed", "Plain")
        )
        assert indexed == scanned != [], predicate


@parametrize_cases(
    ("predicate", "expected_count"),
    {
        "a-distance": ("point.distance(n.at, point({x: 50, y: 0})) < 1.5", 3),
        "a-box": ("point.withinBBox(n.at, point({x: 49, y: 0}), point({x: 51, y: 1}))", 3),
    },
)
def test_point_index_skips_rows_outside_region(driver, predicate, expected_count):
    fetch_rows(driver, "UNWIND range(0, 99) AS x CREATE (:Indexed {at: point({x: x, y: 0})})")
    query = f"PROFILE MATCH (n:Indexed) WHERE {predicate} RETURN n"
    records, summary, _ = driver.execute_query(query)
    operator = summary.profile
    while operator.get("children"):
        (operator,) = operator["children"]
    assert len(records) == operator["rows"] == expected_count
