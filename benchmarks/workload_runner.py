"""Run one workload on each server: verify its results, warm it up, then time it.

Timing is split into rounds that alternate between the servers, so that drift in machine speed
favors none of them.

Every phase generates its own parameters from the seed, the same for each server. Reads run for a
fixed time, and only as many count as both boltproxy and Neo4j completed. Writes run a fixed number
of times, so that all servers keep the same data.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from random import Random
from statistics import mean, median

from benchmarks.clients import QUERY_ERRORS
from benchmarks.progress import log_progress
from benchmarks.results import BOLTPROXY, CLIENTS, DRIVER, LEAN, NEO4J, CpuUsage, ServerResult
from benchmarks.servers import wait_until_idle
from tests.support.compare import list_differences

ROUND_COUNT = 5

_SLICE_SECONDS = 0.2  # at effort 1
_INITIAL_WARMUP_SLICES = 24
_WARMUP_SLICES = 12
_FAST_QUERY_MS = 3
_FAST_QUERY_WARMUP_RUNS = 3000
_TIMED_SLICES = 2.5  # for each client, over all the rounds


class WorkloadError(Exception):
    """A workload failed on a server. `args` is (category for the report table, detail)."""


@dataclass
class WorkloadRunner:
    servers: list  # those that loaded the data
    seed: int
    effort: float

    def run_sequentially(self, measure):
        """Call `measure` on one server at a time, and return the results by server name."""
        results = {}
        for server in self.servers:
            wait_until_idle(self.servers)
            results[server.name] = try_measure(server, measure)
        return results

    def run_interleaved(self, trial):
        """Interleave the generator `trial` across the servers, and return the results by server
        name.

        `trial` yields None at the end of each round, and finally a result.
        """
        trials, results = {server.name: trial(server) for server in self.servers}, {}
        while pending_servers := [server for server in self.servers if server.name not in results]:
            for server in pending_servers:
                wait_until_idle(self.servers)
                if result := try_measure(
                    server, lambda current_server: next(trials[current_server.name])
                ):
                    trials[server.name].close()
                    results[server.name] = result
        return results

    def run_for_duration(self, action, requests, slice_count, min_runs=1):
        """Return the results of `action` for as many `requests` as fit in `slice_count` time
        slices.
        """
        deadline, results = time.monotonic() + slice_count * _SLICE_SECONDS * self.effort, []
        for request in requests:
            results.append(action(request))
            if len(results) >= min_runs and time.monotonic() > deadline:
                break
        return results

    def run_mixed_warmup(self, server, reads):
        """Run `reads` on `server` in round-robin order, untimed."""
        request_groups = zip(
            *(read.generate_requests(self, "mingle") for read in reads), strict=True
        )
        with server.open_lean_client() as client:
            self.run_for_duration(
                client.time_request_ms, chain.from_iterable(request_groups), _INITIAL_WARMUP_SLICES
            )

    def warm_up(self, server, client, requests):
        """Run `requests` until latency stops improving, and thousands of times if they are fast."""
        deadline = (
            time.monotonic() + _WARMUP_SLICES * server.time_scale * _SLICE_SECONDS * self.effort
        )
        medians, run_count = [], 0
        while not medians or time.monotonic() < deadline:
            latencies = self.run_for_duration(client.time_request_ms, requests, 1)
            medians.append(median(latencies))
            run_count += len(latencies)
            window = math.ceil(2 * server.time_scale)
            has_plateaued = len(medians) > window and min(medians[-window:]) > 0.95 * min(
                medians[:-window]
            )
            if has_plateaued and (
                medians[-1] > _FAST_QUERY_MS or run_count >= _FAST_QUERY_WARMUP_RUNS
            ):
                break
        log_progress(
            f"  {server.name} warmed by {run_count:,} runs: {medians[0]:.2f} to {medians[-1]:.2f} "
            "ms"
        )


def try_measure(server, measure):
    """Return `measure(server)`, or a failed result if it raises a workload or query error."""
    try:
        return measure(server)
    except WorkloadError as error:
        category, detail = error.args
    except QUERY_ERRORS as failure:
        category, detail = "fails", f"{type(failure).__name__}: {failure}"
    log_progress(f"  {server.name} {category}: {detail[:600]}")
    return ServerResult(failure=category)


@dataclass
class ReadBenchmark:
    """A read query that is verified against Neo4j and then timed."""

    query: str
    generate_parameters: Callable = lambda rng: {}
    setup: tuple[str, ...] = ()
    ordered: bool = False
    unordered_columns: tuple[str, ...] = ()  # columns of lists in unspecified order

    def __call__(self, runner):
        expected = {}
        results = runner.run_interleaved(lambda server: self._measure(runner, server, expected))
        for client in CLIENTS:
            samples_by_server = {
                name: result.samples[client]
                for name, result in results.items()
                if client in result.samples
            }
            sample_counts = (
                map(len, samples_by_server[name])
                for name in (BOLTPROXY, NEO4J)
                if name in samples_by_server
            )
            common_counts = list(map(min, zip(*sample_counts, strict=True)))
            for name, rounds in samples_by_server.items():
                truncated_rounds = (
                    latencies[:count]
                    for latencies, count in zip(rounds, common_counts, strict=False)
                )
                results[name].samples[client] = list(chain.from_iterable(truncated_rounds))
        return results

    def generate_requests(self, runner, phase):
        rng = Random(f"{runner.seed} {phase} {self.query}")
        return ((self.query, self.generate_parameters(rng)) for _ in count())

    def verify_outcomes(self, server, outcomes, expected):
        """Raise `WorkloadError` unless `outcomes` equal Neo4j's, recorded in `expected`."""
        for outcome in outcomes:
            if outcome.error:
                raise WorkloadError("fails", f"{outcome.error}: {outcome.message}")
        if server.name == NEO4J:
            expected[NEO4J] = outcomes
        if NEO4J not in expected:
            raise WorkloadError("unchecked", "Neo4j returned no result to compare with")
        for outcome, expected_outcome in zip(outcomes, expected[NEO4J], strict=False):
            if outcome != expected_outcome and (
                mismatches := list_differences(
                    outcome,
                    expected_outcome,
                    ordered=self.ordered,
                    unordered_columns=self.unordered_columns,
                )
            ):
                raise WorkloadError("differs", mismatches[0])

    def _measure(self, runner, server, expected):
        with server.open_lean_client() as lean_client, server.open_driver_client() as driver:
            for statement in self.setup:
                lean_client.run(statement)
            yield from self._run_trial(
                runner, server, {LEAN: lean_client, DRIVER: driver}, expected
            )

    def _run_trial(self, runner, server, clients, expected):
        note = self._check_results(runner, server, clients[DRIVER], expected)
        runner.warm_up(server, clients[LEAN], self.generate_requests(runner, "warm"))
        result = yield from self._run_rounds(runner, server, clients)
        yield replace(result, note=note or "")

    def _run_rounds(self, runner, server, clients):
        """Run the timed rounds and return a result that has one list of samples per round."""
        result = ServerResult({name: [] for name in clients})
        for round_index in range(ROUND_COUNT):
            yield
            for name, client in clients.items():
                requests = self.generate_requests(runner, f"{name} {round_index}")
                with server.track_cpu_usage(usage := result.usage if name == LEAN else CpuUsage()):
                    result.samples[name].append(
                        latencies := self._measure_latencies(runner, client, requests)
                    )
                usage.query_count += len(latencies)
        return result

    def _measure_latencies(self, runner, client, requests):
        return runner.run_for_duration(
            client.time_request_ms, requests, _TIMED_SLICES / ROUND_COUNT
        )

    def _check_results(self, runner, server, client, expected):
        requests = islice(self.generate_requests(runner, "check"), 50)
        self.verify_outcomes(
            server, runner.run_for_duration(client.fetch_outcome, requests, 1, min_runs=2), expected
        )


