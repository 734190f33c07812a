import pytest

from tests.declared_types.support import (
    OWNERSHIP_TYPES,
    VEHICLE_TYPES,
    expect_violation,
    start_blocked_query,
)
from tests.support.driver_helpers import assert_raises_status

CREATE_VEHICLES = """
CREATE (p:Person {name: 'p'}), (car:Car {vin: 1}), (ev:EV {vin: 2}), (bike:Bike {vin: 3}),
       (p)-[:OWNS {deed: 1}]->(car), (p)-[:LEASES {deed: 2}]->(ev), (p)-[:SAW {deed: 3}]->(bike),
       (car)-[:LEASES {deed: 4}]->(bike)
"""
EXPECTED_BY_QUERY = {
    "MATCH (v:Vehicle) RETURN v.vin": [1, 2],
    "MATCH (v:Car) RETURN v.vin": [1, 2],
    "MATCH (v:EV) RETURN v.vin": [2],
    "MATCH (v:Vehicle) RETURN count(v)": [2],
    "MATCH (:Person)-[:HAS]->(v) RETURN v.vin": [1, 2],
    "MATCH ()-[r:HAS]->() RETURN type(r)": ["LEASES", "LEASES", "OWNS"],
    "MATCH ()-[r:HAS]->() RETURN count(r)": [3],
    "MATCH ()-[r:OWNS]->() RETURN r.deed": [1],
    "MATCH ()-[r:HAS|SAW]->() RETURN r.deed": [1, 2, 3, 4],
    "MATCH ()-[r:!HAS]->() RETURN r.deed": [3],
    "MATCH ()-[r:HAS&!OWNS]->() RETURN r.deed": [2, 4],
    "MATCH ()-[r]->() WHERE r:HAS RETURN r.deed": [1, 2, 4],
    "MATCH ()-[r:$('HA' + 'S')]->() RETURN r.deed": [1, 2, 4],
    "MATCH ()-[r]->() WITH r MATCH ()-[r:HAS]->() RETURN r.deed": [1, 2, 4],
    "MATCH (:Person)-[:HAS*]->(v) RETURN v.vin": [1, 2, 3],
    "MATCH (:Person)-[:!SAW&HAS]->+(v) RETURN v.vin": [1, 2, 3],
    "MATCH p = shortestPath((:Person)-[:HAS*]->(:Bike)) RETURN length(p)": [2],
    "MATCH (p:Person) RETURN COUNT { (p)-[:HAS]->() }": [2],
    "MATCH (p:Person)-[a:HAS]->(), (p)-[:OWNS]->() RETURN a.deed": [2],
    "MATCH (p:Person), (c {vin: 1}) MERGE (p)-[r:HAS]->(c) RETURN type(r)": ["OWNS"],
    "MERGE (v:Vehicle {vin: 2}) RETURN labels(v)": [["EV", "Car", "Vehicle"]],
}


def fetch_sorted_column(client, query):
    return sorted(value for (value,) in client(query))


@pytest.mark.parametrize("first", ["data", "declarations"])
def test_a_type_matches_its_subtypes(primary, secondary, first):
    for query in (CREATE_VEHICLES, VEHICLE_TYPES + OWNERSHIP_TYPES)[
        :: 1 if first == "data" else -1
    ]:
        primary(query)
    for client in primary, secondary:
        assert {
            query: fetch_sorted_column(client, query) for query in EXPECTED_BY_QUERY
        } == EXPECTED_BY_QUERY


