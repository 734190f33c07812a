"""Every official driver runs the same smoke test and must print the same transcript.

A value is `ok` if the driver's parameter equals the Cypher literal on the server, and the literal's
value equals the parameter in the driver.
"""

import os
import shutil
import sys

import pytest

from tests.compat.clients import client_installation
from tests.compat.clients.client_installation import SMOKE_TEST_DIRECTORY

pytestmark = pytest.mark.compat

PYTHON_DRIVERS = ["5.28.8", "6.4.1"]


@pytest.fixture
def authority_file(certificate_authority, tmp_path):
    certificate_authority.cert_pem.write_to_path(path := tmp_path / "authority.pem")
    return path


@pytest.fixture
def run_smoke_test(run_client, server, untrusted_server):
    def run_smoke_test(*command, self_signed=True, **variables):
        uris = [f"{name}://{server.address}" for name in ("bolt", "neo4j", "bolt+s", "neo4j+s")]
        if self_signed:
            uris += [f"{name}+ssc://{untrusted_server.address}" for name in ("bolt", "neo4j")]
        process = run_client(*command, *uris, **variables)
        assert process.stdout.splitlines() == [
            *(SMOKE_TEST_DIRECTORY / "transcript.txt").read_text(encoding="utf-8").splitlines(),
            *(f"{uri}: 2" for uri in uris),
            "wrong password: Neo.ClientError.Security.Unauthorized",
        ]
        return process

    return run_smoke_test


@pytest.mark.parametrize("version", PYTHON_DRIVERS)
def test_python_driver_prints_transcript(run_smoke_test, authority_file, version):
    process = run_smoke_test(
        *(sys.executable, "-S", SMOKE_TEST_DIRECTORY / "smoke_test.py"),  # -S omits site-packages
        PYTHONPATH=client_installation.install_python_driver(version),
        SSL_CERT_FILE=authority_file,
    )
    # Without logging configuration, the two runs that enable the warning print its suggestion.
    suggestions = [line for line in process.stderr.splitlines() if "Did you mean" in line]
    assert ["`Person`" in line for line in suggestions] == [True, True], process.stderr


def test_javascript_driver_prints_transcript(run_smoke_test, authority_file):
    modules = client_installation.install_javascript_driver()
    run_smoke_test(
        "node",
        SMOKE_TEST_DIRECTORY / "smoke_test.js",
        NODE_PATH=modules,
        NODE_EXTRA_CA_CERTS=authority_file,
    )


def test_javascript_driver_over_websocket(run_smoke_test):
    run_smoke_test(
        *("node", client_installation.PAGES_DIRECTORY / "driver.js"),
        self_signed=False,  # in a web page, the driver rejects the +ssc schemes
        NODE_PATH=(
            f"{client_installation.install_javascript_driver()}{os.pathsep}"
            f"{client_installation.install_playwright()}"
        ),
        CHROMIUM=shutil.which("chromium"),
    )


def test_java_driver_prints_transcript(run_smoke_test, run_client, authority_file, tmp_path):
    trust_store, password = tmp_path / "trusted.p12", "public-certificates"
    keytool = ["keytool", "-importcert", "-noprompt", "-file", authority_file]
    run_client(*keytool, "-keystore", trust_store, "-storepass", password)
    run_smoke_test(
        "java",
        f"-Djavax.net.ssl.trustStore={trust_store}",
        f"-Djavax.net.ssl.trustStorePassword={password}",
        SMOKE_TEST_DIRECTORY / "SmokeTest.java",
        CLASSPATH=client_installation.install_java_driver(),
    )


def test_go_driver_prints_transcript(run_smoke_test, authority_file):
    run_smoke_test(client_installation.build_go_smoke_test(), SSL_CERT_FILE=authority_file)
