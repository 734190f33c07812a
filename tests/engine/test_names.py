"""Names with special characters are escaped in SQL: they round-trip or are rejected."""

import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from neo4j.exceptions import ClientError

from tests.support.driver_helpers import fetch_rows

_NAME_FRAGMENTS = [
    *"'\"`\\;%{}[](),.:?*$ \n\ta1é\U0001f600",
    *("--", "/*", "$$", "$1", "%s", "%I", "{0}", "E'", "\\'", "NULL", "=", "'); SELECT 1/0; --"),
]
names = (
    st.lists(st.sampled_from(_NAME_FRAGMENTS), min_size=1, max_size=6)
    .map("".join)
    .filter(str.strip)
)


def with_generated_names(test):
    """Run `test` on one name with all special characters, and on several generated names."""
    apply_settings = settings(
        max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )
    add_combined_example = example(name="'\"`\\;%s%I{0}{$$ $1 --/*\n,é\\")
    return apply_settings(add_combined_example(given(name=names)(test)))


def quote_name(name):
    return "`" + name.replace("`", "``") + "`"


@pytest.mark.slow
@with_generated_names
def test_special_characters_round_trip_in_schema_names(deployment, name):
    def run_query(query):
        return fetch_rows(deployment.admin, query.replace("#", quote_name(name)), {"name": name})

    run_query("CREATE CONSTRAINT # FOR (n:#) REQUIRE n.# IS UNIQUE")
    run_query(
        "MERGE (a:# {#: 'x'}) MERGE (a)-[r:# {#: 'x'}]->(b:Other) SET b[$name] = 2, b:$($name)"
    )
    assert run_query(
        "MATCH (a:# {#: 'x'})-[r:#]->(b:$($name)) RETURN labels(a), type(r), keys(r), b.#"
    ) == [[[name], name, [name], 2]]
    assert run_query(
        "MATCH (a:#)-[:#*1..2]->(b) WHERE b.# > 1 RETURN b.# AS #, count(*) ORDER BY #"
    ) == [[2, 1]]
    with pytest.raises(ClientError, match="already exists"):
        run_query("CREATE (:# {#: 'x'})")
    name_filter = "WHERE name = $name RETURN labelsOrTypes, properties"
    assert run_query(f"SHOW CONSTRAINTS YIELD * {name_filter}") == [[[name], [name]]]
    run_query("DROP CONSTRAINT #")
    for index in (
        "INDEX # FOR ()-[r:#]-() ON (r.#)",
        "TEXT INDEX # FOR (n:#) ON (n.#)",
        "VECTOR INDEX # FOR (n:#) ON (n.#)",
        "FULLTEXT INDEX # FOR (n:#) ON EACH [n.#]",
    ):
        run_query(f"CREATE {index}")
        assert run_query(f"SHOW INDEXES YIELD * {name_filter}") == [[[name], [name]]]
        assert run_query(
            "MATCH (n:#)-[r:#]->() WHERE n.# STARTS WITH 'x' AND r.# = 'x' RETURN 1"
        ) == [[1]]
        if "FULLTEXT" in index:
            assert run_query(
                "CALL db.index.fulltext.queryNodes($name, 'x') YIELD node RETURN node.#"
            ) == [["x"]]
        run_query("DROP INDEX #")
    run_query("MATCH (n:#) REMOVE n.#, n:#")
    assert run_query("MATCH (n) RETURN labels(n), keys(n) ORDER BY labels(n)") == [
        [[], []],
        [["Other"], []],
    ]
    run_query("MATCH (n) DETACH DELETE n")


@with_generated_names
def test_special_characters_round_trip_in_user_names_and_passwords(deployment, name):
    # Neo4j allows only these.
    user = deployment.generate_name() + re.sub(r"[^!-~]|[,:]", "", name)[:40]
    password = f"password{name}"
    parameters = {"user": user, "password": password}
    fetch_rows(deployment.admin, "CREATE USER $user SET PASSWORD $password", parameters)
    with deployment.server.create_driver(auth=(user, password)) as driver:
        assert fetch_rows(driver, "SHOW CURRENT USER YIELD user") == [[user]]
    fetch_rows(deployment.admin, "DROP USER $user", parameters)
    assert not deployment.execute_sql("SELECT FROM pg_roles WHERE rolname = %s", [user]).rowcount


@with_generated_names
def test_rejects_database_name_with_special_characters(deployment, name):
    with pytest.raises(ClientError, match="name"):
        fetch_rows(deployment.admin, "CREATE DATABASE $name", {"name": f"a'{name}"})
    with pytest.raises(ClientError) as caught:
        deployment.admin.execute_query("RETURN 1", database_=f"a'{name}")
    assert caught.value.code == "Neo.ClientError.Database.DatabaseNotFound"
