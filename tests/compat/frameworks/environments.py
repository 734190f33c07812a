"""The isolated packages and environment variables of each client."""

import sys

from tests.compat.clients.client_installation import install_python_packages

PYTHON_COMMAND = (sys.executable, "-S")  # -S omits the test suite's site-packages

_NO_TELEMETRY = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "GRAPHITI_TELEMETRY_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "NEO4J_MCP_TELEMETRY": "false",
}


def build_environment(requirements, server, home):
    """Return the environment variables for a client with `requirements`.

    None is inherited, so the client cannot find a model API key or another database.
    """
    username, password = server.auth
    login = {"URI": server.uri, "USERNAME": username, "PASSWORD": password}
    return {
        "HOME": str(home),
        "PYTHONPATH": str(install_python_packages(*requirements.split())),
        "PYTHONHASHSEED": "0",
        **{f"NEO4J_{name}": value for name, value in login.items()},
        **{f"NEO4J_MCP_{name}": value for name, value in login.items()},
        **_NO_TELEMETRY,
    }
