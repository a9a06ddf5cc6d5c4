"""Measures what two gateways admit under one limit in Redis."""

import time
from contextlib import ExitStack
from dataclasses import replace

from .. import pacer
from ..bench import Bench
from ..daemon import free_ports, running
from ..exchanges import finished_between
from ..findings import Finding, require
from ..proxies import GATEHOUSE, install_servers
from ..testbed import pinned

GATEWAYS = 2
LIMIT = 1000
OFFERED = 5000
# The bucket starts full, and this empties it.
WARM_UP_SECONDS = 1
SECONDS = 4


def measure(bench: Bench) -> list[Finding]:
    install_servers("redis-server")
    testbed = bench.testbed
    [port] = free_ports(1)
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    limited = replace(GATEHOUSE, more_config=f"""
        [filters.shared]
        type = "rate_limit"
        rate = "{LIMIT}/s"
        redis = "redis://127.0.0.1:{port}"

        [defaults.routes]
        filters = ["shared"]
    """)
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(running("redis", pinned(testbed.load_cores, redis), testbed.folder, [port]))
        backend_port = enter(testbed.backend())
        gateways = [enter(testbed.proxy(limited, backend_port)) for _ in range(GATEWAYS)]
        loads = [enter(pacer.load(testbed, each.plain_port, [pacer.head()], 16, rate=OFFERED // GATEWAYS))
                 for each in gateways]
        start = time.time() + WARM_UP_SECONDS
        time.sleep(WARM_UP_SECONDS + SECONDS)
        exchanges = [each for load in loads for each in load.stop()]

    pacer.check_all_succeeded([each for each in exchanges if each.status != 429])
    measured = finished_between(exchanges, start, start + SECONDS)
    offered, admitted = len(measured) / SECONDS, sum(each.status == 200 for each in measured) / SECONDS
    require(offered > 0.95 * OFFERED, f"only {offered:,.0f} requests a second were answered")
    figure = f"{GATEWAYS} gateways on one Redis admitted {admitted:,.0f}/s of {offered:,.0f}/s"
    return [Finding(figure, f"{LIMIT:,}/s, within 5%", abs(admitted / LIMIT - 1) <= 0.05)]