@pytest.mark.parametrize(
    "query",
    [
        pytest.param("MATCH ()-[r:HAS]->() RETURN count(r.deed)", id="statement"),
        pytest.param("MATCH ()-[r:HAS]->() RETURN count(*)", id="stored-count"),
        pytest.param("MATCH ()-[r:HAS]->() SET r.seen = true RETURN count(*)", id="write"),
        pytest.param(
            "MATCH ()-[r:HAS]->() CALL (r) { SET r.seen = true } IN TRANSACTIONS RETURN count(*)",
            id="in-transactions",
        ),
        pytest.param(
            "CALL og.version() YIELD engine MATCH ()-[r:HAS]->() RETURN count(*)", id="after-a-call"
        ),
        pytest.param(
            "CALL apoc.cypher.run('MATCH ()-[r:HAS]->() RETURN r', {}) YIELD value RETURN count(*)",
            id="inside-a-procedure",
        ),
    ],
)
def test_cached_plan_sees_declarations_of_another_proxy_immediately(primary, secondary, query):
    secondary(CREATE_VEHICLES)
    assert primary.fetch_value(query) == 0
    secondary(OWNERSHIP_TYPES)
    assert primary.fetch_value(query) == 3
    secondary("CALL og.drop_type('LEASES')")
    assert primary.fetch_value(query) == 1


def test_writer_sees_declarations_of_another_proxy_immediately(primary, secondary):
    create = "CREATE (n:EV) RETURN labels(n)"
    assert secondary.fetch_value(create) == ["EV"]
    primary(VEHICLE_TYPES)
    assert secondary.fetch_value(create) == ["EV", "Car", "Vehicle"]
    assert secondary.fetch_value("CREATE (n) SET n:$('Car') RETURN labels(n)") == ["Car", "Vehicle"]
    assert primary.fetch_value("MATCH (v:Vehicle) RETURN count(*)") == 3


def test_declaration_waits_for_open_writer_and_covers_its_data(primary, secondary):
    with secondary.open_session() as session, session.begin_transaction() as writer:
        writer.run("CREATE (:EV)").consume()
        with start_blocked_query(primary, VEHICLE_TYPES) as declaration_future:
            writer.run("CREATE (:Car)").consume()
            writer.commit()
    declaration_future.result()
    assert secondary.fetch_value("MATCH (v:Vehicle) RETURN count(id(v))") == 2


def test_a_writer_waits_for_an_open_declaration(primary, secondary):
    with primary.open_session() as session, session.begin_transaction() as transaction:
        transaction.run(VEHICLE_TYPES).consume()
        with start_blocked_query(secondary, "CREATE (n:Car) RETURN labels(n)") as write_future:
            transaction.commit()
    assert write_future.result() == [[["Car", "Vehicle"]]]


def test_declaration_applies_in_its_transaction_and_is_rolled_back(primary):
    primary(CREATE_VEHICLES)
    query = "MATCH (:Person)-[:HAS]->(v:Vehicle) RETURN count(v.vin)"
    with primary.open_session() as session, session.begin_transaction() as transaction:
        transaction.run(VEHICLE_TYPES + OWNERSHIP_TYPES).consume()
        assert transaction.run(query).value() == [2]
        transaction.rollback()
    assert primary.fetch_value(query) == 0


def test_multiple_inheritance_with_ancestor_declared_later(primary):
    primary(CREATE_VEHICLES)
    primary(VEHICLE_TYPES + "CALL og.create_type('Electric', 'entity')")
    primary("CALL og.create_type('Device', 'entity')")
    primary(
        "CALL og.create_type($graph, 'EV', 'entity', ['Car', 'Electric'])", graph=primary.database
    )
    primary("CALL og.create_type('Electric', 'entity', ['Device'])")
    labels = primary.fetch_value("MATCH (n:EV) RETURN labels(n)")
    assert sorted(labels) == ["Car", "Device", "EV", "Electric", "Vehicle"]


def test_rows_see_subtype_instances_created_by_earlier_rows(primary):
    primary(VEHICLE_TYPES)
    primary("UNWIND ['EV', 'Car'] AS label MERGE (:$(label) {vin: 1})")
    counts = (
        "UNWIND [1, 2] AS i CALL () { MATCH (v:Vehicle) WITH count(v) AS n CREATE (:EV) RETURN n }"
    )
    assert primary(counts + " RETURN n") == [[1], [2]]


