"""Neo4j's three MCP servers, as processes, called through the MCP SDK's client."""

import json
import re
from contextlib import contextmanager, suppress

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.compat.frameworks.environments import PYTHON_COMMAND, build_environment
from tests.compat.frameworks.normalized_results import normalize_result
from tests.support.server import ServerThread

pytestmark = pytest.mark.compat

CYPHER_SERVER = "mcp-neo4j-cypher==0.6.0"
MEMORY_SERVER = "mcp-neo4j-memory==0.4.5"
OFFICIAL_SERVER = "neo4j-mcp-server==1.6.1"

LOAD_QUERY = """
    CREATE (paris:City {name: 'Paris', at: point({latitude: 48.9, longitude: 2.4})})
    FOREACH (person IN $people |
        CREATE (p:Person {name: person.name, born: date(person.born), prizes: person.prizes})
        CREATE (p)-[:LIVED_IN {years: person.years}]->(paris))
"""
PEOPLE = [
    {"name": "Marie Curie", "born": "1867-11-07", "prizes": ["physics", "chemistry"], "years": 43},
    {"name": "Pierre Curie", "born": "1859-05-15", "prizes": ["physics"], "years": 46},
]
RESIDENTS_QUERY = """
    MATCH (p:Person)-[r:LIVED_IN]->(c:City {name: $city})
    RETURN p {.*} AS person, r.years AS years, c.at AS at
"""


@contextmanager
def start_mcp_server(requirement, server, home):
    """Start an MCP server and yield a function that calls its tools.

    The function returns the parsed result, or `{"error": text}`.
    """
    variables = build_environment(requirement, server, home)
    variables["NEO4J_SCHEMA_SAMPLE_SIZE"] = "1000"  # unset, mcp-neo4j-cypher sends invalid Cypher
    program = f"{variables['PYTHONPATH']}/bin/{requirement.partition('==')[0]}"
    command = StdioServerParameters(
        command=PYTHON_COMMAND[0], args=[*PYTHON_COMMAND[1:], program], env=variables, cwd=home
    )
    client_context = Client(command, mode="legacy", read_timeout_seconds=120)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(client_context) as client,
    ):

        def call(tool, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            text = result.content[0].text
            with suppress(json.JSONDecodeError):
                return json.loads(text)
            return {"error": text} if result.is_error else text

        yield call


def normalize_successful_results(results):
    for step, result in results.items():
        assert not (isinstance(result, dict) and "error" in result), (step, result)
    return normalize_result(results, ordered=False)


def extract_status_code(result):
    """Return the status code of the error `result`, because messages differ by server."""
    return re.search(r"Neo\.\w+\.\w+\.\w+", result["error"])[0]


@pytest.mark.parametrize(
    ("requirement", "schema", "read", "write"),
    [
        (CYPHER_SERVER, "get_neo4j_schema", "read_neo4j_cypher", "write_neo4j_cypher"),
        (OFFICIAL_SERVER, "get-schema", "read-cypher", "write-cypher"),
    ],
    ids=["mcp-neo4j-cypher", "neo4j-mcp-server"],
)
def test_cypher_tools_match_neo4j(
    assert_matches_reference, tmp_path, requirement, schema, read, write
):
    def run_scenario(server):
        with server.create_driver() as driver:
            driver.execute_query("CREATE CONSTRAINT FOR (p:Person) REQUIRE p.name IS UNIQUE")
        with start_mcp_server(requirement, server, tmp_path) as call:
            results = {
                "empty schema": call(schema),
                "write": call(write, query=LOAD_QUERY, params={"people": PEOPLE}),
                "schema": call(schema),
                "read": call(read, query=RESIDENTS_QUERY, params={"city": "Paris"}),
            }
            return normalize_successful_results(results) | {
                "write as a read": call(read, query="MATCH (n) DETACH DELETE n")["error"],
                "writing procedure as a read": call(
                    read, query="CALL apoc.create.node(['Stray'], {})"
                )["error"],
                "bad syntax": extract_status_code(call(read, query="MATCH (n RETURN n")),
                "duplicate": extract_status_code(
                    call(write, query="CREATE (:Person {name: 'Marie Curie'})")
                ),
            }

    assert_matches_reference(run_scenario)


def test_memory_tools_match_neo4j(assert_matches_reference, tmp_path):
    entities = [
        {"name": "Marie Curie", "type": "person", "observations": ["Found radium", "Cycled"]},
        {"name": "Pierre Curie", "type": "person", "observations": ["Studied magnetism"]},
        {"name": "Paris", "type": "city", "observations": []},
        {"name": "Vienna", "type": "city", "observations": ["On the Danube"]},
    ]
    relations = [
        {"source": "Marie Curie", "relationType": "LIVED_IN", "target": "Paris"},
        {"source": "Pierre Curie", "relationType": "LIVED_IN", "target": "Paris"},
        {"source": "Pierre Curie", "relationType": "MARRIED", "target": "Marie Curie"},
    ]
    additions = [{"entityName": "Marie Curie", "observations": ["Cycled", "Found polonium"]}]
    deletions = [{"entityName": "Marie Curie", "observations": ["Cycled"]}]

    def run_scenario(server):
        with start_mcp_server(MEMORY_SERVER, server, tmp_path) as call:
            results = {
                "entities": call("create_entities", entities=entities),
                "relations": call("create_relations", relations=relations),
                "observations": call("add_observations", observations=additions),
                "search": call("search_memories", query="polonium OR danub*"),
                "by name": call("find_memories_by_name", names=["Paris"]),
                "forget": call("delete_observations", deletions=deletions),
                "unlink": call("delete_relations", relations=relations[:1]),
                "delete": call("delete_entities", entityNames=["Vienna"]),
                "all": call("read_graph"),
            }
        assert len(results["search"]["entities"]) == 2
        return normalize_successful_results(results)

    assert_matches_reference(run_scenario)


def test_strict_mode_suggests_fix_for_reversed_direction(postgres_url, tmp_path):
    with (
        ServerThread(postgres_url, strict=True) as server,
        start_mcp_server(CYPHER_SERVER, server, tmp_path) as call,
    ):
        call("write_neo4j_cypher", query=LOAD_QUERY, params={"people": PEOPLE})
        read = "read_neo4j_cypher"
        reversed_query = "MATCH (c:City)-[:LIVED_IN]->(p:Person) RETURN p.name ORDER BY p.name"
        corrected_query = "MATCH (c:City)<-[:LIVED_IN]-(p:Person) RETURN p.name ORDER BY p.name"
        assert (
            f"This query returns rows:\n{corrected_query}"
            in call(read, query=reversed_query)["error"]
        )
        assert call(read, query=corrected_query) == [
            {"p.name": person["name"]} for person in PEOPLE
        ]
