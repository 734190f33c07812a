import pytest

from tests.compat.frameworks.normalized_results import dump_graph, find_mismatches
from tests.support.cluster import temporary_database
from tests.support.datasets import clear_graph
from tests.support.server import ServerThread


@pytest.fixture
def assert_matches_reference(cluster, reference):
    """A function that asserts that a scenario's results and stored graph match Neo4j's."""

    def collect_results(run_scenario, server, database):
        results = run_scenario(server)
        with server.create_driver() as driver:
            stored = dump_graph(driver, database)
        assert stored["stored relationships"]
        return results | stored

    def check(run_scenario, proxy_database="neo4j"):
        with reference.create_driver() as driver, driver.session() as session:
            clear_graph(session)
            try:
                expected = collect_results(run_scenario, reference, "neo4j")
            finally:
                clear_graph(session)
        with temporary_database(cluster) as url, ServerThread(url) as server:
            actual = collect_results(run_scenario, server, proxy_database)
        if mismatches := list(find_mismatches(actual, expected)):
            pytest.fail("\n".join(mismatches), pytrace=False)

    return check
