"""Run generated cases on several targets, and shrink each case on which they differ."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from neo4j import Query

from tests.generated.cases import GeneratedCase, generate_case, regenerate_case
from tests.generated.graphs import INDEXES, GeneratedGraph, generate_graph
from tests.support.cluster import temporary_database
from tests.support.compare import QueryOutcome, get_outcome, list_differences
from tests.support.server import ServerThread

CASES_PER_GRAPH = 50
REFERENCE = "Neo4j"
_TIMEOUT_SECONDS = 30
_FULL_GRAPH_QUERY = "MATCH (a) OPTIONAL MATCH (a)-[r]->(b) RETURN a, r, b"


class Target:
    """A server whose default database the test may overwrite."""

    def __init__(self, name, session):
        self.name = name
        self._session = session
        self._graph = None

    def clear(self):
        self._session.run("MATCH (n) DETACH DELETE n").consume()

    def await_outcomes(self, future):
        return future.result()

    def run_case(self, graph, case):
        """Return the outcome of `case` and, if it writes, that of reading the full graph
        afterwards.
        """
        if graph != self._graph:
            self.clear()
            self._session.run(graph.script).consume()
            self._graph = graph
        if not case.writes:
            return [
                get_outcome(
                    self._session, Query(case.query, timeout=_TIMEOUT_SECONDS), case.parameters
                )
            ]
        transaction = self._session.begin_transaction(timeout=_TIMEOUT_SECONDS)
        try:
            write_outcome = get_outcome(transaction, case.query, case.parameters)
            return (
                [write_outcome]
                if write_outcome.error
                else [write_outcome, get_outcome(transaction, _FULL_GRAPH_QUERY)]
            )
        finally:
            transaction.close()


class ReferenceTarget(Target):
    def __init__(self, reference, open_session):
        super().__init__(REFERENCE, open_session(reference))
        self._reference = reference
        self._open_session = open_session

    def await_outcomes(self, future):
        """Return the outcomes of `future`, restarting Neo4j if it hangs or runs out of memory.

        On a few queries its planner ignores the timeout and runs until the heap is full.
        """
        with suppress(TimeoutError):
            outcomes = future.result(_TIMEOUT_SECONDS)
            if outcomes[0].error != "Neo.TransientError.General.OutOfMemoryError":
                return outcomes
        self._reference.restart()
        self._session, self._graph = self._open_session(self._reference), None
        return [QueryOutcome(error="Neo.DatabaseError: the server had to be restarted")]


@contextmanager
def start_targets(cluster, reference=None, database_options=""):
    """Start the targets and yield them, with the baseline first."""
    with ExitStack() as stack:

        def open_session(server):
            driver = stack.enter_context(server.create_driver(notifications_min_severity="OFF"))
            return stack.enter_context(driver.session())

        def start_target(name, indexes=(), **settings):
            url = stack.enter_context(temporary_database(cluster, database_options))
            server = stack.enter_context(ServerThread(url, **settings))
            session = open_session(server)
            for index in indexes:
                session.run(index).consume()
            return Target(name, session)

        baseline = []
        if reference:
            baseline.append(ReferenceTarget(reference, open_session))
        others = [
            start_target("pushdown off", pushdown=False),
            start_target("pushdown on"),
            start_target("with indexes", INDEXES),
        ]
        try:
            yield [*baseline, *others]
        finally:
            for target in baseline:  # before the stack closes a restarted server's session
                target.clear()


class CaseResult(NamedTuple):
    """The result of running one case on all targets."""

    graph: GeneratedGraph
    case: GeneratedCase
    expected: list  # the first target's outcomes
    mismatches: dict[str, list[str]]  # the differences, by target name
    reference_crashed: bool  # so the other targets were compared only with each other
    reference_inconsistent: bool = False  # Neo4j agreed only on an equivalent query

    @property
    def status(self):
        result = self.expected[0]
        if self.mismatches:
            return "differed"
        if self.reference_crashed:
            return "crashed Neo4j"
        if self.reference_inconsistent:
            return "agreed after a rewrite for Neo4j"
        if result.error:
            return "failed identically"
        return "returned rows" if result.rows else "only wrote" if result.counters else "empty"

    def __str__(self):
        lines = [self.graph.script, "--", self.case.query, f"-- {self.case.parameters}"]
        lines += (
            f"{name}: {mismatch}"
            for name, mismatches in self.mismatches.items()
            for mismatch in mismatches
        )
        return "\n".join(lines)


def run_cases(targets, seed, case_numbers, shrink=True):
    """Yield each case's number and its `CaseResult`."""
    with ThreadPoolExecutor(1) as executor:

        def compare_targets(graph, case):
            baseline, *others = targets
            future = executor.submit(baseline.run_case, graph, case)
            actual_outcomes = {target.name: target.run_case(graph, case) for target in others}
            expected = baseline.await_outcomes(future)
            if crashed := baseline.name == REFERENCE and _is_crash(expected[0]):
                expected = actual_outcomes[others[0].name]
            mismatches = _find_mismatches(case, expected, actual_outcomes)
            if mismatches and baseline.name == REFERENCE and not crashed:
                for rewritten in _iter_equivalent_cases(case):
                    if not _find_mismatches(
                        case, baseline.run_case(graph, rewritten), actual_outcomes
                    ):
                        return CaseResult(
                            graph, case, expected, {}, crashed, reference_inconsistent=True
                        )
            return CaseResult(graph, case, expected, mismatches, crashed)

        for number in case_numbers:
            graph = generate_graph(f"{seed}/graph {number // CASES_PER_GRAPH}")
            case_result = compare_targets(graph, generate_case(f"{seed}/case {number}", graph))
            yield (
                number,
                _shrink_case(case_result, compare_targets)
                if case_result.mismatches and shrink
                else case_result,
            )


