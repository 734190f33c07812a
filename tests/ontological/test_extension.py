"""Tests that need the real extension: its known bugs, plan cache and functions."""

import pytest
from neo4j.exceptions import Neo4jError

from tests.ontological.extension import call_og_cypher, execute_sql
from tests.support.server import ServerThread

MATCH_ANN = "MATCH (p:Person {name: 'Ann'})"
CREATE_CHAIN_QUERY = "CREATE (:First)" + "-[:NEXT]->(:Later)" * 10

# The incorrect results that the extension returns, without an error, when called directly.
KNOWN_BUGS = {
    "union": ("RETURN 1 AS x UNION RETURN 2 AS x", [1]),
    "null-equals-null": ("RETURN null = null", [True]),
    "eight-hops": ("MATCH (:First)-[*1..]->(n) RETURN count(n)", [8]),
    "star-is-one-hop": ("MATCH (:First)-[*]->(n) RETURN count(n)", [1]),
    "with-in-a-write": ("MATCH (p:Person) WITH p LIMIT 1 SET p.seen = true RETURN count(p)", [3]),
    "property-as-text": ("MATCH (p)-[:ACTED_IN]->() RETURN collect(p.born)", [["1970"]]),
    "computed-float": ("CREATE (n:Sum {x: 1 + 1, y: -1}) RETURN [1 + 1, -1]", [[2.0, -1.0]]),
    "failed-function": ("CREATE (n:Sum {x: sqrt(4)}) RETURN n.x", [None]),
    "kept-properties": (f"{MATCH_ANN} SET p = {{}} RETURN p.born", [1970]),
    "merge-again": ("UNWIND ['Ann'] AS n MERGE (p:Person {name: n}) RETURN p.born", [None]),
    "property-named-id": ("MATCH (p:Person {id: '1'}) RETURN count(p)", [0]),
    "unanchored-regex": ("MATCH (p:Person) WHERE p.name =~ 'nn' RETURN p.name", ["Ann"]),
    "wildcard": ("MATCH (p:Person) WHERE p.name STARTS WITH '_n' RETURN p.name", ["Ann"]),
    "ignored-map": ("MATCH (:Movie)<-[{rating: 1}]-() RETURN count(*)", [2]),
    "optional-nulls": ("MATCH (m:Movie) OPTIONAL MATCH (m)--(:Critic) RETURN count(*)", [2]),
    "choice-of-labels": ("MATCH (p:Person|Movie) RETURN count(p)", [0]),
    "hop-taken-twice": ("MATCH ()-[:FOLLOWS]->()-[:FOLLOWS*1..1]-() RETURN count(*)", [1]),
    "null-is-unequal": ("MATCH (p:Person) WHERE p.born <> 1970 RETURN count(p)", [2]),
}


@pytest.mark.parametrize(("query", "incorrect_result"), KNOWN_BUGS.values(), ids=KNOWN_BUGS)
def test_known_extension_bug_still_exists(url, query, incorrect_result):
    call_og_cypher(url, CREATE_CHAIN_QUERY)
    assert repr([value for row in call_og_cypher(url, query) for value in row.values()]) == repr(
        incorrect_result
    )


def get_error_text(session, query, **parameters):
    with pytest.raises(Neo4jError) as caught:
        list(session.run(query, parameters))
    return f"{caught.value.code}: {caught.value.message}"


def test_bounded_paths_exceed_eight_hops(session):
    session.run(CREATE_CHAIN_QUERY)
    assert session.run("MATCH (:First)-[*1..20]->(n) RETURN count(n)").value() == [10]


def test_schema_change_and_rollback_invalidate_cached_plan(session):
    count_query = "MATCH (n:Prize) RETURN count(n)"
    assert session.run(count_query).value() == [0]
    session.run("CREATE (:Prize)")
    with session.begin_transaction() as tx:
        tx.run("CREATE (:Prize)")
        assert tx.run(count_query).value() == [2]
        tx.rollback()
    assert session.run(count_query).value() == [1]
    session.run("CREATE (:Prize {year: 2010})")
    assert session.run(count_query).value() == [2]


