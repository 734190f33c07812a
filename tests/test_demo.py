import tempfile
from pathlib import Path

from tests.support.process import run_server

AUTH = ("neo4j", "test-password")
GRAPH_SIZE_QUERY = "RETURN COUNT { () }, COUNT { ()-->() }"


def start_demo_server(url, *options):
    return run_server("--demo", "--postgres", url, "--auth", "/".join(AUTH), *options)


def test_demo_is_loaded_once_across_workers_and_restarts(postgres_url):
    for options in (["--workers", "2"], []):
        with start_demo_server(postgres_url, *options) as server:
            assert server.fetch_rows(AUTH, GRAPH_SIZE_QUERY) == [[36, 55]]


def test_nonempty_graph_is_unchanged(server):
    with server.create_driver() as driver:
        driver.execute_query("CREATE (:Mine)")
    with start_demo_server(server.postgres_url) as process:
        assert "the demo was not loaded" in process.startup_output
        assert process.fetch_rows(AUTH, GRAPH_SIZE_QUERY) == [[1, 0]]


def test_demo_uses_separate_data_directory():
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)  # under root, PostgreSQL runs as another user
        with run_server("--demo", "--auth", "/".join(AUTH), env={"XDG_DATA_HOME": home}) as server:
            assert server.fetch_rows(AUTH, GRAPH_SIZE_QUERY) == [[36, 55]]
        assert [entry.name for entry in Path(home).iterdir()] == ["boltproxy-demo"]
