"""A closed-loop benchmark: each of many connections sends a query when the previous completes.

One thread drives all connections with pre-encoded requests, which leaves the CPUs to the server.
The ratio compares mean latencies, which here equals the ratio of throughputs.
"""

import selectors
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from benchmarks.results import LEAN, CpuUsage, ServerResult
from benchmarks.workload_runner import ROUND_COUNT, ReadBenchmark, WorkloadError
from tests.support.bolt import BoltFailureError

CONNECTION_COUNT = 32
_PHASE_SECONDS = 1.5  # for warm-up and again for measurement, at effort 1
_REQUEST_COUNT = 20_000


@dataclass
class ConcurrentBenchmark:
    mix: list[tuple[ReadBenchmark, int]]  # (benchmark, weight)

    def __call__(self, runner):
        expected = [{} for _ in self.mix]
        return runner.run_interleaved(lambda server: self._measure(runner, server, expected))

    def _measure(self, runner, server, expected):
        benchmarks, weights = zip(*self.mix, strict=True)
        streams = [benchmark.generate_requests(runner, "crowd") for benchmark in benchmarks]
        with server.open_driver_client() as driver:
            for benchmark, stream, expected_outcomes in zip(
                benchmarks, streams, expected, strict=True
            ):
                benchmark.verify_outcomes(
                    server, list(map(driver.fetch_outcome, islice(stream, 5))), expected_outcomes
                )
        with ExitStack() as stack:
            clients = [
                stack.enter_context(server.open_lean_client()) for _ in range(CONNECTION_COUNT)
            ]
            selected_streams = Random(runner.seed).choices(streams, weights, k=2 * _REQUEST_COUNT)
            encoded = [clients[0].encode_request(next(stream)) for stream in selected_streams]
            seconds = _PHASE_SECONDS * runner.effort
            _run_closed_loop(clients, cycle(encoded[:_REQUEST_COUNT]), seconds, server.timeout)
            timed_requests, latencies, elapsed, usage = (
                cycle(encoded[_REQUEST_COUNT:]),
                [],
                0,
                CpuUsage(),
            )
            for _ in range(ROUND_COUNT):
                yield
                with server.track_cpu_usage(usage):
                    start_time = time.monotonic()
                    latencies += _run_closed_loop(
                        clients, timed_requests, seconds / ROUND_COUNT, server.timeout
                    )
                    elapsed += time.monotonic() - start_time
        usage.query_count = len(latencies)
        yield ServerResult(
            {LEAN: latencies}, note=f"{len(latencies) / elapsed:,.0f}/s", usage=usage
        )


def _run_closed_loop(clients, requests, seconds, timeout):
    deadline, latencies = time.monotonic() + seconds, []
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, client)
            client.send_request(next(requests))
        while selector.get_map():
            if not (ready := selector.select(timeout)):
                raise WorkloadError("fails", f"no response in {timeout} s")
            for key, _ in ready:
                client = key.data
                try:
                    if (elapsed := client.poll_response()) is None:
                        continue
                    latencies.append(elapsed)
                except BoltFailureError as failure:
                    if "Neo.TransientError" not in str(failure):  # a write conflict is skipped
                        raise
                if time.monotonic() < deadline:
                    client.send_request(next(requests))
                else:
                    selector.unregister(client.socket)
    return latencies
