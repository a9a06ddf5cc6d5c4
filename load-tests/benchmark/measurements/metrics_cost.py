"""Measures what metrics add to gatehouse's own cost."""

import math
from dataclasses import replace

from .. import added_cost, request_cost
from ..bench import Bench
from ..findings import Finding
from ..proxies import GATEHOUSE
from ..workloads import H1

PLAIN = replace(GATEHOUSE, name="no metrics")
SCRAPED = replace(GATEHOUSE, name="scraped each second", is_scraped=True)


def measure(bench: Bench) -> list[Finding]:
    # A run lasts whole seconds, so that each holds its exact share of scrapes.
    bench = replace(bench, seconds=math.ceil(bench.seconds))
    samples = request_cost.compare(bench, replace(H1, name="metrics"), [PLAIN, SCRAPED])
    return added_cost.judge("Metrics", samples, {SCRAPED: 0.03})
