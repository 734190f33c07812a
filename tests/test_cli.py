import shutil
import signal
import socket
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner
from neo4j.exceptions import AuthError

from boltproxy import cli
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from boltproxy.postgres.logins import Credentials
from tests.support.cluster import NON_DURABLE_SETTINGS, run_as_superuser
from tests.support.ports import find_free_port
from tests.support.process import ServerProcess, run_server

AUTH = ("ada", "pass/word")
AUTH_OPTIONS = ("--auth", "/".join(AUTH))
COUNT_QUERY = "MATCH (n:Note) RETURN count(n)"


def get_startup_error(*options):
    """Return the single error line that a server prints when it fails to start with `options`."""
    with ServerProcess(*options) as process:
        (line,) = process.communicate(timeout=60)[1].splitlines()
    assert process.returncode == 1
    return line


def test_every_option_has_a_variable_and_is_documented(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "configuration.md").read_text()
    for option in cli.serve.params:
        assert option.envvar == f"BOLTPROXY_{option.name.upper()}"
        assert f"`{option.opts[0]}" in page


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        pytest.param(["--listen", "7687"], "expected HOST:PORT", id="no-host"),
        pytest.param(["--listen", "127.0.0.1:70000"], "expected HOST:PORT", id="port-too-large"),
        pytest.param(["--auth", "none"], "expected USER/PASSWORD", id="no-password"),
        pytest.param(["--auth", "/secret"], "expected USER/PASSWORD", id="no-user"),
        pytest.param(["--data", "d", "--postgres", "p"], "cannot be used with", id="two-stores"),
        pytest.param(["--tls-cert", __file__], "must be used together", id="certificate-alone"),
        pytest.param(["--tls-cert", __file__, "--tls-key", __file__], "not a PEM", id="not-pem"),
    ],
)
def test_invalid_options_have_descriptive_errors(options, expected_message):
    result = CliRunner().invoke(cli.main, ["serve", *options])
    assert result.exit_code != 0
    assert expected_message in result.stderr


def test_port_in_use_prints_one_line_error(postgres_url):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        address = f"127.0.0.1:{occupied_socket.getsockname()[1]}"
        line = get_startup_error("--postgres", postgres_url, "--listen", address)
    assert line == f"Error: Cannot listen on {address}: Address already in use"


def test_unreachable_database_prints_one_line_error():
    line = get_startup_error(
        "--postgres", f"postgresql://ada:secret@127.0.0.1:{find_free_port()}/graph"
    )
    assert line.startswith("Error: Cannot connect to PostgreSQL")
    assert "secret" not in line


@pytest.mark.parametrize("option", [("--listen", "a..b:1"), ("--postgres", "postgresql://a..b")])
def test_malformed_host_prints_one_line_error(postgres_url, option):
    assert "not a valid host name" in get_startup_error("--postgres", postgres_url, *option)


def test_a_first_run_generates_a_password_and_a_restart_keeps_the_data(tmp_path):
    with run_server(env={"BOLTPROXY_DATA": str(tmp_path)}) as first:
        password_file = tmp_path / "neo4j-password"
        auth = ("neo4j", password_file.read_text().strip())
        assert str(password_file) in first.startup_output
        assert auth[1] not in first.startup_output
        first.fetch_rows(auth, "CREATE (:Note)")
        with pytest.raises(AuthError):
            first.fetch_rows(("neo4j", "neo4j"), COUNT_QUERY)
        assert "is in use by another boltproxy" in get_startup_error("--data", tmp_path)
    with run_server("--data", tmp_path) as second:
        assert second.fetch_rows(auth, COUNT_QUERY, "neo4j") == [[1]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop_signal", [signal.SIGINT, signal.SIGTERM], ids=lambda stop_signal: stop_signal.name
)
def test_signal_rolls_back_and_stops_server_and_cluster(tmp_path, stop_signal):
    options = (*AUTH_OPTIONS, "--drain-timeout", "1")
    with run_server("--data", tmp_path, *options) as server, server.create_driver(AUTH) as driver:
        driver.session().begin_transaction().run("CREATE (:Note)").consume()
        server.send_signal(stop_signal)
        assert server.wait(60) == 0
        assert "Traceback" not in server.stderr.read()
    assert not (tmp_path / "cluster" / "postmaster.pid").exists()
    with run_server("--data", tmp_path) as server:
        assert server.fetch_rows(AUTH, COUNT_QUERY) == [[0]]


@pytest.mark.slow
def test_trust_authentication_rejects_role_logins(tmp_path):
    with EmbeddedCluster.run(tmp_path, settings=NON_DURABLE_SETTINGS) as cluster:
        cluster.ensure_administrator(Credentials(*AUTH))
        (tmp_path / "cluster" / "pg_hba.conf").write_text("local all all trust\n")
        run_as_superuser(cluster, "SELECT pg_reload_conf()")
        with (
            run_server("--postgres", cluster.get_url()) as server,
            pytest.raises(AuthError, match="--auth"),
        ):
            server.fetch_rows(("ada", "wrong"), COUNT_QUERY)
        with run_server("--postgres", cluster.get_url(), *AUTH_OPTIONS) as server:
            assert server.fetch_rows(AUTH, COUNT_QUERY) == [[0]]


@pytest.mark.slow
def test_serves_over_tls(tmp_path, postgres_url):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True)
    tls = ("--tls-cert", certificate, "--tls-key", key)
    with run_server("--postgres", postgres_url, *AUTH_OPTIONS, *tls) as server:
        assert server.fetch_rows(AUTH, "RETURN 1", "bolt+ssc") == [[1]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "binaries",
    [server.parent for server in sorted(Path("/usr/lib/postgresql").glob("1[5-8]/bin/postgres"))],
    ids=lambda binaries: binaries.parent.name,
)
def test_debians_postgres_serves(tmp_path, binaries):
    with run_server("--data", tmp_path, "--postgres-bin", binaries, *AUTH_OPTIONS) as server:
        server.fetch_rows(AUTH, "CREATE CONSTRAINT FOR (n:Note) REQUIRE n.id IS UNIQUE")
        server.fetch_rows(AUTH, "UNWIND [1, 2, 1] AS id MERGE (:Note {id: id})")
        assert server.fetch_rows(AUTH, COUNT_QUERY) == [[2]]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_outside_the_checkout(tmp_path, pytestconfig, source):
    root, environment = pytestconfig.rootpath, tmp_path / "environment"
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    requirement = f"git+{root.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, root], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    venv.create(environment)
    install = ["install", "--no-compile", "--constraint", root / "constraints.txt", requirement]
    subprocess.run([*pip, "--python", environment, *install], check=True)
    command = [environment / "bin" / "boltproxy"]
    with run_server("--data", "data", *AUTH_OPTIONS, command=command, cwd=tmp_path) as server:
        assert server.fetch_rows(AUTH, "CREATE (n:Note {id: 1}) RETURN n.id") == [[1]]
    shutil.rmtree(environment)
