"""Latency and SQL statement counts on a graph of 1,000,000 nodes and 1,000 types."""

import re
from statistics import median
from time import perf_counter

from benchmarks.agent_quality import graphs
from benchmarks.agent_quality.measurements import Measurement, call_procedure, measure_violations
from boltproxy.agent.empty_result.diagnosis import TIMEOUT_SECONDS

_GRAPH_TABLE = re.compile(r"\b(?:FROM|JOIN) \S*\b(?:node|relationship)\b", re.IGNORECASE)
_MAX_POINT_READ_RATIO = 25


def _measure_seconds(action):
    start = perf_counter()
    action()
    return perf_counter() - start


def run_measurements(session, options):
    labels = graphs.load_many_types(session, nodes_per_label=2_000)
    first_label, second_label, third_label = labels[:3]
    session.run(f"CREATE INDEX FOR (n:{first_label}) ON (n.id)").consume()
    statements = options.statements

    def run_point_read(variable="n"):
        query = f"MATCH ({variable}:{first_label} {{id: $id}}) RETURN {variable}.name"
        return session.run(query, id=7).single()

    point_read_seconds = median(_measure_seconds(run_point_read) for _ in range(300))
    yield Measurement("a point read", f"{point_read_seconds * 1e3:.2f} ms")
    yield Measurement(
        "og.schema, cold",
        f"{_measure_seconds(lambda: call_procedure(session, 'schema', 2_000)):.2f} s",
    )
    question = f"which {first_label} has a {third_label}?"
    call_procedure(session, "schema_for", question)

    statements.clear()
    for name, arguments in {
        "og.schema(2000)": ("schema", 2_000),
        "og.schema(8000)": ("schema", 8_000),
        "og.schema(), all 1,000 types": ("schema",),
        "og.schema_for(question)": ("schema_for", question),
        "og.schema_for(question, 2000)": ("schema_for", question, 2_000),
    }.items():
        elapsed_seconds = median(
            _measure_seconds(lambda a=arguments: call_procedure(session, *a)) for _ in range(21)
        )
        value = f"{elapsed_seconds * 1e3:.1f} ms, {elapsed_seconds / point_read_seconds:.0f} reads"
        yield Measurement(
            f"{name}, warm",
            value,
            "about 20 reads",
            elapsed_seconds / point_read_seconds <= _MAX_POINT_READ_RATIO,
        )
    yield measure_violations(
        "statements on a graph table in warm schema calls", map(_GRAPH_TABLE.search, statements)
    )

    statements.clear()
    run_point_read("unseen")
    statement_count = len(statements)
    yield Measurement(
        "statements for a valid, uncached query",
        str(statement_count),
        "1",
        statement_count == 1,
    )

    long_running_query = (
        f"MATCH (a:{first_label}), (b:{second_label}), (c) WHERE a.id + b.id + c.id < 0 RETURN a"
    )
    start = perf_counter()
    summary = call_procedure(session, "diagnose_empty", long_running_query)["steps"][-1]
    elapsed_seconds = perf_counter() - start
    yield Measurement(
        "diagnosis of a long-running query",
        f"{elapsed_seconds:.1f} s, stopped_early={summary['stopped_early']}",
        f"{TIMEOUT_SECONDS:g} s",
        summary["stopped_early"] and elapsed_seconds < TIMEOUT_SECONDS + 0.5,
    )