def test_a_label_is_not_expanded_as_the_relationship_type_of_its_name(primary):
    primary(OWNERSHIP_TYPES + "CREATE (:OWNS)")
    assert primary("MATCH (n) RETURN n:HAS, n:OWNS") == [[False, True]]


@pytest.mark.parametrize(
    ("index", "query"),
    [
        ("(n:Vehicle) ON (n.vin)", "MATCH (n:Vehicle {vin: 2}) RETURN n.vin"),
        ("(n:Vehicle) ON (n.vin)", "MATCH (n:EV {vin: 2}) RETURN n.vin"),
        ("()-[n:HAS]-() ON (n.deed)", "MATCH ()-[n:HAS {deed: 2}]->() RETURN n.deed"),
        ("()-[n:HAS]-() ON (n.deed)", "MATCH ()-[n:LEASES {deed: 2}]->() RETURN n.deed"),
    ],
)
def test_an_index_serves_subtypes(primary, index, query):
    primary(f"CREATE INDEX FOR {index}")
    primary(CREATE_VEHICLES)
    primary("UNWIND range(10, 1500) AS i CREATE (:EV {vin: i})-[:LEASES {deed: i}]->()")
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES)
    primary.execute_sql("ANALYZE node, relationship")
    assert primary(query) == [[2]]
    sql = primary.fetch_value("CALL og.cypher_sql($query)", query=query)
    values = ", ".join(["'2'"] * len({part[0] for part in sql.split("$")[1:]}))
    plan = primary.execute_sql(f"PREPARE seek AS {sql}; EXPLAIN EXECUTE seek({values})")
    assert "rule_" in str(plan)


def test_constraints_cover_subtypes(primary, secondary):
    primary("CREATE CONSTRAINT FOR (n:Vehicle) REQUIRE n.vin IS UNIQUE")
    primary("CREATE CONSTRAINT FOR ()-[r:HAS]-() REQUIRE r.deed IS RELATIONSHIP KEY")
    primary(CREATE_VEHICLES)
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES)
    with expect_violation("already exists with label `Vehicle` and property `vin` = 1"):
        secondary("CREATE (:EV {vin: 1})")
    with expect_violation("already exists with type `HAS` and property `deed` = 2"):
        secondary("CREATE ()-[:OWNS {deed: 2}]->()")
    with expect_violation("must have the property `deed`"):
        secondary("CREATE ()-[:OWNS]->()")
    primary("CALL og.drop_type('OWNS')")
    secondary("CREATE ()-[:OWNS {deed: 2}]->()")


def test_a_search_index_covers_relationship_subtypes(primary):
    primary("CREATE FULLTEXT INDEX notes FOR ()-[r:HAS]-() ON EACH [r.note]")
    primary("CREATE ()-[:OWNS {note: 'outright'}]->()")
    search = "CALL db.index.fulltext.queryRelationships('notes', 'outright') YIELD relationship "
    assert primary(search + "RETURN type(relationship)") == []
    primary(OWNERSHIP_TYPES)
    assert primary(search + "RETURN type(relationship)") == [["OWNS"]]


def test_rejects_writes_that_violate_hierarchy(primary, secondary):
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES + "CREATE (:Car)")
    for write, message in {
        "CREATE (:Vehicle)": "abstract label `Vehicle`",
        "MERGE (:Vehicle {vin: 9})": "abstract label `Vehicle`",
        "CREATE (n) WITH n SET n:Vehicle": "abstract label `Vehicle`",
        "MATCH (n:Car) REMOVE n:Car": "abstract label `Vehicle`",
        "MATCH (n:Car) REMOVE n:Vehicle": "must also have the labels it extends: `Vehicle`",
        "CREATE ()-[:HAS]->()": "abstract type `HAS`",
    }.items():
        with expect_violation(message):
            secondary(write)
    secondary("CREATE (n:Vehicle) WITH n MATCH (m:Car) SET n:EV REMOVE m:Vehicle:Car")
    assert fetch_sorted_column(primary, "MATCH (n) RETURN size(labels(n))") == [0, 3]


