import pytest

from boltproxy.store.sources.properties import SCALAR_TYPES
from tests.support.driver_helpers import assert_raises_status, fetch_rows

CREATE_GRAPH_QUERY = """
CREATE (a:A {x: 1, l: [1], e: []})-[:R {k: 1}]->(b:B:A {x: 's'})-[:S]->(), (:A {x: 1.5}), (:C),
       (b)-[:R]->(b)"""


@pytest.fixture(scope="module")
def driver(shared_server):
    shared_server.reset_graph()
    with shared_server.create_driver() as open_driver:
        fetch_rows(open_driver, CREATE_GRAPH_QUERY)
        fetch_rows(open_driver, "CREATE INDEX i FOR (n:A) ON (n.x, n.y)")
        yield open_driver


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("db.ping()", [[True]]),
        ("db.info() YIELD name", [["neo4j"]]),
        ("db.labels()", [["A"], ["B"], ["C"]]),
        ("db.relationshipTypes()", [["R"], ["S"]]),
        ("db.propertyKeys()", [["e"], ["k"], ["l"], ["x"], ["y"]]),
        ("db.awaitIndex('i')", []),
        ("db.awaitIndexes(1)", []),
        (
            "db.schema.nodeTypeProperties()",
            [
                ["", [], None, None, False],
                [":`A`", ["A"], "e", ["StringArray"], False],
                [":`A`", ["A"], "l", ["LongArray"], False],
                [":`A`", ["A"], "x", ["Double", "Long"], True],
                [":`A`:`B`", ["A", "B"], "x", ["String"], True],
                [":`C`", ["C"], None, None, False],
            ],
        ),
        (
            "db.schema.relTypeProperties()",
            [[":`R`", "k", ["Long"], False], [":`S`", None, None, False]],
        ),
        ("dbms.components()", [["Neo4j Kernel", ["5.26.0"], "community"]]),
        ("dbms.showCurrentUser() YIELD username", [["neo4j"]]),
        ("dbms.licenseAgreementDetails() YIELD status", [["yes"]]),
        ("dbms.queryJmx('*:*')", []),
        ("dbms.listConfig('DEFAULT_database') YIELD value", [["neo4j"]]),
        (
            "dbms.clientConfig() YIELD name, value WHERE name =~ 'client.*' RETURN value",
            [["false"]],
        ),
        (
            "dbms.routing.getRoutingTable({address: 'a:1'}) YIELD ttl, servers "
            "RETURN ttl, servers[0]",
            [[300, {"addresses": ["a:1"], "role": "WRITE"}]],
        ),
        ("tx.setMetaData({a: 1}) CALL tx.getMetaData() YIELD metadata RETURN *", [[{"a": 1}]]),
    ],
)
def test_procedure_returns_expected_rows(driver, call, expected):
    assert fetch_rows(driver, f"CALL {call}") == expected


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("db.awaitIndex('none')", "IndexNotFound"),
        ("dbms.routing.getRoutingTable({}, 'none')", "DatabaseNotFound"),
        ("DB.LABELS()", "ProcedureNotFound"),
    ],
)
def test_rejects_invalid_calls(driver, call, code):
    with assert_raises_status(code):
        fetch_rows(driver, f"CALL {call}")


def test_visualization_contains_only_existing_relationships(driver):
    ((nodes, relationships),) = fetch_rows(driver, "CALL db.schema.visualization()")
    assert [(*node.labels, node["indexes"]) for node in nodes] == [
        ("A", ["x,y"]),
        ("B", []),
        ("C", []),
    ]
    patterns = [(r.start_node["name"], r.type, r.end_node["name"]) for r in relationships]
    assert patterns == [(source, "R", target) for source in "AB" for target in "AB"]


def test_node_type_properties_lists_all_storable_types_in_own_writes(driver):
    values = (
        "[true, 1, 1.0, 's', date(), localtime(), time(), localdatetime(), datetime(), "
        "duration('P1D'), point({x: 1, y: 1})]"
    )
    with driver.session() as session, session.begin_transaction() as transaction:
        transaction.run(f"UNWIND {values} AS v CREATE (:T {{v: v}}), (:T {{v: [v]}})")
        transaction.run("CREATE (:T {v: $bytes})", bytes=b"ab")
        result = transaction.run(
            "CALL db.schema.nodeTypeProperties() YIELD nodeLabels, propertyTypes "
            "WHERE nodeLabels = ['T'] RETURN size(propertyTypes)"
        )
        assert result.values() == [[2 * len(SCALAR_TYPES)]]
        transaction.rollback()