class StreamBenchmark(ReadBenchmark):
    """A large result, timed through the lean client only because the driver would dominate."""

    def _run_trial(self, runner, server, clients, expected):
        lean_client, request = clients[LEAN], next(self.generate_requests(runner, LEAN))
        self.verify_outcomes(server, [lean_client.fetch_outcome(request)], expected)
        yield (yield from self._run_rounds(runner, server, {LEAN: lean_client}))


@dataclass(kw_only=True)
class ApproximateSearchBenchmark(ReadBenchmark):
    """An approximate search, which is valid if its recall is no worse than Neo4j's."""

    compute_exact_ids: Callable  # maps parameters to the first column's expected values

    def _check_results(self, runner, server, client, expected):
        recalls = []
        for request in islice(self.generate_requests(runner, "check"), 50):
            expected_ids = self.compute_exact_ids(request[1])
            recalls.append(
                len(expected_ids & {row[0] for row in client.run(*request)}) / len(expected_ids)
            )
        expected[server.name] = recall = mean(recalls)
        if recall < expected.get(NEO4J, 1) - 0.01:
            raise WorkloadError("lower recall", f"{recall:.3f}")
        return f"recall {recall:.2f}"


@dataclass(kw_only=True)
class WriteBenchmark(ReadBenchmark):
    """A write query, verified by its counters and then by the result of `verification_query`."""

    verification_query: str
    runs_per_round: float = 0.6  # for each client and round
    warmup_runs: int = 2

    def _run_trial(self, runner, server, clients, expected):
        def run(action, phase, run_count):
            return list(map(action, islice(self.generate_requests(runner, phase), run_count)))

        outcomes = run(clients[DRIVER].fetch_outcome, "check", 1)
        self.verify_outcomes(server, outcomes, expected)
        run(clients[LEAN].time_request_ms, "warm", math.ceil(self.warmup_runs * runner.effort))
        result = yield from self._run_rounds(runner, server, clients)
        self.verify_outcomes(
            server,
            [*outcomes, clients[DRIVER].fetch_outcome((self.verification_query, {}))],
            expected,
        )
        yield result

    def _measure_latencies(self, runner, client, requests):
        return list(
            map(
                client.time_request_ms,
                islice(requests, math.ceil(self.runs_per_round * runner.effort)),
            )
        )
