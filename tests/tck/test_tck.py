"""The whole openCypher TCK, on both execution paths."""

from collections import defaultdict

import pytest

from tests.tck import procedures, runner, scenarios


@pytest.mark.slow
@pytest.mark.parametrize("pushdown", [True, False], ids=["sql", "python"])
def test_every_scenario_passes_or_fails_as_on_neo4j(data_dir, postgres_url, pushdown):
    from tests.support.server import ServerThread  # `make test` collects this file, and skips it

    # Scenarios declare different procedures with the same name, so each set needs its own server.
    groups = defaultdict(list)
    for scenario in scenarios.load_scenarios(data_dir / "tck"):
        groups[scenario.procedures].append(scenario)
    failures = {}
    for tables, group in groups.items():
        declared_procedures = tuple(procedures.build_procedure(*table) for table in tables)
        with (
            ServerThread(postgres_url, pushdown=pushdown, procedures=declared_procedures) as server,
            server.create_driver(notifications_min_severity="OFF") as driver,
        ):
            failures |= runner.run_scenarios(driver, group).failures
    assert not failures, "\n".join(f"{name}: {message}" for name, message in failures.items())


@pytest.mark.compat
def test_neo4j_fails_exactly_the_listed_scenarios(data_dir, reference):
    runnable = [
        scenario
        for scenario in scenarios.load_scenarios(data_dir / "tck")
        if not scenario.procedures
    ]
    with reference.create_driver() as driver:
        report = runner.run_scenarios(driver, runnable)
    assert report.failures == {}
    assert set(report.expected_failures) == set(runner.load_reference_failures())
