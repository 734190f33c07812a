import pytest

from tests.declared_types.support import (
    OWNERSHIP_TYPES,
    VEHICLE_TYPES,
    expect_violation,
    start_blocked_query,
)

DECLARE_HOLDER_ROLE = (
    "CALL og.create_type('Person', 'entity') CALL og.add_role('HAS', 'holder', 'Person', 0, 1)"
)
DECLARE_SINGLE_HOLDER = "CALL og.add_role('HAS', 'held', 'Vehicle', 1, 0, 1)"


def test_declared_property_is_enforced_on_subtypes(primary, secondary):
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES)
    primary("CALL og.add_property('Vehicle', 'vin', 'string', true, true)")
    primary("CALL og.add_property('HAS', 'shares', 'list<float> | int')")
    secondary("CREATE (:EV {vin: 'a'})-[:OWNS {shares: [0.5]}]->(:Bike)-[:LEASES]->()")
    for write, message in {
        "CREATE (:EV)": "must have the property `vin`",
        "CREATE (:EV {vin: 1})": "to be of type `STRING`",
        "CREATE (:Car {vin: 'a'})": "already exists",
        "MATCH (n:EV) REMOVE n.vin": "must have the property `vin`",
        "MATCH (n:Bike) SET n:Car": "must have the property `vin`",
        "MATCH ()-[r:LEASES]->() SET r.shares = 'all'": "but was of type `STRING`",
    }.items():
        with expect_violation(message):
            secondary(write)


def test_property_can_be_redeclared_and_is_dropped_with_its_type(primary):
    primary("CREATE (:Doc {n: 1})")
    primary("CALL og.add_property('Doc', 'n', 'integer', true, true)")
    primary("CALL og.add_property('Doc', 'n', 'integer', true, true)")
    primary("CALL og.add_property('Doc', 'n', 'integer | string')")
    primary("CREATE (:Doc {n: 1}), (:Doc {n: 'one'}), (:Doc)")
    with expect_violation("STRING | INTEGER"):
        primary("CREATE (:Doc {n: 1.0})")
    primary("CALL og.drop_type('Doc')")
    assert primary("SHOW CONSTRAINTS") == []


def test_roles_are_enforced_on_subtypes(primary, secondary):
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES + DECLARE_HOLDER_ROLE + DECLARE_SINGLE_HOLDER)
    secondary("CREATE (:Person)-[:OWNS]->(:EV)")
    for write, message in {
        "CREATE (:Dog)-[:OWNS]->(:EV)": "`holder` of `HAS`, as it lacks the label `Person`",
        "CREATE (:Person)-[:LEASES]->(:Dog)": "lacks the label `Vehicle`",
        "MATCH (n:Person) REMOVE n:Person": "needs the label `Person`",
        "MATCH (v:EV) CREATE (:Person)-[:LEASES]->(v)": "than the max of 1",
        "CREATE (p:Person)-[:OWNS]->(v:Car), (p)-[:OWNS]->(v)": "than the max of 1",
    }.items():
        with expect_violation(message):
            secondary(write)
    secondary("MATCH (p)-[r:OWNS]->(v) CREATE (p)-[:LEASES]->(v), (p)-[:OWNS]->(:Car) DELETE r")
    assert primary.fetch_value("MATCH ()-[r:HAS]->() RETURN count(r)") == 2


def test_concurrent_writers_cannot_exceed_max_cardinality(primary, secondary):
    primary(VEHICLE_TYPES + OWNERSHIP_TYPES + DECLARE_SINGLE_HOLDER + "CREATE (:Car)")
    create_query = "MATCH (v:Car) CREATE ()-[:OWNS]->(v)"
    with primary.open_session() as session, session.begin_transaction() as first:
        first.run(create_query + " SET v.sold = true").consume()
        with start_blocked_query(secondary, create_query) as second:
            first.commit()
    with expect_violation("than the max of 1"):
        second.result()


def test_role_label_cannot_be_removed_during_concurrent_relationship_creation(primary, secondary):
    primary(OWNERSHIP_TYPES + DECLARE_HOLDER_ROLE + "CREATE (:Person)")
    with primary.open_session() as session, session.begin_transaction() as first:
        first.run("MATCH (p:Person) CREATE (p)-[:OWNS]->()").consume()
        with start_blocked_query(secondary, "MATCH (p:Person) REMOVE p:Person") as second:
            first.commit()
    with expect_violation("needs the label `Person`"):
        second.result()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("add_property('Car', 'vin', 'string')", "Node(1) with label `Car` required the property"),
        ("add_property('Car', 'seats', 'int', true)", "must have the property `seats`"),
        ("add_property('HAS', 'deed', 'int', false, true)", "property `deed` = 5"),
        ("add_role('HAS', 'holder', 'Car', 0)", "lacks the label `Car`"),
        ("add_role('HAS', 'held', 'Car', 1, 0, 1)", "Node(1) is the `held` of more"),
    ],
)
def test_rejects_declaration_and_reports_violating_entity(primary, call, message):
    primary(
        OWNERSHIP_TYPES + "CREATE ()-[:OWNS {deed: 5}]->(:Car {vin: 1})<-[:LEASES {deed: 5}]-()"
    )
    with expect_violation(message):
        primary(f"CALL og.{call}")


def test_new_subtype_must_satisfy_inherited_roles(primary):
    primary(OWNERSHIP_TYPES + DECLARE_HOLDER_ROLE + "CREATE (:Dog)-[:BURIED]->()")
    with expect_violation("lacks the label `Person`"):
        primary("CALL og.create_type('BURIED', 'relation', ['OWNS'])")
