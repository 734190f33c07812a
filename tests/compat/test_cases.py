import pytest

from tests.support.compare import list_differences
from tests.support.datasets import clear_graph
from tests.support.regression_cases import list_case_differences, read_cases, run_case
from tests.support.server_pair import open_session_pair

pytestmark = pytest.mark.compat


def test_regression_cases_match_neo4j(cluster, reference, data_dir):
    failures = {}
    with open_session_pair(cluster, reference, clear_graph) as sessions:
        for case in read_cases(data_dir):
            actual, expected = (run_case(session, case) for session in sessions)
            mismatches = [
                f"Neo4j itself: {mismatch}" for mismatch in list_case_differences(case, expected)
            ]
            for pair, ordered in zip(
                zip(actual, expected, strict=True), (case["ordered"], True), strict=False
            ):
                mismatches += list_differences(*pair, ordered=ordered)
            if mismatches:
                failures[case["id"]] = mismatches
    assert failures == {}
