import pytest

from tests.support.driver_helpers import assert_raises_status, fetch_rows
from tests.support.values import parametrize_cases

CREATE_GRAPH_QUERY = """CREATE (a:P {n: 'a', at: datetime()})-[:K {w: [1]}]->(b:P:Q {n: 'b'}),
(b)-[:K]->(c:P {n: 'c'})-[:K]->(a), (a)-[:M]->(:M {n: 'm'})<-[:M]-(c)"""


@pytest.fixture
def populated_driver(driver):
    fetch_rows(driver, CREATE_GRAPH_QUERY)
    return driver


def test_empty_graph_has_empty_schema(driver):
    assert fetch_rows(driver, "CALL apoc.meta.data({sample: 1000})") == []
    assert fetch_rows(driver, "CALL apoc.meta.schema()") == [[{}]]
    assert fetch_rows(driver, "CALL apoc.meta.subGraph({})") == [[[], []]]


def test_meta_data_lists_properties_and_relationships(populated_driver):
    query = "CALL apoc.meta.data() YIELD label, property, type, other, elementType AS of RETURN *"
    assert fetch_rows(populated_driver, query) == [
        ["K", "relationship", ["P", "Q"], "P", "RELATIONSHIP"],
        ["K", "relationship", ["P"], "Q", "RELATIONSHIP"],
        ["K", "relationship", [], "w", "LIST"],
        ["M", "relationship", ["M"], "P", "RELATIONSHIP"],
        ["P", "node", ["P", "Q"], "K", "RELATIONSHIP"],
        ["P", "node", ["M"], "M", "RELATIONSHIP"],
        ["P", "node", [], "at", "DATE_TIME"],
        ["P", "node", [], "n", "STRING"],
        ["Q", "node", ["P"], "K", "RELATIONSHIP"],
        ["Q", "node", [], "n", "STRING"],
        ["M", "node", [], "n", "STRING"],
    ]


def test_meta_schema_suffixes_type_with_same_name_as_label(populated_driver):
    fetch_rows(populated_driver, "CREATE CONSTRAINT FOR (m:M) REQUIRE m.n IS UNIQUE")
    ((schema,),) = fetch_rows(populated_driver, "CALL apoc.meta.schema({sample: -1})")
    assert schema["M (RELATIONSHIP)"] == {"type": "relationship", "count": 2, "properties": {}}
    assert schema["M"] == {
        "type": "node",
        "count": 1,
        "labels": [],
        "properties": {
            "n": {"type": "STRING", "indexed": True, "unique": True, "existence": False}
        },
        "relationships": {"M": {"direction": "in", "count": 2, "labels": ["P"], "properties": {}}},
    }


def test_meta_stats_includes_own_writes_without_reading_entities(server, populated_driver):
    with populated_driver.session() as session, session.begin_transaction() as transaction:
        transaction.run("CREATE (:New)").consume()
        server.statements.clear()
        (stats,) = transaction.run("CALL apoc.meta.stats()").data()
    assert stats["labels"] == {"P": 3, "Q": 1, "M": 1, "New": 1}
    assert stats["relTypes"]["()-[:K]->(:Q)"] == 1
    assert not any(".node " in str(statement) for statement in server.statements)


def test_meta_subgraph_filters_labels_and_types(populated_driver):
    query = """CALL apoc.meta.subGraph({excludeLabels: ['Q'], includeRels: ['K']})
    YIELD nodes, relationships RETURN [n IN nodes | [n.name, n.count]],
    [r IN relationships | [apoc.any.property(r, 'type'), r.count]]"""
    assert fetch_rows(populated_driver, query) == [[[["M", 1], ["P", 3]], [["K", 3]]]]


def test_schema_procedures_create_list_and_drop_indexes(driver):
    fetch_rows(driver, "UNWIND range(1, 8) AS i CREATE (:A {k: i % 2, u: i})")
    assert fetch_rows(driver, "CALL apoc.schema.assert({A: ['k']}, {A: ['u']})") == [
        ["A", "k", ["k"], False, "CREATED"],
        ["A", "u", ["u"], True, "CREATED"],
    ]
    query = """CALL apoc.schema.nodes({labels: ['A']}) YIELD name, type, size, valuesSelectivity
    RETURN name, type, size, valuesSelectivity ORDER BY name, type"""
    assert fetch_rows(driver, query) == [
        [":A(k)", "RANGE", 8, 0.25],
        [":A(u)", "RANGE", 8, 1.0],
        [":A(u)", "UNIQUENESS", 0, 0.0],
    ]
    assert fetch_rows(driver, "CALL apoc.schema.properties.distinct('A', 'k')") == [[[0, 1]]]
    query = "CALL apoc.schema.assert({A: ['k']}, {}) YIELD action RETURN action"
    assert fetch_rows(driver, query) == [["KEPT"], ["DROPPED"]]
    assert fetch_rows(driver, "SHOW CONSTRAINTS") == []


