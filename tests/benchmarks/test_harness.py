"""Tests of the benchmark harness: what invalidates a ratio, and how ratios are averaged."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import report
from benchmarks.graphs import SocialGraph
from benchmarks.results import (
    ARCADEDB,
    BOLTPROXY,
    LEAN,
    NEO4J,
    SERVERS,
    CpuUsage,
    ServerResult,
    WorkloadResult,
    compute_class_ratio,
    compute_overall_ratio,
)
from benchmarks.workload_runner import ApproximateSearchBenchmark, ReadBenchmark, WorkloadRunner
from tests.support.compare import QueryOutcome, to_typed_rows


def build_row(topic, ratio):
    boltproxy_result = (
        ServerResult({LEAN: [1, 1, 50]}) if ratio else ServerResult(failure="differs")
    )
    neo4j_result = ServerResult({LEAN: [ratio or 1] * 3})
    return WorkloadResult(
        topic,
        topic,
        {BOLTPROXY: boltproxy_result, NEO4J: neo4j_result, ARCADEDB: ServerResult(failure="fails")},
    )


def build_fake_server(name, rows, milliseconds):
    """Return a fake server that always returns `rows`, or fails if `rows` is empty."""
    outcome = QueryOutcome(("x",), to_typed_rows(rows), error=None if rows else "Neo.DatabaseError")

    @contextmanager
    def open_client():
        yield SimpleNamespace(
            fetch_outcome=lambda request: outcome,
            run=lambda *request: rows,
            time_request_ms=lambda request: milliseconds,
        )

    return SimpleNamespace(
        name=name,
        time_scale=1,
        open_lean_client=open_client,
        open_driver_client=open_client,
        track_cpu_usage=nullcontext,
    )


@pytest.fixture
def run_benchmark(monkeypatch):
    monkeypatch.setattr("benchmarks.workload_runner.wait_until_idle", lambda servers: None)

    def run(read, boltproxy_rows, neo4j_rows):
        servers = [
            build_fake_server(NEO4J, neo4j_rows, 6),
            build_fake_server(BOLTPROXY, boltproxy_rows, 2),
        ]
        return WorkloadResult("point", "read", read(WorkloadRunner(servers, seed=1, effort=0.01)))

    return run


@pytest.mark.parametrize(
    ("boltproxy_rows", "neo4j_rows", "ordered", "failure"),
    [
        pytest.param([[1], [2]], [[1], [2]], True, "", id="same"),
        pytest.param([[2], [1]], [[1], [2]], False, "", id="open-order"),
        pytest.param([[2], [1]], [[1], [2]], True, "differs", id="wrong-order"),
        pytest.param([[1]], [[1], [2]], False, "differs", id="missing-row"),
        pytest.param([[1.0]], [[1]], False, "differs", id="wrong-type"),
        pytest.param([], [[1]], False, "fails", id="error"),
        pytest.param([[1]], [], False, "unchecked", id="nothing-to-compare-with"),
    ],
)
def test_ratio_requires_matching_results(
    run_benchmark, boltproxy_rows, neo4j_rows, ordered, failure
):
    measured = run_benchmark(ReadBenchmark("RETURN 1", ordered=ordered), boltproxy_rows, neo4j_rows)
    assert measured.results[BOLTPROXY].failure == failure
    assert measured.compute_ratio(LEAN) == (None if failure else 3)


@pytest.mark.parametrize(
    ("boltproxy_rows", "ratio"),
    [
        pytest.param([[1], [2]], 3, id="better"),
        pytest.param([[2], [8]], 3, id="equal"),
        pytest.param([[7], [8]], None, id="worse"),
    ],
)
def test_search_ratio_requires_recall_at_least_neo4j(run_benchmark, boltproxy_rows, ratio):
    search = ApproximateSearchBenchmark("RETURN 1", compute_exact_ids=lambda parameters: {1, 2})
    assert run_benchmark(search, boltproxy_rows, [[1], [9]]).compute_ratio(LEAN) == ratio


def test_rounds_interleave_servers(monkeypatch):
    monkeypatch.setattr("benchmarks.workload_runner.wait_until_idle", lambda servers: None)
    execution_order = []

    def run_trial(server):
        for _ in range(2):
            execution_order.append(server.name)
            yield
            if server.name == ARCADEDB:
                raise OSError("gone")
        yield ServerResult(note="done")

    results = WorkloadRunner(
        [SimpleNamespace(name=name) for name in SERVERS], 1, 1
    ).run_interleaved(run_trial)
    assert execution_order == [*SERVERS, BOLTPROXY, NEO4J]
    assert [results[name].note or results[name].failure for name in SERVERS] == [
        "done",
        "done",
        "fails",
    ]


def test_class_ratio_weights_topics_equally():
    rows = [build_row("ldbc", 8), build_row("ldbc", 8), build_row("ldbc", 8), build_row("scans", 2)]
    assert compute_class_ratio(rows, LEAN) == pytest.approx(4)


def test_overall_ratio_counts_each_class_once_and_caps_it():
    rows = [
        build_row("schema", 1000),
        build_row("point", 0.4),
        build_row("one-hop", 0.4),
        build_row("footprint", 9),
    ]
    assert compute_overall_ratio(rows, LEAN) == pytest.approx(2)


def test_wrong_result_invalidates_class_and_overall_ratios():
    rows = [build_row("schema", 5), build_row("point", 5), build_row("one-hop", None)]
    assert compute_class_ratio(rows[1:], LEAN) is None
    assert compute_overall_ratio(rows, LEAN) is None


def test_report_shows_latencies_ratios_failures_and_targets():
    rows = [build_row("point", 0.5), build_row("one-hop", None)]
    rows[0].results[BOLTPROXY].usage = CpuUsage(
        process_seconds=0.3, child_seconds=0.1, query_count=1000
    )
    lines = report.render_markdown(rows).splitlines()
    header, _, _, missed_cells, failed_cells = (line.split("|")[1:-1] for line in lines[:5])
    lean_columns = [header.index(f" {name}, lean ") for name in (*SERVERS, "ratio")]
    assert [missed_cells[index].strip() for index in lean_columns] == [
        "1 / 50",
        "0.5 / 0.5",
        "fails",
        "0.5×",
    ]
    assert [failed_cells[index].strip() for index in lean_columns] == [
        "differs",
        "1 / 1",
        "fails",
        "",
    ]
    assert (missed_cells[-2], failed_cells[-2].strip()) == (" 0.3 + 0.1 ", "")
    assert (missed_cells[-1], failed_cells[-1]) == (" 1×: missed ", " 1×: no ratio ")


@pytest.mark.parametrize("skewed", [False, True])
def test_graphs_are_seeded_and_simple(skewed):
    pairs, same_seed_pairs, other_seed_pairs = (
        SocialGraph(0.02, seed, skewed=skewed).generate_pairs() for seed in (1, 1, 2)
    )
    assert np.array_equal(pairs, same_seed_pairs)
    assert not np.array_equal(pairs, other_seed_pairs)
    assert len({(a, b) for a, b in pairs.tolist() if a != b}) == len(pairs) == 20_000
    assert (np.bincount(pairs[:, 0]).max() > 200) == skewed