def _find_mismatches(case, expected, actual_outcomes):
    by_target = {
        name: _compare_outcomes(case, expected, actual) for name, actual in actual_outcomes.items()
    }
    return {name: mismatches for name, mismatches in by_target.items() if mismatches}


def _iter_equivalent_cases(case):
    """Yield equivalent rewrites of `case`. If Neo4j's results for them differ, one is wrong."""
    first, *remaining = case.query.split("\n")
    # A sort is blocking, so each clause completes before the next starts.
    sorts = (f"WITH *, 0 * rand() AS s{index} ORDER BY s{index}" for index in range(len(remaining)))
    clauses = [line for pair in zip(sorts, remaining, strict=True) for line in pair]
    yield case._replace(query="\n".join([first, *clauses]))
    yield case._replace(query=f"CYPHER runtime=legacy {case.query}")
    # Neo4j orders a string parameter by UTF-16 code units, and other strings by code points.
    texts = {
        name: json.dumps(value) for name, value in case.parameters.items() if isinstance(value, str)
    }
    yield case._replace(
        query=re.sub(r"\$(\w+)", lambda match: texts.get(match[1], match[0]), case.query)
    )


def _is_crash(result):
    return (result.error or "").startswith("Neo.DatabaseError")


def _compare_outcomes(case, expected, actual):
    if _is_crash(actual[0]):
        return [actual[0].message]
    first = expected[0]
    if case.writes and first.query_type == "r":  # Neo4j eliminates the clauses after WHERE false
        first = replace(first, query_type=actual[0].query_type)
    mismatches = list_differences(
        actual[0], first, ordered=case.ordered, unordered_columns=case.bags
    )
    if not mismatches and len(expected) > 1:
        mismatches = [
            f"graph afterwards: {difference}"
            for difference in list_differences(actual[1], expected[1])
        ]
    return mismatches


def _shrink_case(case_result, compare_targets):
    def has_same_mismatch(other):
        errors = (result.expected[0].error for result in (case_result, other))
        return other.mismatches.keys() == case_result.mismatches.keys() and len(set(errors)) == 1

    disabled_paths, tried = frozenset(), set()
    while untried := [
        stream_path for stream_path in case_result.case.stream_paths if stream_path not in tried
    ]:
        tried.add(untried[0])
        case = regenerate_case(case_result.case, case_result.graph, disabled_paths | {untried[0]})
        is_shorter = len(case.query) < len(case_result.case.query)
        if is_shorter and has_same_mismatch(reduced := compare_targets(case_result.graph, case)):
            case_result, disabled_paths = reduced, disabled_paths | {untried[0]}
    while True:
        candidates = (
            compare_targets(graph, case_result.case) for graph in case_result.graph.iter_subgraphs()
        )
        if not (reduced := next(filter(has_same_mismatch, candidates), None)):
            return case_result
        case_result = reduced
