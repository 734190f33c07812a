"""The MCP tools. Each returns compact JSON."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from neo4j.exceptions import ClientError, DriverError, Neo4jError

from boltproxy import __version__
from boltproxy.cypher import ast
from boltproxy.cypher.ast.commands import Show
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.mcp.client import Json, JsonQueryClient, McpSettings
from boltproxy.status import Status

Parameters = dict[str, Json] | None

_INSTRUCTIONS = (
    "A graph database that supports Neo4j 5's Cypher. Call schema_for with the user's question "
    "before you write a query. When a query fails or returns no rows, read its diagnosis."
)
_READ_ONLY_ERROR = {
    "error": Status.ACCESS_MODE,
    "message": "This tool is read-only, and the query may write. The query was not run.",
}
_READ_ANNOTATIONS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITE_ANNOTATIONS = ToolAnnotations(
    read_only_hint=False, destructive_hint=True, open_world_hint=False
)


class _McpTools:
    """The tool handlers. The model sees each public method's name, parameters and docstring."""

    def __init__(self, client: JsonQueryClient) -> None:
        self._client = client

    async def schema(self, token_budget: int = 4000) -> str:
        """Return the labels, relationship types and properties, with example queries."""
        with _convert_to_tool_errors():
            payload = await self._client.call_procedure("og.schema", token_budget)
        return _encode_json(_select_non_null(payload, "text", "notes", "examples", "truncated"))

    async def schema_for(self, question: str, token_budget: int = 2000) -> str:
        """Return the part of the schema that is relevant to a natural-language `question`."""
        with _convert_to_tool_errors():
            payload = await self._client.call_procedure("og.schema_for", question, token_budget)
        return _encode_json(_select_non_null(payload, "text", "fallback", "truncated"))

    async def read(self, query: str, parameters: Parameters = None) -> str:
        """Run a read-only Cypher query. An error or an empty result includes a diagnosis."""
        if _has_terminate_command(query):
            raise ToolError(_encode_json(_READ_ONLY_ERROR))
        return await self._run_query(query, parameters or {}, allow_writes=False)

    async def write(self, query: str, parameters: Parameters = None) -> str:
        """Run a Cypher query that may change the graph, and commit it."""
        return await self._run_query(query, parameters or {}, allow_writes=True)

    async def estimate(self, query: str, parameters: Parameters = None) -> str:
        """Estimate the row count and cost of a Cypher query without running it."""
        with _convert_to_tool_errors():
            payload = await self._client.call_procedure("og.estimate", query, parameters or {})
        return _encode_json(
            _select_non_null(payload, "estimated_rows", "estimated_cost", "advice", "would_run")
        )

    async def _run_query(self, query: str, parameters: dict[str, Json], allow_writes: bool) -> str:
        with _convert_to_tool_errors():
            try:
                result = await self._client.run_query(query, parameters, allow_writes)
            except ClientError as error:
                raise await self._build_tool_error(error, query, parameters) from None
        if not allow_writes and not result["rows"]:
            with suppress(Neo4jError, DriverError):  # the result is valid without a diagnosis
                diagnosis = await self._client.call_procedure(
                    "og.diagnose_empty", query, parameters
                )
                result["diagnosis"] = _select_non_null(diagnosis, "cause", "steps", "fixed_query")
        return _encode_json(result)

    async def _build_tool_error(
        self, error: ClientError, query: str, parameters: dict[str, Json]
    ) -> ToolError:
        report: dict[str, Json] = {"error": error.code, "message": error.message}
        if error.code == Status.ACCESS_MODE:
            report = _READ_ONLY_ERROR
        elif error.category in ("Statement", "Procedure"):
            with suppress(Neo4jError, DriverError):
                diagnosis = await self._client.call_procedure("og.explain_error", query, parameters)
                if not diagnosis["ok"]:
                    report["diagnosis"] = _select_non_null(diagnosis, "problems", "fixed_query")
        return ToolError(_encode_json(report))


def serve_mcp(settings: McpSettings) -> None:
    """Serve until standard input closes."""
    try:
        client = JsonQueryClient(settings)
    except (DriverError, ValueError) as error:
        raise CypherArgumentError(f"Invalid --uri: {error}") from None

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await client.close()

    server = MCPServer(
        "boltproxy",
        version=__version__,
        instructions=_INSTRUCTIONS,
        lifespan=lifespan,
        log_level="ERROR",
    )
    tools = _McpTools(client)
    for tool in (tools.schema, tools.schema_for, tools.read, tools.estimate):
        server.add_tool(tool, annotations=_READ_ANNOTATIONS, structured_output=False)
    if settings.allow_writes:
        server.add_tool(tools.write, annotations=_WRITE_ANNOTATIONS, structured_output=False)
    server.run()


def _has_terminate_command(query: str) -> bool:
    """Return whether `query` terminates transactions, the only change that read mode allows."""
    try:
        nodes = ast.walk_tree(parse_statement(query))
    except StatusError:
        return False  # the server reports the syntax error
    return any(type(node) is Show and node.subject == "TERMINATE TRANSACTIONS" for node in nodes)


@contextmanager
def _convert_to_tool_errors() -> Iterator[None]:
    """Convert driver errors to `ToolError`, the only exception that the SDK shows the model."""
    try:
        yield
    except Neo4jError as error:
        report = {"error": error.code, "message": error.message}
        raise ToolError(_encode_json(report)) from None
    except (DriverError, ValueError, OverflowError) as error:
        raise ToolError(str(error)) from None


def _select_non_null(payload: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: payload[key] for key in keys if payload[key] is not None}


def _encode_json(payload: dict[str, Json]) -> str:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
