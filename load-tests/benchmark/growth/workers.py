"""From one worker to two."""

from dataclasses import replace

from .. import added_cost, request_cost
from ..bench import Bench
from ..findings import Finding
from ..proxies import GATEHOUSE
from ..workloads import H1

ONE = replace(GATEHOUSE, name="one worker", cores=2)
TWO = replace(GATEHOUSE, name="two workers", cores=2)


def measure(bench: Bench) -> list[Finding]:
    workload = replace(H1, name="workers")
    entries = {ONE: workload, TWO: replace(workload, features=("two-workers",))}
    return added_cost.judge("Workers, on two cores", request_cost.compare_each(bench, entries), {TWO: 0.10})
