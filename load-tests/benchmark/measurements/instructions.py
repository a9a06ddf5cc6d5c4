"""Instructions per request in user space, counted by callgrind. Unlike time, the count repeats."""

import dataclasses
import re
import shutil
import tempfile
from pathlib import Path

from .. import h2load, report
from ..bench import Bench
from ..findings import Finding, require
from ..proxies import GATEHOUSE, Proxy, install_packages
from ..testbed import Testbed
from ..workloads import REQUEST_WORKLOADS, RequestWorkload

COUNTED = ("h1", "h1-tls", "h2-tls", "h2-h2")
SHORT_RUN, LONG_RUN = 2048, 10240
START_SECONDS = 120


def measure(bench: Bench) -> list[Finding]:
    install_packages("valgrind")
    rows = [["Instructions per request", *(proxy.name for proxy in bench.proxies)]]
    for workload in (each for each in REQUEST_WORKLOADS if each.name in COUNTED):
        rows.append([workload.name, *(
            f"{per_request(bench.testbed, proxy, workload):,.0f}" if proxy.can_run(workload) else ""
            for proxy in bench.proxies)])
    report.print_table("In user space, by callgrind", rows)
    return []


def per_request(testbed: Testbed, proxy: Proxy, workload: RequestWorkload) -> float:
    """Starting, connecting and stopping cost the same in both runs, and so drop out."""
    short, long = (_count(testbed, proxy, workload, requests) for requests in (SHORT_RUN, LONG_RUN))
    return (long - short) / (LONG_RUN - SHORT_RUN)


def _count(testbed: Testbed, proxy: Proxy, workload: RequestWorkload, requests: int) -> int:
    with tempfile.TemporaryDirectory(dir=testbed.folder) as name:
        folder = Path(name)
        folder.chmod(0o777)  # some proxies go on as nobody
        valgrind = ("valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/%p.callgrind")
        counted = dataclasses.replace(proxy, command=valgrind + proxy.command, start_seconds=START_SECONDS,
                                      stop_seconds=START_SECONDS)
        with testbed.backend(workload.features) as port, \
                testbed.proxy(counted, port, workload.features) as running:
            h2load.send(testbed, workload, running.url(workload.protocol, workload.target), requests)
        profiles = list(folder.iterdir())
        totals = [re.search(r"^totals: (\d+)", each.read_text(), re.MULTILINE) for each in profiles]
        require(bool(totals) and all(totals), f"callgrind has no count for {proxy.name}")
        if proxy == GATEHOUSE and requests == LONG_RUN:
            shutil.copy(profiles[0], Path(proxy.command[0]).with_name(f"{workload.name}.callgrind"))
        return sum(int(total[1]) for total in totals if total)
