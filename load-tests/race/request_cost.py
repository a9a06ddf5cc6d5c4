"""Measures the CPU time that a proxy spends on a request."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from . import h2load
from .errors import RaceError
from .proxies import Proxy
from .testbed import Testbed
from .workloads import RequestWorkload

TARGET = "/api/orders/1042?expand=items"
WARM_UP_SECONDS = 0.5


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
                sample = _measure(testbed, workload, proxy, origin_port, seconds)
                samples[proxy].append(sample)
                progress = f"{workload.name}, round {number + 1} of {rounds}"
                print(f"{progress}: {proxy.name} {sample.cpu_microseconds:.1f} µs", file=sys.stderr)
    return samples


def _measure(
    testbed: Testbed, workload: RequestWorkload, proxy: Proxy, origin_port: int, seconds: float
) -> Sample:
    with testbed.proxy(proxy, origin_port) as running:
        url = running.url(workload.protocol, TARGET)
        try:
            h2load.generate(testbed, workload, url, WARM_UP_SECONDS)
            before = running.daemon.cpu_time()
            load = h2load.generate(testbed, workload, url, seconds)
        except RaceError as error:
            raise running.daemon.failure(f"{workload.name}: {error}") from None
        used = running.daemon.cpu_time() - before
    return Sample(
        user_microseconds=used.user / load.requests * 1e6,
        system_microseconds=used.system / load.requests * 1e6,
        requests_per_second=load.requests / seconds,
        p99_milliseconds=load.p99_seconds * 1e3,
    )
