"""Measures what metrics add to gatehouse's own cost."""

import math
from dataclasses import replace

from . import request_cost
from .proxies import GATEHOUSE, Proxy
from .testbed import Testbed
from .workloads import RequestWorkload

SCRAPED = replace(GATEHOUSE, name="scraped each second", is_scraped=True)


def race(
    testbed: Testbed, workload: RequestWorkload, rounds: int, seconds: float
) -> dict[Proxy, list[request_cost.Sample]]:
    """A run lasts whole seconds, so that each holds its exact share of scrapes."""
    return request_cost.race(testbed, workload, [GATEHOUSE, SCRAPED], rounds, math.ceil(seconds))
