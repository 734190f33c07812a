from collections import Counter

import pytest

from tests.generated.lowered_thresholds import lower_thresholds
from tests.generated.runner import run_cases, start_targets

ICU_DATABASE_OPTIONS = "TEMPLATE template0 ENCODING 'UTF8' LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"


def assert_no_differences(servers, seed, case_count):
    results = dict(run_cases(servers, seed, range(case_count)))
    reports = [
        f"Case {number}:\n{result}" for number, result in results.items() if result.mismatches
    ]
    assert not reports, "\n\n".join(reports)
    status_counts = Counter(result.status for result in results.values())
    assert status_counts["returned rows"] > case_count / 2, status_counts
    assert status_counts["failed identically"] < case_count / 20, status_counts


@pytest.mark.parametrize(
    ("seed", "options"), [(1, ""), (2, ICU_DATABASE_OPTIONS)], ids=["default", "icu"]
)
def test_pushdown_and_indexes_preserve_results(cluster, seed, options):
    with start_targets(cluster, database_options=options) as servers:
        assert_no_differences(servers, seed, case_count=100)


def test_large_graph_code_paths_preserve_results(cluster):
    with lower_thresholds(), start_targets(cluster) as servers:
        assert_no_differences(servers, seed=4, case_count=100)


@pytest.mark.compat
def test_results_match_neo4j(cluster, reference):
    with start_targets(cluster, reference) as servers:
        assert_no_differences(servers, seed=3, case_count=500)


def test_mismatch_is_detected_and_shrunk(cluster):
    with start_targets(cluster) as (correct_target, faulty_target, _):
        run_case = faulty_target.run_case
        faulty_target.run_case = lambda graph, case: run_case(
            graph, case._replace(query=case.query.replace("DISTINCT", ""))
        )
        results = run_cases([correct_target, faulty_target], 1, range(100))
        minimal_result = next(result for _, result in results if result.mismatches)
    assert "DISTINCT" in minimal_result.case.query
    assert len(minimal_result.graph.nodes) < 4
