"""Prints the results as Markdown tables that also read well in a terminal."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from .proxies import GATEHOUSE, Proxy
from .request_cost import Sample
from .workloads import BulkWorkload, HeldWorkload, RequestWorkload


def print_setting(proxies: Sequence[Proxy]) -> None:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    print(f"{processor}, {len(os.sched_getaffinity(0))} cores, Linux {platform.release()}")
    print("; ".join(proxy.version() for proxy in proxies), end="\n\n", flush=True)


def print_request_costs(workload: RequestWorkload, samples: Mapping[Proxy, Sequence[Sample]]) -> None:
    costs = {proxy: median(run.cpu_microseconds for run in runs) for proxy, runs in samples.items()}
    best_peer = min((proxy for proxy in costs if proxy != GATEHOUSE), key=costs.__getitem__, default=None)

    rows = [["proxy", "CPU µs/request", "to best peer", "paired", "range", "user µs", "requests/s", "p99 ms"]]
    for proxy in sorted(costs, key=costs.__getitem__):
        runs = samples[proxy]
        each_cost = [run.cpu_microseconds for run in runs]
        rows.append(
            [
                proxy.name,
                f"{costs[proxy]:.1f}",
                f"{costs[proxy] / costs[best_peer]:.2f}" if best_peer else "-",
                f"{_paired_ratio(runs, samples[best_peer]):.2f}" if best_peer else "-",
                f"{min(each_cost):.1f}-{max(each_cost):.1f}",
                f"{median(run.user_microseconds for run in runs):.1f}",
                f"{median(run.requests_per_second for run in runs):,.0f}",
                f"{median(run.p99_milliseconds for run in runs):.2f}",
            ]
        )
    _print_table(workload.title, rows)


def print_plugin_costs(samples: Mapping[Proxy, Sequence[Sample]], parked_kibibytes: float) -> None:
    _print_added_costs("Plugins", "header filter", samples)
    print(f"A parked request holds {parked_kibibytes:.1f} KiB.", flush=True)


def print_metrics_cost(samples: Mapping[Proxy, Sequence[Sample]]) -> None:
    _print_added_costs("Metrics", "metrics", samples)


def print_memory_growth(workloads: Sequence[BulkWorkload], growth: Mapping[Proxy, Sequence[float]]) -> None:
    rows = [["proxy", *(workload.name for workload in workloads)]]
    rows += [[proxy.name, *(f"{each:.1f}" for each in mebibytes)] for proxy, mebibytes in growth.items()]
    _print_table("Growth of resident memory during a 1 GiB transfer, MiB", rows)


def print_held_memory(workloads: Sequence[HeldWorkload], figures: Mapping[Proxy, Sequence[float]]) -> None:
    rows = [["proxy", *(f"{workload.name}, {workload.unit}" for workload in workloads)]]
    rows += [[proxy.name, *(f"{each:.1f}" for each in row)] for proxy, row in figures.items()]
    _print_table("Resident memory for connections that are held", rows)


def _print_added_costs(title: str, what: str, samples: Mapping[Proxy, Sequence[Sample]]) -> None:
    rows = [[what, "CPU µs/request", "added, paired"]]
    for proxy, runs in samples.items():
        rows.append(["none" if proxy == GATEHOUSE else proxy.name,
                     f"{median(run.cpu_microseconds for run in runs):.2f}",
                     f"{_paired_ratio(runs, samples[GATEHOUSE]) - 1:+.1%}"])
    _print_table(title, rows)


def _paired_ratio(runs: Sequence[Sample], peer_runs: Sequence[Sample]) -> float:
    """Runs of one round are close in time, so their ratio cancels much of the host's drift."""
    return median(run.cpu_microseconds / peer.cpu_microseconds for run, peer in zip(runs, peer_runs))


def _print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading; the first column is text and the others are numbers."""
    name_width, *number_widths = (max(map(len, column)) for column in zip(*rows))
    rule = ["-" * name_width, *(":".rjust(width, "-") for width in number_widths)]
    print(f"\n{title}\n")
    for name, *numbers in [rows[0], rule, *rows[1:]]:
        cells = [name.ljust(name_width), *map(str.rjust, numbers, number_widths)]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
