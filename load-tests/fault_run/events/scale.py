"""What it costs to follow a large registry that keeps changing.

Three gateways run side by side under equal load, so the host's noise falls on all: one with an empty
registry, one with a tenth of the instances and one with all of them.
"""

import json
import time
from bisect import bisect
from dataclasses import dataclass
from statistics import median

from support.servers.mock_eureka import FULL
from support.waiting import wait_until

from ..churning_registry import (INSTANCES_PER_SERVICE, POLLS_PER_CYCLE, ChurningRegistry, host_of,
                                 replaced_at, service_name)
from ..environment import Environment
from ..findings import Finding, none_failed, require
from ..generator import Exchange
from ..servers import Backend, Gateway

SIZES = (0, 1_000, 10_000)
CALLED_SERVICES = 10
CALLED_SLOTS = range(CALLED_SERVICES * INSTANCES_PER_SERVICE)
RATE = 200
REFRESH_SECONDS = 5  # the default
MIB = 1 << 20


@dataclass(frozen=True)
class Cost:
    core_percent: float
    mebibytes: float
    exchanges: list[Exchange]
    polled_at: list[float]

    def delays(self) -> list[float]:
        """By how many milliseconds each request took longer than the median."""
        usual = median(each.milliseconds for each in self.exchanges)
        return [each.milliseconds - usual for each in self.exchanges]

    def time_of_longest_delay(self) -> str:
        """One that comes long after a poll is not that poll's doing."""
        moment = max(self.exchanges, key=lambda each: each.milliseconds).finished_at
        poll = bisect(self.polled_at, moment) - 1
        return f"{moment - self.polled_at[poll]:.2f} s after poll {poll}"


def run(env: Environment) -> list[Finding]:
    """10,000 instances in 1,000 services, of which 1% are replaced on each poll"""
    empty, tenth, whole = _measure(env)
    late, late_anyway = (sum(delay > 10 for delay in cost.delays()) for cost in (whole, empty))
    return [
        Finding(f"{whole.core_percent:.2f}% of a core, load included", "under 5%", whole.core_percent < 5),
        Finding(f"{whole.mebibytes:.1f} MiB resident at its peak", "under 100 MiB", whole.mebibytes < 100),
        Finding(f"{late} delayed by over 10 ms; the longest by {max(whole.delays()):.1f} ms, "
                f"{whole.time_of_longest_delay()} (baseline: {late_anyway}; {max(empty.delays()):.1f} ms)",
                "0", not late),
        _proportion("CPU", "% of a core", empty.core_percent, tenth.core_percent, whole.core_percent),
        _proportion("memory", " MiB", empty.mebibytes, tenth.mebibytes, whole.mebibytes),
        none_failed("requests", empty.exchanges + tenth.exchanges + whole.exchanges),
    ]


def _measure(env: Environment) -> list[Cost]:
    hosts = [host_of(slot, generation) for slot in CALLED_SLOTS for generation in (0, 1)]
    backends = [env.backend(f"backend-{size}", other_hosts=hosts) for size in SIZES]
    registries = [env.own(ChurningRegistry(size, backend.port.number))
                  for size, backend in zip(SIZES, backends)]
    gateways = [_gateway(env, *parts) for parts in zip(SIZES, registries, backends)]
    time.sleep(1)  # a gateway listens before it has its first list, and holds requests until then
    requests = [("GET", f"/{service_name(number)}/orders") for number in range(CALLED_SERVICES)]
    loads = [env.load(gateway, requests, RATE) for gateway in gateways]

    # One whole cycle of polls: every delta, and the whole fetch that follows them.
    started, before = time.monotonic(), [gateway.daemon.cpu_time() for gateway in gateways]
    time.sleep((POLLS_PER_CYCLE - 1) * REFRESH_SECONDS)
    wait_until(lambda: all(len(each.requests) > POLLS_PER_CYCLE for each in registries), "the last poll", 60)
    time.sleep(2)
    used = [gateway.daemon.cpu_time() - earlier for gateway, earlier in zip(gateways, before)]
    seconds = time.monotonic() - started
    costs = [Cost(100 * cpu.total / seconds, gateway.daemon.peak_resident_bytes() / MIB,
                  load.finish(), registry.polled_at)
             for cpu, gateway, load, registry in zip(used, gateways, loads, registries)]

    newcomers = {host_of(replaced_at(poll), 1) for poll in range(POLLS_PER_CYCLE + 1)}
    for registry, backend in zip(registries[1:], backends[1:]):
        require(FULL in registry.targets[1:], "no whole fetch fell within the measurement")
        require(newcomers <= {host for host, _ in backend.arrivals()}, "a new instance got no request")
    return costs


def _gateway(env: Environment, size: int, registry: ChurningRegistry, backend: Backend) -> Gateway:
    tables = f"""
        [discovery.eureka]
        urls = ["{registry.url}/eureka/"]

        [auto_routes]
        include = ["*"]
    """
    if size == 0:
        tables += f"""
        [services.listed]
        servers = {json.dumps([f"{host_of(slot, 0)}:{backend.port.number}" for slot in CALLED_SLOTS])}

        [routes.all]
        path = "/**"
        service = "listed"
        """
    return env.gateway(tables, name=f"gatehouse-{size}")


def _proportion(what: str, unit: str, empty: float, tenth: float, whole: float) -> Finding:
    ratio = (tenth - empty) / (whole - empty) if whole > empty else float("nan")
    return Finding(f"a tenth of the size took {ratio:.2f} of the {what} "
                   f"({tenth - empty:.2f} and {whole - empty:.2f} over a baseline of {empty:.2f}{unit})",
                   "about a tenth, 0.05 to 0.20", 0.05 <= ratio <= 0.2)
