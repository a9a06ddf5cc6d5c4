"""Measures p99 latency at a rate that every proxy can keep."""

from dataclasses import replace
from statistics import median

from . import pacer, ranking, request_cost
from .bench import Bench
from .findings import Finding, require
from .proxies import GATEHOUSE
from .request_cost import cpu_of
from .workloads import H1

FULL_SPEED = replace(H1, name="latency, capacity", heads=(pacer.head(),))


def measure(bench: Bench) -> list[Finding]:
    peers = [proxy for proxy in bench.proxies if proxy != GATEHOUSE] or [GATEHOUSE]
    capacities = request_cost.race(replace(bench, rounds=min(2, bench.rounds)), FULL_SPEED, peers)
    slowest = min(max(run.requests_per_second for run in runs) for runs in capacities.values())
    rate = int(round(slowest / 2, -2))

    workload = replace(FULL_SPEED, name="latency", detail=f"p99 at {rate:,} requests/s", rate=rate, goal=1.0)
    samples = request_cost.race(bench, workload, bench.proxies)
    for proxy, runs in samples.items():
        kept = median(run.requests_per_second for run in runs)
        require(kept > 0.95 * rate, f"{proxy.name} answered only {kept:,.0f} of {rate:,} requests a second")
    tails = {proxy: [run.p99_milliseconds * 1e3 for run in runs] for proxy, runs in samples.items()}
    return ranking.rank(bench, workload, "p99 µs", tails, {
        "p50 µs": lambda proxy: f"{median(run.p50_milliseconds for run in samples[proxy]) * 1e3:,.0f}",
        "CPU µs/request": lambda proxy: f"{median(cpu_of(samples[proxy])):.1f}",
    })
