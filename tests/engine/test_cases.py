import pytest

from tests.support.cluster import temporary_database
from tests.support.regression_cases import list_case_differences, read_cases, run_case
from tests.support.server import ServerThread


@pytest.mark.parametrize("pushdown", [True, False], ids=["sql", "python"])
def test_regression_cases_from_other_engines_pass(cluster, data_dir, pushdown):
    with (
        temporary_database(cluster) as url,
        ServerThread(url, pushdown=pushdown) as server,
        server.create_driver(notifications_min_severity="OFF") as driver,
        driver.session() as session,
    ):
        mismatches_by_case = {
            case["id"]: list_case_differences(case, run_case(session, case))
            for case in read_cases(data_dir)
        }
    assert {name: mismatches for name, mismatches in mismatches_by_case.items() if mismatches} == {}