@pytest.mark.parametrize(
    ("setup", "declaration", "message"),
    [
        (["CREATE (:Vehicle)"], VEHICLE_TYPES, "Node(0) has the abstract label"),
        (["CREATE ()-[:HAS]->()"], OWNERSHIP_TYPES, "Relationship(0) has the abstract type"),
        (
            [
                "CREATE CONSTRAINT FOR (n:Vehicle) REQUIRE n.k IS UNIQUE",
                "CREATE (:Car {k: 7}), (:EV {k: 7})",
            ],
            VEHICLE_TYPES,
            "property `k` = 7",
        ),
        (
            ["CREATE CONSTRAINT FOR (n:Vehicle) REQUIRE n.k IS NOT NULL", "CREATE (:Car)"],
            VEHICLE_TYPES,
            "Node(0) with label `Vehicle` must have the property `k`",
        ),
        (
            [
                "CREATE CONSTRAINT FOR ()-[r:HAS]-() REQUIRE r.k IS UNIQUE",
                "CREATE ()-[:OWNS {k: 7}]->()-[:LEASES {k: 7}]->()",
            ],
            OWNERSHIP_TYPES,
            "property `k` = 7",
        ),
    ],
    ids=["abstract-label", "abstract-type", "unique", "exists", "unique-relationship"],
)
def test_rejects_declaration_violated_by_existing_data(primary, setup, declaration, message):
    for query in setup:
        primary(query)
    with expect_violation(message):
        primary(declaration)
    assert primary.execute_sql("SELECT 1 FROM declared_type") == []


def test_invalid_declarations_have_specific_errors(primary):
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES + "CALL og.add_role('OWNS', 'owned', 'EV', 1)")
    for call, message in {
        "create_type('Vehicle', 'entity', ['EV'])": "cycle",
        "create_type('Boat', 'entity', ['Boat'])": "cycle: `Boat` extends `Boat`",
        "create_type('Boat', 'entity', ['Vehicel'])": "Did you mean `Vehicle`?",
        "create_type('Boat', 'entity', ['HAS'])": "has the kind 'relation'",
        "create_type('Car', 'relation')": "has the kind 'entity'",
        "create_type('Boat', 'node')": "'entity' or 'relation'",
        "create_type('other', 'Boat', 'entity')": "session's database",
        "drop_type('Car')": "`EV` extends it",
        "drop_type('EV')": "`OWNS` references it in the role `owned`",
        "drop_type('Cars')": "Did you mean `Car`?",
        "add_property('Car', 'vin', 'strng')": "Did you mean `STRING`?",
        "add_property('Boat', 'vin', 'string')": "Declare it first",
        "add_role('OWNS', 'owner', 'Car', 2)": "ordinal",
        "add_role('OWNS', 'owner', 'Car', 0, 2, 1)": "max >= min",
        "add_role('Car', 'owner', 'Car', 0)": "has the kind 'entity'",
    }.items():
        with assert_raises_status("ArgumentError", message):
            primary(f"CALL og.{call}")
    with assert_raises_status("TypeError", "parents"):
        primary("CALL og.create_type('Boat', 'entity', [1])")
    with assert_raises_status("TokenNameError"):
        primary("CALL og.create_type('', 'entity')")


def test_special_characters_in_names_are_escaped(primary):
    special_name = "a'b\"%s\\{,}"
    primary(
        "CALL og.create_type($odd, 'relation') CALL og.create_type($odd + 2, 'relation', [$odd])",
        odd=special_name,
    )
    primary(
        "CALL og.add_property($odd, $odd, 'int', true, true) CALL og.enable_history($odd)",
        odd=special_name,
    )
    primary("CREATE ()-[r:$($odd + 2)]->() SET r[$odd] = 1", odd=special_name)
    history_query = (
        f"MATCH ()-[r:`{special_name}`]->() CALL og.history(r) YIELD payload RETURN payload"
    )
    assert primary(history_query) == [[{special_name: 1}]]
