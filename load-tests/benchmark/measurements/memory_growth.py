"""Measures how much a proxy's resident memory grows while one huge body passes through."""

import subprocess
import sys
from collections.abc import Sequence

from ..bench import Bench
from ..bulk_backend import bulk_backend, stall_then_count
from ..findings import Finding
from ..proxies import Proxy
from ..report import print_table
from ..testbed import RunningProxy, Testbed
from ..workloads import BULK_BYTES, RESPONSE_BYTES, BulkWorkload

TRANSFER_TIMEOUT_SECONDS = 120


def measure_all(workloads: Sequence[BulkWorkload], bench: Bench) -> list[Finding]:
    rows = [["proxy", *(workload.name for workload in workloads)]]
    for proxy in bench.proxies:
        rows.append([proxy.name, *(f"{_measure(bench.testbed, each, proxy):.1f}" for each in workloads)])
    print_table("Growth of resident memory during a 1 GiB transfer, MiB", rows)
    return []


def _measure(testbed: Testbed, workload: BulkWorkload, proxy: Proxy) -> float:
    """Gives the peak during the transfer less the size before it, in MiB."""
    with bulk_backend() as backend_port, testbed.proxy(proxy, backend_port) as running:
        # A small transfer first, so that paging in the program's code is not counted as growth.
        _transfer(testbed, workload, running, RESPONSE_BYTES)
        running.daemon.forget_peak()
        before = running.daemon.resident_bytes()
        _transfer(testbed, workload, running, BULK_BYTES)
        growth = max(0, running.daemon.peak_resident_bytes() - before) / (1 << 20)
    print(f"{workload.name}: {proxy.name} {growth:.1f} MiB", file=sys.stderr)
    return growth


def _transfer(testbed: Testbed, workload: BulkWorkload, proxy: RunningProxy, size: int) -> None:
    command = [
        *"curl --disable --silent --show-error --fail --noproxy * --header expect:".split(),
        *("--max-time", str(TRANSFER_TIMEOUT_SECONDS)),
        *("--cacert", str(testbed.certificate)),
        "--http2" if workload.protocol.http2 else "--http1.1",
        proxy.url(workload.protocol, f"/{size}"),
    ]
    if workload.upload:
        body = testbed.folder / "upload"
        with body.open("wb") as sparse:
            sparse.truncate(size)
        command += ["--upload-file", str(body)]

    with subprocess.Popen(command, stdout=subprocess.PIPE) as curl:
        assert curl.stdout
        arrived = int(curl.stdout.read() or 0) if workload.upload else stall_then_count(curl.stdout, size)
    if curl.returncode != 0 or arrived != size:
        outcome = f"{arrived} of {size} bytes arrived, and curl exited with status {curl.returncode}"
        raise proxy.daemon.failure(f"{workload.name}: {outcome}")
