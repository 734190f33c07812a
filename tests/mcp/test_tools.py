"""Tests of `boltproxy mcp` as a subprocess, through the MCP SDK's client."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.driver_helpers import fetch_rows
from tests.support.ports import find_free_port
from tests.support.process import COMMAND
from tests.support.values import parametrize_cases


class McpTestClient:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def list_tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call_tool(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    def call_expecting_error(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text


@contextmanager
def connect_agent(uri, auth, *options):
    command = StdioServerParameters(
        command=COMMAND[0],
        args=[*COMMAND[1:], "mcp", "--uri", uri, *options],
        env={"BOLTPROXY_AUTH": "/".join(auth)},
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(command)) as client,
    ):
        yield McpTestClient(portal, client)


@pytest.fixture(scope="module")
def read_only_agent(shared_server):
    with connect_agent(shared_server.uri, shared_server.auth, "--max-rows", "2") as agent:
        yield agent


@pytest.fixture
def driver(server):
    with server.create_driver() as driver:
        fetch_rows(driver, "CREATE (:Person {name: 'Ada'})-[:WROTE]->(:Note {title: 'G'})")
        yield driver


def test_write_tool_is_disabled_by_default(read_only_agent):
    tools = read_only_agent.list_tools()
    assert set(tools) == {"schema", "schema_for", "read", "estimate"}
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools.values())
    assert "write" in read_only_agent.call_expecting_error("write", query="CREATE ()")


def test_schema_tools_return_text_and_enforce_budget(read_only_agent, driver):
    assert "WROTE" in read_only_agent.call_tool("schema")["text"]
    assert "Note" in read_only_agent.call_tool("schema_for", question="who wrote a note?")["text"]
    assert "budget" in read_only_agent.call_expecting_error("schema", token_budget=1)


def test_values_are_returned_as_json(read_only_agent, driver):
    query = """MATCH (p:Person {name: $name})-[r]->() RETURN p, r, date('2020-01-02') AS day,
    duration('P1D') AS long, point({x: 1, y: 2}) AS at, 0.0 / 0 AS nan,
    [i IN range(1, 99) | 0.5] AS vector"""
    assert read_only_agent.call_tool("read", query=query, parameters={"name": "Ada"})["rows"] == [
        {
            "p": {"labels": ["Person"], "properties": {"name": "Ada"}},
            "r": {"type": "WROTE", "properties": {}},
            "day": "2020-01-02",
            "long": "P1D",
            "at": {"srid": 7203, "coordinates": [1.0, 2.0]},
            "nan": "nan",
            "vector": "<a list of 99 floats>",
        }
    ]


def test_truncated_result_is_flagged(read_only_agent):
    assert "truncated" not in read_only_agent.call_tool("read", query="UNWIND [1, 2] AS i RETURN i")
    result = read_only_agent.call_tool("read", query="UNWIND [1, 2, 3] AS i RETURN i")
    assert (len(result["rows"]), "first 2 rows" in result["truncated"]) == (2, True)


@parametrize_cases(
    "query, code",
    {
        "clause": ("MATCH (n) DETACH DELETE n", "AccessMode"),
        "subquery": ("CALL () { CREATE () } IN TRANSACTIONS", "AccessMode"),
        "schema": ("CREATE INDEX FOR (n:Person) ON (n.name)", "AccessMode"),
        "procedure": ("CALL apoc.create.node([], {})", "AccessMode"),
        "termination": ("TERMINATE TRANSACTIONS 'neo4j-transaction-0'", "AccessMode"),
        "inner-query": ("CALL apoc.cypher.run('CREATE ()', {})", "Forbidden"),
        "batches": ("CALL apoc.periodic.iterate('RETURN 1 AS i', 'CREATE ()', {})", "AccessMode"),
    },
)
def test_read_tool_rejects_writes(read_only_agent, driver, query, code):
    assert code in read_only_agent.call_expecting_error("read", query=query)
    assert fetch_rows(driver, "MATCH (n) RETURN count(n)") == [[2]]


def test_empty_result_includes_fixed_query(read_only_agent, driver):
    result = read_only_agent.call_tool(
        "read", query="MATCH (p:Person)<-[:WROTE]-(:Note) RETURN p.name"
    )
    assert (result["rows"], result["diagnosis"]["cause"]["code"]) == ([], "WRONG_DIRECTION")
    fixed_result = read_only_agent.call_tool("read", query=result["diagnosis"]["fixed_query"])
    assert fixed_result["rows"] == [{"p.name": "Ada"}]


def test_query_error_includes_diagnosis(read_only_agent, driver):
    text = read_only_agent.call_expecting_error(
        "read", query="MATCH (person:Person) RETURN persn.name"
    )
    assert "UNBOUND_VARIABLE" in text
    assert "RETURN person.name" in text


def test_estimate_does_not_execute_query(read_only_agent, driver):
    assert read_only_agent.call_tool("estimate", query="MATCH (n) DETACH DELETE n")["would_run"]
    assert not read_only_agent.call_tool("estimate", query="RETURN missing")["would_run"]
    assert fetch_rows(driver, "MATCH (n) RETURN count(n)") == [[2]]


def test_write_tool_commits_and_returns_counters(server, driver):
    with connect_agent(server.uri, server.auth, "--allow-writes") as writing_agent:
        result = writing_agent.call_tool("write", query="CREATE (:Note)")
    assert result == {"rows": [], "counters": {"nodes_created": 1, "labels_added": 1}}
    assert fetch_rows(driver, "MATCH (n:Note) RETURN count(n)") == [[2]]


@pytest.mark.slow
def test_connection_errors_are_reported_as_tool_errors(server):
    with connect_agent(server.uri, ("neo4j", "not the password")) as agent:
        assert "Unauthorized" in agent.call_expecting_error("read", query="RETURN 1")
    with connect_agent(f"bolt://127.0.0.1:{find_free_port()}", server.auth) as agent:
        assert "Couldn't connect" in agent.call_expecting_error("schema")


@parametrize_cases(
    "prelude, options, expected_message",
    {
        "no-extra": ("sys.modules['neo4j'] = None", [], "pip install '.[mcp]'"),
        "bad-uri": ("pass", ["--uri", "nonsense"], "--uri"),
    },
)
def test_startup_error_is_one_line(prelude, options, expected_message):
    script = f"import sys; {prelude}; from boltproxy.cli import main; main()"
    process = subprocess.run(
        [sys.executable, "-c", script, "mcp", *options], input="", capture_output=True, text=True
    )
    (line,) = process.stderr.splitlines()
    assert (process.returncode, expected_message in line) == (1, True)
