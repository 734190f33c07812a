import pytest

from tests.declared_types.support import OWNERSHIP_TYPES, VEHICLE_TYPES

SETUP_QUERY = f"""{VEHICLE_TYPES} {OWNERSHIP_TYPES}
CALL og.create_type('Truck', 'entity', ['Vehicle'])
CALL og.create_type('Person', 'entity')
CALL og.add_property('Vehicle', 'vin', 'string', true, true)
CALL og.add_property('Vehicle', 'colour', 'string')
CALL og.add_property('Truck', 'axles', 'integer')
CALL og.add_property('HAS', 'since', 'date')
CALL og.add_role('HAS', 'holder', 'Person', 0, 1, 3)
CREATE (p:Person)-[:OWNS {{price: 1}}]->(:EV {{vin: 'a', colour: 'red'}}),
       (p)-[:OWNS]->(:Car {{vin: 'b', colour: 'red'}})
"""


def fetch_payload(client, call):
    with client.open_session() as session:
        return session.run(f"CALL og.{call}").single().data()


def index_by_name(entries):
    return {entry["name"]: entry for entry in entries}


def test_schema_output_includes_declarations(primary, secondary):
    initial_version = fetch_payload(secondary, "schema()")["schema_version"]
    primary(SETUP_QUERY)
    schema = fetch_payload(secondary, "schema()")
    types = index_by_name(schema["entity_types"] + schema["relation_types"])
    assert schema["schema_version"] > initial_version
    assert {n: (t["abstract"], t["extends"], t["instances"]) for n, t in types.items()} == {
        "Vehicle": (True, [], 2),
        "Car": (False, ["Vehicle"], 2),
        "EV": (False, ["Car"], 1),
        "Truck": (False, ["Vehicle"], 0),
        "Person": (False, [], 1),
        "HAS": (True, [], 2),
        "OWNS": (False, ["HAS"], 2),
        "LEASES": (False, ["HAS"], 0),
    }

    def summarize_properties(name):
        fields = "type", "required", "key", "count"
        return {p["name"]: tuple(p[field] for field in fields) for p in types[name]["properties"]}

    assert summarize_properties("Truck") == {
        "vin": ("STRING", True, True, 0),
        "colour": ("STRING", False, False, 0),
        "axles": ("INTEGER", False, False, 0),
    }
    assert summarize_properties("Car")["colour"] == ("STRING", False, False, 2)
    assert summarize_properties("HAS") == {
        "price": ("INTEGER", False, False, 1),
        "since": ("DATE", False, False, 0),
    }
    expected_role = {
        "name": "holder",
        "player_type": "Person",
        "position": "source",
        "min": 1,
        "max": 3,
    }
    assert types["LEASES"]["roles"] == [expected_role]
    assert [role["position"] for role in types["HAS"]["roles"]] == ["source", *["target"] * 3]
    assert {"source": "Person", "target": "Vehicle", "count": 2} in types["HAS"]["connects"]
    assert "(:Person)-[:LEASES {since: DATE}]->() extends HAS" in schema["text"].split("\n")
    assert all(secondary(example) for example in schema["examples"])

    matched = index_by_name(
        fetch_payload(secondary, "schema_for('Which trucks are there?')")["matched_types"]
    )
    assert matched["Truck"]["extends"] == ["Vehicle"]
    assert "Vehicle" in matched


def test_query_checks_recognize_declared_names(primary):
    primary(SETUP_QUERY)
    for query, expected in {
        "MATCH (t:Truck) RETURN t.axles, t.vin": (None, []),
        "MATCH (:Person)-[r:LEASES]->(:Truck) RETURN r.since": (None, []),
        "MATCH (:Person)-[r:HAS]->(:Vehicle) RETURN r.price, r.since": (None, []),
        "MATCH (t:Truk) RETURN t": ("UNKNOWN_LABEL", ["Truck"]),
        "MATCH ()-[r:LEASE]->() RETURN r": ("UNKNOWN_RELATIONSHIP_TYPE", ["LEASES"]),
        "MATCH (t:Truck) RETURN t.axels": ("UNKNOWN_PROPERTY", ["axles"]),
        "MATCH (:Car)-[:HAS]->(p:Person) RETURN p": ("WRONG_DIRECTION", []),
    }.items():
        call = "CALL og.explain_error($query) YIELD code, suggestions RETURN code, suggestions"
        ((code, suggestions),) = primary(call, query=query)
        assert (code, suggestions or []) == expected, query
    assert primary.fetch_value(
        "CALL og.estimate('MATCH (t:Truck {axles: 2}) RETURN t') YIELD would_run"
    )


@pytest.mark.parametrize(
    "query", ["MATCH (t:Truck) RETURN t.axles", "MATCH ()-[r:HAS]->() RETURN r"]
)
def test_declared_name_causes_no_warning(primary, secondary, query):
    primary(SETUP_QUERY)
    with secondary.open_session() as session:
        statuses = session.run(query).consume().gql_status_objects
    assert not [status for status in statuses if status.is_notification]
