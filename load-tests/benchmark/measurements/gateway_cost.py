"""Compares gatehouse's CPU and memory with those of the gateways that it would replace."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from .. import gateways, pacer, request_cost
from ..bench import Bench
from ..daemon import Daemon
from ..findings import Finding
from ..proxies import GATEHOUSE, Proxy
from ..report import print_table
from ..request_cost import Sample, Samples, cpu_of, paired_ratio
from ..testbed import RunningProxy
from ..workloads import H1

# The pacer makes the load, because h2load cannot read Tomcat's status line, which has no reason phrase.
WORKLOAD = replace(H1, name="gateways", heads=(pacer.head(),), warm_up_seconds=0.5)
# The compiler shares the JVM's one core, and a thread for each of 64 connections would starve it.
WARM_UP = replace(WORKLOAD, connections=2)
CPU_GOAL = 0.2
MEMORY_GOAL = 0.1
MIB = 1 << 20


def measure(bench: Bench) -> list[Finding]:
    on_the_jvm = [gateways.on_the_jvm(name, bench.testbed.folder) for name in ("spring-gateway", "zuul")]
    native = [proxy for proxy in (gateways.envoy(), gateways.current_nginx()) if proxy]
    print("; ".join(proxy.version() for proxy in [*native, on_the_jvm[0]]), flush=True)
    # A run must be long enough to hold its share of garbage collections.
    bench = replace(bench, rounds=(bench.rounds + 1) // 2, seconds=max(2, bench.seconds))

    with bench.testbed.backend() as backend_port, ExitStack() as stack:
        running = {}
        for proxy in [*on_the_jvm, *native, GATEHOUSE]:
            running[proxy] = stack.enter_context(bench.testbed.proxy(proxy, backend_port))
            _warm_up(bench, running[proxy], bench.jvm_warm_up_seconds if proxy in on_the_jvm else 1)
        samples, compiling = _compare(bench, running)
        memory = {proxy: each.daemon.resident_bytes() / MIB for proxy, each in running.items()}

    cpu_ratio = {proxy: paired_ratio(cpu_of(samples[GATEHOUSE]), cpu_of(samples[proxy])) for proxy in samples}
    memory_ratio = {proxy: memory[GATEHOUSE] / memory[proxy] for proxy in samples}
    rows = [["gateway", "CPU µs/request", "range", "gatehouse's share", "resident MiB", "gatehouse's share",
             "requests/s", "compiling"]]
    for proxy in sorted(samples, key=lambda proxy: median(cpu_of(samples[proxy]))):
        costs = cpu_of(samples[proxy])
        rows.append([
            proxy.name,
            f"{median(costs):,.1f}",
            f"{min(costs):,.1f}-{max(costs):,.1f}",
            f"{cpu_ratio[proxy]:.3f}",
            f"{memory[proxy]:,.1f}",
            f"{memory_ratio[proxy]:.3f}",
            f"{median(run.requests_per_second for run in samples[proxy]):,.0f}",
            f"{compiling[proxy]:.0%}" if proxy in on_the_jvm else "-",
        ])
    print_table(f"Other gateways, {WORKLOAD.title}", rows)
    return [
        Finding(f"{ratios[proxy]:.3f} of {proxy.name}'s {unit}", f"{goal:.2f} or less", ratios[proxy] <= goal)
        for proxy in on_the_jvm
        for unit, ratios, goal in (("CPU per request", cpu_ratio, CPU_GOAL),
                                   ("resident memory", memory_ratio, MEMORY_GOAL))
    ]


def _warm_up(bench: Bench, running: RunningProxy, seconds: float) -> None:
    print(f"gateways: warming {running.daemon.name} up for {seconds:g} s", file=sys.stderr)
    status = pacer.probe(running.plain_port).status
    if status != 200:
        raise running.daemon.failure(f"answered its first request with {status}")
    for workload, length in ((WARM_UP, seconds * 0.9), (WORKLOAD, seconds * 0.1)):
        request_cost.generate(bench.testbed, workload, running, length, partial(time.sleep, length))


def _compare(bench: Bench, running: dict[Proxy, RunningProxy]) -> tuple[Samples, dict[Proxy, float]]:
    """Also gives the share of each one's CPU that went to compiling, which is small once a JVM is warm."""
    proxies = list(running)
    samples: dict[Proxy, list[Sample]] = {proxy: [] for proxy in proxies}
    used, compiling = dict.fromkeys(proxies, 0.0), dict.fromkeys(proxies, 0.0)
    for number in range(bench.rounds):
        first = number % len(proxies)
        for proxy in [*proxies[first:], *proxies[:first]]:
            daemon = running[proxy].daemon
            used_before, compiling_before = daemon.cpu_time().total, _compiler_seconds(daemon)
            samples[proxy].append(request_cost.sample(bench, WORKLOAD, running[proxy]))
            used[proxy] += daemon.cpu_time().total - used_before
            compiling[proxy] += _compiler_seconds(daemon) - compiling_before
        costs = ", ".join(f"{proxy.name} {cpu_of(runs)[-1]:.1f}" for proxy, runs in samples.items())
        print(f"gateways, round {number + 1} of {bench.rounds}, µs: {costs}", file=sys.stderr)
    return samples, {proxy: compiling[proxy] / used[proxy] for proxy in proxies}


def _compiler_seconds(daemon: Daemon) -> float:
    ticks = 0
    for process in daemon.process_ids():
        for thread in Path(f"/proc/{process}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                name, _, fields = (thread / "stat").read_text().rpartition(")")
                if "CompilerThre" in name:
                    ticks += sum(map(int, fields.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")
