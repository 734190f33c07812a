"""An MCP server on standard input and output, for agents that have no Neo4j driver.

It is an ordinary Bolt client, so the user's privileges and limits apply. It requires the `mcp`
extra.
"""

from boltproxy.mcp.client import McpSettings
from boltproxy.mcp.tools import serve_mcp

__all__ = ["McpSettings", "serve_mcp"]
