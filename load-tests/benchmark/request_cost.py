"""Measures the CPU time that a proxy spends on a request."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

from . import access_log, h2load, pacer
from .bench import Bench
from .daemon import CpuTime
from .errors import BenchmarkError
from .exchanges import Exchange, finished_between, percentile_milliseconds
from .findings import require
from .proxies import Proxy
from .testbed import RunningProxy, Testbed
from .workloads import RequestWorkload

T = TypeVar("T")

MARGIN_SECONDS = 0.05


@dataclass(frozen=True)
class Window:
    start: float
    end: float
    used: CpuTime


@dataclass(frozen=True)
class Sample:
    cpu_microseconds: float
    user_microseconds: float
    requests_per_second: float
    p50_milliseconds: float
    p99_milliseconds: float
    unlogged_requests: int


Run = tuple[list[Exchange], Window]
Samples = Mapping[Proxy, Sequence[Sample]]


def compare(bench: Bench, workload: RequestWorkload, proxies: Sequence[Proxy]) -> Samples:
    return compare_each(bench, dict.fromkeys(proxies, workload))


def compare_each(bench: Bench, entries: Mapping[Proxy, RequestWorkload]) -> Samples:
    """Each has a workload of its own, but all share the first one's backend."""
    proxies = list(entries)
    shared = entries[proxies[0]]
    samples: dict[Proxy, list[Sample]] = {proxy: [] for proxy in proxies}
    with bench.testbed.backend(shared.features) as backend_port:
        for number in range(bench.rounds):
            # Each round starts with another proxy, so that a drift in the host's speed favours none.
            first = number % len(proxies)
            for proxy in [*proxies[first:], *proxies[:first]]:
                samples[proxy].append(_measure(bench, entries[proxy], proxy, backend_port))
            costs = ", ".join(f"{proxy.name} {cpu_of(runs)[-1]:.1f}" for proxy, runs in samples.items())
            print(f"{shared.name}, round {number + 1} of {bench.rounds}, µs: {costs}", file=sys.stderr)
    return samples


def cpu_of(runs: Sequence[Sample]) -> list[float]:
    return [run.cpu_microseconds for run in runs]


def paired_ratio(figures: Sequence[float], others: Sequence[float]) -> float:
    """Runs of one round are close in time, so their ratio cancels much of the host's drift."""
    return median(figure / other for figure, other in zip(figures, others))


def generate(
    testbed: Testbed, workload: RequestWorkload, running: RunningProxy, seconds: float,
    meanwhile: Callable[[], T],
) -> tuple[list[Exchange], T]:
    """Gives the exchanges, and the result of a function that is called at the start and takes that long."""
    try:
        if not workload.heads:
            url = running.url(workload.protocol, workload.target)
            return h2load.generate(testbed, workload, url, seconds + MARGIN_SECONDS, meanwhile)
        if workload.rate and workload.in_flight:
            _grow_descriptor_table(testbed, running, workload)
        with pacer.load(testbed, running.plain_port, workload.heads, workload.connections,
                        in_flight=workload.in_flight, rate=workload.rate) as load:
            result = meanwhile()
            exchanges = load.stop()
        pacer.check_all_succeeded(exchanges)
        return exchanges, result
    except BenchmarkError as error:
        raise running.daemon.failure(str(error)) from None


def _grow_descriptor_table(testbed: Testbed, running: RunningProxy, workload: RequestWorkload) -> None:
    """Linux stalls a process with threads each time that its table doubles. At a fixed rate the stall brings
    more connections, and so the next one. A proxy that has been up for a while is past that."""
    count = 2 * (workload.in_flight or 0)
    with pacer.load(testbed, running.plain_port, workload.heads, count, in_flight=16, count=count) as load:
        pacer.check_all_succeeded(load.stop())


def _measure(bench: Bench, workload: RequestWorkload, proxy: Proxy, backend_port: int) -> Sample:
    with bench.testbed.proxy(proxy, backend_port, workload.features) as running:
        return sample(bench, workload, running)


def sample(bench: Bench, workload: RequestWorkload, running: RunningProxy) -> Sample:
    run = _run_whole if workload.reconnects else _run_middle
    exchanges, window = run(bench, workload, running)
    unlogged = access_log.count_missing(running, len(exchanges)) if "log" in workload.features else 0

    measured = finished_between(exchanges, window.start, window.end)
    require(bool(measured), f"{running.daemon.name}: no request completed while it was being measured")
    return Sample(
        cpu_microseconds=window.used.total / len(measured) * 1e6,
        user_microseconds=window.used.user / len(measured) * 1e6,
        requests_per_second=len(measured) / (window.end - window.start),
        p50_milliseconds=percentile_milliseconds(measured, 0.5),
        p99_milliseconds=percentile_milliseconds(measured, 0.99),
        unlogged_requests=unlogged,
    )


def _run_middle(bench: Bench, workload: RequestWorkload, proxy: RunningProxy) -> Run:
    """Takes the middle of a run, so that making and closing connections is not charged to requests."""
    def watch() -> Window:
        time.sleep(workload.warm_up_seconds)
        before, start = proxy.daemon.cpu_time(), time.time()
        time.sleep(bench.seconds)
        after, end = proxy.daemon.cpu_time(), time.time()
        return Window(start, end, after - before)

    return generate(bench.testbed, workload, proxy, workload.warm_up_seconds + bench.seconds, watch)


def _run_whole(bench: Bench, workload: RequestWorkload, proxy: RunningProxy) -> Run:
    """Takes all of a run, after another that warms the proxy up."""
    generate(bench.testbed, workload, proxy, 0, lambda: None)
    before, start = proxy.daemon.cpu_time(), time.time()
    exchanges, _ = generate(bench.testbed, workload, proxy, bench.seconds, lambda: None)
    return exchanges, Window(start, time.time(), proxy.daemon.cpu_time() - before)
