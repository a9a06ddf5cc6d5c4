"""Compares gatehouse with a setting to gatehouse without it."""

from statistics import median

from .findings import Finding
from .proxies import Proxy
from .report import print_table
from .request_cost import Samples, cpu_of, paired_ratio


def judge(title: str, samples: Samples, limits: dict[Proxy, float]) -> list[Finding]:
    """The first of the samples is the baseline. A limit is a share of its cost."""
    baseline = cpu_of(next(iter(samples.values())))
    added = {proxy: paired_ratio(cpu_of(runs), baseline) - 1 for proxy, runs in samples.items()}
    rows = [["variant", "CPU µs/request", "added, paired", "range"]]
    for proxy, runs in samples.items():
        costs = cpu_of(runs)
        rows.append([proxy.name, f"{median(costs):.2f}", f"{added[proxy]:+.1%}",
                     f"{min(costs):.1f}-{max(costs):.1f}"])
    print_table(title, rows)
    return [
        Finding(f"{proxy.name}: {added[proxy]:+.1%} CPU per request",
                f"under {limit:+.0%}", added[proxy] < limit)
        for proxy, limit in limits.items()
    ]