def test_a_write_returns_what_it_stored(session):
    query = f"{MATCH_ANN} SET p += $more REMOVE p.id RETURN properties(p)"
    stored = {"name": "Ann", "born": -5, "height": 2.0, "tags": ["it's", "\\"]}
    assert session.run(query, more={"born": -5, "tags": stored["tags"]}).value() == [stored]
    merged = session.run("MERGE (p:Person {name: $name}) RETURN p.born", name="Ann")
    assert merged.value() == [-5]


@pytest.mark.parametrize(
    ("properties", "expected_message"),
    [("born: 1.5", "Person.born"), ("Name: 'Di'", "name and Name")],
)
def test_write_that_corrupts_column_is_rolled_back(session, properties, expected_message):
    assert expected_message in get_error_text(session, f"CREATE (:Person {{{properties}}})")
    assert session.run(f"{MATCH_ANN} RETURN p.born").value() == [1970]


def test_vector_index_returns_nearest_node(session):
    options = "OPTIONS {indexConfig: {`vector.dimensions`: 2}}"
    session.run(f"CREATE VECTOR INDEX near FOR (d:Doc) ON (d.embedding) {options}")
    session.run("UNWIND $all AS v CREATE (:Doc {embedding: v})", all=[[1.0, 0.5], [0.0, 1.0]])
    search = "CALL db.index.vector.queryNodes('near', 1, $v) YIELD node RETURN node.embedding"
    assert repr(session.run(search, v=[1.0, 0.4]).value()) == "[[1.0, 0.5]]"


def test_each_graph_is_a_database(url, driver):
    execute_sql(url, "SELECT og_create_graph('Other')")
    with driver.session(database="other") as session:
        ann = session.run(f"USE neo4j {MATCH_ANN} RETURN elementId(p)").value()[0]
        session.run("CREATE (:Person {name: 'Di'})")
        assert session.run("MATCH (p:Person) RETURN p.name").value() == ["Di"]
        assert "no label or type" in get_error_text(session, "MATCH (n) DETACH DELETE n")
        assert "in this database" in get_error_text(session, "CALL og.history($id)", id=ann)


def test_indexes_constraints_and_search(session):
    unique = session.run("CREATE CONSTRAINT one FOR (p:Person) REQUIRE p.name IS UNIQUE")
    assert unique.consume().counters.constraints_added == 1
    session.run("CREATE FULLTEXT INDEX titles FOR (m:Movie) ON EACH [m.title]")
    assert session.run("SHOW INDEXES YIELD name").value() == ["one", "titles"]
    assert "ConstraintValidationFailed" in get_error_text(session, "CREATE (:Person {name: 'Ann'})")
    search = "CALL db.index.fulltext.queryNodes('titles', $text) YIELD node RETURN node.title"
    assert session.run(search, text="up").value() == ["Up"]


def test_declared_types_are_inherited_and_enforced(session):
    session.run("CALL og.create_type('Vehicle', 'entity', [], true)")
    session.run("CALL og.create_type('Car', 'entity', ['Vehicle'])")
    session.run("CALL og.add_property('Vehicle', 'plate', 'STRING', true, true)")
    session.run("CALL og.create_type('OWNS', 'relation')")
    session.run("CALL og.add_role('OWNS', 'owner', 'Person', 0)")
    session.run("CREATE (:Car {plate: 'X1'})")
    assert session.run("MATCH (v:Vehicle) RETURN labels(v)").value() == [["Car", "Vehicle"]]
    for invalid_pattern in (":Car", ":Car {plate: 'X1'}", ":Vehicle", ":Movie)-[:OWNS]->(:Movie"):
        assert "ConstraintValidationFailed" in get_error_text(
            session, f"CREATE ({invalid_pattern})"
        )
    assert "max" in get_error_text(session, "CALL og.add_role('OWNS', 'owned', 'Car', 1, 0, 1)")
    assert "ArgumentError" in get_error_text(session, "CALL og.drop_type('Car')")
    assert "subtypes" in get_error_text(session, "CALL og.drop_type('Vehicle')")
    assert "OWNS" in session.run("CALL og.schema()").single()["text"]
    session.run("CALL og.drop_type('OWNS')")
    assert "OWNS" not in session.run("CALL og.schema()").single()["text"]


