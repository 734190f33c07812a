import os
import subprocess

import pytest
import trustme

from tests.support.cluster import temporary_database
from tests.support.server import AUTH, ServerThread
from tests.support.tls import create_server_context


@pytest.fixture
def server(cluster, certificate_authority):
    """A new server whose certificate is signed by the CA that the clients trust."""
    with (
        temporary_database(cluster) as url,
        ServerThread(url, tls=create_server_context(certificate_authority)) as running_server,
    ):
        yield running_server


@pytest.fixture
def untrusted_server(server):
    """A server for the same graph whose certificate is signed by an untrusted CA."""
    with ServerThread(
        server.postgres_url, tls=create_server_context(trustme.CA())
    ) as running_server:
        yield running_server


@pytest.fixture
def environment():
    inherited_variables = {
        name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")
    }
    return inherited_variables | {
        "NEO4J_USERNAME": AUTH[0],
        "NEO4J_PASSWORD": AUTH[1],
        "LC_ALL": "C.UTF-8",
    }


@pytest.fixture
def run_client(environment):
    """A function that runs a client to completion. Extra keywords are environment variables."""

    def run_client(*command, stdin="", exit_code=0, **variables):
        process = subprocess.run(
            command,
            env=environment | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )
        assert process.returncode == exit_code, process.stdout + process.stderr
        return process

    return run_client
