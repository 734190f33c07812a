"""A read-only login cannot write, even if query analysis does not detect the write."""

import pytest

from boltproxy.limits.limits import Limits
from tests.support.driver_helpers import assert_raises_status, fetch_rows

WRITE_QUERIES = (
    "CREATE ()",
    "MATCH (n) SET n.x = 2",
    "MATCH (n) DETACH DELETE n",
    "MERGE (:New)",
    "FOREACH (i IN [1] | CREATE ())",
    "PROFILE CREATE ()",
    "CALL () { CREATE () } RETURN 1",
    "RETURN 1 AS x UNION CREATE () RETURN 2 AS x",
    "UNWIND [1] AS i CALL () { CREATE () } IN TRANSACTIONS",
    "CREATE INDEX FOR (n:Kept) ON (n.y)",
    "CREATE CONSTRAINT FOR (n:Kept) REQUIRE n.y IS UNIQUE",
    "DROP INDEX kept",
    "CALL apoc.create.node(['New'], {})",
    "CALL apoc.cypher.doIt('CREATE ()', {})",
    "CALL apoc.cypher.run('CREATE ()', {})",
    "CALL apoc.periodic.iterate('RETURN 1 AS i', 'CREATE ()', {})",
    "CALL apoc.schema.assert({}, {})",
    "CALL og.create_type('New', 'entity')",
    "CALL og.enable_history('Kept')",
    "MATCH (n) CALL og.set_source(n, 'here') RETURN 1",
    "CALL og.set_setting('audit_enabled', false)",
    "CALL og.create_role('new', {})",
    "CREATE DATABASE another",
    "CREATE USER another SET PASSWORD 'long enough'",
    "ALTER CURRENT USER SET PASSWORD FROM 'first-password' TO 'second-password'",
)


@pytest.fixture
def database(deployment):
    name = deployment.create_database()
    fetch_rows(deployment.admin, "CREATE (:Kept {x: 1})", database=name)
    fetch_rows(deployment.admin, "CREATE INDEX kept FOR (n:Kept) ON (n.x)", database=name)
    return name


def read_graph_tables(site, database):
    tables = ("node", "rule", "declared_type", "declaration_state", "provenance")
    return [site.execute_sql(f"TABLE graph_{database}.{table}").fetchall() for table in tables]


@pytest.mark.parametrize("scenario", ["assigned", "impersonated", "impersonating", "unnoticed"])
def test_read_only_login_cannot_write(deployment, database, scenario, monkeypatch):
    name, driver = deployment.create_limited_user(read_only=True)
    options = {"database": database}
    if scenario == "impersonated":
        driver, options["impersonated_user"] = deployment.admin, name
    elif scenario == "impersonating":
        driver, options["impersonated_user"] = (
            deployment.log_in("chief"),
            deployment.create_user()[0],
        )
        fetch_rows(driver, f"CALL og.apply_role('{deployment.create_role(read_only=True)}')")
    elif scenario == "unnoticed":
        monkeypatch.setattr(Limits, "find_violations", lambda *_, **__: ())
    fetch_rows(
        driver, f"CALL og.apply_role('{deployment.create_role(read_only=False)}')", **options
    )
    before = read_graph_tables(deployment, database)
    for query in WRITE_QUERIES:
        if scenario == "unnoticed" and "periodic" in query:
            assert "read-only transaction" in str(fetch_rows(driver, query, **options))
            continue
        with pytest.raises(Exception, match=r"(?i)read.only|only read|denied|administrator"):
            fetch_rows(driver, query, **options)
    assert read_graph_tables(deployment, database) == before
    assert fetch_rows(driver, "MATCH (n:Kept) RETURN n.x", **options) == [[1]]


def test_read_only_connection_is_not_reused_for_other_logins(deployment):
    name, reader = deployment.create_user()
    fetch_rows(reader, f"CALL og.apply_role('{deployment.create_role(read_only=True)}')")
    writer = deployment.log_in(name)
    for node_count in range(3):
        assert fetch_rows(reader, "MATCH (n) RETURN count(n)") == [[node_count]]
        with assert_raises_status("Forbidden", "read_only = true"):
            fetch_rows(reader, "CREATE ()")
        fetch_rows(writer, "CREATE ()")


def test_documented_revokes_block_all_writes(deployment, database, pytestconfig):
    name, driver = deployment.create_user()
    guide = (pytestconfig.rootpath / "docs" / "administration.md").read_text(encoding="utf-8")
    revokes = guide.partition("-- Make ada read-only on neo4j.")[2].partition("--")[0]
    deployment.execute_sql(
        revokes.replace("graph_neo4j", f"graph_{database}").replace(" ada;", f" {name};")
    )
    before = read_graph_tables(deployment, database)
    for query in WRITE_QUERIES:
        if "CURRENT USER" not in query:
            with pytest.raises(Exception, match=r"only read|denied|administrator"):
                fetch_rows(driver, query, database=database)
    assert read_graph_tables(deployment, database) == before
    assert fetch_rows(driver, "CALL db.labels()", database=database) == [["Kept"]]
