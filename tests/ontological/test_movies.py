"""The real extension matches the built-in engine on the Movie graph, and serves Cypher Shell."""

import os

import pytest

from tests.compat.clients import client_installation
from tests.compat.clients.test_shell import ShellTerminal, parse_table_rows
from tests.support.cluster import temporary_database
from tests.support.compare import get_outcome, list_differences
from tests.support.datasets import load_movies, read_json_lines
from tests.support.server import AUTH, ServerThread

PARAMETERS = {"name": "Tom Hanks", "years": [1999, 2003], "year": 1999, "n": 4}

READ_QUERIES = {
    "node": "MATCH (p:Person {name: $name}) RETURN p",
    "entities": "MATCH (p:Person {name: $name})-[r]->(m) RETURN p, r, m",
    "page": "MATCH (p:Person) RETURN p.name, p.born ORDER BY p.born DESC, p.name SKIP 3 LIMIT $n",
    "list-parameter": "MATCH (m:Movie) WHERE m.released IN $years RETURN m.title",
    "range": "MATCH (m:Movie) WHERE m.released < $year RETURN DISTINCT m.released",
    "text": "MATCH (m:Movie) WHERE toLower(m.title) STARTS WITH 'the m' RETURN m {.title}",
    "busiest": """MATCH (p:Person)-[:ACTED_IN]->(m) RETURN p.name AS name, count(m) AS films
        ORDER BY films DESC, name LIMIT 3""",
    "statistics": """MATCH (p:Person)-[:ACTED_IN]->(m) WITH m.released / 10 * 10 AS decade, p
        RETURN decade, count(p.born), min(p.born), sum(p.born)""",
    "co-actors": """MATCH (:Person {name: $name})-[:ACTED_IN]->(m)<-[:ACTED_IN]-(other)
        RETURN other.name, count(*)""",
    "roles": "MATCH (:Person {name: $name})-[r:ACTED_IN]->(m) RETURN m.title, r.roles",
    "any-type": "MATCH (p)-[r]-(:Movie {title: 'Cloud Atlas'}) RETURN p.name, type(r), r.rating",
    "optional": "MATCH (m:Movie) OPTIONAL MATCH (m)<-[:REVIEWED]-(p) RETURN m.title, count(p)",
    "neighbourhood": "MATCH (:Person {name: 'Kevin Bacon'})-[*1..3]-(n) RETURN DISTINCT n",
    "paths": "MATCH p = (:Person {name: 'Paul Blythe'})-[*0..3]->() RETURN p, length(p)",
    "with-then-match": """MATCH (p:Person)-[:DIRECTED]->() WITH p, count(*) AS films
        WHERE films > 3 MATCH (p)-[:WROTE]->(m:Movie) RETURN p.name, films, m.title""",
    "unwind": "UNWIND $years AS year MATCH (m:Movie {released: year}) RETURN year, count(m)",
    "everything": "MATCH (n) RETURN labels(n), count(*)",
    "catalog": "CALL db.schema.nodeTypeProperties()",
    "relationship-catalog": "CALL db.schema.relTypeProperties()",
    "typo": "MATCH (p:Persn)-[:ACTED_IN]->(m) RETURN p",
    "wrong-arrow": "MATCH (m:Movie)-[:ACTED_IN]->(p:Person) RETURN p.nmae",
    "cypher_check": "CALL og.cypher_check('CREATE (n)')",
    "explain_error": "CALL og.explain_error('MATCH (p:Persn) RETURN p.name')",
    "schema": "CALL og.schema() YIELD examples, notes",
    "schema_for": """CALL og.schema_for('who acted in Top Gun?') YIELD matched_types
        RETURN [each IN matched_types | each.name]""",
    "diagnose-arrow": "CALL og.diagnose_empty('MATCH (m:Movie)-[:WROTE]->(p:Person) RETURN p')",
    "diagnose-text": """CALL og.diagnose_empty("MATCH (m:Movie {title: 'Top Gum'}) RETURN m")""",
    "diagnose-range": "CALL og.diagnose_empty('MATCH (m:Movie) WHERE m.released > 2050 RETURN m')",
}


