"""Ranks the proxies by their CPU time per request, and holds gatehouse to a share of the best peer's."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

from .. import request_cost, syscalls
from ..bench import Bench, Comparison
from ..findings import Finding
from ..proxies import GATEHOUSE, Proxy
from ..report import print_table
from ..request_cost import cpu_of, paired_ratio
from ..workloads import RequestWorkload

Figures = Mapping[Proxy, Sequence[float]]  # one for each round
Columns = dict[str, Callable[[Proxy], str]]


def measure(workload: RequestWorkload, bench: Bench) -> list[Finding]:
    proxies = [proxy for proxy in bench.proxies if proxy.can_run(workload)]
    if not proxies:
        return []
    samples = request_cost.compare(bench, workload, proxies)
    costs = {proxy: cpu_of(runs) for proxy, runs in samples.items()}
    columns: Columns = {
        "user µs": lambda proxy: f"{median(run.user_microseconds for run in samples[proxy]):.1f}",
        "requests/s": lambda proxy: f"{median(run.requests_per_second for run in samples[proxy]):,.0f}",
        "p99 ms": lambda proxy: f"{median(run.p99_milliseconds for run in samples[proxy]):.2f}",
    }
    if bench.counts_syscalls:
        columns["syscalls"] = lambda proxy: f"{syscalls.per_request(bench, workload, proxy):.2f}"
    findings = []
    if "log" in workload.features:
        dropped = {proxy: sum(run.unlogged_requests for run in runs) for proxy, runs in samples.items()}
        columns["lines dropped"] = lambda proxy: str(dropped[proxy])
        if GATEHOUSE in proxies:
            findings.append(Finding(f"{dropped[GATEHOUSE]} log lines dropped", "0", not dropped[GATEHOUSE]))
    return rank(bench, workload, "CPU µs/request", costs, columns) + findings


def rank(bench: Bench, workload: RequestWorkload, unit: str, runs: Figures, more: Columns) -> list[Finding]:
    medians = {proxy: median(each) for proxy, each in runs.items()}
    best = min((proxy for proxy in medians if proxy != GATEHOUSE), key=medians.__getitem__, default=None)
    rows = [["proxy", unit, "to best peer", "paired", "range", *more]]
    for proxy in sorted(medians, key=medians.__getitem__):
        rows.append([
            proxy.name,
            f"{medians[proxy]:,.1f}",
            f"{medians[proxy] / medians[best]:.2f}" if best else "-",
            f"{paired_ratio(runs[proxy], runs[best]):.2f}" if best else "-",
            f"{min(runs[proxy]):,.1f}-{max(runs[proxy]):,.1f}",
            *(cell(proxy) for cell in more.values()),
        ])
    print_table(workload.title, rows)
    if not best or GATEHOUSE not in runs:
        return []
    bench.comparisons.append(Comparison(workload.summary, unit, medians))
    ratio = paired_ratio(runs[GATEHOUSE], runs[best])
    figure = f"{ratio:.2f} of {best.name}'s {unit}"
    goal = (workload.shared_core_goal if bench.testbed.shares_core else None) or workload.goal
    return [Finding(figure, f"{goal:.2f} or less", round(ratio, 2) <= goal)]
