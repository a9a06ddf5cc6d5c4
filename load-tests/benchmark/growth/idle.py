"""A daemon with nothing to do."""

import time

from .. import pacer
from ..bench import Bench
from ..findings import Finding, require
from ..proxies import GATEHOUSE

SECONDS = 5


def measure(bench: Bench) -> list[Finding]:
    testbed = bench.testbed
    with testbed.backend() as port, testbed.proxy(GATEHOUSE, port, ["two-workers", "log"]) as running:
        require(pacer.probe(running.plain_port).status == 200, "a request failed")
        time.sleep(0.5)
        before = running.daemon.cpu_time()
        time.sleep(SECONDS)
        share = (running.daemon.cpu_time() - before).total / SECONDS
        mebibytes = running.daemon.resident_bytes() / (1 << 20)
    return [
        Finding(f"{mebibytes:.1f} MiB resident while idle", "under 15 MiB", mebibytes < 15),
        Finding(f"{share:.3%} of a core while idle", "under 0.1%", share < 0.001),
    ]