def test_history_records_each_version(session):
    def get_current_time():
        return session.run("RETURN datetime.realtime()").value()[0]

    session.run("CALL og.enable_history('Person')")
    times = [get_current_time()]
    id = session.run("CREATE (p:Person {name: 'Di', lastSeen: 1}) RETURN p").value()[0].element_id
    for change in ("SET p.lastSeen = 2", "DELETE p"):
        times.append(get_current_time())
        session.run(f"MATCH (p:Person {{name: 'Di'}}) {change}")
    times.append(get_current_time())
    assert session.run("CALL og.history($id)", id=id).value("op") == ["d", "u", "i"]
    as_of_query = "UNWIND $times AS at CALL og.as_of($id, at) YIELD payload RETURN payload.lastSeen"
    assert session.run(as_of_query, id=id, times=times).value() == [None, 1, 2, None]
    unrecorded_query = f"{MATCH_ANN} CALL og.as_of(p, datetime()) YIELD payload RETURN payload"
    assert "no history" in get_error_text(session, unrecorded_query)


def test_og_source_returns_stored_provenance(session):
    columns = "source, confidence, author"
    source_query = f"{MATCH_ANN} CALL og.source(p) YIELD {columns} RETURN {columns}"
    assert session.run(source_query).values() == [[None, None, None]]
    session.run(f"{MATCH_ANN} CALL og.set_source(p, 'wiki', 0.9, 'Bob')")
    assert session.run(source_query).values() == [["wiki", 0.9, "Bob"]]


def test_estimates_and_the_cost_limit(session):
    product_query = "MATCH (a:Person), (b:Person), (c:Person) RETURN a, b, c"
    assert "og_data" in session.run("CALL og.cypher_sql($q)", q=product_query).value()[0]
    for query in (product_query, f"{MATCH_ANN} SET p.born = $year"):
        assert session.run("CALL og.estimate($q, {year: 1})", q=query).single()["would_run"]
    session.run("CALL og.create_role('thrifty', {max_cost: 20})")
    session.run("CALL og.apply_role('thrifty')")
    assert not session.run("CALL og.estimate($q)", q=product_query).single()["would_run"]
    assert "max_cost" in get_error_text(session, product_query)


def test_settings_time_limit_and_audit(session):
    session.run("CALL og.set_setting('query_timeout_seconds', 1)")
    assert ["query_timeout_seconds", 1] in session.run("CALL og.settings()").values()
    endless_query = (
        "UNWIND $all AS a UNWIND $all AS b UNWIND $all AS c MATCH (p:Person) RETURN count(*)"
    )
    assert "query_timeout_seconds" in get_error_text(session, endless_query, all=list(range(5000)))
    codes = session.run("CALL og.audit()").value("error_code")
    assert "Neo.ClientError.Transaction.TransactionTimedOut" in codes


def test_strict_mode_reports_corrected_query(url):
    with ServerThread(url, strict=True) as server, server.create_driver() as driver:
        error = get_error_text(driver.session(), "MATCH (p:Persn) RETURN p")
    assert error.endswith("MATCH (p:Person) RETURN p")


def test_queries_run_as_the_role_and_under_its_limits(url, driver, session):
    role = execute_sql(url, "SELECT current_database() || '_reader'")[0]
    execute_sql(url, f"CREATE ROLE {role}")
    try:
        with driver.session(impersonated_user=role) as reader:
            assert "Forbidden" in get_error_text(reader, f"{MATCH_ANN} RETURN p")
            execute_sql(
                url, f"GRANT pg_read_all_data TO {role}; GRANT CREATE ON SCHEMA og_data TO {role}"
            )
            execute_sql(url, f"GRANT INSERT ON og_data.og_audit TO {role}")
            execute_sql(url, f"GRANT USAGE ON og_data.og_audit_audit_id_seq TO {role}")
            assert reader.run(f"{MATCH_ANN} RETURN p.born").value() == [1970]
            assert "Forbidden" in get_error_text(reader, f"{MATCH_ANN} SET p.born = 1")
            session.run("CALL og.create_role('none', {max_rows: 0})")
            session.run("CALL og.assign_role($user, 'none')", user=role).consume()
            assert "max_rows" in get_error_text(reader, f"{MATCH_ANN} RETURN p.born")
            session.run("CALL og.drop_role('none')").consume()
            assert reader.run(f"{MATCH_ANN} RETURN p.born").value() == [1970]
    finally:
        execute_sql(url, f"DROP OWNED BY {role}; DROP ROLE {role}")
