"""Measures p99 latency at a rate that every proxy can keep."""

from dataclasses import replace
from statistics import median

from .. import pacer, request_cost
from ..bench import Bench
from ..findings import Finding, require
from ..proxies import GATEHOUSE
from ..request_cost import cpu_of
from ..workloads import H1
from . import ranking
from .held_memory import allow_descriptors

FULL_SPEED = replace(H1, name="latency, capacity", heads=(pacer.head(),))
# Past this, a proxy that has fallen behind would fail requests, and end the workload for all.
MOST_IN_FLIGHT = 1000
# In a shorter run, one pause of a few milliseconds is the whole 99th percentile.
LEAST_SECONDS = 2


def measure(bench: Bench) -> list[Finding]:
    allow_descriptors(4 * MOST_IN_FLIGHT + 500)
    peers = [proxy for proxy in bench.proxies if proxy != GATEHOUSE] or [GATEHOUSE]
    capacities = request_cost.compare(replace(bench, rounds=min(2, bench.rounds)), FULL_SPEED, peers)
    slowest = min(max(run.requests_per_second for run in runs) for runs in capacities.values())
    rate = int(round(slowest / 2, -2))

    workload = replace(FULL_SPEED, name="latency", detail=f"p99 at {rate:,} requests/s", rate=rate,
                       in_flight=MOST_IN_FLIGHT, goal=1.0)
    samples = request_cost.compare(replace(bench, seconds=max(bench.seconds, LEAST_SECONDS)), workload,
                                   bench.proxies)
    # One that falls behind shows it in its latency. If all do, the load generator is to blame.
    kept = {proxy: median(run.requests_per_second for run in runs) for proxy, runs in samples.items()}
    require(max(kept.values()) > 0.95 * rate, f"{rate:,} requests a second could not be offered")
    tails = {proxy: [run.p99_milliseconds * 1e3 for run in runs] for proxy, runs in samples.items()}
    return ranking.rank(bench, workload, "p99 µs", tails, {
        "p50 µs": lambda proxy: f"{median(run.p50_milliseconds for run in samples[proxy]) * 1e3:,.0f}",
        "requests/s": lambda proxy: f"{kept[proxy]:,.0f}",
        "CPU µs/request": lambda proxy: f"{median(cpu_of(samples[proxy])):.1f}",
    })
