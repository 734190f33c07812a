"""Run scenarios through the official driver, against any Bolt server whose graph is empty."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from neo4j.exceptions import DriverError, Neo4jError

from tests.tck import notation, temporal

_STATEMENT_STATUS_PREFIX = "Neo.ClientError.Statement."
# Most error types equal the last part of the status code. Neo4j reports a type error at compile
# time as a syntax error.
_STATUS_OVERRIDES = {
    ("TypeError", "compile time"): {_STATEMENT_STATUS_PREFIX + "SyntaxError"},
    ("TypeError", "any time"): {
        _STATEMENT_STATUS_PREFIX + "SyntaxError",
        _STATEMENT_STATUS_PREFIX + "TypeError",
    },
    ("ProcedureError", "compile time"): {"Neo.ClientError.Procedure.ProcedureNotFound"},
}


class ScenarioError(Exception):
    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status  # of an error that the scenario did not expect


@dataclass
class TckReport:
    passed: list[str]
    expected_failures: list[str]  # failed in the same way as on Neo4j
    failures: dict[str, str]


def load_reference_failures():
    """Return the scenarios that fail on Neo4j, as a mapping from name to status code or None."""
    text = Path(__file__).with_name("reference_failures.toml").read_text(encoding="utf-8")
    return {
        name: group.get("status")
        for group in tomllib.loads(text)["failure"]
        for name in group["scenarios"]
    }


def run_scenarios(driver, scenarios, on_failure=lambda scenario, message: None):
    """Run `scenarios` and return a `TckReport`.

    `driver` must have no open connections, so that all of them decode temporal values as text.
    """
    report = TckReport([], [], {})
    reference_failures = load_reference_failures()
    with temporal.patch_temporal_decoding(), driver.session() as session:
        if any(_capture_graph_state(session).values()):
            raise RuntimeError("The TCK deletes all nodes, so it requires an empty graph")
        for scenario in scenarios:
            try:
                _run_scenario(session, scenario)
            except ScenarioError as failure:
                if (
                    scenario.name in reference_failures
                    and reference_failures[scenario.name] == failure.status
                ):
                    report.expected_failures.append(scenario.name)
                else:
                    report.failures[scenario.name] = str(failure)
                    on_failure(scenario, str(failure))
            else:
                report.passed.append(scenario.name)
    return report


def _run_scenario(session, scenario):
    parameters = {name: notation.parse_value(text) for name, text in scenario.parameters.items()}
    graph = None  # None if the graph may have changed since the last snapshot
    try:
        for query in scenario.setup:
            session.run(query).consume()
        before = _capture_graph_state(session) if scenario.setup else {}
        for check in scenario.checks:
            graph = None
            (_check_error if check.error else _check_rows)(session, check, parameters)
            graph = _capture_graph_state(session)
            if check.side_effects not in (None, effects := _compute_side_effects(before, graph)):
                raise ScenarioError(f"expected side effects {check.side_effects}, got {effects}")
            before = graph
    except Neo4jError as error:
        raise ScenarioError(_describe_error(error), error.code) from error
    except DriverError as error:
        raise ScenarioError(repr(error), type(error).__name__) from error
    finally:
        if graph is None or graph["nodes"]:
            session.run("MATCH (n) DETACH DELETE n").consume()


def _check_rows(session, check, parameters):
    result = session.run(check.query, parameters)
    columns, records = list(result.keys()), list(result)
    header, *rows = check.table or [columns]
    if columns != header:
        raise ScenarioError(f"expected columns {header}, got {columns}")

    def format_row(row):
        cells = (
            notation.format_canonical(value, ordered_lists=check.ordered_lists) for value in row
        )
        return " | ".join(cells)

    expected = [format_row(map(notation.parse_value, row)) for row in rows]
    actual = [
        temporal.normalize_zoned_datetimes(format_row(record.values()), "\n".join(expected))
        for record in records
    ]
    missing, extra = Counter(expected) - Counter(actual), Counter(actual) - Counter(expected)
    if missing or extra:
        raise ScenarioError(
            f"missing rows {[*missing.elements()]}, extra rows {[*extra.elements()]}"
        )
    if check.ordered and actual != expected:
        raise ScenarioError(f"expected the order {expected}, got {actual}")


def _check_error(session, check, parameters):
    type_, phase = check.error
    expectation = f"expected a {type_} at {phase}"
    error = _capture_error(session, check.query, parameters)
    if error is None:
        raise ScenarioError(f"{expectation}, got none")
    if error.code not in _STATUS_OVERRIDES.get(check.error, {_STATEMENT_STATUS_PREFIX + type_}):
        raise ScenarioError(f"{expectation}, got {_describe_error(error)}", error.code)
    # EXPLAIN compiles without running, but it needs no parameters.
    must_not_compile = phase == "compile time" and type_ != "ParameterMissing"
    if must_not_compile and not _capture_error(session, f"EXPLAIN {check.query}", parameters):
        raise ScenarioError(f"{expectation}, but it was raised at runtime", error.code)


def _capture_error(session, query, parameters):
    try:
        list(session.run(query, parameters))
    except Neo4jError as error:
        return error
    return None


def _describe_error(error):
    return f"{error.code}: {error.message.splitlines()[0] if error.message else ''}"


def _capture_graph_state(session):
    """Return the four sets whose differences define side effects in the TCK."""
    nodes = session.run("MATCH (n) RETURN n").value()
    relationships = session.run("MATCH ()-[r]->() RETURN r").value() if nodes else []
    return {
        "nodes": {node.element_id for node in nodes},
        "relationships": {relationship.element_id for relationship in relationships},
        "labels": {label for node in nodes for label in node.labels},
        "properties": {
            (kind, entity.element_id, key, notation.format_canonical(value))
            for kind, entities in enumerate((nodes, relationships))
            for entity in entities
            for key, value in entity.items()
        },
    }


def _compute_side_effects(before, after):
    effects = {}
    for kind, current in after.items():
        previous = before.get(kind, set())
        effects |= {f"+{kind}": len(current - previous), f"-{kind}": len(previous - current)}
    return {effect: count for effect, count in effects.items() if count}
