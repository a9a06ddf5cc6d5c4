"""Instructions and cache misses per request in user space, by callgrind. Unlike time, the counts repeat."""

import dataclasses
import functools
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from .. import h2load, report
from ..bench import Bench
from ..errors import BenchmarkError
from ..findings import Finding, require
from ..gateways import from_conda_forge
from ..proxies import GATEHOUSE, Proxy, install_packages
from ..testbed import Testbed
from ..workloads import REQUEST_WORKLOADS, RequestWorkload

COUNTED = ("h1", "h1-tls", "h2-tls", "h2-h2")
SHORT_RUN, LONG_RUN = 2048, 10240
START_SECONDS = 120
# gatehouse reads its certificates again half a second after its start. A short run may be over sooner.
SETTLE_SECONDS = 1
# The same on every host, whatever its own caches are.
CACHES = ("--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64")
EVENTS = {"Instructions": ("Ir",), "Code misses": ("I1mr",), "Data misses": ("D1mr", "D1mw")}
# With Debian 12's compiler and libraries on x86-64: 5% over what gatehouse takes.
BUDGETS = {"h1": 15_200, "h2-tls": 35_350}


def measure(bench: Bench) -> list[Finding]:
    rows = [["Per request", "", *(proxy.name for proxy in bench.proxies)]]
    for workload in (each for each in REQUEST_WORKLOADS if each.name in COUNTED):
        counts = [per_request(bench.testbed, proxy, workload, CACHES) if proxy.can_run(workload) else None
                  for proxy in bench.proxies]
        for title, events in EVENTS.items():
            cells = (f"{sum(each[event] for event in events):,.0f}" if each else "" for each in counts)
            rows.append([workload.name, title, *cells])
    report.print_table("In user space, by callgrind", rows)
    return []


def hold_to_budgets(bench: Bench) -> list[Finding]:
    """Fails if a plain route has grown dearer."""
    findings = []
    for workload in (each for each in REQUEST_WORKLOADS if each.name in BUDGETS):
        count, budget = per_request(bench.testbed, GATEHOUSE, workload)["Ir"], BUDGETS[workload.name]
        figure = f"{workload.name} takes {count:,.0f} instructions per request"
        require(count <= budget, f"{figure}, which is over its budget of {budget:,}")
        findings.append(Finding(figure, f"{budget:,} at most", True))
    return findings


def per_request(testbed: Testbed, proxy: Proxy, workload: RequestWorkload,
                options: tuple[str, ...] = ()) -> dict[str, float]:
    """By callgrind's event. Starting, connecting and stopping cost the same in both runs, and so drop out."""
    short, long = (_count(testbed, proxy, workload, requests, options) for requests in (SHORT_RUN, LONG_RUN))
    require(long["Ir"] - short["Ir"] > 1000 * (LONG_RUN - SHORT_RUN),
            f"callgrind missed {proxy.name}'s worker")
    return {event: (long[event] - short[event]) / (LONG_RUN - SHORT_RUN) for event in long}


@functools.cache
def _valgrind() -> str:
    """Debian 12's stops every thread while one waits in io_uring, so it serves only on an older kernel."""
    if folder := from_conda_forge("valgrind"):
        return str(folder / "bin/valgrind")
    install_packages("valgrind")
    return "valgrind"


def _count(testbed: Testbed, proxy: Proxy, workload: RequestWorkload, requests: int,
           options: tuple[str, ...]) -> Counter[str]:
    with tempfile.TemporaryDirectory(dir=testbed.folder) as name:
        folder = Path(name)
        folder.chmod(0o777)  # some proxies go on as nobody
        valgrind = (_valgrind(), "--tool=callgrind", f"--callgrind-out-file={folder}/%p.callgrind", *options)
        counted = dataclasses.replace(proxy, command=valgrind + proxy.command, start_seconds=START_SECONDS,
                                      stop_seconds=START_SECONDS)
        with testbed.backend(workload.features) as port, \
                testbed.proxy(counted, port, workload.features) as running:
            for placeholder in folder.iterdir():
                placeholder.unlink()  # it is root's
            time.sleep(SETTLE_SECONDS)
            try:
                h2load.send(testbed, workload, running.url(workload.protocol, workload.target), requests)
            except BenchmarkError as error:
                raise running.daemon.failure(str(error)) from None
        # A helper process that is killed leaves no count.
        profiles = list(folder.iterdir())
        totals = sum(map(_totals_in, profiles), Counter[str]())
        require(bool(totals), f"callgrind has no count for {proxy.name}")
        if proxy == GATEHOUSE and requests == LONG_RUN:
            shutil.copy(profiles[0], Path(proxy.command[0]).with_name(f"{workload.name}.callgrind"))
        return totals


def _totals_in(profile: Path) -> Counter[str]:
    lines = {line.partition(":")[0]: line.split()[1:] for line in profile.read_text().splitlines()
             if line.startswith(("events:", "totals:"))}
    return Counter(dict(zip(lines.get("events", []), map(int, lines.get("totals", [])))))