@parametrize_cases(
    "config, paths",
    {
        "no-relationship-twice": ("relationshipFilter: 'K>'", "a ab abc abca"),
        "no-node-twice": ("relationshipFilter: '<K', uniqueness: 'NODE_PATH'", "a ac acb"),
        "breadth-first": ("uniqueness: 'NODE_GLOBAL'", "a ab ac am"),
        "depth-first": ("uniqueness: 'NODE_GLOBAL', bfs: false", "a ab abc abcm"),
        "levels": ("relationshipFilter: 'K>|M>', minLevel: 2, maxLevel: 2", "abc"),
        "limit": ("uniqueness: 'NONE', limit: 3", "a ab ac"),
        "denied-label": ("labelFilter: '-Q|-M'", "a ac"),
        "both-labels": ("labelFilter: 'P:Q'", "a ab"),
        "terminator": ("labelFilter: '/M', relationshipFilter: '>'", "am abcm abcam"),
        "start-is-filtered": ("labelFilter: 'M', filterStartNode: true", ""),
        "sequence": ("sequence: 'P, M>, >M, <M'", "am"),
        "end-node": ("endNodes: [c], maxLevel: 2, denylistNodes: [b]", "ac amc"),
    },
)
def test_expand_config_returns_expected_paths(populated_driver, config, paths):
    query = f"""MATCH (a {{n: 'a'}}), (b {{n: 'b'}}), (c {{n: 'c'}})
    CALL apoc.path.expandConfig(a, {{{config}}}) YIELD path
    RETURN apoc.text.join([node IN nodes(path) | node.n], '')"""
    assert [path for (path,) in fetch_rows(populated_driver, query)] == paths.split()


@pytest.mark.parametrize("bfs", [True, False])
def test_expansions_are_batched_and_fetch_only_required_properties(server, driver, bfs):
    create_ring_query = """UNWIND range(0, 199) AS i CREATE (n:N {i: i}) WITH collect(n) AS ring
    UNWIND ring AS a WITH a, ring[a.i - 1] AS b CREATE (a)-[:R]->(b)"""
    fetch_rows(driver, create_ring_query)
    server.statements.clear()
    query = """MATCH (a:N) CALL apoc.path.expandConfig(a, {maxLevel: 2, bfs: $bfs}) YIELD path
    RETURN count(*), sum(length(path))"""
    assert fetch_rows(driver, query, {"bfs": bfs}) == [[1000, 1200]]
    assert len(server.statements) < 12
    assert sum("properties" in statement for statement in server.statements) == 1  # the start nodes


@parametrize_cases(
    "rest, expected",
    {
        "property": ("subgraphNodes(a, c) YIELD node RETURN node.n", ["a", "m"]),
        "label": ("subgraphNodes(a, c) YIELD node AS n WHERE n:M RETURN 1", [1]),
        "renamed": ("subgraphNodes(a, c) YIELD node WITH node AS n RETURN n.n", ["a", "m"]),
        "written": ("subgraphNodes(a, c) YIELD node SET node.n = 1 RETURN a.n", [1, 1]),
        "list": ("subgraphAll(a, c) YIELD nodes RETURN nodes[1].n", ["m"]),
        "end": ("spanningTree(a, c) YIELD path RETURN last(nodes(path)).n", ["a", "m"]),
        "hops": (
            "spanningTree(a, c) YIELD path RETURN [r IN relationships(path) | type(r)]",
            [[], ["M"]],
        ),
    },
)
def test_expansion_fetches_all_required_properties(populated_driver, rest, expected):
    query = f"MATCH (a {{n: 'a'}}) WITH a, {{relationshipFilter: 'M>'}} AS c CALL apoc.path.{rest}"
    assert [value for (value,) in fetch_rows(populated_driver, query)] == expected


def test_subgraph_all_returns_induced_subgraph(populated_driver):
    query = """MATCH (a {n: 'a'})
    CALL apoc.path.subgraphAll(a, {relationshipFilter: '', labelFilter: 'P', maxLevel: 1})
    YIELD nodes, relationships RETURN [n IN nodes | n.n], size(relationships)"""
    assert fetch_rows(populated_driver, query) == [[["a", "b", "c"], 3]]


def test_graph_functions_accept_arbitrary_expressions(populated_driver):
    query = """MATCH (r {n: 'a'}), (node {n: 'b'})
    RETURN apoc.node.degree(r), apoc.node.degree([r][0], '<K|M>'), apoc.node.degree.out(r, 'K'),
    apoc.node.degree(null), apoc.node.relationship.exists(node, 'M'),
    apoc.nodes.connected(coalesce(node), r, '<K'), apoc.map.removeKey(r, 'at')"""
    assert fetch_rows(populated_driver, query) == [[3, 2, 1, None, False, True, {"n": "a"}]]


@parametrize_cases(
    "name, expected_message",
    {"misspelt": ("meta.shema", "apoc.meta.schema"), "reads-a-url": ("load.json", "load.json")},
)
def test_unknown_procedure_raises_procedure_not_found(driver, name, expected_message):
    with assert_raises_status("ProcedureNotFound", expected_message):
        fetch_rows(driver, f"CALL apoc.{name}()")
