"""What io_uring saves, beside the same gatehouse on epoll."""

from dataclasses import replace

from .. import request_cost
from ..bench import Bench
from ..findings import Finding, require
from ..proxies import GATEHOUSE
from ..request_cost import cpu_of, paired_ratio
from ..workloads import REQUEST_WORKLOADS

COMPARED = ("h1", "h2-tls")
ON_EPOLL = replace(GATEHOUSE, name="gatehouse-epoll")


def measure(bench: Bench) -> list[Finding]:
    with bench.testbed.backend() as port, bench.testbed.proxy(GATEHOUSE, port) as running:
        running.daemon.stop()
        require("the workers use io_uring" in running.daemon.output(), "this host does not allow io_uring")
    findings = []
    for workload in (each for each in REQUEST_WORKLOADS if each.name in COMPARED):
        samples = request_cost.compare_each(
            bench, {GATEHOUSE: workload, ON_EPOLL: replace(workload, features=("epoll",))})
        ratio = paired_ratio(cpu_of(samples[GATEHOUSE]), cpu_of(samples[ON_EPOLL]))
        findings.append(Finding(f"{workload.name} takes {ratio:.2f} of its CPU on epoll", "0.92 or less",
                                round(ratio, 2) <= 0.92))
    return findings