@pytest.fixture(scope="module")
def servers(extension_database, cluster, data_dir):
    with (
        extension_database() as extension_url,
        temporary_database(cluster) as builtin_url,
        ServerThread(extension_url) as extension_server,
        ServerThread(builtin_url) as builtin_server,
    ):
        for server in extension_server, builtin_server:
            with server.create_driver() as driver, driver.session() as session:
                load_movies(session, data_dir)
        yield extension_server, builtin_server


def fetch_normalized_result(server, query):
    with server.create_driver() as driver, driver.session() as session:
        result = session.run(query, PARAMETERS)
        rows = [_normalize_value(list(record.values())) for record in result]
        statuses = result.consume().metadata["statuses"]
        return result.keys(), rows if "ORDER BY" in query else sorted(rows), statuses


def _normalize_value(value):
    """Return a comparable representation of `value`, with types and without ids."""
    if isinstance(value, list):
        return repr(list(map(_normalize_value, value)))
    if hasattr(value, "relationships"):
        return _normalize_value([*value.nodes, *value.relationships])
    if hasattr(value, "items"):
        kind = sorted(getattr(value, "labels", ())), getattr(value, "type", None)
        return repr((kind, sorted((key, _normalize_value(item)) for key, item in value.items())))
    return repr(value)


@pytest.mark.parametrize("query", READ_QUERIES.values(), ids=READ_QUERIES)
def test_both_engines_agree(servers, query):
    actual, expected = (fetch_normalized_result(server, query) for server in servers)
    assert actual == expected
    assert actual[1] or len(actual[2]) > 1


@pytest.mark.compat
def test_cypher_shell_runs_on_extension(servers, tmp_path):
    java = [
        "java",
        f"-Duser.home={tmp_path}",
        "-cp",
        str(client_installation.install_cypher_shell()),
    ]
    options = ["--address", f"neo4j://{servers[0].address}", "--notifications"]
    login = {"NEO4J_USERNAME": AUTH[0], "NEO4J_PASSWORD": AUTH[1]}
    terminal = ShellTerminal([*java, "org.neo4j.shell.Main", *options], os.environ | login)
    try:
        enter = terminal.enter
        path = enter("MATCH p = (:Person)-[:ACTED_IN]->(:Movie {released: 1995}) RETURN p;")
        assert '-[:ACTED_IN {roles: ["Johnny Mnemonic"]}]->' in path
        assert enter("MATCH (p:Persn) RETURN p;").count("Did you mean `Person`? (01N50)") == 1
        enter(":begin")
        assert "Added 1 nodes" in enter("CREATE (:Person {name: 'Di'});")
        enter(":rollback")
        assert ["133"] in parse_table_rows(enter("MATCH (p:Person) RETURN count(p);"))
        assert ['"ontological"'] in parse_table_rows(enter("CALL og.version() YIELD engine;"))
        assert "[:DIRECTED]" in enter("CALL og.schema_for('who directed Top Gun?') YIELD text;")
    finally:
        terminal.process.close(force=True)


@pytest.mark.slow
def test_model_generated_queries_match_or_are_rejected(servers, data_dir):
    questions = read_json_lines(data_dir / "text2cypher" / "questions.jsonl")
    unique_queries = dict.fromkeys(
        question["cypher"] for question in questions if question["database"] == "movies"
    )
    # LIMIT may break ties differently, and a three-way product takes the extension minutes.
    queries = [
        query for query in unique_queries if "LIMIT" not in query.upper() and "p3" not in query
    ]
    with (
        servers[0].create_driver() as extension_driver,
        servers[1].create_driver() as builtin_driver,
    ):
        sessions = [
            driver.session(default_access_mode="READ")
            for driver in (extension_driver, builtin_driver)
        ]
        outcomes = {
            query: [get_outcome(session, query) for session in sessions] for query in queries
        }
    differences_by_query = {
        query: list_differences(
            actual,
            expected,
            unordered_columns=expected.columns,
            approximate_columns=expected.columns,
        )
        for query, (actual, expected) in outcomes.items()
        if "Unsupported" not in (actual.error or "")
    }
    assert {
        query: mismatches for query, mismatches in differences_by_query.items() if mismatches
    } == {}
    assert len(differences_by_query) > 0.8 * len(queries)
