"""Measures the CPU time that a proxy spends on a request."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from . import h2load
from .daemon import CpuTime, Daemon
from .errors import RaceError
from .proxies import Proxy
from .testbed import Testbed
from .workloads import RequestWorkload

TARGET = "/api/orders/1042?expand=items"
WARM_UP_SECONDS = 0.3
MARGIN_SECONDS = 0.05


@dataclass(frozen=True)
class Window:
    start: float
    end: float
    used: CpuTime


@dataclass(frozen=True)
class Sample:
    user_microseconds: float
    system_microseconds: float
    requests_per_second: float
    p99_milliseconds: float

    @property
    def cpu_microseconds(self) -> float:
        return self.user_microseconds + self.system_microseconds


def race(
    testbed: Testbed, workload: RequestWorkload, proxies: Sequence[Proxy], rounds: int, seconds: float
) -> dict[Proxy, list[Sample]]:
    samples: dict[Proxy, list[Sample]] = {proxy: [] for proxy in proxies}
    with testbed.origin() as origin_port:
        for number in range(rounds):
            # Each round starts with another proxy, so that a drift in the host's speed favours none.
            first = number % len(proxies)
            for proxy in [*proxies[first:], *proxies[:first]]:
                samples[proxy].append(_measure(testbed, workload, proxy, origin_port, seconds))
            costs = (f"{proxy.name} {runs[-1].cpu_microseconds:.1f}" for proxy, runs in samples.items())
            print(f"{workload.name}, round {number + 1} of {rounds}, µs: {', '.join(costs)}", file=sys.stderr)
    return samples


def _measure(
    testbed: Testbed, workload: RequestWorkload, proxy: Proxy, origin_port: int, seconds: float
) -> Sample:
    with testbed.proxy(proxy, origin_port) as running:
        url = running.url(workload.protocol, TARGET)
        load_seconds = WARM_UP_SECONDS + seconds + MARGIN_SECONDS
        try:
            exchanges, window = h2load.generate(
                testbed, workload, url, load_seconds, lambda: _watch(running.daemon, seconds)
            )
        except RaceError as error:
            raise running.daemon.failure(f"{workload.name}: {error}") from None

    latencies = sorted(each.seconds for each in exchanges if window.start <= each.finished_at < window.end)
    if not latencies:
        raise RaceError(f"{proxy.name}: {workload.name}: no request completed while it was being measured")
    return Sample(
        user_microseconds=window.used.user / len(latencies) * 1e6,
        system_microseconds=window.used.system / len(latencies) * 1e6,
        requests_per_second=len(latencies) / (window.end - window.start),
        p99_milliseconds=latencies[math.ceil(len(latencies) * 0.99) - 1] * 1e3,
    )


def _watch(daemon: Daemon, seconds: float) -> Window:
    """Takes the middle of a run, so that making and closing connections is not charged to requests."""
    time.sleep(WARM_UP_SECONDS)
    before, start = daemon.cpu_time(), time.time()
    time.sleep(seconds)
    after, end = daemon.cpu_time(), time.time()
    return Window(start, end, after - before)
