"""Privileges for declarations, and the visibility of history."""

from datetime import UTC, datetime

import pytest

from boltproxy.store.graph_ddl import grant_access
from tests.declared_types.support import VEHICLE_TYPES, GraphClient
from tests.support.cluster import run_as_superuser
from tests.support.driver_helpers import assert_raises_status
from tests.support.server import ServerThread

VISIBLE_HISTORY_QUERY = """UNWIND $ids AS id
    OPTIONAL CALL og.history(id) YIELD op
    CALL og.source(id) YIELD source RETURN collect(op), collect(source)"""
USER = "declaring_user"


@pytest.fixture(scope="module")
def user_proxy(cluster, proxies):
    run_as_superuser(cluster, f"CREATE ROLE {USER} LOGIN PASSWORD 'password'")
    with (
        ServerThread(proxies[0][0].postgres_url, auth=None) as server,
        server.create_driver(auth=(USER, "password")) as driver,
    ):
        yield server, driver


@pytest.fixture
def user(user_proxy, primary):
    grant_user_access(primary, write=True)
    return GraphClient(*user_proxy, primary.database)


def grant_user_access(owner, write):
    owner.run_as_owner(lambda connection, tables: grant_access(connection, tables, USER, write))


def test_writer_can_declare_and_is_recorded_but_cannot_manage_history(primary, user):
    user("CREATE (:EV {v: 1})")
    user(VEHICLE_TYPES + "CALL og.add_property('Car', 'v', 'int')")
    user("CALL og.create_type('R', 'relation') CALL og.add_role('R', 'from', 'Car', 0, 0, 1)")
    for call in "enable_history", "disable_history":
        with assert_raises_status("Forbidden", "administrator"):
            user(f"CALL og.{call}('Car')")
    primary("CALL og.enable_history('Vehicle')")
    user("MATCH (n) SET n.v = 2 CREATE (n)-[:R]->(:Car) WITH n CALL og.set_source(n, 's')")
    assert user("MATCH (n:EV) CALL og.history(n) YIELD op RETURN op") == [["u"], ["i"]]


def test_reader_cannot_declare_or_set_provenance(primary, user):
    id = primary.fetch_value(VEHICLE_TYPES + "CREATE (n:Car) RETURN elementId(n)")
    grant_user_access(primary, write=False)
    for call in "create_type('Van', 'entity')", "drop_type('EV')", "set_source($id, 's')":
        with assert_raises_status("Forbidden"):
            user(f"CALL og.{call}", id=id)
    assert user("MATCH (:Vehicle)-[r:R]->() RETURN r") == []


def test_row_level_security_hides_history_and_sources(primary, user):
    primary("CALL og.enable_history('Doc') CALL og.enable_history('R')")
    visible_id, *hidden_ids = primary.fetch_value("""
        CREATE (a:Doc)-[r:R]->(b:Doc:Secret), (c:Doc:Secret:Gone) WITH [a, r, b, c] AS made
        UNWIND made AS x CALL og.set_source(x, 's') RETURN collect(elementId(x))""")
    primary("MATCH (n:Gone) DELETE n")
    assert user(VISIBLE_HISTORY_QUERY, ids=hidden_ids) == [[["i", "i", "d", "i"], ["s"] * 2]]
    primary.execute_sql("""ALTER TABLE node ENABLE ROW LEVEL SECURITY;
                CREATE POLICY visible ON node USING ('Secret' <> ALL (labels))""")
    assert user(VISIBLE_HISTORY_QUERY, ids=[visible_id, *hidden_ids]) == [[["i"], ["s"]]]
    for id in hidden_ids:
        with assert_raises_status("ArgumentError", "no history"):
            user("CALL og.as_of($id, $at)", id=id, at=datetime.now(UTC))
        with assert_raises_status("EntityNotFound"):
            user("CALL og.set_source($id, 'mine')", id=id)


def test_user_without_grant_cannot_read_history_or_provenance(primary, user):
    id = primary.fetch_value("CALL og.enable_history('Doc') CREATE (n:Doc) RETURN elementId(n)")
    primary.execute_sql(f"REVOKE SELECT ON node FROM {USER}")
    for call in "history", "source":
        with assert_raises_status("Forbidden"):
            user(f"CALL og.{call}($id)", id=id)
