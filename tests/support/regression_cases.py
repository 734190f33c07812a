"""Minimal regression cases for bugs reported against other Cypher engines."""

from tests.support.compare import get_outcome, list_row_differences, to_typed_rows
from tests.support.datasets import clear_graph, read_json_lines


def read_cases(data_directory):
    return read_json_lines(data_directory / "cases" / "cases.jsonl")


def run_case(session, case):
    """Run `case` and return the outcomes of its query and of its follow-up check, if any."""
    clear_graph(session)
    for statement in case["setup"]:
        session.run(statement).consume()
    outcomes = [get_outcome(session, case["query"], case["params"])]
    if "then" in case:
        outcomes.append(get_outcome(session, case["then"]["query"]))
    return outcomes


def list_case_differences(case, outcomes):
    """Return one line for each difference between `outcomes` and what `case` expects."""
    differences = []
    for expected, actual in zip((case, case.get("then")), outcomes, strict=False):
        if actual.error != expected.get("error"):
            differences.append(f"{actual.error}: {actual.message} against {expected.get('error')}")
        rows = to_typed_rows(expected.get("rows", ()))
        differences += list_row_differences(actual.rows, rows, expected.get("ordered", True))
    return differences
